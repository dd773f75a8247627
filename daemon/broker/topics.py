"""Creates missing topics, and refuses existing ones that would lose data."""

from typing import NamedTuple

from gampo.daemon.broker.cluster import Cluster
from gampo.daemon.config.schema import Topics
from gampo.daemon.errors import UsageError
from gampo.daemon.logs import Log
from gampo.daemon.records import MAX_RECORD_BYTES

DAY_MS = 86_400_000
RECORD_FRAMING_BYTES = 512

LESSONS_SETTINGS = {
    "cleanup.policy": "compact",
    # An instance can be away for half this long before it has to rebuild.
    "delete.retention.ms": str(7 * DAY_MS),
    # Forgotten text leaves the brokers' disks within about this long.
    "max.compaction.lag.ms": str(DAY_MS),
}

log = Log(__name__)


class TopicFacts(NamedTuple):
    tombstone_lifetime_ms: int
    max_dead_letter_bytes: int


def create_missing(cluster: Cluster, topics: Topics, names: tuple[str, ...]) -> None:
    counts = cluster.partition_counts(names)
    single = (topics.feedback, topics.lessons, topics.candidates)
    for name in names:
        if name not in counts:
            is_wide = name in (*topics.messages, topics.verdicts, topics.sightings)
            settings = LESSONS_SETTINGS if name == topics.lessons else {}
            cluster.create_topic(
                name, topics.partitions if is_wide else 1, topics.replication_factor, settings
            )
            log.info("created topic", topic=name)
        elif name in single and counts[name] != 1:
            raise UsageError(
                f"topic {name} has {counts[name]} partitions, and needs one to keep its order: "
                "recreate it, or name another under [topics]"
            )


def check_settings(cluster: Cluster, topics: Topics) -> TopicFacts:
    lessons = cluster.topic_settings(topics.lessons)
    if lessons["cleanup.policy"] != "compact":
        raise UsageError(
            f"topic {topics.lessons} has cleanup.policy={lessons['cleanup.policy']}, which would delete "
            "lessons: set it to compact"
        )
    largest_dead_letter = int(cluster.topic_settings(topics.dead_letters)["max.message.bytes"])
    return TopicFacts(
        int(lessons["delete.retention.ms"]), min(MAX_RECORD_BYTES, largest_dead_letter - RECORD_FRAMING_BYTES)
    )
