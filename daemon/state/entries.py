"""The records of the lessons log. Whatever an instance knows is the latest entry under each key."""

import secrets
from typing import ClassVar

import msgspec

from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.records import UNDECODABLE_ERRORS, Alert, Output, Record
from gampo.daemon.config.schema import WatchSettings
from gampo.model.document import Document
from gampo.model.interface import SHARED
from gampo.model.lessons.ballot import Vote
from gampo.model.version import TOKENISER_VERSION
from gampo.model.watches.definition import WATCH_LABELS

LOG_FORMAT = 2

Key = tuple[str, ...]


def new_token() -> str:
    return secrets.token_hex(6)


class Tagged(msgspec.Struct, frozen=True, tag_field="kind", omit_defaults=True):
    key_fields: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    @property
    def key(self) -> Key:
        return (self.kind(), *[getattr(self, name) for name in self.key_fields])


class LogIdentity(Tagged, frozen=True, tag="log"):
    """Written once, so that a database can tell its own log from a recreated or foreign one."""

    token: str


class Generation(msgspec.Struct, frozen=True):
    """Fixes how contributions are computed; only lessons of one generation are ever summed."""

    token: str
    model: str
    tokeniser: int

    @classmethod
    def new(cls, model: str) -> "Generation":
        return cls(new_token(), model, TOKENISER_VERSION)

    @property
    def is_outdated(self) -> bool:
        return self.tokeniser < TOKENISER_VERSION


WATCH_MODEL = "watch"
# What the metrics call the sample of the stream. Lessons format 1 kept its stories as lessons of this name.
BACKGROUND = "(background)"


class ClassifierEntry(Tagged, frozen=True, tag="classifier"):
    key_fields = ("name",)

    name: str
    labels: tuple[str, ...]  # only ever appended to: contributions refer to labels by position
    generation: Generation
    refit: Generation | None = None


class WatchEntry(Tagged, frozen=True, tag="watch"):
    key_fields = ("name",)
    labels: ClassVar[tuple[str, ...]] = WATCH_LABELS

    name: str
    settings: WatchSettings
    generation: Generation
    paused: bool = False
    refit: Generation | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "settings", self.settings.with_usable_query())


class Lesson(Tagged, frozen=True, tag="lesson"):
    key_fields = ("classifier", "generation", "id", "hash")

    classifier: str
    generation: str
    id: str
    hash: str
    label: str
    reporter: str | None
    sampled: bool
    learnt_ms: int
    contribution: bytes
    document: Document
    # The version that made the hash. A refit cannot make it again, since the raw message is not kept.
    tokeniser: int = 1
    scope: int = SHARED

    @property
    def vote(self) -> Vote:
        return Vote(self.id, self.reporter, None, self.label, self.sampled, self.learnt_ms)


class Revision(Tagged, frozen=True, tag="revision"):
    """A lesson's latest steps. Its tombstone goes before any later record of that lesson."""

    key_fields = Lesson.key_fields

    classifier: str
    generation: str
    id: str
    hash: str
    data: bytes


class Repair(Tagged, frozen=True, tag="repair"):
    """How many visits a generation's lessons are owed, and where in their round the next one is."""

    key_fields = ("classifier",)

    classifier: str
    generation: str
    owed: int = 0
    position: int = 0


class VoteEntry(Tagged, frozen=True, tag="vote"):
    """A lesson that has none of these has the one vote that it shows itself."""

    classifier: str
    hash: str
    vote: Vote

    @property
    def key(self) -> Key:
        return (
            self.kind(),
            self.classifier,
            self.hash,
            self.vote.id,
            self.vote.reporter or "",
            self.vote.user or "",
        )


class Allowance(Tagged, frozen=True, tag="allowance"):
    """The limits that the lessons were gathered under. They hold where a configuration names none."""

    model_mb: float = 100
    lessons: int = 250_000

    def at_least(self, other: "Allowance") -> "Allowance":
        return Allowance(max(self.model_mb, other.model_mb), max(self.lessons, other.lessons))


class SampledStory(Tagged, frozen=True, tag="story"):
    """One story of the sample that watches take for irrelevant. Neither its text nor its id is kept."""

    key_fields = ("hash",)

    hash: str
    sampled_ms: int
    contribution: bytes


class Waiting(Tagged, frozen=True, tag="waiting"):
    """Feedback on a message that has no verdict yet."""

    classifier: str
    id: str
    hash: str  # empty when the feedback names none
    label: str
    reporter: str | None
    sampled: bool
    expires_ms: int
    record: Record
    user: str | None = None
    # Keeps the feedback of different people apart.
    sender: str = ""

    @property
    def key(self) -> Key:
        return self.kind(), self.classifier, self.id, self.hash, *filter(None, [self.sender])


class Alerted(Tagged, frozen=True, tag="alerted"):
    """An alert, kept while it can still suppress a copy or count towards a rate cap."""

    key_fields = ("classifier", "id", "hash")

    classifier: str
    id: str
    hash: str
    sketch: bytes
    sent_ms: int
    expires_ms: int
    # Whether it goes out in a summary or a digest.
    is_held: bool = False


class Held(Tagged, frozen=True, tag="held"):
    """An alert that waits for its summary or digest, which is due when this expires."""

    key_fields = Alerted.key_fields

    classifier: str
    id: str
    hash: str
    alert: Alert
    is_digest: bool
    held_ms: int
    expires_ms: int


class Erasure(Tagged, frozen=True, tag="erasure"):
    """Renewed by every request to forget, since a tombstone alone may only mean that a lesson expired."""

    token: str


# In place of a group: whatever their group is called, all learners of one log go on from the same place.
LEARNER = ""
# Likewise, for how far ahead of that place they have carried out enrolments.
ENROLMENTS = "(enrolments)"


class Progress(Tagged, frozen=True, tag="progress"):
    """How far a consumer group has got in a topic. Kafka's own record of that expires, and can be deleted."""

    key_fields = ("group", "topic")

    group: str
    topic: str
    topic_id: str
    offsets: dict[int, int]  # by partition


Definition = ClassifierEntry | WatchEntry
Entry = (
    LogIdentity
    | Definition
    | Lesson
    | Revision
    | Repair
    | VoteEntry
    | Allowance
    | SampledStory
    | Waiting
    | Alerted
    | Held
    | Erasure
    | Progress
)

# None is a tombstone.
Changes = dict[Key, Entry | None]


class Envelope(msgspec.Struct):
    format: int
    entry: msgspec.Raw


_key_decoder = msgspec.json.Decoder(Key)
_envelope_decoder = msgspec.msgpack.Decoder(Envelope)
_entry_decoder = msgspec.msgpack.Decoder(Entry)


def encode_change(topic: str, key: Key, entry: Entry | None) -> Output:
    value = None if entry is None else msgspec.msgpack.encode({"format": LOG_FORMAT, "entry": entry})
    return Output(topic, msgspec.json.encode(key), value)


def decode_change(record: Record) -> tuple[Key, Entry | None]:
    try:
        key = _key_decoder.decode(record.key or b"")
        if record.value is None:
            return key, None
        envelope = _envelope_decoder.decode(record.value)
        if envelope.format > LOG_FORMAT:
            raise GampoError(
                f"{record.source} has format {envelope.format}, and this release reads up to {LOG_FORMAT}: "
                "upgrade gampo on this instance"
            )
        return key, _entry_decoder.decode(envelope.entry)
    except UNDECODABLE_ERRORS:
        raise GampoError(
            f"{record.source} was not written by gampo. Only the learner may write to {record.topic}: "
            "recreate that topic, then run `gampo republish` on an up-to-date database"
        ) from None


def refuse_newer(name: str, version: int) -> None:
    if version > TOKENISER_VERSION:
        raise GampoError(f"{name} was trained by a newer release of gampo: upgrade this instance")
