"""From a batch of message records to everything that must be written for them."""

from collections import Counter
from dataclasses import dataclass, field

import msgspec

from gampo.daemon.errors import Refusal
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.records import Candidate, Output, Record, Sighting, Source
from gampo.daemon.service.worker import Shared
from gampo.daemon.verdicts import add_terms, classify, headline, verdict_records
from gampo.model.document import Document
from gampo.model.interface import Verdicts
from gampo.model.watches.definition import BACKGROUND
from gampo.model.watches.duplicates import sketch

_encode = msgspec.json.Encoder().encode


@dataclass
class Scored:
    outputs: list[Output] = field(default_factory=list)
    verdicts: dict[str, Verdicts] = field(default_factory=dict)
    refused: Counter[str] = field(default_factory=Counter)  # by reason
    skipped: Counter[str] = field(default_factory=Counter)  # by topic


@dataclass
class Messages:
    ids: list[str] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)


class Scorer:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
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
                self._classify(messages, scored)
                if self._replica.watches:
                    self._match(messages, scored)
        return scored

    def _read(self, records: list[Record], scored: Scored) -> Messages:
        messages = Messages()
        for record in records:
            try:
                if record.fault:
                    raise Refusal(*record.fault)
                if record.value is None:
                    scored.skipped[record.topic] += 1
                    continue
                message = self._readers[record.topic].read(record.value, record.key)
            except Refusal as refusal:
                scored.outputs.append(self._shared.dead_letter(record, refusal))
                scored.refused[refusal.reason] += 1
                continue
            source = Source(record.topic, record.partition, record.offset)
            messages.ids.append(message.id or str(source))
            messages.documents.append(message.document)
            messages.sources.append(source)
        messages.hashes = list(map(Document.content_hash, messages.documents))
        return messages

    def _classify(self, messages: Messages, scored: Scored) -> None:
        for name in self._replica.served():
            model = self._replica.models.get(name)
            verdicts = scored.verdicts[name] = classify(name, model, messages.documents)
            records = verdict_records(name, verdicts, messages.ids, messages.hashes, messages.sources)
            add_terms(records, model, messages.documents, self._config.classifier(name).explain_terms)
            topic = self._topics.verdicts
            scored.outputs += [Output(topic, record.id.encode(), _encode(record)) for record in records]
        if not scored.verdicts:
            # Feedback by id finds a message through its verdict, and watches write none.
            sightings = map(Sighting, messages.ids, messages.hashes, messages.sources)
            topic = self._topics.sightings
            scored.outputs += [
                Output(topic, sighting.id.encode(), _encode(sighting)) for sighting in sightings
            ]

    def _match(self, messages: Messages, scored: Scored) -> None:
        watch_set = self._replica.watch_set
        verdicts = self._replica.verdicts_for_watches(messages.documents, scored.verdicts)
        candidates = [
            Candidate(BACKGROUND, "", hash, source)
            for hash, source in zip(messages.hashes, messages.sources, strict=True)
            if watch_set.wants_background(hash)
        ]
        summaries: dict[int, tuple[str, bytes]] = {}
        for at, watch, score, reason in watch_set.match(messages.documents, verdicts):
            if at not in summaries:
                summaries[at] = headline(messages.documents[at]), sketch(messages.documents[at])
            story = messages.ids[at], messages.hashes[at], messages.sources[at]
            candidates.append(Candidate(watch, *story, score, reason, *summaries[at]))
        scored.outputs += [
            Output(self._topics.candidates, None, _encode(candidate)) for candidate in candidates
        ]
