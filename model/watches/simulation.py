"""Replays stories through watches as the daemon would, without Kafka or a database."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gampo.model.document import Document, Origin
from gampo.model.interface import Example
from gampo.model.watches.definition import Match
from gampo.model.watches.duplicates import Earlier, RecentStories
from gampo.model.watches.sketches import sketch
from gampo.model.watches.watch_set import WatchSet

_NOTHING: Earlier[int] = Earlier([], None)


class ReplayedAlert(NamedTuple):
    # The story's place in the whole stream, from 0.
    position: int
    document: Document
    match: Match
    # True for a copy of an earlier alert, which the daemon would hold back.
    is_duplicate: bool
    # The position of the story that it follows.
    follows: int | None


def replay(
    watch_set: WatchSet,
    documents: Iterable[Document],
    *,
    origins: Sequence[Origin | None] = (),
    feedback: Callable[[ReplayedAlert], str | None] = lambda alert: None,
    feedback_delay: int | None = None,
    find_duplicates: bool = True,
    batch_size: int = 500,
) -> Iterator[ReplayedAlert]:
    """Yields every match in order, and leaves `watch_set` with the background and the lessons it gained.

    `origins` must reach as far as the documents that have been taken. `feedback` labels an alert that is no
    duplicate, or returns None. The label is learnt before the next story or, with a `feedback_delay`, at the
    end of the first batch that ends at least so many stories later. The background grows between batches.
    """
    remaining, start, batch = iter(documents), 0, list[Document]()
    recent: RecentStories[int] = RecentStories()
    waiting: deque[tuple[ReplayedAlert, str]] = deque()
    while batch := [*batch, *islice(remaining, batch_size - len(batch))]:
        sketches: dict[int, bytes] = {}
        done = len(batch)
        for match in watch_set.match(batch, watch_set.classify(batch), origins[start : start + done]):
            if (index := match.document_index) >= done:
                break
            earlier: Earlier[int] = _NOTHING
            if find_duplicates:
                sketches[index] = sketches.get(index) or sketch(batch[index])
                if not (earlier := recent.earlier(match.watch, sketches[index])).copies:
                    recent.remember(match.watch, sketches[index], 0, start + index)
            alert = ReplayedAlert(start + index, batch[index], match, bool(earlier.copies), earlier.followed)
            if not alert.is_duplicate and (label := feedback(alert)):
                waiting.append((alert, label))
                done = index + 1 if feedback_delay is None else done
            yield alert
        sample = watch_set.sample
        sample.apply(
            sample.changes_for(sample.chosen({story.content_hash(): story for story in batch[:done]}))
        )
        start, batch = start + done, batch[done:]
        while waiting and waiting[0][0].position + (feedback_delay or 0) < start:
            alert, label = waiting.popleft()
            watch_set.lessons(alert.match.watch).teach([Example(alert.document, label)])
