"""Connects any of kafka-python's clients, and turns its errors into gampo's two kinds."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import (
    errors,
)
from kafka.net.compat import KafkaNetClient
from kafka.net.sasl.oauth import AbstractTokenProvider

from gampo.daemon.broker import interface, security
from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.config.schema import Kafka, Sasl
from gampo.daemon.errors import GampoError

CONNECT_TIMEOUT_MS = 5_000
REQUEST_TIMEOUT_MS = 15_000

# Trying again cannot help with these.
LASTING_ERRORS: dict[type[Exception], str] = {
    errors.AuthorizationError: "grant the ACLs listed in docs/security.md",
    errors.SaslAuthenticationFailedError: "check kafka.sasl",
    errors.UnsupportedSaslMechanismError: "set kafka.sasl.mechanism to one that the broker has enabled",
    errors.MessageSizeTooLargeError: "raise the topic's max.message.bytes to Kafka's default or more",
    errors.RecordListTooLargeError: "raise the topic's segment.bytes",
    errors.InvalidRecordError: "check the topic's cleanup.policy and record validation",
    errors.InvalidSessionTimeoutError: "set kafka.session_timeout_s within the broker's limits",
    errors.IncompatibleBrokerVersion: "gampo needs Kafka 2.5 or later",
}


@contextmanager
def translated(doing: str) -> Iterator[None]:
    try:
        yield
    except struct.error as error:
        # kafka-python cannot decode the empty assignment that a group's leader may leave a member with.
        raise BrokerTrouble(f"Kafka sent too short an answer while {doing}: {error}") from None
    except errors.KafkaError as error:
        for kind, remedy in LASTING_ERRORS.items():
            if isinstance(error, kind) or isinstance(error.__cause__, kind):
                raise GampoError(f"Kafka refused while {doing}: {error}; {remedy}") from None
        raise BrokerTrouble(f"Kafka failed while {doing}: {error}") from None


class TokenProvider(AbstractTokenProvider):
    def __init__(self, sasl: Sasl) -> None:
        self._sasl = sasl

    def token(self) -> str:
        return security.token(self._sasl)


class BootstrapFailures(logging.Handler):
    """kafka-python raises a bare timeout whatever went wrong, and gives the cause only to its log."""

    def __init__(self) -> None:
        super().__init__()
        self.causes: list[Exception] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.funcName == "_do_bootstrap":
            self.causes += [value for value in record.args or () if isinstance(value, Exception)]

    def explain(self, settings: Kafka) -> GampoError:
        problem = f"cannot connect to Kafka at {', '.join(settings.bootstrap_servers)}"
        for cause in self.causes:
            if isinstance(cause, GampoError):
                return cause
            if remedy := LASTING_ERRORS.get(type(cause)):
                return GampoError(f"{problem}: {cause}; {remedy}")
        causes = "".join(f"{text}; " for text in dict.fromkeys(map(str, self.causes)))
        return BrokerTrouble(
            f"{problem}: {causes}check that it is up, and kafka.bootstrap_servers, kafka.tls and kafka.sasl"
        )


def connect(client: type[Any], settings: Kafka, **options: Any) -> Any:
    networks: list[KafkaNetClient] = []

    def open_network(**config: Any) -> KafkaNetClient:
        networks.append(KafkaNetClient(**config))
        return networks[-1]

    failures, logger = BootstrapFailures(), logging.getLogger("kafka.net.manager")
    logger.addHandler(failures)
    try:
        with translated("connecting"):
            return client(
                kafka_client=open_network,
                bootstrap_servers=list(settings.bootstrap_servers),
                client_id="gampo",
                bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
                request_timeout_ms=REQUEST_TIMEOUT_MS,
                reconnect_backoff_max_ms=interface.RECONNECT_MAX_MS,
                security_protocol=security.security_protocol(settings),
                ssl_context=security.ssl_context(settings.tls) if settings.tls.in_use else None,
                sasl_mechanism=settings.sasl.mechanism,
                sasl_plain_username=settings.sasl.username,
                sasl_plain_password=security.password(settings.sasl),
                sasl_oauth_token_provider=TokenProvider(settings.sasl),
                **options,
            )
    except BrokerTrouble:
        # A constructor that fails leaves its thread and sockets behind, and an outage brings many tries.
        for network in networks:
            network.close()
        raise failures.explain(settings) from None
    finally:
        logger.removeHandler(failures)
