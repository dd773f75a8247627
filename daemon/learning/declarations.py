"""The requests that bring the lessons log in line with a configuration."""

from collections.abc import Sequence

from gampo.daemon.config.schema import ClassifierSettings, Config, WatchSettings
from gampo.daemon.learning.commands import Declare, DefineWatch, PauseWatch, Request
from gampo.daemon.reading.types import Feedback
from gampo.daemon.state.entries import WATCH_MODEL, ClassifierEntry, Generation, WatchEntry
from gampo.daemon.state.store import Store
from gampo.model.catalog import DEFAULT_MODEL
from gampo.model.document import Document
from gampo.model.labels import merged_labels
from gampo.model.watches.definition import RELEVANT


def declare_classifier(
    name: str, settings: ClassifierSettings, existing: ClassifierEntry | None, more_labels: Sequence[str] = ()
) -> list[Request]:
    """Nothing, if the classifier already has all these labels."""
    known = existing.labels if existing else ()
    labels = merged_labels(merged_labels(known, settings.labels), more_labels)
    if labels == known:
        return []
    generation = existing.generation if existing else Generation.new(settings.model or DEFAULT_MODEL)
    return [Declare(ClassifierEntry(name, labels, generation))]


def define_watch(
    name: str, settings: WatchSettings, existing: WatchEntry | None, kept: tuple[str, ...] = ()
) -> list[Request]:
    if existing and existing.settings == settings and not existing.paused:
        return []
    before = existing.settings.examples if existing else ()
    added = [Document(text) for text in settings.examples if text not in before]
    dropped = [Document(text) for text in before if text not in settings.examples]
    return [
        DefineWatch(WatchEntry(name, settings, Generation.new(WATCH_MODEL)), kept=kept),
        *(Feedback(classifier=name, forget=True, document=document) for document in dropped),
        *(Feedback(classifier=name, label=RELEVANT, document=document) for document in added),
    ]


def note_declared(config: Config, store: Store) -> None:
    store.database.set(configured_watches=" ".join(config.watches))


def declare_config(config: Config, store: Store) -> list[Request]:
    """A watch that has left the configuration is only paused: a wrong file must not cost its lessons."""
    classifiers = store.named(ClassifierEntry)
    watches = store.named(WatchEntry)
    configured_before = (store.database.get("configured_watches") or "").split()
    dropped = (watches.keys() & configured_before) - config.watches.keys()
    requests: list[Request] = [PauseWatch(name) for name in sorted(dropped) if not watches[name].paused]
    for name, classifier in config.classifiers.items():
        requests += declare_classifier(name, classifier, classifiers.get(name))
    for name, watch in config.watches.items():
        requests += define_watch(name, watch, watches.get(name))
    # Definitions in a row share one transaction.
    return sorted(requests, key=lambda request: isinstance(request, Feedback))
