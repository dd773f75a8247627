"""Questions about the cluster, on a connection that no waiting fetch can hold up."""

from collections.abc import Collection, Iterable
from typing import Any, Self

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType

from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.python_client import CONNECT_TIMEOUT_MS, connect, translated
from gampo.daemon.config.schema import Kafka
from gampo.daemon.records import Partition


class Cluster:
    def __init__(self, settings: Kafka) -> None:
        self._admin: Any = connect(KafkaAdminClient, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._admin.close()

    def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """Of the topics that exist."""
        counts = {}
        with translated("listing topics"):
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
        with translated(f"creating topic {name}"):
            [result] = self._admin.create_topics({name: options}, raise_errors=False)["topics"]
            error = errors.for_code(result["error_code"])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(result["error_message"])
            self._admin.wait_for_topics([name])

    def topic_settings(self, name: str) -> dict[str, str]:
        with translated(f"reading the settings of topic {name}"):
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
        with translated("listing offsets"):
            specs = {TopicPartition(*partition): spec for partition in partitions}
            found = self._admin.list_partition_offsets(specs, isolation, CONNECT_TIMEOUT_MS)
        if len(found) < len(specs):
            raise BrokerTrouble("Kafka left out a partition while listing offsets")
        return {Partition(*partition): answer.offset for partition, answer in found.items()}

    def committed(self, group: str) -> dict[Partition, int]:
        with translated("listing committed offsets"):
            found = self._admin.list_group_offsets(group)[group]
        return {
            Partition(*partition): answer.offset for partition, answer in found.items() if answer.offset >= 0
        }

    def has_members(self, group: str) -> bool:
        with translated("describing a group"):
            return bool(self._admin.describe_groups([group])[group]["members"])
