"""The sum of a model's contributions: integer sums per term and label, kept sparsely."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from gampo.model.arrays import Bytes, Ints
from gampo.model.compiler import compiled, inlined
from gampo.model.contribution import (
    LEAD_ONE,
    NO_LABEL,
    fixed_frequency,
    frequency_scale,
    parts,
)
from gampo.model.text.keys import home_slot

# A slot of the hash table holds a key and `first cell << 16 | number of cells`; a term's cells are adjacent
# and sorted by label.
CELL = np.dtype(
    [("label", "i4"), ("documents", "i4"), ("sum_x", "i8"), ("sum_log_x", "i8"), ("weight", "i8")]
)
TERMS, LIVE_CELLS, USED_CELLS, FREE_LISTS = range(4)
LESSONS, BIAS = range(2)
LEAD_BINS = 64
LEAD_BIN_WIDTH = LEAD_ONE // 16
_CONTRIBUTIONS_PER_CALL = 512


@inlined
def find_slot(slots: Ints, key: int) -> int:
    slot = home_slot(key, len(slots) - 1)
    while slots[slot, 0] != key and slots[slot, 0] != 0:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inlined
def cell_range(slots: Ints, slot: int) -> tuple[int, int]:
    first = slots[slot, 1] >> 16
    return first, first + (slots[slot, 1] & 0xFFFF)


@inlined
def _vacate(slots: Ints, hole: int) -> None:
    mask = len(slots) - 1
    slot = (hole + 1) & mask
    while slots[slot, 0] != 0:
        if (slot - home_slot(slots[slot, 0], mask)) & mask >= (slot - hole) & mask:
            slots[hole, 0], slots[hole, 1] = slots[slot, 0], slots[slot, 1]
            hole = slot
        slot = (slot + 1) & mask
    slots[hole, 0] = slots[hole, 1] = 0


@inlined
def _resize(slots: Ints, cells: np.ndarray, ledger: Ints, slot: int, at: int, change: int) -> int:
    """Moves a term's cells to a block with one more or one fewer at `at`, and returns the new place of `at`."""
    first, end = cell_range(slots, slot)
    size = end - first + change
    block = ledger[FREE_LISTS + size]
    if block:
        ledger[FREE_LISTS + size] = cells[block]["weight"]
    else:
        block = ledger[USED_CELLS]
        ledger[USED_CELLS] += size
    for cell in range(first, end):
        if cell != at or change > 0:
            cells[block + cell - first + (change if cell >= at else 0)] = cells[cell]
    if end > first:
        cells[first]["weight"] = ledger[FREE_LISTS + end - first]
        ledger[FREE_LISTS + end - first] = first
    slots[slot, 1] = block << 16 | size if size else 0
    ledger[LIVE_CELLS] += change
    return block + at - first


@inlined
def _add_to_cell(
    slots: Ints,
    cells: np.ndarray,
    ledger: Ints,
    slot: int,
    label: int,
    documents: int,
    x: int,
    log_x: int,
    weight: int,
) -> None:
    at, end = cell_range(slots, slot)
    while at < end and cells[at]["label"] < label:
        at += 1
    if at == end or cells[at]["label"] != label:
        at = _resize(slots, cells, ledger, slot, at, 1)
        cell = cells[at]
        cell["label"], cell["documents"], cell["sum_x"], cell["sum_log_x"], cell["weight"] = label, 0, 0, 0, 0
    cell = cells[at]
    cell["documents"] += documents
    cell["sum_x"] += x
    cell["sum_log_x"] += log_x
    cell["weight"] += weight
    if cell["documents"] == 0 and cell["weight"] == 0:
        _resize(slots, cells, ledger, slot, at, -1)


@compiled
def accumulate(
    slots: Ints,
    cells: np.ndarray,
    ledger: Ints,
    classes: Ints,
    outcomes: Ints,
    data: Bytes,
    start: int,
    sign: int,
) -> int:
    """Adds contributions from `start` until they end or room runs out, and returns where it stopped."""
    while start < len(data):
        header, steps, terms, end = parts(data, start)
        most_cells = len(terms) * (len(steps) + 1) * len(classes)
        if 4 * (ledger[TERMS] + len(terms)) > 3 * len(slots) or ledger[USED_CELLS] + most_cells > len(cells):
            break
        label = np.int64(header[0]["label"])
        classes[label, LESSONS] += sign
        if header[0]["predicted"] != NO_LABEL:
            lead_bin = min(header[0]["lead"] // LEAD_BIN_WIDTH, LEAD_BINS - 1)
            outcomes[header[0]["predicted"], lead_bin, np.int64(header[0]["predicted"] == label)] += sign
        for step in steps:
            classes[step["label"], BIAS] += sign * step["size"]
        scale = frequency_scale(header[0]["weighting"], terms)
        for term in terms:
            slot = find_slot(slots, term["key"])
            if slots[slot, 0] == 0:
                slots[slot, 0] = term["key"]
                ledger[TERMS] += 1
            x, log_x = fixed_frequency(header[0]["weighting"], scale, term["count"])
            _add_to_cell(slots, cells, ledger, slot, label, sign, sign * x, sign * log_x, 0)
            for step in steps:
                _add_to_cell(
                    slots,
                    cells,
                    ledger,
                    slot,
                    np.int64(step["label"]),
                    0,
                    0,
                    0,
                    sign * step["size"] * term["weight"],
                )
            if slots[slot, 1] == 0:
                _vacate(slots, slot)
                ledger[TERMS] -= 1
        start = end
    return start


@compiled
def _rehash(old: Ints, slots: Ints) -> None:
    for source in range(len(old)):
        if old[source, 0]:
            slot = find_slot(slots, old[source, 0])
            slots[slot, 0], slots[slot, 1] = old[source, 0], old[source, 1]


class Statistics:
    def __init__(self, label_count: int) -> None:
        self.slots = np.zeros((1024, 2), np.int64)
        self.cells = np.zeros(1024, CELL)
        self.ledger = np.zeros(FREE_LISTS + label_count + 1, np.int64)
        self.ledger[USED_CELLS] = 1
        self.classes = np.zeros((label_count, 2), np.int64)
        self.outcomes = np.zeros((label_count, LEAD_BINS, 2), np.int64)

    @property
    def term_count(self) -> int:
        return int(self.ledger[TERMS])

    @property
    def used_bytes(self) -> int:
        return 32 * self.term_count + CELL.itemsize * int(self.ledger[LIVE_CELLS])

    def apply(self, contributions: Iterable[bytes], sign: int) -> None:
        remaining = iter(contributions)
        while chunk := list(islice(remaining, _CONTRIBUTIONS_PER_CALL)):
            data, start = np.frombuffer(b"".join(chunk), np.uint8), 0
            while (
                start := accumulate(
                    self.slots, self.cells, self.ledger, self.classes, self.outcomes, data, start, sign
                )
            ) < len(data):
                steps, terms = data[start + 8 : start + 12].view("<u2").tolist()
                self._make_room(terms, terms * (steps + 1) * len(self.classes))

    def _make_room(self, terms: int, cells: int) -> None:
        if 4 * (self.term_count + terms) > 3 * len(self.slots):
            old, self.slots = self.slots, np.zeros((2 * len(self.slots), 2), np.int64)
            _rehash(old, self.slots)
        used = int(self.ledger[USED_CELLS])
        if used + cells > len(self.cells):
            old, self.cells = self.cells, np.zeros(2 * used + cells, CELL)
            self.cells[:used] = old[:used]

    def table(self) -> tuple[Ints, Ints, np.ndarray]:
        """Sorted keys, the offsets of each one's cells, and the cells."""
        live = self.slots[self.slots[:, 0] != 0]
        keys, blocks = live[np.argsort(live[:, 0])].T
        sizes = blocks & 0xFFFF
        offsets = np.concatenate(([0], np.cumsum(sizes)))
        return (
            keys.copy(),
            offsets,
            self.cells[np.repeat((blocks >> 16) - offsets[:-1], sizes) + np.arange(offsets[-1])],
        )
