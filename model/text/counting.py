"""Finds the distinct keys in a run of keys."""

import numpy as np

from gampo.model.arrays import Ints, SmallInts, unsigned
from gampo.model.compiler import compiled, leaf
from gampo.model.text.keys import home_slot, is_in
from gampo.model.text.scanner import scan

MAX_TERMS = 8_000


@leaf
def _table_size(keys: int) -> int:
    size = 64
    while size < 4 * keys:
        size *= 2
    return size


@compiled
def scan_and_count(
    data: bytes, documents: int, characters: SmallInts, families: int
) -> tuple[Ints, Ints, Ints, bool]:
    """The first MAX_TERMS distinct keys of each document in order of appearance, with offsets and counts.

    The last result is false if the scan met characters that are not listed yet.
    """
    offsets, keys, _, _, unlisted = scan(data, documents, characters, documents < 0)
    counts = np.zeros(len(keys) + 1, np.int64)
    longest = 0
    for document in range(documents):
        longest = max(longest, offsets[document + 1] - offsets[document])
    # A slot holds a key and its place plus one. Places before `first` are of earlier documents, so are free.
    slots = np.zeros((_table_size(min(longest, MAX_TERMS)), 2), np.int64)
    total = start = 0
    for document in range(documents):
        first, end = total, offsets[document + 1]
        mask = min(_table_size(2 * (end - start)), len(slots)) - 1
        for index in range(start, end):
            key = keys[unsigned(index)]
            if not is_in(families, key):
                continue
            slot = home_slot(key, mask)
            while (slots[slot, 1] > first) & (slots[slot, 0] != key):
                slot = (slot + 1) & mask
            # Whether a key is new is a coin toss to the processor, so nothing here branches on it.
            is_new = slots[slot, 1] <= first
            if total - first == MAX_TERMS and is_new:
                continue
            place = total if is_new else slots[slot, 1] - 1
            slots[slot, 0], slots[slot, 1], keys[unsigned(total)] = key, place + 1, key
            counts[unsigned(place)] += 1
            total += is_new
        offsets[document + 1], start = total, end
    return offsets, keys[:total], counts[:total], len(unlisted) == 0


@compiled
def number_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Numbers the distinct keys from 0. Returns each key's number, and where each number first occurs."""
    numbers, firsts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    slots = np.zeros(_table_size(len(keys) // 2 + 1), np.int32)
    total = 0
    for index in range(len(keys)):
        slot = home_slot(keys[index], len(slots) - 1)
        while slots[slot] and keys[firsts[slots[slot] - 1]] != keys[index]:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            firsts[total] = index
            total += 1
            slots[slot] = total
        numbers[index] = slots[slot] - 1
    return numbers, firsts[:total]
