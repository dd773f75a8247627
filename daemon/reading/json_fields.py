"""JSON objects, and the message that their fields hold."""

import json
from binascii import a2b_base64
from collections.abc import Sequence
from typing import Any

import msgspec

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.json_text import may_hold_markup, read_text_fields
from gampo.daemon.reading.limits import MAX_ID_CHARS, MAX_JSON_VALUES, MAX_NAME_CHARS
from gampo.daemon.reading.mail import read_mail
from gampo.daemon.reading.origins import read_origin
from gampo.daemon.reading.settings import ORIGIN_FIELDS, Paths, TopicFormat, as_tuple
from gampo.daemon.reading.types import Message
from gampo.model.document import Document, FieldKind

JsonObject = dict[str, Any]
_Plan = tuple[tuple[int, str, tuple[str, ...]], ...]

FIELDS_KEY = "gampo_fields"
# A headline beside one of these is a story whose text would be missed.
_LIKELY_TEXT_KEYS = ("body", "content", "message", "description", "summary")
_MAX_PLANS = 256
_MAX_PLANNED_KEY_CHARS = 4_096
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")

_decode = msgspec.json.Decoder().decode


def parse_object(value: bytes | str) -> JsonObject:
    if len(value) > MAX_JSON_VALUES:
        _check_count(value)
    try:
        record = _decode(value)
    except (msgspec.DecodeError, ValueError, RecursionError):
        record = _parse_dialect(value)
    if type(record) is not dict:
        raise InvalidRecord("bad_json", 'expected one JSON object, such as {"id": "m1", "text": "..."}')
    return record


def _check_count(value: Any) -> None:
    """Each value takes tens of times its bytes once it is parsed."""
    marks = ",[{" if isinstance(value, str) else b",[{"
    if sum(map(value.count, marks)) > MAX_JSON_VALUES:
        raise InvalidRecord("too_large", f"the JSON has more than {MAX_JSON_VALUES:,} commas and brackets")


def _parse_dialect(value: bytes | str) -> Any:
    """Common writers emit what strict JSON forbids: NaN, raw line breaks, half of an emoji's two escapes."""
    try:
        value = value.encode() if isinstance(value, str) else value
        record = json.loads(value.decode("utf-8-sig"), strict=False, parse_constant=lambda _: None)
        return _decode(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        raise InvalidRecord("bad_json", f"not valid JSON: {error.msg} (character {error.pos + 1})") from None
    except UnicodeError:
        raise InvalidRecord("bad_json", "the JSON is not valid UTF-8 (for a file, see --encoding)") from None
    except (msgspec.DecodeError, ValueError):
        raise InvalidRecord("bad_json", "the JSON holds a number that is out of range") from None
    except RecursionError:
        raise InvalidRecord("too_deep", "the JSON is nested too deeply") from None


def read_id(value: object) -> str | None:
    if type(value) is not str:
        if value is None:
            return None
        if type(value) is not int and not (
            type(value) is float and value.is_integer() and abs(value) < 2**53
        ):
            raise InvalidRecord("bad_id", "the id must be a string or a whole number")
        value = str(int(value))
    if len(value) > MAX_ID_CHARS:
        raise InvalidRecord("bad_id", f"the id has {len(value):,} characters; the limit is {MAX_ID_CHARS}")
    return value or None


def checked_name(name: str, key: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise InvalidRecord(
            "bad_field", f"the {key} has {len(name):,} characters; the limit is {MAX_NAME_CHARS}"
        )
    return name


def read_user(value: object) -> str | None:
    """Any other kind of value, such as the profile of a post's author, names nobody."""
    name = str(value).strip() if type(value) in (str, int) else ""
    return checked_name(name, "user") if name else None


def read_base64(value: object) -> bytes:
    try:
        if type(value) is not str:
            raise ValueError
        data = value.encode().translate(_FROM_URL_SAFE, b" \t\r\n")
        return a2b_base64(data + b"=" * (-len(data) % 4), strict_mode=True)
    except ValueError:
        raise InvalidRecord("bad_field", "the raw mail must be a string in base64") from None


def _read_text(value: object, name: str) -> str:
    if value is None:
        return ""
    # Spreadsheets and data frames turn a message of only digits into a number.
    if type(value) not in (str, int, float):
        raise InvalidRecord("bad_field", f"the {name} must be a string")
    return str(value)


def _dig(value: Any, steps: tuple[str, ...]) -> Any:
    for step in steps:
        if type(value) is dict:
            value = value.get(step)
        elif type(value) is list and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


class FieldReader:
    """Finds a format's fields in records. Top-level keys match whatever their case and surrounding spaces."""

    # Positions in what `find` returns. The values of the `extra` paths follow, then of the extra fields.
    ID, TEXT, SUBJECT, RAW, FIELDS, LIKELY_TEXT, USER, URL, OUTLET, PUBLISHED, LANGUAGE, EXTRA = range(12)

    def __init__(self, paths: TopicFormat, extra: Sequence[Paths] = ()) -> None:
        message_paths = (paths.text_field, paths.subject_field, paths.raw_field)
        wanted: tuple[Paths, ...] = (
            paths.id_field,
            *message_paths,
            FIELDS_KEY,
            _LIKELY_TEXT_KEYS,
            paths.user_field,
        )
        wanted += (*[getattr(paths, name) for name in ORIGIN_FIELDS], *extra)
        self._wanted = [as_tuple(choices) for choices in (*wanted, *paths.extra_fields)]
        self._evidence, self._evidence_at = paths.extra_fields, len(wanted)
        self._looked_for = ", ".join(path for choices in message_paths for path in as_tuple(choices))
        self._nothing: list[Any] = [None] * len(self._wanted)
        self._plans: dict[tuple[str, ...], _Plan] = {}

    def _plan(self, keys: tuple[str, ...]) -> _Plan:
        """Records of one source share their keys, so each set of keys is matched to the paths only once."""
        spellings = {key.strip().lower(): key for key in keys} | {key: key for key in keys}
        steps = []
        for position, choices in enumerate(self._wanted):
            for path in choices:
                first, *rest = [path] if path in spellings else path.split(".")
                if key := spellings.get(first) or spellings.get(first.lower()):
                    steps.append((position, key, tuple(rest)))
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        if sum(map(len, keys)) <= _MAX_PLANNED_KEY_CHARS:
            self._plans[keys] = tuple(steps)
        return tuple(steps)

    def find(self, record: JsonObject) -> list[Any]:
        keys = tuple(record)
        found = self._nothing.copy()
        for position, key, rest in self._plans.get(keys) or self._plan(keys):
            if not found[position]:
                value = _dig(record[key], rest) if rest else record[key]
                if value is not None:
                    found[position] = value
        return found

    def message(self, found: list[Any]) -> Message:
        own = found[: self.EXTRA]
        message_id, text, subject, raw, fields, likely_text, user, url, outlet, published, language = own
        if user is not None:
            user = read_user(user)
        origin = (
            read_origin(url, outlet, published, language) if url or outlet or published or language else None
        )
        if type(message_id) is not str or not 0 < len(message_id) <= MAX_ID_CHARS:
            message_id = read_id(message_id)
        if raw:
            mail = read_mail(read_base64(raw))
            return Message(message_id or mail.id, mail.document, user, origin)
        if type(text) is not str:
            if text is None and (subject is None or (likely_text and likely_text != subject)):
                raise InvalidRecord("no_text", f"found no text; looked for the fields {self._looked_for}")
            text = _read_text(text, "text")
        if fields is not None:
            # gampo wrote this one, so its text is already as displayed.
            kinds = _kinds(fields)
            if subject := _read_text(subject, "subject"):
                kinds.setdefault("subject", subject)
            return Message(message_id, Document(text, kinds), user, origin)
        if subject is None and not (self._evidence or may_hold_markup(text)):
            return Message(message_id, Document(text), user, origin)
        extras = dict(zip(self._evidence, found[self._evidence_at :], strict=True))
        return Message(
            message_id, read_text_fields(text, _read_text(subject, "subject"), extras), user, origin
        )


def _kinds(fields: object) -> dict[FieldKind, str]:
    try:
        return msgspec.convert(fields, dict[FieldKind, str])
    except msgspec.ValidationError:
        raise InvalidRecord("bad_field", f"{FIELDS_KEY} must map kinds of term to strings") from None
