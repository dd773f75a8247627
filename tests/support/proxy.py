"""A proxy on loopback before the test broker. It advertises itself, and lets a test meddle with requests.

It also mends two departures of noida-db 0.2.3 from Kafka that only crashes bring out: `_without_aborts`
and `expire_members`.
"""

import math
import socket
import socketserver
import struct
import threading
import time
from collections import Counter
from contextlib import suppress

from kafka.protocol.consumer import (
    FetchRequest,
    FetchResponse,
    HeartbeatRequest,
    JoinGroupRequest,
    JoinGroupResponse,
    LeaveGroupRequest,
    SyncGroupRequest,
)
from kafka.protocol.metadata import FindCoordinatorRequest, MetadataRequest

from gampo.daemon.demo.local_broker import HOST

SIGNS_OF_LIFE = {kind.API_KEY: kind for kind in (JoinGroupRequest, SyncGroupRequest, HeartbeatRequest)}
SESSION_TIMEOUT_S = 6
CHECK_INTERVAL_S = 0.05


class Connection(socketserver.BaseRequestHandler):
    """Takes one request at a time, as a broker does. `api`, `version` and `frame` are the current one's."""

    def handle(self):
        with suppress(OSError), socket.create_connection((HOST, self.server.broker_port)) as self.broker:
            for end in (self.request, self.broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                self.frame = receive(self.request)
                self.api, self.version = struct.unpack_from(">hh", self.frame)
                self.server.asked[self.api] += 1
                send(self.request, self.server.meddle(self))

    def forward(self):
        if self.api in SIGNS_OF_LIFE:
            return self._forward_for_member(self.decoded(SIGNS_OF_LIFE[self.api], self.frame))
        if self.api == LeaveGroupRequest.API_KEY:
            request = self.decoded(LeaveGroupRequest, self.frame)
            for member in request.members or [request]:
                self.server.last_seen.pop((request.group_id, member.member_id), None)
        answer = exchange(self.broker, self.frame)
        if self.api in (MetadataRequest.API_KEY, FindCoordinatorRequest.API_KEY):
            return answer.replace(endpoint(self.server.broker_port), endpoint(self.server.port))
        return self._without_aborts(answer) if self.api == FetchRequest.API_KEY else answer

    def _forward_for_member(self, request):
        last_seen = self.server.last_seen
        last_seen[request.group_id, request.member_id] = math.inf
        try:
            answer = exchange(self.broker, self.frame)
        finally:
            last_seen[request.group_id, request.member_id] = time.monotonic()
        if self.api == JoinGroupRequest.API_KEY:
            last_seen[request.group_id, self.decoded(JoinGroupResponse, answer).member_id] = time.monotonic()
        return answer

    def _without_aborts(self, answer):
        """The broker lists aborted transactions that ended before the fetched offset.

        A client then waits for an abort marker that never comes, and drops all of that producer's later
        records. The broker leaves aborted records out by itself, so the list is not needed.
        """
        fetched = self.decoded(FetchResponse, answer)
        listing = [
            part for topic in fetched.responses for part in topic.partitions if part.aborted_transactions
        ]
        for part in listing:
            part.aborted_transactions = []
        return self.encoded(fetched) if listing else answer

    def encoded(self, response):
        return bytes(response.encode(header=True))

    def decoded(self, kind, frame):
        return kind.decode(frame, version=self.version, header=True)


def endpoint(port):
    return HOST.encode() + struct.pack(">i", port)


def send(end, frame):
    end.sendall(struct.pack(">i", len(frame)) + frame)


def exchange(end, frame):
    send(end, frame)
    return receive(end)


def receive(end):
    return exactly(end, int.from_bytes(exactly(end, 4)))


def exactly(end, size):
    data = end.recv(size, socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionResetError
    return data


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, broker, meddle=Connection.forward):
        super().__init__((HOST, 0), Connection)
        self.broker_port, self.port = broker.port, self.server_address[1]
        self.address = f"{HOST}:{self.port}"
        self.meddle = meddle
        self.asked = Counter()
        self.last_seen = {}
        self.session_timeout_s = SESSION_TIMEOUT_S

    def service_actions(self):
        with suppress(OSError):
            self.expire_members()

    def expire_members(self):
        """The broker waits for a dead member for ever, once a rebalance has begun."""
        for (group, member), moment in self.last_seen.copy().items():
            if member and time.monotonic() > moment + self.session_timeout_s:
                request = LeaveGroupRequest(group_id=group, member_id=member, version=0)
                request.with_header()
                with socket.create_connection((HOST, self.broker_port)) as broker:
                    exchange(broker, bytes(request.encode(header=True)))
                self.last_seen.pop((group, member), None)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(CHECK_INTERVAL_S,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
