"""Topics that refuse records, lose them, or are recreated."""

import msgspec
from kafka import TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

from gampo.daemon.records import Output
from gampo.daemon.state.entries import LOG_FORMAT
from tests.support.kills import last_words, renew_clients
from tests.support.site import eventually
from tests.support.workload import CONFIG, Workload


def test_a_rejected_write_stops_the_daemon_and_nothing_is_skipped(either_client, admin):
    site = either_client

    def limit_size(topic, size):
        admin.alter_configs(
            [ConfigResource(ConfigResourceType.TOPIC, topic, {"max.message.bytes": str(size)})]
        )
        eventually(lambda: site.cluster.topic_settings(topic)["max.message.bytes"] == str(size))

    workload, daemon = Workload(site), site.instance(config=CONFIG)
    # The learner always writes with kafka-python.
    is_default_client = site.environment["GAMPO_KAFKA__CLIENT"] == "kafka-python"
    for topic in [site.topics.verdicts, *[site.topics.lessons] * is_default_client]:
        limit_size(topic, 200)
        workload.send()
        words = last_words(daemon.start())
        assert "Kafka refused while writing" in words and topic in words and "max.message.bytes" in words
        limit_size(topic, 1 << 20)
    workload.check(daemon.start())


def test_deleted_and_recreated_input_is_reported_and_read_from_its_start(either_client, admin):
    site, topics = either_client, either_client.topics
    site.environment["GAMPO_TOPICS__PARTITIONS"] = "1"
    inputs = [topics.messages[0], topics.feedback]

    def send(*ids):
        site.send(*({"id": id, "text": f"about {id}"} for id in ids))
        site.feedback(*({"id": id, "label": "ham"} for id in ids))

    daemon = site.instance().run()
    send("a", "b")
    eventually(lambda: len(daemon.labels()) == 2)
    site.settle(daemon)
    assert daemon.stop() == 0
    send("lost", "lost too", "c")
    ends = site.cluster.ends(site.cluster.partitions(inputs))
    admin.delete_records({TopicPartition(*partition): end - 1 for partition, end in ends.items()})
    daemon.run()
    eventually(lambda: daemon.labels().keys() == {"a", "b", "c"})
    letters = site.dead_letters(2)
    assert {letter.header("gampo.source").decode().partition(":")[0] for letter in letters} == set(inputs)
    assert all(b"were deleted before they were read" in letter.header("gampo.reason") for letter in letters)

    admin.delete_topics([*inputs, topics.verdicts])
    eventually(lambda: len(site.cluster.partition_counts(topics.names)) == len(topics.names))
    renew_clients(site)
    send("d")
    eventually(lambda: daemon.labels().keys() == set("abcd"))
    assert {verdict["id"] for verdict in site.verdicts()} == {"d"}


def test_a_recreated_lessons_topic_stops_the_daemon_and_republishing_recovers_everything(site, admin):
    workload, daemon = Workload(site), site.instance(config=CONFIG).start()
    workload.send()
    workload.settle(daemon)
    site.feedback({"id": "late", "label": "spam"})
    site.settle(daemon)

    def contents():
        entries = daemon.sql("SELECT entry FROM entries WHERE kind NOT IN ('log', 'erasure') ORDER BY key")
        return daemon.statistics(), entries

    before = contents()
    admin.delete_topics([site.topics.lessons])
    site.feedback({"id": next(iter(workload.labels)), "forget": True})
    assert "gampo republish" in last_words(daemon)
    # A broker that creates topics on demand will have made one without compaction.
    admin.delete_topics([site.topics.lessons], raise_errors=False)
    assert "gampo republish" in last_words(daemon.start())
    assert contents() == before

    del workload.labels[next(iter(workload.labels))]
    daemon.gampo("republish")
    site.settle(daemon.run())
    assert daemon.labels() == workload.labels
    assert contents()[1] == before[1]
    assert len(contents()[0][2]) == len(before[0][2]) - 1
    site.send({"id": "late", "text": "at last"})
    workload.ids.append("late")
    workload.labels["late"] = "spam"
    workload.check(daemon, site.instance("b", CONFIG).start())


def test_a_database_from_another_cluster_and_a_lesson_from_a_newer_release_are_refused(site):
    daemon = site.instance().run()
    assert daemon.stop() == 0
    before = daemon.sql("SELECT * FROM entries")

    # Its log is the longer one, so that only its identity gives it away.
    elsewhere = {"GAMPO_TOPICS__LESSONS": f"{site.topics.lessons}.other"}
    other = site.instance("other", **elsewhere).run()
    site.feedback({"id": "m", "label": "ham", "text": "hello"})
    eventually(other.labels)
    assert other.stop() == 0
    assert "another cluster" in last_words(site.instance(**elsewhere).start())

    newer = msgspec.msgpack.encode({"format": LOG_FORMAT + 1, "entry": {"kind": "novel"}})
    site.producer.write([Output(site.topics.lessons, b'["novel"]', newer)])
    assert "upgrade gampo" in last_words(daemon.start())
    assert daemon.sql("SELECT * FROM entries") == before
