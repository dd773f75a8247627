"""Letters without their accents, for queries: `expedition` finds `Expédition`, and `strasse` `Straße`."""

import numpy as np
import unicodedata2 as unicodedata

from gampo.model.text.characters import BLOCK_COUNT, BLOCK_SIZE

# An entry is `(plain letter << SECOND_BITS | a second one) << FLAG_BITS | flags`. An accent has neither.
IS_CAPITAL, IS_SMALL, IS_LISTED = 1, 2, 4
FLAG_BITS, SECOND_BITS = 3, 7
PLAIN_LETTERS = np.zeros(BLOCK_COUNT * BLOCK_SIZE, np.int32)

# In other scripts a mark makes another letter.
_ACCENTED_SCRIPTS = ("LATIN", "GREEK", "CYRILLIC", "ARABIC", "HEBREW")
_RESPELT = {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ـ": ""} | dict(
    zip("øłđðħıйў", "olddhiйў", strict=True)
)


def _plain(letter: str) -> str:
    if letter in _RESPELT or not unicodedata.name(letter, "").startswith(_ACCENTED_SCRIPTS):
        return _RESPELT.get(letter, letter)
    base = unicodedata.normalize("NFD", letter)[0]
    return "" if unicodedata.category(base) == "Mn" else _RESPELT.get(base, base)


def list_letters(block: int) -> None:
    for code in range(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE):
        first, second = map(ord, _plain(chr(code)).ljust(2, "\0"))
        case = {"Lu": IS_CAPITAL, "Lt": IS_CAPITAL, "Ll": IS_SMALL}.get(unicodedata.category(chr(code)), 0)
        PLAIN_LETTERS[code] = (first << SECOND_BITS | second) << FLAG_BITS | case | IS_LISTED


list_letters(0)
