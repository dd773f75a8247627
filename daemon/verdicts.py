"""Scores a batch of messages with one classifier, for the daemon and `gampo classify` alike."""

from collections.abc import Iterable, Sequence
from itertools import repeat

from gampo.daemon.records import Source, VerdictRecord
from gampo.model.document import Document
from gampo.model.interface import Model, Verdicts

HEADLINE_CHARS = 200


def classify(name: str, model: Model | None, documents: Sequence[Document]) -> Verdicts:
    if model is not None:
        return model.classify(documents)
    nothing = [None] * len(documents)
    return Verdicts(nothing, nothing, nothing, [True] * len(documents), f"{name} has no lessons yet")


def verdict_records(
    name: str, verdicts: Verdicts, ids: Iterable[str], hashes: Iterable[str], sources: Iterable[Source | None]
) -> list[VerdictRecord]:
    labels, probabilities, scores, unsure, reason = verdicts
    columns = (ids, repeat(name), labels, probabilities, scores, unsure, hashes, sources, repeat(reason))
    return list(map(VerdictRecord, *columns))


def add_terms(
    records: Sequence[VerdictRecord], model: Model | None, documents: Sequence[Document], top: int
) -> None:
    if model is not None and top:
        for record, document in zip(records, documents, strict=True):
            record.terms = model.explain(document, top).terms


def headline(document: Document) -> str:
    """The subject, or else the start of the first paragraph."""
    return " ".join(document.displayed().lstrip()[:HEADLINE_CHARS].partition("\n\n")[0].split())
