"""What each term says about each label: the default model's gamma-Poisson evidence, and the term's weight.

The arithmetic runs along rows of single-precision numbers, a column for each term, so that the compiler can
do many terms in one instruction. It uses only operations that IEEE 754 defines exactly, so a term's figures
depend on neither its place in a batch nor the processor.
"""

import numpy as np

from gampo.model.arrays import Ints, Records, SmallFloats, unsigned
from gampo.model.compiler import leaf
from gampo.model.contribution import FIXED_POINT_ONE, STEP_ONE, WEIGHT_ONE
from gampo.model.statistics import LESSONS
from gampo.model.table import cell_range

f32 = np.float32

# The planes of `by_label`, each with a row per label. RATE is overwritten by EVIDENCE.
RATE, LOG_SUM, CORRECTION = range(3)
EVIDENCE = RATE
LABEL_PLANES = 3
# The rows of `by_term`.
WEIGHT, DOCUMENTS, AVERAGE, PULL, LOWEST, HIGHEST = range(6)
TERM_ROWS = 6

# The frequency that stands in for zero in a geometric mean, as in the published model.
EPSILON = f32(0.001)
MIN_SPREAD = f32(0.05)
# Evidence is that of one occurrence in a passage of this share of the normal length.
PASSAGE_SHARE = f32(0.25)
# A label's rate is drawn towards the average label's: always a little, and more for a rarely seen term.
STEADY_PULL = f32(0.09)
RARE_PULL = f32(0.7)
RARITY_FLOOR = f32(0.8)
CONTRAST_FLOOR = f32(0.25)

_LOG_EPSILON = float(np.log(EPSILON))
_TINY = f32(1e-12)
_ROOT_HALF_BITS = int(f32(np.sqrt(0.5)).view(np.int32))
_LOG_TWO = f32(np.log(2))


@leaf
def quick_log(value: np.float32) -> np.float32:
    """ln of a positive number to within 0.00001, in a form that the compiler can vectorise."""
    bits = f32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    # ln m = 2 artanh((m - 1) / (m + 1)), and with m near 1 three terms of that series are enough.
    ratio = (mantissa - f32(1)) / (mantissa + f32(1))
    square = ratio * ratio
    return f32(exponent) * _LOG_TWO + ratio * (f32(2) + square * (f32(2 / 3) + square * f32(2 / 5)))


@leaf
def _gather(
    cells: Records, blocks: Ints, min_documents: int, by_label: SmallFloats, by_term: SmallFloats
) -> None:
    for plane in range(len(by_label)):
        for label in range(by_label.shape[1]):
            for term in range(len(blocks)):
                by_label[plane, label, term] = 0
    for term in range(len(blocks)):
        first, end = cell_range(blocks[term])
        documents = 0
        for place in range(first, end):
            cell = cells[unsigned(place)]
            label = unsigned(cell["label"])
            documents += cell["documents"]
            by_label[RATE, label, term] = cell["sum_x"]
            by_label[LOG_SUM, label, term] = cell["sum_log_x"] - cell["documents"] * int(
                _LOG_EPSILON * FIXED_POINT_ONE
            )
            by_label[CORRECTION, label, term] = f32(cell["weight"]) * f32(1 / (STEP_ONE * WEIGHT_ONE))
        if min_documents > 1 and documents < min_documents:
            documents = 0
            for label in range(by_label.shape[1]):
                by_label[RATE, label, term] = by_label[LOG_SUM, label, term] = by_label[
                    CORRECTION, label, term
                ] = 0
        by_term[DOCUMENTS, term] = max(0, documents)


@leaf
def one_occurrence(mean: np.float32, log_geometric_mean: np.float32) -> np.float32:
    """ln P(1) / P(0) of the gamma-Poisson, up to a constant: ln(α / (1 + β)), where β = α / mean."""
    spread = max(MIN_SPREAD, quick_log(mean + EPSILON) - log_geometric_mean)
    # 1 / α runs from 2M for a small spread M to about M for a large one.
    inverse_shape = spread + spread / (f32(1) + f32(0.4) * spread)
    return quick_log(mean / (f32(1) + PASSAGE_SHARE * mean * inverse_shape))


@leaf
def weigh_terms(
    cells: Records,
    classes: Ints,
    blocks: Ints,
    min_documents: int,
    by_label: SmallFloats,
    by_term: SmallFloats,
) -> None:
    """Fills the EVIDENCE and CORRECTION planes and the WEIGHT row, a column for each block of cells."""
    _gather(cells, blocks, min_documents, by_label, by_term)
    terms, lessons, taught = len(blocks), 0, 0
    for label in range(len(classes)):
        lessons += max(0, classes[label, LESSONS])
        taught += classes[label, LESSONS] > 0
    for term in range(terms):
        documents = by_term[DOCUMENTS, term]
        by_term[PULL, term] = STEADY_PULL + RARE_PULL / (f32(1) + documents * documents)
        by_term[AVERAGE, term], by_term[LOWEST, term], by_term[HIGHEST, term] = 0, np.inf, -np.inf

    for label in range(len(classes)):
        if classes[label, LESSONS] > 0:
            per_lesson, per_label = f32(1 / (FIXED_POINT_ONE * classes[label, LESSONS])), f32(1 / taught)
            for term in range(terms):
                by_label[RATE, label, term] = max(_TINY, by_label[RATE, label, term] * per_lesson)
                by_term[AVERAGE, term] += by_label[RATE, label, term] * per_label
    for label in range(len(classes)):
        if classes[label, LESSONS] > 0:
            per_lesson = f32(1 / (FIXED_POINT_ONE * classes[label, LESSONS]))
            rates, log_sums, averages, pulls = (
                by_label[RATE, label],
                by_label[LOG_SUM, label],
                by_term[AVERAGE],
                by_term[PULL],
            )
            for term in range(terms):
                mean = rates[term] + pulls[term] * (averages[term] - rates[term])
                rates[term] = one_occurrence(mean, f32(_LOG_EPSILON) + log_sums[term] * per_lesson)
            for term in range(terms):
                by_term[LOWEST, term] = min(by_term[LOWEST, term], rates[term])
                by_term[HIGHEST, term] = max(by_term[HIGHEST, term], rates[term])

    # A term weighs more the rarer it is, and the more the labels differ on it.
    rarest = quick_log(f32(lessons + 2)) + RARITY_FLOOR
    for term in range(terms):
        rarity = max(_TINY, rarest - quick_log(by_term[DOCUMENTS, term] + f32(1)))
        contrast = max(f32(0), by_term[HIGHEST, term] - by_term[LOWEST, term]) * f32(0.5)
        by_term[WEIGHT, term] = rarity * (CONTRAST_FLOOR + contrast)
