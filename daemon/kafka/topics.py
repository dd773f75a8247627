"""Creates missing topics, and refuses or warns of existing ones that could lose data."""

from contextlib import suppress
from typing import NamedTuple

from gampo.daemon.common.errors import UsageError
from gampo.daemon.common.logs import Log
from gampo.daemon.common.records import MAX_RECORD_BYTES
from gampo.daemon.config.schema import Topics
from gampo.daemon.kafka.cluster import MIN_IN_SYNC, Cluster, NotAllowed
from gampo.daemon.kafka.interface import RetriableError

DAY_MS = 86_400_000
RECORD_FRAMING_BYTES = 512
# With these, the loss of one broker loses nothing and stops nothing.
SAFE_REPLICAS = 3
SAFE_IN_SYNC = 2

LESSONS_SETTINGS = {
    "cleanup.policy": "compact",
    # An instance can be away for half this long before it has to rebuild.
    "delete.retention.ms": str(7 * DAY_MS),
    # Forgotten text leaves the brokers' disks within about this long.
    "max.compaction.lag.ms": str(DAY_MS),
}
# Each poll writes to it, and every instance reads it whole when it starts.
FEEDS_SETTINGS = {"cleanup.policy": "compact", "max.compaction.lag.ms": str(DAY_MS // 24)}

log = Log(__name__)


class TopicFacts(NamedTuple):
    tombstone_lifetime_ms: int
    # At this age the next write closes a segment of the lessons topic, which can then be compacted.
    segment_age_ms: int
    max_dead_letter_bytes: int


def create_missing(cluster: Cluster, topics: Topics, names: tuple[str, ...]) -> list[str]:
    """Returns those that it created."""
    existing, created = cluster.topics(names), []
    single = (topics.feedback, topics.lessons, topics.candidates, topics.feeds)
    for name in names:
        if name not in existing:
            if _create(cluster, topics, name):
                log.info("created topic", topic=name)
                created.append(name)
        elif name in single and existing[name].partitions != 1:
            raise UsageError(
                f"topic {name} has {existing[name].partitions} partitions, and needs one to keep its order: "
                "recreate it, or name another under [topics]"
            )
    return created


def _create(cluster: Cluster, topics: Topics, name: str) -> bool:
    """With the most copies allowed. Only trying tells, since a broker that is down is not listed."""
    partitions = topics.partitions if name in (*topics.messages, topics.verdicts, topics.sightings) else 1
    settings = {topics.lessons: LESSONS_SETTINGS, topics.feeds: FEEDS_SETTINGS}.get(name, {})
    default_replicas, default_in_sync = cluster.default_copies(name)
    most = topics.replication_factor or max(SAFE_REPLICAS, default_replicas)
    if most >= SAFE_REPLICAS and default_in_sync < SAFE_IN_SYNC:
        with suppress(NotAllowed):
            return cluster.create_topic(name, partitions, most, settings | {MIN_IN_SYNC: str(SAFE_IN_SYNC)})
    fewest = topics.replication_factor or 1
    for replicas in range(most, fewest, -1):
        with suppress(NotAllowed):
            return cluster.create_topic(name, partitions, replicas, settings)
    return cluster.create_topic(name, partitions, fewest, settings)


def warn_of_weak_topics(cluster: Cluster, names: tuple[str, ...]) -> None:
    """Those that have fewer copies than this cluster could give them."""
    possible = min(SAFE_REPLICAS, cluster.broker_count())
    if possible == 1:
        return
    settings = cluster.topic_settings(names)
    for name, topic in cluster.topics(names).items():
        if topic.replicas < possible:
            remedy = f"raise its replication factor from {topic.replicas} to {possible}"
        elif possible == SAFE_REPLICAS and int(settings[name].get(MIN_IN_SYNC, SAFE_IN_SYNC)) < SAFE_IN_SYNC:
            remedy = f"set its {MIN_IN_SYNC} to {SAFE_IN_SYNC}"
        else:
            continue
        log.warning("a topic has too few replicas to be safe from a broker's loss", topic=name, remedy=remedy)


def check_settings(cluster: Cluster, topics: Topics) -> TopicFacts:
    settings = cluster.topic_settings((topics.lessons, topics.dead_letters))
    for name in settings:
        if not settings[name]:
            raise RetriableError(f"Kafka gave no settings for topic {name}: is DescribeConfigs granted?")
    lessons = settings[topics.lessons]
    if lessons["cleanup.policy"] != "compact":
        raise UsageError(
            f"topic {topics.lessons} has cleanup.policy={lessons['cleanup.policy']}, which would delete "
            "lessons: set it to compact"
        )
    largest_dead_letter = int(settings[topics.dead_letters]["max.message.bytes"])
    return TopicFacts(
        int(lessons["delete.retention.ms"]),
        min(int(lessons["segment.ms"]), int(lessons["max.compaction.lag.ms"])),
        min(MAX_RECORD_BYTES, largest_dead_letter - RECORD_FRAMING_BYTES),
    )
