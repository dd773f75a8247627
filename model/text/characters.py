"""What each character is to the tokeniser, and what it folds to."""

import numpy as np
import unicodedata2 as unicodedata

from gampo.model.arrays import SmallInts, unsigned
from gampo.model.compiler import leaf
from gampo.model.text.lookalikes import latin_twin, undisguised

# Roles. Those from DIGIT up continue a word, and each has a bit of its own so that a word can collect them.
UNLISTED, MARKER, SPACE, SYMBOL, CURRENCY, EMOJI, UNSPACED, UNSPACED_MARK = range(8)
DIGIT, LATIN, LOOKALIKE, CYRILLIC, GREEK, OTHER_LETTER, INVISIBLE = (8 << bit for bit in range(7))
ROLE_BITS = 10
ROLE_MASK = (1 << ROLE_BITS) - 1

# UTF-8 never uses the bytes from here up, so they can mark where the parts of documents begin.
FIRST_MARKER = 0xF5
BLOCK_SIZE = 128
_CODES = 0x110000
BLOCK_COUNT = _CODES // BLOCK_SIZE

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
_TWINNED_SCRIPTS = (
    "CYRILLIC",
    "GREEK",
    "ARMENIAN",
    "COPTIC",
    "GEORGIAN",
    "CANADIAN",
    "TIFINAGH",
    "HEBREW",
    "ARABIC",
)

# Each entry is `folded code point << ROLE_BITS | role`. Blocks are listed when first met, because listing
# all of Unicode would cost every process a second. After those come, for each character, the Latin letter
# that it looks like; and for each Latin letter, the Cyrillic and the Greek one. 0 stands for none.
CHARACTERS = np.zeros(2 * _CODES + 2 * BLOCK_SIZE, np.int32)
_AS_LATIN, _AS_CYRILLIC, _AS_GREEK = _CODES, 2 * _CODES, 2 * _CODES + BLOCK_SIZE
# The plain alphabets.
_TWIN_SOURCES = {_AS_CYRILLIC: "авекмнорстухьгіјѕ", _AS_GREEK: "αβεηικμνορτυχζ"}


def _role(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "Z" or character in "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85":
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
    return _SCRIPT_ROLES.get(name.partition(" ")[0], OTHER_LETTER)


def _fold(character: str) -> str:
    if (digit := unicodedata.decimal(character, None)) is not None:
        return str(digit)
    folded = character.casefold()
    return folded if len(folded) == 1 else character.lower()[0]


def list_block(block: int) -> None:
    """A character's entry is written last, since another thread may be scanning."""
    for code in range(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE):
        folded = _fold(undisguised(chr(code)))
        role = _role(folded)
        is_foreign = role in (CYRILLIC, GREEK, OTHER_LETTER)
        if (
            is_foreign
            and unicodedata.name(folded, "").startswith(_TWINNED_SCRIPTS)
            and (twin := latin_twin(chr(code)))
        ):
            role, CHARACTERS[_AS_LATIN + code] = LOOKALIKE, ord(twin)
        if role in (CYRILLIC, GREEK) and not CHARACTERS[_AS_GREEK + ord("o")]:
            _list_twins()
        CHARACTERS[code] = ord(folded) << ROLE_BITS | role


def _list_twins() -> None:
    twins = {
        table + ord(twin): ord(letter)
        for table, letters in _TWIN_SOURCES.items()
        for letter in reversed(letters)
        for twin in filter(None, (latin_twin(letter.upper()), latin_twin(letter)))
    }
    CHARACTERS[[*twins]] = [*twins.values()]


list_block(0)


@leaf
def read_code(data: bytes, position: int) -> tuple[int, int]:
    code, after = data[unsigned(position)] + 0, position + 1
    if code < 0x80:
        return code, after
    following = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
    code &= 0x3F >> following
    for index in range(after, after + following):
        code = code << 6 | data[unsigned(index)] & 0x3F
    return code, after + following


@leaf
def read_character(data: bytes, position: int, characters: SmallInts) -> tuple[int, int, int]:
    """The role and folded code point of the character at `position`, and where the next one starts."""
    code = data[unsigned(position)] + 0
    if code < 0x80:
        entry = characters[unsigned(code)]
        return entry & ROLE_MASK, entry >> ROLE_BITS, position + 1
    if code >= FIRST_MARKER:
        return MARKER, code, position + 1
    code, after = read_code(data, position)
    entry = characters[unsigned(code)]
    return entry & ROLE_MASK, entry >> ROLE_BITS if entry else code, after


@leaf
def fold_lookalikes(data: bytes, position: int, characters: SmallInts, word: SmallInts, roles: int) -> None:
    """Respells a mixed word in Cyrillic or Greek if it has a letter found only there, else in Latin."""
    table = _AS_CYRILLIC if roles & CYRILLIC else _AS_GREEK if roles & GREEK else _AS_LATIN
    index = 0
    while index < len(word):
        code, position = read_code(data, position)
        if DIGIT <= characters[code] & ROLE_MASK < INVISIBLE:
            if table == _AS_LATIN or word[index] < BLOCK_SIZE:
                word[index] = characters[table + (code if table == _AS_LATIN else word[index])] or word[index]
            index += 1
