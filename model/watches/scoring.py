"""What a watch's lessons say about a story: gamma-Poisson evidence plus a learned correction."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Floats, Ints, SmallInts
from gampo.model.compiler import compiled, leaf, prefetch
from gampo.model.contribution import FIXED_POINT_ONE, STEP_ONE, WEIGHT_ONE
from gampo.model.evidence import EPSILON, one_occurrence
from gampo.model.watches.background import PRIOR_STORIES, TYPICAL_X, WORD_PROBABILITY, Background, Stories
from gampo.model.watches.lookup import ABSENT, find_rows
from gampo.model.watches.sums import (
    CORRECTION,
    DOCUMENTS,
    OF_IRRELEVANT,
    OF_RELEVANT,
    SUM_LOG_X,
    SUM_X,
    Sums,
)

# A story that the watch's query or label selects starts this far above zero, and a little more the stronger
# the match is. Any other starts below zero by BAR, by more while the background is mostly imagined, and by
# more again if it missed a query or label.
HEAD_START = 0.45
STRENGTH_WEIGHT = 0.1
BAR = 0.42
UNCERTAIN_BAR = 0.53
UNSELECTED_BAR = 0.06

# A story that someone called irrelevant counts as this many stories of the sample.
IRRELEVANT_WEIGHT = 2
SMOOTHING = 0.1
# A term's evidence counts by half when this many relevant lessons have it, and by more when more do.
HALF_TRUST_LESSONS = 1

# A term counts only if its weight exceeds a floor that grows with its share of the sample. This silences
# the common words that every watch has met, which would be nearly all of the work of matching.
FLOOR_PER_SHARE = 8.0
MAX_FLOOR = 0.24
TYPICAL_EVIDENCE_SCALE = 0.2

NAMED_TERMS = 3

_LOG_EPSILON = float(np.log(EPSILON))
_PRIOR_DOCUMENTS = PRIOR_STORIES * WORD_PROBABILITY
_CORRECTION_ONE = STEP_ONE * WEIGHT_ONE


class Learnt(NamedTuple):
    scores: Floats
    # For each score, the keys of the terms that added most, heaviest first; 0 where there are too few.
    heaviest: Ints


def bar(background: Background, selects: bool) -> float:
    """How much the lessons must say for a story that no query or label selected."""
    return BAR + UNCERTAIN_BAR * background.prior_share + UNSELECTED_BAR * selects


@leaf
def _occurrence(mean: float, stories: float, documents: float, sum_log_x: int) -> float:
    log_geometric_mean = (sum_log_x / FIXED_POINT_ONE + (stories - documents) * _LOG_EPSILON) / stories
    return float(one_occurrence(np.float32(mean), np.float32(log_geometric_mean)))


@leaf
def _evidence(own: tuple[int, int, int], relevant: int, other: tuple[int, int, int], others: int) -> float:
    """From a term's three sums over the relevant stories, and over all the others."""
    mean = own[SUM_X] / FIXED_POINT_ONE / (relevant + 1)
    other_mean = (other[SUM_X] / FIXED_POINT_ONE + _PRIOR_DOCUMENTS * TYPICAL_X) / others
    if not mean > other_mean > 0:
        return 0.0
    mixing = SMOOTHING + (1 - SMOOTHING) / (1 + (own[DOCUMENTS] + other[DOCUMENTS]) ** 2)
    pull = mixing * (mean - other_mean) / 2
    support = _occurrence(mean - pull, relevant + 1, own[DOCUMENTS], own[SUM_LOG_X])
    doubt = _occurrence(other_mean + pull, others, other[DOCUMENTS] + _PRIOR_DOCUMENTS, other[SUM_LOG_X])
    return max(0.0, support - doubt) * own[DOCUMENTS] / (own[DOCUMENTS] + HALF_TRUST_LESSONS)


@compiled
def _term_weights(
    rows: Ints,
    wanted: Ints,
    irrelevant: int,
    relevant: int,
    sample: Ints,
    sample_rows: Ints,
    sample_size: int,
) -> Floats:
    """The evidence and the correction of each wanted row; zeros where it is ABSENT or below its floor."""
    weights = np.zeros((len(wanted), 2))
    for row in wanted:
        prefetch(rows, row)
    for term in range(len(wanted)):
        row = wanted[term]
        if row == ABSENT:
            continue
        documents = IRRELEVANT_WEIGHT * rows[row, OF_IRRELEVANT + DOCUMENTS]
        sum_x = IRRELEVANT_WEIGHT * rows[row, OF_IRRELEVANT + SUM_X]
        sum_log_x = IRRELEVANT_WEIGHT * rows[row, OF_IRRELEVANT + SUM_LOG_X]
        sample_row, floor = sample_rows[term], 0.0
        if sample_row != ABSENT:
            documents += sample[sample_row, DOCUMENTS]
            sum_x += sample[sample_row, SUM_X]
            sum_log_x += sample[sample_row, SUM_LOG_X]
            floor = min(MAX_FLOOR, FLOOR_PER_SHARE * sample[sample_row, DOCUMENTS] / sample_size)
        own = (
            rows[row, OF_RELEVANT + DOCUMENTS],
            rows[row, OF_RELEVANT + SUM_X],
            rows[row, OF_RELEVANT + SUM_LOG_X],
        )
        others = sample_size + IRRELEVANT_WEIGHT * irrelevant
        evidence = _evidence(own, relevant, (documents, sum_x, sum_log_x), others)
        correction = rows[row, CORRECTION] / _CORRECTION_ONE
        if abs(TYPICAL_EVIDENCE_SCALE * evidence + correction) > floor:
            weights[term, 0], weights[term, 1] = evidence, correction
    return weights


def term_weights(sums: Sums, background: Background) -> Floats:
    """The evidence and the correction of each of the watch's terms, in two columns."""
    sample = background.sums.rows, find_rows(*background.sums.terms, sums.terms.keys), background.size
    return _term_weights(sums.rows, np.arange(len(sums.rows)), sums.irrelevant, sums.relevant, *sample)


@compiled
def _score(
    places: Ints,
    known: Ints,
    starts: SmallInts,
    rows: Ints,
    irrelevant: int,
    relevant: int,
    chosen: Ints,
    offsets: Ints,
    keys: Ints,
    weights: Floats,
    sample_rows: Ints,
    evidence_scales: Floats,
    sample: Ints,
    sample_size: int,
    scores: Floats,
    heaviest: Ints,
) -> None:
    shares = np.empty(NAMED_TERMS)
    for place in places:
        shares[:], story = 0, chosen[place]
        first, end = offsets[story], offsets[story + 1]
        wanted = find_rows(known, starts, keys[first:end])
        learnt = _term_weights(
            rows, wanted, irrelevant, relevant, sample, sample_rows[first:end], sample_size
        )
        for term in range(end - first):
            key = keys[first + term]
            share = weights[first + term] * (learnt[term, 0] * evidence_scales[story] + learnt[term, 1])
            scores[place] += share
            for rank in range(NAMED_TERMS):
                if share > shares[rank]:
                    shares[rank], share = share, shares[rank]
                    heaviest[place, rank], key = key, heaviest[place, rank]


def score(
    background: Background, stories: Stories, chosen: Ints, judges: Iterable[tuple[Sums, Ints]]
) -> Learnt:
    """A score for each chosen story. A judge is a watch's sums and its places in `chosen`."""
    learnt = Learnt(np.zeros(len(chosen)), np.zeros((len(chosen), NAMED_TERMS), np.int64))
    offsets, keys, _, weights, sample_rows, scales = stories
    batch = (
        chosen,
        offsets,
        keys,
        weights,
        sample_rows,
        scales,
        background.sums.rows,
        background.size,
        *learnt,
    )
    for sums, places in judges:
        _score(places, sums.terms.keys, sums.terms.starts, sums.rows, sums.irrelevant, sums.relevant, *batch)
    return learnt
