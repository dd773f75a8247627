"""Replays stories through watches as the daemon would, without Kafka or a database."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from gampo.model.document import Document
from gampo.model.interface import Example, Verdicts
from gampo.model.watches.definition import BACKGROUND, BACKGROUND_LESSONS, IRRELEVANT
from gampo.model.watches.duplicates import RecentStories, sketch
from gampo.model.watches.watch_set import WatchSet


class ReplayedAlert(NamedTuple):
    # The story's place in the whole stream, from 0.
    position: int
    document: Document
    watch: str
    score: float
    reason: str
    # True for a copy of an earlier alert, which the daemon would hold back.
    is_duplicate: bool


def replay(
    watch_set: WatchSet,
    documents: Iterable[Document],
    *,
    classify: Callable[[Sequence[Document]], Mapping[str, Verdicts]] = lambda documents: {},
    feedback: Callable[[ReplayedAlert], str | None] = lambda alert: None,
    feedback_delay: int = 0,
    find_duplicates: bool = True,
    batch_size: int = 500,
) -> Iterator[ReplayedAlert]:
    """Yields every match in order, and leaves `watch_set` with the background and the lessons it gained.

    `feedback` labels an alert that is no duplicate, or returns None. The label is learnt at the end of the
    first batch that ends at least `feedback_delay` stories later; the background too grows between batches.
    """
    remaining, start = iter(documents), 0
    recent = RecentStories()
    sampled: dict[str, bytes] = {}
    waiting: deque[tuple[ReplayedAlert, str]] = deque()
    while batch := list(islice(remaining, batch_size)):
        sketches: dict[int, bytes] = {}
        for match in watch_set.match(batch, classify(batch)):
            index, is_duplicate = match.document_index, False
            if find_duplicates:
                sketches[index] = sketches.get(index) or sketch(batch[index])
                if not (is_duplicate := recent.seen(match.watch, sketches[index])):
                    recent.remember(match.watch, sketches[index], 0)
            alert = ReplayedAlert(
                start + index, batch[index], match.watch, match.score, match.reason, is_duplicate
            )
            if not is_duplicate and (label := feedback(alert)):
                waiting.append((alert, label))
            yield alert
        start += len(batch)
        _sample(watch_set, batch, sampled)
        while waiting and waiting[0][0].position + feedback_delay < start:
            alert, label = waiting.popleft()
            watch_set.lessons(alert.watch).teach([Example(alert.document, label)])


def _sample(watch_set: WatchSet, batch: Sequence[Document], sampled: dict[str, bytes]) -> None:
    wanted = {
        content_hash: Example(document, IRRELEVANT)
        for document in batch
        if watch_set.wants_background(content_hash := document.content_hash()) and content_hash not in sampled
    }
    if wanted:
        background = watch_set.lessons(BACKGROUND)
        sampled.update(zip(wanted, background.teach(list(wanted.values())), strict=True))
        background.subtract([sampled.pop(oldest) for oldest in list(sampled)[:-BACKGROUND_LESSONS]])
