"""Operations on the public topics."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress

from gampo.daemon.common.errors import GampoError, InvalidRecord, UsageError
from gampo.daemon.common.records import MAX_RECORD_BYTES, Output, Record
from gampo.daemon.config.schema import Config
from gampo.daemon.kafka.cluster import Cluster
from gampo.daemon.kafka.python_client import PythonConsumer, PythonProducer
from gampo.daemon.kafka.reader import BATCH_RECORDS, Reader, read_until
from gampo.daemon.kafka.topics import create_missing
from gampo.daemon.learning.plan import Receipt
from gampo.daemon.operations.cluster_sink import ClusterSink, send_requests
from gampo.daemon.reading.feedback import read_feedback
from gampo.daemon.reading.sending import encode_message
from gampo.daemon.reading.types import Row
from gampo.daemon.state.entries import WatchEntry
from gampo.daemon.state.store import open_store


def send_messages(
    config: Config, topic: str, batches: Iterable[list[Row]], reject: Callable[[Row, str], None]
) -> int:
    if topic not in config.topics.messages:
        raise UsageError(
            f"the daemon does not read {topic}; topics.messages has: {', '.join(config.topics.messages)}"
        )
    with Cluster(config.kafka) as cluster:
        create_missing(cluster, config.topics, (topic,))
    topic_format = config.topic_format(topic)

    def outputs(rows: list[Row]) -> Iterator[Output]:
        for row in rows:
            try:
                if len(value := encode_message(row, topic_format)) > MAX_RECORD_BYTES:
                    reject(row, f"{len(value):,} bytes; a record holds {MAX_RECORD_BYTES:,}")
                else:
                    yield Output(topic, row.id.encode(), value)
            except InvalidRecord as refusal:
                reject(row, refusal.detail)

    with closing(PythonProducer(config.kafka)) as producer:
        return sum(len(producer.write(list(outputs(rows)))) for rows in batches)


def send_feedback(config: Config, record: bytes, wait: bool) -> Receipt | None:
    try:
        feedback = read_feedback(record)
    except InvalidRecord as refusal:
        raise UsageError(refusal.detail) from None
    with Cluster(config.kafka) as cluster:
        if not wait:
            send_requests(config, cluster, feedback)
            return None
        sink = ClusterSink(config, cluster)
        # A sender need not be allowed to read the lessons, and then cannot learn that its feedback waits.
        starts = {}
        with suppress(GampoError):
            starts = cluster.ends(cluster.partitions([config.topics.lessons]))
        sink.submit(feedback)
        receipt = sink.finish()
        with suppress(GampoError):
            return receipt._replace(is_waiting=receipt.is_done and sink.has_waiting(starts))
        return receipt


def unknown_watches(config: Config, names: Sequence[str]) -> list[str]:
    """Without a database, none is known to be misspelt."""
    if not config.store.path.exists():
        return []
    with open_store(config.store.path) as store:
        known = store.named(WatchEntry) | config.watches
    return [name for name in names if name not in known]


def tail(
    config: Config, topic: str, since_ms: int | None, until_ms: int | None, follow: bool
) -> Generator[Record, None, None]:
    """Without `since_ms`, it begins with the next record if it follows, and otherwise with the oldest."""
    with Cluster(config.kafka) as cluster, closing(PythonConsumer(config.kafka)) as consumer:
        if not (partitions := cluster.partitions([topic])):
            raise GampoError(f"there is no topic {topic} yet; `gampo run` creates it")
        ends = cluster.ends(partitions)
        if since_ms:
            consumer.assign(ends | cluster.first_since(partitions, since_ms))
        else:
            consumer.assign(ends if follow and since_ms is None else cluster.starts(partitions))
        reader = Reader(consumer, cluster, BATCH_RECORDS)
        for records in iter(reader.read, None) if follow else read_until(consumer, ends, BATCH_RECORDS):
            yield from (it for it in records if (since_ms or -1) <= it.timestamp_ms <= (until_ms or math.inf))
