"""The adapters for kafka-python."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
    errors,
)
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.structs import MemberState

from gampo.daemon.broker import interface
from gampo.daemon.broker.interface import BrokerTrouble, OutOfRange, choose_partition
from gampo.daemon.broker.python_connection import REQUEST_TIMEOUT_MS, connect, translated
from gampo.daemon.config.schema import Kafka
from gampo.daemon.records import Output, Partition, Record

JOIN_TIMEOUT_MS = 2_500
CLOSE_TIMEOUT_S = 2

UNDECODABLE = ("undecodable", "the client cannot decode this record or one before it in the same batch")


def committable(offsets: Mapping[Partition, int]) -> dict[TopicPartition, OffsetAndMetadata]:
    return {TopicPartition(*partition): OffsetAndMetadata(at, "", -1) for partition, at in offsets.items()}


def _be_patient_with_joins(consumer: Any) -> None:
    """kafka-python throws away a join that finishes between two polls, and rebalances the whole group again.

    Any poll may start a join, so that part of each is given time, however briefly it waits for records.
    """
    join = consumer._coordinator.poll
    consumer._coordinator.poll = lambda timeout_ms: join(max(timeout_ms, JOIN_TIMEOUT_MS))


class AssignmentCounter(ConsumerRebalanceListener):
    """Runs on the client's I/O thread, so it does nothing but count."""

    def __init__(self) -> None:
        self.count = 0

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        pass

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.count += 1


class PythonConsumer:
    def __init__(
        self, settings: Kafka, group: str | None = None, instance: str | None = None, **options: Any
    ) -> None:
        self._group = group
        self._assignments = AssignmentCounter()
        self._positioned_at = 0
        self._batch_starts: dict[TopicPartition, int] = {}
        defaults = {"fetch_max_wait_ms": interface.FETCH_WAIT_MS, "fetch_max_bytes": interface.FETCH_BYTES}
        self.client: KafkaConsumer = connect(
            KafkaConsumer,
            settings,
            receive_message_max_bytes=interface.MAX_RESPONSE_BYTES,
            group_id=group,
            group_instance_id=instance,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            # Ranges also give partition 0 of every topic to the same member, which the learner relies on.
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=int(settings.session_timeout_s * 1000),
            heartbeat_interval_ms=int(settings.session_timeout_s * 1000 / interface.HEARTBEATS_PER_SESSION),
            max_poll_interval_ms=int(settings.max_poll_interval_s * 1000),
            metrics_enabled=False,
            **defaults | options,
        )
        _be_patient_with_joins(self.client)

    @property
    def assignment_count(self) -> int:
        return self._assignments.count

    @property
    def is_member(self) -> bool:
        return self._assignments.count > 0 and self.client.group_metadata().state == MemberState.STABLE

    @property
    def is_settled(self) -> bool:
        return self._group is None or (self.is_member and self._positioned_at == self._assignments.count)

    def subscribe(self, topics: Sequence[str]) -> None:
        self.client.subscribe(list(topics), listener=self._assignments)

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        self.client.assign([TopicPartition(*partition) for partition in offsets])
        for partition, offset in offsets.items():
            self.seek(partition, offset)

    def owns(self, partition: Partition) -> bool:
        return TopicPartition(*partition) in self.client.assignment()

    def poll(self, timeout_s: float, max_records: int) -> list[Record]:
        assignments = self._assignments.count
        with translated("reading"):
            try:
                batches = self.client.poll(int(timeout_s * 1000), max_records)
            except errors.NoOffsetForPartitionError as error:
                self.client.seek_to_beginning(*error.args[0])
                return []
            except errors.OffsetOutOfRangeError as error:
                [(partition, offset)] = error.args[0].items()
                raise OutOfRange(Partition(*partition), offset) from None
            except errors.LogTruncationError as error:
                partition = Partition(*next(iter(error.divergent_offsets)))
                raise OutOfRange(partition, self.position(partition)) from None
            except errors.CorruptRecordError as error:
                return [self._step_over(error)]
        self._batch_starts = {partition: batch[0].offset for partition, batch in batches.items()}
        if batches or timeout_s:
            self._positioned_at = self._assignments.count if batches else assignments
        return [
            Record(r.topic, r.partition, r.offset, r.timestamp, r.key, r.value, r.headers)
            for batch in batches.values()
            for r in batch
        ]

    def _step_over(self, error: Exception) -> Record:
        """kafka-python would retry for ever, and only the frame that raised says which partition it was."""
        frames = [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)]
        partition = next(Partition(*names["tp"]) for names in reversed(frames) if "tp" in names)
        offset = self.position(partition)
        self.seek(partition, offset + 1)
        return Record(*partition, offset, -1, None, None, fault=UNDECODABLE)

    def seek(self, partition: Partition, offset: int) -> None:
        self.client.seek(TopicPartition(*partition), offset)

    def position(self, partition: Partition) -> int:
        with translated("finding its place"):
            position = self.client.position(TopicPartition(*partition), REQUEST_TIMEOUT_MS)
        if position is None:
            raise BrokerTrouble(f"Kafka gave no position in {partition.topic}")
        return position

    def committed(self, partition: Partition) -> int | None:
        with translated("reading committed offsets"):
            offset: int | None = self.client.committed(
                TopicPartition(*partition), timeout_ms=REQUEST_TIMEOUT_MS
            )
        return offset

    def commit(self, offsets: Mapping[Partition, int]) -> bool:
        with translated("committing offsets"):
            try:
                self.client.commit(committable(offsets))
            except (errors.CommitFailedError, errors.RebalanceInProgressError):
                # A partition that comes back keeps its position, so the batch might never be committed.
                for partition in self._batch_starts.keys() & self.client.assignment():
                    self.client.seek(partition, self._batch_starts[partition])
                return False
        return True

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self.client.close(autocommit=False, timeout_ms=CLOSE_TIMEOUT_S * 1000)


class PythonProducer:
    def __init__(self, settings: Kafka, **options: Any) -> None:
        self.client: KafkaProducer = connect(
            KafkaProducer,
            settings,
            acks="all",
            enable_idempotence=True,
            allow_auto_create_topics=False,
            batch_size=interface.PRODUCE_BATCH_BYTES,
            linger_ms=interface.LINGER_MS,
            delivery_timeout_ms=interface.DELIVERY_TIMEOUT_S * 1000,
            max_block_ms=REQUEST_TIMEOUT_MS,
            metrics_enabled=False,
            **options,
        )

    def write(self, outputs: Sequence[Output]) -> list[int]:
        """Returns the offset of each."""
        topics = {output.topic for output in outputs}
        with translated(f"writing to {', '.join(sorted(topics))}"):
            counts = {topic: len(self.client.partitions_for(topic)) for topic in topics}
            send = self.client.send
            futures = [
                send(out.topic, out.value, out.key, out.headers, choose_partition(out.key, counts[out.topic]))
                for out in outputs
            ]
            # flush() returns normally after a failed send, and raises when a batch has only been split
            # to fit its topic, so every future is asked.
            patience_s = interface.DELIVERY_TIMEOUT_S + CLOSE_TIMEOUT_S
            with suppress(errors.UnknownError):
                self.client.flush(patience_s)
            return [(future.value or future.get(patience_s)).offset for future in futures]

    def close(self) -> None:
        try:
            self.client.close(CLOSE_TIMEOUT_S)
        except errors.KafkaError:
            # With records unsent, close() raises before it stops its thread, which would go on sending them.
            self.client._sender.force_close()  # type: ignore[attr-defined]
