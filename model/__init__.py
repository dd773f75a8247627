"""Text in, scores out: no Kafka, no SQLite, no files."""

from typing import TYPE_CHECKING

from gampo.model.document import Document

if TYPE_CHECKING:
    from gampo.model.classifier import Classifier

__all__ = ["Classifier", "Document"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that commands which only read documents do not wait for numpy.
    if name == "Classifier":
        from gampo.model.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
