"""What a watch's lessons say about a story: gamma-Poisson evidence plus a learned correction."""

from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Floats, Ints, SmallInts
from gampo.model.compiler import compiled, inlined
from gampo.model.contribution import DAMPED, FIXED_POINT_ONE, STEP_ONE, WEIGHT_ONE
from gampo.model.streaming import encode
from gampo.model.watches.background import PRIOR_STORIES, TYPICAL_X, WORD_PROBABILITY, Background, Stories
from gampo.model.watches.definition import RELEVANT, WATCH_LABELS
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

# A story that the watch's query or label selects starts this far above zero; any other starts below it by
# BAR, by more while the background is mostly imagined, and by more again if it missed a query or label.
HEAD_START = 0.45
BAR = 0.4
UNCERTAIN_BAR = 0.7
UNSELECTED_BAR = 0.06

# A lesson moves its own story to at least this far on the right side of zero.
RELEVANT_MARGIN = 0.75
IRRELEVANT_MARGIN = 0.65
# Corrections favour rare words, by a power of their probability. Many people report only wrong alerts; the
# more one-sided the lessons, the more blame falls on rare words, or the watch's own subject would sink too.
CREDIT_FOCUS = 0.15
BLAME_FOCUS = 1.5
RELEVANT_COUNTERWEIGHT = 3
# "Irrelevant" blames the rest of a story far more than the words that the query asks for.
QUERY_WORD_BLAME = 0.2

SMOOTHING = 0.1
# A word's evidence counts in full only once several relevant lessons have it.
HALF_TRUST_LESSONS = 1
EPSILON = 0.001
NAMED_TERMS = 3

_PRIOR_DOCUMENTS = PRIOR_STORIES * WORD_PROBABILITY
_CORRECTION_ONE = STEP_ONE * WEIGHT_ONE


class Learnt(NamedTuple):
    scores: Floats
    # For each story, the keys of the terms that added most, heaviest first; 0 where there are too few.
    heaviest: Ints


@inlined
def _presence(mean: float, lessons: float, documents: float, sum_log_x: float) -> float:
    """ln(α / (1 + β)): the gamma-Poisson evidence of one occurrence."""
    m = max(0.05, np.log(mean + EPSILON) - (sum_log_x + (lessons - documents) * np.log(EPSILON)) / lessons)
    shape = (8.898919 + 9.059950 * m + 0.9775373 * m * m) / (m * (17.79728 + 11.968477 * m + m * m))
    return float(-np.log(1 / shape + 1 / mean))


@inlined
def _evidence(rows: Ints, row: int, relevant: int, sample: Ints, sample_row: int, others: int) -> float:
    """How much likelier a term is in relevant stories than in the sample and the irrelevant ones."""
    documents = rows[row, OF_RELEVANT + DOCUMENTS]
    if documents <= 0:
        return 0.0
    other_documents = rows[row, OF_IRRELEVANT + DOCUMENTS]
    other_x, other_log_x = rows[row, OF_IRRELEVANT + SUM_X], rows[row, OF_IRRELEVANT + SUM_LOG_X]
    if sample_row != ABSENT:
        other_documents += sample[sample_row, DOCUMENTS]
        other_x += sample[sample_row, SUM_X]
        other_log_x += sample[sample_row, SUM_LOG_X]
    mean = rows[row, OF_RELEVANT + SUM_X] / FIXED_POINT_ONE / (relevant + 1)
    other_mean = (other_x / FIXED_POINT_ONE + _PRIOR_DOCUMENTS * TYPICAL_X) / others
    pull = (SMOOTHING + (1 - SMOOTHING) / (1 + (documents + other_documents) ** 2)) * (mean - other_mean) / 2
    log_x = rows[row, OF_RELEVANT + SUM_LOG_X] / FIXED_POINT_ONE
    evidence = _presence(mean - pull, relevant + 1, documents, log_x) - _presence(
        other_mean + pull, others, other_documents + _PRIOR_DOCUMENTS, other_log_x / FIXED_POINT_ONE
    )
    return float(evidence * documents / (documents + HALF_TRUST_LESSONS)) if evidence > 0 else 0.0


@compiled
def _term_evidence(rows: Ints, relevant: int, sample: Ints, sample_rows: Ints, others: int) -> Floats:
    evidence = np.empty(len(rows))
    for row in range(len(rows)):
        evidence[row] = _evidence(rows, row, relevant, sample, sample_rows[row], others)
    return evidence


@compiled
def _score(
    chosen: Ints,
    offsets: Ints,
    keys: Ints,
    weights: Floats,
    sample_rows: Ints,
    evidence_scales: Floats,
    known: Ints,
    starts: SmallInts,
    rows: Ints,
    relevant: int,
    sample: Ints,
    others: int,
) -> tuple[Floats, Ints]:
    scores, heaviest = np.zeros(len(chosen)), np.zeros((len(chosen), NAMED_TERMS), np.int64)
    shares = np.empty(NAMED_TERMS)
    for index, story in enumerate(chosen):
        shares[:] = 0
        for term in range(offsets[story], offsets[story + 1]):
            row = find_row(known, starts, keys[term])
            if row == ABSENT:
                continue
            evidence = _evidence(rows, row, relevant, sample, sample_rows[term], others)
            share = weights[term] * (
                evidence * evidence_scales[story] + rows[row, CORRECTION] / _CORRECTION_ONE
            )
            scores[index] += share
            key = keys[term]
            for rank in range(NAMED_TERMS):
                if share > shares[rank]:
                    shares[rank], share = share, shares[rank]
                    heaviest[index, rank], key = key, heaviest[index, rank]
    return scores, heaviest


def bar(background: Background, selects: bool) -> float:
    """How much the lessons must say for a story that no query or label selected."""
    return BAR + UNCERTAIN_BAR * background.prior_share + UNSELECTED_BAR * selects


def score(sums: Sums, background: Background, stories: Stories, chosen: Ints) -> Learnt:
    offsets, keys, _, weights, sample_rows, evidence_scales = stories
    others = background.size + sums.irrelevant
    return Learnt(
        *_score(
            chosen,
            offsets,
            keys,
            weights,
            sample_rows,
            evidence_scales,
            *sums.terms,
            sums.rows,
            sums.relevant,
            background.sums.rows,
            others,
        )
    )


def term_weights(sums: Sums, background: Background) -> tuple[Floats, Floats, Ints]:
    """The evidence, the correction and the background's row for each of the watch's terms."""
    sample_rows = find_rows(*background.sums.terms, sums.terms.keys)
    others = background.size + sums.irrelevant
    evidence = _term_evidence(sums.rows, sums.relevant, background.sums.rows, sample_rows, others)
    return evidence, sums.rows[:, CORRECTION] / _CORRECTION_ONE, sample_rows


def _direction(sums: Sums, background: Background, story: Stories, label: str, query_words: Ints) -> Floats:
    """How a lesson's correction is shared among the story's terms."""
    probabilities = background.probabilities[story.background_rows]
    commonness = probabilities / background.probabilities[ABSENT]
    if label == RELEVANT:
        return story.weights**2 * commonness**-CREDIT_FOCUS
    one_sidedness = sums.irrelevant / (sums.irrelevant + 1 + RELEVANT_COUNTERWEIGHT * sums.relevant)
    blame = np.where(np.isin(story.keys, query_words), QUERY_WORD_BLAME, 1)
    return story.weights * blame * commonness ** -(BLAME_FOCUS * one_sidedness**2)


def contribution(
    sums: Sums, background: Background, story: Stories, label: str, start: float, query_words: Ints
) -> bytes:
    """The lesson that moves the story's score just past the margin for its label."""
    steps, direction = np.zeros(len(WATCH_LABELS)), _direction(sums, background, story, label, query_words)
    if len(direction):
        before = start + score(sums, background, story, np.zeros(1, np.int64)).scores[0]
        shortfall = RELEVANT_MARGIN - before if label == RELEVANT else IRRELEVANT_MARGIN + before
        direction /= direction.max()
        steps[WATCH_LABELS.index(label)] = max(0, shortfall) / (direction @ story.weights)
    return encode(DAMPED, WATCH_LABELS.index(label), steps, story.keys, story.counts, direction).tobytes()
