"""What must hold for any bytes. The property tests and the fuzzer share these checks."""

from contextlib import suppress
from typing import get_args

from gampo.daemon.common.errors import GampoError, InvalidRecord, Reason
from gampo.daemon.reading.feedback import encode_feedback, read_feedback
from gampo.daemon.reading.files import read_rows
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.reading.sending import encode_message
from gampo.daemon.reading.settings import FileOptions, TopicFormat
from gampo.daemon.reading.types import Row

FORMATS = ("auto", "json", "text", "mail")
SUFFIXES = ("", ".jsonl", ".csv", ".tsv", ".mbox", ".rss")

_READERS = {form: MessageReader(TopicFormat(form)) for form in FORMATS}


def check_message(value, form):
    """Returns the document, or None after a reasoned refusal."""
    try:
        messages = _READERS[form].read(value)
    except InvalidRecord as refusal:
        assert refusal.reason in get_args(Reason) and refusal.detail
        return None
    for message in messages:
        row = Row(message.id or "m1", message.document, origin=message.origin)
        [again] = _READERS["auto"].read(encode_message(row, TopicFormat()))
        assert again.document.content_hash() == message.document.content_hash()
    return messages[0].document if messages else None


def check_feedback(value):
    try:
        results = read_feedback(value)
    except InvalidRecord as refusal:
        assert refusal.reason in get_args(Reason) and refusal.detail
        return
    assert results
    for feedback in results:
        assert read_feedback(encode_feedback(feedback)) == [feedback]


def check_file(path, content, labelled):
    path.write_bytes(content)
    with suppress(GampoError):
        for row in read_rows(path, FileOptions(labelled=labelled)):
            assert row.where.startswith(str(path))
            if isinstance(row, Row):
                assert row.id.encode() and row.document.content_hash()
                assert not labelled or row.details.forget or row.label.encode()
