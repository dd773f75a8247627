"""Fetches messages back from their topics, for feedback that gives only an id."""

import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import suppress

from gampo.daemon.broker.cluster import Cluster
from gampo.daemon.broker.interface import BrokerTrouble, OutOfRange
from gampo.daemon.broker.python_client import PythonConsumer
from gampo.daemon.broker.reader import STALL_S
from gampo.daemon.config.schema import Config
from gampo.daemon.errors import Refusal
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.records import Partition, Record, Source
from gampo.model.document import Document

POLL_RECORDS = 250
# What it costs to read past one unwanted record. What a seek costs depends on the network, and is measured.
READ_THROUGH_S = 8e-6
FETCH_BYTES = 128 << 10
# The client prefetches past the wanted record, and the next request queues behind that one.
FETCH_WAIT_MS = 5


class Originals:
    def __init__(self, config: Config, cluster: Cluster) -> None:
        self._config = config
        self._cluster = cluster
        self._consumer = PythonConsumer(
            config.kafka, fetch_max_wait_ms=FETCH_WAIT_MS, max_partition_fetch_bytes=FETCH_BYTES
        )

    def fetch(self, sources: Collection[Source]) -> dict[Source, Document]:
        """Those that are still there and readable."""
        wanted = defaultdict(set)
        for source in sources:
            wanted[Partition(source.topic, source.partition)].add(source.offset)
        if not wanted:
            return {}
        existing = wanted.keys() & self._cluster.partitions({partition.topic for partition in wanted})
        starts, ends = self._cluster.starts(existing), self._cluster.ends(existing)
        documents = {}
        for partition in existing:
            reader = MessageReader(self._config.topic_format(partition.topic))
            offsets = sorted(
                offset for offset in wanted[partition] if starts[partition] <= offset < ends[partition]
            )
            for record in self._records(partition, deque(offsets)):
                with suppress(Refusal):
                    documents[record.source] = reader.read(record.value or b"", record.key).document
        return documents

    def _records(self, partition: Partition, offsets: deque[int]) -> Iterator[Record]:
        if offsets:
            self._consumer.assign({partition: offsets[0]})
        wanted, sought_at, seek_s = set(offsets), time.monotonic(), None
        deadline = time.monotonic() + STALL_S
        while offsets:
            try:
                records = self._consumer.poll(0.05, POLL_RECORDS)
            except OutOfRange as gap:
                raise BrokerTrouble(f"{gap}: it expired while it was being fetched") from None
            if records and seek_s is None:
                seek_s = time.monotonic() - sought_at
            yield from (record for record in records if record.offset in wanted)
            position = self._consumer.positions()[partition]
            while offsets and offsets[0] < position:
                offsets.popleft()
                deadline = time.monotonic() + STALL_S
            if offsets and seek_s is not None and (offsets[0] - position) * READ_THROUGH_S > seek_s:
                self._consumer.seek(partition, offsets[0])
                sought_at, seek_s = time.monotonic(), None
            if time.monotonic() > deadline:
                raise BrokerTrouble(f"Kafka sent nothing of {partition.topic} for {STALL_S} s")

    def close(self) -> None:
        self._consumer.close()
