"""The bytes that one lesson adds to a model.

Little-endian: a header, then `steps` (label, size) pairs of the correction, then `terms` (key, count, weight)
triples. A term's correction for a label is the step's size times the term's weight, and its frequency follows
from the counts and the header's weighting.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Bytes, Floats, Ints, Records, unsigned
from gampo.model.compiler import compiled, inlined, leaf
from gampo.model.interface import SHARED, WITHHELD
from gampo.model.text.counting import MAX_TERMS, number_keys
from gampo.model.text.keys import (
    DELIVERY,
    FAMILY_MASK,
    FINGERPRINT,
    SINGLE_TERMS,
    extend_hash,
    is_in,
    join_keys,
    make_key,
)
from gampo.model.version import TOKENISER_VERSION

FIXED_POINT_ONE = 1 << 20
WEIGHT_ONE = 1 << 15
STEP_ONE = 1 << 12
MAX_STEP = 1 << 24
MAX_U16 = 0xFFFF

# How counts become frequencies x: unchanged, scaled to NORMAL_LENGTH, or ln(1 + count) scaled likewise.
RAW, PROPORTIONAL, DAMPED = range(3)
NORMAL_LENGTH = 100.0

# The verdict on the message before it was learnt.
NO_VERDICT, WRONG, RIGHT = range(3)

HEADER = np.dtype(
    [
        ("version", "u1"),  # Written and checked outside the kernels, whose cache would keep an old one.
        ("weighting", "u1"),
        ("label", "<u2"),
        ("outcome", "u1"),
        ("calibrates", "u1"),
        ("lead_bin", "u1"),
        ("scope", "u1"),
        ("steps", "<u2"),
        ("terms", "<u2"),
        # Of the lessons with exactly these terms, the label with the greatest sum of this is remembered.
        ("memory", "<u4"),
    ]
)
STEP = np.dtype([("label", "<u2"), ("size", "<i4")])
TERM = np.dtype([("key", "<i8"), ("count", "<u2"), ("weight", "<u2")])
HEADER_BYTES, STEP_BYTES, TERM_BYTES = HEADER.itemsize, STEP.itemsize, TERM.itemsize
LEAD_BINS = 64
_LABEL_AT, _SCOPE_AT = HEADER.fields["label"][1], HEADER.fields["scope"][1]  # type: ignore[index]

_FAULTS = (
    "its length does not match its header",
    "its format is that of another release",
    "it names a label that this classifier does not have",
    "it holds a number out of range",
)
_SOUND, _BAD_LENGTH, _BAD_FORMAT, _BAD_LABEL, _BAD_NUMBER = range(-1, len(_FAULTS))
_DAMPED_COUNTS = np.log1p(np.arange(256))


class WordStatistics(NamedTuple):
    """One row per term and label. The sums are in units of 1 / FIXED_POINT_ONE."""

    keys: Ints
    label_indices: Ints
    documents: Ints
    sum_x: Ints
    sum_log_x: Ints


class WeightedTerms(NamedTuple):
    """The terms of one lesson, and each one's part in its steps."""

    keys: Ints
    counts: Ints
    weights: Floats


@leaf
def damp(count: int) -> float:
    return float(_DAMPED_COUNTS[count] if count < len(_DAMPED_COUNTS) else np.log1p(count))


@leaf
def fingerprint(keys: Ints, counts: Ints, start: int, end: int) -> int:
    """A key for a whole document, however it was delivered."""
    state = 0
    for index in range(unsigned(start), unsigned(end)):
        if keys[index] & FAMILY_MASK != DELIVERY:
            state ^= extend_hash(keys[index], counts[index] << 32)
    return make_key(state, FINGERPRINT)


@inlined
def header_at(data: Bytes, start: int) -> Records:
    """A view of one record."""
    return data[start : start + HEADER_BYTES].view(HEADER)


@inlined
def parts(data: Bytes, start: int) -> tuple[Records, Records, int]:
    """Views of the steps and terms of the contribution at `start`, and where it ends."""
    header = header_at(data, start)[0]
    terms_start = start + HEADER_BYTES + STEP_BYTES * header["steps"]
    end = terms_start + TERM_BYTES * header["terms"]
    return data[start + HEADER_BYTES : terms_start].view(STEP), data[terms_start:end].view(TERM), end


@inlined
def keys_and_counts(terms: Records) -> tuple[Ints, Ints]:
    columns = np.empty((2, len(terms)), np.int64)
    for index in range(len(terms)):
        columns[0, index], columns[1, index] = terms[index]["key"], terms[index]["count"]
    return columns[0], columns[1]


@inlined
def write(data: Bytes, weighting: int, label: int, steps: Floats, lesson: WeightedTerms) -> int:
    """Lays out a contribution, given a step size for each label, and returns its length."""
    header, (keys, counts, weights) = header_at(data, 0)[0], lesson
    header["weighting"], header["label"] = weighting, label
    header["outcome"], header["calibrates"], header["lead_bin"], header["memory"] = NO_VERDICT, 0, 0, 0
    header["scope"], header["steps"], header["terms"] = SHARED, 0, len(keys)
    for step_label in range(len(steps)):
        size = max(-MAX_STEP, min(MAX_STEP, round(steps[step_label] * STEP_ONE)))
        if size:
            header["steps"] += 1
            step = parts(data, 0)[0][-1]
            step["label"], step["size"] = step_label, size
    _, terms, end = parts(data, 0)
    for index in range(len(keys)):
        term = terms[index]
        term["key"], term["count"] = keys[index], min(counts[index], MAX_U16)
        term["weight"] = min(weights[index] * WEIGHT_ONE + 0.5, MAX_U16)
    return end


@compiled
def encode(weighting: int, label: int, steps: Floats, lesson: WeightedTerms) -> Bytes:
    data = np.empty(HEADER_BYTES + len(steps) * STEP_BYTES + len(lesson.keys) * TERM_BYTES, np.uint8)
    return data[: write(data, weighting, label, steps, lesson)]


def stamped(contribution: Bytes) -> bytes:
    """What a kernel has written, made whole."""
    contribution[0] = TOKENISER_VERSION
    return contribution.tobytes()


def scope_of(contribution: bytes) -> int:
    return int(contribution[_SCOPE_AT])


def label_of(contribution: bytes) -> int:
    return int.from_bytes(contribution[_LABEL_AT : _LABEL_AT + 2], "little")


def encode_counts(weighting: int, label: int, keys: Ints, counts: Ints) -> Bytes:
    """For a lesson that corrects nothing."""
    return encode(weighting, label, np.zeros(0), WeightedTerms(keys, counts, np.zeros(len(keys))))


@leaf
def frequency_scale(weighting: int, terms: Records) -> float:
    total = 0.0
    for index in range(len(terms)):
        total += damp(terms[index]["count"]) if weighting == DAMPED else terms[index]["count"]
    return 1.0 if weighting == RAW or total == 0 else NORMAL_LENGTH / total


@leaf
def fixed_frequency(weighting: int, scale: float, count: int) -> tuple[int, int]:
    """x and ln x in fixed point."""
    x = scale * (damp(count) if weighting == DAMPED else count)
    return int(x * FIXED_POINT_ONE + 0.5), int(np.log(x) * FIXED_POINT_ONE)


@compiled
def _find_fault(data: Bytes, start: int, end: int, label_count: int) -> int:
    if end - start < HEADER_BYTES:
        return _BAD_LENGTH
    header = header_at(data, start)[0]
    if header["weighting"] > DAMPED:
        return _BAD_FORMAT
    if end - start != HEADER_BYTES + STEP_BYTES * header["steps"] + TERM_BYTES * header["terms"]:
        return _BAD_LENGTH
    steps, terms, _ = parts(data, start)
    highest_label, previous_label = header["label"], -1
    sound = header["outcome"] <= RIGHT and header["calibrates"] <= 1 and header["lead_bin"] < LEAD_BINS
    sound &= header["scope"] <= WITHHELD
    for step in steps:
        sound &= step["label"] > previous_label and -MAX_STEP <= step["size"] <= MAX_STEP
        highest_label, previous_label = max(highest_label, step["label"]), step["label"]
    for term in terms:
        sound &= (term["key"] != 0) & (term["count"] != 0)
    if highest_label >= label_count:
        return _BAD_LABEL
    return _SOUND if sound and len(terms) <= MAX_TERMS else _BAD_NUMBER


def join_checked(contributions: Sequence[bytes], label_count: int, gap: int = 0) -> Bytes:
    """Each followed by `gap` bytes. Kernels check no bounds, so they read only what came through here."""
    data, start = np.frombuffer(bytearray(gap).join([*contributions, b""]), np.uint8), 0
    for contribution in contributions:
        end, is_foreign = start + len(contribution), contribution and contribution[0] != TOKENISER_VERSION
        if (fault := _BAD_FORMAT if is_foreign else _find_fault(data, start, end, label_count)) != _SOUND:
            raise ValueError(f"the contribution is unusable: {_FAULTS[fault]}")
        start = end + gap
    return data


@compiled
def _sum_words(data: Bytes) -> Ints:
    """A row for each word and label, with the columns of WordStatistics."""
    most = len(data) // TERM_BYTES
    groups, rows = np.empty(most, np.int64), np.empty((most, 4), np.int64)
    start = row = 0
    while start < len(data):
        header = header_at(data, start)[0]
        _, terms, start = parts(data, start)
        scale = frequency_scale(header["weighting"], terms)
        for term in terms:
            if is_in(SINGLE_TERMS, term["key"]) and header["scope"] != WITHHELD:
                groups[row] = join_keys(term["key"], header["label"], 0)
                rows[row, 0], rows[row, 1] = term["key"], header["label"]
                rows[row, 2], rows[row, 3] = fixed_frequency(header["weighting"], scale, term["count"])
                row += 1
    numbers, firsts = number_keys(groups[:row])
    sums = np.zeros((len(firsts), 5), np.int64)
    for row, number in enumerate(numbers):
        sums[number, 0], sums[number, 1] = rows[row, 0], rows[row, 1]
        sums[number, 2] += 1
        sums[number, 3] += rows[row, 2]
        sums[number, 4] += rows[row, 3]
    return sums


def word_statistics(contributions: Iterable[bytes]) -> WordStatistics:
    """What the contributions add to each term, pairs of words aside."""
    return WordStatistics(*_sum_words(join_checked(list(contributions), MAX_U16)).T)
