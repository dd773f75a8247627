"""What each character is to the tokeniser, and what it folds to."""

import unicodedata

import numpy as np

from gampo.model.arrays import SmallInts, unsigned
from gampo.model.compiler import leaf

# Roles. Those from DIGIT up continue a word, and each has a bit of its own so that a word can collect them.
UNLISTED, MARKER, SPACE, SYMBOL, CURRENCY, EMOJI, UNSPACED, UNSPACED_MARK = range(8)
DIGIT, LATIN, LOOKALIKE, CYRILLIC, GREEK, OTHER_LETTER, INVISIBLE = (8 << bit for bit in range(7))
ROLE_BITS = 10
ROLE_MASK = (1 << ROLE_BITS) - 1

# UTF-8 never uses the bytes from here up, so they can mark where the parts of documents begin.
FIRST_MARKER = 0xF5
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
_SCRIPT_ROLES = {"LATIN": LATIN, "CYRILLIC": CYRILLIC, "GREEK": GREEK}
_CATEGORY_ROLES = {"Sc": CURRENCY, "So": EMOJI, "Cn": EMOJI}  # Unassigned ones are mostly newer emoji.
_BLANK_LETTERS = "\u115f\u1160\u17b4\u17b5\u2800"
# An accent that normalising has not merged into its letter is decoration, such as a strike through a word.
_LOOSE_ACCENTS = range(0x300, 0x370)
_CYRILLIC_TWINS = dict(zip("авеһніјкморԛѕтсухԁԝӏ", "abehhijkmopqstcyxdwl", strict=True))
_GREEK_TWINS = dict(zip("αβεηικμνορτυχζ", "abehikmvoptuxz", strict=True))
_LATIN_TWINS = _CYRILLIC_TWINS | _GREEK_TWINS

# Each entry is `folded code point << ROLE_BITS | role`. Blocks are listed when first met, because listing
# all of Unicode would cost every process a second.
CHARACTERS = np.zeros(BLOCK_COUNT * BLOCK_SIZE, np.int32)


def _tabulate_twins() -> SmallInts:
    table = np.tile(np.arange(ord(max(_LATIN_TWINS)) + 1, dtype=np.int32), (3, 1))
    for row, twins in enumerate((_CYRILLIC_TWINS, _GREEK_TWINS), 1):
        for letter, latin in twins.items():
            table[0, ord(letter)], table[row, ord(latin)] = ord(latin), ord(letter)
    return table


# Rows: the Latin, the Cyrillic and the Greek letter that a code point looks like.
_TWINS = _tabulate_twins()


def _role(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace():
        return SPACE
    if category in ("Cf", "Cc") or "VARIATION SELECTOR" in name:
        return INVISIBLE
    if character in _BLANK_LETTERS or ord(character) in _LOOSE_ACCENTS:
        return INVISIBLE
    if category == "Nd":
        return DIGIT
    if category[0] not in "LM":
        return _CATEGORY_ROLES.get(category, SYMBOL)
    if name.startswith(_UNSPACED_SCRIPTS):
        return UNSPACED_MARK if category[0] == "M" else UNSPACED
    return LOOKALIKE if character in _LATIN_TWINS else _SCRIPT_ROLES.get(name.partition(" ")[0], OTHER_LETTER)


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


@leaf
def read_character(data: bytes, position: int, characters: SmallInts) -> tuple[int, int, int]:
    """The role and folded code point of the character at `position`, and where the next one starts."""
    code, after = data[unsigned(position)] + 0, position + 1
    if code < 0x80:
        entry = characters[unsigned(code)]
        return entry & ROLE_MASK, entry >> ROLE_BITS, after
    if code >= FIRST_MARKER:
        return MARKER, code, after
    following = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
    code &= 0x3F >> following
    for index in range(after, after + following):
        code = code << 6 | data[unsigned(index)] & 0x3F
    entry = characters[unsigned(code)]
    return entry & ROLE_MASK, entry >> ROLE_BITS if entry else code, after + following


@leaf
def fold_lookalikes(letters: SmallInts, start: int, end: int, roles: int) -> None:
    """Respells a mixed word in Cyrillic or Greek if it has a letter found only there, else in Latin."""
    row = 1 if roles & CYRILLIC else 2 if roles & GREEK else 0
    for index in range(start, end):
        if letters[index] < _TWINS.shape[1]:
            letters[index] = _TWINS[row, letters[index]]
