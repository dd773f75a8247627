"""The lessons of a watch. Each is only its story's terms, so neither order nor an undo leaves a trace."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from zlib import crc32

from gampo.model.core.contribution import join_checked, label_of
from gampo.model.interface import Example
from gampo.model.labels import check_known
from gampo.model.watches.definition import WATCH_LABELS
from gampo.model.watches.lookup import distinct
from gampo.model.watches.terms import stored_terms


class StoredStories:
    """Contributions, and the figures that every model reports."""

    def __init__(self) -> None:
        self._held: Counter[bytes] = Counter()
        self.lesson_counts = dict.fromkeys(WATCH_LABELS, 0)
        self.used_bytes = 0
        self._term_count: int | None = 0

    def _hold(self, contributions: Iterable[bytes], sign: int) -> None:
        for data in contributions:
            self._held[data] += sign
            if not self._held[data]:
                del self._held[data]
            self.lesson_counts[WATCH_LABELS[label_of(data)]] += sign
            self.used_bytes += sign * len(data)
            self._term_count = None

    @property
    def count(self) -> int:
        return sum(self.lesson_counts.values())

    @property
    def term_count(self) -> int:
        if self._term_count is None:
            self._term_count = len(distinct(stored_terms(list(self._held))[0].keys))
        return self._term_count

    def in_order(self) -> list[bytes]:
        """The same on every instance, and with the labels mixed."""
        return sorted(self._held.elements(), key=lambda data: (crc32(data), data))


class WatchLessons(StoredStories):
    """A `Trainable`."""

    def __init__(
        self, read: Callable[[Sequence[Example]], list[bytes]], on_change: Callable[[], None]
    ) -> None:
        super().__init__()
        self._read, self._on_change = read, on_change

    def teach(self, examples: Sequence[Example], *, rehearse: bool = False) -> list[bytes]:
        """A watch needs no rehearsal."""
        check_known([example.label for example in examples], WATCH_LABELS)
        self.add(contributions := self._read(examples) if examples else [])
        return contributions

    def add(self, contributions: Iterable[bytes], sign: int = 1) -> None:
        if listed := list(contributions):
            join_checked(listed, len(WATCH_LABELS))
            self._hold(listed, sign)
            self._on_change()

    def subtract(self, contributions: Iterable[bytes]) -> None:
        self.add(contributions, -1)
