import json
import os
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kafka import KafkaAdminClient

from gampo.daemon.demo.local_broker import LocalBroker, free_port
from gampo.daemon.kafka.python_connection import connect
from gampo.daemon.service.warm_up import warm_up
from tests.support import apache_kafka
from tests.support.feeds import feed_server
from tests.support.site import Site

ADDRESS = os.environ.get("GAMPO_TEST_BOOTSTRAP_SERVERS")


def pytest_addoption(parser):
    parser.addoption(
        "--broker",
        choices=("kafka", "noida-db"),
        default=os.environ.get("GAMPO_TEST_BROKER"),
        help="by default Apache Kafka if this machine can run it, or else noida-db",
    )


def pytest_configure(config):
    """Decided once, so that parallel workers neither fetch Kafka again nor disagree."""
    if hasattr(config, "workerinput"):
        config.why_no_kafka = config.workerinput["why_no_kafka"]
        return
    config.why_no_kafka = None
    try:
        if config.option.broker == "noida-db":
            raise apache_kafka.Unavailable("this needs Apache Kafka, and --broker is noida-db")
        apache_kafka.class_path()
    except apache_kafka.Unavailable as reason:
        if config.option.broker == "kafka":
            raise pytest.UsageError(str(reason)) from None
        config.why_no_kafka = str(reason)


def pytest_configure_node(node):
    node.workerinput["why_no_kafka"] = node.config.why_no_kafka


def pytest_sessionstart(session):
    """Compile the kernels once, before parallel workers and their daemons all try to."""
    if not hasattr(session.config, "workerinput"):
        warm_up()


def pytest_terminal_summary(terminalreporter, config):
    own = (
        f"noida-db ({config.why_no_kafka})" if config.why_no_kafka else f"Apache Kafka {apache_kafka.VERSION}"
    )
    terminalreporter.write_line(f"Test broker: {own}" + f", and {ADDRESS}" * bool(ADDRESS))


@pytest.fixture(scope="session")
def real_kafka(request):
    """For a test that noida-db is not enough for."""
    if reason := request.config.why_no_kafka:
        pytest.skip(reason)


@pytest.fixture(scope="session")
def bootstrap_servers(request, tmp_path_factory):
    if ADDRESS:
        yield ADDRESS
    else:
        kind = LocalBroker if request.config.why_no_kafka else apache_kafka.ApacheKafka
        with kind(tmp_path_factory.mktemp("broker")) as broker:
            yield broker.address


@pytest.fixture
def site(bootstrap_servers, tmp_path):
    with Site(bootstrap_servers, tmp_path) as site:
        yield site


@pytest.fixture(params=["kafka-python", "confluent-kafka"])
def either_client(request, site):
    """The same site, with its daemons on each client in turn."""
    site.environment["GAMPO_KAFKA__CLIENT"] = request.param
    return site


@pytest.fixture
def admin(site):
    with closing(connect(KafkaAdminClient, site.config.kafka)) as admin:
        yield admin


@pytest.fixture
def publisher():
    with feed_server() as server:
        yield server


@pytest.fixture
def receiver():
    """A webhook receiver on loopback that is down until `start` is called."""

    class Receiver(BaseHTTPRequestHandler):
        port, posts, servers = free_port(), [], []

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.posts.append((self.path, body))
            self.send_response(410 if self.path == "/gone" else 200)
            self.end_headers()

        @classmethod
        def start(cls):
            cls.servers.append(ThreadingHTTPServer(("127.0.0.1", cls.port), cls))
            threading.Thread(target=cls.servers[0].serve_forever, daemon=True).start()

    yield Receiver
    for server in Receiver.servers:
        server.shutdown()
        server.server_close()
