"""One node of Apache Kafka with the standard authoriser, and a listener for each way to connect."""

import base64
import json
import time
from contextlib import closing, contextmanager

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from gampo.daemon.demo.local_broker import HOST
from tests.security import acls
from tests.support.apache_kafka import ApacheKafka

PASSWORD = "s3cret-Passw0rd"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
LISTENERS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "ELSEWHERE": "SSL",  # its certificate is for another host
    "HOMEMADE": "SSL",  # its authority has no key usage, as `openssl req -x509` makes them
    "STRANGER": "SASL_SSL",  # its authority is not trusted
    "LOGIN": "SASL_SSL",
    "CLEAR": "SASL_PLAINTEXT",  # without SCRAM
}


def token(user="gampo", lifetime_s=3600):
    """Kafka's own validator takes a JWT without a signature."""
    now = int(time.time())
    parts = {"alg": "none"}, {"sub": user, "iat": now - 3600, "exp": now + lifetime_s}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


def private_key(issued, password=None):
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    encryption = (
        serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    )
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)


class Authority:
    def __init__(self, folder, name):
        self.ca, self.file = trustme.CA(), folder / f"{name}.pem"
        self.ca.cert_pem.write_to_path(self.file)

    def drop_key_usage(self):
        old = x509.load_pem_x509_certificate(self.file.read_bytes())
        key = serialization.load_pem_private_key(self.ca.private_key_pem.bytes(), None)
        validity = old.not_valid_before_utc, old.not_valid_after_utc
        kept = [extension for extension in old.extensions if not isinstance(extension.value, x509.KeyUsage)]
        builder = x509.CertificateBuilder(old.issuer, old.subject, key.public_key(), 1, *validity, kept)
        self.file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))

    def key_store(self, host=HOST):
        issued, file = self.ca.issue_cert(host), self.file.with_suffix(f".{host}.pem")
        file.write_bytes(private_key(issued) + issued.cert_chain_pems[0].bytes())
        return file


def _logins(listener, mechanisms):
    users = " ".join(
        f'user_{user}="{PASSWORD}"' for user in ("gampo", *map(acls.user_for, acls.documented()))
    )
    modules = {
        "PLAIN": f"plain.PlainLoginModule required {users}",
        "OAUTHBEARER": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
    }
    prefix = f"listener.name.{listener.lower()}"
    return {f"{prefix}.sasl.enabled.mechanisms": ",".join(mechanisms)} | {
        f"{prefix}.{mechanism.lower()}.sasl.jaas.config": "org.apache.kafka.common.security."
        + f"{modules.get(mechanism, 'scram.ScramLoginModule required')};"
        for mechanism in mechanisms
    }


@contextmanager
def secured_kafka(folder):
    """The user gampo, and whoever does not log in, may do anything. The others need ACLs."""
    trusted, stranger, homemade = (Authority(folder, name) for name in ("trusted", "stranger", "homemade"))
    homemade.drop_key_usage()
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:gampo",
        "ssl.principal.mapping.rules": "RULE:.*CN=([a-z]+).*/$1/",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": trusted.key_store(),
        "listener.name.elsewhere.ssl.keystore.location": trusted.key_store("other.example"),
        "listener.name.homemade.ssl.keystore.location": homemade.key_store(),
        "listener.name.stranger.ssl.keystore.location": stranger.key_store(),
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.mutual.ssl.truststore.type": "PEM",
        "listener.name.mutual.ssl.truststore.location": trusted.file,
        **_logins("LOGIN", MECHANISMS),
        **_logins("STRANGER", ["PLAIN"]),
        **_logins("CLEAR", ["PLAIN", "OAUTHBEARER"]),
    }
    with ApacheKafka(folder, settings=settings, listeners=LISTENERS) as kafka:
        kafka.trusted, kafka.homemade = trusted, homemade
        with closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:
            for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
                credential = UserScramCredentialUpsertion("gampo", mechanism, PASSWORD, 4096)
                assert not any(admin.alter_user_scram_credentials([credential]).values())
        yield kafka
