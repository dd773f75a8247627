"""Three brokers at Kafka's defaults, of which one is lost. `tests.bench.faults failover` times this."""

import pytest

from tests.support.apache_kafka import ApacheKafka
from tests.support.failover import bring_back, lose_under_load, node_in_role, wait_until_dropped
from tests.support.site import Site
from tests.support.workload import CONFIG, Workload

LOSSES = (
    ("leader of the lessons", "freeze"),
    ("learners' group coordinator", "kill"),
    ("transaction coordinator", "freeze"),
)


@pytest.fixture(scope="module")
def kafka(real_kafka, tmp_path_factory):
    with ApacheKafka(tmp_path_factory.mktemp("kafka"), nodes=3) as kafka:
        yield kafka


@pytest.fixture
def site(kafka, tmp_path):
    with Site(kafka.address, tmp_path) as site:
        yield site


def test_losing_leaders_and_coordinators_under_load_loses_and_repeats_nothing(kafka, site):
    workload = Workload(site)
    instances = [
        site.instance(client, CONFIG, GAMPO_KAFKA__CLIENT=client).start()
        for client in ("kafka-python", "confluent-kafka")
    ]
    for role, how in LOSSES:
        workload.settle(*instances)
        lose_under_load(kafka, workload, role, how)
    workload.check(*instances)


def test_an_idle_learner_follows_its_coordinator_without_starting_again(kafka, site):
    daemon = site.instance().run()
    node = node_in_role(kafka, "transaction coordinator", site.config)
    restarts = daemon.metric("gampo_worker_restarts_total", worker="learn")
    node.stop()
    try:
        site.feedback({"id": "m1", "label": "ham", "text": "hello"})
        daemon.await_metric("gampo_lessons", 1)
        assert daemon.metric("gampo_worker_restarts_total", worker="learn") == restarts
    finally:
        bring_back(kafka, node)


def test_with_one_broker_frozen_commands_work_and_topics_still_get_three_copies(kafka, site):
    node = node_in_role(kafka, "controller", site.config)
    node.freeze()
    try:
        daemon = site.instance()
        daemon.gampo("feedback", "m0", "ham", "--text", "sent before the cluster has noticed")
        wait_until_dropped(kafka, node)
        daemon.run()
        for number in range(1, 6):
            daemon.gampo("feedback", f"m{number}", "ham", "--text", "hello", "--wait")
        assert len(daemon.labels()) == 6
    finally:
        bring_back(kafka, node)
    names = site.topics.names
    assert {name: topic.replicas for name, topic in site.cluster.topics(names).items()} == dict.fromkeys(
        names, 3
    )
    assert {settings["min.insync.replicas"] for settings in site.cluster.topic_settings(names).values()} == {
        "2"
    }
    assert "too few replicas" not in daemon.log.read_text()


def test_existing_weak_topics_are_named_and_a_chosen_factor_is_kept(site):
    topics = site.topics
    site.cluster.create_topic(topics.feedback, 1, 1, {})
    site.cluster.create_topic(topics.lessons, 1, 3, {"cleanup.policy": "compact"})
    site.cluster.create_topic(topics.alerts, 1, 3, {"min.insync.replicas": "2"})
    daemon = site.instance(GAMPO_TOPICS__REPLICATION_FACTOR="2").run()
    warnings = {line.split('"')[1]: line for line in daemon.log.read_text().splitlines() if "too few" in line}
    assert warnings.keys() == set(topics.names) - {topics.alerts}
    assert "from 1 to 3" in warnings[topics.feedback]
    assert "min.insync.replicas to 2" in warnings[topics.lessons]
    assert "from 2 to 3" in warnings[topics.verdicts]
