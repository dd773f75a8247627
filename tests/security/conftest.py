import pytest

from tests.security.secured import secured_kafka
from tests.support.site import Site


@pytest.fixture(scope="session")
def kafka(real_kafka, tmp_path_factory):
    with secured_kafka(tmp_path_factory.mktemp("secured")) as kafka:
        yield kafka


@pytest.fixture
def site(kafka, tmp_path):
    with Site(kafka.address, tmp_path) as site:
        yield site
