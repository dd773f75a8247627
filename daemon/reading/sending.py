"""A file's row as the value of a record."""

from functools import lru_cache

import msgspec
from msgspec.structs import astuple

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.json_fields import FIELDS_KEY, JsonObject, read_base64
from gampo.daemon.reading.json_text import may_hold_markup
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.reading.settings import ORIGIN_FIELDS, Paths, TopicFormat, as_tuple
from gampo.daemon.reading.types import Row

_reader = lru_cache(maxsize=16)(MessageReader)


def _put(record: JsonObject, paths: Paths, value: object) -> None:
    *parents, key = as_tuple(paths)[0].split(".")
    for parent in parents:
        record = record.setdefault(parent, {})
    record.setdefault(key, value)


def _as_json(row: Row, topic_format: TopicFormat) -> bytes:
    record: JsonObject = {}
    fields = row.document.fields
    _put(record, topic_format.id_field, row.id)
    _put(record, topic_format.text_field, row.document.text)
    if row.user:
        _put(record, topic_format.user_field, row.user)
    for name, value in zip(ORIGIN_FIELDS, astuple(row.origin), strict=True) if row.origin else ():
        if value:
            _put(record, getattr(topic_format, name), value)
    if may_hold_markup(row.document.displayed()):
        # Or it would be read as HTML a second time.
        record[FIELDS_KEY] = fields
    elif fields.keys() == {"subject"} and fields["subject"]:
        _put(record, topic_format.subject_field, fields["subject"])
    elif fields:
        record[FIELDS_KEY] = fields
    return msgspec.json.encode(record)


def encode_message(row: Row, topic_format: TopicFormat) -> bytes:
    """A value that the daemon reads as this row, given the row's id as the record's key."""
    form = topic_format.format
    if form in ("auto", "json"):
        return _as_json(row, topic_format)
    if form == "text":
        value = row.document.text.encode()
    elif row.raw:
        value = read_base64(row.raw) if isinstance(row.raw, str) else row.raw
    else:
        raise InvalidRecord("wrong_format", "the topic takes raw mail, and this row is not a mail")
    [message] = _reader(topic_format).read(value, row.id.encode())
    if message.document != row.document.capped():
        raise InvalidRecord(
            "wrong_format", f"a topic of format {form!r} cannot carry a subject or mail headers"
        )
    if row.user:
        raise InvalidRecord("wrong_format", f"a topic of format {form!r} cannot carry a user")
    if message.id != row.id:
        raise InvalidRecord(
            "wrong_format", f"a topic of format {form!r} cannot carry this id; set key_is_id = true"
        )
    return value
