"""Terms as people read them: `voucher`, `free voucher`, `subject:voucher`, `shape:£000`."""

import numpy as np

from gampo.model.arrays import Ints, SmallInts
from gampo.model.compiler import compiled, leaf
from gampo.model.text.characters import FIRST_MARKER
from gampo.model.text.keys import FAMILY_MASK, PAIR, SHAPE
from gampo.model.text.packing import KINDS, TEXT_MARKER

# Of a longer word only the start is spelt; its key still covers all of it.
MAX_SPELT_LETTERS = 80

# One for each marker, then the one for shapes.
_PREFIX_NAMES = [*(f"{kind}:" for kind in KINDS), "", "length:", "shape:"]
_PREFIXES = np.array(_PREFIX_NAMES).view(np.int32).reshape(len(_PREFIX_NAMES), -1)
_LONGEST_LINE = _PREFIXES.shape[1] + 2 * (MAX_SPELT_LETTERS + 1)
_BLANK, _NEWLINE = ord(" "), ord("\n")


@leaf
def _copy_word(letters: SmallInts, start: int, end: int, lines: SmallInts, length: int) -> int:
    stop = min(end, start + MAX_SPELT_LETTERS)
    while start < stop and letters[start] != _BLANK:
        lines[length] = letters[start]
        start, length = start + 1, length + 1
    return length


@compiled
def _write_lines(keys: Ints, spans: SmallInts, letters: SmallInts) -> SmallInts:
    lines, length = np.empty(len(keys) * _LONGEST_LINE, np.int32), 0
    for index in range(len(keys)):
        marker, start, end = spans[index, 0], spans[index, 1], spans[index, 2]
        family = keys[index] & FAMILY_MASK
        for letter in _PREFIXES[-1 if family == SHAPE and marker == TEXT_MARKER else marker - FIRST_MARKER]:
            lines[length] = letter
            length += letter != 0
        length = _copy_word(letters, start, end, lines, length)
        # The span of two words or characters also covers any punctuation between them.
        last = end
        while last > start and letters[last - 1] != _BLANK:
            last -= 1
        if last > start:
            lines[length] = _BLANK
            length = _copy_word(letters, last, end, lines, length + (family == PAIR))
        lines[length] = _NEWLINE
        length += 1
    return lines[:length]


def spell(keys: Ints, spans: SmallInts, letters: SmallInts) -> list[str]:
    return _write_lines(keys, spans, letters).tobytes().decode("utf-32-le").split("\n")[:-1]
