import pytest

from tests.support.apache_kafka import ApacheKafka
from tests.support.relay import Relay
from tests.support.site import Site


@pytest.fixture(scope="session")
def relayed_kafka(real_kafka, tmp_path_factory):
    """One node, and the relay that its second listener sends clients through."""
    with Relay() as relay:
        listeners, advertised = {"RELAYED": "PLAINTEXT"}, {"RELAYED": relay.port}
        with ApacheKafka(
            tmp_path_factory.mktemp("kafka"), listeners=listeners, advertised=advertised
        ) as kafka:
            relay.broker_port = kafka.nodes[1].ports["RELAYED"]
            yield kafka, relay


@pytest.fixture
def site(relayed_kafka, tmp_path):
    with Site(relayed_kafka[0].address, tmp_path) as site:
        yield site


@pytest.fixture
def relay(relayed_kafka, site):
    """The site's daemons go through it, and the test's own clients do not."""
    relay = relayed_kafka[1]
    site.environment["GAMPO_KAFKA__BOOTSTRAP_SERVERS"] = relay.address
    forward = relay.meddle
    yield relay
    relay.meddle = forward
