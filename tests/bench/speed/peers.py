"""The programs that gampo replaces, written as their users would. Run as: peers.py NAME ARGUMENT..."""

import json
import pickle
import sys
from itertools import islice
from pathlib import Path

BATCH = 2000


def rows(path):
    with Path(path).open() as lines:
        yield from map(json.loads, lines)


def fit_sklearn(training, saved):
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    texts, labels = zip(*((row["text"], row["label"]) for row in rows(training)), strict=True)
    model = make_pipeline(
        HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None), MultinomialNB()
    )
    Path(saved).write_bytes(pickle.dumps(model.fit(texts, labels)))


def sklearn_verdicts(model, batch):
    probabilities = model.predict_proba([message["text"] for message in batch])
    labels = model.classes_[probabilities.argmax(axis=1)].tolist()
    for message, label, probability in zip(batch, labels, probabilities.max(axis=1).tolist(), strict=True):
        yield message["id"], json.dumps({"id": message["id"], "label": label, "probability": probability})


def classify_sklearn(saved, path):
    model, messages = pickle.loads(Path(saved).read_bytes()), rows(path)
    while batch := list(islice(messages, BATCH)):
        print("\n".join(verdict for _, verdict in sklearn_verdicts(model, batch)))


def train_river(training):
    from river import feature_extraction, naive_bayes

    model = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    for row in rows(training):
        model.learn_one(row["text"], row["label"])
    return model


def python_loop(verdict_of, address, group, source, sink):
    """Tuned as gampo's own clients are, and with the same guarantee."""
    from kafka import KafkaConsumer, KafkaProducer

    consumer = KafkaConsumer(
        source,
        bootstrap_servers=address,
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        fetch_max_wait_ms=100,
        metrics_enabled=False,
    )
    producer = KafkaProducer(
        bootstrap_servers=address, batch_size=262144, linger_ms=50, metrics_enabled=False
    )
    while True:
        messages = [
            json.loads(record.value) for batch in consumer.poll(1000, BATCH).values() for record in batch
        ]
        futures = [
            producer.send(
                sink,
                json.dumps({"id": message["id"], **verdict_of(message)}).encode(),
                message["id"].encode(),
            )
            for message in messages
        ]
        if futures:
            producer.flush()
            for future in futures:
                future.get()
            consumer.commit()


def serve_bare(*kafka):
    python_loop(lambda message: {}, *kafka)


def serve_river(training, *kafka):
    model = train_river(training)

    def verdict_of(message):
        label, probability = max(model.predict_proba_one(message["text"]).items(), key=lambda item: item[1])
        return {"label": label, "probability": probability}

    python_loop(verdict_of, *kafka)


def serve_sklearn(saved, address, group, source, sink):
    from confluent_kafka import Consumer, Producer

    model = pickle.loads(Path(saved).read_bytes())
    common = {"bootstrap.servers": address}
    consumer = Consumer(
        common
        | {
            "group.id": group,
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": 10,
        }
    )
    producer = Producer(common | {"enable.idempotence": True, "linger.ms": 50})
    consumer.subscribe([source])
    while True:
        if batch := [json.loads(message.value()) for message in consumer.consume(BATCH, 0.1)]:
            for id, verdict in sklearn_verdicts(model, batch):
                producer.produce(sink, verdict, id)
            producer.flush()
            consumer.commit(asynchronous=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
