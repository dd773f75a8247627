"""A word's stem, which depends on the word alone: a lesson or a short description shows no language."""

from functools import cache
from hashlib import blake2b

import numpy as np
import unicodedata2 as unicodedata
from Stemmer import Stemmer

from gampo.model import tuning
from gampo.model.arrays import Ints
from gampo.model.compiler import compiled
from gampo.model.document import Document
from gampo.model.text.keys import FAMILY_MASK, LITERAL, PUNCTUATION, SHAPE, WORD, home_slot
from gampo.model.watches.common_words import COMMON_WORDS, EVERYDAY_WORDS
from gampo.model.watches.words import Words, read_words

# Stories have no terms of these two families, so they can mark the stems that are taken to be common.
COMMON, EVERYDAY = PUNCTUATION, SHAPE

_ALGORITHMS = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_KOREAN_SYLLABLES = 2
_LONGEST_WORD = 40
# A slot has a stem, and its word's key mixed with it, so another thread's half-written slot is only a miss.
_RECENT = np.zeros((1 << 18, 2), np.int64)


def _stems(spellings: list[str]) -> list[str]:
    """Cutting what is left joins the forms of other languages in Latin letters, and compounds."""
    stemmer = cache(lambda algorithm: Stemmer(algorithm, 0))

    def stem(word: str) -> str:
        script = unicodedata.name(word[0], "").partition(" ")[0]
        if script in _ALGORITHMS:
            word = stemmer(_ALGORITHMS[script]).stemWord(word[:_LONGEST_WORD])
        return word[: _KOREAN_SYLLABLES if script == "HANGUL" else tuning.STEM_LETTERS]

    return list(map(stem, spellings))


@cache
def _families() -> dict[str, int]:
    families: dict[str, int] = {}
    for family, text in ((EVERYDAY, EVERYDAY_WORDS), (COMMON, COMMON_WORDS)):
        words = read_words([Document(text)])
        families |= dict.fromkeys(_stems(list(map(words.spelling, range(len(words.keys))))), family)
    return families


def _key(stem: str) -> int:
    digest = int.from_bytes(blake2b(stem.encode(), digest_size=8).digest(), "little", signed=True)
    return digest & ~FAMILY_MASK | _families().get(stem, WORD)


@compiled
def _recall(keys: Ints, recent: Ints) -> Ints:
    """Zero for a word that is not among the recent. A number is its own stem."""
    stems = np.empty(len(keys), np.int64)
    for index, key in enumerate(keys):
        slot = home_slot(key, len(recent) - 1)
        stem = recent[slot, 0]
        stems[index] = key if key & FAMILY_MASK == LITERAL else stem * (recent[slot, 1] == key ^ stem)
    return stems


def stem_keys(words: Words) -> Ints:
    stems = _recall(words.keys, _RECENT)
    if len(unknown := np.flatnonzero(stems == 0)):
        keys, firsts, places = np.unique(words.keys[unknown], return_index=True, return_inverse=True)
        found = np.array(list(map(_key, _stems(list(map(words.spelling, unknown[firsts]))))), np.int64)
        _RECENT[home_slot.py_func(keys, len(_RECENT) - 1)] = np.column_stack((found, keys ^ found))  # type: ignore[attr-defined]
        stems[unknown] = found[places]
    return stems
