"""Apache Kafka on loopback: one KRaft node or several, which a test can stop, kill and freeze."""

import base64
import functools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

from gampo.daemon.demo.local_broker import HOST, stop_process

POM = Path(__file__).with_name("pom.xml")
VERSION = re.search(r"kafka_2\.13</artifactId>\s*<version>(.*?)<", POM.read_text())[1]
OLDEST_JAVA = 17
# With these, three nodes and three daemons fit on two cores.
SMALL_JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
START_S = 180
# Below the ports that the system hands to clients, one of which could take a stopped node's.
PORTS = range(10_000, 32_000)
# For tests: what an operator's cluster does in minutes or days happens at once.
EAGER = {
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}

_reserved_ports = ExitStack()


class Unavailable(Exception):
    """This machine cannot run Apache Kafka."""


@functools.cache
def class_path():
    """Fetches the jars on first use."""
    if not shutil.which("java"):
        raise Unavailable(f"Apache Kafka needs Java {OLDEST_JAVA} or later, and there is no `java`")
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    if not (version := re.search(r'version "(\d+)', banner)) or int(version[1]) < OLDEST_JAVA:
        raise Unavailable(f"Apache Kafka needs Java {OLDEST_JAVA} or later")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gampo")
    jars = cache / f"kafka-{VERSION}-{sha256(POM.read_bytes()).hexdigest()[:8]}"
    if not jars.exists():
        _fetch(jars)
    return f"{jars}{os.sep}*"


def _fetch(jars):
    if not shutil.which("mvn"):
        raise Unavailable("Apache Kafka is fetched with Maven, and there is no `mvn`")
    jars.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        shutil.copy(POM, scratch)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        maven = subprocess.run(["mvn", "-q", "-B", *goal], cwd=scratch, capture_output=True, text=True)
        if maven.returncode:
            raise Unavailable(f"Maven could not fetch Apache Kafka: {maven.stdout[:500]}")
        # Another process may have got there first.
        with suppress(OSError):
            Path(scratch, "jars").rename(jars)


def reserve_port():
    """It is held for UDP, so that parallel test processes leave it alone while nothing listens on TCP."""
    while True:
        address = HOST, random.SystemRandom().choice(PORTS)
        with suppress(OSError), socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as token:
            probe.bind(address)
            token.bind(address)
            _reserved_ports.enter_context(token.dup())
            return address[1]


class Node:
    def __init__(self, id, folder, listeners, jvm):
        self.id, self.folder, self.log = id, folder, folder / "kafka.log"
        self.ports = {name: reserve_port() for name in (*listeners, "CONTROLLER")}
        self.address = f"{HOST}:{self.ports['PLAIN']}"
        self.process = None
        self._jvm = jvm
        folder.mkdir(parents=True)

    def java(self, *arguments):
        # Kafka's own settings for Log4j do not apply to this binding.
        options = ["-Dorg.slf4j.simpleLogger.showDateTime=true", f"-Djava.io.tmpdir={self.folder}"]
        with self.log.open("ab") as log:
            return subprocess.Popen(
                ["java", *self._jvm, *options, "-cp", class_path(), *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start(self):
        self._log_start = self.log.stat().st_size
        self.process = self.java("kafka.Kafka", "server.properties")

    def wait_until_started(self):
        deadline = time.monotonic() + START_S
        while b"Kafka Server started" not in (said := self.log.read_bytes()[self._log_start :]):
            assert self.process.poll() is None and time.monotonic() < deadline, said[-3000:].decode()
            time.sleep(0.1)

    def stop(self):
        stop_process(self.process)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class ApacheKafka:
    """Every node is a broker and a controller. `listeners` has the protocol of each beside PLAIN.

    `advertised` sends the clients of a listener to another port, such as a relay's.
    """

    def __init__(self, folder, nodes=1, settings=None, listeners=None, advertised=None, jvm=SMALL_JVM):
        protocols = {"PLAIN": "PLAINTEXT", **(listeners or {})}
        self.nodes = {id: Node(id, folder / f"node{id}", protocols, jvm) for id in range(1, nodes + 1)}
        self.address = ",".join(node.address for node in self.nodes.values())
        voters = [f"{id}@{HOST}:{node.ports['CONTROLLER']}" for id, node in self.nodes.items()]
        common = {
            "process.roles": "broker,controller",
            "controller.quorum.voters": ",".join(voters),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAIN",
            "listener.security.protocol.map": _joined("{}:{}", protocols | {"CONTROLLER": "PLAINTEXT"}),
            "log.dirs": "data",
            "offsets.topic.num.partitions": 4,
            "offsets.topic.replication.factor": nodes,
            "transaction.state.log.num.partitions": 4,
            "transaction.state.log.replication.factor": nodes,
            "transaction.state.log.min.isr": nodes // 2 + 1,
        }
        for node in self.nodes.values():
            own = {
                "node.id": node.id,
                "listeners": _joined(f"{{}}://{HOST}:{{}}", node.ports),
                "advertised.listeners": _joined(f"{{}}://{HOST}:{{}}", node.ports | (advertised or {})),
            }
            lines = _joined("{}={}", common | EAGER | own | (settings or {}), "\n")
            (node.folder / "server.properties").write_text(lines)

    def listener(self, name):
        return ",".join(f"{HOST}:{node.ports[name]}" for node in self.nodes.values())

    def start(self):
        for node in self.nodes.values():
            node.start()
        for node in self.nodes.values():
            node.wait_until_started()

    def stop(self):
        for node in self.nodes.values():
            node.stop()

    def __enter__(self):
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = ("format", f"--cluster-id={cluster_id}", "--config=server.properties")
        formatting = {node: node.java("kafka.tools.StorageTool", *options) for node in self.nodes.values()}
        for node, process in formatting.items():
            assert process.wait() == 0, node.log.read_text()[-3000:]
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for node in self.nodes.values():
            node.kill()
            shutil.rmtree(node.folder / "data")


def _joined(template, table, separator=","):
    return separator.join(template.format(*item) for item in table.items())
