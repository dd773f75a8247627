"""Questions about the cluster, on a connection that no waiting fetch can hold up."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, MemberToRemove

from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.records import Partition
from gampo.daemon.config.schema import Kafka
from gampo.daemon.kafka.interface import FAILOVER_S, RetriableError
from gampo.daemon.kafka.python_connection import connect, translated
from gampo.daemon.kafka.python_workarounds import count_brokers, find_transaction_coordinator

RETRY_PAUSE_S = 0.2
# A broker that has passed a request on to a frozen controller waits this long before it tries the new one.
CONTROLLER_TIMEOUT_S = 30
MIN_IN_SYNC = "min.insync.replicas"

T = TypeVar("T")


class Topic(NamedTuple):
    id: str  # tells a topic from an earlier one of the same name; empty before Kafka 2.8
    partitions: int
    replicas: int


class Commit(NamedTuple):
    offset: int
    note: str


class NotAllowed(GampoError):
    """The cluster has too few brokers for such a topic, or a policy against it."""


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

    def _ask(
        self, doing: str, question: Callable[[Any], T], state_topic: str = "offsets.topic", extra_s: int = 0
    ) -> T:
        """Keeps asking while a failover may be under way, and gives up at once if no broker is there.

        Each broker may need `extra_s` for its first answer, so a second try waits that out.
        """
        deadline, extra_wait_s = time.monotonic() + FAILOVER_S + extra_s, 0
        while True:
            with self._lock:
                if extra_wait_s:
                    self._disconnect()
                self._admin = self._admin or connect(KafkaAdminClient, self._settings, extra_wait_s)
                try:
                    with translated(doing):
                        return question(self._admin)
                except RetriableError as trouble:
                    # What it knows of leaders and coordinators goes with it.
                    self._disconnect()
                    if time.monotonic() > deadline:
                        raise _with_remedy(trouble, state_topic) from None
                finally:
                    if extra_wait_s:
                        self._disconnect()
            extra_wait_s = extra_s
            time.sleep(RETRY_PAUSE_S)

    def topics(self, names: Iterable[str]) -> dict[str, Topic]:
        """Those that exist."""
        wanted = list(names)

        def describe(admin: Any) -> dict[str, Topic]:
            found = {}
            for topic in admin.describe_topics(wanted):
                error = errors.for_code(topic["error_code"])
                if error is errors.NoError:
                    copies = [len(partition["replica_nodes"]) for partition in topic["partitions"]]
                    found[topic["name"]] = Topic(str(topic.get("topic_id") or ""), len(copies), min(copies))
                elif error is not errors.UnknownTopicOrPartitionError:
                    raise error(topic["name"])
            return found

        return self._ask("listing topics", describe)

    def partitions(self, topics: Iterable[str]) -> list[Partition]:
        return partitions_of(self.topics(topics))

    def broker_count(self) -> int:
        return self._ask("listing brokers", count_brokers)

    def create_topic(self, name: str, partitions: int, replicas: int | None, configs: dict[str, str]) -> bool:
        """False if it was there already."""
        options = {"num_partitions": partitions, "replication_factor": replicas or -1, "configs": configs}
        is_new = not self._create(name, options, validate_only=False)["error_code"]
        self._ask(f"creating topic {name}", lambda admin: admin.wait_for_topics([name]))
        return is_new

    def default_copies(self, name: str) -> tuple[int, int]:
        """The replicas and in-sync minimum that a new topic would get, or zeros where Kafka does not say."""
        with suppress(NotAllowed):
            result = self._create(name, {"num_partitions": 1}, validate_only=True)
            in_sync = (result.get("configs") or {}).get(MIN_IN_SYNC, {}).get("value", 0)
            return max(0, result.get("replication_factor", 0)), int(in_sync)
        return 0, 0

    def _create(self, name: str, options: Mapping[str, object], validate_only: bool) -> dict[str, Any]:
        def create(admin: Any) -> Any:
            answer = admin.create_topics({name: options}, validate_only=validate_only, raise_errors=False)
            [result] = answer["topics"]
            error = errors.for_code(result["error_code"])
            if error in (errors.InvalidReplicationFactorError, errors.PolicyViolationError):
                raise NotAllowed(f"Kafka refused to create topic {name}: {result['error_message']}")
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(result["error_message"])
            return result

        return dict(self._ask(f"creating topic {name}", create, extra_s=CONTROLLER_TIMEOUT_S))

    def topic_settings(self, names: Iterable[str]) -> dict[str, dict[str, str]]:
        """Empty for a topic that is missing, or on which DescribeConfigs is not granted."""
        resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
        found = self._ask(
            "reading the settings of topics",
            lambda admin: admin.describe_configs(resources, config_filter="all"),
        )
        return {
            name: {key: setting["value"] for key, setting in settings.items()}
            for name, settings in found["topic"].items()
        }

    def starts(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST, committed=False)

    def ends(
        self, partitions: Collection[Partition], with_open_transactions: bool = False
    ) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.LATEST, committed=not with_open_transactions)

    def first_since(self, partitions: Collection[Partition], time_ms: int) -> dict[Partition, int]:
        """Partitions with no record so late are left out."""
        return {at: offset for at, offset in self._offsets(partitions, time_ms, True).items() if offset >= 0}

    def _offsets(self, partitions: Collection[Partition], spec: Any, committed: bool) -> dict[Partition, int]:
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        if not partitions:
            return {}
        specs = {TopicPartition(*partition): spec for partition in partitions}
        found = self._ask("listing offsets", lambda admin: admin.list_partition_offsets(specs, isolation))
        return {Partition(*partition): answer.offset for partition, answer in found.items()}

    def commits(self, group: str, only: Collection[Partition] = ()) -> dict[Partition, Commit]:
        wanted = {group: [TopicPartition(*partition) for partition in only] or None}
        found = self._ask("listing committed offsets", lambda admin: admin.list_group_offsets(wanted)[group])
        return {
            Partition(*partition): Commit(answer.offset, answer.metadata or "")
            for partition, answer in found.items()
            if answer.offset >= 0
        }

    def committed(self, group: str, only: Collection[Partition] = ()) -> dict[Partition, int]:
        return {partition: commit.offset for partition, commit in self.commits(group, only).items()}

    def has_members(self, group: str) -> bool:
        def describe(admin: Any) -> bool:
            description = admin.describe_groups([group])[group]
            if "Coordinator" in (description["error"] or ""):
                raise errors.KafkaError(description["error"])
            return bool(description["members"])

        return self._ask("describing a group", describe)

    def remove_member(self, group: str, instance: str) -> None:
        """It is no error if there is none."""

        def remove(admin: Any) -> None:
            with suppress(errors.UnknownMemberIdError, errors.GroupIdNotFoundError):
                admin.remove_group_members(group, [MemberToRemove(group_instance_id=instance)])

        self._ask("leaving a group", remove)

    def check_transactions(self, transactional_id: str) -> None:
        self._ask(
            "looking for the transaction coordinator",
            lambda admin: find_transaction_coordinator(admin, transactional_id),
            state_topic="transaction.state.log",
        )


def partitions_of(topics: Mapping[str, Topic]) -> list[Partition]:
    return [Partition(name, number) for name, topic in topics.items() for number in range(topic.partitions)]


def _with_remedy(trouble: RetriableError, state_topic: str) -> RetriableError:
    """The broker tells only its own log that it cannot create the topic that a coordinator needs."""
    if not isinstance(trouble.__cause__, errors.CoordinatorNotAvailableError):
        return trouble
    return RetriableError(
        f"{trouble}; there is none while fewer brokers are up than Kafka's {state_topic}.replication.factor, "
        "which is 3 by default: start more, or lower it on the brokers"
    )
