"""The models in memory, kept equal to the lessons in the store."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gampo.daemon.config.schema import Config
from gampo.daemon.state.entries import BACKGROUND_GENERATION, Changes, ClassifierEntry, Lesson, WatchEntry
from gampo.daemon.state.models import Learner, build_model, fill
from gampo.daemon.state.store import Store
from gampo.model.document import Document
from gampo.model.interface import Model, Verdicts
from gampo.model.watches.definition import BACKGROUND, WATCH_LABELS
from gampo.model.watches.watch_set import WatchSet


class Replica:
    """Hold `lock` to use a model, and before it the database's lock to see both in step."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store = store
        self.config = config
        self.lock = threading.RLock()
        self.classifiers: dict[str, ClassifierEntry] = {}
        self.watches: dict[str, WatchEntry] = {}
        self.models: dict[str, Model] = {}
        self.watch_set = WatchSet({})
        self.is_loaded = False
        self._read_by_watches: set[str] = set()

    def load(self) -> None:
        """Until this is called, changes go to the store alone: a long replay then builds each model once."""
        with self.store.database.transaction("DEFERRED"):
            with self.lock:
                fill(self.store, self.watch_set.lessons(BACKGROUND), BACKGROUND, BACKGROUND_GENERATION)
            self._follow_definitions()
            self.is_loaded = True

    def apply(self, changes: Changes, **meta: str | int) -> None:
        with self.store.database.lock:
            applied = self.store.apply(changes, **meta)
            if self.is_loaded:
                with self.lock:
                    for learner, contributions in self._by_learner(applied.removed):
                        learner.subtract(contributions)
                    # A lesson may use a label that this same batch introduces.
                    redefined = {
                        key[1] for key in changes if key[0] in (ClassifierEntry.kind(), WatchEntry.kind())
                    }
                    added = [lesson for lesson in applied.added if lesson.classifier not in redefined]
                    for learner, contributions in self._by_learner(added):
                        learner.add(contributions)
                if redefined:
                    self._follow_definitions(redefined)
            self.store.erase_forgotten()

    def served(self) -> list[str]:
        """The configured classifiers or, with none configured, all of them."""
        return list(self.config.classifiers or self.classifiers)

    def verdicts_for_watches(
        self, documents: Sequence[Document], known: Mapping[str, Verdicts]
    ) -> dict[str, Verdicts]:
        """A watch can read a classifier that this instance does not serve."""
        needed = self._read_by_watches & self.models.keys() - known.keys()
        return {**known, **{name: self.models[name].classify(documents) for name in needed}}

    def learners(self) -> dict[str, Learner]:
        names = (*self.classifiers, *self.watches, *([BACKGROUND] if self.watches else []))
        return {name: self.learner(name) for name in names}

    def learner(self, name: str) -> Learner:
        return self.models[name] if name in self.models else self.watch_set.lessons(name)

    def generation(self, name: str) -> str | None:
        if name == BACKGROUND:
            return BACKGROUND_GENERATION.token
        entry = self.classifiers.get(name) or self.watches.get(name)
        return entry.generation.token if entry else None

    def labels(self, name: str) -> tuple[str, ...]:
        return self.classifiers[name].labels if name in self.classifiers else WATCH_LABELS

    def _by_learner(self, lessons: Sequence[Lesson]) -> Iterator[tuple[Learner, list[bytes]]]:
        groups = defaultdict(list)
        for lesson in lessons:
            if lesson.generation == self.generation(lesson.classifier):
                groups[lesson.classifier].append(lesson.contribution)
        return ((self.learner(name), contributions) for name, contributions in groups.items())

    def _follow_definitions(self, names: set[str] | None = None) -> None:
        """Rebuild the named models, or all. The old ones serve until the new ones are whole."""
        classifiers = {entry.name: entry for entry in self.store.entries(ClassifierEntry)}
        watches = {entry.name: entry for entry in self.store.entries(WatchEntry) if not entry.paused}
        names = names or {*classifiers, *watches}
        models = {
            name: build_model(self.store, self.config, entry) if name in names else self.models[name]
            for name, entry in sorted(classifiers.items())
        }
        with self.lock:
            for name in names & self.watches.keys():
                self.watch_set.remove(name)
            for name in names & watches.keys():
                self.watch_set.define(name, watches[name].settings)
                fill(self.store, self.watch_set.lessons(name), name, watches[name].generation)
            self.classifiers, self.watches, self.models = dict(sorted(classifiers.items())), watches, models
            self._read_by_watches = {
                name for entry in watches.values() for name in entry.settings.classifiers()
            }
