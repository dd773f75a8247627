"""Defining, listing and removing watches."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from gampo.daemon.common.errors import UsageError, as_usage_error, require_known
from gampo.daemon.config.schema import Config, WatchSettings
from gampo.daemon.learning.commands import Remove
from gampo.daemon.learning.declarations import define_watch
from gampo.daemon.learning.plan import Receipt
from gampo.daemon.operations.sink import open_sink, submit
from gampo.daemon.reading.types import Feedback, Row
from gampo.daemon.state.accuracy import Reception, reception_by_watch
from gampo.daemon.state.entries import ClassifierEntry, WatchEntry
from gampo.daemon.state.store import Store, open_store
from gampo.model.document import Document
from gampo.model.labels import match_label, spam_labels
from gampo.model.watches.definition import RELEVANT


class Listed(NamedTuple):
    name: str
    is_paused: bool
    settings: WatchSettings
    reception: Reception


class Added(NamedTuple):
    receipt: Receipt
    existed: bool
    settings: WatchSettings
    # Why it may send nothing.
    doubts: list[str]


def given(fields: Mapping[str, object], stories: Sequence[Row]) -> dict[str, object]:
    """The settings that a command's options name. An empty one takes its setting away."""
    named = {key: None if value == "" else value for key, value in fields.items() if value not in (None, ())}
    if "examples" in named:
        named["examples"] = [text for text in fields["examples"] if text]  # type: ignore[attr-defined]
    if named.get("classifier", "") is None:
        named["label"] = None
    return named | ({"from_examples": True} if stories else {})


def watch_settings(
    config: Config, name: str, named: Mapping[str, object], before: WatchSettings | None = None
) -> WatchSettings:
    with as_usage_error():
        settings = msgspec.convert({**msgspec.to_builtins(before or {}), **named}, WatchSettings)
        # A webhook that is only kept may be known to the learners alone.
        config.check_watch(
            name, settings if "webhook" in named else msgspec.structs.replace(settings, webhook=None)
        )
    return settings


def select_watches(config: Config, store: Store, names: Sequence[str] = ()) -> dict[str, WatchSettings]:
    """The named ones, or all that are not paused."""
    stored = {name: entry.settings for name, entry in store.named(WatchEntry).items() if not entry.paused}
    watches = stored | config.watches
    require_known("watch", names, watches)
    return {name: watches[name] for name in names or sorted(watches)}


def list_watches(config: Config) -> list[Listed]:
    with open_store(config.store.path, missing_ok=True) as store:
        active, receptions = select_watches(config, store), reception_by_watch(store.database)
        watches = {name: entry.settings for name, entry in store.named(WatchEntry).items()} | active
    return [
        Listed(name, name not in active, settings, receptions.get(name, Reception()))
        for name, settings in watches.items()
    ]


def add_watch(config: Config, name: str, named: Mapping[str, object], stories: Sequence[Row]) -> Added:
    """Of a watch that exists, the settings that are not named stay."""
    # It loads the compiled kernels, which the other operations here can do without.
    from gampo.daemon.operations.silence import doubts_about

    if name in config.watches:
        raise UsageError(f"watch {name} is defined in the configuration file; change it there")
    with open_store(config.store.path, missing_ok=True) as store:
        existing = store.named(WatchEntry).get(name)
        settings = watch_settings(config, name, named, existing.settings if existing else None)
        has_lessons = bool(existing and store.count_lessons(existing.generation.token))
        if not (settings.has_start or has_lessons):
            raise UsageError(
                "a watch needs --query, --about, --example, --examples, or --classifier and --label"
            )
        check_sources(config, store, settings)
        examples = [*map(Document, settings.examples), *(row.document for row in stories)]
        doubts = [] if has_lessons else doubts_about(store, settings, examples)
    with open_sink(config, create=True) as (_, sink):
        # The learner keeps them too, since this database may be behind it.
        kept = tuple(field for field in WatchSettings.__struct_fields__ if field not in named)
        lessons = [Feedback(row.id, RELEVANT, name, document=row.document) for row in stories]
        sink.submit([*define_watch(name, settings, existing, kept), *lessons])
        return Added(sink.finish(), existing is not None, settings, doubts)


def remove_watch(config: Config, name: str) -> Receipt:
    if name in config.watches:
        raise UsageError(f"watch {name} is defined in the configuration file; take it out there first")
    with open_store(config.store.path, missing_ok=True) as store:
        require_known("watch", [name], store.named(WatchEntry))
    return submit(config, [Remove(name)])


def check_sources(config: Config, store: Store, settings: WatchSettings) -> None:
    """A watch on a misspelt classifier or label would just stay silent."""
    labels = {name: classifier.labels for name, classifier in config.classifiers.items()}
    labels |= {entry.name: entry.labels for entry in store.entries(ClassifierEntry)}
    require_known("classifier", settings.classifiers(), labels)
    if (name := settings.classifier) and labels[name] and not match_label(settings.label or "", labels[name]):
        raise UsageError(f"{name} has no label {settings.label}; it has: {', '.join(labels[name])}")
    if (
        (name := settings.exclude_spam)
        and labels[name]
        and not spam_labels(labels[name], config.classifier(name).safe_label)
    ):
        raise UsageError(
            f"{name} has no label for spam, nor two with a safe_label; it has: {', '.join(labels[name])}"
        )
