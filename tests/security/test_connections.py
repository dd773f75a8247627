"""TLS and SASL on both clients, over real connections."""

import threading
import uuid
from contextlib import closing

import pytest
from cryptography.hazmat.primitives import serialization

from gampo.daemon.broker import confluent_client, python_client, python_connection
from gampo.daemon.broker.clients import adapters_for
from gampo.daemon.broker.cluster import Cluster
from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.config.loading import load_config
from gampo.daemon.config.schema import Kafka
from gampo.daemon.demo.local_broker import HOST, free_port
from gampo.daemon.errors import GampoError, UsageError
from gampo.daemon.records import Output
from tests.security.front import MECHANISMS, Front
from tests.support.site import eventually

SECRET = "s3cret-Passw0rd"
KEY_PASSWORD = "key-s3cret"
SHORT_WAIT_S = 1.5


class Client:
    def __init__(self, site):
        self._site = site
        self._topic = site.topics.feedback
        site.create_topics()

    def settings(self, front, **settings):
        settings["bootstrap_servers"] = front.address
        environment = {f"GAMPO_KAFKA__{name.upper()}": str(value) for name, value in settings.items()}
        return load_config(None, environment=self._site.environment | environment).kafka

    def write(self, kafka):
        with closing(adapters_for(kafka).producer(kafka)) as producer:
            producer.write([Output(self._topic, b"key", b"hello")])

    def read(self, kafka):
        with closing(adapters_for(kafka).consumer(kafka, uuid.uuid4().hex, "reader")) as consumer:
            consumer.subscribe([self._topic])
            return eventually(lambda: consumer.poll(0.5, 1), patience_s=20)[0].value

    def round_trip(self, front, **settings):
        kafka = self.settings(front, **settings)
        self.write(kafka)
        assert self.read(kafka) == b"hello"


@pytest.fixture
def client(either_client):
    return Client(either_client)


@pytest.fixture
def refusal(client, monkeypatch, caplog, capfd):
    """What the user is told of a connection that must fail."""
    monkeypatch.setattr(python_connection, "CONNECT_TIMEOUT_MS", int(SHORT_WAIT_S * 1000))
    monkeypatch.setattr(confluent_client, "REQUEST_TIMEOUT_S", SHORT_WAIT_S)

    def refusal(front, attempt=client.write, **settings):
        with pytest.raises(GampoError) as caught:
            attempt(client.settings(front, **settings))
        assert not front.requests
        everything_shown = f"{caught.value} {caplog.text} {capfd.readouterr()}"
        assert SECRET not in everything_shown
        assert KEY_PASSWORD not in everything_shown
        return caught.value

    return refusal


def login(mechanism, suffix="", value=SECRET):
    if mechanism == "OAUTHBEARER":
        return {"sasl__mechanism": mechanism, f"sasl__token{suffix}": value}
    return {"sasl__mechanism": mechanism, "sasl__username": "gampo", f"sasl__password{suffix}": value}


def identity(authority, folder, password=None):
    issued = authority.ca.issue_cert("gampo.example", common_name="gampo")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    encryption = (
        serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    )
    (folder / "client.key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)
    )
    issued.cert_chain_pems[0].write_to_path(folder / "client.pem")
    files = {"certificate_file": folder / "client.pem", "key_file": folder / "client.key"}
    return {f"tls__{name}": path for name, path in (files | {"ca_file": authority.file}).items()}


def test_a_trusted_authority_works(client, broker, authority):
    with Front(broker, authority.server()) as front:
        client.round_trip(front, tls__ca_file=authority.file)
    assert front.certificates == {None}


def test_without_a_ca_file_the_systems_authorities_are_trusted(client, broker, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with Front(broker, authority.server()) as front:
        client.round_trip(front, tls__enabled=True)


@pytest.mark.parametrize("has_ca_file", [True, False])
def test_an_unknown_authority_is_refused(refusal, broker, authority, stranger, has_ca_file):
    trust = {"tls__ca_file": authority.file} if has_ca_file else {"tls__enabled": True}
    with Front(broker, stranger.server(), {"gampo": SECRET}) as front:
        assert "certificate verify failed" in str(refusal(front, **trust, **login("PLAIN")))
    assert not front.logins


def test_a_certificate_for_another_host_is_refused(refusal, broker, authority):
    with Front(broker, authority.server("other.example")) as front:
        assert "certificate verify failed" in str(refusal(front, tls__ca_file=authority.file))


@pytest.mark.parametrize("password", [None, KEY_PASSWORD])
def test_mutual_tls_presents_the_certificate(client, broker, authority, tmp_path, password):
    settings = identity(authority, tmp_path, password)
    if password:
        (tmp_path / "password").write_text(f"{password}\n")
        settings["tls__key_password_file"] = tmp_path / "password"
    with Front(broker, authority.server(mutual=True)) as front:
        client.round_trip(front, **settings)
    assert front.certificates == {"gampo"}


def test_a_missing_client_certificate_is_named(refusal, broker, authority):
    with Front(broker, authority.server(mutual=True)) as front:
        assert "certificate required" in str(refusal(front, tls__ca_file=authority.file))


def test_a_wrong_key_password_is_named(refusal, broker, authority, tmp_path):
    settings = identity(authority, tmp_path, KEY_PASSWORD)
    with Front(broker, authority.server(mutual=True)) as front:
        error = refusal(front, **settings, tls__key_password=SECRET)
    assert isinstance(error, UsageError)
    assert "client.key" in str(error)
    assert "password" in str(error)


@pytest.mark.parametrize("source", ["environment", "file"])
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_login_sends_the_right_credentials(client, broker, authority, tmp_path, mechanism, source):
    (tmp_path / "secret").write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    settings = login(mechanism, "_file", tmp_path / "secret") if source == "file" else login(mechanism)
    with Front(broker, authority.server(), {"gampo": SECRET}) as front:
        client.round_trip(front, tls__ca_file=authority.file, **settings)
    assert front.logins == {(mechanism, "gampo")}


def test_a_renewed_token_is_used_without_new_settings(client, broker, authority, tmp_path):
    token = tmp_path / "token"
    with Front(broker, authority.server(), {"before": "token1", "after": "token2"}) as front:
        kafka = client.settings(front, tls__ca_file=authority.file, **login("OAUTHBEARER", "_file", token))
        for value in front.secrets.values():
            token.write_text(value)
            client.write(kafka)
    assert {user for _, user in front.logins} == {"before", "after"}


def test_a_missing_token_file_is_named(refusal, broker, authority, tmp_path):
    settings = login("OAUTHBEARER", "_file", tmp_path / "absent-token")
    with Front(broker, authority.server(), {"gampo": SECRET}) as front:
        error = refusal(front, tls__ca_file=authority.file, **settings)
    assert isinstance(error, UsageError)
    assert "absent-token" in str(error)


@pytest.mark.parametrize(
    ("mechanism", "attempt"), [("PLAIN", "write"), ("SCRAM-SHA-512", "read"), ("OAUTHBEARER", "write")]
)
def test_a_refused_login_is_named(refusal, client, broker, authority, mechanism, attempt):
    with Front(broker, authority.server(), {"gampo": "another"}) as front:
        error = refusal(front, getattr(client, attempt), tls__ca_file=authority.file, **login(mechanism))
    assert "invalid credentials" in str(error)


def test_a_mechanism_that_the_broker_lacks_is_named(refusal, broker):
    with Front(broker, None, {"gampo": SECRET}, mechanisms=["PLAIN"]) as front:
        error = refusal(front, **login("SCRAM-SHA-256"))
    assert "unsupportedsaslmechanism" in str(error).lower().replace(" ", "")


def test_the_daemon_exits_on_a_refused_login_and_says_why(site, broker, authority):
    with Front(broker, authority.server(), {"gampo": "another"}) as front:
        settings = {"bootstrap_servers": front.address, "tls__ca_file": authority.file, **login("PLAIN")}
        daemon = site.instance(**{f"GAMPO_KAFKA__{key.upper()}": str(it) for key, it in settings.items()})
        log = daemon.gampo("run", status=1).stderr
    assert "invalid credentials" in log.splitlines()[-1]
    assert SECRET not in log


@pytest.mark.parametrize("kind", [Cluster, python_client.PythonConsumer, python_client.PythonProducer])
def test_a_broker_that_is_down_is_worth_another_try_and_leaves_no_thread(monkeypatch, kind):
    monkeypatch.setattr(python_connection, "CONNECT_TIMEOUT_MS", 500)
    address, before = f"{HOST}:{free_port()}", set(threading.enumerate())
    with pytest.raises(BrokerTrouble, match=address):
        kind(Kafka((address,)))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("mechanism", ["PLAIN", "OAUTHBEARER"])
def test_a_secret_goes_out_unencrypted_only_on_request(client, broker, mechanism):
    with Front(broker, None, {"gampo": SECRET}) as front:
        with pytest.raises(UsageError, match="unencrypted") as caught:
            client.settings(front, **login(mechanism))
        assert SECRET not in str(caught.value)
        client.round_trip(front, sasl__allow_plaintext=True, **login(mechanism))
