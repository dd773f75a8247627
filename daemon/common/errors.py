"""Failures that are reported to a person, by what that person can do about them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec

Unreadable = Literal["too_large", "too_deep", "empty", "binary", "schema_registry_binary", "wrong_format"]
Malformed = Literal[
    "bad_json", "bad_feed", "no_text", "bad_field", "bad_id", "bad_feedback", "no_attached_mail"
]
Unplaced = Literal[
    "unknown_classifier", "ambiguous_classifier", "unknown_label", "unknown_id", "ambiguous_id"
]
Undelivered = Literal["undecodable", "offsets_lost", "original_gone", "waiting_full", "webhook_failed"]
# The code of a dead letter.
Reason = Literal[Unreadable, Malformed, Unplaced, Undelivered, "bad_command", "bad_candidate", "fatal_record"]


class GampoError(Exception):
    """The work cannot go on. The message names the cause and, where there is one, the remedy."""

    exit_status = 1


class UsageError(GampoError):
    """The command line or the configuration is wrong."""

    exit_status = 2


class InvalidRecord(Exception):
    """One record cannot be used, now or later; the stream goes on without it.

    `reason` is a fixed word, fit for a metric label. `detail` is for a person and holds no message body.
    """

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


@contextmanager
def as_usage_error(prefix: str = "") -> Iterator[None]:
    """For a check that says with a ValueError what is wrong with a setting."""
    try:
        yield
    except (ValueError, msgspec.ValidationError) as error:
        raise UsageError(prefix + str(error).replace("$.", "")) from None


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"there is no {kind} named {name}; there are: {', '.join(known) or 'none'}")
