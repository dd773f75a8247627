"""Recognises a message that an earlier release read differently, and so knew under another hash."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from gampo.daemon.common.records import Source
from gampo.daemon.reading.types import Message
from gampo.daemon.state.entries import Lesson
from gampo.daemon.state.index import IndexEntry
from gampo.model.document import Document
from gampo.model.version import TOKENISER_VERSION

# An id may be used again for another message. Two readings of one share more than this of their words.
MIN_SHARED_WORDS = 0.5
_WORD = re.compile(r"\w+")

FetchOriginals = Callable[[Collection[Source]], dict[Source, Sequence[Message]]]


class KnownAs(NamedTuple):
    hash: str
    tokeniser: int


class Rereading:
    """Each message keeps the hash that it has a lesson under or, without one, the hash that it had first."""

    def __init__(self, lessons: Iterable[Lesson], seen: Mapping[str, Sequence[IndexEntry]]) -> None:
        self.documents: dict[tuple[str, str], Document] = {}
        self._lessons = defaultdict(list)
        self._known: dict[tuple[str, str], KnownAs] = {}
        self._ids = {entry.id for entry in chain(*seen.values()) if entry.tokeniser < TOKENISER_VERSION}
        for lesson in lessons:
            self._lessons[lesson.id].append(lesson)
            if lesson.tokeniser < TOKENISER_VERSION:
                self._ids.add(lesson.id)
                self._known[lesson.id, lesson.hash] = KnownAs(lesson.hash, lesson.tokeniser)
        # One delivery of each reading is enough.
        latest = {(entry.tokeniser, id, entry.hash): entry for id in self._ids for entry in seen.get(id, ())}
        self._entries = [latest[key] for key in sorted(latest)]

    def read_again(self, fetch: FetchOriginals) -> None:
        messages = fetch([entry.source for entry in self._entries])
        for entry in self._entries:
            known = KnownAs(entry.hash, entry.tokeniser)
            if message := next((it for it in messages.get(entry.source, ()) if _is_copy(it, entry)), None):
                known = self.match(entry.id, message.document, known)
                self.documents[entry.id, known.hash] = message.document
            self._known.setdefault((entry.id, entry.hash), known)

    def match(self, id: str, document: Document, known: KnownAs | None = None) -> KnownAs:
        """What a message that this release has just read is known as."""
        hash = document.content_hash()
        known = known or KnownAs(hash, TOKENISER_VERSION)
        if id not in self._ids:
            return known
        exact = (lesson for lesson in self._lessons[id] if lesson.hash in (known.hash, hash))
        # Two hashes of one version are two messages.
        older = (lesson for lesson in self._lessons[id] if lesson.tokeniser < known.tokeniser)
        alike = (lesson for lesson in older if _read_alike(lesson.document, document))
        lesson = next(chain(exact, alike), None)
        return self._known.setdefault((id, hash), KnownAs(lesson.hash, lesson.tokeniser) if lesson else known)

    def known_as(self, id: str, hash: str) -> KnownAs:
        return self._known.get((id, hash)) or KnownAs(hash, TOKENISER_VERSION)


def documents_by_hash(fetch: FetchOriginals, sources: Collection[Source]) -> dict[str, Document]:
    """A record may hold several messages, or no longer the one that it held."""
    return {it.document.content_hash(): it.document for it in chain.from_iterable(fetch(sources).values())}


def _is_copy(message: Message, entry: IndexEntry) -> bool:
    """Its topic may have been recreated. What an earlier release read can be checked only by its id."""
    if entry.tokeniser < TOKENISER_VERSION:
        return (message.id or str(entry.source)) == entry.id
    return message.document.content_hash() == entry.hash


def _read_alike(first: Document, second: Document) -> bool:
    ours, theirs = (set(_WORD.findall(each.capped().displayed().lower())) for each in (first, second))
    return ours == theirs or len(ours & theirs) > MIN_SHARED_WORDS * len(ours | theirs)
