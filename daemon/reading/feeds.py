"""RSS and Atom, as the items of an envelope."""

import atexit
import re
import subprocess
import sys
import threading
from contextlib import suppress

import msgspec

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.json_fields import JsonObject
from gampo.daemon.reading.limits import MAX_FEED_BYTES, MAX_FEED_S, MAX_FEED_TAGS

_ENDS_FEED = re.compile(rb"</(?:\w+:)?(?:rss|feed|rdf)\s*>", re.IGNORECASE)
# -P keeps the working directory's files from being imported.
_PARSER = [sys.executable, "-P", "-m", "gampo.daemon.reading.feed_parser"]


class _Parser:
    """One process for all threads, started when it is first needed and again after it has ended."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def ask(self, request: bytes) -> bytes:
        """Empty if it gave up."""
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._stop()
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(_PARSER, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            assert self._process.stdin and self._process.stdout
            answer = b""
            try:
                with suppress(BrokenPipeError):
                    self._process.stdin.write(request)
                    self._process.stdin.flush()
                    answer = self._process.stdout.readline()
            finally:
                # Also after an interruption, or the next feed would get this one's answer.
                if not answer.endswith(b"\n"):
                    answer = b""
                    self._stop()
            return answer

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()


_parser = _Parser()


def _check(data: bytes) -> None:
    if len(data) > MAX_FEED_BYTES or data.count(b"<") > MAX_FEED_TAGS:
        raise InvalidRecord(
            "too_large", f"a feed may have at most {MAX_FEED_BYTES:,} bytes and {MAX_FEED_TAGS:,} tags"
        )
    # Without its zeros, UTF-16 can be searched as ASCII.
    narrow = data.replace(b"\0", b"")
    # An article may quote a declaration. A real one comes before any element has ended.
    if b"<!ENTITY" in narrow.partition(b"</")[0]:
        raise InvalidRecord("bad_feed", "the feed declares entities, which could grow without bound")
    if not _ENDS_FEED.search(narrow) and not narrow.rstrip().endswith(b"/>"):
        raise InvalidRecord("bad_feed", "it is no RSS or Atom feed, or it is cut short")


def read_feed(data: bytes, charset: str | None = None) -> list[JsonObject]:
    """`charset` overrules what the feed declares. Nothing is fetched."""
    _check(data)
    if not (answer := _parser.ask(msgspec.json.encode((len(data), charset, MAX_FEED_S)) + b"\n" + data)):
        raise InvalidRecord("too_large", f"the feed takes more than {MAX_FEED_S} s to read")
    items: list[JsonObject] | str = msgspec.json.decode(answer)
    if isinstance(items, str):
        raise InvalidRecord("bad_feed", items)
    return items
