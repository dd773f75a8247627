"""The tokeniser: one pass over packed UTF-8 that folds, splits and hashes."""

import numpy as np

from gampo.model.arrays import Bytes, Ints, SmallInts, unsigned
from gampo.model.compiler import compiled, leaf
from gampo.model.document import DELIVERY_ENTRIES
from gampo.model.text import characters as roles
from gampo.model.text.characters import fold_lookalikes, read_character
from gampo.model.text.keys import (
    ATOM,
    DELIVERY,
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
from gampo.model.text.packing import (
    END_MARKER,
    ROUTE_MARKER,
    SENDER_MARKER,
    SUBJECT_MARKER,
    TEXT_MARKER,
    URL_MARKER,
)

# Pairs from further into a text cost time and memory, and add no accuracy.
PAIRED_WORDS = 48
MAX_SHAPE_LETTERS = 16
# The densest text, "1.1." in a subject, makes five terms from two bytes.
_MAX_KEYS_PER_BYTE = 3
_BLANK, _DOT, _HYPHEN, _SLASH, _ZERO, _NINE, _A, _COMMA = (ord(each) for each in " .-/09a,")
# So many letters tell the entries of "sender" apart.
_NAME_LETTERS = 3
_DELIVERY_NAMES = tuple(ord(name[0]) << 42 | ord(name[1]) << 21 | ord(name[2]) for name in DELIVERY_ENTRIES)
_FOREIGN = roles.LOOKALIKE | roles.CYRILLIC | roles.GREEK
ALPHABETS = _FOREIGN | roles.LATIN
_FEWEST_SPACED, _MAX_GAP = 4, 3


@leaf
def _write_shape(letters: SmallInts, start: int, end: int, currency: int, spare: int) -> int:
    """Spells "£150" as "£000" and "10pm" as "00a" at `spare`, and returns where that ends."""
    if currency:
        letters[spare] = currency
        spare += 1
    for index in range(start, min(end, start + MAX_SHAPE_LETTERS)):
        shown = _ZERO if letters[index] <= _NINE else _A
        if shown == _ZERO or index == start or letters[spare - 1] != _A:
            letters[spare] = shown
            spare += 1
    return spare


@leaf
def _is_label_byte(byte: int, characters: SmallInts) -> bool:
    is_alphanumeric = byte < 0x80 and characters[byte] & (roles.LATIN | roles.DIGIT) != 0
    return is_alphanumeric or byte == _HYPHEN


@leaf
def _find_host(data: bytes, dot: int, characters: SmallInts) -> tuple[int, int, bool]:
    """The dotted name whose first dot this is, and whether it is a host and not a missing space."""
    start = end = last_dot = dot
    while start > 0 and _is_label_byte(data[start - 1], characters):
        start -= 1
    while start < dot and data[end] == _DOT and _is_label_byte(data[end + 1], characters):
        last_dot, end = end, end + 1
        while _is_label_byte(data[end], characters):
            end += 1
    has_suffix = end - last_dot > 2 and data[last_dot + 1] > _NINE
    in_url = data[end] == _SLASH or (start > 0 and data[start - 1] == _SLASH)
    return start, end, has_suffix and (last_dot > dot or in_url)


@leaf
def _count_spaced(data: bytes, position: int, characters: SmallInts) -> int:
    """How many lone letters follow, each after the same gap, as in "v.o.u.c.h.e.r". A few count as none."""
    gap = 0
    while gap < _MAX_GAP and _is_gap_byte(data[position + gap], characters):
        gap += 1
    count, at = 0, position
    while gap:
        for index in range(gap):
            if data[at + index] != data[position + index]:
                return count if count >= _FEWEST_SPACED - 1 else 0
        role, _, at = read_character(data, at + gap, characters)
        if not role & ALPHABETS or read_character(data, at, characters)[0] >= roles.DIGIT:
            break
        count += 1
    return count if count >= _FEWEST_SPACED - 1 else 0


@leaf
def _is_gap_byte(byte: int, characters: SmallInts) -> bool:
    role = characters[byte] & roles.ROLE_MASK if byte < 0x80 else 0
    return byte != _COMMA and (role == roles.SPACE or role == roles.SYMBOL)


@leaf
def read_word(
    data: bytes, position: int, characters: SmallInts, letters: SmallInts, start: int
) -> tuple[int, int, int, int]:
    """Returns the word's hash and roles, and where it ends in `data` and in `letters`."""
    state, seen, end, first = HASH_SEED, 0, start, position
    role, code, after = read_character(data, position, characters)
    while role >= roles.DIGIT:
        if role != roles.INVISIBLE:
            letters[unsigned(end)] = code
            state, seen, end = extend_hash(state, code), seen | role, end + 1
        position = after
        role, code, after = read_character(data, position, characters)
    if end == start + 1 and seen & ALPHABETS:
        spaced = _count_spaced(data, position, characters)
        while end <= start + spaced:
            role, code, position = read_character(data, position, characters)
            if role & ALPHABETS:
                letters[unsigned(end)] = code
                state, seen, end = extend_hash(state, code), seen | role, end + 1
    if seen & _FOREIGN and seen & roles.LATIN:
        fold_lookalikes(data, first, characters, letters[start:end], seen)
        state = hash_letters(letters, start, end)
    return state, seen, position, end


@leaf
def read_run(
    data: bytes,
    position: int,
    characters: SmallInts,
    letters: SmallInts,
    start: int,
    lowest: int,
    highest: int,
) -> tuple[int, int, int]:
    """One character and all that follow with a role in the range: the hash, and both ends."""
    state, end = HASH_SEED, start
    role, code, after = read_character(data, position, characters)
    while end == start or lowest <= role <= highest:
        letters[unsigned(end)] = code
        state, position, end = extend_hash(state, code), after, end + 1
        role, code, after = read_character(data, position, characters)
    return state, position, end


@leaf
def _is_of_delivery(marker: int, letters: SmallInts, start: int, end: int) -> bool:
    if marker != SENDER_MARKER:
        return marker == ROUTE_MARKER
    name = 0
    for index in range(start, min(end, start + _NAME_LETTERS)):
        name = name << 21 | letters[index]
    return name in _DELIVERY_NAMES


@leaf
def _write_length(letters: SmallInts, words: int, spare: int) -> int:
    """Spells a number of words, rounded down to its two leading bits, at `spare`."""
    step = 1
    while words >= 4 * step:
        step *= 2
    rounded, power = words - words % step, 1
    while power * 10 <= rounded:
        power *= 10
    while power:
        letters[spare] = _ZERO + rounded // power % 10
        spare, power = spare + 1, power // 10
    return spare


@compiled
def scan(
    data: bytes, documents: int, characters: SmallInts, spelling: bool
) -> tuple[Ints, Ints, SmallInts, SmallInts, Bytes]:
    """Every term of every document in order: offsets by document, and keys.

    With `spelling`, each key also has a span (marker, start, end) that points into the returned letters.
    The last result is empty, or flags the blocks of Unicode that must be listed before the rest is right.
    """
    offsets = np.zeros(documents + 1, np.int64)
    keys = np.empty(_MAX_KEYS_PER_BYTE * len(data), np.int64)
    spans = np.empty((len(keys) if spelling else 0, 3), np.int32)
    # The folded text, with blanks between terms, takes up to two letters a byte. Then come derived terms.
    letters = np.empty(5 * len(data), np.int32)
    unlisted, any_unlisted = np.zeros(roles.BLOCK_COUNT, np.uint8), False
    count = document = position = end = host_end = words = 0
    marker, spare = TEXT_MARKER, 2 * len(data)
    previous_word = previous_character = previous_start = currency = 0

    def emit(count: int, key: int, marker: int, start: int, end: int) -> int:
        keys[unsigned(count)] = key
        if spelling:
            spans[count, 0], spans[count, 1], spans[count, 2] = marker, start, end
        return count + 1

    while position < len(data):
        position += data[unsigned(position)] == _BLANK
        role, code, after = read_character(data, position, characters)
        if role == roles.SPACE or role == roles.INVISIBLE:
            position = after
            continue
        if role == roles.UNLISTED:
            unlisted[code // roles.BLOCK_SIZE], any_unlisted, position = 1, True, after
            continue
        if role == roles.MARKER:
            marker, position = code, after
            previous_word = previous_character = currency = 0
            if marker == END_MARKER:
                first, spare = spare, _write_length(letters, words, spare)
                count = emit(
                    count, join_keys(marker, hash_letters(letters, first, spare), SHAPE), marker, first, spare
                )
                document, marker, words = document + 1, TEXT_MARKER, 0
                offsets[document] = count
                if not spelling:
                    end, spare = 0, 2 * len(data)
            continue

        letters[unsigned(end)] = _BLANK
        start = end + 1
        if marker < SUBJECT_MARKER:
            state, position, end = read_run(
                data, position, characters, letters, start, roles.SYMBOL, roles.INVISIBLE
            )
            family = DELIVERY if _is_of_delivery(marker, letters, start, end) else ATOM
            count = emit(count, join_keys(marker, state, family), marker, start, end)
            continue
        if role >= roles.DIGIT:
            state, seen, position, end = read_word(data, position, characters, letters, start)
            key = make_key(state, LITERAL if seen & roles.DIGIT else WORD)
            count = emit(count, key, TEXT_MARKER, start, end)
            if seen & roles.DIGIT:
                first, spare = spare, _write_shape(letters, start, end, currency, spare)
                count = emit(
                    count, make_key(hash_letters(letters, first, spare), SHAPE), TEXT_MARKER, first, spare
                )
            if words < PAIRED_WORDS and previous_word:
                count = emit(count, join_keys(previous_word, key, PAIR), TEXT_MARKER, previous_start, end)
            previous_word, previous_character = key, 0
        elif role >= roles.UNSPACED:
            state, position, end = read_run(
                data, position, characters, letters, start, roles.UNSPACED_MARK, roles.UNSPACED_MARK
            )
            key = make_key(state, WORD)
            count = emit(count, key, TEXT_MARKER, start, end)
            if previous_character:
                count = emit(
                    count, join_keys(previous_character, key, GRAM), TEXT_MARKER, previous_start, end
                )
            previous_word, previous_character = 0, key
        else:
            letters[unsigned(start)], end = code, start + 1
            key = make_key(extend_hash(HASH_SEED, code), LITERAL if role == roles.EMOJI else PUNCTUATION)
            count = emit(count, key, TEXT_MARKER, start, end)
            if code == _DOT and data[after] >= _ZERO and position > host_end:
                host_start, host_end, is_host = _find_host(data, position, characters)
                if is_host:
                    first, spare = spare, spare + host_end - host_start
                    for index in range(host_end - host_start):
                        letters[first + index] = characters[data[host_start + index]] >> roles.ROLE_BITS
                    host = join_keys(URL_MARKER, hash_letters(letters, first, spare), ATOM)
                    count = emit(count, host, URL_MARKER, first, spare)
            position, previous_character, currency = after, 0, code if role == roles.CURRENCY else 0
            continue
        previous_start, currency, words = start, 0, words + 1
        if marker == SUBJECT_MARKER:
            count = emit(count, join_keys(marker, key, SUBJECT_WORD), marker, start, end)
    return offsets, keys[:count], spans, letters, unlisted[: len(unlisted) if any_unlisted else 0]
