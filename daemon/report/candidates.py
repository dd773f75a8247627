"""The models that the command line asks to compare."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gampo.daemon.errors import UsageError
from gampo.model.catalog import STREAMING_MODELS
from gampo.model.methods import checked_options


class Candidate(NamedTuple):
    name: str | None  # None stands for the classifier's configured model, or else the default.
    options: dict[str, Any]

    def title(self) -> str:
        """As --model would take it."""
        options = ",".join(f"{option}={value}" for option, value in self.options.items())
        return f"{self.name}:{options}" if options else f"{self.name}"

    def or_named(self, model: str | None) -> "Candidate":
        return self._replace(name=self.name or model or STREAMING_MODELS[0])


def _parse(spec: str) -> Candidate:
    name, _, listed = (part.strip() for part in spec.partition(":"))
    options = {}
    for item in filter(str.strip, listed.split(",")):
        option, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise UsageError(f"--model {spec!r}: write each option as OPTION=VALUE")
        options[option.replace("-", "_")] = value
    try:
        return Candidate(name.lower(), checked_options(name.lower(), options))
    except ValueError as error:
        raise UsageError(f"--model: {error}") from None


def parse_candidates(specs: Sequence[str], min_term_frequencies: Sequence[int]) -> list[Candidate]:
    """Every model at every minimum term frequency, unless the model has its own."""
    candidates = [_parse(spec) for spec in specs] or [Candidate(None, {})]
    cuts = [{"min_term_frequency": frequency} for frequency in min_term_frequencies] or [{}]
    varied = (Candidate(name, cut | options) for name, options in candidates for cut in cuts)
    return list({candidate.title(): candidate for candidate in varied}.values())
