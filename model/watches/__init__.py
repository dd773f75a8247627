"""Standing queries that alert at once and learn from feedback."""

from typing import TYPE_CHECKING

from gampo.model.watches.definition import BACKGROUND, BACKGROUND_LESSONS, WATCH_LABELS, Match, Watch

if TYPE_CHECKING:
    from gampo.model.watches.watch_set import WatchSet

__all__ = ["BACKGROUND", "BACKGROUND_LESSONS", "WATCH_LABELS", "Match", "Watch", "WatchSet"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that reading a configuration does not wait for numpy.
    if name == "WatchSet":
        from gampo.model.watches.watch_set import WatchSet

        return WatchSet
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
