"""What the three streaming models share: lessons in, verdicts out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from operator import truth

import numpy as np

from gampo.model.arrays import Bytes, Floats, Ints
from gampo.model.calibration import BIN_LEADS, fit_curve, judge
from gampo.model.catalog import check_known
from gampo.model.compiler import compiled
from gampo.model.contribution import HEADER_BYTES, STEP_BYTES, TERM_BYTES, write
from gampo.model.document import Document
from gampo.model.interface import Example, Explanation, Verdicts
from gampo.model.statistics import LESSONS, Statistics
from gampo.model.text import TermCounts, Vocabulary, count_terms, spell_terms
from gampo.model.text.tokeniser import DOCUMENTS_PER_SCAN, chunks

# What an explanation calls the memory of a lesson on this very message.
MEMORY_TERM = "lesson:same-message"
_NAMED_LABELS = 10


@compiled
def encode(weighting: int, label: int, steps: Floats, keys: Ints, counts: Ints, weights: Floats) -> Bytes:
    """A contribution, from a step size for each label and a weight for each term."""
    data = np.empty(HEADER_BYTES + len(steps) * STEP_BYTES + len(keys) * TERM_BYTES, np.uint8)
    return data[: write(data, weighting, label, steps, keys, counts, weights)]


class StreamingModel(ABC):
    """See `gampo.model.interface.Model`."""

    vocabulary: Vocabulary

    def __init__(self, labels: Sequence[str], thresholds: Mapping[str, float]) -> None:
        self.labels = tuple(labels)
        self.statistics = Statistics(len(self.labels))
        self._indices = {label: index for index, label in enumerate(self.labels)}
        self._label_at = {float(index): label for index, label in enumerate(self.labels)}.__getitem__
        self._thresholds = np.array([thresholds[label] for label in self.labels], np.float64)
        self._prior = 1 / (1 + np.exp(-self._prior_log_odds(BIN_LEADS)))
        self._curve: Floats | None = None

    @abstractmethod
    def _prior_log_odds(self, leads: Floats) -> Floats:
        """How sure a verdict with each lead is taken to be before any has been checked."""

    @abstractmethod
    def _teach(self, counted: TermCounts, labels: Ints, calibrates: Ints, rehearse: bool) -> list[bytes]: ...

    @abstractmethod
    def _scores(self, counted: TermCounts) -> Floats: ...

    @abstractmethod
    def _shares(self, counted: TermCounts) -> Floats:
        """What each term of one document, and in a last row the memory of it, adds to each label's score."""

    @property
    def lesson_counts(self) -> dict[str, int]:
        return dict(zip(self.labels, self.statistics.classes[:, LESSONS].tolist(), strict=True))

    @property
    def term_count(self) -> int:
        return self.statistics.term_count

    @property
    def used_bytes(self) -> int:
        return self.statistics.used_bytes

    def add(self, contributions: Iterable[bytes]) -> None:
        self._curve = None
        self.statistics.apply(contributions, 1)

    def subtract(self, contributions: Iterable[bytes]) -> None:
        self._curve = None
        self.statistics.apply(contributions, -1)

    def teach(self, examples: Sequence[Example], *, rehearse: bool = False) -> list[bytes]:
        if not examples:
            return []
        documents, labels, calibrates = zip(*examples, strict=True)
        check_known(labels, self._indices)
        self._curve = None
        columns = np.array([[self._indices[label] for label in labels], calibrates], np.int64)
        return self._teach(count_terms(documents, self.vocabulary), columns[0], columns[1], rehearse)

    def class_scores(self, documents: Sequence[Document]) -> Floats:
        if len(documents) > DOCUMENTS_PER_SCAN:
            return np.concatenate([self.class_scores(chunk) for chunk in chunks(documents)])
        return self._scores(count_terms(documents, self.vocabulary))

    def _why_untrained(self) -> str | None:
        missing = [label for label, lessons in self.lesson_counts.items() if lessons <= 0]
        if len(self.labels) - len(missing) >= 2:
            return None
        if not missing:
            return f"{self.labels[0]} is the only label; a verdict needs lessons for two"
        unnamed = len(missing) - _NAMED_LABELS
        return f"no lessons yet for {', '.join(missing[:_NAMED_LABELS])}" + (
            f" and {unnamed} more" if unnamed > 0 else ""
        )

    def classify(self, documents: Sequence[Document]) -> Verdicts:
        if self._curve is None:
            if reason := self._why_untrained():
                nothing = [None] * len(documents)
                return Verdicts(nothing, nothing, nothing, [True] * len(documents), reason)
            self._curve = fit_curve(self.statistics.outcomes[1], self._prior)
        if len(documents) <= DOCUMENTS_PER_SCAN:
            figures = self._judge(documents, self._curve)
        else:
            figures = np.hstack([self._judge(chunk, self._curve) for chunk in chunks(documents)])
        winners, probabilities, leads, unsure = figures.tolist()
        return Verdicts([*map(self._label_at, winners)], probabilities, leads, [*map(truth, unsure)])

    def _judge(self, documents: Sequence[Document], curve: Floats) -> Floats:
        return judge(self.class_scores(documents), curve, self._thresholds)

    def explain(self, document: Document, top: int | None = None) -> Explanation:
        if top is not None and top < 0:
            raise ValueError(f"top counts terms and cannot be {top}")
        verdict = next(self.classify([document]).rows())
        if verdict.score is None:
            return Explanation(verdict, None, [], 0.0)
        counted = count_terms([document], self.vocabulary)
        winner, runner_up = np.argsort(-self._scores(counted)[0], kind="stable")[:2]
        shares = self._shares(counted)
        weights = shares[:, winner] - shares[:, runner_up]
        heaviest = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)][:top].tolist()
        spellings = spell_terms([document])
        terms = [
            (
                spellings[int(counted.keys[row])] if row < len(counted.keys) else MEMORY_TERM,
                float(weights[row]),
            )
            for row in heaviest
        ]
        return Explanation(
            verdict, self.labels[runner_up], terms, verdict.score - sum(weight for _, weight in terms)
        )
