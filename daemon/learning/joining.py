"""Hands what a database learnt on its own over to a cluster, so that none of it can be lost on the way."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from gampo.daemon.common.batching import in_batches
from gampo.daemon.learning.commands import (
    AdoptEntries,
    AdoptLessons,
    AdoptVotes,
    Command,
    Declare,
    DefineWatch,
    decode_command,
)
from gampo.daemon.learning.plan import Plan
from gampo.daemon.state.entries import Alerted, Allowance, ClassifierEntry, Held, Lesson, VoteEntry, Waiting
from gampo.daemon.state.replica import Replica
from gampo.daemon.state.store import Store
from gampo.daemon.state.votes import votes_on
from gampo.model.labels import match_label

# With the largest possible lesson on top, a command still fits a Kafka record.
COMMAND_BYTES = 500_000


def prepare_submissions(store: Store) -> None:
    """Set the file's lessons aside as commands, and make it an empty replica of the cluster's log."""
    with store.database.transaction():
        for command in _commands(store):
            store.database.execute(
                "INSERT INTO submissions (command) VALUES (?)", msgspec.msgpack.encode(command)
            )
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
    def size_of(entry: object) -> int:
        return len(msgspec.msgpack.encode(entry))

    # First, so that no lesson expires on its way in.
    yield from (AdoptEntries([limits]) for limits in store.entries(Allowance))
    for entry in store.definitions().values():
        yield Declare(entry) if isinstance(entry, ClassifierEntry) else DefineWatch(entry, replace=False)
        for lessons in in_batches(store.lessons(entry.generation.token), size_of, COMMAND_BYTES):
            yield AdoptLessons(entry.labels, lessons)
            times = {(lesson.id, lesson.hash): lesson.learnt_ms for lesson in lessons}
            votes = votes_on(store.database, entry.name, {lesson.hash for lesson in lessons})
            own = [(it, times[it.vote.id, it.hash]) for it in votes if (it.vote.id, it.hash) in times]
            yield from map(AdoptVotes, in_batches(own, size_of, COMMAND_BYTES))
    rest: list[Waiting | Alerted | Held | Allowance | Lesson]
    rest = [*store.entries(Waiting), *store.entries(Held), *store.entries(Alerted)]
    yield from map(AdoptEntries, in_batches(rest, size_of, COMMAND_BYTES))


def adopt_votes(replica: Replica, plan: Plan, votes: Sequence[tuple[VoteEntry, int]]) -> None:
    lessons = replica.store.lessons_with_ids({entry.vote.id for entry, _ in votes})
    adopted = {(lesson.classifier, lesson.id, lesson.hash, lesson.learnt_ms) for lesson in lessons}
    known = {
        entry.key
        for name in {entry.classifier for entry, _ in votes}
        for entry in votes_on(replica.store.database, name, {entry.hash for entry, _ in votes})
    }
    for entry, learnt_ms in votes:
        if (entry.classifier, entry.vote.id, entry.hash, learnt_ms) in adopted and entry.key not in known:
            label = match_label(entry.vote.label, replica.definitions[entry.classifier].labels)
            if label is None or not 0 <= entry.vote.at_ms < 2**62:
                raise ValueError("a vote has an unknown label, or a time out of range")
            plan.put(replace(entry, vote=entry.vote._replace(label=label)))


def adopt_entries(store: Store, plan: Plan, entries: Sequence[Waiting | Alerted | Held]) -> None:
    """Whatever the cluster knows of a message is newer, and stays."""
    ids = {entry.id for entry in entries}
    labelled: list[Lesson | Waiting] = [*store.lessons_with_ids(ids), *store.entries_with_ids(Waiting, ids)]
    has_label = {(entry.classifier, entry.id) for entry in labelled}
    alerted = {entry.key[1:] for entry in store.entries_with_ids(Alerted, ids)}
    if not all(0 <= entry.expires_ms < 2**63 for entry in entries):
        raise ValueError("a time is out of range")
    for entry in entries:
        if not (
            (entry.classifier, entry.id) in has_label
            if isinstance(entry, Waiting)
            else entry.key[1:] in alerted
        ):
            plan.put(entry)
