"""The bytes that one lesson adds to a model.

Little-endian: a header, then `steps` (label, size) pairs of the correction, then `terms` (key, count, weight)
triples. Frequencies follow from the counts and the header's weighting.
"""

import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Bytes, Floats, Ints
from gampo.model.compiler import compiled, inlined
from gampo.model.text.counting import MAX_TERMS
from gampo.model.text.keys import SINGLE_TERMS, are_in

FORMAT = 1
FIXED_POINT_ONE = 1 << 20
WEIGHT_ONE = 1 << 15
STEP_ONE = 1 << 12
MAX_STEP = 1 << 24
LEAD_ONE = 256
MAX_U16 = 0xFFFF
NO_LABEL = MAX_U16

# How counts become frequencies x: unchanged, scaled to NORMAL_LENGTH, or ln(1 + count) scaled likewise.
RAW, PROPORTIONAL, DAMPED = range(3)
NORMAL_LENGTH = 100.0

_HEADER = struct.Struct("<BBHHHHH")
HEADER_BYTES = _HEADER.size
STEP = np.dtype([("label", "<u2"), ("size", "<i4")])
TERM = np.dtype([("key", "<i8"), ("count", "<u2"), ("weight", "<u2")])
HEADER = np.dtype(
    [
        ("format", "u1"),
        ("weighting", "u1"),
        ("label", "<u2"),
        # The verdict before learning, when it counts towards calibration.
        ("predicted", "<u2"),
        ("lead", "<u2"),
        ("steps", "<u2"),
        ("terms", "<u2"),
    ]
)
STEP_BYTES, TERM_BYTES = STEP.itemsize, TERM.itemsize

_TABULATED_COUNTS = 64
_DAMPED_COUNTS = np.log1p(np.arange(_TABULATED_COUNTS))


class WordStatistics(NamedTuple):
    """One row per term and label. The sums are in units of 1 / FIXED_POINT_ONE."""

    keys: Ints
    label_indices: Ints
    documents: Ints
    sum_x: Ints
    sum_log_x: Ints


@inlined
def damp(count: int) -> float:
    return _DAMPED_COUNTS[count] if count < _TABULATED_COUNTS else np.log1p(count)


@inlined
def parts(data: Bytes, start: int) -> tuple[np.void, np.ndarray, np.ndarray, int]:
    """The header, steps and terms of the contribution at `start`, as views, and where it ends."""
    steps_start = start + HEADER_BYTES
    header = data[start:steps_start].view(HEADER)
    terms_start = steps_start + STEP_BYTES * np.int64(header[0]["steps"])
    end = terms_start + TERM_BYTES * np.int64(header[0]["terms"])
    return header, data[steps_start:terms_start].view(STEP), data[terms_start:end].view(TERM), end


@inlined
def write(
    data: Bytes,
    start: int,
    weighting: int,
    label: int,
    steps: Floats,
    keys: Ints,
    counts: Ints,
    weights: Floats,
) -> int:
    """Lays out a contribution with one step size per label, and returns where it ends."""
    header = data[start : start + HEADER_BYTES].view(HEADER)[0]
    header["format"], header["weighting"], header["label"] = FORMAT, weighting, label
    header["predicted"], header["lead"], header["terms"] = NO_LABEL, 0, len(keys)
    taken = 0
    for step_label in range(len(steps)):
        size = max(-MAX_STEP, min(MAX_STEP, round(steps[step_label] * STEP_ONE)))
        if size:
            at = start + HEADER_BYTES + taken * STEP_BYTES
            step = data[at : at + STEP_BYTES].view(STEP)[0]
            step["label"], step["size"] = step_label, size
            taken += 1
    header["steps"] = taken
    _, _, terms, end = parts(data, start)
    for index in range(len(keys)):
        term = terms[index]
        term["key"], term["count"] = keys[index], min(counts[index], MAX_U16)
        term["weight"] = round(weights[index] * WEIGHT_ONE)
    return end


@inlined
def frequency_scale(weighting: int, terms: np.ndarray) -> float:
    total = 0.0
    for term in terms:
        total += damp(term["count"]) if weighting == DAMPED else term["count"]
    return 1.0 if weighting == RAW or total == 0 else NORMAL_LENGTH / total


@inlined
def fixed_frequency(weighting: int, scale: float, count: int) -> tuple[int, int]:
    """x and ln x in fixed point."""
    x = scale * (damp(count) if weighting == DAMPED else count)
    return np.int64(x * FIXED_POINT_ONE + 0.5), np.int64(np.log(x) * FIXED_POINT_ONE)


def check_contribution(data: bytes, label_count: int) -> None:
    """Raises ValueError unless the bytes are safe to add to a model with this many labels."""
    if len(data) < HEADER_BYTES:
        raise ValueError("the contribution is shorter than its header")
    version, weighting, label, predicted, _, step_count, term_count = _HEADER.unpack_from(data)
    if version != FORMAT or weighting > DAMPED:
        raise ValueError(f"the contribution has an unknown format ({version}.{weighting})")
    terms_start = HEADER_BYTES + step_count * STEP_BYTES
    if len(data) != terms_start + term_count * TERM_BYTES or term_count > MAX_TERMS:
        raise ValueError("the contribution's length does not match its header")
    steps = list(struct.iter_unpack("<Hi", data[HEADER_BYTES:terms_start]))
    named = [label, *(step_label for step_label, _ in steps), 0 if predicted == NO_LABEL else predicted]
    if max(named) >= label_count:
        raise ValueError(
            f"the contribution names label {max(named)}, but there are only {label_count} labels"
        )
    if step_count > label_count or any(abs(size) > MAX_STEP for _, size in steps):
        raise ValueError("the contribution's correction is out of range")
    terms = np.frombuffer(data, TERM, offset=terms_start)
    if np.count_nonzero(terms["key"]) + np.count_nonzero(terms["count"]) < 2 * term_count:
        raise ValueError("the contribution holds an empty term")


@compiled
def _term_rows(data: Bytes) -> Ints:
    rows = np.empty((len(data) // TERM_BYTES, 4), np.int64)
    start = row = 0
    while start < len(data):
        header, _, terms, start = parts(data, start)
        scale = frequency_scale(header[0]["weighting"], terms)
        for term in terms:
            rows[row, 0], rows[row, 1] = term["key"], header[0]["label"]
            rows[row, 2], rows[row, 3] = fixed_frequency(header[0]["weighting"], scale, term["count"])
            row += 1
    return rows[:row]


def word_statistics(contributions: Iterable[bytes]) -> WordStatistics:
    """What checked contributions add to each single-word term, sorted by key and label."""
    rows = _term_rows(np.frombuffer(b"".join(contributions), np.uint8))
    rows = rows[are_in(SINGLE_TERMS, rows[:, 0])]
    keys, labels, x, log_x = rows[np.lexsort((rows[:, 1], rows[:, 0]))].T
    first = np.ones(len(keys), np.bool_)
    first[1:] = (keys[1:] != keys[:-1]) | (labels[1:] != labels[:-1])
    starts = np.flatnonzero(first)
    documents = np.diff(starts, append=len(keys))
    return WordStatistics(
        keys[starts], labels[starts], documents, np.add.reduceat(x, starts), np.add.reduceat(log_x, starts)
    )
