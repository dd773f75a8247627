"""How the values of one topic are read."""

from typing import Literal

import msgspec

# One dotted path, or several of which the first that is present counts.
Paths = str | tuple[str, ...]


class TopicFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["auto", "json", "text", "mail"] = "auto"
    id_field: Paths = "id"
    text_field: Paths = "text"
    subject_field: Paths = ("subject", "title")
    raw_field: Paths = "raw_b64"
    key_is_id: bool = False

    def __post_init__(self) -> None:
        for name in ("id_field", "text_field", "subject_field", "raw_field"):
            paths = as_tuple(getattr(self, name))
            if not paths or not all(all(path.split(".")) for path in paths):
                raise ValueError(f'{name} must be a field name or a dotted path such as "payload.body"')


def as_tuple(paths: Paths) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths
