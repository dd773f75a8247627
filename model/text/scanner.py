"""The tokeniser: one pass over packed UTF-8 that folds, splits and hashes."""

import numpy as np

from gampo.model.arrays import Bytes, Ints, SmallInts
from gampo.model.compiler import compiled, inlined
from gampo.model.text import characters as roles
from gampo.model.text.characters import TWINS, read_character
from gampo.model.text.keys import (
    ATOM,
    GRAM,
    HASH_SEED,
    LITERAL,
    PAIR,
    PUNCTUATION,
    SHAPE,
    SUBJECT_WORD,
    WORD,
    extend_hash,
    hash_letters,
    join_keys,
    make_key,
)
from gampo.model.text.packing import END_OF_DOCUMENT, FIRST_MARKER, SUBJECT_MARKER, TEXT_MARKER, URL_MARKER

PAIRED_WORDS = 64
MAX_SHAPE_LETTERS = 16
_BLANK, _DOT, _HYPHEN, _SLASH, _AT, _ZERO, _NINE, _A = (ord(each) for each in " .-/@09a")


@inlined
def _fold_lookalikes(letters: SmallInts, start: int, end: int, seen: int) -> None:
    row = 1 if seen & roles.CYRILLIC_OR_GREEK else 0
    for index in range(start, end):
        if letters[index] < TWINS.shape[1]:
            letters[index] = TWINS[row, letters[index]]


@inlined
def _is_host_byte(byte: int, characters: SmallInts) -> bool:
    return byte < 0x80 and (characters[byte] & (roles.LATIN | roles.DIGIT) != 0 or byte in (_DOT, _HYPHEN))


@inlined
def _find_host(data: Bytes, dot: int, characters: SmallInts) -> tuple[int, int, bool]:
    """The run of host characters around a dot, and whether it reads as a host name."""
    start = end = last_dot = dot
    while _is_host_byte(data[start - 1], characters):
        start -= 1
    while _is_host_byte(data[end], characters):
        end += 1
    stop = end
    while stop > dot and data[stop - 1] in (_DOT, _HYPHEN):
        stop -= 1
    for index in range(dot, stop):
        if data[index] == _DOT:
            last_dot = index
    named = start < dot and stop - last_dot > 2 and data[last_dot + 1] > _NINE
    return start, stop, named and (last_dot > dot or data[stop] == _SLASH or data[start - 1] == _SLASH)


@compiled
def scan(
    data: Bytes, documents: int, characters: SmallInts, spell: bool
) -> tuple[Ints, Ints, SmallInts, SmallInts, Bytes]:
    """Every term of every document, in order.

    Returns offsets by document, keys, and the blocks of Unicode that must be listed before the result holds.
    With `spell`, each key also has a row (marker, start, end) that points into the returned letters.
    """
    offsets = np.zeros(documents + 1, np.int64)
    keys = np.empty(4 * len(data), np.int64)
    spans = np.empty((len(keys) if spell else 1, 3), np.int32)
    letters = np.empty(5 * len(data), np.int32)
    unlisted = np.zeros(0, np.uint8)
    count = document = position = end = host_end = 0
    spare = 2 * len(data)
    marker, previous, previous_start, words, neighbour, currency = TEXT_MARKER, 0, 0, 0, 0, 0

    def emit(count: int, key: int, marker: int, start: int, end: int) -> int:
        keys[np.uint64(count)] = key
        if spell:
            spans[count, 0], spans[count, 1], spans[count, 2] = marker, start, end
        return count + 1

    while position < len(data):
        role, code, after = read_character(data, position, characters)
        if role == roles.SPACE or role == roles.INVISIBLE:
            position = after
            continue
        if role == roles.UNLISTED:
            if after > position:
                if len(unlisted) == 0:
                    unlisted = np.zeros(roles.BLOCK_COUNT, np.uint8)
                unlisted[code // roles.BLOCK_SIZE] = 1
                position = after
                continue
            marker = data[position]
            position += 1
            previous = words = neighbour = currency = 0
            if marker == END_OF_DOCUMENT:
                document += 1
                offsets[document] = count
                marker = TEXT_MARKER
                if not spell:
                    end, spare = 0, 2 * len(data)
            continue

        if role != roles.UNSPACED and role != roles.UNSPACED_MARK:
            letters[np.uint64(end)] = _BLANK
            end += 1
        start, state, seen = end, HASH_SEED, 0
        if marker != TEXT_MARKER and marker != SUBJECT_MARKER:
            while role > roles.SPACE:
                letters[np.uint64(end)] = code
                end, state, position = end + 1, extend_hash(state, code), after
                role, code, after = read_character(data, position, characters)
            count = emit(count, join_keys(marker - FIRST_MARKER, state, ATOM), marker, start, end)
            continue

        if role >= roles.DIGIT:
            while role >= roles.DIGIT:
                if role != roles.INVISIBLE:
                    letters[np.uint64(end)] = code
                    end, state, seen = end + 1, extend_hash(state, code), seen | role
                position = after
                role, code, after = read_character(data, position, characters)
            if seen & roles.LATIN and seen & (roles.LOOKALIKE | roles.CYRILLIC_OR_GREEK):
                _fold_lookalikes(letters, start, end, seen)
                state = hash_letters(letters, start, end)
            key = make_key(state, LITERAL if seen & roles.DIGIT else WORD)
            count = emit(count, key, TEXT_MARKER, start, end)
            if seen & roles.DIGIT:
                shape_start = spare
                if currency:
                    letters[spare] = currency
                    spare += 1
                for index in range(start, min(end, start + MAX_SHAPE_LETTERS)):
                    shown = _ZERO if letters[index] <= _NINE else _A
                    if shown == _ZERO or index == start or letters[spare - 1] != _A:
                        letters[spare] = shown
                        spare += 1
                shape = make_key(hash_letters(letters, shape_start, spare), SHAPE)
                count = emit(count, shape, TEXT_MARKER, shape_start, spare)
            if previous and words < PAIRED_WORDS:
                count = emit(count, join_keys(previous, key, PAIR), TEXT_MARKER, previous_start, end)
            previous, previous_start, words, neighbour, currency = key, start, words + 1, 0, 0
        elif role >= roles.UNSPACED:
            while end == start or role == roles.UNSPACED_MARK:
                letters[np.uint64(end)] = code
                end, state, position = end + 1, extend_hash(state, code), after
                role, code, after = read_character(data, position, characters)
            key = make_key(state, WORD)
            count = emit(count, key, TEXT_MARKER, start, end)
            if neighbour:
                count = emit(count, join_keys(neighbour, key, GRAM), TEXT_MARKER, previous_start, end)
            previous, previous_start, neighbour, currency = 0, start, key, 0
        else:
            letters[np.uint64(end)] = code
            end += 1
            key = make_key(extend_hash(state, code), LITERAL if role == roles.EMOJI else PUNCTUATION)
            count = emit(count, key, TEXT_MARKER, start, end)
            neighbour, currency = 0, code if role == roles.CURRENCY else 0
            if code == _DOT and position > host_end and data[after] > _SLASH:
                host_start, host_end, is_host = _find_host(data, position, characters)
                if is_host:
                    first = spare
                    for index in range(host_start, host_end):
                        letters[spare] = characters[data[index]] >> roles.ROLE_BITS
                        spare += 1
                    host = join_keys(URL_MARKER - FIRST_MARKER, hash_letters(letters, first, spare), ATOM)
                    count = emit(count, host, URL_MARKER, first, spare)
            position = after
            continue
        if marker == SUBJECT_MARKER:
            count = emit(count, join_keys(0, key, SUBJECT_WORD), marker, start, end)
    return offsets, keys[:count], spans, letters, unlisted
