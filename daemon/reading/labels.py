"""Labels match whatever their case and surrounding spaces."""

from collections.abc import Iterable
from unicodedata import normalize

# A cell with one of these is a label, and no header or text.
USUAL_LABELS = frozenset({"ham", "spam", "relevant", "irrelevant", "true", "false", "yes", "no", "0", "1"})


def label_text(value: str | float) -> str:
    """JSON's 1, 1.0 and true are the labels "1", "1" and "true"."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def normal_label(text: str | float) -> str:
    return normalize("NFKC", label_text(text)).strip().lower()


def match_label(text: str | float, labels: Iterable[str]) -> str | None:
    wanted = normal_label(text).casefold()
    return next((label for label in labels if normal_label(label).casefold() == wanted), None)
