"""A few words of a story, around the place that made it match."""

import numpy as np

from gampo.model.arrays import Bytes, Ints, unsigned
from gampo.model.compiler import compiled, leaf
from gampo.model.watches.words import END_BYTE, FIRST_BYTE, IN_STORY, IN_TITLE, OPENS_PART, Words

BYTES_BEFORE, SNIPPET_BYTES = 80, 220
_MAX_BYTES = 2 * SNIPPET_BYTES
_CLOSING_SIGNS = tuple(map(ord, '.!?")%+'))
_CUT_BEFORE, _CUT_AFTER = tuple("… ".encode()), tuple(" …".encode())
_BLANK, _NEWLINE = map(ord, " \n")


@leaf
def _worth_showing(words: Words, story: int, word: int) -> int:
    """The alert shows the title anyway, so the start of the body says more. Negative if there is no word."""
    if word >= 0 and not words.marks[word] & IN_TITLE:
        return word
    for other in range(max(word + 1, words.offsets[story]), words.offsets[story + 1]):
        if words.marks[other] & OPENS_PART and words.marks[other] & IN_STORY:
            word = other
            if not words.marks[other] & IN_TITLE:
                break
    return word


@leaf
def _write(words: Words, word: int, end: int, lines: Bytes, length: int) -> int:
    marks, places, first, last = words.marks, words.places, word, word
    while (
        not marks[first] & OPENS_PART
        and places[word, FIRST_BYTE] - places[first - 1, FIRST_BYTE] <= BYTES_BEFORE
    ):
        first -= 1
    start = places[first, FIRST_BYTE]
    while (
        last + 1 < end
        and not marks[last + 1] & OPENS_PART
        and places[last + 1, END_BYTE] - start <= SNIPPET_BYTES
    ):
        last += 1
    stop = places[last, END_BYTE]
    while words.data[stop] in _CLOSING_SIGNS and stop < places[last, END_BYTE] + 2:
        stop += 1
    if not marks[first] & OPENS_PART:
        for byte in _CUT_BEFORE:
            lines[length], length = byte, length + 1
    previous = 0
    for place in range(unsigned(start), unsigned(min(stop, start + _MAX_BYTES))):
        lines[unsigned(length)] = byte = max(_BLANK, words.data[place])
        length, previous = length + ((byte != _BLANK) | (previous != _BLANK)), byte
    if last + 1 < end and not marks[last + 1] & OPENS_PART:
        for byte in _CUT_AFTER:
            lines[length], length = byte, length + 1
    return length


@compiled
def _write_lines(words: Words, stories: Ints, shown: Ints) -> Bytes:
    lines, length = np.empty(len(stories) * (_MAX_BYTES + 2 * len(_CUT_AFTER) + 1), np.uint8), 0
    for pair, story in enumerate(stories):
        word = _worth_showing(words, story, shown[pair])
        if word >= 0:
            length = _write(words, word, words.offsets[story + 1], lines, length)
        lines[length], length = _NEWLINE, length + 1
    return lines[:length]


def snippets(words: Words, stories: Ints, shown: Ints) -> list[str]:
    """`shown` is a word of each story, or negative for its start."""
    return _write_lines(words, stories, shown).tobytes().decode(errors="ignore").split("\n")[:-1]
