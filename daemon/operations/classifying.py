"""Verdicts and explanations, for the daemon and for commands alike."""

from collections.abc import Collection
from itertools import compress, repeat
from typing import NamedTuple

import msgspec

from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.records import Source, VerdictRecord
from gampo.daemon.state.replica import Replica
from gampo.model.document import Document, Origin
from gampo.model.interface import Explanation, Verdicts
from gampo.model.version import TOKENISER_VERSION


class Messages(NamedTuple):
    """A batch, by column. Messages that are not from Kafka have no sources or origins."""

    ids: list[str]
    documents: list[Document]
    hashes: list[str]
    sources: list[Source]
    users: list[str | None]
    origins: list[Origin | None]

    def from_topics(self, topics: Collection[str]) -> "Messages":
        kept = [source.topic in topics for source in self.sources]
        return Messages._make(list(compress(column, kept)) for column in self)


def classify(replica: Replica, name: str, messages: Messages) -> tuple[Verdicts, list[VerdictRecord]]:
    model, (ids, documents, hashes, sources, users, _) = replica.models.get(name), messages
    verdicts = (
        model.classify(documents, users)
        if model
        else Verdicts.withheld(len(ids), f"{name} has no lessons yet")
    )
    *figures, reason = msgspec.structs.astuple(verdicts)
    rest = sources or repeat(None), repeat(reason), repeat(TOKENISER_VERSION), users
    records = list(map(VerdictRecord, ids, repeat(name), *figures, hashes, *rest))
    if model and (top := replica.config.classifier(name).explain_terms):
        for record, document in zip(records, documents, strict=True):
            record.terms = model.explain(document, top, record.user).terms
    return verdicts, records


def explain(
    replica: Replica, name: str, document: Document, top: int | None, user: str | None
) -> Explanation:
    if name not in replica.models:
        raise GampoError(f"{name} has no lessons yet: run `gampo train FILE`")
    return replica.models[name].explain(document, top, user)
