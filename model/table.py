"""A hash table from a term's key to its cells, one for each label that the term has met.

A slot holds a key and `first cell << 16 | number of cells`. A term's cells are adjacent and sorted by label.
Blocks of cells that fall free are chained by size, and used again.
"""

import numpy as np

from gampo.model.arrays import Ints, Records, unsigned
from gampo.model.compiler import compiled, leaf, prefetch
from gampo.model.text.keys import home_slot

CELL = np.dtype(
    [("label", "i4"), ("documents", "i4"), ("sum_x", "i8"), ("sum_log_x", "i8"), ("weight", "i8")]
)
SIZE_BITS = 16
SIZE_MASK = (1 << SIZE_BITS) - 1
# The ledger has three counts, then for each size the first free block.
TERMS, LIVE_CELLS, USED_CELLS, FREE_BLOCKS = range(4)

_LOOK_AHEAD = 16
_CELLS_PER_LINE = 64 // CELL.itemsize  # Of the processor's cache.


@leaf
def find_slot(slots: Ints, key: int) -> int:
    """The key's slot, or the empty one where it belongs."""
    slot = home_slot(key, len(slots) - 1)
    while (slots[unsigned(slot), 0] != key) & (slots[unsigned(slot), 0] != 0):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@leaf
def cell_range(block: int) -> tuple[int, int]:
    return block >> SIZE_BITS, (block >> SIZE_BITS) + (block & SIZE_MASK)


@leaf
def find_blocks(slots: Ints, cells: Records, keys: Ints, blocks: Ints) -> None:
    """Looks up many keys at once, so that their waits for memory overlap. An unknown key has no cells."""
    for ahead in range(len(keys) + _LOOK_AHEAD):
        if ahead < len(keys):
            prefetch(slots, home_slot(keys[ahead], len(slots) - 1))
        if ahead >= _LOOK_AHEAD:
            index = unsigned(ahead - _LOOK_AHEAD)
            blocks[index] = slots[unsigned(find_slot(slots, keys[index])), 1]
            first, end = cell_range(blocks[index])
            prefetch(cells, first)
            for place in range(first + _CELLS_PER_LINE, end - 1, _CELLS_PER_LINE):
                prefetch(cells, place)
            prefetch(cells, max(first, end - 1))


@leaf
def claim_slot(slots: Ints, ledger: Ints, key: int) -> int:
    slot = find_slot(slots, key)
    ledger[TERMS] += slots[slot, 0] == 0
    slots[slot, 0] = key
    return slot


@leaf
def release_if_empty(slots: Ints, ledger: Ints, hole: int) -> None:
    if slots[hole, 1]:
        return
    ledger[TERMS] -= 1
    # Keys that were pushed past this slot move back, or a search for them would stop at the gap.
    mask = len(slots) - 1
    slot = (hole + 1) & mask
    while slots[slot, 0] != 0:
        if (slot - home_slot(slots[slot, 0], mask)) & mask >= (slot - hole) & mask:
            slots[hole, 0], slots[hole, 1] = slots[slot, 0], slots[slot, 1]
            hole = slot
        slot = (slot + 1) & mask
    slots[hole, 0] = slots[hole, 1] = 0


@leaf
def _resize(slots: Ints, cells: Records, ledger: Ints, slot: int, at: int, change: int) -> int:
    """Moves a term's cells to a block with one more or one fewer at `at`, and returns where `at` is now."""
    first, end = cell_range(slots[slot, 1])
    size = end - first + change
    block: int = ledger[FREE_BLOCKS + size]
    if block:
        ledger[FREE_BLOCKS + size] = cells[block]["weight"]
    else:
        block = ledger[USED_CELLS]
        ledger[USED_CELLS] += size
    for cell in range(first, end):
        if cell != at or change > 0:
            cells[block + cell - first + (change if cell >= at else 0)] = cells[cell]
    if end > first:
        cells[first]["weight"] = ledger[FREE_BLOCKS + end - first]
        ledger[FREE_BLOCKS + end - first] = first
    slots[slot, 1] = block << SIZE_BITS | size if size else 0
    ledger[LIVE_CELLS] += change
    return block + at - first


@leaf
def add_to_cell(
    slots: Ints, cells: Records, ledger: Ints, slot: int, label: int, amounts: tuple[int, int, int, int]
) -> None:
    """Adds (documents, x, ln x, weight). A cell exists exactly while one of its sums is not zero."""
    first, end = cell_range(slots[slot, 1])
    # The cells of higher labels can push this one's only so far from the end.
    higher_labels = len(ledger) - FREE_BLOCKS - 2 - label
    at = max(first, end - 1 - higher_labels)
    while at < end and cells[unsigned(at)]["label"] < label:
        at += 1
    if at == end or cells[unsigned(at)]["label"] != label:
        at = _resize(slots, cells, ledger, slot, at, 1)
        cell = cells[at]
        cell["label"], cell["documents"], cell["sum_x"], cell["sum_log_x"], cell["weight"] = label, 0, 0, 0, 0
    cell = cells[unsigned(at)]
    cell["documents"] += amounts[0]
    cell["sum_x"] += amounts[1]
    cell["sum_log_x"] += amounts[2]
    cell["weight"] += amounts[3]
    if not cell["documents"] | cell["sum_x"] | cell["sum_log_x"] | cell["weight"]:
        _resize(slots, cells, ledger, slot, at, -1)


@compiled
def rehash(old: Ints, slots: Ints) -> None:
    for source in range(len(old)):
        if old[source, 0]:
            slot = find_slot(slots, old[source, 0])
            slots[slot, 0], slots[slot, 1] = old[source, 0], old[source, 1]
