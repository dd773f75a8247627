"""How the default model learns: each lesson's step of the correction, and its memory of the message."""

import numpy as np

from gampo.model.arrays import Bytes, Floats, Ints, Records, SmallFloats, signed
from gampo.model.calibration import UNTAUGHT, lead_bin, leader, record_verdict
from gampo.model.compiler import compiled, leaf
from gampo.model.contribution import DAMPED, LEAD_BINS, RIGHT, STEP_ONE, WRONG, fingerprint, header_at, write
from gampo.model.evidence import WEIGHT
from gampo.model.scoring import (
    FINAL,
    IDLE_SQUARES,
    PASSAGE_END,
    PASSAGE_LEAD,
    PASSAGE_START,
    PLAIN,
    SAFE_LABEL,
    USE_CORRECTION,
    score,
)
from gampo.model.statistics import accumulate, add_memory, has_room

# A step takes the lesson's label most of the way to this lead over its closest rivals.
MARGIN = 2.0
STEP_SIZE = 0.9
MAX_RIVALS = 3
# A passage of a safe message that leads the safe label by more than this takes a step of its own.
TOLERATED_PASSAGE_LEAD = 0.2

# Lessons that contradict a lead above this one show how often labels are wrong.
CONFIDENT_LEAD = 1.2
NOISE_PRIOR_LESSONS = 20
# When more than this share contradict the model, people are reporting its mistakes, not making their own.
MAX_NOISE = 1 / 3
LOG_ODDS_PER_LEAD = 2.0
MIN_TRUST = 0.05

# A message whose label led by less than the first is remembered with at least the second.
SHAKY_LEAD = 1.0
REMEMBERED_LEAD = 3.0
_MAX_MEMORY = 0xFFFFFFFF

# What to do with a lesson: size its step, remember it if it was shaky, or do that also if it is shaky now.
LEARN, REMEMBER, REVIEW = range(3)


@leaf
def _lead_of(label: int, scores: Floats) -> float:
    rival = UNTAUGHT
    for other in range(len(scores)):
        if other != label:
            rival = max(rival, scores[other])
    return float(scores[label] - rival)


@leaf
def _trust(outcomes: Ints, lead: float) -> float:
    """The probability that a label is right, given its lead and how often such lessons have been wrong."""
    wrong = right = 0
    for index in range(lead_bin(CONFIDENT_LEAD), LEAD_BINS):
        wrong, right = wrong + outcomes[index, WRONG], right + outcomes[index, RIGHT]
    if not 1 < wrong < MAX_NOISE * (wrong + right):
        return 1.0
    noise = (wrong - 1) / (wrong + right + NOISE_PRIOR_LESSONS)
    return float(max(MIN_TRUST, 1 / (1 + noise * np.exp(-LOG_ODDS_PER_LEAD * lead))))


@leaf
def _size_steps(label: int, scores: Floats, trust: float, steps: Floats) -> None:
    """The least change that lowers the closest rivals to one level and raises the label MARGIN above it."""
    own = scores[label]
    if own == UNTAUGHT:
        own = scores[leader(scores)[0]]
    level = own - MARGIN
    for rivals in range(1, MAX_RIVALS + 1):
        closest = -1
        for other in range(len(scores)):
            to_beat = level if closest < 0 else scores[closest]
            if other != label and not steps[other] and scores[other] > to_beat:
                closest = other
        if closest < 0:
            break
        steps[closest] = 1
        level += (scores[closest] - level) / (rivals + 1)
    for other in range(len(scores)):
        if other != label and steps[other]:
            steps[other] = STEP_SIZE * trust * (level - scores[other])
            steps[label] -= steps[other]


@leaf
def _add_direction(term_weights: SmallFloats, size: float, direction: Floats) -> None:
    """Adds the weights, scaled as in scoring, `size` times."""
    squares = IDLE_SQUARES
    for term in range(len(term_weights)):
        squares += term_weights[term] * term_weights[term]
    scale = size / np.sqrt(squares)
    for term in range(len(term_weights)):
        direction[term] += term_weights[term] * scale


@leaf
def _correct(
    label: int,
    planes: Floats,
    term_weights: SmallFloats,
    safe: int,
    outcomes: Ints,
    steps: Floats,
    direction: Floats,
) -> None:
    """Fills in a step for each label and the direction, a weight for each term, that they all take."""
    plain = planes[PLAIN]
    trust = _trust(outcomes, _lead_of(label, plain) if plain[label] > UNTAUGHT else 0.0)
    _size_steps(label, plain, trust, steps)

    rival, passage_share = leader(planes[PASSAGE_LEAD])[0], 0.0
    excess = planes[PASSAGE_LEAD, rival] - TOLERATED_PASSAGE_LEAD
    if label == safe and excess > 0:
        size = trust * excess / 2
        start, end = int(planes[PASSAGE_START, rival]), int(planes[PASSAGE_END, rival])
        steps[label], steps[rival] = steps[label] + size, steps[rival] - size
        passage_share = size / steps[label]
        _add_direction(term_weights[start:end], passage_share, direction[start:])
    _add_direction(term_weights, 1 - passage_share, direction)


@compiled
def teach(
    slots: Ints,
    cells: Records,
    ledger: Ints,
    classes: Ints,
    outcomes: Ints,
    settings: Ints,
    offsets: Ints,
    keys: Ints,
    counts: Ints,
    labels: Ints,
    calibrates: Ints,
    plan: Ints,
    data: Bytes,
    places: Ints,
) -> tuple[int, int, int]:
    """Follows the plan's (lesson, action) rows until room runs out, and answers as `accumulate` does.

    A lesson's row of `places` has where its contribution starts in `data`, its length while it is in the
    model, and whether its label was shaky.
    """
    for done in range(len(plan)):
        lesson, action = plan[done, 0], plan[done, 1]
        label, start, end = labels[lesson], offsets[lesson], offsets[lesson + 1]
        own, length, shaky = data[places[lesson, 0] :], places[lesson, 1], places[lesson, 2]
        if action == REMEMBER and not shaky:
            continue
        if action == LEARN:
            _, new_terms, new_cells = accumulate(
                slots, cells, ledger, classes, outcomes, own[:length], signed(-1)
            )
            if new_cells:
                return done, new_terms, new_cells
            places[lesson, 1] = 0
        scores, _, by_term = score(
            slots, cells, classes, settings, offsets[lesson : lesson + 2], keys, counts
        )
        planes = scores[0]
        lead = _lead_of(label, planes[FINAL])

        if action == LEARN:
            steps, weights = np.zeros(len(classes)), np.zeros(end - start)
            if settings[USE_CORRECTION]:
                history = outcomes[calibrates[lesson]]
                _correct(label, planes, by_term[WEIGHT], settings[SAFE_LABEL], history, steps, weights)
            length = write(own, DAMPED, label, steps, keys[start:end], counts[start:end], weights)
            record_verdict(header_at(own, 0), planes[FINAL], calibrates[lesson])
            _, new_terms, new_cells = accumulate(
                slots, cells, ledger, classes, outcomes, own[:length], signed(1)
            )
            if new_cells:
                return done, new_terms, new_cells
            places[lesson, 1], places[lesson, 2] = length, lead < SHAKY_LEAD
        elif settings[USE_CORRECTION] and lead < (REMEMBERED_LEAD if shaky else SHAKY_LEAD):
            if not has_room(slots, cells, ledger, 1, len(classes)):
                return done, 1, len(classes)
            memory = int(min((REMEMBERED_LEAD - lead) * STEP_ONE, _MAX_MEMORY))
            header_at(own, 0)[0]["memory"] = memory
            add_memory(slots, cells, ledger, fingerprint(keys, counts, start, end), label, memory)
    return len(plan), 0, 0
