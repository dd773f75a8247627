"""Loads what the commands that only read need of a database."""

from collections.abc import Sequence

from gampo.daemon.config.schema import DEFAULT_MODEL, Config
from gampo.daemon.errors import GampoError, require_known
from gampo.daemon.state.database import Database
from gampo.daemon.state.entries import ClassifierEntry
from gampo.daemon.state.models import build_model
from gampo.daemon.state.store import Store
from gampo.model.catalog import new_model
from gampo.model.interface import Model


def load_models(config: Config, names: Sequence[str] = ()) -> dict[str, Model | None]:
    """The named classifiers, or those that the daemon would serve. None for one that has no labels yet."""
    models: dict[str, Model | None] = {}
    with Database(config.store.path) as database, database.transaction("DEFERRED"):
        store = Store(database)
        entries = {entry.name: entry for entry in store.entries(ClassifierEntry)}
        require_known("classifier", names, entries | config.classifiers)
        for name in names or config.classifiers or sorted(entries):
            if name in entries:
                models[name] = build_model(store, config, entries[name])
            else:
                labels = config.classifiers[name].labels
                models[name] = new_model(DEFAULT_MODEL, labels) if labels else None
    if not models:
        raise GampoError(f"{config.store.path} has no classifier yet: run `gampo train FILE`")
    return models


def served_classifiers(config: Config) -> list[str]:
    """Those of them that have been trained."""
    if not config.store.path.exists():
        return []
    with Database(config.store.path) as database:
        stored = sorted(entry.name for entry in Store(database).entries(ClassifierEntry))
    return [name for name in config.classifiers or stored if name in stored]
