"""TLS and SASL in front of the test broker, which has neither."""

import base64
import hashlib
import hmac
import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress

from kafka import errors
from kafka.protocol.sasl import (
    SaslAuthenticateRequest,
    SaslAuthenticateResponse,
    SaslHandshakeRequest,
    SaslHandshakeResponse,
)

from gampo.daemon.demo.local_broker import HOST

FETCH, METADATA, FIND_COORDINATOR, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 1, 3, 10, 17, 18, 36
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
SCRAM_SALT, SCRAM_ITERATIONS = b"salt", 4096
# The broker has no long polling, so idle clients would spin.
FETCH_PAUSE_S = 0.02


class Front(socketserver.ThreadingTCPServer):
    """With `secrets` (a password or token for each user), nothing passes before a login."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, broker, tls=None, secrets=None, mechanisms=MECHANISMS):
        super().__init__((HOST, 0), Connection)
        self.broker, self.tls, self.secrets, self.mechanisms = broker, tls, secrets, mechanisms
        self.port = self.server_address[1]
        self.address = f"{HOST}:{self.port}"
        self.certificates = set()  # the common names that clients presented
        self.logins = set()  # mechanism and user
        self.requests = []  # user and frame, of all that passed but the question for versions
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Connection(socketserver.BaseRequestHandler):
    user = None

    def handle(self):
        front, client = self.server, self.request
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, EOFError), socket.create_connection((HOST, front.broker.port)) as self.broker:
            if front.tls:
                client = front.tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
            with client:
                if front.tls:
                    self._shake_hands(client)
                while True:
                    _send(client, self._answer(_receive(client)))

    def _shake_hands(self, client):
        try:
            client.do_handshake()
        except OSError:
            # Closing with unread input would reset the connection, and lose the alert that says why.
            while socket.socket.recv(client, 4096):
                pass
            raise
        subject = dict(pair for [pair] in (client.getpeercert() or {}).get("subject", ()))
        self.server.certificates.add(subject.get("commonName"))

    def _answer(self, frame):
        front = self.server
        api, version, correlation = struct.unpack_from(">hhi", frame)
        if api in (SASL_HANDSHAKE, SASL_AUTHENTICATE):
            response = (self._choose if api == SASL_HANDSHAKE else self._authenticate)(frame, version)
            response.API_VERSION = version
            response.with_header(correlation)
            return response.encode(header=True)
        if api != API_VERSIONS:
            if front.secrets and not self.user:
                raise EOFError
            front.requests.append((self.user, frame))
        if api == FETCH:
            time.sleep(FETCH_PAUSE_S)
        _send(self.broker, frame)
        answer = _receive(self.broker)
        if api in (METADATA, FIND_COORDINATOR):
            behind, before = (HOST.encode() + struct.pack(">i", end.port) for end in (front.broker, front))
            return answer.replace(behind, before)
        return answer

    def _choose(self, frame, version):
        self.mechanism = SaslHandshakeRequest.decode(frame, version, header=True).mechanism
        self.exchange = {"PLAIN": _plain, "OAUTHBEARER": _bearer}.get(self.mechanism, _scram)(self)
        next(self.exchange)
        error = errors.UnsupportedSaslMechanismError
        code = 0 if self.mechanism in self.server.mechanisms else error.errno
        return SaslHandshakeResponse(error_code=code, mechanisms=list(self.server.mechanisms))

    def _authenticate(self, frame, version):
        message = bytes(SaslAuthenticateRequest.decode(frame, version, header=True).auth_bytes).decode()
        reply = self.exchange.send(message)
        if reply is None:
            code = errors.SaslAuthenticationFailedError.errno
            return SaslAuthenticateResponse(error_code=code, error_message="invalid credentials")
        if self.user:
            self.server.logins.add((self.mechanism, self.user))
        return SaslAuthenticateResponse(error_code=0, auth_bytes=reply.encode())


# Each exchange takes the client's messages and yields the replies, or None to refuse.


def _plain(connection):
    _, user, password = (yield).split("\0")
    if connection.server.secrets.get(user) == password:
        connection.user = user
    yield "" if connection.user else None


def _bearer(connection):
    header = (yield).split("\x01")[1]
    users = {f"auth=Bearer {token}": user for user, token in connection.server.secrets.items()}
    connection.user = users.get(header)
    yield "" if connection.user else None


def _scram(connection):
    """RFC 5802."""
    digest = "sha" + connection.mechanism.removeprefix("SCRAM-SHA-")
    first = (yield).removeprefix("n,,")
    user, nonce = (field[2:] for field in first.split(","))
    challenge = f"r={nonce}front,s={base64.b64encode(SCRAM_SALT).decode()},i={SCRAM_ITERATIONS}"
    final, _, proof = (yield challenge).rpartition(",p=")
    password = connection.server.secrets.get(user, "").encode()
    salted = hashlib.pbkdf2_hmac(digest, password, SCRAM_SALT, SCRAM_ITERATIONS)
    transcript = f"{first},{challenge},{final}".encode()
    client_key, server_key = (hmac.digest(salted, name, digest) for name in (b"Client Key", b"Server Key"))
    signature = hmac.digest(hashlib.new(digest, client_key).digest(), transcript, digest)
    if base64.b64decode(proof) == bytes(a ^ b for a, b in zip(client_key, signature, strict=True)):
        connection.user = user
    verifier = base64.b64encode(hmac.digest(server_key, transcript, digest)).decode()
    yield f"v={verifier}" if connection.user else None


def _send(peer, frame):
    peer.sendall(struct.pack(">i", len(frame)) + frame)


def _receive(peer):
    return _read(peer, int.from_bytes(_read(peer, 4)))


def _read(peer, size):
    data = b""
    while len(data) < size:
        if not (piece := peer.recv(size - len(data))):
            raise EOFError
        data += piece
    return data
