"""From a batch of message records to everything that must be written for them."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.records import Candidate, MessageRef, Output, Record, Source
from gampo.daemon.operations.classifying import Messages, classify
from gampo.daemon.reading.message import MessageReader, PartlyInvalid
from gampo.daemon.reading.types import Message
from gampo.daemon.service.quarantine import Quarantine
from gampo.daemon.service.worker import Shared
from gampo.model.document import Document, Origin
from gampo.model.interface import Verdicts
from gampo.model.version import TOKENISER_VERSION
from gampo.model.watches.sketches import sketch

# A batch ends once reading it has taken this long.
READING_S = 1
# Or once it has this many messages, which only feeds and envelopes can bring.
BATCH_MESSAGES = 5000

_encode = msgspec.json.Encoder().encode


@dataclass
class Scored:
    taken: int = 0  # of the records, from the first on
    outputs: list[Output] = field(default_factory=list)
    verdicts: dict[str, Verdicts] = field(default_factory=dict)
    refused: Counter[str] = field(default_factory=Counter)  # by reason
    skipped: Counter[str] = field(default_factory=Counter)  # by topic


class Scorer:
    def __init__(self, shared: Shared, quarantine: Quarantine) -> None:
        self._shared = shared
        self._quarantine = quarantine
        self._replica = shared.replica
        self._config = shared.config
        self._topics = shared.config.topics
        self._readers = {
            topic: MessageReader(self._config.topic_format(topic)) for topic in self._topics.messages
        }

    def score(self, records: list[Record]) -> Scored:
        scored = Scored()
        messages = self._read(records, scored)
        if messages.ids:
            with self._replica.lock:
                verdicts = self._classify(messages, scored)
                if self._replica.watches:
                    self._match(messages, verdicts, scored)
        return scored

    def _read_one(self, record: Record) -> Sequence[Message]:
        value = record.payload()
        return () if value is None else self._readers[record.topic].read(value, record.key)

    def _read(self, records: list[Record], scored: Scored) -> Messages:
        messages, deadline = Messages([], [], [], [], [], []), time.monotonic() + READING_S
        for record in records:
            if scored.taken and (time.monotonic() > deadline or len(messages.ids) > BATCH_MESSAGES):
                break
            scored.taken += 1
            try:
                if not (found := self._quarantine.read(record, self._read_one)):
                    scored.skipped[record.topic] += 1
            except InvalidRecord as refusal:
                scored.outputs.append(self._shared.dead_letter(record, refusal))
                scored.refused[refusal.reason] += 1
                found = refusal.messages if isinstance(refusal, PartlyInvalid) else ()
            source = Source(record.topic, record.partition, record.offset)
            for message in found:
                messages.ids.append(message.id or str(source))
                messages.documents.append(message.document)
                messages.sources.append(source)
                messages.users.append(message.user)
                messages.origins.append(message.origin)
        messages.hashes.extend(map(Document.content_hash, messages.documents))
        return messages

    def _classify(self, messages: Messages, scored: Scored) -> dict[str, Verdicts]:
        """Returns the verdicts of the classifiers that read every message."""
        whole, unread = {}, set(self._topics.messages)
        for name in self._replica.served():
            topics = self._config.classifier(name).topics or self._topics.messages
            own = messages if len(topics) == len(self._topics.messages) else messages.from_topics(topics)
            unread.difference_update(topics)
            if own.ids:
                scored.verdicts[name], records = classify(self._replica, name, own)
                topic = self._topics.verdicts
                scored.outputs += [Output(topic, record.id.encode(), _encode(record)) for record in records]
            if own is messages:
                whole[name] = scored.verdicts[name]
        if unread:
            # Feedback by id finds a message through its verdict, and watches write none.
            for id, _, hash, source, user, _ in zip(*messages.from_topics(unread), strict=True):
                ref = MessageRef(id, hash, source, tokeniser=TOKENISER_VERSION, user=user)
                scored.outputs.append(Output(self._topics.sightings, id.encode(), _encode(ref)))
        return whole

    def _match(self, messages: Messages, known: dict[str, Verdicts], scored: Scored) -> None:
        verdicts = self._replica.watch_set.classify(messages.documents, known)
        candidates = []
        summaries: dict[int, tuple[str, bytes]] = {}
        for at, watch, score, reason, snippet in self._replica.watch_set.match(
            messages.documents, verdicts, messages.origins
        ):
            if at not in summaries:
                summaries[at] = messages.documents[at].headline(), sketch(messages.documents[at])
            story = messages.ids[at], messages.hashes[at], messages.sources[at]
            origin = messages.origins[at] or Origin()
            candidates.append(Candidate(watch, *story, score, reason, *summaries[at], snippet, origin))
        scored.outputs += [
            Output(self._topics.candidates, None, _encode(candidate)) for candidate in candidates
        ]
