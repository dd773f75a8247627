"""The views of a document that models, watches and people need."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from gampo.model.arrays import Flags, Ints, SmallInts
from gampo.model.document import Document
from gampo.model.text import keys as families
from gampo.model.text.characters import CHARACTERS, list_block
from gampo.model.text.counting import number_keys, scan_and_count
from gampo.model.text.packing import pack
from gampo.model.text.scanner import scan
from gampo.model.text.spelling import spell
from gampo.model.text.stop_words import STOP_WORDS

# "all" is what the default model reads, "single" leaves out word pairs, and "paper" is the alphabetic words
# of subject and text without stop words.
Vocabulary = Literal["all", "single", "paper"]

_FAMILIES = {"all": families.ALL_TERMS, "single": families.SINGLE_TERMS, "paper": families.ALPHABETIC_WORDS}
# Enough to spread the cost of a call, and few enough to stay in the processor's cache.
DOCUMENTS_PER_SCAN = 128


class TermCounts(NamedTuple):
    """Document i has the distinct terms `keys[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    keys: Ints
    counts: Ints

    def where(self, kept: Flags) -> "TermCounts":
        return TermCounts(_kept_offsets(self.offsets, kept), self.keys[kept], self.counts[kept])


def _kept_offsets(offsets: Ints, kept: Flags) -> Ints:
    return np.concatenate(([0], np.cumsum(kept)))[offsets]


def _join_offsets(parts: Sequence[Ints]) -> Ints:
    return np.cumsum(np.concatenate([np.zeros(1, np.int64), *map(np.diff, parts)]))


def _scan(documents: Sequence[Document], spelling: bool = False) -> tuple[Ints, Ints, SmallInts, SmallInts]:
    data = pack(documents)
    while True:
        offsets, keys, spans, letters, unlisted = scan(data, len(documents), CHARACTERS, spelling)
        if not len(unlisted):
            return offsets, keys, spans, letters
        for block in np.flatnonzero(unlisted).tolist():
            list_block(block)


def chunks(documents: Sequence[Document]) -> Iterator[Sequence[Document]]:
    """At least one, even of no documents."""
    for start in range(0, len(documents) or 1, DOCUMENTS_PER_SCAN):
        yield documents[start : start + DOCUMENTS_PER_SCAN]


@cache
def _stop_keys() -> Ints:
    return np.unique(count_terms([Document(STOP_WORDS)], "single").keys)


def count_terms(documents: Sequence[Document], vocabulary: Vocabulary = "all") -> TermCounts:
    if len(documents) > DOCUMENTS_PER_SCAN:
        parts = [[array.copy() for array in count_terms(chunk, vocabulary)] for chunk in chunks(documents)]
        all_offsets, all_keys, all_counts = zip(*parts, strict=True)
        return TermCounts(_join_offsets(all_offsets), np.concatenate(all_keys), np.concatenate(all_counts))
    offsets, keys, counts, listed = scan_and_count(
        pack(documents), len(documents), CHARACTERS, _FAMILIES[vocabulary]
    )
    if not listed:
        _scan(documents)
        return count_terms(documents, vocabulary)
    counted = TermCounts(offsets, keys, counts)
    if vocabulary == "paper":
        stop_keys = _stop_keys()
        return counted.where(stop_keys.take(stop_keys.searchsorted(keys), mode="clip") != keys)
    return counted


def spell_terms(documents: Sequence[Document], wanted: int = families.ALL_TERMS) -> dict[int, str]:
    spellings: dict[int, str] = {}
    for chunk in chunks(documents):
        _, keys, spans, letters = _scan(chunk, spelling=True)
        _, firsts = number_keys(keys)
        firsts = firsts[families.are_in(wanted, keys[firsts])]
        firsts = firsts[~np.fromiter(map(spellings.__contains__, keys[firsts].tolist()), np.bool_)]
        spellings.update(zip(keys[firsts].tolist(), spell(keys[firsts], spans[firsts], letters), strict=True))
    return spellings


def spell_words(documents: Sequence[Document]) -> dict[int, str]:
    """The spelling of each key that `word_statistics` reports for these documents."""
    return spell_terms(documents, families.SINGLE_TERMS)


def terms(document: Document) -> list[str]:
    """Every term in order, spelt out."""
    _, keys, spans, letters = _scan([document], spelling=True)
    return spell(keys, spans, letters)
