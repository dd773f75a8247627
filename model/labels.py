"""When two labels are the same, and which one is costly to get wrong."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from unicodedata import normalize

MAX_MODEL_LABELS = 65_535
_SAFE_NAMES = re.compile(r"ham|no[nt]?[-_ ]?(spam|junk)|legit(imate)?|inbox|benign|clean|safe", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_UNSAFE_NAMES = re.compile(r"spam|junk|phishing|scam", re.IGNORECASE)


def normal_label(text: str) -> str:
    """The spelling that a label from a file is stored under. A data frame writes 1 as 1.0."""
    label = normalize("NFKC", text).strip().lower()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(label)) else label


@lru_cache(maxsize=4096)
def match_label(text: str, labels: tuple[str, ...]) -> str | None:
    """The label that `text` means, whatever its letter case and surrounding spaces."""
    wanted = normal_label(text)
    alike = [label for label in labels if normal_label(label).casefold() == wanted.casefold()]
    return min(alike, key=lambda label: (label != text, normal_label(label) != wanted), default=None)


def merged_labels(labels: tuple[str, ...], more: Iterable[str]) -> tuple[str, ...]:
    for label in more:
        labels += () if match_label(label, labels) else (label,)
    return labels


def classifiers_with(labels: Collection[str], known: Mapping[str, tuple[str, ...]]) -> list[str]:
    """The one rule for what names no classifier: it is for those that have all its labels."""
    return [name for name, own in known.items() if all(match_label(label, own) for label in labels)]


def default_safe_label(labels: Sequence[str]) -> str | None:
    """`ham` or a synonym; or, of two labels, the one beside `spam`, or the 0 of 0 and 1."""
    for label in labels:
        if _SAFE_NAMES.fullmatch(label):
            return label
    others = [label for label in labels if not _UNSAFE_NAMES.fullmatch(label)]
    if len(labels) == 2 and len(others) == 1:
        return others[0]
    return "0" if sorted(labels) == ["0", "1"] else None


def spam_labels(labels: Sequence[str], safe_label: str | None = None) -> list[str]:
    """`spam` and its synonyms; or, of two labels, the one beside the safe one."""
    named = [label for label in labels if _UNSAFE_NAMES.fullmatch(label)]
    safe = (safe_label and match_label(safe_label, tuple(labels))) or default_safe_label(labels)
    return named or [label for label in labels if len(labels) == 2 and safe and label != safe]


def check_known(named: Iterable[str], labels: Collection[str]) -> None:
    for label in named:
        if label not in labels:
            raise ValueError(f"unknown label {label!r}; the labels are {', '.join(labels)}")


def checked_labels(labels: Sequence[str]) -> tuple[str, ...]:
    if isinstance(labels, str) or not 0 < len(labels) <= MAX_MODEL_LABELS:
        raise ValueError(f"labels must be a list of 1 to {MAX_MODEL_LABELS:,} names")
    if not all(isinstance(label, str) for label in labels):
        raise ValueError(f"labels must be strings, not {list(labels)!r}")
    if len(set(labels)) < len(labels):
        raise ValueError(f"labels must differ from each other: {', '.join(labels)}")
    return tuple(labels)
