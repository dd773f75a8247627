"""Remembers the stories that have alerted, so that copies of them alert only once."""

from collections import deque
from typing import Generic, NamedTuple, TypeVar

from gampo.model.watches.relations import lookup_keys, relation

MAX_STORIES = 100_000
# Stories from one template share keys, and only this many of the latest are compared for each key.
MAX_STORIES_PER_KEY = 16

Note = TypeVar("Note")


class _Story(NamedTuple, Generic[Note]):
    number: int
    scope: str
    sketch: bytes
    time: float
    note: Note


class Earlier(NamedTuple, Generic[Note]):
    """What a story copies, oldest first, and the latest story that it corrects or carries on."""

    copies: list[Note]
    followed: Note | None


def _keys(scope: str, sketch: bytes) -> set[int]:
    return {hash((scope, key)) for key in (sketch, *lookup_keys(sketch))}


class RecentStories(Generic[Note]):
    """By scope, such as a watch, in order of time. Beyond `max_stories`, the oldest are forgotten early."""

    def __init__(self, max_stories: int = MAX_STORIES) -> None:
        self._max_stories, self._count = max_stories, 0
        self._stories: deque[_Story[Note]] = deque()
        self._by_key: dict[int, tuple[_Story[Note], ...]] = {}

    def earlier(self, scope: str, sketch: bytes) -> Earlier[Note]:
        similar = {
            it.number: it
            for key in _keys(scope, sketch)
            for it in self._by_key.get(key, ())
            if it.scope == scope
        }
        related = [(relation(story.sketch, sketch), story.note) for _, story in sorted(similar.items())]
        followed = [note for kind, note in related if kind == "follows"]
        return Earlier([note for kind, note in related if kind == "copy"], followed[-1] if followed else None)

    def remember(self, scope: str, sketch: bytes, time: float, note: Note) -> None:
        self._count += 1
        story = _Story(self._count, scope, sketch, time, note)
        for key in _keys(scope, sketch):
            self._by_key[key] = (*self._by_key.get(key, ()), story)[-MAX_STORIES_PER_KEY:]
        self._stories.append(story)
        if len(self._stories) > self._max_stories:
            self._forget_oldest()

    def expire(self, before: float) -> None:
        while self._stories and self._stories[0].time < before:
            self._forget_oldest()

    def _forget_oldest(self) -> None:
        oldest = self._stories.popleft()
        for key in _keys(oldest.scope, oldest.sketch):
            if rest := tuple(story for story in self._by_key.pop(key, ()) if story is not oldest):
                self._by_key[key] = rest
