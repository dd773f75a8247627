"""Reads dead letters, and puts them back where they came from."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import cache

import msgspec

from gampo.daemon.broker.cluster import Cluster, partitions_of
from gampo.daemon.broker.progress import as_progress, noted_offsets, read_progress
from gampo.daemon.broker.python_client import UNDECODABLE, PythonConsumer, PythonProducer
from gampo.daemon.broker.reader import OFFSETS_LOST, read_range
from gampo.daemon.broker.submitter import Submitter, in_pieces
from gampo.daemon.config.schema import Config
from gampo.daemon.learning.commands import NoteProgress
from gampo.daemon.records import (
    CODE_HEADER,
    COMMAND_HEADER,
    REASON_HEADER,
    SOURCE_HEADER,
    TRUNCATED_HEADER,
    Output,
    Partition,
    Record,
)


class DeadLetter(msgspec.Struct):
    record: Record
    code: str
    reason: str
    source: str
    is_truncated: bool

    @classmethod
    def read(cls, record: Record) -> "DeadLetter":
        code, reason, source = (
            (record.header(name) or b"").decode(errors="replace")
            for name in (CODE_HEADER, REASON_HEADER, SOURCE_HEADER)
        )
        return cls(record, code, reason, source, record.header(TRUNCATED_HEADER) is not None)

    @property
    def is_whole(self) -> bool:
        return not self.is_truncated and self.code not in (UNDECODABLE[0], OFFSETS_LOST)


class DeadLetters:
    def __init__(self, config: Config, cluster: Cluster) -> None:
        self._config = config
        self._cluster = cluster
        self._topic = cluster.topics([config.topics.dead_letters])
        partitions = partitions_of(self._topic)
        self._starts, self._ends = cluster.starts(partitions), cluster.ends(partitions)

    def read(self, code: str | None) -> Iterator[DeadLetter]:
        letters = map(DeadLetter.read, read_range(self._config.kafka, self._starts, self._ends))
        return (letter for letter in letters if code in (None, letter.code))

    def replay(self, code: str, again: bool) -> Counter[str]:
        """A consumer group for each code remembers how far it has been replayed, and so does the log."""
        kafka, topics = self._config.kafka, self._config.topics
        group = f"{kafka.group}.replay.{code}"
        replayed = cache(lambda: {} if again else self._replayed(group))
        tally: Counter[str] = Counter()

        def outputs() -> Iterator[Output]:
            for letter in self.read(code):
                record, topic = letter.record, letter.source.partition(":")[0]
                if record.offset < replayed().get(Partition(record.topic, record.partition), 0):
                    tally["replayed before"] += 1
                elif not letter.is_whole or topic not in (*topics.messages, topics.feedback, topics.alerts):
                    tally["cannot be replayed"] += 1
                else:
                    tally["replayed"] += 1
                    command = record.header(COMMAND_HEADER)
                    yield Output(
                        topic, record.key, record.value, [(COMMAND_HEADER, command)] if command else None
                    )

        with closing(PythonProducer(kafka)) as producer:
            for piece in in_pieces(outputs()):
                producer.write(piece)
        if tally["replayed"]:
            with closing(PythonConsumer(kafka, group)) as consumer:
                consumer.assign(self._ends)
                consumer.commit(self._ends)
            notes = map(NoteProgress, as_progress(group, self._ends, self._topic))
            Submitter(self._config, self._cluster).send(notes)
        return tally

    def _replayed(self, group: str) -> dict[Partition, int]:
        return self._cluster.committed(group) or noted_offsets(
            read_progress(self._config, self._cluster), group, self._topic
        )
