import json

import msgspec
import pytest

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading import limits
from gampo.daemon.reading.mail import read_mail
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.reading.sending import encode_message
from gampo.daemon.reading.settings import TopicFormat
from gampo.daemon.reading.types import Message, Row
from gampo.model.document import Document
from tests.reading.mails import in_base64, mail

FRAME = b"\0\0\0\0\7"
NESTED = TopicFormat(id_field="meta.key", text_field="data.body", subject_field="data.head")


def read(value, key=None, **settings):
    value = value if isinstance(value, bytes) else json.dumps(value).encode()
    [message] = MessageReader(TopicFormat(**settings)).read(value, key)
    return message


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"id": "m1", "text": "hi", "other": [1]}, Message("m1", Document("hi"))),
        ({"id": 7, "text": "hi", "title": "Yo"}, Message("7", Document("hi", {"subject": "Yo"}))),
        ({"ID": 0, "Text": 87121}, Message("0", Document("87121"))),
        ({"title": "Yo"}, Message(None, Document("", {"subject": "Yo"}))),
        ({"text": "cut \ud83d", "score": float("nan")}, Message(None, Document("cut ?"))),
        (b'\xef\xbb\xbf {\n "text": "a\nb"}', Message(None, Document("a\nb"))),
        (FRAME + b'{"text":"hi"}', Message(None, Document("hi"))),
    ],
)
def test_json_is_read(value, expected):
    assert read(value) == expected


@pytest.mark.parametrize(
    "text",
    ["Note: call me", "[urgent] call", "[1, 2]", "{name} won", "Subject: hi\nthere", "From Bob: hi", "42"],
)
def test_text_that_resembles_json_or_mail_is_text(text):
    assert read(text.encode()) == Message(None, Document(text))


def test_a_mail_reads_alike_as_a_value_and_in_base64():
    raw = mail(b"claim ??? voucher >>>")
    assert read(raw) == read({"raw_b64": in_base64(raw)}) == read_mail(raw)
    assert read({"raw_b64": in_base64(raw).replace("/", "_").replace("+", "-").rstrip("=")}) == read_mail(raw)
    assert read({"id": "own", "raw_b64": in_base64(raw)}).id == "own"


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b'{"text":', "bad_json"),
        (b"{'text': 'secret'}", "bad_json"),
        (b'{"text": "secret \xff"}', "bad_json"),
        ([{"text": "secret"}], "bad_json"),
        ('{"text": "secret"}', "bad_json"),
        (b'{"a":' + b"[" * 100_000, "too_deep"),
        ({"title": "Yo", "body": "secret"}, "no_text"),
        ({"text": ["secret"]}, "bad_field"),
        ({"raw_b64": "secret!"}, "bad_field"),
        ({"text": "secret", "gampo_fields": {"secret": "x"}}, "bad_field"),
        ({"id": "x" * 999, "text": "secret"}, "bad_id"),
        ({"id": True, "text": "secret"}, "bad_id"),
        (FRAME + b"\x04m1\x0csecret", "schema_registry_binary"),
        (b"\x0a\x02m1\x12\x06secret", "binary"),
        (b"secret \xff\xfe", "binary"),
        (b" \n", "empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_have_a_reason_and_quote_nothing(value, reason):
    with pytest.raises(InvalidRecord) as refusal:
        read(value)
    assert refusal.value.reason == reason
    assert "secret" not in refusal.value.detail


def test_json_without_text_names_the_fields_looked_for():
    with pytest.raises(InvalidRecord, match="text, subject, title, raw_b64"):
        read({"body": "hi"})


def test_a_message_past_the_size_limit_is_refused():
    with pytest.raises(InvalidRecord, match="too_large"):
        read(b"a" * (limits.MAX_MESSAGE_BYTES + 1))


def test_nested_paths_and_set_formats():
    assert read({"a": [{"b": "hi"}]}, text_field="a.0.b").document.text == "hi"
    assert read(b'{"text":', format="text").document.text == '{"text":'
    assert read(b"Subject: Yo\n\nhi", format="mail").document.fields["subject"] == "Yo"
    with pytest.raises(InvalidRecord, match="bad_json"):
        read(b"hi", format="json")
    with pytest.raises(msgspec.ValidationError, match="text_field"):
        msgspec.convert({"text_field": "a..b"}, TopicFormat)


def test_the_key_is_the_id_only_when_configured():
    assert read(b"hi", b"user-1").id is None
    assert read(b"hi", b"m1", key_is_id=True).id == "m1"


@pytest.mark.parametrize("topic_format", [TopicFormat(), NESTED])
@pytest.mark.parametrize(
    "document", [Document("hi"), Document("", {"subject": "Yo"}), read_mail(mail()).document]
)
def test_a_sent_row_is_read_back_unchanged(topic_format, document):
    value = encode_message(Row("m1", document), topic_format)
    assert MessageReader(topic_format).read(value) == (Message("m1", document),)


def test_a_row_is_not_sent_to_a_topic_that_would_change_it():
    read_in = read_mail(mail())
    assert encode_message(Row(read_in.id, read_in.document, raw=mail()), TopicFormat("mail")) == mail()
    assert encode_message(Row("m1", Document("hi")), TopicFormat("text", key_is_id=True)) == b"hi"
    for row, form in [
        (Row("m1", Document("hi")), TopicFormat("mail")),
        (Row("m1", Document("hi")), TopicFormat("text")),
        (Row("m1", read_in.document), TopicFormat("text", key_is_id=True)),
    ]:
        with pytest.raises(InvalidRecord, match="wrong_format"):
            encode_message(row, form)
