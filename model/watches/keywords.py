"""All queries at once: only those that might hold for a story are run, on the phrases found in it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Flags, Floats, Ints
from gampo.model.compiler import compiled, leaf
from gampo.model.watches.lookup import distinct, places_in
from gampo.model.watches.phrases import Hits, Pattern, find_phrases, patterns_of, phrase_index
from gampo.model.watches.query import And, Near, Not, Phrase, Query, anchors, phrases
from gampo.model.watches.words import IN_STORY, IN_TITLE, Words

NAMED_PHRASES = 5
NOWHERE = -1

# A query runs as a chain of tests, each naming the next for when it is passed or failed. A test looks for a
# phrase or, with a negative number, is the complement of a nearness.
SOUGHT, IF_PRESENT, IF_ABSENT, PURPOSE = range(4)
ACCEPT, REJECT = -1, -2
EXCLUDES, WANTS_WORDS, WANTS_ORIGIN, NOTHING = range(4)
# The columns of a nearness. Its phrases are rows of `members`, each with a bit for every group that it is in.
FIRST_MEMBER, END_MEMBER, GROUPS, GAP = range(4)


class KeywordQuery:
    """A query whose phrases have been read as a story's words are."""

    def __init__(self, query: Query) -> None:
        self.query = query
        listed = list(phrases(query))
        self.patterns = dict(
            zip(
                (phrase for phrase, _ in listed),
                zip(*patterns_of([it for it, _ in listed]), strict=True),
                strict=True,
            )
        )
        self.wanted = list(dict.fromkeys(phrase for phrase, excluded in listed if not excluded))


class QueryResults(NamedTuple):
    """One entry for each pair of a story and a watch."""

    holds: Flags
    # It would fail even with all the words that it wants: on a NOT, or on where the story comes from.
    excluded: Flags
    strengths: Floats
    # The word of the story that best shows the match, and some of the wanted phrases; or NOWHERE.
    words: Ints
    named: Ints


class _Programs(NamedTuple):
    """Watch i has `tests[spans[i]:spans[i + 1]]` and `wanted[wanted_spans[i]:wanted_spans[i + 1]]`."""

    spans: Ints
    tests: Ints
    nearnesses: Ints
    members: Ints
    wanted_spans: Ints
    wanted: Ints
    lengths: Ints  # of the phrases, in words


class _Story(NamedTuple):
    """By phrase: the last story that had it, and there its share of the words and its best place."""

    number: Ints
    shares: Floats
    words: Ints
    groups: Ints


@leaf
def _completes(hits: Hits, first: int, end: int, missing: int, gap: int, groups: Ints, lengths: Ints) -> bool:
    """Whether the hits after the first fill the missing groups, and leave no more than the gap."""
    reached = hits.words[first] + lengths[hits.phrases[first]]
    for hit in range(first + 1, end):
        skipped, fitting = hits.words[hit] - reached, groups[hits.phrases[hit]] & missing
        if skipped > gap:
            break
        if fitting and skipped >= 0:
            missing ^= fitting & -fitting
            gap, reached = gap - skipped, hits.words[hit] + lengths[hits.phrases[hit]]
            if not missing:
                return True
    return False


@leaf
def _find_near(hits: Hits, story: int, near: Ints, programs: _Programs, found: _Story) -> int:
    """The word at which the nearness begins, or NOWHERE."""
    members, everything, present, word = programs.members, (1 << near[GROUPS]) - 1, 0, NOWHERE
    for member in range(near[FIRST_MEMBER], near[END_MEMBER]):
        if found.number[members[member, 0]] == story:
            found.groups[members[member, 0]] |= members[member, 1]
            present |= members[member, 1]
    end = hits.offsets[story + 1] if present == everything else 0
    for hit in range(hits.offsets[story], end):
        own = found.groups[hits.phrases[hit]]
        while own and word == NOWHERE:
            if _completes(hits, hit, end, everything ^ own & -own, near[GAP], found.groups, programs.lengths):
                word = hits.words[hit]
            own ^= own & -own
    for member in range(near[FIRST_MEMBER], near[END_MEMBER]):
        found.groups[members[member, 0]] = 0
    return word


@leaf
def _run(
    hits: Hits, story: int, watch: int, granted: int, programs: _Programs, found: _Story
) -> tuple[bool, int]:
    """Whether the query holds if the tests of one purpose count as passed, and where words were last near."""
    tests, near_word = programs.tests, NOWHERE
    test = programs.spans[watch + 1] - 1 if programs.spans[watch + 1] > programs.spans[watch] else ACCEPT
    while test >= 0:
        sought = tests[test, SOUGHT]
        is_present = tests[test, PURPOSE] == granted or (sought >= 0 and found.number[sought] == story)
        if sought < 0 and not is_present:
            word = _find_near(hits, story, programs.nearnesses[~sought], programs, found)
            is_present = word != NOWHERE
            near_word = word if is_present and tests[test, PURPOSE] != EXCLUDES else near_word
        test = tests[test, IF_PRESENT if is_present else IF_ABSENT]
    return test == ACCEPT, near_word


@leaf
def _note_hits(words: Words, hits: Hits, story: int, lengths: Ints, found: _Story) -> None:
    for hit in range(hits.offsets[story], hits.offsets[story + 1]):
        phrase, word = hits.phrases[hit], hits.words[hit]
        if found.number[phrase] != story:
            found.number[phrase], found.shares[phrase], found.words[phrase] = story, 0, NOWHERE
        if words.marks[word] & IN_STORY:
            weight = tuning.TITLE_MENTIONS if words.marks[word] & IN_TITLE else 1
            found.shares[phrase] += (
                weight * lengths[phrase] / (words.offsets[story + 1] - words.offsets[story])
            )
            found.words[phrase] = _better(words, found.words[phrase], word)


@leaf
def _better(words: Words, chosen: int, other: int) -> int:
    """The first mention below the title, which an alert shows anyway."""
    is_better = chosen == NOWHERE or (words.marks[chosen] & IN_TITLE and not words.marks[other] & IN_TITLE)
    return other if other != NOWHERE and is_better else chosen


@compiled
def _run_queries(
    words: Words, hits: Hits, stories: Ints, watches: Ints, programs: _Programs, granted: int
) -> QueryResults:
    pairs, count = len(stories), len(programs.lengths)
    holds, excluded, strengths = np.empty(pairs, np.bool_), np.empty(pairs, np.bool_), np.empty(pairs)
    shown, named = np.empty(pairs, np.int64), np.full((pairs, NAMED_PHRASES), NOWHERE)
    found = _Story(
        np.full(count, NOWHERE), np.empty(count), np.empty(count, np.int64), np.zeros(count, np.int64)
    )
    for pair, story in enumerate(stories):
        if pair == 0 or story != stories[pair - 1]:
            _note_hits(words, hits, story, programs.lengths, found)
        watch, share, names = watches[pair], 0.0, 0
        holds[pair], near_word = _run(hits, story, watch, granted, programs, found)
        excluded[pair] = not (holds[pair] or _run(hits, story, watch, WANTS_WORDS, programs, found)[0])
        word = NOWHERE
        for place in range(programs.wanted_spans[watch], programs.wanted_spans[watch + 1]):
            phrase = programs.wanted[place]
            if found.number[phrase] == story:
                share, word = share + found.shares[phrase], _better(words, word, found.words[phrase])
                if names < NAMED_PHRASES:
                    named[pair, names], names = place, names + 1
        shown[pair] = word if near_word == NOWHERE else near_word
        strengths[pair] = share / (share + tuning.HALF_STRENGTH_SHARE)
    return QueryResults(holds, excluded, strengths, shown, named)


class KeywordIndex:
    """The queries of watches numbered from 0; None stands for a watch without one, which always holds."""

    def __init__(self, queries: Sequence[KeywordQuery | None]) -> None:
        self._numbers: dict[Pattern, int] = {}
        self._openings: list[list[int]] = []
        self._tests: list[tuple[int, int, int, int]] = []
        self._nearnesses: list[tuple[int, int, int, int]] = []
        self._members: list[tuple[int, int]] = []
        self._wanted: list[Phrase] = []
        spans, wanted_spans, wanted, anchored = [0], [0], list[int](), set()
        for watch, query in enumerate(queries):
            if query:
                self._add_tests(query, query.query, ACCEPT, REJECT, False)
                anchored |= {(self._number(query, phrase), watch) for phrase in anchors(query.query) or ()}
                named = {
                    self._number(query, it): it for it in sorted(query.wanted, key=lambda it: not it.is_words)
                }
                wanted += named
                self._wanted += named.values()
            spans.append(len(self._tests))
            wanted_spans.append(len(wanted))
        self.reason = lru_cache(maxsize=1 << 14)(self._reason)
        self.reads_origins = any(not it.is_words for query in queries if query for it in query.patterns)
        self._phrases = phrase_index(list(self._numbers), self._openings)
        self._programs = _Programs(
            np.array(spans),
            _table(self._tests, 4),
            _table(self._nearnesses, 4),
            _table(self._members, 2),
            np.array(wanted_spans),
            np.array(wanted, np.int64),
            np.diff(self._phrases.spans),
        )
        anchor_phrases, self._anchored_watches = _table(sorted(anchored), 2).T
        self._anchor_offsets = np.searchsorted(anchor_phrases, np.arange(len(self._numbers) + 1))

    def _number(self, source: KeywordQuery, phrase: Phrase) -> int:
        pattern, opening = source.patterns[phrase]
        if pattern not in self._numbers:
            self._numbers[pattern] = len(self._numbers)
            self._openings.append(opening)
        return self._numbers[pattern]

    def _add_tests(
        self, source: KeywordQuery, query: Query, if_true: int, if_false: int, negated: bool
    ) -> int:
        """Adds tests last to first, and returns the one to start from, which is the last added."""
        if isinstance(query, Phrase):
            purpose = EXCLUDES if negated else WANTS_WORDS if query.is_words else WANTS_ORIGIN
            self._tests.append((self._number(source, query), if_true, if_false, purpose))
        elif isinstance(query, Near):
            self._tests.append(
                (~len(self._nearnesses), if_true, if_false, EXCLUDES if negated else WANTS_WORDS)
            )
            first = len(self._members)
            self._members += [
                (self._number(source, it), 1 << bit) for bit, group in enumerate(query.groups) for it in group
            ]
            self._nearnesses.append((first, len(self._members), len(query.groups), query.gap))
        elif isinstance(query, Not):
            self._add_tests(source, query.operand, if_false, if_true, not negated)
        else:
            for operand in reversed(query.operands):
                start = self._add_tests(source, operand, if_true, if_false, negated)
                if_true, if_false = (start, if_false) if isinstance(query, And) else (if_true, start)
        return len(self._tests) - 1

    def find(self, words: Words) -> Hits:
        return find_phrases(words, self._phrases)

    def candidates(self, hits: Hits) -> tuple[Ints, Ints]:
        """Stories, and beside each a watch whose query might hold for it."""
        stories = np.repeat(np.arange(len(hits.offsets) - 1), np.diff(hits.offsets))
        stories, found = np.divmod(
            distinct(stories * len(self._numbers) + hits.phrases), len(self._numbers) or 1
        )
        places, sizes = places_in(self._anchor_offsets, found)
        return stories.repeat(sizes), self._anchored_watches[places]

    def test(self, words: Words, hits: Hits, stories: Ints, watches: Ints, any_origin: bool) -> QueryResults:
        """The pairs are in order of story. With `any_origin`, a story comes from wherever a query wants."""
        return _run_queries(
            words, hits, stories, watches, self._programs, WANTS_ORIGIN if any_origin else NOTHING
        )

    def _reason(self, named: tuple[int, ...]) -> str:
        found = [self._wanted[place] for place in named if place != NOWHERE]
        if found and not found[0].is_words:
            return "is from " + ", ".join([f"{phrase.field}:{phrase.text}" for phrase in found])
        return "mentions " + ", ".join([f'"{it.text}"' for it in found if it.is_words]) if found else ""


def _table(rows: Sequence[tuple[int, ...]], columns: int) -> Ints:
    return np.array(rows, np.int64).reshape(-1, columns)
