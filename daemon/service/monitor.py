"""Connects, creates topics and probes the broker: a consumer cannot tell an outage from a quiet topic."""

import time

from gampo.daemon.broker.cluster import Cluster
from gampo.daemon.broker.topics import check_settings, create_missing
from gampo.daemon.logs import Log
from gampo.daemon.records import Partition
from gampo.daemon.service.worker import Shared, Worker

INTERVAL_S = 1

log = Log(__name__)


class Monitor(Worker):
    def __init__(self, shared: Shared) -> None:
        super().__init__("monitor", shared)
        self.has_connected = False

    def not_ready(self) -> str | None:
        return super().not_ready() or (None if self.has_connected else "connecting to Kafka")

    def session(self) -> None:
        shared, topics = self.shared, self.config.topics
        # Other workers hold on to this client, which reconnects by itself.
        shared.cluster = shared.cluster or Cluster(self.config.kafka)
        if self.has_connected:
            for topic in set(topics.names) - shared.cluster.partition_counts(topics.names).keys():
                log.error("a topic was deleted, with any records that had not been read", topic=topic)
                shared.topic_lost_at = time.monotonic()
        create_missing(shared.cluster, topics, topics.names)
        shared.topic_facts = check_settings(shared.cluster, topics)
        self.has_connected = True
        while True:
            partitions = shared.cluster.partitions(topics.names)
            if {partition.topic for partition in partitions} != set(topics.names):
                return
            self._measure_lag(partitions)
            self.beat()
            self.stopping.wait(INTERVAL_S)

    def _measure_lag(self, partitions: list[Partition]) -> None:
        cluster, kafka, topics = self.shared.cluster, self.config.kafka, self.config.topics
        done = cluster.committed(kafka.group) | cluster.committed(kafka.learner_group)
        lags = dict.fromkeys((*topics.messages, topics.feedback, topics.candidates), 0)
        measured = [partition for partition in partitions if partition.topic in lags]
        done |= cluster.starts([partition for partition in measured if partition not in done])
        for partition, end in cluster.ends(measured).items():
            lags[partition.topic] += max(0, end - done[partition])
        for topic, lag in lags.items():
            self.shared.metrics.lag.labels(topic).set(lag)
