"""The watches as a daemon with this configuration and database would have them, without changing either."""

from collections.abc import Sequence

from gampo.daemon.cli.loading import load_models
from gampo.daemon.config.schema import Config, WatchSettings
from gampo.daemon.errors import UsageError, require_known
from gampo.daemon.reading.feedback import match_label
from gampo.daemon.state.database import Database
from gampo.daemon.state.entries import BACKGROUND_GENERATION, ClassifierEntry, WatchEntry
from gampo.daemon.state.models import fill
from gampo.daemon.state.store import Store
from gampo.model.document import Document
from gampo.model.interface import Example, Verdicts
from gampo.model.watches.definition import BACKGROUND, RELEVANT, SPAM_LABEL
from gampo.model.watches.watch_set import WatchSet


def stored_watches(config: Config) -> dict[str, WatchEntry]:
    if not config.store.path.exists():
        return {}
    with Database(config.store.path) as database:
        return {entry.name: entry for entry in Store(database).entries(WatchEntry)}


def known_watches(config: Config) -> dict[str, WatchSettings]:
    stored = {name: entry.settings for name, entry in stored_watches(config).items() if not entry.paused}
    return dict(sorted((stored | config.watches).items()))


def select_watches(config: Config, names: Sequence[str]) -> dict[str, WatchSettings]:
    watches = known_watches(config)
    require_known("watch", names, watches)
    return {name: watches[name] for name in names or watches}


class LoadedWatches:
    def __init__(self, config: Config, watches: dict[str, WatchSettings]) -> None:
        self.watch_set = WatchSet(watches)
        stored = {name: entry for name, entry in stored_watches(config).items() if name in watches}
        if config.store.path.exists():
            with Database(config.store.path) as database, database.transaction("DEFERRED"):
                generations = {BACKGROUND: BACKGROUND_GENERATION} | {
                    n: e.generation for n, e in stored.items()
                }
                for name, generation in generations.items():
                    fill(Store(database), self.watch_set.lessons(name), name, generation)
        for name, settings in watches.items():
            learnt = stored[name].settings.examples if name in stored else ()
            if examples := [
                Example(Document(text), RELEVANT) for text in settings.examples if text not in learnt
            ]:
                self.watch_set.lessons(name).teach(examples)
        needed = sorted({name for settings in watches.values() for name in settings.classifiers()})
        self._models = load_models(config, needed) if needed else {}

    def classify(self, documents: Sequence[Document]) -> dict[str, Verdicts]:
        return {name: model.classify(documents) for name, model in self._models.items() if model}


def check_sources(config: Config, store: Store, settings: WatchSettings) -> None:
    """A watch on a misspelt classifier or label would just stay silent."""
    labels = {name: classifier.labels for name, classifier in config.classifiers.items()}
    labels |= {entry.name: entry.labels for entry in store.entries(ClassifierEntry)}
    require_known("classifier", settings.classifiers(), labels)
    for name, label in ((settings.classifier, settings.label), (settings.exclude_spam, SPAM_LABEL)):
        if name is not None and labels[name] and not match_label(label or "", labels[name]):
            raise UsageError(f"{name} has no label {label}; it has: {', '.join(labels[name])}")
