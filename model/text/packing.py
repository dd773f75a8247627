"""Documents as one run of UTF-8 for the scanner, with bytes that UTF-8 never uses between their parts."""

from collections.abc import Sequence
from unicodedata import normalize

from gampo.model.document import MAX_FIELD_CHARS, MAX_TEXT_CHARS, Document, FieldKind

KINDS: tuple[FieldKind, ...] = (
    "subject",
    "sender",
    "route",
    "header",
    "url",
    "attachment",
    "markup",
    "hidden",
    "damage",
)
FIRST_MARKER = 0xF5
SUBJECT_MARKER = FIRST_MARKER + KINDS.index("subject")
URL_MARKER = FIRST_MARKER + KINDS.index("url")
TEXT_MARKER = 0xFE
END_OF_DOCUMENT = 0xFF

_MARKERS = {kind: bytes([FIRST_MARKER + index]) for index, kind in enumerate(KINDS)}
_TEXT, _END = bytes([TEXT_MARKER]), bytes([END_OF_DOCUMENT])


def _encode(text: str, limit: int) -> bytes:
    if text.isascii():
        return text[:limit].encode()
    return normalize("NFKC", text[:limit])[:limit].encode(errors="replace")


def _encode_with_fields(document: Document) -> bytes:
    fields = document.fields
    parts = [
        # Only the presence of hidden text counts, so its words can earn no credit.
        marker + (b"text" if kind == "hidden" else _encode(fields[kind], MAX_FIELD_CHARS))
        for kind, marker in _MARKERS.items()
        if fields.get(kind)
    ]
    return b"".join((*parts, _TEXT, _encode(document.text, MAX_TEXT_CHARS)))


def pack(documents: Sequence[Document]) -> bytes:
    parts = [
        _encode_with_fields(document) if document.fields else _encode(document.text, MAX_TEXT_CHARS)
        for document in documents
    ]
    return b"".join((_TEXT, _END.join(parts), _END if parts else b""))
