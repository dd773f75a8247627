"""The MIME tree of a mail, repaired where the parser is stricter than mail clients are."""

import re
from binascii import a2b_qp

from fast_mail_parser import MimeStructureError, ParseError, PyLazyMimePart, parse_email_tree

from gampo.daemon.errors import Refusal
from gampo.daemon.reading.charsets import decode_base64
from gampo.daemon.reading.limits import check_size

Part = PyLazyMimePart
Headers = dict[str, list[str]]

# The parser rejects sloppy base64, drops 8-bit bytes from quoted-printable and offers no undecoded body.
# Under this name it does not see the header, so the decoding is left to `content`.
_ENCODING_HEADER = re.compile(rb"\n[Cc](?i:ontent-transfer-encoding)[ \t]*:")
_RENAMED_HEADER = b"\nContent-Transfer-Encoding_:"
_RENAMED_KEY = "content-transfer-encoding_"

_QUOTED_FROM = re.compile(rb"\n>+From ")
_ENVELOPE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:>?From (?![ \t]*:)[^\n]*\n\s*)*+")
_INDENT_AFTER_BOUNDARY = re.compile(rb"(\n--[^\n]*\n)(?=[ \t])")
_CHARSET = re.compile(r"""charset\s*=\s*(?:3D)?["']?([\w.:-]{1,40})""", re.I | re.A)


def _canonical(raw: bytes) -> bytes:
    """Undoes what transport and mailboxes do to a mail, so that every copy reads alike."""
    if b"\r" in raw:
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    envelope = _ENVELOPE.match(raw)
    raw = b"\n" + raw[envelope.end() if envelope else 0 :].rstrip()
    # mbox writers disagree on how to quote these lines, so no reader can tell how many `>` were there.
    if b">From " in raw:
        raw = _QUOTED_FROM.sub(b"\nFrom ", raw)
    return _ENCODING_HEADER.sub(_RENAMED_HEADER, raw)[1:]


def parse(raw: bytes, damage: list[str]) -> tuple[Part, bytes]:
    """The root part, and the bytes that it was parsed from."""
    check_size(raw)
    mail = _canonical(raw)
    if not mail:
        raise Refusal("empty", "the mail is empty")
    try:
        return _tree(mail), mail
    except ParseError:
        damage.append("bad-part-header")
    try:
        return _tree(_INDENT_AFTER_BOUNDARY.sub(rb"\1\n", mail)), mail
    except ParseError:
        return _tree(b"\n" + mail), mail


def _tree(mail: bytes) -> Part:
    try:
        return parse_email_tree(mail, mode="lazy")
    except MimeStructureError:
        raise Refusal("too_deep", "the mail's MIME parts are nested more than 256 deep") from None


def headers_of(part: Part) -> Headers:
    return {name.lower(): values for name, values in part.headers.items()}


def charset_of(headers: Headers) -> str:
    declared = "content-type" in headers and _CHARSET.search(headers["content-type"][0])
    return declared[1] if declared else ""


def encoding_of(headers: Headers) -> str:
    return headers[_RENAMED_KEY][0].strip(' \t";').lower() if _RENAMED_KEY in headers else ""


def content(data: bytes, encoding: str, damage: list[str]) -> tuple[bytes, bytes]:
    """A body without its transfer encoding, and any unencoded text after it."""
    if encoding == "base64":
        return decode_base64(data, damage)
    return (a2b_qp(data) if encoding == "quoted-printable" else data), b""
