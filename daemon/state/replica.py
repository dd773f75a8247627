"""The models in memory, kept equal to the lessons in the store."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, ItemsView, Iterable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from gampo.daemon.config.schema import Config
from gampo.daemon.state.entries import (
    Changes,
    ClassifierEntry,
    Definition,
    Generation,
    Key,
    Lesson,
    SampledStory,
    VoteEntry,
    WatchEntry,
    refuse_newer,
)
from gampo.daemon.state.generations import LoadedGeneration
from gampo.daemon.state.opinions import follow_opinions
from gampo.daemon.state.store import Applied, Store
from gampo.model.catalog import new_model
from gampo.model.document import Document
from gampo.model.interface import Model, Trainable, Users, Verdicts
from gampo.model.labels import spam_labels
from gampo.model.version import TOKENISER_VERSION, version_of

if TYPE_CHECKING:
    from gampo.model.watches.watch_set import WatchSet

T = TypeVar("T")

_HASH_IN_KEY = {Lesson.kind(): 4, VoteEntry.kind(): 2}
_DEFINITIONS = (ClassifierEntry.kind(), WatchEntry.kind())


class Replica:
    """Hold `lock` to use a model, and before it the database's lock to see both in step."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store = store
        self.config = config
        self.lock = threading.RLock()
        # All that the store defines, and of those what is being refitted or needs it.
        self.definitions: dict[str, Definition] = {}
        self.to_refit: list[Definition] = []
        self.classifiers: dict[str, ClassifierEntry] = {}
        self.watches: dict[str, WatchEntry] = {}  # without the paused ones
        self.models: dict[str, Model] = {}
        self.is_loaded = False
        self._loaded: dict[str, LoadedGeneration] = {}

    @cached_property
    def watch_set(self) -> "WatchSet":
        """Imported on first use, which a command that only classifies never gets to."""
        from gampo.model.watches.watch_set import WatchSet

        return WatchSet({}, self)

    def load(self, only: Collection[str] | None = None) -> None:
        """Until this is called, changes go to the store alone: a long replay then builds each model once.

        With `only`, the other classifiers and watches are left out, and a paused watch is loaded too.
        """
        with self.store.database.transaction("DEFERRED"):
            self.define(definitions := self.store.definitions())
            if only is None or any(not isinstance(definitions.get(name), ClassifierEntry) for name in only):
                stories = sorted(self.store.entries(SampledStory), key=lambda story: story.sampled_ms)
                self._sample({story.key: story for story in stories})
            self._build(definitions.keys() if only is None else only, with_paused=only is not None)
            self.is_loaded = True

    def define(self, definitions: Mapping[str, object]) -> None:
        self.definitions = {
            name: entry for name, entry in definitions.items() if isinstance(entry, Definition)
        }
        self.to_refit = [
            entry for entry in self.definitions.values() if entry.refit or entry.generation.is_outdated
        ]

    def suppose(self, entry: ClassifierEntry) -> None:
        """Loads a classifier that the store does not have yet, or not with all these labels."""
        self.define(self.definitions | {entry.name: entry})
        self._build([entry.name])

    def apply(self, changes: Changes, **meta: str | int) -> None:
        with self.store.database.lock:
            applied, before = self.store.apply(changes, **meta), self.definitions
            # Tombstones first: one name may leave as a classifier and come back as a watch.
            keys = sorted(
                (key for key in changes if key[0] in _DEFINITIONS), key=lambda key: bool(changes[key])
            )
            if keys:
                self.define({**before, **{key[1]: changes[key] for key in keys}})
            if self.is_loaded:
                changed = {
                    key[1]
                    for key in keys
                    if _served(before.get(key[1])) != _served(self.definitions.get(key[1]))
                }
                with self.lock:
                    self._follow(changes, applied, changed)
                    self._sample(changes)
                if keys:
                    self._build(changed)
            self.store.erase_forgotten()

    def _follow(self, changes: Changes, applied: Applied, left_out: Collection[str]) -> None:
        def by_name(items: Iterable[T], key: Callable[[T], Key]) -> ItemsView[str, list[T]]:
            groups = defaultdict(list)
            for item in items:
                _, name, generation, *_ = key(item)
                if name not in left_out and generation == self.generation(name):
                    groups[name].append(item)
            return groups.items()

        for name, lessons in by_name(applied.removed, attrgetter("key")):
            self._loaded[name].subtract(lessons)
        for name, lessons in by_name(applied.added, attrgetter("key")):
            self._loaded[name].add(lessons)
        for name, revised in by_name(applied.revised, lambda change: change[0].key):
            self._loaded[name].revise(revised)
        hashes = defaultdict(set)
        for key in changes:
            if key[0] in _HASH_IN_KEY:
                hashes[key[1]].add(key[_HASH_IN_KEY[key[0]]])
        for name in hashes.keys() & self.models.keys() - set(left_out):
            follow_opinions(self.store, self.classifiers[name], self.models[name], hashes[name])

    def served(self) -> list[str]:
        """The configured classifiers or, with none configured, all of them."""
        return list(self.config.classifiers or self.classifiers)

    def verdicts(self, name: str, documents: Sequence[Document]) -> Verdicts | None:
        """For watches, which can read a classifier that this instance does not serve."""
        with self.lock:
            return self.models[name].classify(documents) if name in self.models else None

    def spam_labels(self, name: str) -> list[str]:
        labels = self.models[name].labels if name in self.models else ()
        return spam_labels(labels, self.config.classifier(name).safe_label)

    def trainables(self) -> dict[str, Trainable]:
        return {name: loaded.trainable for name, loaded in self._loaded.items()}

    def generation(self, name: str) -> str | None:
        entry = self.classifiers.get(name) or self.watches.get(name)
        return entry.generation.token if entry else None

    def size(
        self,
        drafts: Sequence[Lesson],
        replaced: Sequence[Lesson] = (),
        rehearse: bool = False,
        users: Users = (),
    ) -> list[Lesson]:
        """Gives drafts, all of one classifier or watch, their contributions. No model is changed."""
        entry = self.definitions[drafts[0].classifier]
        loaded = self._loaded.get(entry.name) or self.load_apart(entry, entry.generation)
        with self.lock:
            return loaded.size(drafts, replaced, rehearse, users)

    def revisit(self, name: str, contributions: Sequence[bytes], visits: int) -> dict[int, bytes]:
        """What these visits would change. No model is changed."""
        with self.lock:
            changed = (model := self.models[name]).revisit(contributions, visits)
            model.subtract(changed.values())
            model.add([contributions[at] for at in changed])
        return changed

    def load_apart(self, entry: Definition, generation: Generation) -> LoadedGeneration:
        """A generation that serves nobody yet, and that one other thread may use."""
        if isinstance(entry, ClassifierEntry):
            trainable: Trainable = self._new_model(entry, generation)
        else:
            with self.lock:
                trainable = self.watch_set.apart(entry.name, entry.settings)
        return LoadedGeneration(self.store, entry.name, generation, trainable)

    def _new_model(self, entry: ClassifierEntry, generation: Generation) -> Model:
        options = self.config.classifier(entry.name).verdict_options(entry.labels)
        return new_model(generation.model, entry.labels, **options)

    def _sample(self, changes: Changes) -> None:
        """A story that another release counted is left out, and the sample fills again."""
        stories = {
            key[1]: getattr(story, "contribution", b"")
            for key, story in changes.items()
            if key[0] == SampledStory.kind()
        }
        self.watch_set.sample.apply(
            {hash: data if version_of(data) == TOKENISER_VERSION else None for hash, data in stories.items()}
        )

    def _build(self, names: Collection[str], with_paused: bool = False) -> None:
        """Load the named ones afresh. The old models serve until the new ones are whole."""
        entries = sorted(self.definitions.items())
        classifiers = {name: entry for name, entry in entries if isinstance(entry, ClassifierEntry)}
        watches = {
            name: entry
            for name, entry in entries
            if isinstance(entry, WatchEntry) and (with_paused or not entry.paused)
        }
        models = {name: model for name, model in self.models.items() if name not in names}
        loaded = {name: generation for name, generation in self._loaded.items() if name not in names}

        def load(entry: Definition, trainable: Trainable) -> None:
            loaded[entry.name] = LoadedGeneration(self.store, entry.name, entry.generation, trainable)

        for name in classifiers.keys() & names:
            refuse_newer(name, classifiers[name].generation.tokeniser)  # Its model may be unknown here.
            models[name] = self._new_model(classifiers[name], classifiers[name].generation)
            load(classifiers[name], models[name])
            follow_opinions(self.store, classifiers[name], models[name])
        with self.lock:
            # A watch that relearns its lessons asks the classifiers about them.
            self.models = models
            for name in self.watches.keys() & names:
                self.watch_set.remove(name)
            for name in sorted(watches.keys() & names):
                self.watch_set.define(name, watches[name].settings)
                load(watches[name], self.watch_set.lessons(name))
            self.classifiers, self.watches, self._loaded = classifiers, watches, loaded


def _served(entry: Definition | None) -> Definition | None:
    """The start of a refit changes nothing that is being served."""
    return entry and replace(entry, refit=None)
