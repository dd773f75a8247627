"""What a watch's lessons say about a story: gamma-Poisson evidence plus a learned correction."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Floats, Ints, SmallInts
from gampo.model.compiler import compiled, inlined
from gampo.model.contribution import FIXED_POINT_ONE, STEP_ONE, WEIGHT_ONE
from gampo.model.watches.background import PRIOR_STORIES, TYPICAL_X, WORD_PROBABILITY, Background, Stories
from gampo.model.watches.lookup import ABSENT, find_row, find_rows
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
BAR = 0.38
UNCERTAIN_BAR = 0.7
UNSELECTED_BAR = 0.06

# A story that someone called irrelevant counts as this many stories of the sample.
IRRELEVANT_WEIGHT = 2
SMOOTHING = 0.1
# A term's evidence counts by half when this many relevant lessons have it, and by more when more do.
HALF_TRUST_LESSONS = 1
EPSILON = 0.001

# A term counts only if its weight exceeds a floor that grows with its share of the sample. This silences
# the common words that every watch has met, which would be nearly all of the work of matching.
FLOOR_PER_SHARE = 8.0
MAX_FLOOR = 0.24
TYPICAL_EVIDENCE_SCALE = 0.2

NAMED_TERMS = 3

_PRIOR_DOCUMENTS = PRIOR_STORIES * WORD_PROBABILITY
_CORRECTION_ONE = STEP_ONE * WEIGHT_ONE


class Learnt(NamedTuple):
    scores: Floats
    # For each score, the keys of the terms that added most, heaviest first; 0 where there are too few.
    heaviest: Ints


def bar(background: Background, selects: bool) -> float:
    """How much the lessons must say for a story that no query or label selected."""
    return BAR + UNCERTAIN_BAR * background.prior_share + UNSELECTED_BAR * selects


@inlined
def _odds_against(mean: float, lessons: float, documents: float, sum_log_x: float) -> float:
    """(1 + β) / α: how many times likelier a story is to lack a term than to have it once."""
    m = max(0.05, np.log(mean + EPSILON) - (sum_log_x + (lessons - documents) * np.log(EPSILON)) / lessons)
    shape = (8.898919 + 9.059950 * m + 0.9775373 * m * m) / (m * (17.79728 + 11.968477 * m + m * m))
    return float(1 / shape + 1 / mean)


@inlined
def _term_weight(
    rows: Ints, row: int, irrelevant: int, relevant: int, sample: Ints, sample_row: int, sample_size: int
) -> tuple[float, float]:
    """A term's evidence and its correction. Evidence sets the relevant stories against all the others."""
    other_documents = IRRELEVANT_WEIGHT * rows[row, OF_IRRELEVANT + DOCUMENTS]
    other_x = IRRELEVANT_WEIGHT * rows[row, OF_IRRELEVANT + SUM_X]
    other_log_x = IRRELEVANT_WEIGHT * rows[row, OF_IRRELEVANT + SUM_LOG_X]
    others, floor = sample_size + IRRELEVANT_WEIGHT * irrelevant, 0.0
    if sample_row != ABSENT:
        other_documents += sample[sample_row, DOCUMENTS]
        other_x += sample[sample_row, SUM_X]
        other_log_x += sample[sample_row, SUM_LOG_X]
        floor = min(MAX_FLOOR, FLOOR_PER_SHARE * sample[sample_row, DOCUMENTS] / sample_size)
    documents, evidence = rows[row, OF_RELEVANT + DOCUMENTS], 0.0
    mean = rows[row, OF_RELEVANT + SUM_X] / FIXED_POINT_ONE / (relevant + 1)
    other_mean = (other_x / FIXED_POINT_ONE + _PRIOR_DOCUMENTS * TYPICAL_X) / others
    if documents > 0 and mean > other_mean > 0:
        mixing = SMOOTHING + (1 - SMOOTHING) / (1 + (documents + other_documents) ** 2)
        pull = mixing * (mean - other_mean) / 2
        log_x = rows[row, OF_RELEVANT + SUM_LOG_X] / FIXED_POINT_ONE
        ratio = _odds_against(
            other_mean + pull, others, other_documents + _PRIOR_DOCUMENTS, other_log_x / FIXED_POINT_ONE
        ) / _odds_against(mean - pull, relevant + 1, documents, log_x)
        evidence = np.log(max(1.0, ratio)) * documents / (documents + HALF_TRUST_LESSONS)
    correction = rows[row, CORRECTION] / _CORRECTION_ONE
    return (
        (evidence, correction) if abs(TYPICAL_EVIDENCE_SCALE * evidence + correction) > floor else (0.0, 0.0)
    )


@compiled
def _term_weights(
    rows: Ints, irrelevant: int, relevant: int, sample: Ints, sample_rows: Ints, sample_size: int
) -> tuple[Floats, Floats]:
    evidence, corrections = np.empty(len(rows)), np.empty(len(rows))
    for row in range(len(rows)):
        evidence[row], corrections[row] = _term_weight(
            rows, row, irrelevant, relevant, sample, sample_rows[row], sample_size
        )
    return evidence, corrections


def term_weights(sums: Sums, background: Background) -> tuple[Floats, Floats]:
    """The evidence and the correction of each of the watch's terms."""
    sample, sample_rows = background.sums.rows, find_rows(*background.sums.terms, sums.terms.keys)
    return _term_weights(sums.rows, sums.irrelevant, sums.relevant, sample, sample_rows, background.size)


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
        for term in range(offsets[story], offsets[story + 1]):
            key = keys[term]
            row = find_row(known, starts, key)
            if row == ABSENT:
                continue
            evidence, correction = _term_weight(
                rows, row, irrelevant, relevant, sample, sample_rows[term], sample_size
            )
            share = weights[term] * (evidence * evidence_scales[story] + correction)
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
        _score(places, *sums.terms, sums.rows, sums.irrelevant, sums.relevant, *batch)
    return learnt
