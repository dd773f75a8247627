"""Finding term keys in a sorted array in constant time."""

from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Floats, Ints, SmallInts
from gampo.model.compiler import compiled, leaf

ABSENT = -1


class SortedKeys(NamedTuple):
    """Keys are hashes, so their leading bits spread them evenly over the buckets that `starts` delimits."""

    keys: Ints
    starts: SmallInts


@leaf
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


def grouped(ascending: Ints) -> tuple[SortedKeys, Ints]:
    """The distinct keys. The one in row r stands from `offsets[r]` to `offsets[r + 1]` of those given."""
    is_first = np.ones(len(ascending), np.bool_)
    is_first[1:] = ascending[1:] != ascending[:-1]
    firsts = np.flatnonzero(is_first)
    return sorted_keys(ascending[firsts]), np.append(firsts, len(ascending))


def places_in(offsets: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """Every place from `offsets[g]` to `offsets[g + 1]` for each of the groups in turn, and their sizes."""
    sizes = offsets[groups + 1] - offsets[groups]
    return np.repeat(offsets[groups + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum()), sizes


@leaf
def _search_from(row: int, keys: Ints, key: int) -> int:
    while row < len(keys) and keys[np.uint64(row)] < key:
        row += 1
    return row if row < len(keys) and keys[np.uint64(row)] == key else ABSENT


@leaf
def find_row(known: SortedKeys, key: int) -> int:
    return _search_from(known.starts[_bucket(key, len(known.starts) - 1)], known.keys, key)


@compiled
def find_rows(known: SortedKeys, wanted: Ints) -> Ints:
    (keys, starts), rows = known, np.empty(len(wanted), np.int64)
    # The first two passes do not branch, so their waits for memory overlap.
    for index in range(len(wanted)):
        rows[index] = starts[np.uint64(_bucket(wanted[index], len(starts) - 1))]
    for index in range(len(wanted) if len(keys) else 0):
        rows[index] += keys[np.uint64(min(rows[index], len(keys) - 1))] < wanted[index]
    for index in range(len(wanted)):
        rows[index] = _search_from(rows[index], keys, wanted[index])
    return rows


@compiled
def _without_repeats(ascending: Ints) -> Ints:
    kept = 0
    for value in ascending:
        if kept == 0 or value != ascending[kept - 1]:
            ascending[kept], kept = value, kept + 1
    return ascending[:kept]


def distinct(numbers: Ints) -> Ints:
    """In ascending order; it overwrites them. numpy's sort is several times quicker than numba's."""
    numbers.sort()
    return _without_repeats(numbers)


def sums_by(numbers: Ints, values: Floats, count: int = 0) -> Floats:
    """For each number from 0, and at least up to `count`."""
    return np.bincount(numbers, values, count).astype(np.float64, copy=False)
