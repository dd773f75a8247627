"""Fits a watch: its subject, corrected so that each lesson falls on its own side of zero."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Floats, Ints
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


class Profile(NamedTuple):
    """A story scores the sum of its terms' weights, plus one start if it is selected and the other if not."""

    keys: Ints
    weights: Floats
    selected_start: float
    other_start: float
    # Whether a relevant story was not selected, and whether a selected one was irrelevant.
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
    lessons: Stories, terms: Ints, signs: Floats, scores: Floats, starts: tuple[float, float], size: int
) -> Floats:
    """Weights for fingerprints that put each lesson's own story on its side, selected or not."""
    told = lessons.sizes > 0
    fingerprints, signs, scores = terms[lessons.offsets[1:][told] - 1], signs[told], scores[told]
    # Of stories that differ in nothing that a watch reads, the more frequent label counts.
    sides = np.sign(sums_by(fingerprints, signs, size))[fingerprints]
    worst = scores + np.where(sides > 0, min(starts), max(starts) + tuning.STRENGTH_WEIGHT)
    pins = np.zeros(size)
    pins[fingerprints] = sides * np.maximum(0, tuning.LEAST_LEAD - sides * worst) / FINGERPRINT_WEIGHT
    return pins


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
    is_relevant, is_selected = labels == WATCH_LABELS.index(RELEVANT), (outcomes == SELECTED) & selects
    relevant, irrelevant = int(is_relevant.sum()), int((~is_relevant).sum())
    subject = find_subject(lessons.picked(np.flatnonzero(is_relevant)), seeds, irrelevant, background)
    # The ordinary stories that come closest are weak evidence of what is irrelevant.
    closest = nearest(subject.background_scores, tuning.RIVAL_STORIES if relevant else 0, 0)
    rivals = background.stories.picked(closest)

    parts = lessons, rivals, seeds, subject
    keys, rows = np.concatenate([it.keys for it in parts]), np.concatenate([it.rows for it in parts])
    numbers, firsts = number_keys(keys)
    keys, rows = keys[firsts], rows[firsts]
    of_lessons, _, of_seeds, of_subject = np.split(numbers, np.cumsum([len(it.keys) for it in parts[:-1]]))
    weights, freedoms = np.zeros(len(keys)), np.where(keys & FAMILY_MASK == PAIR, tuning.PAIR_FREEDOM, 1.0)
    scale = tuning.SUBJECT_SCALES[selects]
    weights[of_subject] = scale * subject.weights
    # One story about port wine should not switch off "port".
    of_description, of_query = np.split(of_seeds, seeds.offsets[1:2])
    # Many people report only wrong alerts. The more one-sided the lessons, the more rare words are blamed.
    support = relevant + (0 if selects else np.count_nonzero(seeds.sizes))
    one_sidedness = (irrelevant / (irrelevant + 1 + tuning.RELEVANT_COUNTERWEIGHT * support)) ** 2
    freedoms[of_description], freedoms[of_query] = (
        tuning.DESCRIBED_FREEDOM,
        tuning.QUERIED_FREEDOM * (1 - one_sidedness),
    )
    shares = background.documents[rows] / (background.size + tuning.PRIOR_STORIES)
    freedoms /= (1 + tuning.BLAME_FOCUS * one_sidedness * irrelevant * shares) ** 2

    other_start = -scale - tuning.UNSELECTED_BAR * selects
    starts = lessons.sums(lessons.weights * weights[of_lessons])
    starts[is_relevant] = scale * subject.held_out_scores
    starts += np.where(is_selected, tuning.HEAD_START, other_start)
    # Wrong alerts alone say nothing of the query as a whole.
    bias_value = tuning.SELECTED_BIAS * relevant / (relevant + tuning.HALF_BIAS_LESSONS)
    kinds = np.append(is_relevant, np.full(len(closest), 2))
    problem = _Problem(
        np.append(lessons.offsets, lessons.offsets[-1] + rivals.offsets[1:]),
        numbers,
        np.append(lessons.weights, rivals.weights),
        np.where(kinds == 1, 1.0, -1.0),
        np.append(starts, scale * subject.background_scores[closest] + other_start),
        np.take(tuning.WATCH_MARGINS, kinds),
        np.take(tuning.WATCH_COSTS, kinds),
        np.append(is_selected * bias_value, np.zeros(len(closest))),
    )
    correction, bias = _solve(problem, freedoms)
    weights += correction
    floors = tuning.LEAST_WEIGHT + tuning.FLOOR_PER_SHARE * np.minimum(tuning.MAX_FLOORED_SHARE, shares)
    weights[np.abs(weights) < floors] = 0

    lean = (sensitivity - USUAL_SENSITIVITY) / USUAL_SENSITIVITY
    both = (
        tuning.HEAD_START + bias * bias_value + lean * tuning.SELECTED_LEAN,
        other_start * tuning.BAR_LEAN**-lean,
    )
    weights += _pins(
        lessons,
        of_lessons,
        problem.signs[: len(labels)],
        lessons.sums(lessons.weights * weights[of_lessons]),
        both,
        len(keys),
    )
    kept = np.flatnonzero(weights)
    kept = kept[np.argsort(keys[kept])]
    has_missed, has_erred = (
        (is_relevant & ~is_selected).any(),
        (~is_relevant & is_selected).any() and relevant > 0,
    )
    return Profile(keys[kept], weights[kept], *both, bool(has_missed), bool(has_erred))
