import os
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from gampo.daemon.broker.python_connection import connect
from gampo.daemon.demo.local_broker import LocalBroker
from tests.support.proxy import Proxy
from tests.support.site import Site


@pytest.fixture
def broker(tmp_path):
    with LocalBroker(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def mended_broker(broker):
    with Proxy(broker) as proxy:
        yield proxy


@pytest.fixture
def own_site(mended_broker, tmp_path):
    """For a test that stops its broker, or meddles with its requests."""
    with Site(mended_broker.address, tmp_path) as site:
        yield site


@pytest.fixture
def proxy(broker, own_site):
    """One that only the daemons use, and not the test's own clients."""
    with Proxy(broker) as proxy:
        own_site.environment["GAMPO_KAFKA__BOOTSTRAP_SERVERS"] = proxy.address
        yield proxy


@pytest.fixture
def bootstrap_servers(request):
    """The test broker gets aborted transactions and dead members right only behind the proxy."""
    return os.environ.get("GAMPO_TEST_BOOTSTRAP_SERVERS") or request.getfixturevalue("mended_broker").address


@pytest.fixture
def admin(site):
    with closing(connect(KafkaAdminClient, site.config.kafka)) as admin:
        yield admin
