import ssl

import pytest
import trustme

from gampo.daemon.demo.local_broker import HOST, LocalBroker
from tests.support.site import Site


class Authority:
    def __init__(self, folder):
        self.ca = trustme.CA()
        self.file = folder / "ca.pem"
        self.ca.cert_pem.write_to_path(self.file)

    def server(self, name=HOST, *, mutual=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.ca.issue_cert(name).configure_cert(context)
        if mutual:
            self.ca.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        return context


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("trusted"))


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("untrusted"))


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """Always a local one, because the front rewrites the address that it advertises."""
    with LocalBroker(tmp_path_factory.mktemp("behind-front")) as broker:
        yield broker


@pytest.fixture
def site(broker, tmp_path):
    with Site(broker.address, tmp_path) as site:
        yield site
