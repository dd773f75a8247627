"""Records with one piece repeated `n` times. Run as a script, it reads them all and prints what each cost."""

import json
import os
import sys
import time
from contextlib import suppress

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.feedback import read_feedback
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.reading.settings import TopicFormat
from gampo.model.text.tokeniser import count_terms
from tests.bench.speed.measure import cost_so_far
from tests.reading.mails import html_mail, in_base64, mail, multipart, part

_reader = MessageReader(TopicFormat(extra_fields=("author",)))


def read(value):
    with suppress(InvalidRecord):
        is_feedback = value.startswith(b'{"label"')
        count_terms(
            [each.document for each in (read_feedback(value) if is_feedback else _reader.read(value))]
        )


def numbered(piece, n):
    return "".join(piece.replace("#N", str(number)) for number in range(n)) if "#N" in piece else piece * n


def _header(name, piece, start=""):
    def line(n):
        return f"{name}: {start}{numbered(piece, n)}\n".encode()

    return lambda n: line(n) + multipart(part(b"plum", headers=line(n)))


def _body(headers, piece):
    return lambda n: mail(numbered(piece, n).encode(), f"{headers}\n".encode())


def _page(*pieces):
    """Every second piece is repeated."""
    return lambda n: html_mail(
        "".join(numbered(piece, n if at % 2 else 1) for at, piece in enumerate(pieces))
    )


def _parts(piece, media_type=b"text/plain", headers=b""):
    return lambda n: multipart(*[part(piece, media_type, headers)] * n)


def _json(key, piece):
    return lambda n: json.dumps({"text": "plum", key: numbered(piece, n)}).encode()


def _report(make):
    return lambda n: json.dumps({"label": "spam", "forwarded": True, "raw_b64": in_base64(make(n))}).encode()


_HEADER_PIECES = (
    " =?a",
    " =?utf-8?q?a?=",
    "(",
    '"',
    "a@b.c,",
    ":",
    "<",
    ';a="',
    ";a*#N*=b",
    "\n b",
    "é",
    "a.",
    " ",
)
_HEADERS = (
    "Subject",
    "From",
    "To",
    "Received",
    "Content-Type",
    "Authentication-Results",
    "Message-ID",
    "X-Mailer",
)
_HTML_PIECES = (
    "<div>",
    "<b a=#N><p>x",
    "<table><td>",
    "<a href=//a#N.example>a.example",
    "<body a#N>",
    "<!--",
)
_HTML_PIECES += (
    '<b a="',
    "<b ",
    "&",
    "<p style=color:#fff;a:#N>x",
    "<bdo dir=rtl>ab",
    "<svg><p>",
    "<style>a{}</style>",
)
_CSS_PIECES = ("(", "/*", "a{color:red}", "@media a{", "div ", ":not(", ".a#N{display:none}", "a,", "\\")
_TEXT_PIECES = (
    "a ",
    "a.",
    "\u0301",
    "a\u0316",
    "\u202e",
    "免",
    "оo",
    "&amp;",
    "<a ",
    "<p>",
    "http://a/%2F",
    "\n--",
    "\r",
)

GROWING = {
    **{f"{name}: {piece!r}": _header(name, piece) for name in _HEADERS for piece in _HEADER_PIECES},
    **{f"page {piece!r}": _page("", piece) for piece in _HTML_PIECES},
    **{
        f"sheet {piece!r}": _page("<style>", piece, "p{display:none}</style>", "<div>x")
        for piece in _CSS_PIECES
    },
    **{f"style {piece!r}": _page("<p style='color:", piece, "'>x") for piece in _CSS_PIECES},
    **{f"plain {piece!r}": _body("Content-Type: text/plain", piece) for piece in _TEXT_PIECES},
    **{f"JSON {piece!r}": _json("text", piece) for piece in _TEXT_PIECES},
    **{
        f"base64 {piece!r}": _body("Content-Transfer-Encoding: base64", piece)
        for piece in ("A=", "\n", " ", "A\n")
    },
    **{
        f"calendar {piece!r}": _body("Content-Type: text/calendar", piece)
        for piece in ('URL;"', "URL;\n", "\n ")
    },
    "headers": lambda n: numbered("Received: from a#N.example\n", n).encode() + mail(),
    "flowed": _body("Content-Type: text/plain; format=flowed; delsp=yes", " \n>"),
    "attributes and paragraphs": _page("<p><b", " a#N", ">", "<p>x"),
    "a long value and paragraphs": _page('<p><b a="', "plumplum", '">', "<p>x"),
    "a tag behind a comment": _page('<!-- <b a=" --><p><b x="> "', " a#N", ">", "<p>x"),
    "formatting and paragraphs": _page("<p>", "<b a=#N>", "", "<p>x"),
    "descendants": _page("<style>x div div div{display:none}</style>", "<div>x"),
    "rules and elements": _page("<style>", "p{color:#fff;top:#N}", "</style>", "<p>x"),
    "backgrounds and colours": _page("", "<p style='background:rgb(#N,1,1);color:rgb(1,#N,200)'>x"),
    "parts": _parts(b"plum"),
    "parts with long headers": _parts(b"plum", b"text/plain" + b';a="' * 500),
    "pages": _parts(numbered("<p><b a=#N>", 80).encode() + b"<p>x" * 300, b"text/html"),
    "attached mails": _parts(mail(), b"message/rfc822"),
    "nested parts": lambda n: mail(
        b"", numbered("Content-Type: multipart/mixed; boundary=#N\n\n--#N\n", n).encode()
    ),
    "nested mails": lambda n: mail(b"", b"Content-Type: message/rfc822\n\n" * n),
    "forwarded mails": _report(_parts(html_mail("<div>x" * 3000), b"message/rfc822")),
    "JSON values": lambda n: b'{"text": "a", "b": [%b{}]}' % (b"{}," * n),
    "JSON keys": lambda n: b'{%b"text": "a"}' % numbered('"k#N": 1,', n).encode(),
    "JSON nesting": lambda n: b'{"text": %b' % (b"[" * n),
    "JSON digits": lambda n: b'{"text": 1%b}' % (b"0" * n),
    "an extra field": _json("author", "a.@"),
}


def cpu_seconds(value):
    started = time.thread_time()
    read(value)
    return time.thread_time() - started


def at_size(make, size):
    """With as many repeats as make about so many bytes."""
    return make(max(1, size * 100 // (len(make(200)) - len(make(100)))))


if __name__ == "__main__":
    read(html_mail("<a href=//a.b.example>é"))
    for name, make in GROWING.items():
        seconds = cpu_seconds(at_size(make, int(sys.argv[1])))
        print(json.dumps([name, seconds, cost_so_far(os.getpid()).peak_mb]), flush=True)
