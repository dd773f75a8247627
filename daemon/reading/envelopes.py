"""The items of a JSON Feed, or of an API's envelope such as {"articles": [...]}."""

from hashlib import sha256
from html import escape
from typing import Any

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.json_fields import FieldReader, JsonObject
from gampo.daemon.reading.json_text import displayed
from gampo.daemon.reading.limits import MAX_ID_CHARS

_FEED_KEYS = ("articles", "items", "entries", "stories")
_LIST_KEYS = (*_FEED_KEYS, "results", "data", "news", "posts", "docs", "hits", "messages")
_WRAPPER_KEYS = ("response", "data", "articles")
_TEXT_KEYS = (
    *("summary", "description", "abstract", "snippet"),
    *("content", "content_text", "content_html", "body"),
)
_ID_KEYS = ("guid", "uuid", "article_id")
# A summary whose start is in the full text adds nothing.
_COMPARED_CHARS = 60


def _list_in(record: JsonObject, keys: tuple[str, ...]) -> list[Any] | None:
    lists = {key.lower(): value for key, value in record.items() if type(value) is list}
    found = [lists[key] for key in keys if key in lists and all(type(it) is dict for it in lists[key][:1])]
    return max(found, key=bool, default=None)


def items_in(record: JsonObject, found: list[Any]) -> list[Any] | None:
    """None for a record that is a message itself. `found` is what its FieldReader found in it."""
    if found[FieldReader.TEXT] is not None or found[FieldReader.RAW]:
        return None
    if found[FieldReader.SUBJECT] is not None:
        items = _list_in(record, _FEED_KEYS) if found[FieldReader.ID] is None else None
    else:
        wrappers = [record, *(record[key] for key in _WRAPPER_KEYS if type(record.get(key)) is dict)]
        items = next((it for it in (_list_in(each, _LIST_KEYS) for each in wrappers) if it is not None), None)
    # What a feed says of itself holds for its items.
    shared = {"source": record.get("title"), "language": record.get("language")}
    return items and [shared | item if type(item) is dict else item for item in items]


def _whole_text(item: JsonObject) -> str:
    """As HTML, if any part is: its links are evidence."""
    parts = {
        value: " ".join(displayed(value, {}).split())
        for value in map(item.get, _TEXT_KEYS)
        if type(value) is str and value
    }
    kept: list[str] = []
    for value in sorted(parts, key=lambda value: -len(parts[value])):
        if not any(parts[value][:_COMPARED_CHARS] in parts[longer] for longer in kept):
            kept.insert(0, value)
    if len(kept) > 1 and "<" in "".join(kept):
        return "".join(f"<p>{escape(parts[value])}</p>" for value in kept[:-1]) + kept[-1]
    return "\n\n".join(kept)


def item_fields(item: object, fields: FieldReader) -> list[Any]:
    """What `fields` finds in an item, with the names that news services use for a text and an id."""
    if type(item) is not dict:
        raise InvalidRecord("bad_json", "an item of the list is not a JSON object")
    found = fields.find(item)
    if not found[fields.TEXT] and ((text := _whole_text(item)) or found[fields.SUBJECT]):
        found[fields.TEXT] = text
    id = found[fields.ID] or next(filter(None, map(item.get, _ID_KEYS)), found[fields.URL])
    if type(id) is str and len(id) > MAX_ID_CHARS:
        id = sha256(id.encode()).hexdigest()
    found[fields.ID] = found[fields.ID] if id is None else id
    return found
