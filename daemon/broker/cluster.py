"""Questions about the cluster, on a connection that no waiting fetch can hold up."""

import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, MemberToRemove

from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.python_connection import CONNECT_TIMEOUT_MS, connect, translated
from gampo.daemon.config.schema import Kafka
from gampo.daemon.records import Partition


class Cluster:
    def __init__(self, settings: Kafka) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._admin: Any = connect(KafkaAdminClient, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._disconnect()

    def _disconnect(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    @contextmanager
    def _asking(self, doing: str) -> Iterator[None]:
        """kafka-python's admin client never looks for a coordinator again, so a failure costs its life."""
        with self._lock:
            self._admin = self._admin or connect(KafkaAdminClient, self._settings)
            try:
                with translated(doing):
                    yield
            except BrokerTrouble:
                self._disconnect()
                raise

    def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """Of the topics that exist."""
        counts = {}
        with self._asking("listing topics"):
            for topic in self._admin.describe_topics(list(topics)):
                error = errors.for_code(topic["error_code"])
                if error is errors.NoError:
                    counts[topic["name"]] = len(topic["partitions"])
                elif error is not errors.UnknownTopicOrPartitionError:
                    raise error(topic["name"])
        return counts

    def partitions(self, topics: Iterable[str]) -> list[Partition]:
        counts = self.partition_counts(topics)
        return [Partition(topic, number) for topic, count in counts.items() for number in range(count)]

    def create_topic(self, name: str, partitions: int, replicas: int | None, configs: dict[str, str]) -> None:
        options = {"num_partitions": partitions, "replication_factor": replicas or -1, "configs": configs}
        with self._asking(f"creating topic {name}"):
            [result] = self._admin.create_topics({name: options}, raise_errors=False)["topics"]
            error = errors.for_code(result["error_code"])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(result["error_message"])
            self._admin.wait_for_topics([name])

    def topic_settings(self, name: str) -> dict[str, str]:
        with self._asking(f"reading the settings of topic {name}"):
            resource = ConfigResource(ConfigResourceType.TOPIC, name)
            settings = self._admin.describe_configs([resource], config_filter="all")["topic"][name]
        if not settings:
            # kafka-python drops the error code of this request.
            raise BrokerTrouble(f"Kafka gave no settings for topic {name}: is DescribeConfigs granted?")
        return {key: setting["value"] for key, setting in settings.items()}

    def starts(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST, IsolationLevel.READ_UNCOMMITTED)

    def ends(
        self, partitions: Collection[Partition], *, with_open_transactions: bool = False
    ) -> dict[Partition, int]:
        isolation = (
            IsolationLevel.READ_UNCOMMITTED if with_open_transactions else IsolationLevel.READ_COMMITTED
        )
        return self._offsets(partitions, OffsetSpec.LATEST, isolation)

    def _offsets(self, partitions: Collection[Partition], spec: Any, isolation: Any) -> dict[Partition, int]:
        if not partitions:
            return {}
        with self._asking("listing offsets"):
            specs = {TopicPartition(*partition): spec for partition in partitions}
            found = self._admin.list_partition_offsets(specs, isolation, CONNECT_TIMEOUT_MS)
        if len(found) < len(specs):
            raise BrokerTrouble("Kafka left out a partition while listing offsets")
        return {Partition(*partition): answer.offset for partition, answer in found.items()}

    def committed(self, group: str) -> dict[Partition, int]:
        with self._asking("listing committed offsets"):
            found = self._admin.list_group_offsets(group)[group]
        return {
            Partition(*partition): answer.offset for partition, answer in found.items() if answer.offset >= 0
        }

    def has_members(self, group: str) -> bool:
        with self._asking("describing a group"):
            return bool(self._admin.describe_groups([group])[group]["members"])

    def remove_member(self, group: str, instance: str) -> None:
        """It is no error if there is none."""
        absent = errors.UnknownMemberIdError, errors.GroupIdNotFoundError
        with self._asking("leaving a group"), suppress(*absent):
            self._admin.remove_group_members(group, [MemberToRemove(group_instance_id=instance)])
