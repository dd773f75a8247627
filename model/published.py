"""The gamma-Poisson classifier as published, and multinomial naive Bayes."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gampo.model.arrays import Bytes, Flags, Floats, Ints, Records
from gampo.model.calibration import UNTAUGHT, record_verdict
from gampo.model.catalog import Estimator
from gampo.model.compiler import compiled, leaf
from gampo.model.contribution import FIXED_POINT_ONE, NORMAL_LENGTH, PROPORTIONAL, RAW, header_at
from gampo.model.gamma import iterative_shape, rational_shape
from gampo.model.statistics import LESSONS, REVISION, TOTAL_X
from gampo.model.streaming import StreamingModel, encode
from gampo.model.table import cell_range, find_blocks
from gampo.model.text import TermCounts

MULTINOMIAL, RATIONAL, ITERATIVE = range(3)
# The frequency that stands in for zero, and the spread M of a term whose frequency never varies.
EPSILON = 0.001
STEADY_SPREAD = 0.001

# Fixed-point sums leave a spread this small where the true one is zero.
_ROUNDING_SPREAD = 1e-5
# Sums over the vocabulary are taken in fixed point, so the table's order cannot change them.
_SUM_ONE = 1 << 36
# Lessons are judged for calibration in groups this much smaller than the model, as each group costs a pass
# over the vocabulary.
_GROUPS_PER_MODEL = 16
_PRIOR_LOG_ODDS_PER_LOG_LEAD = 1.2


@leaf
def _fit_gamma(method: int, lessons: int, documents: int, sum_x: int, sum_log_x: int) -> tuple[float, float]:
    """The shape α and rate β of a term's frequency in one class."""
    absent = lessons - documents
    mean = max(EPSILON * EPSILON, (sum_x / FIXED_POINT_ONE + absent * EPSILON) / lessons)
    spread = math.log(mean) - (sum_log_x / FIXED_POINT_ONE + absent * math.log(EPSILON)) / lessons
    if spread < _ROUNDING_SPREAD:
        spread = STEADY_SPREAD
    shape = rational_shape(spread) if method == RATIONAL else iterative_shape(spread)
    return shape, shape / mean


@leaf
def _is_known(cells: Records, block: int, min_documents: int) -> bool:
    first, end = cell_range(block)
    documents = 0
    for place in range(first, end):
        documents += cells[place]["documents"]
    return documents >= min_documents


@leaf
def _log_absence(gamma: tuple[float, float]) -> float:
    return -gamma[0] * math.log1p(1 / gamma[1])


@leaf
def _log_presence(gamma: tuple[float, float], x: float) -> float:
    return math.lgamma(x + gamma[0]) - math.lgamma(gamma[0]) - x * math.log1p(gamma[1])


@compiled
def _sum_vocabulary(
    slots: Ints, cells: Records, classes: Ints, method: int, min_documents: int, stale: Flags, sums: Ints
) -> int:
    """Adds to each stale class's sum its Σ x, or how far its own terms move Σ ln P(0). Counts the terms."""
    unseen = round(_log_absence(_fit_gamma(method, 1, 0, 0, 0)) * _SUM_ONE)
    vocabulary = 0
    for slot in range(len(slots)):
        if not _is_known(cells, slots[slot, 1], min_documents):
            continue
        vocabulary += 1
        first, end = cell_range(slots[slot, 1])
        for place in range(first, end):
            cell = cells[place]
            label = cell["label"]
            if not stale[label] or classes[label, LESSONS] <= 0:
                continue
            if method == MULTINOMIAL:
                sums[label] += cell["sum_x"]
            else:
                gamma = _fit_gamma(
                    method, classes[label, LESSONS], cell["documents"], cell["sum_x"], cell["sum_log_x"]
                )
                sums[label] += round(_log_absence(gamma) * _SUM_ONE) - unseen
    return vocabulary


@compiled
def _score(
    slots: Ints,
    cells: Records,
    classes: Ints,
    method: int,
    min_documents: int,
    vocabulary: int,
    sums: Ints,
    offsets: Ints,
    keys: Ints,
    counts: Ints,
    shares: Floats,
) -> Floats:
    """Log joint probabilities. If `shares` has rows, each takes one term's part in them."""
    labels, lessons = len(classes), 0
    for label in range(labels):
        lessons += max(0, classes[label, LESSONS])
    unseen = _fit_gamma(method, 1, 0, 0, 0)
    bases, log_totals, term_scores = np.zeros((3, labels))
    for label in range(labels):
        bases[label] = math.log(max(1, classes[label, LESSONS]) / max(1, lessons))
        if method == MULTINOMIAL:
            log_totals[label] = math.log(max(1.0, sums[label] / FIXED_POINT_ONE + vocabulary))
        else:
            bases[label] += sums[label] / _SUM_ONE + vocabulary * _log_absence(unseen)

    scores, blocks = np.empty((len(offsets) - 1, labels)), np.empty(len(keys), np.int64)
    find_blocks(slots, cells, keys, blocks)
    for document in range(len(scores)):
        length = 0
        for term in range(offsets[document], offsets[document + 1]):
            length += counts[term]
        for label in range(labels):
            scores[document, label] = bases[label] if classes[label, LESSONS] > 0 else UNTAUGHT
        for term in range(offsets[document], offsets[document + 1]):
            if not _is_known(cells, blocks[term], min_documents):
                continue
            x = counts[term] if method == MULTINOMIAL else NORMAL_LENGTH * counts[term] / length
            unseen_score = 0.0 if method == MULTINOMIAL else _log_presence(unseen, x)
            for label in range(labels):
                term_scores[label] = unseen_score
            first, end = cell_range(blocks[term])
            for place in range(first, end):
                cell = cells[place]
                label = cell["label"]
                if method == MULTINOMIAL:
                    term_scores[label] = x * math.log1p(max(0, cell["sum_x"]) / FIXED_POINT_ONE)
                elif classes[label, LESSONS] > 0:
                    gamma = _fit_gamma(
                        method, classes[label, LESSONS], cell["documents"], cell["sum_x"], cell["sum_log_x"]
                    )
                    term_scores[label] = _log_presence(gamma, x)
            for label in range(labels):
                share = term_scores[label] - x * log_totals[label]
                scores[document, label] += share
                if len(shares):
                    shares[term, label] = share
    return scores


@compiled
def _record_verdict(contribution: Bytes, scores: Floats, calibrates: int) -> None:
    record_verdict(header_at(contribution, 0), scores, calibrates)


class PublishedModel(StreamingModel):
    """Gamma-Poisson with the given estimator, or without one the multinomial."""

    vocabulary = "paper"

    def __init__(
        self,
        labels: Sequence[str],
        thresholds: Mapping[str, float],
        estimator: Estimator | None,
        min_term_frequency: int,
    ) -> None:
        super().__init__(labels, thresholds)
        self._method = {None: MULTINOMIAL, "rational": RATIONAL, "iterative": ITERATIVE}[estimator]
        self._min_documents = max(1, min_term_frequency)
        self._sums, self._summed_revisions = np.zeros((2, len(self.labels)), np.int64)
        self._known_terms = 0

    def _prior_log_odds(self, leads: Floats) -> Floats:
        return _PRIOR_LOG_ODDS_PER_LOG_LEAD * np.log1p(leads)

    def _vocabulary_sums(self) -> tuple[int, Ints]:
        statistics = self.statistics
        if self._method == MULTINOMIAL and self._min_documents == 1:
            return statistics.term_count, statistics.classes[:, TOTAL_X].copy()
        stale = statistics.classes[:, REVISION] != self._summed_revisions
        if stale.any():
            # With a minimum frequency, a lesson for one class can admit a term to all of them.
            stale |= self._min_documents > 1
            self._sums[stale] = 0
            self._known_terms = _sum_vocabulary(
                statistics.slots,
                statistics.cells,
                statistics.classes,
                self._method,
                self._min_documents,
                stale,
                self._sums,
            )
            self._summed_revisions = statistics.classes[:, REVISION].copy()
        return self._known_terms, self._sums

    def _score(self, counted: TermCounts, shares: Floats) -> Floats:
        statistics = self.statistics
        return _score(
            statistics.slots,
            statistics.cells,
            statistics.classes,
            self._method,
            self._min_documents,
            *self._vocabulary_sums(),
            *counted,
            shares,
        )

    def _scores(self, counted: TermCounts) -> Floats:
        return self._score(counted, np.zeros((0, 0)))

    def _shares(self, counted: TermCounts) -> Floats:
        shares = np.zeros((len(counted.keys) + 1, len(self.labels)))
        self._score(counted, shares)
        return shares

    def _teach(self, counted: TermCounts, labels: Ints, calibrates: Ints, rehearse: bool) -> list[bytes]:
        # The sums do not depend on the order, but calibration needs a mix of labels even from a sorted file.
        order = np.random.RandomState(0).permutation(len(labels)) if rehearse else np.arange(len(labels))
        contributions, done = [b""] * len(labels), 0
        weighting, no_steps = RAW if self._method == MULTINOMIAL else PROPORTIONAL, np.zeros(0)
        while done < len(order):
            group = order[done : done + 1 + sum(self.lesson_counts.values()) // _GROUPS_PER_MODEL].tolist()
            for lesson in group:
                start, end = counted.offsets[lesson : lesson + 2].tolist()
                keys, counts = counted.keys[start:end], counted.counts[start:end]
                contribution = encode(weighting, labels[lesson], no_steps, keys, counts, np.zeros(len(keys)))
                if calibrates[lesson]:
                    scores = self._scores(TermCounts(np.array([0, len(keys)]), keys, counts))
                    _record_verdict(contribution, scores[0], 1)
                contributions[lesson] = contribution.tobytes()
            self.add([contributions[lesson] for lesson in group])
            done += len(group)
        return contributions
