"""The value of a record on the feedback topic. A labelled file's rows have the same shape."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from gampo.daemon.errors import Refusal
from gampo.daemon.reading.json_fields import FIELDS_KEY, FieldReader, parse_object, read_base64, read_id
from gampo.daemon.reading.labels import label_text, match_label, normal_label
from gampo.daemon.reading.limits import MAX_NAME_CHARS
from gampo.daemon.reading.mail import read_attached_mails
from gampo.daemon.reading.message import Message, unframed
from gampo.daemon.reading.settings import TopicFormat
from gampo.model.document import Document

__all__ = ["Feedback", "encode_feedback", "match_label", "normal_label", "read_feedback"]

DETAIL_KEYS = ("classifier", "hash", "reporter", "sampled", "forget", "forwarded")

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Feedback(msgspec.Struct):
    id: str | None = None
    label: str | None = None
    classifier: str | None = None
    forget: bool = False
    hash: str | None = None
    reporter: str | None = None
    sampled: bool = False
    document: Document | None = None


class Details(msgspec.Struct, frozen=True):
    """What a record may say beside its message and its label."""

    classifier: str | None = None
    hash: str | None = None
    reporter: str | None = None
    sampled: bool | None = None
    forget: bool = False
    forwarded: bool = False


def read_name(value: object, key: str) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | int | float):
        raise Refusal("bad_field", f"the {key} must be a string")
    name = label_text(value)
    if len(name) > MAX_NAME_CHARS:
        raise Refusal("bad_field", f"the {key} has {len(name):,} characters; the limit is {MAX_NAME_CHARS}")
    return name if name.strip() else None


def _read_flag(value: object, key: str) -> bool | None:
    if value is None:
        return None
    flag = _FLAGS.get(normal_label(value)) if isinstance(value, str | int) else None
    if flag is None:
        raise Refusal("bad_field", f"{key} must be true or false")
    return flag


def read_details(values: Sequence[object]) -> Details:
    """Takes the values of DETAIL_KEYS, in that order."""
    classifier, content_hash, reporter, sampled, forget, forwarded = values
    return Details(
        read_name(classifier, "classifier"),
        read_name(content_hash, "hash"),
        read_name(reporter, "reporter"),
        _read_flag(sampled, "sampled"),
        bool(_read_flag(forget, "forget")),
        bool(_read_flag(forwarded, "forwarded")),
    )


def read_forwarded(found: list[Any]) -> list[Message]:
    if not found[FieldReader.RAW]:
        raise Refusal("no_attached_mail", "a forwarded report needs its raw mail, in raw_b64")
    return read_attached_mails(read_base64(found[FieldReader.RAW]))


@lru_cache(maxsize=256)
def _field_reader(paths: TopicFormat) -> FieldReader:
    return FieldReader(paths, ("label", *DETAIL_KEYS))


def _fit(found: list[Any]) -> tuple[bool, bool, bool]:
    has_body = found[FieldReader.TEXT] is not None or bool(found[FieldReader.RAW])
    return has_body, bool(found[FieldReader.SUBJECT]), found[FieldReader.ID] is not None


def read_feedback(value: bytes, formats: Sequence[TopicFormat] = ()) -> list[Feedback]:
    """Inline fields are found by the default paths, or by those of a topic's format that finds more."""
    record = parse_object(unframed(value))
    readings = [(fields, fields.find(record)) for fields in map(_field_reader, (TopicFormat(), *formats))]
    fields, found = max(readings, key=lambda reading: _fit(reading[1]))
    given_id = read_id(
        next((other[fields.ID] for other in (found, readings[0][1]) if other[fields.ID] is not None), None)
    )
    label, details = read_name(found[fields.EXTRA], "label"), read_details(found[fields.EXTRA + 1 :])
    if details.forget == (label is not None):
        raise Refusal("bad_feedback", 'feedback needs either a "label" or "forget": true, and not both')

    def feedback(message_id: str | None, document: Document | None, content_hash: str | None) -> Feedback:
        sampled = bool(details.sampled)
        return Feedback(
            message_id,
            label,
            details.classifier,
            details.forget,
            content_hash,
            details.reporter,
            sampled,
            document,
        )

    if details.forwarded:
        return [feedback(mail.id, mail.document, None) for mail in read_forwarded(found)]
    if any(_fit(found)[:2]):
        message = fields.message(found)
        return [feedback(given_id or message.id, message.document, details.hash)]
    if given_id is None:
        raise Refusal("bad_feedback", 'feedback needs the message\'s "id", or the message itself')
    return [feedback(given_id, None, details.hash)]


def encode_feedback(feedback: Feedback) -> bytes:
    record = msgspec.structs.asdict(feedback)
    del record["document"]
    if feedback.document is not None:
        record |= {"text": feedback.document.text, FIELDS_KEY: feedback.document.fields or None}
    return msgspec.json.encode({key: value for key, value in record.items() if value not in (None, False)})
