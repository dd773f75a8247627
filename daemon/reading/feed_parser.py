"""A process that turns RSS and Atom into JSON items, and ends itself if one feed takes too long.

Several of feedparser's steps are quadratic, some inside patterns that no thread could interrupt.
"""

import faulthandler
import io
import json
import resource
import signal
import sys
import time
from contextlib import suppress
from html import escape
from typing import Any

import feedparser

from gampo.daemon.reading.limits import MAX_FEED_MEMORY, MAX_NAME_CHARS


def _html(detail: Any) -> str:
    """Its markup, or its plain text as markup, whichever the feed says it is."""
    value = detail.get("value", "") if detail else ""
    return escape(value, quote=False) if value and detail.get("type") == "text/plain" else value


def _item(entry: Any, feed: Any) -> dict[str, object]:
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
        "source": (fields.get("source", {}).get("title") or feed.get("title") or "")[:MAX_NAME_CHARS],
        "published": moment and time.strftime("%Y-%m-%dT%H:%M:%SZ", moment),
        "language": next(filter(None, [fields.get("language"), *languages, feed.get("language")]), "")[
            :MAX_NAME_CHARS
        ],
    }


def _items(data: bytes, charset: str | None) -> list[dict[str, object]] | str:
    """Or what is wrong."""
    headers = {"content-type": f"application/xml; charset={charset}" if charset else "application/xml"}
    try:
        # Given anything but a stream, it would open it as a file or an address.
        parsed = feedparser.parse(
            io.BytesIO(data), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
        )
        items = [_item(entry, parsed.feed) for entry in parsed.entries]
    except Exception as error:
        return f"the feed cannot be read ({type(error).__name__})"
    return items if items or parsed.get("version") else "it is no RSS or Atom feed"


def main() -> None:
    """A request is a line of JSON and then the feed, and an answer is a line of JSON."""
    # It ends with its input, so that a parent that is asked to stop can finish its batch.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MAX_FEED_MEMORY, MAX_FEED_MEMORY))
    for line in sys.stdin.buffer:
        size, charset, limit_s = json.loads(line)
        data = sys.stdin.buffer.read(size)
        faulthandler.dump_traceback_later(limit_s, exit=True)
        answer = json.dumps(_items(data, charset), ensure_ascii=False).encode(errors="replace")
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(answer + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
