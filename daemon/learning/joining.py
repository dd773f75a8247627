"""Hands what a database learnt on its own over to a cluster, so that none of it can be lost on the way."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TypeVar

import msgspec

from gampo.daemon.learning.commands import (
    AdoptEntries,
    AdoptLessons,
    Command,
    Declare,
    DefineWatch,
    decode_command,
    encode_command,
)
from gampo.daemon.learning.plan import Plan
from gampo.daemon.state.entries import (
    BACKGROUND_GENERATION,
    Alerted,
    ClassifierEntry,
    Lesson,
    Waiting,
    WatchEntry,
)
from gampo.daemon.state.store import Store
from gampo.model.contribution import check_contribution
from gampo.model.watches.definition import BACKGROUND, WATCH_LABELS

# With the largest possible lesson on top, a command still fits a Kafka record.
COMMAND_BYTES = 500_000

E = TypeVar("E")


def prepare_submissions(store: Store) -> None:
    """Set the file's lessons aside as commands, and make it an empty replica of the cluster's log."""
    with store.database.transaction():
        for command in _commands(store):
            store.database.execute("INSERT INTO submissions (command) VALUES (?)", encode_command(command))
        store.clear()
        store.database.set(in_cluster=1)


def submissions(store: Store) -> Iterator[Command]:
    sql = "SELECT sequence, command FROM submissions WHERE sequence > ? ORDER BY sequence LIMIT 1"
    after = 0
    while rows := store.database.execute(sql, after):
        [(after, command)] = rows
        yield decode_command(command)


def clear_submissions(store: Store) -> None:
    store.database.execute("DELETE FROM submissions")


def _commands(store: Store) -> Iterator[Command]:
    for classifier in store.entries(ClassifierEntry):
        yield Declare(classifier)
        yield from _adoptions(classifier.labels, store.lessons(classifier.generation.token))
    for watch in store.entries(WatchEntry):
        yield DefineWatch(watch, replace=False)
        yield from _adoptions(WATCH_LABELS, store.lessons(watch.generation.token))
    rest: list[Waiting | Alerted | Lesson] = [*store.entries(Waiting), *store.entries(Alerted)]
    yield from map(AdoptEntries, _batches(chain(rest, store.lessons(BACKGROUND_GENERATION.token))))


def _adoptions(labels: tuple[str, ...], lessons: Iterator[Lesson]) -> Iterator[AdoptLessons]:
    return (AdoptLessons(labels, batch) for batch in _batches(lessons))


def _batches(entries: Iterator[E]) -> Iterator[list[E]]:
    batch: list[E] = []
    size = 0
    for entry in entries:
        batch.append(entry)
        size += len(msgspec.msgpack.encode(entry))
        if size > COMMAND_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def adopt_entries(store: Store, plan: Plan, entries: Sequence[Waiting | Alerted | Lesson]) -> None:
    """Whatever the cluster knows of a message is newer, and stays."""
    ids = {entry.id for entry in entries}
    labelled: list[Lesson | Waiting] = [*store.lessons_with_ids(ids), *store.entries_with_ids(Waiting, ids)]
    has_label = {(entry.classifier, entry.id) for entry in labelled}
    alerted = {entry.key for entry in store.entries_with_ids(Alerted, ids)}
    for entry in entries:
        if isinstance(entry, Lesson):
            if (entry.classifier, entry.generation) != (BACKGROUND, BACKGROUND_GENERATION.token):
                raise ValueError("a lesson is not of the stream sample")
            check_contribution(entry.contribution, len(WATCH_LABELS))
        if not 0 <= (entry.learnt_ms if isinstance(entry, Lesson) else entry.expires_ms) < 2**63:
            raise ValueError("a time is out of range")
    for entry in entries:
        if not (
            entry.key in alerted if isinstance(entry, Alerted) else (entry.classifier, entry.id) in has_label
        ):
            plan.put(entry)
