"""One gampo installation on a real broker: its own topics and group, any number of daemons, and a client."""

import json
import sqlite3
import subprocess
import time
import uuid
from contextlib import ExitStack, closing

from gampo.daemon.common.records import Output
from gampo.daemon.config.loading import load_config
from gampo.daemon.demo.local_daemon import GAMPO, LocalDaemon
from gampo.daemon.kafka.cluster import Cluster
from gampo.daemon.kafka.python_client import PythonProducer
from gampo.daemon.kafka.reader import read_topic
from gampo.daemon.kafka.topics import create_missing
from gampo.daemon.learning.repair import due_repairs
from gampo.daemon.state.store import open_store
from tests.support.samples import json_lines

SPAM_CLASSIFIER = '[classifiers.spam]\nlabels = ["ham", "spam"]\n'
TOPIC_KEYS = (
    "messages",
    "verdicts",
    "feedback",
    "alerts",
    "dead_letters",
    "lessons",
    "candidates",
    "sightings",
    "feeds",
)
PATIENCE_S = 90
EAGER_COMPACTION = {
    "cleanup.policy": "compact",
    "delete.retention.ms": "1000",
    "max.compaction.lag.ms": "3000",
}


def eventually(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Instance(LocalDaemon):
    program = GAMPO

    def gampo(self, *arguments, status=0, stdin=None):
        """Runs a command with this instance's configuration and database."""
        result = subprocess.run(
            [*self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == status, result.stderr
        return result

    def train(self, rows, *options):
        return self.gampo("train", "-", *options, stdin=json_lines(rows))

    def run(self, *options):
        return self.start(*options, program=self.program).wait_until_ready()

    def await_metric(self, name, at_least, **labels):
        self.wait_for(lambda: self.metric(name, **labels) >= at_least, f"{name} {labels}", PATIENCE_S)

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.folder / "gampo.db", timeout=30)) as connection:
            return connection.execute(query, parameters).fetchall()

    def statistics(self):
        """Everything that two instances in step must agree on."""
        return (
            self.sql("SELECT * FROM class_sums"),
            self.sql("SELECT * FROM word_sums"),
            self.sql("SELECT generation, id, hash, label, contribution FROM lessons ORDER BY 1, 2, 3"),
        )

    def labels(self):
        return dict(self.sql("SELECT id, label FROM lessons JOIN classifiers USING (generation)"))


class Site(ExitStack):
    def __init__(self, address, folder, **environment):
        super().__init__()
        self.folder = folder
        name = f"test-{uuid.uuid4().hex[:8]}"
        self.environment = {
            "GAMPO_KAFKA__BOOTSTRAP_SERVERS": address,
            "GAMPO_KAFKA__GROUP": name,
            # The shortest that Apache Kafka accepts.
            "GAMPO_KAFKA__SESSION_TIMEOUT_S": "6",
            **{f"GAMPO_TOPICS__{key.upper()}": f"{name}.{key}" for key in TOPIC_KEYS},
            **environment,
        }
        self.config = load_config(None, environment=self.environment)
        self.topics = self.config.topics
        self.cluster = self.enter_context(Cluster(self.config.kafka))
        self.producer = self.enter_context(closing(PythonProducer(self.config.kafka)))

    def instance(self, name="a", config=SPAM_CLASSIFIER, **environment):
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_text(config, encoding="utf-8")
        instance = Instance(folder, self.environment | environment)
        self.callback(self._kill, instance)
        return instance

    @staticmethod
    def _kill(instance):
        if process := getattr(instance, "process", None):
            process.kill()
            process.wait()
            print(instance.log.read_text()[-3000:], end="")

    def create_topics(self):
        create_missing(self.cluster, self.topics, self.topics.names)

    def write(self, topic, values):
        """Dicts become JSON. Records with equal keys share a partition, so bytes stay in order."""
        outputs = [
            Output(topic, str(value.get("id")).encode(), json.dumps(value).encode())
            if isinstance(value, dict)
            else Output(topic, b"key", value)
            for value in values
        ]
        return self.producer.write(outputs)

    def send(self, *messages):
        return self.write(self.topics.messages[0], messages)

    def feedback(self, *records):
        return self.write(self.topics.feedback, records)

    def records(self, topic):
        return list(read_topic(self.config.kafka, self.cluster, topic))

    def await_records(self, topic, count):
        return eventually(lambda: len(records := self.records(topic)) >= count and records)

    def verdicts(self, count=0):
        records = (
            self.await_records(self.topics.verdicts, count) if count else self.records(self.topics.verdicts)
        )
        return [json.loads(record.value) for record in records]

    def alerts(self, count=0):
        records = self.await_records(self.topics.alerts, count) if count else self.records(self.topics.alerts)
        return [json.loads(record.value) for record in records]

    def dead_letters(self, count):
        return self.await_records(self.topics.dead_letters, count)

    def classify(self, text):
        """The verdict that the running daemons give a fresh message."""
        id = uuid.uuid4().hex
        self.send({"id": id, "text": text})
        return eventually(lambda: next((verdict for verdict in self.verdicts() if verdict["id"] == id), None))

    def lag(self, group, topics):
        committed = self.cluster.committed(group)
        ends = self.cluster.ends(self.cluster.partitions(topics))
        return sum(end - committed.get(partition, 0) for partition, end in ends.items())

    def settle(self, *instances):
        """Waits until all input is committed, and these instances have the whole log and owe no repair."""
        kafka, topics = self.config.kafka, self.topics
        eventually(lambda: not self.lag(kafka.group, topics.messages))
        eventually(lambda: not self.lag(kafka.learner_group, [topics.feedback, topics.candidates]))
        for instance in instances:
            eventually(lambda instance=instance: self._has_whole_log(instance))

    def _has_whole_log(self, instance):
        with open_store(instance.folder / "gampo.db") as store:
            if due_repairs(store):
                return False
            offset = store.database.get("log_offset")
        [end] = self.cluster.ends(self.cluster.partitions([self.topics.lessons])).values()
        return offset == end
