"""Tells JSON, feeds, mail, text and binary data apart by how they begin."""

import re

SNIFFED_BYTES = 65_536

# An object, a list of objects, or an object encoded twice. "{name} won" and "[urgent] call" are text.
_JSON = re.compile(rb"""(?:\xef\xbb\xbf)?\s*+(?:\[\s*+|"(?=\{\\"))?\{\s*+(?:["'}\\]|\w++\s*+:|\Z)""")
_FEED = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s++|<\?[^>]*+>|<!--.*?-->|<!doctype[^>\[]*+(?:\[[^\]]*+\]\s*+)?>)*+"
    rb"<(?:\w++:)?(?:rss|feed|rdf)[\s>]",
    re.I | re.S,
)
_FIRST_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+(?:>?From [^\n]*+\n){0,4}([A-Za-z][!-9;-~]*+)[ \t]*:")
# People type these at the top of a note as well. The others only software writes.
_TYPED_HEADERS = (b"from", b"to", b"cc", b"subject", b"date", b"reply-to")
_ADDED_HEADERS = (
    b"received",
    b"return-path",
    b"message-id",
    b"mime-version",
    b"content-type",
    b"delivered-to",
)
_KNOWN_HEADER_OR_BLANK_LINE = re.compile(
    rb"\n(?:(%b)[ \t]*:|\r?\n)" % b"|".join(_TYPED_HEADERS + _ADDED_HEADERS),
    re.I,
)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\v\f\r\x1b"))
# Protobuf and Avro put a length or a tag this early. Real text has a stray control byte now and then.
_BINARY_PREFIX_BYTES = 3
_TEXT_BYTES_PER_CONTROL = 16


def looks_like_json(value: bytes) -> bool:
    return _JSON.match(value) is not None


def looks_like_feed(value: bytes) -> bool:
    return _FEED.match(value, 0, SNIFFED_BYTES) is not None


def looks_like_mail(value: bytes) -> bool:
    """True for a block of header lines with two of mail's own, so "Note: call me" stays text."""
    first = _FIRST_HEADER.match(value, 0, SNIFFED_BYTES)
    if first is None:
        return False
    opening = first[1].lower()
    names = {opening} if opening in _TYPED_HEADERS or opening in _ADDED_HEADERS else set()
    for header in _KNOWN_HEADER_OR_BLANK_LINE.finditer(value, first.end(), SNIFFED_BYTES):
        if header[1] is None:
            break
        names.add(header[1].lower())
        if len(names) >= 2 and (opening in names or names.difference(_TYPED_HEADERS)):
            return True
    return False


def looks_binary(value: bytes) -> bool:
    controls = len(value) - len(value.translate(None, _CONTROL_BYTES))
    return controls > 0 and (
        b"\0" in value
        or controls * _TEXT_BYTES_PER_CONTROL > len(value)
        or any(byte in _CONTROL_BYTES for byte in value[:_BINARY_PREFIX_BYTES])
    )
