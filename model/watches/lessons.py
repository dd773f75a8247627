"""The lessons of one watch, or of the background, behind the interface that every model has."""

from collections.abc import Callable, Iterable, Sequence

from gampo.model.interface import Example
from gampo.model.watches.definition import IRRELEVANT, RELEVANT, WATCH_LABELS
from gampo.model.watches.sums import NO_LESSONS, Sums


class Lessons:
    """The exact sum of some contributions."""

    labels: tuple[str, ...] = WATCH_LABELS

    def __init__(
        self,
        contributions_of: Callable[[Sequence[Example]], Iterable[list[bytes]]],
        on_change: Callable[[int], None],
    ) -> None:
        """`contributions_of` yields groups, and each group is added before the next is asked for."""
        self.sums = NO_LESSONS
        self._contributions_of = contributions_of
        self._on_change = on_change

    @property
    def lesson_counts(self) -> dict[str, int]:
        return {IRRELEVANT: self.sums.irrelevant, RELEVANT: self.sums.relevant}

    @property
    def term_count(self) -> int:
        return len(self.sums.rows)

    @property
    def used_bytes(self) -> int:
        return self.term_count and self.sums.rows.nbytes + sum(array.nbytes for array in self.sums.terms)

    def teach(self, examples: Sequence[Example], *, rehearse: bool = False) -> list[bytes]:
        """Add the examples in order and return what each contributed. A watch needs no rehearsal."""
        for example in examples:
            if example.label not in self.labels:
                raise ValueError(f"unknown label {example.label!r}; the labels are {', '.join(self.labels)}")
        contributions = []
        for group in self._contributions_of(examples):
            self.add(group)
            contributions += group
        return contributions

    def add(self, contributions: Iterable[bytes]) -> None:
        self._apply(Sums.of(contributions), 1)

    def subtract(self, contributions: Iterable[bytes]) -> None:
        self._apply(Sums.of(contributions), -1)

    def _apply(self, change: Sums, sign: int) -> None:
        if change.lessons:
            self.sums = self.sums.plus(change, sign)
            self._on_change(change.lessons)
