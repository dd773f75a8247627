"""What the three streaming models share: lessons in, verdicts out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gampo.model import calibration
from gampo.model.arrays import Bytes, Floats, Ints
from gampo.model.compiler import compiled
from gampo.model.contribution import HEADER_BYTES, STEP_BYTES, TERM_BYTES, write
from gampo.model.document import Document
from gampo.model.interface import Example, Explanation, Verdicts
from gampo.model.statistics import LEAD_BINS, LESSONS, Statistics
from gampo.model.text import TermCounts, Vocabulary, count_terms, spell_terms


@compiled
def encode(weighting: int, label: int, steps: Floats, keys: Ints, counts: Ints, weights: Floats) -> Bytes:
    data = np.empty(HEADER_BYTES + len(steps) * STEP_BYTES + len(keys) * TERM_BYTES, np.uint8)
    return data[: write(data, 0, weighting, label, steps, keys, counts, weights)]


class StreamingModel(ABC):
    vocabulary: Vocabulary
    weighting: int

    def __init__(
        self,
        labels: Sequence[str],
        thresholds: Mapping[str, float],
        safe_label: str | None,
        min_term_frequency: int = 1,
    ) -> None:
        self.labels = tuple(labels)
        self.safe_label = safe_label
        self.min_term_frequency = min_term_frequency
        self._indices = {label: index for index, label in enumerate(self.labels)}
        self._thresholds = np.array([thresholds[label] for label in self.labels])
        self.statistics = Statistics(len(self.labels))

    @abstractmethod
    def _scores(self, counted: TermCounts) -> Floats: ...

    @abstractmethod
    def _term_scores(self, counted: TermCounts) -> Floats: ...

    def _changed(self) -> None:
        return

    def _lesson(self, counted: TermCounts, label: int, calibrates: bool) -> Bytes:
        return encode(
            self.weighting, label, np.zeros(0), counted.keys, counted.counts, np.zeros(len(counted.keys))
        )

    @property
    def lesson_counts(self) -> dict[str, int]:
        return dict(zip(self.labels, self.statistics.classes[:, LESSONS].tolist(), strict=True))

    @property
    def term_count(self) -> int:
        return self.statistics.term_count

    @property
    def used_bytes(self) -> int:
        return self.statistics.used_bytes

    def add(self, contributions: Iterable[bytes]) -> None:
        self.statistics.apply(contributions, 1)
        self._changed()

    def subtract(self, contributions: Iterable[bytes]) -> None:
        self.statistics.apply(contributions, -1)
        self._changed()

    def teach(self, examples: Sequence[Example], *, rehearse: bool = False) -> list[bytes]:
        for example in examples:
            if example.label not in self._indices:
                raise ValueError(f"unknown label {example.label!r}; the labels are {', '.join(self.labels)}")
        contributions = []
        for example in examples:
            counted = count_terms([example.document], self.vocabulary)
            contributions.append(
                self._lesson(counted, self._indices[example.label], example.calibrates).tobytes()
            )
            self.add(contributions[-1:])
        return contributions

    def class_scores(self, documents: Sequence[Document]) -> Floats:
        scores = self._scores(count_terms(documents, self.vocabulary))
        scores[:, self.statistics.classes[:, LESSONS] <= 0] = -1e9
        return scores

    def classify(self, documents: Sequence[Document]) -> Verdicts:
        missing = [label for label, count in self.lesson_counts.items() if count <= 0]
        if len(self.labels) - len(missing) < 2:
            reason = f"no lessons yet for {', '.join(missing)}" if missing else "a second label is needed"
            nothing = [None] * len(documents)
            return Verdicts(nothing, nothing, nothing, [True] * len(documents), reason)
        scores = self.class_scores(documents)
        winners = scores.argmax(axis=1)
        scores.sort(axis=1)
        leads = scores[:, -1] - scores[:, -2]
        probabilities = np.interp(
            leads * 16 - 0.5, np.arange(LEAD_BINS), calibration.curves(self.statistics.outcomes)
        )
        unsure = probabilities < self._thresholds[winners]
        return Verdicts(
            [self.labels[w] for w in winners.tolist()],
            probabilities.tolist(),
            leads.tolist(),
            unsure.tolist(),
        )

    def explain(self, document: Document, top: int | None = None) -> Explanation:
        verdict = next(self.classify([document]).rows())
        if verdict.score is None:
            return Explanation(verdict, None, [], 0.0)
        winner, runner_up = np.argsort(-self.class_scores([document])[0], kind="stable")[:2]
        counted = count_terms([document], self.vocabulary)
        shares = self._term_scores(counted)
        weights = shares[:, winner] - shares[:, runner_up]
        order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)][:top]
        spellings = spell_terms([document])
        terms = [
            (spellings[key], weight)
            for key, weight in zip(counted.keys[order].tolist(), weights[order].tolist(), strict=True)
        ]
        return Explanation(
            verdict, self.labels[runner_up], terms, verdict.score - sum(weight for _, weight in terms)
        )
