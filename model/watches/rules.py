"""What the definitions of watches say about stories, before any lesson."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gampo.model import tuning
from gampo.model.arrays import Flags, Floats, Ints
from gampo.model.document import Document
from gampo.model.interface import Verdicts
from gampo.model.labels import match_label
from gampo.model.watches.definition import USUAL_SENSITIVITY, Watch
from gampo.model.watches.keywords import KeywordIndex, KeywordQuery
from gampo.model.watches.query import is_a_list, wanted_words
from gampo.model.watches.terms import Terms, terms_of
from gampo.model.watches.words import Words, read_words

_NO_LABEL = -1.0


class Rule:
    """One watch's definition, read."""

    def __init__(self, watch: Watch) -> None:
        self.watch, query = watch, watch.parsed_query()
        self.keywords = KeywordQuery(query) if query else None
        self.selects = watch.selects(query)
        self._words = ", ".join(phrase.text for phrase in wanted_words(query)) if query else ""
        # A list of words may lack some. A query that combines them was meant to leave things out.
        self.may_be_incomplete = query is None or is_a_list(query)
        caution = max(0, 1 - watch.sensitivity / USUAL_SENSITIVITY)
        self.least_strength = tuning.CAUTIOUS_STRENGTH * caution if self._words else 0

    @cached_property
    def seeds(self) -> Terms:
        return terms_of(read_words([Document(self.watch.about or ""), Document(self._words)]))


class RuleResults(NamedTuple):
    """One entry per pair of a story and a watch."""

    selected: Flags
    # No lesson overrules a NOT clause, a story's origin or a spam verdict.
    vetoed: Flags
    # From 0 to 1: how much of the story the query's words are, or how probable the label is.
    strengths: Floats
    words: Ints
    named: Ints


class WatchRules:
    """The definitions of watches numbered from 0, arranged for whole batches."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.watches = [rule.watch for rule in rules]
        self.keywords = KeywordIndex([rule.keywords for rule in rules])
        self.selects = np.array([rule.selects for rule in rules], np.bool_)
        self.least_strengths = np.array([rule.least_strength for rule in rules], np.float64)
        self.thresholds = np.array([watch.threshold for watch in self.watches])
        by_label, by_spam_filter = defaultdict(list), defaultdict(list)
        for number, watch in enumerate(self.watches):
            if watch.classifier is not None and watch.label is not None:
                by_label[watch.classifier, watch.label].append(number)
            if watch.exclude_spam is not None:
                by_spam_filter[watch.exclude_spam].append(number)
        self.by_label = {source: self._mask(numbers) for source, numbers in by_label.items()}
        self.by_spam_filter = {name: self._mask(numbers) for name, numbers in by_spam_filter.items()}
        self.classifiers = {*self.by_spam_filter, *(classifier for classifier, _ in self.by_label)}

    def _mask(self, numbers: Sequence[int]) -> Flags:
        return np.bincount(numbers, minlength=len(self.watches)) > 0


class RuleMatches:
    """Some stories, as the definitions see them. Their verdicts begin at `first`."""

    def __init__(
        self,
        rules: WatchRules,
        words: Words,
        verdicts: Mapping[str, Verdicts],
        first: int,
        spam_labels: Callable[[str], Collection[str]],
    ) -> None:
        self._rules, self._words, self._verdicts = rules, words, verdicts
        self._size = len(words.offsets) - 1
        self._own = slice(first, first + self._size)
        self._hits = rules.keywords.find(words)
        self._probabilities = {
            (name, label): self._probabilities_of(name, (label,)) for name, label in rules.by_label
        }
        self._is_spam = {
            name: self._probabilities_of(name, tuple(spam_labels(name))) != _NO_LABEL
            for name in rules.by_spam_filter
        }

    def _probabilities_of(self, classifier: str, wanted: tuple[str, ...]) -> Floats:
        if classifier not in self._verdicts:
            return np.full(self._size, _NO_LABEL)
        verdicts = self._verdicts[classifier]
        labels, probabilities = verdicts.labels[self._own], verdicts.probabilities[self._own]
        spellings = {each for each in set(labels) if each is not None and match_label(each, wanted)}
        has_label = np.fromiter(map(spellings.__contains__, labels), np.bool_, self._size)
        return np.where(has_label, np.array(probabilities, np.float64), _NO_LABEL)

    def candidates(self) -> list[tuple[Ints, Ints]]:
        """Stories, and beside each a watch whose definition might select it."""
        candidates = [self._rules.keywords.candidates(self._hits)]
        for source, uses_label in self._rules.by_label.items():
            stories, watches = np.flatnonzero(self._probabilities[source] >= 0), np.flatnonzero(uses_label)
            candidates.append((stories.repeat(len(watches)), np.tile(watches, len(stories))))
        return candidates

    def test(self, stories: Ints, watches: Ints, any_origin: bool = False) -> RuleResults:
        """The pairs are in order of story."""
        rules = self._rules
        selected, vetoed, strengths, *shown = rules.keywords.test(
            self._words, self._hits, stories, watches, any_origin
        )
        selected &= rules.selects[watches] & (strengths >= rules.least_strengths[watches])
        for source, uses_label in rules.by_label.items():
            pairs = np.flatnonzero(uses_label[watches])
            probabilities = self._probabilities[source][stories[pairs]]
            selected[pairs] &= probabilities >= rules.thresholds[watches[pairs]]
            strengths[pairs] = np.fmax(probabilities, 0)
        for classifier, excludes in rules.by_spam_filter.items():
            vetoed |= excludes[watches] & self._is_spam[classifier][stories]
        return RuleResults(selected, vetoed, strengths, *shown)

    def reason(self, story: int, watch: int, named: Sequence[int]) -> str:
        """Why the watch's definition selected the story."""
        reason = self._rules.keywords.reason(tuple(named))
        classifier, label = self._rules.watches[watch].classifier, self._rules.watches[watch].label
        if classifier is None or label is None:
            return reason
        probability = self._probabilities[classifier, label][story]
        return f"{classifier} calls it {label} (probability {probability:.2f}){reason and '; '}{reason}"
