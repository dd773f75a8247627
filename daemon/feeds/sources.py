"""The feeds that a configuration names, directly or in OPML files."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from gampo.daemon.common.errors import UsageError
from gampo.daemon.config.loading import read_secret, read_text, web_address
from gampo.daemon.config.schema import Config, FeedSettings

MAX_FEEDS = 5_000
MAX_OPML_BYTES = 4 * 2**20
_NAME_CHARS = 40


class Feed(NamedTuple):
    """Its address may hold a secret, so it appears in no log, metric or topic."""

    name: str
    address: str
    topic: str
    settings: FeedSettings

    @property
    def key(self) -> str:
        """The same on every instance, whatever they call it."""
        return sha256(f"{self.topic} {self.address}".encode()).hexdigest()[:32]


def _outlines(path: Path) -> Iterator[tuple[str, str]]:
    """Titles and addresses. Unlike XML's, an HTML parser reads the bare ampersands that exporters leave."""
    try:
        if path.stat().st_size > MAX_OPML_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_OPML_BYTES:,} bytes for a list of feeds")
        text = read_text(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    # As a void element it does not nest, which HTML would make it do even when it closes itself.
    for outline in LexborHTMLParser(re.sub(r"(?i)<outline\b", "<param", text)).css("param[xmlurl]"):
        found = outline.attributes
        if address := (found["xmlurl"] or "").strip():
            yield (
                found.get("title") or found.get("text") or "",
                re.sub(r"(?i)^feed:(?://|(?=http))", lambda it: "http://" * it[0].endswith("/"), address),
            )


def _listed(name: str, path: Path) -> Iterator[tuple[str, str]]:
    """Each is named after the table and its own title."""
    taken: Counter[str] = Counter()
    for title, address in _outlines(path):
        own = "-".join([name, *re.findall(r"[^\W_]+", title.lower()[:_NAME_CHARS])])
        taken[own] += 1
        yield own if taken[own] == 1 else f"{own}.{taken[own]}", address
    if not taken:
        raise UsageError(f"{path} lists no feed: an OPML file has <outline xmlUrl=...> elements")


def configured_feeds(config: Config) -> list[Feed]:
    """One that is named twice is polled once. A bad address in a list fails only its own polls."""
    feeds: dict[str, Feed] = {}
    for table, settings in config.feeds.items():
        if settings.opml:
            found = list(_listed(table, settings.opml))
        else:
            address = quote((read_secret(settings.url, settings.url_file) or "").strip(), safe=punctuation)
            found = [(table, web_address(address, f"feed {table}").geturl())]
        for name, address in found:
            feed = Feed(name, address, settings.topic or config.topics.messages[0], settings)
            feeds.setdefault(feed.key, feed)
    if len(feeds) > MAX_FEEDS:
        raise UsageError(f"there are {len(feeds):,} feeds; the limit is {MAX_FEEDS:,}")
    return list(feeds.values())
