"""The default model: gamma-Poisson evidence plus a learned correction."""

from collections.abc import Mapping, Sequence

import numpy as np

from gampo.model import correction, scoring
from gampo.model.arrays import Floats, Ints, Records, SmallFloats, SmallInts, signed
from gampo.model.calibration import judge
from gampo.model.catalog import Ablation
from gampo.model.compiler import compiled
from gampo.model.contribution import HEADER_BYTES, STEP_BYTES, TERM_BYTES
from gampo.model.document import Document
from gampo.model.evidence import CORRECTION, EVIDENCE, WEIGHT
from gampo.model.statistics import LESSONS
from gampo.model.streaming import StreamingModel
from gampo.model.text import TermCounts
from gampo.model.text.characters import CHARACTERS
from gampo.model.text.counting import scan_and_count
from gampo.model.text.keys import ALL_TERMS
from gampo.model.text.packing import pack

# Shuffled passes over a batch. From the second on, each lesson is taken out and sized again.
REHEARSALS = 3
_PRIOR_LOG_ODDS_PER_LEAD = 2.5
# The steps are for the label, its rivals, and the rival of a passage.
_BYTES_BEFORE_TERMS = HEADER_BYTES + (correction.MAX_RIVALS + 2) * STEP_BYTES


@compiled
def _judge_packed(
    data: bytes,
    documents: int,
    characters: SmallInts,
    slots: Ints,
    cells: Records,
    classes: Ints,
    settings: Ints,
    curve: Floats,
    thresholds: Floats,
) -> Floats:
    """The three steps of classifying in one call, which for a short message costs more than they do.

    The result is empty if the text has characters that are not listed yet.
    """
    offsets, keys, counts, listed = scan_and_count(data, documents, characters, signed(ALL_TERMS))
    scores, _, _ = scoring.score(slots, cells, classes, settings, offsets, keys, counts)
    finals = np.empty((documents, len(classes)))
    for document in range(documents):
        for label in range(len(classes)):
            finals[document, label] = scores[document, scoring.FINAL, label]
    return judge(finals, curve, thresholds) if listed else np.empty((0, 0))


def _plan(lessons: int, rehearse: bool) -> Ints:
    if not rehearse or lessons == 1:
        return np.array(
            [
                (lesson, action)
                for lesson in range(lessons)
                for action in (correction.LEARN, correction.REMEMBER)
            ]
        )
    # RandomState's streams are frozen, so a batch gives the same lessons under every numpy.
    shuffler = np.random.RandomState(0)
    order = np.concatenate([*(shuffler.permutation(lessons) for _ in range(REHEARSALS)), np.arange(lessons)])
    # The review goes in order, so of two lessons on one text the later wins.
    actions = np.repeat([correction.LEARN, correction.REVIEW], [REHEARSALS * lessons, lessons])
    return np.column_stack((order, actions))


class AdaptiveModel(StreamingModel):
    vocabulary = "all"

    def __init__(
        self,
        labels: Sequence[str],
        thresholds: Mapping[str, float],
        safe_label: str | None,
        ablation: Ablation | None,
        min_term_frequency: int,
    ) -> None:
        super().__init__(labels, thresholds)
        self._settings = np.zeros(scoring.MIN_DOCUMENTS + 1, np.int64)
        self._settings[scoring.SAFE_LABEL] = -1 if safe_label is None else self._indices[safe_label]
        self._settings[scoring.USE_EVIDENCE] = ablation != "correction-only"
        self._settings[scoring.USE_CORRECTION] = ablation != "evidence-only"
        self._settings[scoring.MIN_DOCUMENTS] = min_term_frequency

    def _prior_log_odds(self, leads: Floats) -> Floats:
        return _PRIOR_LOG_ODDS_PER_LEAD * leads

    def _teach(self, counted: TermCounts, labels: Ints, calibrates: Ints, rehearse: bool) -> list[bytes]:
        starts = counted.offsets * TERM_BYTES + np.arange(len(labels) + 1) * _BYTES_BEFORE_TERMS
        data, places = np.empty(starts[-1], np.uint8), np.zeros((len(labels), 3), np.int64)
        places[:, 0] = starts[:-1]
        plan = _plan(len(labels), rehearse)
        while len(plan):
            done, terms, cells = correction.teach(
                *self.statistics.arrays, self._settings, *counted, labels, calibrates, plan, data, places
            )
            plan = plan[done:]
            if cells:
                self.statistics.make_room(terms, cells)
        return [data[start : start + length].tobytes() for start, length, _ in places.tolist()]

    def _score(self, counted: TermCounts) -> tuple[Floats, SmallFloats, SmallFloats]:
        statistics = self.statistics
        return scoring.score(statistics.slots, statistics.cells, statistics.classes, self._settings, *counted)

    def _scores(self, counted: TermCounts) -> Floats:
        return self._score(counted)[0][:, scoring.FINAL].copy()

    def _judge(self, documents: Sequence[Document], curve: Floats) -> Floats:
        statistics = self.statistics
        figures = _judge_packed(
            pack(documents),
            len(documents),
            CHARACTERS,
            statistics.slots,
            statistics.cells,
            statistics.classes,
            self._settings,
            curve,
            self._thresholds,
        )
        return figures if len(figures) else super()._judge(documents, curve)

    def _shares(self, counted: TermCounts) -> Floats:
        (planes,), by_label, by_term = self._score(counted)
        evidence, corrections = by_label[[EVIDENCE, CORRECTION]].astype(np.float64)
        taught = int(np.count_nonzero(self.statistics.classes[:, LESSONS] > 0))

        def shares_of(weights: Floats) -> Floats:
            scales = scoring.scales(weights.sum(), np.square(weights).sum(), taught, self._settings)
            shares: Floats = weights * (evidence * scales[0] + corrections * scales[1])
            return shares.T

        weights = by_term[WEIGHT].astype(np.float64)
        shares = shares_of(weights)
        safe, places = self._settings[scoring.SAFE_LABEL], np.arange(len(weights))
        is_field = places < scoring.count_field_terms(counted.keys)
        lifted = planes[scoring.FINAL] > planes[scoring.PLAIN] + planes[scoring.MEMORY]
        for label in np.flatnonzero(lifted & (planes[scoring.PASSAGE_LEAD] > scoring.DAMNING_LEAD)):
            start, end = planes[[scoring.PASSAGE_START, scoring.PASSAGE_END], label]
            inside = (places >= start) & (places < end)
            passage = shares_of(weights * (inside | is_field))
            narrowing = scoring.NARROW_LEAD / planes[scoring.PASSAGE_LEAD, label]
            shares[:, label] = shares[:, safe] + narrowing * (passage[:, label] - passage[:, safe])
        return np.vstack((shares, planes[scoring.MEMORY]))
