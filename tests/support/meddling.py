"""What the proxy can do to requests on their way."""

import random
import struct
import threading
import time
from collections import Counter

from kafka import errors
from kafka.protocol.consumer import FetchRequest, FetchResponse, JoinGroupRequest, OffsetFetchResponse
from kafka.protocol.metadata import FindCoordinatorRequest
from kafka.protocol.producer import AddPartitionsToTxnResponse, EndTxnRequest, ProduceRequest, ProduceResponse
from kafka.record.util import calc_crc32c

from tests.support.proxy import SIGNS_OF_LIFE

LONG_POLL_STEP_S = 0.02
# In a record batch.
CRC_AT, ATTRIBUTES_AT = 17, 21
IS_TRANSACTIONAL = 0x10


class Gate:
    """The test broker acknowledges writes while it shuts down, and loses them, so close this first."""

    def __init__(self):
        self.is_open = True
        self.inside = set()

    def __call__(self, connection):
        # These can wait for other members, and store nothing.
        if connection.api not in SIGNS_OF_LIFE:
            self.inside.add(connection)
        try:
            if not self.is_open:
                raise ConnectionResetError
            return connection.forward()
        finally:
            self.inside.discard(connection)


def compactable(connection):
    """The test broker never compacts a transactional batch, so this takes the mark off."""
    if connection.api == ProduceRequest.API_KEY:
        for topic in connection.decoded(ProduceRequest, connection.frame).topic_data:
            for part in topic.partition_data:
                batch = bytearray(part.records)
                batch[ATTRIBUTES_AT + 1] &= ~IS_TRANSACTIONAL
                batch[CRC_AT:ATTRIBUTES_AT] = calc_crc32c(bytes(batch[ATTRIBUTES_AT:])).to_bytes(4)
                connection.frame = connection.frame.replace(part.records, batch)
    return connection.forward()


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
            connection.request.sendall(struct.pack(">i", len(answer)) + answer[: len(answer) // 2])
        raise ConnectionResetError


def always_cutting(request):
    def meddle(connection):
        if connection.api == request.API_KEY:
            raise ConnectionResetError
        return connection.forward()

    return meddle


def long_polling(connection):
    """Holds an empty fetch back until there are records or its time is up."""
    answer = connection.forward()
    if connection.api == FetchRequest.API_KEY:
        deadline = time.monotonic() + connection.decoded(FetchRequest, connection.frame).max_wait_ms / 1000
        while is_empty(connection.decoded(FetchResponse, answer)) and time.monotonic() < deadline:
            time.sleep(max(0, min(LONG_POLL_STEP_S, deadline - time.monotonic())))
            answer = connection.forward()
    return answer


def is_empty(fetched):
    return not any(
        part.records or part.error_code for topic in fetched.responses for part in topic.partitions
    )


class BusyCluster:
    """What Kafka's protocol allows a healthy cluster to do, and the test broker never does."""

    def __init__(self, join_delay_s):
        self.join_delay_s = join_delay_s
        self.refused = Counter()
        self._is_ending_transaction = False
        self._is_leader_moving = False
        self._stale = set()
        self._knows_coordinator = set()

    def move_leaders(self):
        self._is_leader_moving = True
        self._stale = set(self._knows_coordinator)

    def __call__(self, connection):
        if connection.api == JoinGroupRequest.API_KEY:
            time.sleep(self.join_delay_s)
        elif connection.api == FindCoordinatorRequest.API_KEY:
            self._stale.discard(connection)
            self._knows_coordinator.add(connection)
        answer = long_polling(connection)
        if connection.api == EndTxnRequest.API_KEY:
            self._is_ending_transaction = True
        elif connection.api == AddPartitionsToTxnResponse.API_KEY and self._is_ending_transaction:
            self._is_ending_transaction = False
            response = connection.decoded(AddPartitionsToTxnResponse, answer)
            parts = [
                p for topic in response.results_by_topic_v3_and_below for p in topic.results_by_partition
            ]
            return self._refuse(connection, response, parts, errors.ConcurrentTransactionsError)
        elif connection.api == ProduceResponse.API_KEY and self._is_leader_moving:
            self._is_leader_moving = False
            response = connection.decoded(ProduceResponse, answer)
            parts = [part for topic in response.responses for part in topic.partition_responses]
            return self._refuse(connection, response, parts, errors.NotLeaderForPartitionError)
        elif connection.api == OffsetFetchResponse.API_KEY and connection in self._stale:
            response = connection.decoded(OffsetFetchResponse, answer)
            return self._refuse(connection, response, response.groups, errors.NotCoordinatorError)
        return answer

    def _refuse(self, connection, response, parts, error):
        self.refused[error] += 1
        for part in parts:
            setattr(
                part, "error_code" if hasattr(part, "error_code") else "partition_error_code", error.errno
            )
        return connection.encoded(response)
