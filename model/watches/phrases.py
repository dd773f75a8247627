"""Finds the phrases of all queries in one pass over a story's words."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from gampo.model.arrays import Ints
from gampo.model.compiler import compiled, leaf
from gampo.model.document import Document, Origin, language_tags, site_of
from gampo.model.text.keys import FAMILY_MASK, HASH_SEED, extend_hash, hash_letters, make_key
from gampo.model.watches import words as marks
from gampo.model.watches.lookup import ABSENT, SortedKeys, find_row, grouped
from gampo.model.watches.query import WILDCARD, Phrase
from gampo.model.watches.words import END_BYTE, END_LETTER, FIRST_LETTER, Words, is_hangul, read_words

# What a story's word must be: its key; or, with a PREFIX length, the key of so many of its letters; the
# marks that it needs, and those that it must lack.
KEY, PREFIX, NEEDS, LACKS = range(4)
Pattern = tuple[tuple[int, int, int, int], ...]

_FIELD_MARKS = {"text": marks.IN_STORY, "title": marks.IN_TITLE, "source": marks.IN_OUTLET}
# A lone letter with one of these is another name: C is not C++.
_NAMING_SYMBOLS = marks.SYMBOLS & ~(marks.AMPERSAND - marks.DOT)
_LONGEST_PREFIX = 62
_MAX_HOST_LABELS = 8
_LETTER_BITS = 6
_LETTER_MASK = (1 << _LETTER_BITS) - 1


def _tag(field: str, value: str) -> str:
    """One word that stands for a site or a language."""
    return f"{field}:{value}".encode(errors="replace").hex()


def labels_of(origin: Origin | None) -> tuple[str, str]:
    """The outlet and the tags that `read_words` takes."""
    if origin is None:
        return "", ""
    try:
        host = site_of(urlsplit(origin.url or "").hostname or "").split(".")[-_MAX_HOST_LABELS:]
    except ValueError:
        host = []
    tags = [_tag("lang", tag) for tag in language_tags(origin.language or "")]
    tags += [_tag("site", ".".join(host[at:])) for at in reversed(range(len(host)))]
    return origin.outlet or "", " ".join(tags)


class Patterns(NamedTuple):
    """Of some phrases, in order. `openings` has the first two letters of each one's first word."""

    patterns: list[Pattern]
    openings: list[list[int]]


def patterns_of(phrases: Sequence[Phrase]) -> Patterns:
    texts = [each.text if each.field in _FIELD_MARKS else _tag(each.field, each.text) for each in phrases]
    words = read_words(list(map(Document, texts)))
    keys, all_marks, places, letters = (column.tolist() for column in words[1:5])
    found = Patterns([], [])
    for phrase, (first, end) in zip(phrases, pairwise(words.offsets.tolist()), strict=True):
        pattern, opening = [], list[int]()
        for word in range(first, end):
            spelt = letters[places[word][FIRST_LETTER] : places[word][END_LETTER]]
            opening = opening or spelt[:2]
            is_starred = words.data[places[word][END_BYTE]] == ord(WILDCARD)
            # Korean joins its particles to the word before.
            takes_endings = is_starred or (len(spelt) > 1 and is_hangul.py_func(spelt[-1]))  # type: ignore[attr-defined]
            prefix = len(spelt) if takes_endings and len(spelt) <= _LONGEST_PREFIX else 0
            needs = _FIELD_MARKS.get(phrase.field, marks.IN_TAGS) | all_marks[word] & marks.SYMBOLS
            # A single capital may only begin a sentence.
            if not all_marks[word] & marks.SMALL and (len(spelt) > 1 or phrase.text.isupper()):
                needs |= all_marks[word] & marks.CAPITAL if phrase.is_words else 0
            lacks = marks.OPENS_PART if word > first else 0
            if end - first == 1 == len(spelt) and chr(spelt[0]).islower():
                lacks |= _NAMING_SYMBOLS & ~needs
            pattern.append((keys[word] & ~FAMILY_MASK if prefix else keys[word], prefix, needs, lacks))
        found.patterns.append(tuple(pattern))
        found.openings.append(opening)
    return found


class PhraseIndex(NamedTuple):
    """Phrase i: `rows[spans[i]:spans[i + 1]]`. Key r of `firsts` begins those from `begun[offsets[r]]`."""

    spans: Ints
    rows: Ints
    firsts: SortedKeys
    offsets: Ints
    begun: Ints
    # By a word's first two letters: a bit for each length at which it may be one of the `firsts`.
    prefix_lengths: Ints


def phrase_index(patterns: Sequence[Pattern], openings: Sequence[Sequence[int]]) -> PhraseIndex:
    lengths = np.zeros((1 << _LETTER_BITS, 1 << _LETTER_BITS), np.int64)
    for pattern, opening in zip(patterns, openings, strict=True):
        if pattern and pattern[0][PREFIX]:
            lengths[tuple(letter & _LETTER_MASK for letter in opening)] |= 1 << pattern[0][PREFIX]
    begun = np.array([number for number, pattern in enumerate(patterns) if pattern], np.int64)
    spans = np.cumsum([0, *map(len, patterns)])
    rows = np.array([row for pattern in patterns for row in pattern], np.int64).reshape(-1, 4)
    begun = begun[np.argsort(rows[spans[begun], KEY])]
    firsts, offsets = grouped(rows[spans[begun], KEY])
    return PhraseIndex(spans, rows, firsts, offsets, begun, lengths.ravel())


class Hits(NamedTuple):
    """Story i has those from `offsets[i]` to `offsets[i + 1]`, in order: a phrase and its first word."""

    offsets: Ints
    phrases: Ints
    words: Ints


@leaf
def _stands_at(words: Words, word: int, end: int, rows: Ints, first_row: int, end_row: int) -> bool:
    if word + end_row - first_row > end:
        return False
    for row in range(first_row, end_row):
        at = word + row - first_row
        key, first = words.keys[at], words.places[at, FIRST_LETTER]
        if rows[row, PREFIX]:
            if first + rows[row, PREFIX] > words.places[at, END_LETTER]:
                return False
            key = make_key(hash_letters(words.letters, first, first + rows[row, PREFIX]), 0)
        if (
            key != rows[row, KEY]
            or words.marks[at] & (rows[row, NEEDS] | rows[row, LACKS]) != rows[row, NEEDS]
        ):
            return False
    return True


@compiled
def find_phrases(words: Words, index: PhraseIndex) -> Hits:
    offsets, phrases, starts = np.zeros(len(words.offsets), np.int64), [0], [0]
    letters, places, (spans, rows, firsts, begun_offsets, begun, prefix_lengths) = (
        words.letters,
        words.places,
        index,
    )

    def try_key(key: int, word: int, end: int) -> None:
        row = find_row(firsts, key)
        if row != ABSENT:
            for place in range(begun_offsets[row], begun_offsets[row + 1]):
                if _stands_at(words, word, end, rows, spans[begun[place]], spans[begun[place] + 1]):
                    phrases.append(begun[place])
                    starts.append(word)

    for story in range(len(offsets) - 1):
        end = words.offsets[story + 1]
        for word in range(words.offsets[story], end):
            try_key(words.keys[word], word, end)
            letter, last = places[word, FIRST_LETTER], places[word, END_LETTER] - 1
            pair = (letters[letter] & _LETTER_MASK) << _LETTER_BITS | letters[
                min(letter + 1, last)
            ] & _LETTER_MASK
            lengths, state = prefix_lengths[pair] >> 1, HASH_SEED
            while lengths and letter <= last:
                state = extend_hash(state, letters[letter])
                if lengths & 1:
                    try_key(make_key(state, 0), word, end)
                lengths, letter = lengths >> 1, letter + 1
        offsets[story + 1] = len(phrases) - 1
    return Hits(offsets, np.array(phrases)[1:], np.array(starts)[1:])
