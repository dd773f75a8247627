import os

import pytest

from gampo.daemon.demo.local_broker import LocalBroker
from gampo.daemon.service.warm_up import warm_up
from tests.support.site import Site


def pytest_sessionstart(session):
    """Compile the kernels once, before parallel workers and their daemons all try to."""
    if not hasattr(session.config, "workerinput"):
        warm_up()


@pytest.fixture(scope="session")
def bootstrap_servers(tmp_path_factory):
    if address := os.environ.get("GAMPO_TEST_BOOTSTRAP_SERVERS"):
        yield address
    else:
        with LocalBroker(tmp_path_factory.mktemp("broker")) as broker:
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
