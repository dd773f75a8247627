"""What `gampo status` reports."""

from typing import Any

from gampo.daemon.config.schema import Config
from gampo.daemon.state.accuracy import accuracy_by_classifier
from gampo.daemon.state.database import Database
from gampo.daemon.state.entries import ClassifierEntry, Generation, Waiting, WatchEntry
from gampo.daemon.state.index import Index
from gampo.daemon.state.store import Store
from gampo.model.watches.definition import WATCH_LABELS


def summarise(database: Database, config: Config) -> dict[str, Any]:
    store = Store(database)
    sizes = {(size.generation, size.label): size.lessons for size in store.class_sizes()}

    def lessons(generation: Generation, labels: tuple[str, ...]) -> dict[str, int]:
        return {label: sizes.get((generation.token, label), 0) for label in labels}

    entries = sorted(store.entries(ClassifierEntry), key=lambda entry: entry.name)
    accuracy = accuracy_by_classifier(database, [entry.name for entry in entries])
    classifiers = {}
    for entry in entries:
        counts, figures = lessons(entry.generation, entry.labels), accuracy[entry.name]
        taught = [count for count in counts.values() if count]
        classifiers[entry.name] = {
            "model": entry.generation.model,
            "refitting_to": entry.refit and entry.refit.model,
            "lessons": counts,
            "skew": max(taught) / min(taught) if taught else None,
            "verdicts": figures.verdicts,
            "judged": figures.judged,
            "corrections": figures.corrections,
            "accuracy": figures.right_per_judged,
        }
    return {
        "path": str(database.path),
        "bytes": database.size_bytes(),
        "in_cluster": store.in_cluster,
        "log_offset": database.get("log_offset"),
        "has_unsubmitted_lessons": store.has_submissions,
        "index_entries": Index(database, config.limits).size(),
        "waiting_feedback": store.count_entries(Waiting),
        "classifiers": classifiers,
        "watches": {
            watch.name: {"paused": watch.paused, "lessons": lessons(watch.generation, WATCH_LABELS)}
            for watch in sorted(store.entries(WatchEntry), key=lambda entry: entry.name)
        },
    }
