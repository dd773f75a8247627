"""Finding term keys in a sorted array in constant time."""

from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Ints, SmallInts
from gampo.model.compiler import compiled, inlined

ABSENT = -1


class SortedKeys(NamedTuple):
    """Keys are hashes, so their leading bits spread them evenly over the buckets that `starts` delimits."""

    keys: Ints
    starts: SmallInts


@inlined
def _bucket(key: int, buckets: int) -> int:
    return ((key >> 32) + (1 << 31)) * buckets >> 32


@compiled
def _bucket_starts(keys: Ints) -> SmallInts:
    buckets = 2 * len(keys) + 1
    starts = np.zeros(buckets + 1, np.int32)
    for key in keys:
        starts[_bucket(key, buckets) + 1] += 1
    for bucket in range(buckets):
        starts[bucket + 1] += starts[bucket]
    return starts


def sorted_keys(ascending: Ints) -> SortedKeys:
    return SortedKeys(ascending, _bucket_starts(ascending))


@inlined
def find_row(keys: Ints, starts: SmallInts, key: int) -> int:
    bucket = _bucket(key, len(starts) - 1)
    row, end = starts[bucket], starts[bucket + 1]
    while row < end:
        if keys[row] == key:
            return int(row)
        row += 1
    return ABSENT


@compiled
def find_rows(keys: Ints, starts: SmallInts, wanted: Ints) -> Ints:
    rows = np.empty(len(wanted), np.int64)
    for index in range(len(wanted)):
        rows[index] = find_row(keys, starts, wanted[index])
    return rows
