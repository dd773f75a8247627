"""All watches together, matched against a batch of stories at a cost that hardly depends on their number."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Floats, Ints
from gampo.model.core.contribution import NO_VERDICT
from gampo.model.document import Document, Origin
from gampo.model.interface import Example, Verdicts
from gampo.model.text.spelling import MAX_SPELT_LETTERS
from gampo.model.text.tokeniser import DOCUMENTS_PER_SCAN
from gampo.model.watches.background import Background, Stories
from gampo.model.watches.definition import WATCH_LABELS, Match, Watch
from gampo.model.watches.lessons import WatchLessons
from gampo.model.watches.lookup import ABSENT, distinct
from gampo.model.watches.phrases import labels_of
from gampo.model.watches.profile import SELECTED, Profile, fit
from gampo.model.watches.profiles import NAMED_TERMS, ProfileIndex
from gampo.model.watches.rules import Rule, RuleMatches, RuleResults, WatchRules
from gampo.model.watches.sample import BackgroundSample
from gampo.model.watches.snippets import snippets
from gampo.model.watches.terms import contributions_of, terms_of
from gampo.model.watches.words import Words, read_words

Origins = Sequence[Origin | None]
_UNTAUGHT_STARTS = -tuning.HEAD_START, tuning.HEAD_START


class Classifiers(Protocol):
    """Those that watches read."""

    def verdicts(self, name: str, documents: Sequence[Document]) -> Verdicts | None: ...

    def spam_labels(self, name: str) -> Collection[str]: ...


class _NoClassifiers:
    def verdicts(self, name: str, documents: Sequence[Document]) -> None:
        return None

    def spam_labels(self, name: str) -> Collection[str]:
        return ("spam",)


class _Chunk(NamedTuple):
    """Stories that are read together. The last two are None if no watch has a profile."""

    first: int
    words: Words
    found: RuleMatches
    stories: Stories | None
    term_words: Ints | None


class _Scored(NamedTuple):
    scores: Floats
    rules: RuleResults
    # The words that added most to each score, or ABSENT.
    heaviest: Ints


class WatchSet:
    """Not thread-safe."""

    def __init__(self, watches: Mapping[str, Watch], classifiers: Classifiers | None = None) -> None:
        self._classifiers = classifiers or _NoClassifiers()
        self._rules: dict[str, Rule] = {}
        self._lessons: dict[str, WatchLessons] = {}
        self.sample = BackgroundSample()
        # A watch keeps its number until it is removed, so that other watches' index entries stay valid.
        self._numbers: dict[str, int] = {}
        self._names: list[str] = []
        self._free_numbers: list[int] = []
        self._arranged: WatchRules | None = None
        self._profiled: set[str] = set()
        self._unfitted: set[int] = set()
        self._start_index(None)
        for name, watch in watches.items():
            self.define(name, watch)

    def define(self, name: str, watch: Watch) -> None:
        """Add a watch, or change its definition and keep its lessons."""
        self._rules[name], self._arranged = Rule(watch), None
        if name not in self._numbers:
            if not self._free_numbers:
                self._free_numbers.append(len(self._names))
                self._names.append(name)
            self._numbers[name] = self._free_numbers.pop()
            self._names[self._numbers[name]] = name
        self._changed(name)

    def remove(self, name: str) -> None:
        """Drop a watch and its lessons."""
        self._lessons.pop(name, None)
        if self._rules.pop(name, None):
            self._profiled.discard(name)
            self._free_numbers.append(number := self._numbers.pop(name))
            self._unfitted.add(number)
            self._names[number], self._arranged = "", None

    def lessons(self, name: str) -> WatchLessons:
        """Of a watch, which may be defined later."""
        if name not in self._lessons:
            self._lessons[name] = WatchLessons(
                partial(self._contributions, name), partial(self._changed, name)
            )
        return self._lessons[name]

    def apart(self, name: str, watch: Watch) -> WatchLessons:
        """Empty lessons for another thread."""
        return WatchSet({name: watch}, self._classifiers).lessons(name)

    def classify(
        self, documents: Sequence[Document], known: Mapping[str, Verdicts] = {}
    ) -> dict[str, Verdicts]:
        """The verdicts that `match` needs."""
        return self._verdicts(self._all_rules().classifiers - known.keys(), documents) | dict(known)

    def match(
        self, documents: Sequence[Document], verdicts: Mapping[str, Verdicts], origins: Origins = ()
    ) -> list[Match]:
        """In order of document. `verdicts` has, by classifier, one verdict for each document."""
        matches: list[Match] = []
        for chunk in self._chunks(documents, verdicts, origins, tuning.MAX_STAND_IN) if self._rules else ():
            candidates = chunk.found.candidates()
            if chunk.stories:
                candidates.append(
                    self._index.candidates(chunk.stories, np.where(self._is_open, -self._starts[0], np.inf))
                )
            pairs = distinct(
                np.concatenate([stories * len(self._names) + watches for stories, watches in candidates])
            )
            if len(pairs):
                matches += self._matches(chunk, *np.divmod(pairs, len(self._names)))
        return matches

    def scores(
        self,
        names: Sequence[str],
        documents: Sequence[Document],
        verdicts: Mapping[str, Verdicts],
        origins: Origins = (),
    ) -> Floats:
        """A row for each document and a column for each watch; above zero for a match."""
        scores, watches = (
            np.empty((len(documents), len(names))),
            np.array([self._numbers[name] for name in names]),
        )
        for chunk in self._chunks(documents, verdicts, origins, tuning.MAX_SAMPLE) if names else ():
            count = len(chunk.words.offsets) - 1
            scored = self._score(chunk, np.arange(count).repeat(len(names)), np.tile(watches, count))
            scores[chunk.first : chunk.first + count] = scored.scores.reshape(count, -1)
        return scores

    def _verdicts(self, names: Collection[str], documents: Sequence[Document]) -> dict[str, Verdicts]:
        return {name: found for name in names if (found := self._classifiers.verdicts(name, documents))}

    def _changed(self, name: str) -> None:
        if name in self._rules:
            self._unfitted.add(self._numbers[name])
            has_profile = self._rules[name].watch.about or self.lessons(name).count
            (self._profiled.add if has_profile else self._profiled.discard)(name)

    def _all_rules(self) -> WatchRules:
        if self._arranged is None:
            self._arranged = WatchRules([self._rules.get(name) or Rule(Watch()) for name in self._names])
        return self._arranged

    def _start_index(self, background: Background | None) -> None:
        self._background, self._index = background, ProfileIndex(len(self._names) + len(self._names) // 4)
        # By watch: the starts of a story that is not selected and one that is; whether the first can match.
        self._starts = np.tile(_UNTAUGHT_STARTS, (self._index.capacity, 1)).T.copy()
        self._is_open = np.zeros(self._index.capacity, np.bool_)
        self._unfitted = {self._numbers[name] for name in self._profiled}

    def _fit_changed(self) -> None:
        background = self.sample.background if self._profiled else None
        if background is not self._background or len(self._names) > self._index.capacity:
            self._start_index(background)
        if self._unfitted and background:
            self._index.update({number: self._fit(number, background) for number in self._unfitted})
        self._unfitted = set()

    def _fit(self, number: int, background: Background) -> Profile | None:
        if (name := self._names[number]) not in self._profiled:
            self._starts[:, number], self._is_open[number] = _UNTAUGHT_STARTS, False
            return None
        rule, watch = self._rules[name], self._rules[name].watch
        profile = fit(self.lessons(name).in_order(), rule.seeds, background, rule.selects, watch.sensitivity)
        # That right alerts are right is no reason to look beyond the rules.
        has_cause = watch.has_subject or profile.has_missed or (profile.has_erred and rule.may_be_incomplete)
        self._is_open[number] = not rule.selects or (has_cause and not watch.strict)
        self._starts[:, number] = profile.other_start, profile.selected_start
        return profile

    def _chunks(
        self,
        documents: Sequence[Document],
        verdicts: Mapping[str, Verdicts],
        origins: Origins,
        most_lent: int,
    ) -> Iterator[_Chunk]:
        rules = self._all_rules()
        if self._profiled:
            self.sample.borrow_from(documents, most_lent)
        self._fit_changed()
        for first in range(0, len(documents), DOCUMENTS_PER_SCAN):
            own = slice(first, first + DOCUMENTS_PER_SCAN)
            words = read_words(
                documents[own], list(map(labels_of, origins[own])) if rules.keywords.reads_origins else ()
            )
            found = RuleMatches(rules, words, verdicts, first, self._classifiers.spam_labels)
            if self._background:
                terms = terms_of(words)
                yield _Chunk(
                    first, words, found, self._background.weigh(terms), np.append(terms.words, ABSENT)
                )
            else:
                yield _Chunk(first, words, found, None, None)

    def _score(self, chunk: _Chunk, stories: Ints, watches: Ints) -> _Scored:
        rules = chunk.found.test(stories, watches)
        scores = (
            self._starts[rules.selected.astype(np.int64), watches] + tuning.STRENGTH_WEIGHT * rules.strengths
        )
        heaviest = np.full((len(stories), NAMED_TERMS), ABSENT)
        if chunk.stories and chunk.term_words is not None:
            sums, terms = self._index.learnt(chunk.stories, stories, watches)
            scores, heaviest = scores + sums, chunk.term_words[terms]
        barred = rules.vetoed | ~(rules.selected | self._is_open[watches])
        # Below zero, and in the same order.
        scores[barred] = -np.logaddexp(0, -scores[barred])
        return _Scored(scores, rules, heaviest)

    def _matches(self, chunk: _Chunk, stories: Ints, watches: Ints) -> Iterator[Match]:
        scores, rules, heaviest = self._score(chunk, stories, watches)
        matched = np.flatnonzero(scores > 0)
        shown = np.where(rules.selected, rules.words, heaviest[:, 0])[matched]
        columns = [
            column[matched].tolist()
            for column in (stories, watches, scores, rules.selected, rules.named, heaviest)
        ]
        for snippet, story, watch, score, is_selected, named, words in zip(
            snippets(chunk.words, stories[matched], shown), *columns, strict=True
        ):
            reason = (
                chunk.found.reason(story, watch, named)
                if is_selected
                else self._likeness(chunk.words, watch, words)
            )
            yield Match(chunk.first + story, self._names[watch], score, reason, snippet)

    def _likeness(self, words: Words, watch: int, heaviest: list[int]) -> str:
        spellings = ", ".join(
            [words.spelling(word)[:MAX_SPELT_LETTERS] for word in heaviest if word != ABSENT]
        )
        like = (
            "on its subject" if self._rules[self._names[watch]].watch.about else "like the relevant stories"
        )
        return f"{like}, in: {spellings}" if spellings else like

    def _contributions(self, name: str, examples: Sequence[Example]) -> list[bytes]:
        rules, contributions = WatchRules([self._rules.get(name) or Rule(Watch())]), []
        for first in range(0, len(examples), DOCUMENTS_PER_SCAN):
            documents = [example.document for example in examples[first : first + DOCUMENTS_PER_SCAN]]
            words, places = read_words(documents), np.arange(len(documents))
            found = RuleMatches(
                rules, words, self._verdicts(rules.classifiers, documents), 0, self._classifiers.spam_labels
            )
            # A lesson does not keep where its story came from.
            selected = found.test(places, np.zeros_like(places), any_origin=True).selected
            labels = [
                WATCH_LABELS.index(example.label) for example in examples[first : first + len(documents)]
            ]
            contributions += contributions_of(
                terms_of(words), labels, np.where(selected, SELECTED, NO_VERDICT)
            )
        return contributions
