"""Requests other than feedback. In a cluster they travel on the feedback topic, marked by a header."""

import msgspec

from gampo.daemon.errors import Refusal
from gampo.daemon.reading.feedback import Feedback, encode_feedback, match_label
from gampo.daemon.records import COMMAND_HEADER, Output
from gampo.daemon.state.entries import Alerted, ClassifierEntry, Lesson, Progress, Waiting, WatchEntry

COMMAND_FORMAT = b"1"


class Tagged(msgspec.Struct, frozen=True, tag_field="command"):
    pass


class Declare(Tagged, frozen=True, tag="declare"):
    """Create a classifier, or add labels to one."""

    entry: ClassifierEntry


class DefineWatch(Tagged, frozen=True, tag="define-watch"):
    entry: WatchEntry
    replace: bool = True


class PauseWatch(Tagged, frozen=True, tag="pause-watch"):
    """Stop a watch and keep its lessons."""

    name: str


class AdoptLessons(Tagged, frozen=True, tag="adopt"):
    """Lessons of one classifier from a database that is joining. They override none."""

    labels: tuple[str, ...]
    lessons: list[Lesson]


class AdoptEntries(Tagged, frozen=True, tag="adopt-entries"):
    """What else a republished database knows: waiting feedback, alerts sent, and the stream sample."""

    entries: list[Waiting | Alerted | Lesson]


class StartRefit(Tagged, frozen=True, tag="refit"):
    classifier: str
    model: str


class ForgetLessons(Tagged, frozen=True, tag="forget"):
    """Forget the lessons that meet every condition given."""

    classifier: str | None = None
    reporter: str | None = None
    since_ms: int | None = None


class Remove(Tagged, frozen=True, tag="remove"):
    """Remove a classifier or a watch with all its lessons."""

    name: str


class NoteProgress(Tagged, frozen=True, tag="note-progress"):
    entry: Progress


Definition = Declare | DefineWatch | PauseWatch
Command = Definition | AdoptLessons | AdoptEntries | StartRefit | ForgetLessons | Remove | NoteProgress
Request = Command | Feedback

_decoder = msgspec.msgpack.Decoder(Command)


def merged_labels(labels: tuple[str, ...], more: tuple[str, ...]) -> tuple[str, ...]:
    return labels + tuple(label for label in more if match_label(label, labels) is None)


def encode_command(command: Command) -> bytes:
    return msgspec.msgpack.encode(command)


def decode_command(value: bytes, format: bytes = COMMAND_FORMAT) -> Command:
    if format != COMMAND_FORMAT:
        raise Refusal("bad_command", "it comes from a newer release: upgrade the learners, then replay it")
    try:
        command: Command = _decoder.decode(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal("bad_command", str(error)) from None
    return command


def encode_request(topic: str, request: Request) -> Output:
    if isinstance(request, Feedback):
        return Output(topic, None, encode_feedback(request))
    return Output(topic, None, encode_command(request), [(COMMAND_HEADER, COMMAND_FORMAT)])
