"""What the definitions of watches say about stories, before any lesson."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gampo.model.arrays import Floats, Ints
from gampo.model.document import Document
from gampo.model.interface import Verdicts
from gampo.model.watches.definition import SPAM_LABEL, Watch
from gampo.model.watches.keywords import KeywordIndex, KeywordQuery

NAMED_PHRASES = 5
_NO_LABEL = -1.0


class Start(NamedTuple):
    """One entry per pair of a story and a watch."""

    selected: NDArray[np.bool_]
    # No lesson overrules a NOT clause or a spam verdict.
    vetoed: NDArray[np.bool_]
    # From 0 to 1: how much of the story the query's words are, or how probable the label is.
    strengths: Floats


class Starts:
    """The definitions of watches numbered from 0, arranged for whole batches."""

    def __init__(self, watches: Sequence[Watch], queries: Sequence[KeywordQuery | None]) -> None:
        self.watches = watches
        self.keywords = KeywordIndex(queries)
        self.selects = np.array([watch.selects for watch in watches], np.bool_)
        self.thresholds = np.array([watch.threshold for watch in watches])
        by_label, by_spam_filter = defaultdict(list), defaultdict(list)
        for number, watch in enumerate(watches):
            if watch.classifier is not None and watch.label is not None:
                by_label[watch.classifier, watch.label].append(number)
            if watch.exclude_spam is not None:
                by_spam_filter[watch.exclude_spam].append(number)
        self.by_label = {source: self._mask(numbers) for source, numbers in by_label.items()}
        self.by_spam_filter = {name: self._mask(numbers) for name, numbers in by_spam_filter.items()}

    def _mask(self, numbers: Sequence[int]) -> NDArray[np.bool_]:
        return np.bincount(numbers, minlength=len(self.watches)) > 0


class Reading:
    """One batch, as the definitions see it."""

    def __init__(
        self, starts: Starts, documents: Sequence[Document], verdicts: Mapping[str, Verdicts]
    ) -> None:
        self._starts, self._verdicts, self._size = starts, verdicts, len(documents)
        self._found = starts.keywords.find(documents)
        self._offsets, self._phrases = self._found.offsets.tolist(), self._found.phrases.tolist()
        self._probabilities = {source: self._probabilities_of(*source) for source in starts.by_label}

    def _probabilities_of(self, classifier: str, label: str) -> Floats:
        if classifier not in self._verdicts:
            return np.full(self._size, _NO_LABEL)
        labels, probabilities = self._verdicts[classifier][:2]
        wanted = label.strip().casefold()
        spellings = {each for each in set(labels) if each is not None and each.strip().casefold() == wanted}
        has_label = np.fromiter(map(spellings.__contains__, labels), np.bool_, self._size)
        return np.where(has_label, np.array(probabilities, np.float64), _NO_LABEL)

    def candidates(self) -> list[tuple[Ints, Ints]]:
        """Stories, and beside each a watch whose definition might select it."""
        candidates = [self._starts.keywords.candidates(self._found)]
        for source, uses_label in self._starts.by_label.items():
            stories, watches = np.flatnonzero(self._probabilities[source] >= 0), np.flatnonzero(uses_label)
            candidates.append((stories.repeat(len(watches)), np.tile(watches, len(stories))))
        return candidates

    def judge(self, stories: Ints, watches: Ints) -> Start:
        starts = self._starts
        selected, vetoed, strengths = starts.keywords.judge(self._found, stories, watches)
        selected &= starts.selects[watches]
        for source, uses_label in starts.by_label.items():
            pairs = np.flatnonzero(uses_label[watches])
            probabilities = self._probabilities[source][stories[pairs]]
            selected[pairs] &= probabilities >= starts.thresholds[watches[pairs]]
            strengths[pairs] = np.fmax(probabilities, 0)
        for classifier, excludes in starts.by_spam_filter.items():
            vetoed |= excludes[watches] & (
                self._probabilities_of(classifier, SPAM_LABEL)[stories] != _NO_LABEL
            )
        return Start(selected, vetoed, strengths)

    def reason(self, story: int, watch: int) -> str:
        """Why the watch's definition selected the story."""
        found = self._phrases[self._offsets[story] : self._offsets[story + 1]]
        wanted = self._starts.keywords.wanted_among(watch, found)[:NAMED_PHRASES]
        reason = 'mentions "' + '", "'.join(wanted) + '"' if wanted else ""
        classifier, label = self._starts.watches[watch].classifier, self._starts.watches[watch].label
        if classifier is None or label is None:
            return reason
        probability = self._probabilities[classifier, label][story]
        return f"{classifier} calls it {label} (probability {probability:.2f}){reason and '; '}{reason}"
