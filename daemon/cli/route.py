from pathlib import Path
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.inputs import file_options
from gampo.daemon.cli.options import classifiers_option, configured, files_argument, json_option
from gampo.daemon.cli.output import print_json, print_rows
from gampo.daemon.cli.rows import open_inputs
from gampo.daemon.reading.settings import FileOptions

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config

BATCH_ROWS = 10_000


@click.command("route")
@files_argument
@classifiers_option
@click.option("--watch", "watches", multiple=True, metavar="NAME", help="Only this watch.")
@click.option("--top", type=click.IntRange(min=1), help="Messages to show for each.  [default: all]")
@json_option
@file_options
@configured
def command(
    config: "Config",
    files: tuple[Path, ...],
    classifiers: tuple[str, ...],
    watches: tuple[str, ...],
    top: int | None,
    as_json: bool,
    file_options: FileOptions,
) -> None:
    """Rank a collection for each class and each watch, best first."""
    from gampo.daemon.cli.ranking import Ranking

    ranking = Ranking(config, classifiers, watches)
    inputs = open_inputs(config, files, file_options, "Ranking")
    for rows in inputs.batches(BATCH_ROWS, patient=True):
        ranking.add(rows)
    for places in ranking.lists(top):
        if as_json:
            print_json(places)
        else:
            print_rows(
                (p.classifier, p.label, str(p.rank), f"{p.score:.3f}", p.id, p.headline) for p in places
            )
    inputs.finish()
