from pathlib import Path
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.inputs import file_options
from gampo.daemon.cli.options import classifiers_option, configured, json_option
from gampo.daemon.cli.output import print_json, print_table
from gampo.daemon.cli.rows import open_inputs
from gampo.daemon.errors import GampoError, UsageError
from gampo.daemon.escaping import printable
from gampo.daemon.reading.settings import FileOptions

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config
    from gampo.model.interface import Explanation


@click.command("explain")
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True, path_type=Path), metavar="[FILE]...")
@click.option("--text", help="Explain this text instead of files.")
@click.option(
    "--top", type=click.IntRange(min=0), default=15, show_default=True, help="Terms to show; 0 for all."
)
@classifiers_option
@json_option
@file_options
@configured
def command(
    config: "Config",
    files: tuple[Path, ...],
    text: str | None,
    top: int,
    classifiers: tuple[str, ...],
    as_json: bool,
    file_options: FileOptions,
) -> None:
    """Show the terms that decide each verdict. Their weights and the rest add up to its score."""
    from gampo.daemon.cli.loading import load_models
    from gampo.daemon.reading.types import Row
    from gampo.model.document import Document

    if bool(files) == (text is not None):
        raise UsageError("give either files or --text")
    models = load_models(config, classifiers)
    inputs = open_inputs(config, files, file_options, "Explaining")
    for row in inputs if text is None else [Row("text", Document(text))]:
        for name, model in models.items():
            if model is None:
                raise GampoError(f"{name} has no lessons yet: run `gampo train FILE`")
            explanation = model.explain(row.document, top or None)
            if as_json:
                fields = explanation._asdict()
                print_json([{"id": row.id, "classifier": name, **fields.pop("verdict")._asdict(), **fields}])
            else:
                _print(f"{row.id}, by {name}", explanation)
    inputs.finish()


def _print(title: str, explanation: "Explanation") -> None:
    verdict = explanation.verdict
    if verdict.label is None:
        print(printable(f"{title}: no verdict, because {verdict.reason}"))
        return
    doubt = ", unsure" if verdict.unsure else ""
    print(
        printable(f"{title}: {verdict.label} over {explanation.runner_up} ({verdict.probability:.1%}{doubt})")
    )
    weights = [*explanation.terms, ("(everything else)", explanation.rest), ("(score)", verdict.score)]
    print_table([("", f"{weight:+.4f}", term) for term, weight in weights])
