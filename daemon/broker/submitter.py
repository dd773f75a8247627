"""Sends requests to the learner, and finds out what became of them."""

import time
from collections.abc import Callable, Iterable, Iterator

from gampo.daemon.broker.cluster import Cluster
from gampo.daemon.broker.python_client import PythonProducer
from gampo.daemon.broker.reader import STALL_S, read_range
from gampo.daemon.broker.topics import create_missing
from gampo.daemon.config.schema import Config
from gampo.daemon.errors import GampoError
from gampo.daemon.learning.commands import Request, encode_request
from gampo.daemon.records import MAX_RECORD_BYTES, REASON_HEADER, SOURCE_HEADER, Output, Partition, Source

# The clients queue without limit, so long streams are written and acknowledged a piece at a time.
WRITE_BYTES = 8 << 20
WRITE_RECORDS = 5000
CHECK_INTERVAL_S = 0.05


def in_pieces(outputs: Iterable[Output]) -> Iterator[list[Output]]:
    piece: list[Output] = []
    size = 0
    for output in outputs:
        piece.append(output)
        size += len(output.value or b"")
        if size > WRITE_BYTES or len(piece) == WRITE_RECORDS:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


class Submitter:
    def __init__(self, config: Config, cluster: Cluster) -> None:
        self._config = config
        self._cluster = cluster
        self._feedback = Partition(config.topics.feedback, 0)
        self._offsets: set[int] = set()
        self._dead_letter_starts: dict[Partition, int] = {}

    def send(self, requests: Iterable[Request]) -> None:
        create_missing(self._cluster, self._config.topics, (self._feedback.topic,))
        producer = PythonProducer(self._config.kafka)
        try:
            for piece in in_pieces(map(self._encode, requests)):
                self._offsets.update(producer.write(piece))
        finally:
            producer.close()

    def _encode(self, request: Request) -> Output:
        output = encode_request(self._feedback.topic, request)
        if len(output.value or b"") > MAX_RECORD_BYTES:
            raise GampoError(
                f"a request is larger than the {MAX_RECORD_BYTES:,} bytes that a Kafka record can hold"
            )
        return output

    def watch_for_refusals(self) -> None:
        """Call before `send`, to be able to call `refusals`."""
        self._dead_letter_starts = self._cluster.ends(
            self._cluster.partitions([self._config.topics.dead_letters])
        )

    def wait(self, keep_waiting: Callable[[int], bool]) -> bool:
        """True once the learner has committed everything sent. `keep_waiting` is told how many are left."""
        end = max(self._offsets, default=-1) + 1
        group, feedback = self._config.kafka.learner_group, self._feedback
        while (left := end - self._cluster.committed(group, [feedback]).get(feedback, 0)) > 0:
            if not keep_waiting(left):
                return False
            time.sleep(CHECK_INTERVAL_S)
        return True

    def wait_while_progressing(self) -> bool:
        """Gives up at once if no learner is running, and soon if it is stuck."""
        first_seen: dict[int, float] = {}

        def is_progressing(left: int) -> bool:
            stuck_s = time.monotonic() - first_seen.setdefault(left, time.monotonic())
            return stuck_s < STALL_S and self._cluster.has_members(self._config.kafka.learner_group)

        return self.wait(is_progressing)

    def refusals(self) -> list[str]:
        sources = {str(Source(*self._feedback, offset)).encode() for offset in self._offsets}
        ends = self._cluster.ends(self._dead_letter_starts, with_open_transactions=True)
        return [
            (record.header(REASON_HEADER) or b"").decode(errors="replace")
            for record in read_range(self._config.kafka, self._dead_letter_starts, ends)
            if record.header(SOURCE_HEADER) in sources
        ]
