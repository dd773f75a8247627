"""Scores a collection for every class and watch. Of the messages, only ids and headlines are held."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from gampo.daemon.common.errors import GampoError
from gampo.daemon.config.schema import Config
from gampo.daemon.operations.loading import load
from gampo.daemon.operations.upgrading import open_upgraded
from gampo.daemon.operations.watching import select_watches
from gampo.daemon.reading.types import Row
from gampo.daemon.state.entries import ClassifierEntry
from gampo.model.arrays import Floats
from gampo.model.core.scores import routing_scores
from gampo.model.watches.definition import RELEVANT


class Place(msgspec.Struct):
    classifier: str
    label: str
    rank: int
    id: str
    score: float
    headline: str


class Ranking:
    def __init__(self, config: Config, classifiers: Sequence[str], watches: Sequence[str]) -> None:
        with open_upgraded(config, missing_ok=not classifiers) as store:
            stored, wants_all = store.named(ClassifierEntry), not (classifiers or watches)
            names = (
                [name for name in config.classifiers or stored if name in stored]
                if wants_all
                else classifiers
            )
            self._watches = select_watches(config, store, watches) if wants_all or watches else {}
            self._replica = load(config, store, names, self._watches)
        models = self._replica.models
        self._models = {
            name: models[name]
            for name in names
            if name in models and any(models[name].lesson_counts.values())
        }
        if not (self._models or self._watches):
            raise GampoError("there is nothing to rank for: run `gampo train FILE` or `gampo watch add`")
        self._stories: list[tuple[str, str]] = []
        self._scores: dict[tuple[str, str], list[Floats]] = defaultdict(list)

    def add(self, rows: Sequence[Row]) -> None:
        documents = [row.document for row in rows]
        self._stories += [(row.id, row.document.headline()) for row in rows]
        for name, model in self._models.items():
            scores = routing_scores(model, model.class_scores(documents))
            for label, column in zip(model.labels, scores.T, strict=True):
                if model.lesson_counts[label]:
                    self._scores[name, label].append(column)
        watch_set, origins = self._replica.watch_set, [row.origin for row in rows]
        scores = watch_set.scores(list(self._watches), documents, watch_set.classify(documents), origins)
        for name, column in zip(self._watches, scores.T, strict=True):
            self._scores[name, RELEVANT].append(column)

    def lists(self, top: int | None) -> Iterator[list[Place]]:
        for (name, label), pieces in self._scores.items():
            scores = np.concatenate(pieces)
            best = np.argsort(-scores, kind="stable")[:top].tolist()
            yield [
                Place(name, label, rank, self._stories[at][0], float(scores[at]), self._stories[at][1])
                for rank, at in enumerate(best, 1)
            ]
