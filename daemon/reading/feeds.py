"""RSS and Atom, as the items of an envelope."""

import io
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.json_fields import JsonObject
from gampo.daemon.reading.limits import MAX_FEED_BYTES, MAX_FEED_CPU_S, MAX_FEED_TAGS

_ENDS_FEED = re.compile(rb"</(?:\w+:)?(?:rss|feed|rdf)\s*>", re.IGNORECASE)
_CALLS_PER_CHECK = 256


class _OutOfTime(BaseException):
    """Not an Exception, since feedparser catches those."""


@contextmanager
def _cpu_limit() -> Iterator[None]:
    """feedparser is quadratic in the elements of one item, and can be stopped only from outside."""
    deadline, calls, tracer = time.thread_time() + MAX_FEED_CPU_S, 0, sys.gettrace()

    def check(*_: object) -> None:
        nonlocal calls
        calls += 1
        if calls % _CALLS_PER_CHECK == 0 and time.thread_time() > deadline:
            raise _OutOfTime

    sys.settrace(check)
    try:
        yield
    except _OutOfTime:
        raise InvalidRecord("too_large", f"the feed takes more than {MAX_FEED_CPU_S} s to read") from None
    finally:
        sys.settrace(tracer)


def _check(data: bytes) -> None:
    # Without its zeros, UTF-16 can be searched as ASCII.
    narrow = data.replace(b"\0", b"")
    if len(data) > MAX_FEED_BYTES or data.count(b"<") > MAX_FEED_TAGS:
        raise InvalidRecord(
            "too_large", f"a feed may have at most {MAX_FEED_BYTES:,} bytes and {MAX_FEED_TAGS:,} tags"
        )
    if b"<!ENTITY" in narrow[: root.start() if (root := re.search(rb"<\w", narrow)) else None]:
        raise InvalidRecord("bad_feed", "the feed declares entities, which could grow without bound")
    if not _ENDS_FEED.search(narrow) and not narrow.rstrip().endswith(b"/>"):
        raise InvalidRecord("bad_feed", "it is no RSS or Atom feed, or it is cut short")


def _html(detail: Any) -> str:
    """Its markup, or its plain text as markup, whichever the feed says it is."""
    value = detail.get("value", "") if detail else ""
    return escape(value, quote=False) if value and detail.get("type") == "text/plain" else value


def _item(entry: Any, feed: Any) -> JsonObject:
    fields = dict(entry)
    moment = fields.get("published_parsed") or fields.get("updated_parsed")
    details = [fields.get("title_detail"), fields.get("summary_detail"), *fields.get("content", ())]
    languages = [detail.get("language") for detail in details if detail]
    return {
        "guid": fields.get("id"),
        # An RSS title is plain text by the standard, and holds entities all the same.
        "title": fields.get("title"),
        "summary": _html(fields.get("summary_detail")),
        "content": max(map(_html, fields.get("content", ())), key=len, default=""),
        "url": fields.get("link"),
        "source": fields.get("source", {}).get("title") or feed.get("title"),
        "published": moment and time.strftime("%Y-%m-%dT%H:%M:%SZ", moment),
        "language": next(filter(None, [fields.get("language"), *languages]), feed.get("language")),
    }


def read_feed(data: bytes, charset: str | None = None) -> list[JsonObject]:
    """`charset` overrules what the feed declares. Nothing is fetched."""
    import feedparser

    _check(data)
    headers = {"content-type": f"application/xml; charset={charset}" if charset else "application/xml"}
    try:
        with _cpu_limit():
            # Given anything but a stream, it would open it as a file or an address.
            parsed = feedparser.parse(
                io.BytesIO(data), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
            )
        items = [_item(entry, parsed.feed) for entry in parsed.entries]
    except InvalidRecord:
        raise
    except Exception as error:
        raise InvalidRecord("bad_feed", f"the feed cannot be read ({type(error).__name__})") from None
    if not (items or parsed.get("version")):
        raise InvalidRecord("bad_feed", "it is no RSS or Atom feed")
    return items
