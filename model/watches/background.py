"""What ordinary stories look like, and so how much each term of a story should weigh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Floats, Ints
from gampo.model.compiler import compiled
from gampo.model.text.keys import FAMILY_MASK, FINGERPRINT, LITERAL, PAIR
from gampo.model.watches.lookup import find_rows, grouped, places_in, sums_by
from gampo.model.watches.stems import COMMON, EVERYDAY
from gampo.model.watches.terms import Terms, stored_terms

# So slight that it sways nothing, until a profile gives it a weight in order to decide that one story.
FINGERPRINT_WEIGHT = 2.0**-20


class Stories(NamedTuple):
    """Story i has the terms from `offsets[i]` to `offsets[i + 1]`. `rows` are the background's."""

    offsets: Ints
    keys: Ints
    weights: Floats
    rows: Ints

    @property
    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Ints:
        """The story of each term."""
        return np.arange(len(self.offsets) - 1).repeat(self.sizes)

    def sums(self, values: Floats) -> Floats:
        """By story, of a value for each term."""
        return sums_by(self.owners, values, len(self.offsets) - 1)

    def picked(self, chosen: Ints) -> "Stories":
        terms, sizes = places_in(self.offsets, chosen)
        return Stories(
            np.append(0, np.cumsum(sizes)), self.keys[terms], self.weights[terms], self.rows[terms]
        )


class _Postings(NamedTuple):
    """The term in row r is in the stories from `offsets[r]` to `offsets[r + 1]`."""

    offsets: Ints
    stories: Ints
    weights: Floats


@compiled
def _weigh(terms: Terms, rows: Ints, documents: Ints, rarities: Floats) -> Floats:
    weights = np.empty(len(rows))
    for story in range(len(terms.offsets) - 1):
        first, end, squares = terms.offsets[story], terms.offsets[story + 1], tuning.IDLE_STORY_SQUARES
        for term in range(first, end):
            rarity = rarities[terms.keys[term] & FAMILY_MASK, documents[rows[term]]]
            weights[term] = terms.prominences[term] * rarity
            squares += weights[term] * weights[term]
        scale = (tuning.USUAL_LENGTH**2 / squares) ** tuning.LENGTH_POWER / tuning.USUAL_LENGTH
        for term in range(first, end):
            is_fingerprint = terms.keys[term] & FAMILY_MASK == FINGERPRINT
            weights[term] = FINGERPRINT_WEIGHT if is_fingerprint else weights[term] * scale
    return weights


@compiled
def _scores(postings: _Postings, rows: Ints, weights: Floats, size: int) -> Floats:
    scores = np.zeros(size)
    for term, row in enumerate(rows):
        # For an ABSENT row this runs from the last offset to the first, which is no range at all.
        for place in range(postings.offsets[row], postings.offsets[row + 1]):
            scores[postings.stories[place]] += weights[term] * postings.weights[place]
    return scores


def _rarities(size: int) -> Floats:
    """By a term's family, and by how many of the sample's stories have it."""
    priors, shares = np.full(FAMILY_MASK + 1, tuning.WORD_PROBABILITY), np.ones(FAMILY_MASK + 1)
    priors[[COMMON, EVERYDAY]] = tuning.COMMON_PROBABILITY, tuning.EVERYDAY_PROBABILITY
    shares[[LITERAL, PAIR, FINGERPRINT]] = tuning.NUMBER_WEIGHT, tuning.STEM_PAIR_WEIGHT, 0
    stories = np.arange(size + 1) + tuning.PRIOR_STORIES * priors[:, None]
    return np.asarray(shares[:, None] * np.log((size + tuning.PRIOR_STORIES) / stories))


class Background:
    """A sample of the stream on top of the prior. It never changes; another sample makes a new one."""

    def __init__(self, contributions: Sequence[bytes]) -> None:
        terms, self.size = stored_terms(contributions)[0], len(contributions)
        self.prior_share = tuning.PRIOR_STORIES / (tuning.PRIOR_STORIES + self.size)
        order = np.argsort(terms.keys)
        self._keys, offsets = grouped(terms.keys[order])
        self._rarities = _rarities(self.size)
        # The last entries of these two serve terms outside the sample, whose row is ABSENT.
        self.documents = np.append(np.diff(offsets), 0)
        self.stories = self.weigh(terms)
        self.means = sums_by(self.stories.rows, self.stories.weights, len(offsets)) / max(1, self.size)
        self._postings = _Postings(offsets, self.stories.owners[order], self.stories.weights[order])

    def weigh(self, terms: Terms) -> Stories:
        rows = find_rows(self._keys, terms.keys)
        return Stories(terms.offsets, terms.keys, _weigh(terms, rows, self.documents, self._rarities), rows)

    def scores(self, rows: Ints, weights: Floats) -> Floats:
        """Of each story in the sample, for these weights of terms."""
        return _scores(self._postings, rows, weights, self.size)
