"""The views of a document that models, watches and people need."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from gampo.model.arrays import Ints, SmallInts
from gampo.model.document import Document
from gampo.model.text import keys as families
from gampo.model.text.characters import CHARACTERS, list_block
from gampo.model.text.counting import count_keys
from gampo.model.text.packing import FIRST_MARKER, KINDS, TEXT_MARKER, pack
from gampo.model.text.scanner import scan
from gampo.model.text.stop_words import STOP_WORDS

# "all" is what the default model reads, "single" leaves out word pairs, and "paper" is the alphabetic words
# of subject and text without stop words.
Vocabulary = Literal["all", "single", "paper"]

_FAMILIES = {"all": families.ALL_TERMS, "single": families.SINGLE_TERMS, "paper": families.ALPHABETIC_WORDS}
_PREFIXES = {FIRST_MARKER + index: f"{kind}:" for index, kind in enumerate(KINDS)} | {TEXT_MARKER: ""}
_DOCUMENTS_PER_SCAN = 256


class TermCounts(NamedTuple):
    """Document i has the distinct terms `keys[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    keys: Ints
    counts: Ints

    def where(self, kept: np.ndarray) -> "TermCounts":
        return TermCounts(_kept_offsets(self.offsets, kept), self.keys[kept], self.counts[kept])


class WordSequences(NamedTuple):
    """Document i has the words `keys[offsets[i]:offsets[i + 1]]`, in reading order."""

    offsets: Ints
    keys: Ints


def _kept_offsets(offsets: Ints, kept: np.ndarray) -> Ints:
    return np.concatenate(([0], np.cumsum(kept)))[offsets]


def _scan(documents: Sequence[Document], spell: bool = False) -> tuple[Ints, Ints, SmallInts, SmallInts]:
    data = np.frombuffer(pack(documents), np.uint8)
    while True:
        offsets, keys, spans, letters, unlisted = scan(data, len(documents), CHARACTERS, spell)
        if not len(unlisted):
            return offsets, keys, spans, letters
        for block in np.flatnonzero(unlisted).tolist():
            list_block(block)


def _chunks(documents: Sequence[Document]) -> Iterator[Sequence[Document]]:
    for start in range(0, len(documents) or 1, _DOCUMENTS_PER_SCAN):
        yield documents[start : start + _DOCUMENTS_PER_SCAN]


def _join_offsets(parts: Sequence[Ints]) -> Ints:
    return np.cumsum(np.concatenate([[0], *map(np.diff, parts)]))


@cache
def _stop_keys() -> Ints:
    return word_sequences([Document(STOP_WORDS)]).keys


def count_terms(documents: Sequence[Document], vocabulary: Vocabulary = "all") -> TermCounts:
    parts = [count_keys(*_scan(chunk)[:2], _FAMILIES[vocabulary]) for chunk in _chunks(documents)]
    if len(parts) == 1:
        counted = TermCounts(*parts[0])
    else:
        offsets, keys, counts = zip(*parts, strict=True)
        counted = TermCounts(_join_offsets(offsets), np.concatenate(keys), np.concatenate(counts))
    return counted.where(~np.isin(counted.keys, _stop_keys())) if vocabulary == "paper" else counted


def word_sequences(documents: Sequence[Document]) -> WordSequences:
    """Words, numbers and emoji of the subject, then the text. Scripts without spaces give single characters."""
    all_offsets, all_keys = [], []
    for chunk in _chunks(documents):
        offsets, keys, _, _ = _scan(chunk)
        kept = families.are_in(families.RUNNING_WORDS, keys)
        all_offsets.append(_kept_offsets(offsets, kept))
        all_keys.append(keys[kept])
    return WordSequences(_join_offsets(all_offsets), np.concatenate(all_keys))


def _spell(keys: Ints, spans: SmallInts, letters: SmallInts) -> list[str]:
    return [
        ("shape:" if key & families.FAMILY_MASK == families.SHAPE else _PREFIXES[marker])
        + letters[start:end].tobytes().decode("utf-32-le")
        for key, (marker, start, end) in zip(keys.tolist(), spans.tolist(), strict=True)
    ]


def spell_terms(documents: Sequence[Document], wanted: int = families.ALL_TERMS) -> dict[int, str]:
    spellings: dict[int, str] = {}
    for chunk in _chunks(documents):
        _, keys, spans, letters = _scan(chunk, spell=True)
        distinct, first = np.unique(keys, return_index=True)
        first = first[families.are_in(wanted, distinct)]
        first = first[[key not in spellings for key in keys[first].tolist()]] if len(first) else first
        spellings.update(zip(keys[first].tolist(), _spell(keys[first], spans[first], letters), strict=True))
    return spellings


def spell_words(documents: Sequence[Document]) -> dict[int, str]:
    """The spelling of each key that `word_statistics` reports for these documents."""
    return spell_terms(documents, families.SINGLE_TERMS)


def terms(document: Document) -> list[str]:
    """Every term in order, spelt out."""
    _, keys, spans, letters = _scan([document], spell=True)
    return _spell(keys, spans[: len(keys)], letters)
