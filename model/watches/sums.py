"""The exact sum of a watch's contributions, as compact as it can be: there may be thousands of watches."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gampo.model.arrays import Ints
from gampo.model.contribution import check_contribution
from gampo.model.statistics import LESSONS, Statistics
from gampo.model.watches.definition import WATCH_LABELS
from gampo.model.watches.lookup import ABSENT, SortedKeys, find_rows, sorted_keys

# The columns of a term's row: three sums for each label, then the correction.
DOCUMENTS, SUM_X, SUM_LOG_X = range(3)
OF_IRRELEVANT, OF_RELEVANT, CORRECTION = 0, 3, 6
COLUMNS = 7
# A lesson's step is stored on its own label, and counts for or against a story accordingly.
_SIGNS = np.array([-1, 1])


@dataclass(frozen=True, slots=True)
class Sums:
    terms: SortedKeys
    rows: Ints
    irrelevant: int = 0
    relevant: int = 0

    @classmethod
    def of(cls, contributions: Iterable[bytes]) -> "Sums":
        checked = list(contributions)
        for contribution in checked:
            check_contribution(contribution, len(WATCH_LABELS))
        statistics = Statistics(len(WATCH_LABELS))
        statistics.apply(checked, 1)
        keys, offsets, cells = statistics.table()
        rows = np.zeros((len(keys), COLUMNS), np.int64)
        owners = np.repeat(np.arange(len(keys)), np.diff(offsets))
        for column, field in ((DOCUMENTS, "documents"), (SUM_X, "sum_x"), (SUM_LOG_X, "sum_log_x")):
            rows[owners, cells["label"] * OF_RELEVANT + column] = cells[field]
        np.add.at(rows[:, CORRECTION], owners, _SIGNS[cells["label"]] * cells["weight"])
        irrelevant, relevant = statistics.classes[:, LESSONS].tolist()
        return cls(sorted_keys(keys), rows, irrelevant, relevant)

    @property
    def lessons(self) -> int:
        return self.irrelevant + self.relevant

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        keys, rows = self.terms.keys, self.rows
        new_keys = other.terms.keys[find_rows(*self.terms, other.terms.keys) == ABSENT]
        places = np.searchsorted(keys, new_keys)
        keys, rows = np.insert(keys, places, new_keys), np.insert(rows, places, 0, axis=0)
        changed = np.searchsorted(keys, other.terms.keys)
        rows[changed] += sign * other.rows
        if len(emptied := changed[~rows[changed].any(axis=1)]):
            keys, rows = np.delete(keys, emptied), np.delete(rows, emptied, axis=0)
        return Sums(
            sorted_keys(keys),
            rows,
            self.irrelevant + sign * other.irrelevant,
            self.relevant + sign * other.relevant,
        )


NO_LESSONS = Sums(sorted_keys(np.zeros(0, np.int64)), np.zeros((0, COLUMNS), np.int64))
