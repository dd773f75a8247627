"""The profiles of all watches in one inverted index, so that a story costs a pass over its own terms."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Flags, Floats, Ints, Records, SmallFloats
from gampo.model.compiler import compiled, prefetch
from gampo.model.text.keys import LITERAL, WORD, family_set, is_in
from gampo.model.watches.background import Stories
from gampo.model.watches.lookup import ABSENT, SortedKeys, find_rows, grouped
from gampo.model.watches.profile import Profile

NAMED_TERMS = 3
# Changed watches wait in a small index of their own, so that a lesson does not rebuild the whole.
MAX_RECENT_WATCHES = 32

POSTING = np.dtype([("watch", "i4"), ("weight", "f4")])
_NAMED_FAMILIES = family_set(WORD, LITERAL)
# The first pass adds in single precision, and only proposes.
_ROUNDING = 1e-3


class Learnt(NamedTuple):
    """For each pair of a story and a watch: the sum, and the terms that added most or else ABSENT."""

    sums: Floats
    heaviest: Ints


class _Segment(NamedTuple):
    terms: SortedKeys
    offsets: Ints  # of each term's postings
    postings: Records
    holds: Flags  # by watch

    def updated(self, changed: Mapping[int, Profile | None]) -> "_Segment":
        holds = self.holds.copy()
        holds[list(changed)] = False
        is_live = holds[self.postings["watch"]]
        added = {watch: profile for watch, profile in changed.items() if profile}
        holds[list(added)] = True
        keys = np.concatenate(
            [self.terms.keys.repeat(np.diff(self.offsets))[is_live], *(it.keys for it in added.values())]
        )
        new = np.empty(len(keys) - np.count_nonzero(is_live), POSTING)
        new["watch"] = np.repeat(list(added), [len(it.keys) for it in added.values()])
        new["weight"] = np.concatenate([np.zeros(0), *(it.weights for it in added.values())])
        # A stable sort is quick on runs that are already in order.
        order = np.argsort(keys, kind="stable")
        postings = np.concatenate([self.postings[is_live], new])[order]
        return _Segment(*grouped(keys[order]), postings, holds)


@compiled
def _passing(stories: Stories, segment: _Segment, gates: SmallFloats) -> Ints:
    (offsets, keys, weights, _), (known, posting_offsets, postings, _) = stories, segment
    pairs, totals, rows = [0], np.zeros(len(gates), np.float32), find_rows(known, keys)
    # For an ABSENT row this runs from the last offset to the first, which is no range at all.
    firsts, ends = posting_offsets[rows], posting_offsets[rows + 1]
    for story in range(len(offsets) - 1):
        for term in range(offsets[story], offsets[story + 1]):
            prefetch(postings, firsts[term])
        for term in range(offsets[story], offsets[story + 1]):
            weight = np.float32(weights[term])
            for place in range(np.uint64(firsts[term]), np.uint64(ends[term])):
                totals[np.uint32(postings[place]["watch"])] += weight * postings[place]["weight"]
        for watch in range(len(gates)):
            if totals[watch] > gates[watch]:
                pairs.append(story * len(gates) + watch)
        totals[:] = 0
    return np.array(pairs)[1:]


@compiled
def _add_up(stories: Stories, segment: _Segment, chosen: Ints, watches: Ints, learnt: Learnt) -> None:
    (offsets, keys, weights, _), (known, posting_offsets, postings, holds), (sums, heaviest) = (
        stories,
        segment,
        learnt,
    )
    pair_of, shares, end = np.full(len(holds), -1, np.int32), np.zeros((len(chosen), NAMED_TERMS)), 0
    while end < len(chosen):
        first, story, is_needed = end, chosen[end], False
        while end < len(chosen) and chosen[end] == story:
            if holds[watches[end]]:
                pair_of[watches[end]], is_needed = end, True
            end += 1
        if not is_needed:
            continue
        for term, row in enumerate(
            find_rows(known, keys[offsets[story] : offsets[story + 1]]), offsets[story]
        ):
            for place in range(np.uint64(posting_offsets[row]), np.uint64(posting_offsets[row + 1])):
                pair = pair_of[np.uint32(postings[place]["watch"])]
                if pair >= first:
                    share, named = weights[term] * postings[place]["weight"], term
                    sums[pair] += share
                    for rank in range(NAMED_TERMS if is_in(_NAMED_FAMILIES, keys[term]) else 0):
                        if share > shares[pair, rank]:
                            shares[pair, rank], share = share, shares[pair, rank]
                            heaviest[pair, rank], named = named, heaviest[pair, rank]


class ProfileIndex:
    """For watches numbered below `capacity`."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        none = np.zeros(capacity, np.bool_)
        self._empty = _Segment(*grouped(np.zeros(0, np.int64)), np.zeros(0, POSTING), none)
        self._settled = self._recent = self._empty.updated({})
        self._recent_profiles: dict[int, Profile | None] = {}

    def update(self, changed: Mapping[int, Profile | None]) -> None:
        self._recent_profiles |= changed
        if len(self._recent_profiles) > MAX_RECENT_WATCHES:
            self._settled = self._settled.updated(self._recent_profiles)
            self._recent_profiles = {}
        self._settled.holds[list(self._recent_profiles)] = False
        self._recent = self._empty.updated(self._recent_profiles)

    def candidates(self, stories: Stories, bars: Floats) -> tuple[Ints, Ints]:
        """Stories, and beside each a watch whose sum might be above its bar."""
        gates = [
            np.where(it.holds, bars - _ROUNDING, np.inf).astype(np.float32)
            for it in (self._settled, self._recent)
        ]
        pairs = [
            _passing(stories, segment, own)
            for segment, own in zip((self._settled, self._recent), gates, strict=True)
            if np.isfinite(own).any()
        ]
        return np.divmod(np.concatenate([np.zeros(0, np.int64), *pairs]), self.capacity)

    def learnt(self, stories: Stories, chosen: Ints, watches: Ints) -> Learnt:
        """The pairs are in order of story."""
        learnt = Learnt(np.zeros(len(chosen)), np.full((len(chosen), NAMED_TERMS), ABSENT))
        for segment in (self._settled, self._recent):
            _add_up(stories, segment, chosen, watches, learnt)
        return learnt
