"""The value of a record on a message topic."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.envelopes import item_fields, items_in
from gampo.daemon.reading.feeds import read_feed
from gampo.daemon.reading.json_fields import FieldReader, parse_object, read_id
from gampo.daemon.reading.limits import MAX_FEED_S, MAX_ITEMS, MAX_MESSAGE_BYTES, too_large
from gampo.daemon.reading.mail import read_mail
from gampo.daemon.reading.settings import TopicFormat
from gampo.daemon.reading.sniffing import looks_binary, looks_like_feed, looks_like_json, looks_like_mail
from gampo.daemon.reading.types import Message
from gampo.model.document import MAX_FIELD_CHARS, Document

# Schema Registry puts a zero byte and a four-byte schema id before the payload.
_FRAME_BYTES = 5


def unframed(value: bytes) -> bytes:
    """A value without Schema Registry's framing, which is accepted only around JSON."""
    if len(value) > MAX_MESSAGE_BYTES:
        raise too_large()
    if value[:1] != b"\0":
        return value
    if not looks_like_json(value[_FRAME_BYTES:]):
        raise InvalidRecord(
            "schema_registry_binary",
            "the value is Avro or Protobuf in Schema Registry framing; only JSON is read there",
        )
    return value[_FRAME_BYTES:]


def _read_text(value: bytes, declared: bool) -> Message:
    if not declared and looks_binary(value):
        raise InvalidRecord(
            "binary", "the value is binary data, such as Avro or Protobuf; send JSON, text or mail"
        )
    try:
        text = value.decode().removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidRecord("binary", "the value is not UTF-8 text, JSON or mail") from None
    if not text or text.isspace():
        raise InvalidRecord("empty", "the value is empty")
    return Message(None, Document(text))


class PartlyInvalid(InvalidRecord):
    """A record of several items, of which only some can be used."""

    def __init__(self, first: InvalidRecord, detail: str, messages: list[Message]) -> None:
        super().__init__(first.reason, f"{detail}: {first.detail}")
        self.messages = messages


def read_items(items: Sequence[object], fields: FieldReader) -> list[Message]:
    if len(items) > MAX_ITEMS:
        raise InvalidRecord("too_large", f"it has {len(items):,} items; the limit is {MAX_ITEMS:,}")
    # Each item may take as long as a message does.
    messages, refusals, deadline = [], {}, time.thread_time() + MAX_FEED_S
    for number, item in enumerate(items, 1):
        if time.thread_time() > deadline:
            raise InvalidRecord("too_large", f"its items take more than {MAX_FEED_S} s to read")
        try:
            message = fields.message(item_fields(item, fields))
            document = message.document.capped()
            # They share their place in Kafka, which is the id of a lone message without one.
            messages.append(replace(message, id=message.id or document.content_hash(), document=document))
        except InvalidRecord as refusal:
            refusals[number] = refusal
    if refusals:
        number = min(refusals)
        detail = f"{len(refusals):,} of {len(items):,} items cannot be read, such as number {number}"
        raise PartlyInvalid(refusals[number], detail, messages)
    return messages


class MessageReader:
    def __init__(self, topic_format: TopicFormat) -> None:
        self._format = topic_format.format
        self._key_is_id = topic_format.key_is_id
        self._fields = FieldReader(topic_format)
        self._feed_fields = FieldReader(TopicFormat())

    def read(self, value: bytes, key: bytes | None = None) -> Sequence[Message]:
        """One message, or the items of a feed or an envelope. Raises nothing but InvalidRecord."""
        payload, form = unframed(value), self._format
        if form == "json" or (form == "auto" and (payload[:2] == b'{"' or looks_like_json(payload))):
            found = self._fields.find(record := parse_object(payload))
            if found[FieldReader.TEXT] is None and (items := items_in(record, found)) is not None:
                return read_items(items, self._fields)
            message = self._fields.message(found)
        elif payload is not value:
            raise InvalidRecord("wrong_format", f"the value is JSON in Schema Registry framing, not {form}")
        elif form == "mail" or (form == "auto" and looks_like_mail(value)):
            message = read_mail(value)
        elif form == "auto" and looks_like_feed(value):
            return read_items(read_feed(value), self._feed_fields)
        else:
            message = _read_text(value, declared=form == "text")
        if len(value) > MAX_FIELD_CHARS:
            message = replace(message, document=message.document.capped())
        if self._key_is_id and key:
            try:
                message = replace(message, id=read_id(key.decode()))
            except UnicodeError:
                raise InvalidRecord(
                    "bad_id", "the record's key is the id on this topic, and is not UTF-8"
                ) from None
        return (message,)
