"""What a watch is about: the terms that its relevant stories share, and how much of them a story needs."""

from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Floats, Ints
from gampo.model.text.counting import number_keys
from gampo.model.watches.background import Background, Stories
from gampo.model.watches.lookup import sums_by

# Lighter terms add next to nothing to the background's scores, and most of the work.
_LIGHTEST_SCORED = 0.01
_TINY = 1e-9


class Evidence(NamedTuple):
    """Stories, and for each how much its weights count, and as how many stories it counts."""

    stories: Stories
    masses: Floats
    presences: Floats


class Subject(NamedTuple):
    """Weights for terms, under which a story at the bar scores 1."""

    keys: Ints
    rows: Ints
    weights: Floats
    # Of each relevant lesson, as if it were not among them; and of each story in the background.
    held_out_scores: Floats
    background_scores: Floats


def _emphasised(surpluses: Floats, presences: Floats) -> Floats:
    return np.maximum(surpluses, 0) ** tuning.SURPLUS_POWER * np.maximum(presences, 0) ** tuning.SHARING_POWER


def _bar(
    held_out: Floats, ordinary: Floats, irrelevant: int, background: Background, is_described: bool
) -> float:
    """Higher if ordinary stories score high or are little known, and if the relevant ones score high."""
    relevant = len(held_out)
    confidence = relevant / (relevant + tuning.HALF_CONFIDENT_LESSONS)
    spread = np.sqrt(ordinary @ ordinary / (len(ordinary) + 1)) + tuning.LEAST_SPREAD
    likeness = held_out.sum() / max(1, relevant) + tuning.LEAST_LIKENESS
    uncertainty = min(background.prior_share, tuning.MAX_DESCRIBED_UNCERTAINTY if is_described else 1)
    lift = tuning.UNCERTAIN_LIFT * uncertainty - tuning.DESCRIBED_EASE * is_described * (1 - confidence)
    # The irrelevant lessons push their own likes down, so the bar has less to do.
    lift -= tuning.TAUGHT_EASE * irrelevant / (irrelevant + relevant + tuning.HALF_EASE_LESSONS)
    return float(
        tuning.BAR
        * (spread / tuning.USUAL_SPREAD) ** tuning.SPREAD_POWER
        * (likeness / tuning.USUAL_LIKENESS) ** (tuning.LIKENESS_POWER * confidence)
        * np.exp(lift)
    )


def _subject(parts: list[Evidence], irrelevant: int, background: Background, is_described: bool) -> Subject:
    """The first part is the relevant lessons."""
    keys, rows = (np.concatenate([getattr(it.stories, name) for it in parts]) for name in ("keys", "rows"))
    numbers, firsts = number_keys(keys)
    masses = np.concatenate([it.stories.weights * it.masses.repeat(it.stories.sizes) for it in parts])
    presences = sums_by(numbers, np.concatenate([it.presences.repeat(it.stories.sizes) for it in parts]))
    expected = (
        tuning.ORDINARY_SHARE * sum(it.presences.sum() for it in parts) * background.means[rows[firsts]]
    )
    surpluses = sums_by(numbers, masses) - expected
    weights = _emphasised(surpluses, presences)
    squares = weights @ weights + _TINY

    relevant = parts[0].stories
    own = numbers[: len(relevant.keys)]
    without = _emphasised(surpluses[own] - relevant.weights, presences[own] - 1)
    sums, lost = relevant.sums(without * relevant.weights), relevant.sums(weights[own] ** 2 - without**2)
    held_out = sums / np.sqrt(np.maximum(squares - lost, _TINY))

    weights = weights / np.sqrt(squares)
    heavy = np.flatnonzero(weights > _LIGHTEST_SCORED)
    ordinary = background.scores(rows[firsts[heavy]], weights[heavy])
    bar = _bar(held_out, ordinary, irrelevant, background, is_described)
    return Subject(keys[firsts], rows[firsts], weights / bar, held_out / bar, ordinary / bar)


def nearest(scores: Floats, most: int, above: float) -> Ints:
    candidates = np.flatnonzero(scores > above)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:most]]


def find_subject(relevant: Stories, seeds: Stories, irrelevant: int, background: Background) -> Subject:
    """`seeds` are the description and the query's words, either of which may be empty."""
    lengths = np.sqrt(seeds.sums(seeds.weights**2)) + _TINY
    ones, (is_described, has_query) = np.ones(len(relevant.sizes)), (seeds.sizes > 0).tolist()
    parts = [
        Evidence(relevant, ones, ones),
        Evidence(
            seeds, np.array(tuning.SEED_MASSES) / lengths, np.where(seeds.sizes, tuning.SEED_PRESENCE, 0)
        ),
    ]
    subject = _subject(parts, irrelevant, background, is_described)
    # Stories of the background that look relevant lend the words that a few examples lack.
    lent = nearest(subject.background_scores, tuning.MAX_LENDERS, tuning.LENDING_SCORES[0])
    if has_query or not len(lent):
        return subject
    shares = np.interp(subject.background_scores[lent], tuning.LENDING_SCORES, (0, 1))
    shares *= tuning.HALF_LENDING_LESSONS / (tuning.HALF_LENDING_LESSONS + len(ones))
    parts.append(
        Evidence(background.stories.picked(lent), tuning.LENT_MASS * shares, tuning.LENT_PRESENCE * shares)
    )
    return _subject(parts, irrelevant, background, is_described)
