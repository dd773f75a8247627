"""Failures that are reported to a person, by what that person can do about them."""

from collections.abc import Collection, Iterable


class GampoError(Exception):
    """The work cannot go on. The message names the cause and, where there is one, the remedy."""

    exit_status = 1


class UsageError(GampoError):
    """The command line or the configuration is wrong."""

    exit_status = 2


class Refusal(Exception):
    """One record cannot be used, now or later; the stream goes on without it.

    `reason` is a fixed word, fit for a metric label. `detail` is for a person and holds no message body.
    """

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"there is no {kind} named {name}; there are: {', '.join(known) or 'none'}")
