"""A story in a few hundred bytes: enough to tell its copy from a correction, a sequel or another story."""

import re
from functools import cache
from hashlib import blake2b

import msgspec
import numpy as np

from gampo.model.arrays import Flags, Ints, SmallInts
from gampo.model.compiler import compiled, leaf
from gampo.model.document import Document
from gampo.model.text.counting import number_keys
from gampo.model.text.keys import FAMILY_MASK, LITERAL, extend_hash
from gampo.model.watches.common_words import COMMON_WORDS, NEGATIONS, TELLING_WORDS, WEEKDAYS
from gampo.model.watches.furniture import parts_of
from gampo.model.watches.lookup import ABSENT, SortedKeys, distinct, find_row, sorted_keys
from gampo.model.watches.stems import stem_keys
from gampo.model.watches.words import CAPITAL, IN_BRACKETS, OPENS_SENTENCE, SMALL, read_words

MAX_PAIRS, MAX_FIGURES, MAX_NAMES = 128, 32, 24
OPENING_WORDS, MIN_LEAD_WORDS = 48, 5
LOOKUP_RUNS, RUN_WORDS = 4, 4
# Where a headline is missing, or too short to name the story, its first words serve as one.
MIN_HEADLINE_WORDS, STAND_IN_WORDS = 4, 8
MAX_AFFIX_WORDS = 3
# Outlets sign off with names of their own, so names count only in this share of a body, and in its opening.
NAMED_SHARE = 0.75
HASH_BITS = 16

_SEPARATOR = re.compile(r":\s|\s[-–—|]+\s|[()\[\]【】]")
_HEADLINE_FILLERS = re.compile(r"\b(?:the|an?|is|are|was|were)\s", re.IGNORECASE)
# What the listed words are. Each group of TELLING_WORDS has a number from 0.
_NO_NAME, _NEGATION, _UNLISTED = -1, -2, -3


class Sketch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The bytes are hashes of HASH_BITS each. Of pairs, figures and names, only the lowest are kept."""

    headline: int
    # The headline without a short prefix or suffix that punctuation sets off, and without its names.
    core: int
    template: int
    # The lowest hashes of runs of words.
    runs: tuple[int, ...]
    is_correction: bool
    pair_count: int
    pairs: bytes
    figures: bytes
    names: bytes
    # The first words of the body, in order; how many of them are its lead; and the negations among those.
    opening: bytes
    lead_words: int
    negations: int


@cache
def _listed_words() -> tuple[SortedKeys, Ints]:
    groups = {_NO_NAME: f"{COMMON_WORDS} {WEEKDAYS}", _NEGATION: NEGATIONS} | dict(enumerate(TELLING_WORDS))
    kinds = {key: kind for kind, text in groups.items() for key in read_words([Document(text)]).keys.tolist()}
    keys = sorted(kinds)
    return sorted_keys(np.array(keys)), np.array([kinds[key] for key in keys])


@leaf
def _short(key: int, bits: int) -> int:
    return extend_hash(key, 0) >> 64 - bits & (1 << bits) - 1


@compiled
def _hash_runs(keys: Ints, run: int, bits: int) -> Ints:
    """A hash of each `run` neighbouring words."""
    hashes = np.zeros(max(0, len(keys) - run + 1), np.int64)
    for first in range(len(hashes)):
        for key in keys[first : first + run]:
            hashes[first] = extend_hash(hashes[first], key)
        hashes[first] = _short(hashes[first], bits)
    return hashes


@compiled
def _facts(keys: Ints, marks: SmallInts, listed: SortedKeys, kinds: Ints) -> tuple[Ints, Flags, Flags]:
    """The figures, each repeat with a hash of its own; which words are names; and which are negations."""
    own, facts = np.full(len(keys), _UNLISTED), keys.copy()
    for word, key in enumerate(keys):
        row = find_row(listed, key)
        if row != ABSENT:
            own[word] = kinds[row]
        if own[word] >= 0:
            facts[word] = extend_hash(own[word], 1)
    numbers, firsts = number_keys(facts)
    repeats, capitals = np.zeros(len(firsts), np.int64), np.zeros(len(firsts), np.int64)
    figures, count = np.empty(len(keys), np.int64), 0
    for word, number in enumerate(numbers):
        capitals[number] += marks[word] & CAPITAL
        if own[word] >= 0 or keys[word] & FAMILY_MASK == LITERAL:
            repeats[number] += 1
            figures[count], count = _short(extend_hash(facts[word], repeats[number]), HASH_BITS), count + 1
    is_name = np.empty(len(keys), np.bool_)
    for word, mark in enumerate(marks):
        # Any word has a capital at the start of a sentence.
        is_proper = word == 0 or not mark & OPENS_SENTENCE or capitals[numbers[word]] > 1
        is_name[word] = is_proper and mark & (CAPITAL | IN_BRACKETS) == CAPITAL and own[word] == _UNLISTED
    return figures[:count], is_name, own == _NEGATION


def _digest(keys: Ints, otherwise: str = "") -> int:
    data = keys.tobytes() or otherwise.encode()
    return int.from_bytes(blake2b(data, digest_size=4).digest(), "little") if data else 0


def _packed(hashes: Ints) -> bytes:
    return hashes.astype("<u2").tobytes()


def sketch(document: Document) -> bytes:
    headline_text, body_text, is_correction = parts_of(document)
    headline_text = _HEADLINE_FILLERS.sub("", headline_text)
    words = read_words(
        [Document(it) for it in (headline_text, body_text, max(_SEPARATOR.split(headline_text), key=len))]
    )
    _, start, end, _ = words.offsets.tolist()
    headline, body, core, marks = (
        words.keys[:start],
        words.keys[start:end],
        words.keys[end:],
        words.marks[start:end],
    )
    lower_case = headline[words.marks[:start] & (CAPITAL | SMALL) != CAPITAL | SMALL]
    template = lower_case if 2 <= len(lower_case) < len(headline) else headline[:0]
    if len(headline) < MIN_HEADLINE_WORDS:
        headline = core = words.keys[: min(end, STAND_IN_WORDS)]
    if len(core) < max(MIN_HEADLINE_WORDS, len(headline) - MAX_AFFIX_WORDS):
        core = headline
    figures, is_name, is_negation = _facts(body, marks, *_listed_words())
    named = max(OPENING_WORDS, int(NAMED_SHARE * len(body)))
    pairs = distinct(_hash_runs(body, min(2, len(body)), HASH_BITS)) if len(body) else body
    sentences = (marks[MIN_LEAD_WORDS:OPENING_WORDS] & OPENS_SENTENCE).nonzero()[0]
    lead_words = MIN_LEAD_WORDS + int(sentences[0]) if len(sentences) else min(OPENING_WORDS, len(body))
    # Stories without a word are copies only if they are identical.
    identity = "" if len(headline) else document.content_hash()
    figures = np.concatenate((figures, _hash_runs(headline[headline & FAMILY_MASK == LITERAL], 1, HASH_BITS)))
    return msgspec.msgpack.encode(
        Sketch(
            _digest(headline, identity),
            _digest(core, identity),
            _digest(template),
            tuple(distinct(_hash_runs(body, RUN_WORDS, 32))[:LOOKUP_RUNS].tolist()),
            is_correction,
            len(pairs),
            _packed(pairs[:MAX_PAIRS]),
            _packed(distinct(figures)[:MAX_FIGURES]),
            _packed(
                distinct(_hash_runs(stem_keys(words)[start:end][:named][is_name[:named]], 1, HASH_BITS))[
                    :MAX_NAMES
                ]
            ),
            _packed(_hash_runs(body[:OPENING_WORDS], 1, HASH_BITS)),
            lead_words,
            int(np.count_nonzero(is_negation[:lead_words])),
        )
    )
