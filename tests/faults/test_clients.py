"""Places where kafka-python, left to itself, would hang, leak or fail for nothing."""

import threading
from contextlib import closing

import pytest
from kafka.protocol.consumer import JoinGroupRequest
from kafka.protocol.producer import EndTxnRequest, ProduceRequest

from gampo.daemon.broker import reader, transactions
from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.python_client import PythonConsumer, PythonProducer
from gampo.daemon.records import Output, Partition, next_offsets
from tests.support.meddling import always_cutting
from tests.support.site import eventually


def test_a_batch_too_large_for_its_topic_is_split_and_written_once(site):
    topic = site.topics.verdicts
    site.cluster.create_topic(topic, 1, None, {"max.message.bytes": "65536"})
    values = [b"%0300d" % number for number in range(2000)]
    assert site.write(topic, values) == list(range(len(values)))
    assert [record.value for record in site.records(topic)] == values


def test_a_commit_that_is_never_confirmed_is_given_up(own_site, mended_broker, monkeypatch):
    monkeypatch.setattr(transactions, "REQUEST_TIMEOUT_MS", 500)
    own_site.create_topics()
    kafka, topics = own_site.config.kafka, own_site.topics
    with (
        closing(PythonConsumer(kafka, kafka.learner_group)) as consumer,
        closing(transactions.Transactions(kafka, consumer)) as learner,
    ):
        learner.begin([Output(topics.lessons, b"key", b"value")])
        mended_broker.meddle = always_cutting(EndTxnRequest)
        with pytest.raises(BrokerTrouble, match="did not confirm"):
            learner.commit({Partition(topics.feedback, 0): 0})


def test_a_producer_closed_with_records_unsent_leaves_no_thread(own_site, mended_broker):
    own_site.create_topics()
    before = set(threading.enumerate())
    producer = PythonProducer(own_site.config.kafka)
    [sender] = [
        thread for thread in set(threading.enumerate()) - before if "kafka" in type(thread).__module__
    ]
    mended_broker.meddle = always_cutting(ProduceRequest)
    producer.client.send(own_site.topics.feedback, b"value")
    producer.close()
    eventually(lambda: not sender.is_alive(), 30)


def test_a_batch_whose_commit_was_refused_is_delivered_again(site):
    site.create_topics()
    kafka = site.config.kafka
    with closing(PythonConsumer(kafka, kafka.group, "evicted")) as consumer:
        consumer.subscribe(site.topics.messages)
        site.send(b"only")
        batch = eventually(lambda: consumer.poll(1, 10))
        site.cluster.remove_member(kafka.group, "evicted")
        assert not consumer.commit(next_offsets(batch))
        assert eventually(lambda: consumer.poll(1, 10), patience_s=20) == batch


def test_a_join_is_not_thrown_away_by_polls_that_do_not_wait(site):
    site.create_topics()
    with closing(PythonConsumer(site.config.kafka, site.config.kafka.group)) as consumer:
        consumer.subscribe(site.topics.messages)
        eventually(lambda: consumer.poll(0, 1) == [] and consumer.is_member, patience_s=20)
        assert consumer.client.group_metadata().generation_id == 1


def test_a_join_that_never_settles_is_given_up(own_site, mended_broker, monkeypatch):
    monkeypatch.setattr(reader, "STALL_S", 1)
    own_site.create_topics()
    mended_broker.meddle = always_cutting(JoinGroupRequest)
    kafka = own_site.config.kafka
    with closing(PythonConsumer(kafka, kafka.group)) as consumer:
        consumer.subscribe(own_site.topics.messages)
        with pytest.raises(BrokerTrouble, match="has not settled"):
            eventually(reader.Reader(consumer, own_site.cluster, 1).read, patience_s=30)
