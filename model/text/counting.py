"""Turns each document's run of keys into distinct keys with counts."""

import numpy as np

from gampo.model.arrays import Ints
from gampo.model.compiler import compiled
from gampo.model.text.keys import home_slot, is_in

MAX_TERMS = 8_000


@compiled
def count_keys(offsets: Ints, keys: Ints, families: int) -> tuple[Ints, Ints, Ints]:
    """Keeps the first MAX_TERMS distinct keys of each document, in order of first appearance."""
    distinct_offsets = np.zeros(len(offsets), np.int64)
    distinct, counts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    size = 64
    while size < 4 * min(len(keys), MAX_TERMS):
        size *= 2
    places = np.full(size, -1, np.int32)
    total = 0
    for document in range(len(offsets) - 1):
        first = total
        for index in range(offsets[document], offsets[document + 1]):
            key = keys[index]
            if not is_in(families, key):
                continue
            slot = home_slot(key, size - 1)
            while places[slot] >= first and distinct[places[slot]] != key:
                slot = (slot + 1) & (size - 1)
            if places[slot] >= first:
                counts[places[slot]] += 1
            elif total - first < MAX_TERMS:
                places[slot], distinct[total], counts[total] = total, key, 1
                total += 1
        distinct_offsets[document + 1] = total
    return distinct_offsets, distinct[:total], counts[:total]
