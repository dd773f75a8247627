"""Fits a watch: its subject, corrected so that each lesson falls on its own side of zero."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Flags, Floats, Ints
from gampo.model.compiler import compiled
from gampo.model.core.contribution import RIGHT
from gampo.model.text.counting import number_keys
from gampo.model.text.keys import FAMILY_MASK, PAIR
from gampo.model.watches.background import FINGERPRINT_WEIGHT, Background, Stories
from gampo.model.watches.definition import RELEVANT, USUAL_SENSITIVITY, WATCH_LABELS
from gampo.model.watches.lookup import sums_by
from gampo.model.watches.subject import find_subject, nearest
from gampo.model.watches.terms import Terms, stored_terms

# A lesson's outcome, if the watch's query and label select its story.
SELECTED = RIGHT
# Places in the tuned margins and costs.
_RELEVANT, _RIVAL = WATCH_LABELS.index(RELEVANT), len(WATCH_LABELS)


class Profile(NamedTuple):
    """A story scores the sum of its terms' weights, plus one start if it is selected and the other if not."""

    keys: Ints
    weights: Floats
    selected_start: float
    other_start: float
    # Whether a relevant story was not selected; whether, beside relevant ones, a selected one was not.
    has_missed: bool
    has_erred: bool


class _Problem(NamedTuple):
    """A soft-margin SVM with squared loss, whose scores begin at `starts`. One row for each story."""

    offsets: Ints
    terms: Ints
    values: Floats
    signs: Floats
    starts: Floats
    margins: Floats
    costs: Floats
    # A selected story has one more feature, of this value.
    biases: Floats


@compiled
def _solve(problem: _Problem, freedoms: Floats) -> tuple[Floats, float]:
    """By dual coordinate descent. A term's freedom is the variance of its weight before any lesson."""
    offsets, terms, values, signs, starts, margins, costs, biases = problem
    weights, steps, bias = np.zeros(len(freedoms)), np.zeros(len(signs)), 0.0
    for _ in range(tuning.FITTING_PASSES):
        for row in range(len(signs)):
            score, squares, slack = starts[row] + bias * biases[row], biases[row] ** 2, 0.5 / costs[row]
            for place in range(offsets[row], offsets[row + 1]):
                score += weights[terms[place]] * values[place]
                squares += freedoms[terms[place]] * values[place] ** 2
            change = max(
                -steps[row], (margins[row] - signs[row] * score - slack * steps[row]) / (squares + slack)
            )
            steps[row], bias = steps[row] + change, bias + signs[row] * change * biases[row]
            for place in range(offsets[row], offsets[row + 1] if change else 0):
                weights[terms[place]] += signs[row] * change * freedoms[terms[place]] * values[place]
    return weights, bias


def _pins(
    lessons: Stories, terms: Ints, is_relevant: Flags, weights: Floats, starts: Sequence[float]
) -> Floats:
    """Weights for fingerprints that put each lesson's own story on its side, whichever its start."""
    told = lessons.sizes > 0
    fingerprints, scores = (
        terms[lessons.offsets[1:][told] - 1],
        lessons.sums(lessons.weights * weights[terms])[told],
    )
    # Of stories that differ in nothing that a watch reads, the more frequent label counts.
    sides = np.sign(sums_by(fingerprints, np.where(is_relevant[told], 1.0, -1.0), len(weights)))[fingerprints]
    worst = scores + np.where(sides > 0, min(starts), max(starts) + tuning.STRENGTH_WEIGHT)
    pins = np.zeros(len(weights))
    pins[fingerprints] = sides * np.maximum(0, tuning.LEAST_LEAD - sides * worst) / FINGERPRINT_WEIGHT
    return pins


def _freedoms(keys: Ints, seeded: list[Ints], shares: Floats, irrelevant: int, support: int) -> Floats:
    """`seeded` are the terms of the description and of the query, and `shares` those of the background."""
    # Many people report only wrong alerts. The more one-sided the lessons, the more rare words are blamed.
    one_sidedness = (irrelevant / (irrelevant + 1 + tuning.RELEVANT_COUNTERWEIGHT * support)) ** 2
    freedoms = np.where(keys & FAMILY_MASK == PAIR, tuning.PAIR_FREEDOM, 1.0)
    freedoms[seeded[0]] = tuning.DESCRIBED_FREEDOM
    # One story about port wine should not switch off "port".
    freedoms[seeded[1]] = tuning.QUERIED_FREEDOM * (1 - one_sidedness)
    return freedoms / (1 + tuning.BLAME_FOCUS * one_sidedness * irrelevant * shares) ** 2


def _problem(
    lessons: Stories, rivals: Stories, terms: Ints, is_relevant: Flags, starts: Floats, biases: Floats
) -> _Problem:
    """`terms` and `starts` are those of the lessons and then of the rivals."""
    kinds = np.append(is_relevant, np.full(len(rivals.sizes), _RIVAL))
    return _Problem(
        np.append(lessons.offsets, lessons.offsets[-1] + rivals.offsets[1:]),
        terms,
        np.append(lessons.weights, rivals.weights),
        np.where(kinds == _RELEVANT, 1.0, -1.0),
        starts,
        np.take(tuning.WATCH_MARGINS, kinds),
        np.take(tuning.WATCH_COSTS, kinds),
        np.append(biases, np.zeros(len(rivals.sizes))),
    )


def fit(
    contributions: Sequence[bytes],
    seed_terms: Terms,
    background: Background,
    selects: bool,
    sensitivity: float,
) -> Profile:
    """`seed_terms` are those of the description and of the query's words."""
    stored, labels, outcomes = stored_terms(contributions)
    lessons, seeds = background.weigh(stored), background.weigh(seed_terms)
    is_relevant, is_selected = labels == _RELEVANT, (outcomes == SELECTED) & selects
    relevant, irrelevant = int(is_relevant.sum()), int((~is_relevant).sum())
    subject = find_subject(lessons.picked(np.flatnonzero(is_relevant)), seeds, irrelevant, background)
    # The ordinary stories that come closest are weak evidence of what is irrelevant.
    closest = nearest(subject.background_scores, tuning.RIVAL_STORIES if relevant else 0, 0)
    rivals = background.stories.picked(closest)

    # From here on, a term is its number among all of these.
    parts = lessons, rivals, seeds, subject
    keys, rows = np.concatenate([it.keys for it in parts]), np.concatenate([it.rows for it in parts])
    numbers, firsts = number_keys(keys)
    keys, shares = keys[firsts], background.documents[rows[firsts]] / (background.size + tuning.PRIOR_STORIES)
    of_lessons, _, of_seeds, of_subject = np.split(numbers, np.cumsum([len(it.keys) for it in parts[:-1]]))
    weights, scale = np.zeros(len(keys)), tuning.SUBJECT_SCALES[selects]
    weights[of_subject] = scale * subject.weights

    other_start = -scale - tuning.UNSELECTED_BAR * selects
    starts = lessons.sums(lessons.weights * weights[of_lessons])
    starts[is_relevant] = scale * subject.held_out_scores
    starts += np.where(is_selected, tuning.HEAD_START, other_start)
    starts = np.append(starts, scale * subject.background_scores[closest] + other_start)
    # Wrong alerts alone say nothing of the query as a whole.
    bias_value = tuning.SELECTED_BIAS * relevant / (relevant + tuning.HALF_BIAS_LESSONS)
    support = relevant + (0 if selects else int(np.count_nonzero(seeds.sizes)))
    correction, bias = _solve(
        _problem(lessons, rivals, numbers, is_relevant, starts, np.where(is_selected, bias_value, 0)),
        _freedoms(keys, np.split(of_seeds, seeds.offsets[1:2]), shares, irrelevant, support),
    )
    weights += correction
    floors = tuning.LEAST_WEIGHT + tuning.FLOOR_PER_SHARE * np.minimum(tuning.MAX_FLOORED_SHARE, shares)
    weights[np.abs(weights) < floors] = 0

    lean = (sensitivity - USUAL_SENSITIVITY) / USUAL_SENSITIVITY
    selected_start = tuning.HEAD_START + bias * bias_value + lean * tuning.SELECTED_LEAN
    other_start *= tuning.BAR_LEAN**-lean
    weights += _pins(lessons, of_lessons, is_relevant, weights, (selected_start, other_start))
    kept = np.flatnonzero(weights)
    kept = kept[np.argsort(keys[kept])]
    has_missed = bool((is_relevant & ~is_selected).any())
    has_erred = relevant > 0 and bool((~is_relevant & is_selected).any())
    return Profile(keys[kept], weights[kept], selected_start, other_start, has_missed, has_erred)
