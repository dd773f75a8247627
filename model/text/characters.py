"""What each character is to the tokeniser, and what it folds to."""

import unicodedata

import numpy as np

from gampo.model.arrays import Bytes, SmallInts
from gampo.model.compiler import inlined

# Roles. Those from DIGIT up continue a word, and each has a bit of its own so that a word can collect them.
UNLISTED, SPACE, SYMBOL, CURRENCY, EMOJI, UNSPACED, UNSPACED_MARK = range(7)
DIGIT, LATIN, LOOKALIKE, CYRILLIC_OR_GREEK, OTHER_LETTER, INVISIBLE = (8 << bit for bit in range(6))
LETTERS = LATIN | LOOKALIKE | CYRILLIC_OR_GREEK | OTHER_LETTER

ROLE_BITS = 9
ROLE_MASK = (1 << ROLE_BITS) - 1
BLOCK_SIZE = 128
BLOCK_COUNT = 0x110000 // BLOCK_SIZE

_UNSPACED_SCRIPTS = (
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "IDEOGRAPHIC",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
    "TIBETAN",
)
_BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"
_CYRILLIC_TWINS = dict(zip("авеһніјкморԛѕтсухԁԝӏ", "abehhijkmopqstcyxdwl", strict=True))
_GREEK_TWINS = dict(zip("αβεηικμνορτυχζ", "abehikmvoptuxz", strict=True))
_LATIN_TWINS = _CYRILLIC_TWINS | _GREEK_TWINS

# Each entry is `folded code point << ROLE_BITS | role`. Blocks are listed when first met, because listing
# all of Unicode would cost every process a second.
CHARACTERS = np.zeros(BLOCK_COUNT * BLOCK_SIZE, np.int32)

# Row 0 turns a look-alike into its Latin twin, and row 1 a Latin letter into its Cyrillic twin.
TWINS = np.tile(np.arange(ord(max(_LATIN_TWINS)) + 1, dtype=np.int32), (2, 1))
TWINS[0, [ord(letter) for letter in _LATIN_TWINS]] = [ord(twin) for twin in _LATIN_TWINS.values()]
TWINS[1, [ord(twin) for twin in _CYRILLIC_TWINS.values()]] = [ord(letter) for letter in _CYRILLIC_TWINS]


def _role(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace() or category == "Cs":
        return SPACE
    if category in ("Cf", "Cc") or character in _BLANK_LETTERS or "VARIATION SELECTOR" in name:
        return INVISIBLE
    if category == "Nd":
        return DIGIT
    if category[0] not in "LM":
        return {"Sc": CURRENCY, "So": EMOJI, "Cn": EMOJI}.get(category, SYMBOL)
    if name.startswith(_UNSPACED_SCRIPTS):
        return UNSPACED_MARK if category[0] == "M" else UNSPACED
    if character in _LATIN_TWINS:
        return LOOKALIKE
    if name.startswith(("CYRILLIC", "GREEK")):
        return CYRILLIC_OR_GREEK
    return LATIN if name.startswith("LATIN") else OTHER_LETTER


def _fold(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    folded = character.casefold()
    return folded if len(folded) == 1 else character.lower()[0]


def list_block(block: int) -> None:
    first = block * BLOCK_SIZE
    folded = [_fold(chr(code)) for code in range(first, first + BLOCK_SIZE)]
    CHARACTERS[first : first + BLOCK_SIZE] = [ord(each) << ROLE_BITS | _role(each) for each in folded]


list_block(0)


@inlined
def read_character(data: Bytes, position: int, characters: SmallInts) -> tuple[int, int, int]:
    """The role and folded code point of the UTF-8 character at `position`, and where the next one starts."""
    code, width = np.int64(data[np.uint64(position)]), 1
    if code >= 0x80:
        if code >= 0xF5:  # Not UTF-8: a marker between fields.
            return UNLISTED, 0, position
        width = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
        code &= 0xFF >> (width + 1)
        for following in range(position + 1, position + width):
            code = code << 6 | data[np.uint64(following)] & 0x3F
    entry = characters[np.uint64(code)]
    if entry == UNLISTED:
        return UNLISTED, code, position + width
    return entry & ROLE_MASK, entry >> ROLE_BITS, position + width
