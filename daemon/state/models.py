"""Builds a model by adding up its stored lessons."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from gampo.daemon.config.schema import Config
from gampo.daemon.errors import GampoError
from gampo.daemon.reading.feedback import match_label
from gampo.daemon.state.entries import ClassifierEntry, Generation
from gampo.daemon.state.store import Store
from gampo.model.catalog import TOKENISER_VERSION, new_model
from gampo.model.interface import Example, Model


class Learner(Protocol):
    """What a classifier's model and a watch have in common."""

    @property
    def lesson_counts(self) -> dict[str, int]: ...
    @property
    def term_count(self) -> int: ...
    @property
    def used_bytes(self) -> int: ...
    def teach(self, examples: Sequence[Example], *, rehearse: bool = False) -> list[bytes]: ...
    def add(self, contributions: Iterable[bytes]) -> None: ...
    def subtract(self, contributions: Iterable[bytes]) -> None: ...


def build_model(
    store: Store, config: Config, entry: ClassifierEntry, generation: Generation | None = None
) -> Model:
    generation = generation or entry.generation
    settings = config.classifier(entry.name)
    thresholds = {
        label: threshold
        for name, threshold in settings.thresholds.items()
        if (label := match_label(name, entry.labels))
    }
    safe_label = match_label(settings.safe_label, entry.labels) if settings.safe_label else None
    model = new_model(generation.model, entry.labels, thresholds=thresholds, safe_label=safe_label)
    fill(store, model, entry.name, generation)
    return model


def fill(store: Store, learner: Learner, name: str, generation: Generation) -> None:
    if generation.tokeniser > TOKENISER_VERSION:
        raise GampoError(f"{name} was trained by a newer release of gampo: upgrade this instance")
    try:
        for contributions in store.contributions(generation.token):
            learner.add(contributions)
    except ValueError as error:
        raise GampoError(
            f"database {store.database.path} holds a damaged lesson ({error}); "
            "restore a backup, or move the file away and `gampo run` rebuilds it from Kafka"
        ) from None
