"""Follows the verdicts of all instances into the id index."""

import msgspec

from gampo.daemon.learning.teacher import now_ms
from gampo.daemon.records import Partition, Record, Sighting
from gampo.daemon.service.follower import Follower
from gampo.daemon.service.worker import Shared

_decoder = msgspec.json.Decoder(Sighting)


class SightingFollower(Follower):
    max_records = 20_000
    # Large batches are cheap to index, and the learner wakes this worker whenever it needs the latest.
    rest_s = 0.25

    def __init__(self, shared: Shared) -> None:
        super().__init__("index", shared, (shared.config.topics.verdicts, shared.config.topics.sightings))

    def starting_offsets(self, ends: dict[Partition, int]) -> dict[Partition, int]:
        starts, stored = self.shared.cluster.starts(ends), self.shared.index.offsets()
        offsets = {}
        for partition, end in ends.items():
            # An offset past the end belongs to a topic that has since been recreated.
            resumed = stored[partition] if stored.get(partition, end + 1) <= end else 0
            offsets[partition] = max(starts[partition], resumed, end - self.config.limits.index_entries)
        return offsets

    def take(self, records: list[Record], positions: dict[Partition, int]) -> None:
        sightings = []
        for record in records:
            try:
                sightings.append(_decoder.decode(record.value or b""))
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                self.shared.metrics.skipped.labels(record.topic).inc()
        self.shared.index.add(sightings, positions, now_ms())

    def caught_up(self, as_of_ms: int) -> None:
        self.shared.index.expire(as_of_ms)
