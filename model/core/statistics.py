"""The sum of a model's contributions. Every sum is an integer, so subtracting is exact and order is free."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from gampo.model.arrays import Bytes, signed
from gampo.model.compiler import compiled, leaf
from gampo.model.core.contribution import (
    LEAD_BINS,
    RIGHT,
    fingerprint,
    fixed_frequency,
    frequency_scale,
    header_at,
    join_checked,
    keys_and_counts,
    parts,
)
from gampo.model.core.table import (
    BIAS,
    CELL,
    FREE_BLOCKS,
    LESSONS,
    LIVE_CELLS,
    REVISION,
    SIZE_MASK,
    TERMS,
    TOTAL_X,
    USED_CELLS,
    WITHHELD_LESSONS,
    Table,
    add_to_cell,
    claim_slot,
    find_blocks,
    rehash,
    release_if_empty,
)
from gampo.model.interface import WITHHELD

_MAX_LOAD = 0.6
# A slot has 16 bytes, and the table is between half of _MAX_LOAD and _MAX_LOAD full.
_BYTES_PER_TERM = 40
# Cells that were never written take no memory. Growing in leaps means that under the daemon's default cap
# only a small table is ever copied.
_CELL_LEAP, _LAST_LEAP_CELLS = 8, 1 << 20
_FIRST_SIZE = 256
_CONTRIBUTIONS_PER_CALL = 256


@leaf
def has_room(table: Table, new_terms: int, new_cells: int) -> bool:
    terms, cells = table.usage[TERMS] + new_terms, table.usage[USED_CELLS] + new_cells
    return bool(terms <= _MAX_LOAD * len(table.slots) and cells <= len(table.cells))


@leaf
def add_memory(table: Table, key: int, label: int, amount: int) -> None:
    """Needs room for one term, and a cell for each label."""
    slot = claim_slot(table, key)
    add_to_cell(table, slot, label, (0, 0, 0, amount))
    release_if_empty(table, slot)


@compiled
def accumulate(table: Table, data: Bytes, sign: int) -> tuple[int, int, int]:
    """Adds contributions until room runs out. Returns the bytes done, and the terms and cells needed next."""
    classes, outcomes, start = table.classes, table.outcomes, 0
    while start < len(data):
        header = header_at(data, start)[0]
        steps, terms, end = parts(data, start)
        if header["scope"] == WITHHELD:
            classes[header["label"], WITHHELD_LESSONS] += sign
            start = end
            continue
        (keys, counts), blocks = keys_and_counts(terms), np.empty(len(terms), np.int64)
        find_blocks(table, keys, blocks)
        # At worst each label that the lesson touches moves each term to a new and larger block.
        touched, most_cells = len(steps) + 1, len(classes)
        for block in blocks:
            most_cells += touched * (signed(block & SIZE_MASK) + touched)
        if not has_room(table, len(terms) + 1, most_cells):
            return start, len(terms) + 1, most_cells

        label, weighting, own_size = signed(header["label"]), header["weighting"], 0
        classes[label, LESSONS] += sign
        classes[label, REVISION] += 1
        outcomes[header["calibrates"], header["lead_bin"], header["outcome"]] += sign
        for step in steps:
            classes[step["label"], BIAS] += sign * step["size"]
            own_size += step["size"] if step["label"] == label else 0
        scale = frequency_scale(weighting, terms)
        single = fixed_frequency(weighting, scale, 1)
        for index in range(len(terms)):
            slot, weight = claim_slot(table, keys[index]), sign * terms[index]["weight"]
            x, log_x = single if counts[index] == 1 else fixed_frequency(weighting, scale, counts[index])
            classes[label, TOTAL_X] += sign * x
            add_to_cell(table, slot, label, (sign, sign * x, sign * log_x, own_size * weight))
            for taken in range(len(steps)):
                rival, size = signed(steps[taken]["label"]), steps[taken]["size"]
                if rival != label:
                    add_to_cell(table, slot, rival, (0, 0, 0, size * weight))
            release_if_empty(table, slot)
        if header["memory"]:
            add_memory(table, fingerprint(keys, counts, 0, len(keys)), label, sign * header["memory"])
        start = end
    return start, 0, 0


def with_room(table: Table, new_terms: int, new_cells: int) -> Table:
    """The same sums, in larger arrays where they are needed."""
    slots, cells, usage, _, _ = table
    size = len(slots)
    while usage[TERMS] + new_terms > _MAX_LOAD * size:
        size *= 2
    if size > len(slots):
        rehash(table.slots, slots := np.zeros((size, 2), np.int64))
    used, size = usage[USED_CELLS], len(cells)
    while used + new_cells > size:
        size *= _CELL_LEAP if size <= _LAST_LEAP_CELLS else 2
    if size > len(cells):
        cells = np.zeros(size, CELL)
        cells[:used] = table.cells[:used]
    return table._replace(slots=slots, cells=cells)


class Statistics:
    def __init__(self, labels: int) -> None:
        usage = np.zeros(FREE_BLOCKS + labels + 1, np.int64)
        usage[USED_CELLS] = 1  # Block 0 stands for none.
        slots, cells = np.zeros((_FIRST_SIZE, 2), np.int64), np.zeros(_FIRST_SIZE, CELL)
        classes, outcomes = (
            np.zeros((labels, REVISION + 1), np.int64),
            np.zeros((2, LEAD_BINS, RIGHT + 1), np.int64),
        )
        self.table = Table(slots, cells, usage, classes, outcomes)

    @property
    def term_count(self) -> int:
        return int(self.table.usage[TERMS])

    @property
    def used_bytes(self) -> int:
        return _BYTES_PER_TERM * self.term_count + CELL.itemsize * int(self.table.usage[LIVE_CELLS])

    def apply(self, contributions: Iterable[bytes], sign: int) -> None:
        remaining = iter(contributions)
        while chunk := list(islice(remaining, _CONTRIBUTIONS_PER_CALL)):
            data = join_checked(chunk, len(self.table.classes))
            while len(data):
                done, terms, cells = accumulate(self.table, data, sign)
                data = data[done:]
                if cells:
                    self.table = with_room(self.table, terms, cells)
