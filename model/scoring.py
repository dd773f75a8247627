"""The default model's class scores: weighted evidence plus the learned correction."""

import numpy as np

from gampo.model.arrays import Floats, Ints, Records, SmallFloats, signed, unsigned
from gampo.model.calibration import UNTAUGHT
from gampo.model.compiler import compiled, leaf
from gampo.model.contribution import STEP_ONE, fingerprint
from gampo.model.evidence import CORRECTION, EVIDENCE, LABEL_PLANES, LOWEST, TERM_ROWS, WEIGHT, weigh_terms
from gampo.model.statistics import BIAS, LESSONS
from gampo.model.table import cell_range, find_blocks
from gampo.model.text import keys as families

# The entries of `settings`. SAFE_LABEL is an index, or -1.
SAFE_LABEL, USE_EVIDENCE, USE_CORRECTION, MIN_DOCUMENTS = range(4)
# The planes of the scores. PLAIN is what all the terms say, and FINAL adds the safe label's lean, passages
# and MEMORY. A label's best passage has a lead over the safe label, and a range of terms.
PLAIN, FINAL, MEMORY, PASSAGE_LEAD, PASSAGE_START, PASSAGE_END = range(6)
SCORE_PLANES = 6

# Evidence counts for EVIDENCE_BASE + EVIDENCE_EXTRA / labels: among many labels it is less reliable.
EVIDENCE_BASE = 0.45
EVIDENCE_EXTRA = 1.4
# Added to the sum of the weights and of their squares, so that a few weak terms make a weak score.
IDLE_WEIGHT = 5.0
IDLE_SQUARES = 100.0
BIAS_RATE = 0.01
SAFE_LEAN = 0.2

# A passage is a run of distinct terms, read with the mail's headers. One that leads the safe label by more
# than DAMNING_LEAD decides, whatever innocent words surround it; but only narrowly, as real mail quotes spam.
BLOCK_TERMS = 16
PASSAGE_BLOCKS = 4
DAMNING_LEAD = 1.65
NARROW_LEAD = 0.25
# A document with this share of character pairs among its terms is in a script without spaces.
_UNSPACED_SHARE = 0.25

_FAMILY_WEIGHTS = np.ones(families.FAMILY_MASK + 1, np.float32)
_FAMILY_WEIGHTS[[families.PAIR, families.GRAM, families.SUBJECT_WORD, families.ATOM]] = 0.6, 0.6, 0.8, 0.5
# The weight of a mail's headers grows with the root of its text's terms, so a long text cannot drown them.
_FIELD_WEIGHT_PER_ROOT = 0.1
_SHORTEST_TEXT_TERMS, _LONGEST_TEXT_TERMS = 40, 900
# A repeated term counts for a little more, and so does one near the start.
_COUNT_WEIGHTS = (np.log(2) * np.log2(1 + np.arange(256)) ** 0.6).astype(np.float32)
_PLACE_WEIGHTS = (1 + 0.7 / (1 + np.arange(512) / 40)).astype(np.float32)

# Short documents are weighed together, up to about this many terms times labels.
_TILE_CELLS = 1024
# The columns of the running sums; two more follow for each label.
_TOTAL, _SQUARES, _LABEL_SUMS = range(3)
# Terms are added up as integers: the compiler may regroup those into vectors without changing the sum.
_SUM_UNIT = 2.0**-20
_SUM_ONE = np.float32(1 / _SUM_UNIT)


@compiled
def scales(total: float, squares: float, taught: int, settings: Ints) -> tuple[float, float]:
    """What turns weighted sums of evidence, and of corrections, into scores."""
    evidence_share = settings[USE_EVIDENCE] * (EVIDENCE_BASE + EVIDENCE_EXTRA / max(2, taught))
    return evidence_share / (total + IDLE_WEIGHT), 1 / np.sqrt(squares + IDLE_SQUARES)


@compiled
def count_field_terms(keys: Ints) -> int:
    """The terms of a mail's headers come first."""
    count = 0
    while count < len(keys) and keys[count] & families.FAMILY_MASK == families.ATOM:
        count += 1
    return count


@leaf
def _finish_weights(keys: Ints, counts: Ints, fields: int, weights: SmallFloats) -> None:
    text_terms = min(_SHORTEST_TEXT_TERMS + len(keys) - fields, _LONGEST_TEXT_TERMS)
    field_weight = np.float32(_FIELD_WEIGHT_PER_ROOT * np.sqrt(text_terms))
    for term in range(len(keys)):
        weight = field_weight
        if term >= fields:
            weight = _PLACE_WEIGHTS[unsigned(min(term - fields, len(_PLACE_WEIGHTS) - 1))]
            weight *= _FAMILY_WEIGHTS[keys[term] & families.FAMILY_MASK]
        weights[term] *= weight * _COUNT_WEIGHTS[unsigned(min(counts[term], len(_COUNT_WEIGHTS) - 1))]


@leaf
def _sum_blocks(
    by_label: SmallFloats,
    by_term: SmallFloats,
    start: int,
    fields: int,
    end: int,
    block_terms: int,
    sums: Floats,
) -> int:
    """Row 0 of `sums` covers the fields, and each further row one more block. Returns the last row."""
    row, stop = 0, start + fields
    while True:
        weights, lowest = by_term[WEIGHT, start:stop], by_term[LOWEST, start:stop]
        total = squares = 0
        for term in range(len(weights)):
            total += signed(weights[term] * _SUM_ONE)
            squares += signed(weights[term] * _SUM_ONE * weights[term])
        sums[row, _TOTAL], sums[row, _SQUARES] = total, squares
        for label in range(by_label.shape[1]):
            evidences, corrections = (
                by_label[EVIDENCE, label, start:stop],
                by_label[CORRECTION, label, start:stop],
            )
            evidence = correction = 0
            for term in range(len(weights)):
                evidence += signed(weights[term] * _SUM_ONE * (evidences[term] - lowest[term]))
                correction += signed(weights[term] * _SUM_ONE * corrections[term])
            sums[row, _LABEL_SUMS + 2 * label], sums[row, _LABEL_SUMS + 2 * label + 1] = evidence, correction
        if row:
            for column in range(sums.shape[1]):
                sums[row, column] += sums[row - 1, column]
        if stop == end:
            return row
        row, start, stop = row + 1, stop, min(end, stop + block_terms)


@leaf
def _score_blocks(
    sums: Floats, after: int, last: int, classes: Ints, taught: int, settings: Ints, scores: Floats
) -> None:
    """Scores the fields together with the blocks that follow row `after`, up to row `last`."""

    def column(index: int) -> float:
        return float(sums[0, index] + sums[last, index] - sums[after, index]) * _SUM_UNIT

    evidence_scale, correction_scale = scales(column(_TOTAL), column(_SQUARES), taught, settings)
    for label in range(len(classes)):
        evidence, correction = column(_LABEL_SUMS + 2 * label), column(_LABEL_SUMS + 2 * label + 1)
        bias = classes[label, BIAS] * (BIAS_RATE / STEP_ONE)
        score = evidence * evidence_scale + correction * correction_scale + bias
        scores[label] = score if classes[label, LESSONS] > 0 else UNTAUGHT


@leaf
def _block_terms(keys: Ints) -> int:
    """A script without spaces makes twice the terms for the same amount of meaning."""
    grams = 0
    for index in range(len(keys)):
        grams += keys[index] & families.FAMILY_MASK == families.GRAM
    return 2 * BLOCK_TERMS if grams > len(keys) * _UNSPACED_SHARE else BLOCK_TERMS


@leaf
def _find_passages(
    sums: Floats,
    rows: int,
    fields: int,
    block_terms: int,
    classes: Ints,
    taught: int,
    settings: Ints,
    planes: Floats,
) -> None:
    safe, scratch = settings[SAFE_LABEL], planes[FINAL]
    for after in range(rows - PASSAGE_BLOCKS + 1):
        _score_blocks(sums, after, after + PASSAGE_BLOCKS, classes, taught, settings, scratch)
        for label in range(len(classes)):
            lead = scratch[label] - scratch[safe]
            if label != safe and lead > planes[PASSAGE_LEAD, label]:
                planes[PASSAGE_LEAD, label] = lead
                planes[PASSAGE_START, label] = fields + after * block_terms
                planes[PASSAGE_END, label] = fields + (after + PASSAGE_BLOCKS) * block_terms


@leaf
def _finish_scores(cells: Records, remembered: int, safe: int, planes: Floats) -> None:
    for label in range(planes.shape[1]):
        planes[FINAL, label] = planes[PLAIN, label] + (SAFE_LEAN if label == safe else 0.0)
        if planes[PASSAGE_LEAD, label] > DAMNING_LEAD:
            planes[FINAL, label] = max(planes[FINAL, label], planes[PLAIN, safe] + SAFE_LEAN + NARROW_LEAD)
    first, end = cell_range(remembered)
    for place in range(first, end):
        label = cells[place]["label"]
        planes[MEMORY, label] = cells[place]["weight"] / STEP_ONE
        planes[FINAL, label] += planes[MEMORY, label]


@leaf
def _score_tile(
    cells: Records,
    classes: Ints,
    settings: Ints,
    offsets: Ints,
    keys: Ints,
    counts: Ints,
    remembered: Ints,
    by_label: SmallFloats,
    by_term: SmallFloats,
    sums: Floats,
    scores: Floats,
) -> None:
    safe, taught = settings[SAFE_LABEL], 0
    for label in range(len(classes)):
        taught += classes[label, LESSONS] > 0
    guarded = safe >= 0 and classes[safe, LESSONS] > 0
    for document in range(len(scores)):
        start, end, planes = offsets[document], offsets[document + 1], scores[document]
        fields = count_field_terms(keys[start:end])
        _finish_weights(keys[start:end], counts[start:end], fields, by_term[WEIGHT, start - offsets[0] :])
        has_passages = guarded and end - start - fields > PASSAGE_BLOCKS * BLOCK_TERMS
        block_terms = _block_terms(keys[start:end]) if has_passages else end - start
        rows = _sum_blocks(by_label, by_term, start - offsets[0], fields, end - offsets[0], block_terms, sums)
        _score_blocks(sums, 0, rows, classes, taught, settings, planes[PLAIN])
        for label in range(len(classes)):
            planes[MEMORY, label], planes[PASSAGE_LEAD, label] = 0, UNTAUGHT
        if has_passages:
            _find_passages(sums, rows, fields, block_terms, classes, taught, settings, planes)
        _finish_scores(cells, remembered[document], safe, planes)


@compiled
def score(
    slots: Ints, cells: Records, classes: Ints, settings: Ints, offsets: Ints, keys: Ints, counts: Ints
) -> tuple[Floats, SmallFloats, SmallFloats]:
    """Scores by document, plane and label; and, of use for a single document, what `weigh_terms` found."""
    documents, labels, longest = len(offsets) - 1, len(classes), 0
    fingerprints, remembered = np.empty(documents, np.int64), np.empty(documents, np.int64)
    for document in range(documents):
        fingerprints[document] = fingerprint(keys, counts, offsets[document], offsets[document + 1])
        longest = max(longest, offsets[document + 1] - offsets[document])
    find_blocks(slots, cells, fingerprints, remembered)

    width = max(longest, min(_TILE_CELLS // labels, offsets[documents] - offsets[0]))
    by_label = np.empty((LABEL_PLANES, labels, width), np.float32)
    by_term, blocks = np.empty((TERM_ROWS, width), np.float32), np.empty(width, np.int64)
    sums = np.empty((longest // BLOCK_TERMS + 2, _LABEL_SUMS + 2 * labels))
    scores = np.empty((documents, SCORE_PLANES, labels))
    first = 0
    while first < documents:
        end = first + 1
        while end < documents and offsets[end + 1] - offsets[first] <= width:
            end += 1
        tile_keys = keys[offsets[first] : offsets[end]]
        find_blocks(slots, cells, tile_keys, blocks)
        weigh_terms(cells, classes, blocks[: len(tile_keys)], settings[MIN_DOCUMENTS], by_label, by_term)
        _score_tile(
            cells,
            classes,
            settings,
            offsets[first:],
            keys,
            counts,
            remembered[first:],
            by_label,
            by_term,
            sums,
            scores[first:end],
        )
        first = end
    return scores, by_label, by_term
