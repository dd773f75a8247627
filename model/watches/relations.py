"""How a story stands to an earlier one, by their sketches.

Copies differ by what was added or cut, and by a word here and there. News differs by what was replaced: a
name, a figure, the lead. In doubt a story is no copy, since a repeat costs less than a lost story.
"""

from functools import lru_cache
from itertools import pairwise
from struct import unpack_from
from typing import Literal

import msgspec

from gampo.model import tuning
from gampo.model.watches.sketches import HASH_BITS, MAX_FIGURES, MAX_NAMES, MAX_PAIRS, Sketch

Relation = Literal["copy", "follows", "unrelated"]

# As in "did not yet approve".
NEGATING_WORDS = 3

_decoder = msgspec.msgpack.Decoder(Sketch)


def _decoded(data: bytes) -> Sketch | None:
    """None for one that is damaged, or of another release."""
    try:
        return _decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        return None


def lookup_keys(data: bytes) -> list[int]:
    """Related stories nearly always share one of these."""
    return [found.headline, found.core, *found.runs] if (found := _decoded(data)) else []


def _hashes(data: bytes) -> tuple[int, ...]:
    return unpack_from(f"<{len(data) // 2}H", data)


def _replaced(first: bytes, second: bytes, capacity: int) -> float:
    """Estimates how many items the smaller of two sets has that the other lacks, from their lowest hashes."""
    both = _hashes(first), _hashes(second)
    known_below = min(each[-1] + 1 if len(each) == capacity else 1 << HASH_BITS for each in both)
    ours, theirs = ({item for item in each if item < known_below} for each in both)
    return (min(len(ours), len(theirs)) - len(ours & theirs)) * (1 << HASH_BITS) / known_below


def _lead_changes(story: Sketch, other: Sketch) -> int:
    """The pairs of words in a story's lead that the other's opening lacks."""
    known = set(pairwise(_hashes(other.opening)))
    return (
        sum(pair not in known for pair in pairwise(_hashes(story.opening)[: story.lead_words]))
        if known
        else 0
    )


def _is_alike(shorter: int, longer: int, replaced: float, has_same_headline: bool) -> bool:
    share, beyond = tuning.SAME_HEADLINE_ALLOWANCE if has_same_headline else tuning.OTHER_HEADLINE_ALLOWANCE
    is_comparable = has_same_headline or shorter >= max(beyond, tuning.MIN_LENGTH_RATIO * longer)
    return is_comparable and replaced <= share * max(0, shorter - beyond)


@lru_cache(maxsize=1024)
def relation(earlier: bytes, later: bytes) -> Relation:
    old, new = _decoded(earlier), _decoded(later)
    if earlier == later or not (old and new):
        return "copy" if earlier == later else "unrelated"
    has_same_headline = old.headline in (new.headline, new.core) or new.headline == old.core
    shorter, longer = sorted((old.pair_count, new.pair_count))
    replaced = _replaced(old.pairs, new.pairs, MAX_PAIRS)
    is_alike = _is_alike(shorter, longer, replaced, has_same_headline)
    if not (
        is_alike or has_same_headline or (shorter >= tuning.FEWEST_SHARED_PAIRS and replaced <= shorter / 2)
    ):
        return "unrelated"

    gained, lost = _lead_changes(new, old), _lead_changes(old, new)
    allowed = max(tuning.NEW_LEAD_PAIRS, tuning.NEW_LEAD_SHARE * new.lead_words)
    has_new_lead = gained > min(allowed, tuning.SURELY_NEW_LEAD_SHARE * new.lead_words)
    if has_new_lead or (new.is_correction and (not old.is_correction or replaced)):
        return "follows"
    has_same_template = old.template == new.template != 0 and not has_same_headline
    if has_same_template or _replaced(old.names, new.names, MAX_NAMES):
        return "unrelated"
    added_words = new.lead_words - old.lead_words
    is_negated = (new.negations - old.negations) * added_words > 0 and abs(added_words) <= NEGATING_WORDS
    is_reworded = gained and lost and not has_same_headline
    is_news = is_negated or is_reworded or _replaced(old.figures, new.figures, MAX_FIGURES)
    return "copy" if is_alike and not is_news else "follows"
