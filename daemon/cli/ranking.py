"""Scores a collection for every class and watch. Of the messages, only ids and headlines are held."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from gampo.daemon.cli.loading import load_models, served_classifiers
from gampo.daemon.cli.watching import LoadedWatches, select_watches
from gampo.daemon.config.schema import Config
from gampo.daemon.errors import GampoError
from gampo.daemon.reading.types import Row
from gampo.daemon.verdicts import headline
from gampo.model.document import Document
from gampo.model.interface import Example
from gampo.model.methods.scores import routing_scores
from gampo.model.watches.definition import BACKGROUND, BACKGROUND_LESSONS, IRRELEVANT, RELEVANT


class Place(msgspec.Struct):
    classifier: str
    label: str
    rank: int
    id: str
    score: float
    headline: str


class Ranking:
    def __init__(self, config: Config, classifiers: Sequence[str], watches: Sequence[str]) -> None:
        wants_all = not (classifiers or watches)
        names = served_classifiers(config) if wants_all else classifiers
        models = load_models(config, names) if names else {}
        self._models = {
            name: model for name, model in models.items() if model and any(model.lesson_counts.values())
        }
        self._watches = select_watches(config, watches) if wants_all or watches else {}
        if not (self._models or self._watches):
            raise GampoError("there is nothing to rank for: run `gampo train FILE` or `gampo watch add`")
        self._loaded = LoadedWatches(config, self._watches) if self._watches else None
        self._stories: list[tuple[str, str]] = []
        self._scores: dict[tuple[str, str], list[NDArray[np.float64]]] = defaultdict(list)

    def add(self, rows: Sequence[Row]) -> None:
        documents = [row.document for row in rows]
        self._stories += [(row.id, headline(row.document)) for row in rows]
        for name, model in self._models.items():
            scores = routing_scores(model, model.class_scores(documents))
            for label, column in zip(model.labels, scores.T, strict=True):
                if model.lesson_counts[label]:
                    self._scores[name, label].append(column)
        if self._loaded:
            self._add_for_watches(self._loaded, documents)

    def _add_for_watches(self, loaded: LoadedWatches, documents: list[Document]) -> None:
        # One sample for the whole collection keeps the scores of different batches comparable.
        background = loaded.watch_set.lessons(BACKGROUND)
        if not any(background.lesson_counts.values()):
            sample = documents[:: 1 + len(documents) // BACKGROUND_LESSONS]
            background.teach([Example(document, IRRELEVANT) for document in sample])
        verdicts = loaded.classify(documents)
        for name in self._watches:
            self._scores[name, RELEVANT].append(loaded.watch_set.scores(name, documents, verdicts))

    def lists(self, top: int | None) -> Iterator[list[Place]]:
        for (name, label), pieces in self._scores.items():
            scores = np.concatenate(pieces)
            best = np.argsort(-scores, kind="stable")[:top].tolist()
            yield [
                Place(name, label, rank, self._stories[at][0], float(scores[at]), self._stories[at][1])
                for rank, at in enumerate(best, 1)
            ]
