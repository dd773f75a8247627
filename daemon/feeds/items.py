"""From what a server sent to the items that have not been seen before."""

import re
from contextlib import suppress
from hashlib import blake2b
from typing import Any, NamedTuple
from urllib.parse import urljoin

from msgspec.structs import replace

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.config.schema import FeedSettings
from gampo.daemon.feeds.fetching import Fetched
from gampo.daemon.reading.envelopes import items_in
from gampo.daemon.reading.feeds import read_feed
from gampo.daemon.reading.json_fields import FieldReader, parse_object
from gampo.daemon.reading.message import PartlyInvalid, read_items
from gampo.daemon.reading.settings import TopicFormat
from gampo.daemon.reading.sniffing import looks_like_json
from gampo.daemon.reading.types import Message, Row
from gampo.model.document import Origin
from gampo.model.watches.counters import without_counters

DIGEST_BYTES = 8
# An item that leaves a feed may come back, so this many are remembered beside those that it lists.
REMEMBERED_ITEMS = 2_000

_DECLARES_ENCODING = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)|\s*<\?xml[^>]*encoding")


class News(NamedTuple):
    rows: list[Row]
    # A digest of each item that is known from now on, the latest first.
    seen: bytes
    unreadable: int


def _items(fetched: Fetched, fields: FieldReader) -> list[Any]:
    if not looks_like_json(fetched.data):
        # Servers often name a default charset for files that they know nothing about.
        return read_feed(fetched.data, None if _DECLARES_ENCODING.match(fetched.data) else fetched.charset)
    record = parse_object(fetched.data)
    if (items := items_in(record, fields.find(record))) is None:
        raise InvalidRecord("bad_feed", "it is JSON, but has no list of items or articles")
    return items


def _digest(message: Message) -> bytes:
    """A corrected item is a new one, but not one that has only gained comments."""
    content = f"{message.id}\0{without_counters(message.document.displayed())}"
    return blake2b(content.encode(errors="replace"), digest_size=DIGEST_BYTES).digest()


def _row(message: Message, settings: FeedSettings) -> Row:
    origin = message.origin or Origin()
    origin = replace(
        origin, outlet=settings.source or origin.outlet, language=settings.language or origin.language
    )
    return Row(message.id or "", message.document, origin=origin)


def news_in(fetched: Fetched, settings: FeedSettings, seen: bytes) -> News:
    fields = FieldReader(TopicFormat())
    items = _items(fetched, fields)
    for item in items:
        if type(item) is dict and type(link := item.get("url")) is str and link:
            with suppress(ValueError):
                item["url"] = urljoin(fetched.base, link)
    try:
        messages = read_items(items, fields)
    except PartlyInvalid as refusal:
        if not (messages := refusal.messages):
            raise
    known = dict.fromkeys(seen[at : at + DIGEST_BYTES] for at in range(0, len(seen), DIGEST_BYTES))
    listed = {_digest(message): message for message in messages}
    # Feeds list the newest first, and a correction should follow its story.
    rows = [_row(listed[digest], settings) for digest in reversed(listed) if digest not in known]
    gone = [digest for digest in known if digest not in listed][:REMEMBERED_ITEMS]
    return News(rows, b"".join([*listed, *gone]) if rows else seen, len(items) - len(messages))
