"""Requests other than feedback. In a cluster they travel on the feedback topic, marked by a header."""

from collections.abc import Sequence

import msgspec

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.records import COMMAND_HEADER, UNDECODABLE_ERRORS, Output, Record
from gampo.daemon.reading.feedback import encode_feedback, read_feedback
from gampo.daemon.reading.settings import TopicFormat
from gampo.daemon.reading.types import Feedback
from gampo.daemon.state.entries import (
    Alerted,
    Allowance,
    ClassifierEntry,
    Held,
    Lesson,
    Progress,
    VoteEntry,
    Waiting,
    WatchEntry,
)

COMMAND_FORMAT = b"1"


class Tagged(msgspec.Struct, frozen=True, tag_field="command"):
    pass


class Declare(Tagged, frozen=True, tag="declare"):
    """Create a classifier, or add labels to one."""

    entry: ClassifierEntry


class DefineWatch(Tagged, frozen=True, tag="define-watch"):
    entry: WatchEntry
    replace: bool = True
    # The settings that stay as they are, if the watch exists.
    kept: tuple[str, ...] = ()


class PauseWatch(Tagged, frozen=True, tag="pause-watch"):
    """Stop a watch and keep its lessons."""

    name: str


class AdoptLessons(Tagged, frozen=True, tag="adopt"):
    """Lessons of one classifier from a database that is joining. They override none."""

    labels: tuple[str, ...]
    lessons: list[Lesson]


class AdoptEntries(Tagged, frozen=True, tag="adopt-entries"):
    """What else a republished database knows: waiting feedback, alerts sent, limits. Lessons are ignored."""

    entries: list[Waiting | Alerted | Held | Allowance | Lesson]


class AdoptVotes(Tagged, frozen=True, tag="adopt-votes"):
    """Each with the time of its lesson, which tells whether that was adopted."""

    votes: list[tuple[VoteEntry, int]]


class StartRefit(Tagged, frozen=True, tag="refit"):
    classifier: str
    model: str


class ForgetLessons(Tagged, frozen=True, tag="forget"):
    """Forget the reports that meet every condition given."""

    classifier: str | None = None
    reporter: str | None = None
    since_ms: int | None = None
    # Without this the learner refuses a large loss, which the sender's database may be too old to show.
    is_confirmed: bool = True
    user: str | None = None


class Remove(Tagged, frozen=True, tag="remove"):
    """Remove a classifier or a watch with all its lessons."""

    name: str


class NoteProgress(Tagged, frozen=True, tag="note-progress"):
    entry: Progress


Defining = Declare | DefineWatch | PauseWatch
Command = (
    Defining | AdoptLessons | AdoptEntries | AdoptVotes | StartRefit | ForgetLessons | Remove | NoteProgress
)
Request = Command | Feedback

_decoder = msgspec.msgpack.Decoder(Command)


def decode_command(value: bytes, format: bytes = COMMAND_FORMAT) -> Command:
    if format != COMMAND_FORMAT:
        raise InvalidRecord(
            "bad_command", "it comes from a newer release: upgrade the learners, then replay it"
        )
    try:
        command: Command = _decoder.decode(value)
    except UNDECODABLE_ERRORS as error:
        raise InvalidRecord("bad_command", str(error)) from None
    return command


def encode_request(topic: str, request: Request) -> Output:
    if isinstance(request, Feedback):
        return Output(topic, None, encode_feedback(request))
    return Output(topic, None, msgspec.msgpack.encode(request), [(COMMAND_HEADER, COMMAND_FORMAT)])


def decode_requests(record: Record, formats: Sequence[TopicFormat]) -> Sequence[Request]:
    """None for a tombstone, and several for a report that forwards several mails."""
    if (value := record.payload()) is None:
        return ()
    format = record.header(COMMAND_HEADER)
    return [decode_command(value, format)] if format else read_feedback(value, formats)
