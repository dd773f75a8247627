"""The sample of the stream that stands for irrelevant stories, for all watches at once."""

from collections.abc import Iterator, Sequence

from gampo.model.document import Document
from gampo.model.interface import Example
from gampo.model.watches.background import Background, sample_contributions
from gampo.model.watches.definition import IRRELEVANT
from gampo.model.watches.lessons import Lessons
from gampo.model.watches.sums import NO_LESSONS, Sums

# Every story joins the sample until it is this large; then the share falls with the cube of its size.
EAGER_SAMPLE = 100
_HASH_DIGITS = 8

# The sample lags the stream. While it is small, a much larger batch lends some of its own stories.
MIN_STAND_IN = 32
MAX_STAND_IN = 300

# The index of watches is rebuilt when the sample has grown by this factor or half of it has been replaced.
STALE_GROWTH = 1.15


def _contributions(examples: Sequence[Example]) -> Iterator[list[bytes]]:
    if any(example.label != IRRELEVANT for example in examples):
        raise ValueError(f"the background takes only the label {IRRELEVANT}")
    yield sample_contributions([example.document for example in examples])


class Sample:
    def __init__(self) -> None:
        self.lessons = Lessons(_contributions, self._changed)
        self._stand_in = NO_LESSONS
        self._background: Background | None = None
        self._marked_size = self._changes = 0

    def _changed(self, count: int) -> None:
        self._background = None
        self._changes += count

    def wants(self, content_hash: str) -> bool:
        draw = int(content_hash[:_HASH_DIGITS], 16) / (1 << 4 * _HASH_DIGITS)
        return draw * self.lessons.sums.lessons**3 < EAGER_SAMPLE**3

    @property
    def background(self) -> Background:
        if self._background is None:
            if self.lessons.sums.lessons >= min(EAGER_SAMPLE, self._stand_in.lessons):
                self._stand_in = NO_LESSONS
            self._background = Background(self._stand_in if self._stand_in.lessons else self.lessons.sums)
        return self._background

    def _lent_by(self, documents: Sequence[Document]) -> Sums | None:
        size = max(self.lessons.sums.lessons, self._stand_in.lessons)
        if size >= EAGER_SAMPLE or len(documents) < MIN_STAND_IN + 2 * size:
            return None
        return Sums.of(sample_contributions(documents[:: -(-len(documents) // MAX_STAND_IN)]))

    def stand_in(self, documents: Sequence[Document]) -> None:
        """Let these stories serve, if they are needed, until the sample catches up."""
        if lent := self._lent_by(documents):
            self._stand_in, self._background = lent, None

    def background_for(self, documents: Sequence[Document]) -> Background:
        """As after `stand_in`, but changing nothing."""
        lent = self._lent_by(documents)
        return Background(lent) if lent else self.background

    def has_moved_on(self) -> bool:
        """Whether the background has grown, shrunk or turned over by a large part since this last said so."""
        size, marked = self.background.size, self._marked_size
        if max(size, marked) < STALE_GROWTH * min(size, marked) and self._changes < size:
            return False
        self._marked_size, self._changes = size, 0
        return True
