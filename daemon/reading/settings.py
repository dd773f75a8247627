"""How the values of a topic, and the rows of a file, are read."""

from typing import Literal

import msgspec

# One dotted path, or several of which the first that is present counts.
Paths = str | tuple[str, ...]
# In the order of the parts of an `Origin`.
ORIGIN_FIELDS = ("url_field", "source_field", "published_field", "language_field")
PATH_FIELDS = ("id_field", "text_field", "subject_field", "raw_field", "user_field", *ORIGIN_FIELDS)
MAX_EXTRA_FIELDS = 32


class TopicFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["auto", "json", "text", "mail"] = "auto"
    id_field: Paths = "id"
    text_field: Paths = "text"
    subject_field: Paths = ("subject", "title")
    raw_field: Paths = "raw_b64"
    user_field: Paths = "user"
    extra_fields: tuple[str, ...] = ()
    key_is_id: bool = False
    url_field: Paths = ("url", "link")
    source_field: Paths = "source"
    published_field: Paths = ("published", "publishedAt", "published_at", "date_published", "pubDate")
    language_field: Paths = ("language", "lang")

    def __post_init__(self) -> None:
        for name in PATH_FIELDS:
            paths = as_tuple(getattr(self, name))
            if not paths or not all(all(path.split(".")) for path in paths):
                raise ValueError(f'{name} must be a field name or a dotted path such as "payload.body"')
        if len(self.extra_fields) > MAX_EXTRA_FIELDS or not all(
            all(it.split(".")) for it in self.extra_fields
        ):
            raise ValueError(f"extra_fields takes up to {MAX_EXTRA_FIELDS} field names or dotted paths")


def as_tuple(paths: Paths) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths


FileFormat = Literal["auto", "jsonl", "json", "feed", "csv", "tsv", "mbox", "mail", "lines", "text"]


class FileOptions(msgspec.Struct, frozen=True, kw_only=True):
    """A column is a header's name, a number from 1, or in JSON a dotted path."""

    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    label: str | None = None
    encoding: str | None = None
    format: FileFormat = "auto"
    paths: TopicFormat = TopicFormat()
    labelled: bool = False

    @property
    def wants_columns(self) -> bool:
        return bool(self.text_column or self.label_column or (self.labelled and not self.label))
