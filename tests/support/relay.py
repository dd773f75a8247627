"""A network between clients and one of Kafka's listeners, in which a test can cut or hold up requests."""

import random
import socket
import socketserver
import struct
import threading
from contextlib import suppress

from gampo.daemon.demo.local_broker import HOST


class Connection(socketserver.BaseRequestHandler):
    """Takes one request at a time, as a broker does. `api` and `frame` are the current one's."""

    def handle(self):
        with suppress(OSError), socket.create_connection((HOST, self.server.broker_port)) as self.broker:
            for end in (self.request, self.broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                self.frame = _receive(self.request)
                [self.api] = struct.unpack_from(">h", self.frame, 4)
                self.request.sendall(self.server.meddle(self))

    def forward(self):
        self.broker.sendall(self.frame)
        return _receive(self.broker)


def _receive(end):
    size = _exactly(end, 4)
    return size + _exactly(end, int.from_bytes(size))


def _exactly(end, size):
    data = end.recv(size, socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionResetError
    return data


class Relay(socketserver.ThreadingTCPServer):
    """It changes no byte. To keep clients on it, have the listener advertise its port."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, broker_port=None):
        super().__init__((HOST, 0), Connection)
        self.broker_port, self.port = broker_port, self.server_address[1]
        self.address = f"{HOST}:{self.port}"
        self.meddle = Connection.forward
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Cutter:
    """Cuts a connection at these kinds of request in turn, before or after the broker has acted on it."""

    def __init__(self, apis, seed):
        self.left = [(api, is_answered) for api in apis for is_answered in (False, True)]
        random.Random(seed).shuffle(self.left)
        self._lock = threading.Lock()

    def __call__(self, connection):
        with self._lock:
            cut = next((cut for cut in self.left if cut[0] == connection.api), None)
            if cut:
                self.left.remove(cut)
        if not cut:
            return connection.forward()
        if cut[1]:
            answer = connection.forward()
            connection.request.sendall(answer[: len(answer) // 2])
        raise ConnectionResetError


def always_cutting(request):
    def meddle(connection):
        if connection.api == request.API_KEY:
            raise ConnectionResetError
        return connection.forward()

    return meddle
