"""Runs each candidate on a dataset, and gives the results in every form."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import msgspec
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from gampo.daemon.errors import GampoError, UsageError
from gampo.daemon.escaping import printable
from gampo.daemon.report.candidates import Candidate
from gampo.daemon.report.dataset import Dataset
from gampo.daemon.report.page import Curves, render_page
from gampo.daemon.report.tables import comparison, describe, details
from gampo.daemon.report.terminal import render_text
from gampo.model.catalog import STREAMING_MODELS
from gampo.model.evaluation import EvaluationProtocol, NewMethod, Online, Summary, choose_positive, summarise
from gampo.model.evaluation.curves import calibration_curve, learning_curve, roc_curve
from gampo.model.interface import Verdict
from gampo.model.methods import new_method


def _positive_label(dataset: Dataset, wanted: str | None) -> str | None:
    if len(dataset.counts) > 2:
        if wanted is not None:
            raise UsageError(f"--positive is for two labels, and the files have {len(dataset.counts)}")
        return None
    if wanted is None:
        return choose_positive(dataset.counts, dataset.find_label(dataset.settings.safe_label))
    if found := dataset.find_label(wanted):
        return found
    raise UsageError(f"--positive {wanted!r} is not among the labels {list(dataset.counts)}")


def _maker(candidate: Candidate, dataset: Dataset) -> NewMethod:
    configured = dataset.verdict_options() if candidate.name in STREAMING_MODELS else {}
    maker = partial(new_method, str(candidate.name), list(dataset.counts), **configured | candidate.options)
    try:
        maker()
    except ValueError as error:
        raise UsageError(printable(f"--model: {error}")) from None
    return maker


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    try:
        with path.open("wb") as file:
            file.writelines(pieces)
    except OSError as error:
        raise GampoError(f"cannot write {path}: {error.strerror}") from None


class Evaluation:
    def __init__(
        self,
        dataset: Dataset,
        protocol: EvaluationProtocol,
        candidates: Sequence[Candidate],
        positive: str | None,
        *,
        with_curves: bool,
    ) -> None:
        self._dataset, self._protocol = dataset, protocol
        self._results: dict[str, Summary] = {}
        self._curves: list[Curves] = []
        self._verdicts: list[Verdict] = []
        positive = _positive_label(dataset, positive)
        named = [candidate.or_named(dataset.settings.model) for candidate in candidates]
        makers = {candidate.title(): _maker(candidate, dataset) for candidate in named}
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            for title, maker in makers.items():
                task = bar.add_task(escape(printable(title)), total=protocol.tested_count(len(dataset.ids)))
                predictions = protocol.run(maker, dataset.examples, partial(bar.advance, task))
                self._results[title] = summarise(predictions, positive)
                self._verdicts = predictions.verdicts
                if with_curves:
                    learning = learning_curve(protocol, maker, dataset.examples, predictions)
                    roc = roc_curve(predictions, positive)
                    self._curves.append(Curves(learning, roc, calibration_curve(predictions)))

    def _description(self) -> str:
        return describe(self._protocol, self._dataset.counts, self._dataset.repeats())

    def as_text(self) -> str:
        return render_text(self._description(), [comparison(self._results), *details(self._results)])

    def as_json(self) -> bytes:
        return msgspec.json.encode(
            {
                "protocol": {"name": self._protocol.name, **asdict(self._protocol)},
                "messages": len(self._dataset.examples),
                "repeats": self._dataset.repeats(),
                "labels": self._dataset.counts,
                "models": [
                    {"model": title, **msgspec.structs.asdict(summary)}
                    for title, summary in self._results.items()
                ],
            }
        )

    def write_predictions(self, path: Path) -> None:
        def line(row_id: str, truth: str, verdict: Verdict) -> bytes:
            record = {"id": row_id, **verdict._asdict(), "truth": truth}
            if verdict.reason is None:
                del record["reason"]
            return msgspec.json.encode(record) + b"\n"

        truths = (example.label for example in self._dataset.examples)
        _write(path, map(line, self._dataset.ids, truths, self._verdicts))

    def write_page(self, path: Path) -> None:
        online = isinstance(self._protocol, Online)
        _write(path, [render_page(self._description(), self._results, self._curves, online=online).encode()])
