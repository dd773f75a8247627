"""The library's front door: a model that remembers its lessons by id."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gampo.model.catalog import new_model
from gampo.model.document import Document
from gampo.model.interface import Example, Explanation, Verdict

Message = str | Document


class _Lesson(NamedTuple):
    content_hash: str
    label: str
    contribution: bytes


def _as_document(message: Message) -> Document:
    if isinstance(message, str):
        return Document(message)
    if isinstance(message, Document):
        return message
    raise TypeError(f"a message is a str or a Document, not {type(message).__name__}")


class Classifier:
    """Learns and classifies text in memory. Not thread-safe."""

    def __init__(
        self,
        labels: Sequence[str],
        model: str = "adaptive",
        *,
        thresholds: Mapping[str, float] | None = None,
        safe_label: str | None = None,
    ) -> None:
        self._model = new_model(model, labels, thresholds=thresholds, safe_label=safe_label)
        self._lessons: dict[str, _Lesson] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        return self._model.labels

    @property
    def lesson_counts(self) -> dict[str, int]:
        return self._model.lesson_counts

    def learn(self, message: Message, label: str, id: str | None = None, *, sampled: bool = True) -> str:
        """Learns one message and returns its id. Pass `sampled=False` if only mistakes are reported."""
        return self.learn_many([message], [label], None if id is None else [id], sampled=sampled)[0]

    def learn_many(
        self,
        messages: Iterable[Message],
        labels: Iterable[str],
        ids: Iterable[str] | None = None,
        *,
        sampled: bool = True,
    ) -> list[str]:
        documents = [_as_document(message) for message in messages]
        hashes = [document.content_hash() for document in documents]
        labels, ids = list(labels), hashes if ids is None else list(ids)
        if not len(documents) == len(labels) == len(ids):
            raise ValueError(f"got {len(documents)} messages, {len(labels)} labels and {len(ids)} ids")
        for label in set(labels).difference(self.labels):
            raise ValueError(f"unknown label {label!r}; the labels are {', '.join(self.labels)}")
        latest = {id: row for row, id in enumerate(ids)}
        changed = [
            row for id, row in latest.items() if self._lessons.get(id, ())[:2] != (hashes[row], labels[row])
        ]
        for row in changed:
            self.forget(ids[row])
        examples = [Example(documents[row], labels[row], sampled) for row in changed]
        for row, contribution in zip(
            changed, self._model.teach(examples, rehearse=len(examples) > 1), strict=True
        ):
            self._lessons[ids[row]] = _Lesson(hashes[row], labels[row], contribution)
        return ids

    def forget(self, id: str) -> bool:
        """Takes a lesson out again; False if there was none with this id."""
        lesson = self._lessons.pop(id, None)
        if lesson is not None:
            self._model.subtract([lesson.contribution])
        return lesson is not None

    def classify(self, message: Message) -> Verdict:
        return next(self._model.classify([_as_document(message)]).rows())

    def classify_many(self, messages: Iterable[Message]) -> list[Verdict]:
        return list(self._model.classify([_as_document(message) for message in messages]).rows())

    def explain(self, message: Message, top: int | None = None) -> Explanation:
        return self._model.explain(_as_document(message), top)
