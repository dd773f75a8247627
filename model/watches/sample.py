"""The sample of the stream that shows what ordinary stories are like, for all watches at once."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import TypeVar

from gampo.model import tuning
from gampo.model.core.contribution import NO_VERDICT, join_checked
from gampo.model.document import Document
from gampo.model.text.tokeniser import chunks
from gampo.model.watches.background import Background
from gampo.model.watches.definition import IRRELEVANT, WATCH_LABELS
from gampo.model.watches.lessons import StoredStories
from gampo.model.watches.terms import contributions_of, terms_of
from gampo.model.watches.words import read_words

_ABOVE_ANY_HASH = "g"

T = TypeVar("T")


def _contributions(documents: Sequence[Document]) -> list[bytes]:
    label = repeat(WATCH_LABELS.index(IRRELEVANT))
    parts = (
        contributions_of(terms_of(read_words(chunk)), label, repeat(NO_VERDICT))
        for chunk in chunks(documents)
    )
    return list(chain.from_iterable(parts))


def _hash_limit(size: int) -> str:
    share = (tuning.EAGER_SAMPLE / max(1, size)) ** 3
    return f"{math.ceil(share * 16**8):08x}" if share < 1 else _ABOVE_ANY_HASH


class BackgroundSample(StoredStories):
    """Stories are known by their content hash, and kept as their contribution alone.

    Every watch is fitted again for a new background. So that is made of the oldest stories, as many as one of
    a few sizes, and the oldest leave in a block. Instances with the same stories have the same background.
    """

    def __init__(self) -> None:
        super().__init__()
        self._stories: dict[str, bytes] = {}  # oldest first
        self._limit = _ABOVE_ANY_HASH
        self._used: list[bytes] = []
        self._stand_in: list[bytes] = []
        self._background: Background | None = None

    def wants(self, content_hash: str) -> bool:
        return content_hash < self._limit and content_hash not in self._stories

    def chosen(self, offered: Mapping[str, T]) -> dict[str, T]:
        """Those that would join if they came one by one."""
        joining, limit = dict[str, T](), self._limit
        for hash, story in offered.items():
            if hash < limit and hash not in self._stories:
                joining[hash] = story
                limit = _hash_limit(len(self._stories) + len(joining))
        return joining

    def changes_for(self, chosen: Mapping[str, Document]) -> dict[str, bytes | None]:
        """The contribution of each story that joins, and None for each that leaves to make room."""
        joining = dict(zip(chosen, _contributions(list(chosen.values())), strict=True)) if chosen else {}
        is_full = len(self._stories) + len(joining) > tuning.MAX_SAMPLE
        leaving = list(self._stories | joining)[: -tuning.BACKGROUND_SIZES[-1]] if is_full else []
        return {**joining, **dict.fromkeys(leaving)}

    def apply(self, changes: Mapping[str, bytes | None]) -> None:
        if not changes:
            return
        joining = {hash: contribution for hash, contribution in changes.items() if contribution}
        join_checked(list(joining.values()), len(WATCH_LABELS))
        self._hold([self._stories.pop(hash) for hash in changes if hash in self._stories], -1)
        self._hold(joining.values(), 1)
        self._stories |= joining
        self._limit = _hash_limit(len(self._stories))
        size = max([0, *(size for size in tuning.BACKGROUND_SIZES if size <= len(self._stories))])
        if size >= min(len(self._stand_in), tuning.MAX_STAND_IN // 2):
            self._stand_in = []
            self._use(list(self._stories.values())[:size])

    def _use(self, contributions: list[bytes]) -> None:
        if contributions != self._used:
            self._used, self._background = contributions, None

    @property
    def background(self) -> Background:
        if self._background is None:
            self._background = Background(self._used)
        return self._background

    def borrow_from(self, documents: Sequence[Document], most: int) -> None:
        """If the sample is small beside them, some of these stories stand in for it until it catches up."""
        size = len(self._used)
        if size < tuning.MAX_STAND_IN // 2 and len(documents) >= tuning.MIN_STAND_IN + 2 * size:
            self._stand_in = _contributions(documents[:: math.ceil(len(documents) / most)])
            self._use(self._stand_in)
