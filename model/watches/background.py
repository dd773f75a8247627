"""What ordinary stories look like, and so how much each word of a story should weigh."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Floats, Ints, SmallInts
from gampo.model.compiler import compiled
from gampo.model.contribution import DAMPED, FIXED_POINT_ONE, damp
from gampo.model.document import Document
from gampo.model.streaming import encode
from gampo.model.text import count_terms, word_sequences
from gampo.model.text.keys import FAMILY_MASK, GRAM, LITERAL, WORD, are_in, family_set
from gampo.model.watches.common_words import COMMON_WORDS, EVERYDAY_WORDS
from gampo.model.watches.definition import IRRELEVANT, WATCH_LABELS
from gampo.model.watches.lookup import ABSENT, find_row, sorted_keys
from gampo.model.watches.sums import COLUMNS, DOCUMENTS, NO_LESSONS, SUM_X, Sums

# The sample starts from this many imagined stories. Each has a common, an everyday or any other word with
# these probabilities, and at a typical frequency.
PRIOR_STORIES = 45
COMMON_PROBABILITY = 0.7
EVERYDAY_PROBABILITY = 0.2
WORD_PROBABILITY = 0.01
TYPICAL_X = 1.5

RARITY_POWER = 0.8
NUMBER_WEIGHT = 0.5
# Evidence is nearly an average over the story's words. Long stories wander, so they get this slight lift.
LENGTH_POWER = 0.25
# Every story is weighed as if it had a few more words, so that one word cannot carry a very short one.
PADDING_WORDS = 3
PADDING_WEIGHT = 2.0

_STORY_TERMS = family_set(WORD, GRAM, LITERAL)


class Stories(NamedTuple):
    """A batch of documents. Each one's `weights` have nearly unit length."""

    offsets: Ints
    keys: Ints
    counts: Ints
    weights: Floats
    background_rows: Ints
    evidence_scales: Floats


def sample_contributions(documents: Sequence[Document]) -> list[bytes]:
    counted = count_terms(documents, "single")
    offsets, keys, counts = counted.where(are_in(_STORY_TERMS, counted.keys))
    label, no_steps, no_weights = WATCH_LABELS.index(IRRELEVANT), np.zeros(0), np.zeros(len(keys))
    return [
        encode(DAMPED, label, no_steps, keys[start:end], counts[start:end], no_weights[start:end]).tobytes()
        for start, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    ]


@cache
def _prior() -> Sums:
    prior = replace(NO_LESSONS, irrelevant=PRIOR_STORIES)
    for words, probability in ((COMMON_WORDS, COMMON_PROBABILITY), (EVERYDAY_WORDS, EVERYDAY_PROBABILITY)):
        keys = np.unique(word_sequences([Document(words)]).keys)
        rows = np.zeros((len(keys), COLUMNS), np.int64)
        rows[:, DOCUMENTS] = round(PRIOR_STORIES * probability)
        rows[:, SUM_X] = rows[:, DOCUMENTS] * round(TYPICAL_X * FIXED_POINT_ONE)
        prior = prior.plus(Sums(sorted_keys(keys), rows))
    return prior


@compiled
def _weigh(
    offsets: Ints, keys: Ints, counts: Ints, known: Ints, starts: SmallInts, rarities: Floats, unseen: float
) -> tuple[Ints, Ints, Ints, Floats, Ints, Floats]:
    kept_offsets, scales = np.zeros(len(offsets), np.int64), np.zeros(len(offsets) - 1)
    weights, rows = np.empty(len(keys)), np.empty(len(keys), np.int64)
    kept = 0
    for story in range(len(offsets) - 1):
        total, squares = PADDING_WORDS * PADDING_WEIGHT, PADDING_WORDS * PADDING_WEIGHT**2
        for term in range(offsets[story], offsets[story + 1]):
            key = keys[term]
            if not _STORY_TERMS >> (key & FAMILY_MASK) & 1:
                continue
            row = find_row(known, starts, key)
            weight = damp(counts[term]) * (unseen if row == ABSENT else rarities[row])
            if key & FAMILY_MASK == LITERAL:
                weight *= NUMBER_WEIGHT
            keys[kept], counts[kept], weights[kept], rows[kept] = key, counts[term], weight, row
            total, squares, kept = total + weight, squares + weight * weight, kept + 1
        kept_offsets[story + 1] = kept
        length = np.sqrt(squares)
        for term in range(kept_offsets[story], kept):
            weights[term] /= length
        scales[story] = (length / total) ** (1 - LENGTH_POWER)
    return kept_offsets, keys[:kept], counts[:kept], weights[:kept], rows[:kept], scales


class Background:
    """A sample of the stream on top of the prior. It never changes; a changed sample makes a new one."""

    def __init__(self, sample: Sums) -> None:
        self.sums = sample.plus(_prior())
        self.size = self.sums.lessons
        self.prior_share = PRIOR_STORIES / self.size
        # The last entry serves words outside the sample, whose row is ABSENT.
        documents = np.append(self.sums.rows[:, DOCUMENTS].clip(0, self.size - 1), 0)
        probability_by_count = (np.arange(self.size) + PRIOR_STORIES * WORD_PROBABILITY) / self.size
        self.probabilities = probability_by_count[documents]
        self.rarities = ((-np.log(probability_by_count)) ** RARITY_POWER)[documents]

    def read(self, documents: Sequence[Document]) -> Stories:
        counted = count_terms(documents, "single")
        return Stories(*_weigh(*counted, *self.sums.terms, self.rarities, self.rarities[ABSENT]))
