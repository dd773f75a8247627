from pathlib import Path
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.changes import finish
from gampo.daemon.cli.inputs import file_options
from gampo.daemon.cli.options import configured, files_argument
from gampo.daemon.cli.output import counted, note, print_table
from gampo.daemon.cli.rows import open_inputs
from gampo.daemon.errors import GampoError
from gampo.daemon.reading.settings import FileOptions

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.command("train")
@files_argument
@click.option(
    "--classifier", metavar="NAME", help="The classifier or watch to teach.  [default: the one that fits]"
)
@file_options
@configured
def command(
    config: "Config", files: tuple[Path, ...], classifier: str | None, file_options: FileOptions
) -> None:
    """Learn labelled files. Training the same rows again changes nothing."""
    from gampo.daemon.desk import open_desk
    from gampo.daemon.learning.plan import REHEARSAL_LESSONS
    from gampo.daemon.training import Training

    inputs = open_inputs(config, files, file_options, "Training", labelled=True)
    with open_desk(config, create=True) as desk:
        training = Training(config, desk.store, classifier, inputs.reject)
        for rows in inputs.batches(REHEARSAL_LESSONS, patient=True):
            desk.submit(training.requests(rows))
        if training.counts:
            counts = [(name, label, f"{count:,}") for (name, label), count in sorted(training.counts.items())]
            print_table([("classifier", "label", "rows"), *counts])
            if finish(desk):
                outcomes = ", ".join(
                    f"{count:,} {outcome}" for outcome, count in desk.outcomes.items() if count
                )
                print(f"{counted(training.counts.total(), 'row')}: {outcomes or 'taken by the cluster'}.")
        if desk.outcomes["expired"]:
            note(
                "The oldest lessons expired to keep within [limits]; raise lessons or model_mb to keep more."
            )
    inputs.finish()
    if not training.counts:
        raise GampoError("there were no rows to learn")
