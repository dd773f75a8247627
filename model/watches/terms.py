"""What a watch learns from: a story's stems and their pairs, and how prominent each one is."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Floats, Ints
from gampo.model.compiler import compiled
from gampo.model.core.contribution import (
    DAMPED,
    HEADER,
    HEADER_BYTES,
    TERM,
    TERM_BYTES,
    WEIGHT_ONE,
    WeightedTerms,
    damp,
    encode,
    stamped,
)
from gampo.model.document import Document
from gampo.model.text.counting import number_keys
from gampo.model.text.keys import FAMILY_MASK, FINGERPRINT, LITERAL, PAIR, extend_hash, join_keys, make_key
from gampo.model.text.tokeniser import chunks
from gampo.model.watches.stems import COMMON, EVERYDAY, stem_keys
from gampo.model.watches.words import IN_STORY, IN_TITLE, OPENS_CLAUSE, Words, read_words

MAX_WORDS = 4_000
# A contribution's weights reach 2.
_STORED_SHARE = 1 / 8


class Terms(NamedTuple):
    """Story i has the distinct terms from `offsets[i]` to `offsets[i + 1]`. The last is its fingerprint."""

    offsets: Ints
    keys: Ints
    counts: Ints
    prominences: Floats
    # The word at which each first ends; zeros for stored stories.
    words: Ints


@compiled
def _list_terms(words: Words, stems: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """Every term in order, with its story, its word, and what it gains from its place."""
    keys, stories = np.empty(3 * len(stems), np.int64), np.empty(3 * len(stems), np.int64)
    ends, bonuses, count = np.empty(len(keys), np.int64), np.empty(len(keys)), 0
    for story in range(len(words.offsets) - 1):
        place = previous = skipped = state = 0
        for word in range(words.offsets[story], words.offsets[story + 1]):
            marks, stem = words.marks[word], stems[word]
            if not marks & IN_STORY or place == MAX_WORDS:
                continue
            bonus = tuning.LEAD_BONUS * tuning.LEAD_WORDS / (tuning.LEAD_WORDS + place)
            bonus += tuning.TITLE_BONUS if marks & IN_TITLE else 0
            keys[count], stories[count], ends[count], bonuses[count] = stem, story, word, bonus
            count, place, state = count + 1, place + 1, extend_hash(state, stem)
            if marks & OPENS_CLAUSE or stem & FAMILY_MASK == LITERAL or place > tuning.PAIRED_STORY_WORDS:
                previous = 0
            if stem & FAMILY_MASK == COMMON:
                skipped += 1
            elif stem & FAMILY_MASK != LITERAL:
                # One common word may stand between, as in "balance of payments".
                if previous and skipped < 2:
                    keys[count], stories[count] = join_keys(previous, stem, PAIR), story
                    ends[count], bonuses[count], count = word, bonus, count + 1
                previous, skipped = stem, 0
        if place:
            keys[count], stories[count] = make_key(state, FINGERPRINT), story
            ends[count], bonuses[count], count = ends[count - 1], 0, count + 1
    return keys[:count], stories[:count], ends[:count], bonuses[:count]


@compiled
def _count_terms(words: Words, stems: Ints) -> Terms:
    keys, stories, ends, bonuses = _list_terms(words, stems)
    mixed = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        mixed[index] = extend_hash(keys[index], stories[index])
    numbers, firsts = number_keys(mixed)
    offsets, counts = np.zeros(len(words.offsets), np.int64), np.zeros(len(firsts), np.int64)
    for number in numbers:
        counts[number] += 1
    for term, first in enumerate(firsts):
        keys[term], ends[term], bonuses[term] = keys[first], ends[first], bonuses[first] + damp(counts[term])
        offsets[stories[first] + 1] = term + 1
    for story in range(1, len(offsets)):
        offsets[story] = max(offsets[story], offsets[story - 1])
    return Terms(offsets, keys[: len(firsts)], counts, bonuses[: len(firsts)], ends[: len(firsts)])


def terms_of(words: Words) -> Terms:
    return _count_terms(words, stem_keys(words))


def contributions_of(terms: Terms, labels: Iterable[int], outcomes: Iterable[int]) -> list[bytes]:
    """A story's contribution is its terms, whatever else the watch holds."""
    contributions = []
    for (first, end), label, outcome in zip(pairwise(terms.offsets.tolist()), labels, outcomes, strict=False):
        weights = terms.prominences[first:end] * _STORED_SHARE
        data = encode(
            DAMPED, label, np.zeros(0), WeightedTerms(terms.keys[first:end], terms.counts[first:end], weights)
        )
        data[:HEADER_BYTES].view(HEADER)["outcome"] = outcome
        contributions.append(stamped(data))
    return contributions


def stored_terms(contributions: Sequence[bytes]) -> tuple[Terms, Ints, Ints]:
    """Also each one's label and outcome. They have been through `join_checked`."""
    headers = np.frombuffer(b"".join([data[:HEADER_BYTES] for data in contributions]), HEADER)
    sizes = headers["terms"].astype(np.int64)
    tails = zip(contributions, (sizes * TERM_BYTES).tolist(), strict=True)
    rows = np.frombuffer(b"".join([data[len(data) - size :] for data, size in tails]), TERM)
    terms = Terms(
        np.append(0, np.cumsum(sizes)),
        rows["key"].copy(),
        rows["count"].astype(np.int64),
        rows["weight"] / (WEIGHT_ONE * _STORED_SHARE),
        np.zeros(len(rows), np.int64),
    )
    return terms, headers["label"].astype(np.int64), headers["outcome"].astype(np.int64)


def spell_stems(documents: Sequence[Document]) -> dict[int, str]:
    """A word for each stem in these documents."""
    spellings: dict[int, str] = {}
    for chunk in chunks(documents):
        words = read_words(chunk)
        for stem, word in zip(*np.unique(stem_keys(words), return_index=True), strict=True):
            if stem not in spellings:
                spellings[int(stem)] = words.spelling(word)
    return spellings


def says_nothing(documents: Sequence[Document]) -> bool:
    """Whether they have no word but common ones."""
    stems = (stem_keys(read_words(chunk)) & FAMILY_MASK for chunk in chunks(documents))
    return not any(((families != COMMON) & (families != EVERYDAY)).any() for families in stems)
