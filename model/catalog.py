"""The streaming models by name. Importing this loads neither numpy nor numba."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from gampo.model.interface import Model

STREAMING_MODELS = ("adaptive", "gamma-poisson", "multinomial")
TOKENISER_VERSION = 1
MAX_LABELS = 65_535

Estimator = Literal["rational", "iterative"]
Ablation = Literal["evidence-only", "correction-only"]

DEFAULT_THRESHOLD = 0.6
# A verdict against the safe label is the costly one to get wrong.
DEFAULT_THRESHOLD_AGAINST_SAFE = 0.93

_SAFE_NAMES = re.compile(r"ham|no[nt]?[-_ ]?(spam|junk)|legit(imate)?|inbox|benign|clean|safe", re.IGNORECASE)
_UNSAFE_NAMES = re.compile(r"spam|junk|phishing|scam", re.IGNORECASE)


def default_safe_label(labels: Sequence[str]) -> str | None:
    """`ham` or a synonym; or, of two labels, the one beside `spam`, or the 0 of 0 and 1."""
    for label in labels:
        if _SAFE_NAMES.fullmatch(label):
            return label
    others = [label for label in labels if not _UNSAFE_NAMES.fullmatch(label)]
    if len(labels) == 2 and len(others) == 1:
        return others[0]
    return "0" if sorted(labels) == ["0", "1"] else None


def check_known(named: Iterable[str], labels: Collection[str]) -> None:
    for label in named:
        if label not in labels:
            raise ValueError(f"unknown label {label!r}; the labels are {', '.join(labels)}")


def _check_labels(labels: Sequence[str]) -> None:
    if isinstance(labels, str) or not 0 < len(labels) <= MAX_LABELS:
        raise ValueError(f"labels must be a list of 1 to {MAX_LABELS:,} names")
    if not all(isinstance(label, str) for label in labels):
        raise ValueError(f"labels must be strings, not {list(labels)!r}")
    if len(set(labels)) < len(labels):
        raise ValueError(f"labels must differ from each other: {', '.join(labels)}")


def new_model(
    name: str,
    labels: Sequence[str],
    *,
    thresholds: Mapping[str, float] | None = None,
    safe_label: str | None = None,
    estimator: Estimator = "rational",
    ablation: Ablation | None = None,
    min_term_frequency: int = 1,
) -> "Model":
    """An empty model.

    `estimator` is for gamma-poisson and `ablation` for adaptive. A term that fewer than `min_term_frequency`
    lessons hold is treated as unknown.
    """
    if name not in STREAMING_MODELS:
        raise ValueError(f"unknown model {name!r}; the models are {', '.join(STREAMING_MODELS)}")
    thresholds = dict(thresholds or {})
    _check_labels(labels)
    check_known([*thresholds, *([] if safe_label is None else [safe_label])], labels)
    if not all(0 <= threshold <= 1 for threshold in thresholds.values()):
        raise ValueError("thresholds are probabilities, from 0 to 1")
    if safe_label is None:
        safe_label = default_safe_label(labels)
    for label in labels:
        costly = safe_label not in (None, label)
        thresholds.setdefault(label, DEFAULT_THRESHOLD_AGAINST_SAFE if costly else DEFAULT_THRESHOLD)

    if name == "adaptive":
        from gampo.model.adaptive import AdaptiveModel

        return AdaptiveModel(labels, thresholds, safe_label, ablation, min_term_frequency)
    from gampo.model.published import PublishedModel

    return PublishedModel(
        labels, thresholds, estimator if name == "gamma-poisson" else None, min_term_frequency
    )
