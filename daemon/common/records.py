"""What travels on the public topics."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

import msgspec

from gampo.daemon.common.errors import InvalidRecord, Reason
from gampo.model.document import Origin

Headers = Sequence[tuple[str, bytes | None]]

# Kafka's default limit is 1 MiB for a whole batch; the rest is left for framing.
MAX_RECORD_BYTES = 1_000_000
MAX_DETAIL_CHARS = 2_000
MAX_DEAD_KEY_BYTES = 16_384

CODE_HEADER = "gampo.code"
REASON_HEADER = "gampo.reason"
SOURCE_HEADER = "gampo.source"
TRUNCATED_HEADER = "gampo.truncated"
COMMAND_HEADER = "gampo.command"
# Marks what an instance sends when it starts, which goes ahead of older feedback.
ENROLMENT_HEADER = "gampo.enrolment"
# Marks the rows of `gampo train`, which may push out no other classifier's lessons.
TRAINING_HEADER = "gampo.training"

UNDECODABLE_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)
T = TypeVar("T")


class Partition(NamedTuple):
    topic: str
    partition: int


class Source(msgspec.Struct, frozen=True, gc=False):
    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class Record(msgspec.Struct, gc=False):
    """A record as read from Kafka. `fault` says why the client could not deliver it."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()
    fault: tuple[Reason, str] | None = None

    @property
    def source(self) -> Source:
        return Source(self.topic, self.partition, self.offset)

    def payload(self) -> bytes | None:
        """None for a tombstone."""
        if self.fault:
            raise InvalidRecord(*self.fault)
        return self.value

    def decoded(self, kind: type[T], reason: Reason) -> T:
        """The value as one of gampo's JSON records. `reason` is that of the InvalidRecord if it is not."""
        try:
            return msgspec.json.decode(self.payload() or b"", type=kind)
        except UNDECODABLE_ERRORS as error:
            raise InvalidRecord(reason, f"not a valid {kind.__name__}: {error}") from None

    def header(self, name: str) -> bytes | None:
        return next((value for key, value in self.headers if key == name), None)


class Output(msgspec.Struct, gc=False):
    """A record to write."""

    topic: str
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]] | None = None


class VerdictRecord(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    classifier: str
    label: str | None
    probability: float | None
    score: float | None
    unsure: bool
    hash: str
    source: Source | None
    reason: str | None = None
    tokeniser: int = 1
    user: str | None = None
    terms: list[tuple[str, float]] | None = None


class MessageRef(msgspec.Struct, gc=False):
    """The part of a verdict that the id index keeps; written alone when only watches read a message."""

    id: str
    hash: str
    source: Source
    classifier: str = ""
    label: str | None = None
    tokeniser: int = 1
    user: str | None = None


class Candidate(msgspec.Struct, gc=False):
    """A match, before the learner has checked it for copies and floods."""

    watch: str
    id: str
    hash: str
    source: Source
    score: float = 0
    reason: str = ""
    headline: str = ""
    sketch: bytes = b""
    snippet: str = ""
    origin: Origin = Origin()


class Alert(msgspec.Struct, omit_defaults=True):
    alert_id: str
    watch: str
    id: str
    score: float
    reason: str
    headline: str
    hash: str
    source: Source
    webhook: str | None = None
    snippet: str = ""
    url: str | None = None
    outlet: str | None = None
    published: str | None = None
    # The id of an earlier story that this one corrects or carries on.
    follows: str | None = None
    # Other watches with the same webhook: those that match the story too, and the one that it is posted for.
    also: tuple[str, ...] = ()
    posted_for: str | None = None
    # The rest is for several alerts in one, which has the id, the hash and the source of its first story.
    kind: Literal["alert", "summary", "digest"] = "alert"
    stories: "list[Alert]" = []
    total: int = 0
    part: int = 0

    def each_story(self) -> "list[Alert]":
        """Those of a summary or a digest, or else the alert itself."""
        return self.stories or [self]


def dead_letter(topic: str, record: Record, refusal: InvalidRecord, max_bytes: int) -> Output:
    headers = [
        (CODE_HEADER, refusal.reason.encode()),
        (REASON_HEADER, str(refusal)[:MAX_DETAIL_CHARS].encode(errors="replace")),
        (SOURCE_HEADER, str(record.source).encode()),
    ]
    if command := record.header(COMMAND_HEADER):
        headers.append((COMMAND_HEADER, command[:MAX_DETAIL_CHARS]))
    # kafka-python refuses a record with neither key nor value.
    key, value = record.key, record.value or b""
    room = max_bytes - sum(len(name) + len(text) for name, text in headers)
    if len(key or b"") + len(value) > room:
        headers.append((TRUNCATED_HEADER, str(len(value)).encode()))
        key = key and key[: max(0, min(MAX_DEAD_KEY_BYTES, room // 2))]
        value = value[: max(0, room - len(key or b""))]
    return Output(topic, key, value, headers)


class DeadLetter(msgspec.Struct):
    record: Record
    code: str
    reason: str
    source: str
    is_truncated: bool

    @classmethod
    def read(cls, record: Record) -> "DeadLetter":
        code, reason, source = (
            (record.header(name) or b"").decode(errors="replace")
            for name in (CODE_HEADER, REASON_HEADER, SOURCE_HEADER)
        )
        return cls(record, code, reason, source, record.header(TRUNCATED_HEADER) is not None)

    def as_json(self) -> dict[str, object]:
        key, value = (
            data and data.decode(errors="backslashreplace") for data in (self.record.key, self.record.value)
        )
        fields = {"source": self.source, "code": self.code, "reason": self.reason}
        return {**fields, "truncated": self.is_truncated, "key": key, "value": value}


def next_offsets(records: Sequence[Record]) -> dict[Partition, int]:
    """The offsets to commit once these records are done."""
    last = {(record.topic, record.partition): record.offset for record in records}
    return {Partition(*partition): offset + 1 for partition, offset in last.items()}
