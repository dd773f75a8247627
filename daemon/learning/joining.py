"""Hands what a database learnt on its own over to a cluster, so that none of it can be lost on the way."""

from collections.abc import Iterator

from gampo.daemon.learning.commands import (
    AdoptLessons,
    Command,
    Declare,
    DefineWatch,
    decode_command,
    encode_command,
)
from gampo.daemon.state.entries import ClassifierEntry, Lesson, WatchEntry
from gampo.daemon.state.store import Store
from gampo.model.watches.definition import WATCH_LABELS

# With the largest possible lesson on top, a command still fits a Kafka record.
COMMAND_BYTES = 500_000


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


def _adoptions(labels: tuple[str, ...], lessons: Iterator[Lesson]) -> Iterator[AdoptLessons]:
    batch: list[Lesson] = []
    size = 0
    for lesson in lessons:
        batch.append(lesson)
        size += len(encode_command(AdoptLessons((), [lesson])))
        if size > COMMAND_BYTES:
            yield AdoptLessons(labels, batch)
            batch, size = [], 0
    if batch:
        yield AdoptLessons(labels, batch)
