"""The sum of a model's contributions. Every sum is an integer, so subtracting is exact and order is free."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from gampo.model.arrays import Bytes, Ints, Records, signed
from gampo.model.compiler import compiled, leaf
from gampo.model.contribution import (
    LEAD_BINS,
    RIGHT,
    fingerprint,
    fixed_frequency,
    frequency_scale,
    header_at,
    join_checked,
    parts,
)
from gampo.model.table import (
    CELL,
    FREE_BLOCKS,
    LIVE_CELLS,
    SIZE_BITS,
    SIZE_MASK,
    TERMS,
    USED_CELLS,
    add_to_cell,
    claim_slot,
    find_blocks,
    rehash,
    release_if_empty,
)

# The columns of `classes`. REVISION only counts changes, so that what is derived from a class can be kept.
LESSONS, BIAS, TOTAL_X, REVISION = range(4)

_MAX_LOAD = 0.6
# A slot has 16 bytes, and the table is between half of _MAX_LOAD and _MAX_LOAD full.
_BYTES_PER_TERM = 40
# Cells that were never written take no memory. Growing in leaps means that under the daemon's default cap
# only a small table is ever copied.
_CELL_LEAP, _LAST_LEAP_CELLS = 8, 1 << 20
_FIRST_SIZE = 256
_CONTRIBUTIONS_PER_CALL = 256


@leaf
def has_room(slots: Ints, cells: Records, ledger: Ints, new_terms: int, new_cells: int) -> bool:
    return bool(
        ledger[TERMS] + new_terms <= _MAX_LOAD * len(slots) and ledger[USED_CELLS] + new_cells <= len(cells)
    )


@leaf
def add_memory(slots: Ints, cells: Records, ledger: Ints, key: int, label: int, amount: int) -> None:
    """Needs room for one term, and a cell for each label."""
    slot = claim_slot(slots, ledger, key)
    add_to_cell(slots, cells, ledger, slot, label, (0, 0, 0, amount))
    release_if_empty(slots, ledger, slot)


@compiled
def accumulate(
    slots: Ints, cells: Records, ledger: Ints, classes: Ints, outcomes: Ints, data: Bytes, sign: int
) -> tuple[int, int, int]:
    """Adds contributions until room runs out. Returns the bytes done, and the terms and cells needed next."""
    start = 0
    while start < len(data):
        header = header_at(data, start)[0]
        steps, terms, end = parts(data, start)
        keys, counts, blocks = np.empty((3, len(terms)), np.int64)
        for index in range(len(terms)):
            keys[index], counts[index] = terms[index]["key"], terms[index]["count"]
        find_blocks(slots, cells, keys, blocks)
        # At worst each label that the lesson touches moves each term to a new and larger block.
        touched, most_cells = len(steps) + 1, len(classes)
        for block in blocks:
            most_cells += touched * ((block & SIZE_MASK) + touched)
        if not has_room(slots, cells, ledger, len(terms) + 1, most_cells):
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
            slot, weight = claim_slot(slots, ledger, keys[index]), sign * terms[index]["weight"]
            x, log_x = single if counts[index] == 1 else fixed_frequency(weighting, scale, counts[index])
            classes[label, TOTAL_X] += sign * x
            add_to_cell(slots, cells, ledger, slot, label, (sign, sign * x, sign * log_x, own_size * weight))
            for taken in range(len(steps)):
                rival, size = signed(steps[taken]["label"]), steps[taken]["size"]
                if rival != label:
                    add_to_cell(slots, cells, ledger, slot, rival, (0, 0, 0, size * weight))
            release_if_empty(slots, ledger, slot)
        if header["memory"]:
            add_memory(
                slots, cells, ledger, fingerprint(keys, counts, 0, len(keys)), label, sign * header["memory"]
            )
        start = end
    return start, 0, 0


class Statistics:
    def __init__(self, label_count: int) -> None:
        self.slots = np.zeros((_FIRST_SIZE, 2), np.int64)
        self.cells = np.zeros(_FIRST_SIZE, CELL)
        self.ledger = np.zeros(FREE_BLOCKS + label_count + 1, np.int64)
        self.ledger[USED_CELLS] = 1  # Block 0 stands for none.
        self.classes = np.zeros((label_count, REVISION + 1), np.int64)
        # Lessons by whether they calibrate, by the lead of the verdict before them, and by its outcome.
        self.outcomes = np.zeros((2, LEAD_BINS, RIGHT + 1), np.int64)

    @property
    def arrays(self) -> tuple[Ints, Records, Ints, Ints, Ints]:
        return self.slots, self.cells, self.ledger, self.classes, self.outcomes

    @property
    def term_count(self) -> int:
        return int(self.ledger[TERMS])

    @property
    def used_bytes(self) -> int:
        return _BYTES_PER_TERM * self.term_count + CELL.itemsize * int(self.ledger[LIVE_CELLS])

    def apply(self, contributions: Iterable[bytes], sign: int) -> None:
        remaining = iter(contributions)
        while chunk := list(islice(remaining, _CONTRIBUTIONS_PER_CALL)):
            data = join_checked(chunk, len(self.classes))
            while len(data):
                done, terms, cells = accumulate(*self.arrays, data, sign)
                data = data[done:]
                if cells:
                    self.make_room(terms, cells)

    def make_room(self, terms: int, cells: int) -> None:
        size = len(self.slots)
        while self.term_count + terms > _MAX_LOAD * size:
            size *= 2
        if size > len(self.slots):
            old, self.slots = self.slots, np.zeros((size, 2), np.int64)
            rehash(old, self.slots)
        used, size = int(self.ledger[USED_CELLS]), len(self.cells)
        while used + cells > size:
            size *= _CELL_LEAP if size <= _LAST_LEAP_CELLS else 2
        if size > len(self.cells):
            old_cells, self.cells = self.cells, np.zeros(size, CELL)
            self.cells[:used] = old_cells[:used]

    def table(self) -> tuple[Ints, Ints, Records]:
        """Sorted keys, the offsets of each one's cells, and a copy of the cells."""
        live = self.slots[self.slots[:, 0] != 0]
        keys, blocks = live[np.argsort(live[:, 0])].T
        sizes = blocks & SIZE_MASK
        offsets = np.concatenate(([0], np.cumsum(sizes)))
        places = np.repeat((blocks >> SIZE_BITS) - offsets[:-1], sizes) + np.arange(offsets[-1])
        return keys.copy(), offsets, self.cells[places]
