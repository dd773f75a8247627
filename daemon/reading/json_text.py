"""The document in a JSON message's text, subject and extra fields."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5

from gampo.daemon.reading.hosts import with_parent
from gampo.daemon.reading.html import read_html
from gampo.daemon.reading.limits import MAX_PART_BYTES, Reading
from gampo.daemon.reading.links import read_link
from gampo.daemon.reading.words import WORD
from gampo.model.document import MAX_FIELD_CHARS, MAX_TEXT_CHARS, Document, FieldKind

_NAMES = (
    "[abipu]|div|span|em|strong|font|li|[ou]l|t[dhr]|table|h[1-6]"
    "|blockquote|figure|code|pre|body|html|style|script"
)
# Plain text may hold `<b>` or `a <b c`. It takes an end tag, a break, a link or an opening <p> to make HTML.
_TAG = re.compile(
    rf"<(?:/(?:{_NAMES})\s*+>|br\s*+/?>|(?<=\A<)p>|(?:a|img|iframe)\s[^<>]{{0,500}}?\b(?:href|src)\s*+=)",
    re.I | re.A,
)
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};)")
_HOST_OR_ADDRESS = re.compile(r"(?:[^\s@]++@)?((?:[a-z0-9-]++\.)++[a-z0-9]++)|[0-9a-f]*+:[0-9a-f:]++")
_MAX_VALUE_CHARS, _MAX_VALUES, _WORDS_PER_VALUE = 400, 10, 8


def may_hold_markup(text: str) -> bool:
    return "<" in text or "&" in text


def _entity(match: re.Match[str]) -> str:
    return unescape(match[0]) if match[1][0] == "#" else html5.get(match[1], match[0])


def displayed(text: str, fields: dict[FieldKind, str]) -> str:
    if not may_hold_markup(text):
        return text
    if not _TAG.search(text, 0, MAX_PART_BYTES):
        return _ENTITY.sub(_entity, text[: 8 * MAX_TEXT_CHARS]) + text[8 * MAX_TEXT_CHARS :]
    page = read_html(text[:MAX_PART_BYTES], Reading())
    found: dict[FieldKind, str] = {
        "url": " ".join(page.urls),
        "markup": " ".join(page.markup),
        "hidden": page.hidden,
    }
    fields |= {kind: value[:MAX_FIELD_CHARS] for kind, value in found.items() if value}
    return page.text


def _atoms(value: str) -> list[str]:
    """An address or a link also gives its host and networks, and a name its words."""
    if "/" in value and (hosts := read_link(value).hosts):
        return " ".join(map(with_parent, hosts)).split()
    if address := _HOST_OR_ADDRESS.fullmatch(value):
        return [value, *with_parent(address[1] or ":".join(value.split(":")[:4])).split()]
    words = WORD.findall(value)[:_WORDS_PER_VALUE]
    return ["_".join(words), *words] if words else []


def _extra_atoms(extras: dict[str, object]) -> Iterator[str]:
    for name, values in extras.items():
        for value in values[:_MAX_VALUES] if type(values) is list else [values]:
            if type(value) in (str, int, float, bool):
                prefix = "_".join(name.lower().split())
                yield from (
                    f"{prefix}:{atom}" for atom in _atoms(str(value)[:_MAX_VALUE_CHARS].strip().lower())
                )


def read_text_fields(text: str, subject: str, extras: dict[str, object]) -> Document:
    fields: dict[FieldKind, str] = {}
    if subject := displayed(subject, {}):
        fields["subject"] = subject
    if atoms := extras and " ".join(dict.fromkeys(_extra_atoms(extras))):
        fields["header"] = atoms
    return Document(displayed(text, fields), fields)
