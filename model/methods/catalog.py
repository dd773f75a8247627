"""Every method by name, with the options that it takes. Importing this loads neither numpy nor numba."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from gampo.model.catalog import STREAMING_MODELS, new_model

if TYPE_CHECKING:
    from gampo.model.interface import Method

_Count = Annotated[int, msgspec.Meta(ge=1)]
_OPTION_TYPES: dict[str, Any] = {
    "min_term_frequency": _Count,
    "thresholds": dict[str, float] | None,
    "safe_label": str | None,
    "estimator": Literal["rational", "iterative"],
    "ablation": Literal["evidence-only", "correction-only"] | None,
    "vocabulary": Literal["paper", "single", "all"],
    "selection": Literal["all", "top", "majority"],
    "top": _Count,
    "mass": Annotated[float, msgspec.Meta(gt=0, le=1)],
}
_STREAMING = ("min_term_frequency", "thresholds", "safe_label")
_BATCH = ("min_term_frequency", "vocabulary")
_SELECTING = (*_BATCH, "selection", "top", "mass")

METHOD_OPTIONS = {
    "adaptive": (*_STREAMING, "ablation"),
    "gamma-poisson": (*_STREAMING, "estimator"),
    "multinomial": _STREAMING,
    "dirichlet-multinomial": _BATCH,
    "beta-binomial": _BATCH,
    "svm": _BATCH,
    "tfidf": _SELECTING,
    "cosine": _SELECTING,
    "smart": _SELECTING,
    "term-sets": _SELECTING,
}
_BATCH_CLASSES = {
    "dirichlet-multinomial": ("dirichlet_multinomial", "DirichletMultinomial"),
    "beta-binomial": ("beta_binomial", "BetaBinomial"),
    "svm": ("svm", "LinearSvm"),
    "tfidf": ("distinguishing", "TfIdf"),
    "cosine": ("distinguishing", "Cosine"),
    "smart": ("distinguishing", "Smart"),
    "term-sets": ("distinguishing", "TermSets"),
}


def checked_options(name: str, options: Mapping[str, object]) -> dict[str, Any]:
    """The options as the types that the method takes; numbers may be given as text."""
    if name not in METHOD_OPTIONS:
        raise ValueError(f"unknown model {name!r}; the models are {', '.join(METHOD_OPTIONS)}")
    checked = {}
    for option, value in options.items():
        if option not in METHOD_OPTIONS[name]:
            raise ValueError(f"{name} has no option {option!r}; it has {', '.join(METHOD_OPTIONS[name])}")
        try:
            checked[option] = msgspec.convert(value, _OPTION_TYPES[option], strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"{option} cannot be {value!r}: {_expectation(option, error)}") from None
    for option, selection in {"top": "top", "mass": "majority"}.items():
        if option in checked and checked.setdefault("selection", selection) != selection:
            raise ValueError(f"{option} goes with selection={selection}, not {checked['selection']}")
    return checked


def _expectation(option: str, error: msgspec.ValidationError) -> str:
    wanted = msgspec.inspect.type_info(_OPTION_TYPES[option])
    for alternative in getattr(wanted, "types", [wanted]):
        if isinstance(alternative, msgspec.inspect.LiteralType):
            return f"choose from {', '.join(map(str, alternative.values))}"
    return str(error)


def new_method(name: str, labels: Sequence[str], **options: object) -> "Method":
    """An untaught method. `METHOD_OPTIONS` has the names, and for each the options that it takes."""
    checked = checked_options(name, options)
    if name in STREAMING_MODELS:
        return new_model(name, labels, **checked)
    if isinstance(labels, str) or len(set(labels)) < len(labels):
        raise ValueError("labels must be a list of different names")
    module, class_name = _BATCH_CLASSES[name]
    method: Method = getattr(import_module(f"gampo.model.methods.{module}"), class_name)(labels, **checked)
    return method
