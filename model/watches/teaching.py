"""Turns a labelled story into the contribution that corrects a watch."""

import numpy as np

from gampo.model.arrays import Floats, Ints
from gampo.model.contribution import DAMPED
from gampo.model.interface import Example
from gampo.model.streaming import encode
from gampo.model.watches import scoring
from gampo.model.watches.background import Background, Stories
from gampo.model.watches.definition import RELEVANT, WATCH_LABELS
from gampo.model.watches.lookup import ABSENT, find_rows
from gampo.model.watches.sums import DOCUMENTS, OF_IRRELEVANT, Sums

# A lesson aims to put its story this far on the right side of zero. Terms below their floor can make it fall
# short, and then the step is enlarged until the story is at least MIN_LEAD there.
MARGIN = 0.75
MIN_LEAD = 0.4
MAX_ENLARGEMENTS = 4
# Relevant lessons aim further while the background is mostly imagined, or a watch would start too narrow.
UNCERTAIN_MARGIN = 0.15

# Corrections favour rare words, by a power of their probability. Many people report only wrong alerts; the
# more one-sided the lessons, the more blame falls on rare words, or the watch's own subject would sink too.
CREDIT_FOCUS = 0.15
BLAME_FOCUS = 1.5
RELEVANT_COUNTERWEIGHT = 3
# "Irrelevant" blames the rest of a story far more than the words that the query asks for.
QUERY_WORD_BLAME = 0.01


def _shares(sums: Sums, background: Background, story: Stories, label: str, query_words: Ints) -> Floats:
    """How a lesson's correction is divided among the story's terms."""
    commonness = background.probabilities[story.background_rows] / background.probabilities[ABSENT]
    if label == RELEVANT:
        shares = story.weights**2 * commonness**-CREDIT_FOCUS
    else:
        one_sidedness = sums.irrelevant / (sums.irrelevant + 1 + RELEVANT_COUNTERWEIGHT * sums.relevant)
        blame = np.where(np.isin(story.keys, query_words), QUERY_WORD_BLAME, 1)
        # Words that were blamed before are more likely to be the watch's subject than this story's fault.
        rows = find_rows(*sums.terms, story.keys)
        commonness[rows != ABSENT] += sums.rows[rows[rows != ABSENT], OF_IRRELEVANT + DOCUMENTS]
        shares = story.weights * blame * commonness ** -(BLAME_FOCUS * one_sidedness**2)
    return np.asarray(shares / shares.max(initial=0))


def contribution(
    sums: Sums, background: Background, example: Example, selects: bool, query_words: Ints
) -> bytes:
    story, first = background.read([example.document]), np.zeros(1, np.int64)
    shares = _shares(sums, background, story, example.label, query_words)
    label, steps = WATCH_LABELS.index(example.label), np.zeros(len(WATCH_LABELS))
    # Verdicts are unknown here and the bar will move, so a lesson is sized for the hardest start to overcome.
    if example.label == RELEVANT:
        sign, start = 1, -scoring.bar(background, selects)
        margin = MARGIN + UNCERTAIN_MARGIN * background.prior_share
    else:
        sign, margin = -1, MARGIN
        start = scoring.HEAD_START + scoring.STRENGTH_WEIGHT if selects else -scoring.BAR

    def lead(taught: Sums) -> float:
        return float(sign * (start + scoring.score(background, story, first, [(taught, first)]).scores[0]))

    def encoded() -> bytes:
        return encode(DAMPED, label, steps, story.keys, story.counts, shares).tobytes()

    reached = lead(sums)
    for _ in range(1 + MAX_ENLARGEMENTS if len(shares) else 0):
        steps[label] += max(0, margin - reached) / (shares @ story.weights)
        if reached >= MIN_LEAD or (reached := lead(sums.plus(Sums.of([encoded()])))) >= MIN_LEAD:
            break
    return encoded()
