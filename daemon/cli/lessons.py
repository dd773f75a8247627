"""The commands that change or export lessons."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import msgspec

from gampo.daemon.cli.inputs import Inputs, reads_files
from gampo.daemon.cli.options import configured, files_argument, milliseconds
from gampo.daemon.cli.output import conclude, counted, note, spinner
from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.files import whole_or_not_at_all
from gampo.daemon.common.terminal import print_table, printable
from gampo.daemon.config.schema import Config
from gampo.model.catalog import STREAMING_MODELS

names_option = click.option(
    "--classifier",
    "names",
    multiple=True,
    metavar="NAME",
    help="A classifier or a watch.  [default: all classifiers]",
)


@click.command
@files_argument
@click.option(
    "--classifier", metavar="NAME", help="The classifier or watch to teach.  [default: the one that fits]"
)
@click.option("--reporter", metavar="NAME", help="Who says so. The rows are then reports, not a sample.")
@reads_files("Training", labelled=True)
def train(config: Config, inputs: Inputs, classifier: str | None, reporter: str | None) -> None:
    """Learn labelled files. Training the same rows again changes nothing."""
    from gampo.daemon.operations.sink import open_sink
    from gampo.daemon.operations.training import Training
    from gampo.daemon.state.generations import REHEARSAL_LESSONS

    with open_sink(config, create=True, warn=note) as (store, sink):
        training = Training(config, store, classifier, reporter, inputs.reject)
        for rows in inputs.batches(REHEARSAL_LESSONS, patient=True):
            sink.submit(training.requests(rows))
        if not training.counts:
            inputs.finish()
            raise GampoError("there were no rows to learn")
        print_table(
            ("classifier", "label", "rows"), [(*key, f"{n:,}") for key, n in sorted(training.counts.items())]
        )
        with spinner("Waiting for the learner"):
            receipt = sink.finish()
    outcomes = ", ".join(
        f"{count:,} {outcome}" for outcome, count in (receipt.outcomes or {}).items() if count
    )
    conclude(receipt, f"{counted(training.counts.total(), 'row')}: {outcomes or 'taken by the cluster'}.")
    for name, count in receipt.expired.items():
        note(f"The oldest {counted(count, 'lesson')} of {name} expired to keep within [limits].")
    inputs.finish()


@click.command
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--hash", help="The content hash, if several messages share the ID.")
@click.option("--reporter", help="Every report that this reporter gave.")
@click.option("--user", help="Every report on this user's behalf.")
@click.option(
    "--since",
    "since_ms",
    metavar="TIME",
    callback=milliseconds,
    help="Every report since then (local time).",
)
@click.option("--classifier", metavar="NAME", help="Only in this classifier or watch.")
@click.option("--all", "everything", is_flag=True, help="Remove --classifier altogether.")
@click.option("--dry-run", is_flag=True, help="Only say how many lessons would go.")
@click.option("--yes", is_flag=True, help="Do not ask, however many lessons go.")
@configured
def forget(
    config: Config,
    ids: tuple[str, ...],
    hash: str | None,
    everything: bool,
    dry_run: bool,
    yes: bool,
    **selection: Any,
) -> None:
    """Take lessons out of the model, and their text out of the database."""
    from gampo.daemon.learning.commands import ForgetLessons
    from gampo.daemon.operations.forgetting import Forgetting

    forgetting = Forgetting(config, ids, hash, ForgetLessons(**selection), everything)
    losses = ", ".join(map(str, forgetting.losses)) or "no lesson"
    if dry_run:
        print(printable(f"That would forget {losses}."))
        return
    if forgetting.needs_confirming and not yes:
        if not sys.stdin.isatty():
            raise GampoError(f"that would forget {losses}; if you mean it, pass --yes")
        yes = click.confirm(printable(f"Forget {losses}?"), abort=True, err=True)
    with spinner("Forgetting"):
        receipt = forgetting.carry_out(yes)
    count = counted(receipt.outcomes["forgotten"] if receipt.outcomes else 0, "lesson")
    conclude(
        receipt, f"Forgot {count}.", f"The learner has carried it out. In this database, that was {losses}."
    )


@click.command
@names_option
@click.option(
    "--model", type=click.Choice(STREAMING_MODELS), help="[default: the configured or current model]"
)
@configured
def refit(config: Config, names: tuple[str, ...], model: str | None) -> None:
    """Rebuild models from their stored lessons. A running daemon goes on serving and learning meanwhile."""
    from gampo.daemon.operations import lessons

    with spinner("Refitting"):
        receipt, refits = lessons.refit(config, names, model)
    models = ", ".join(f"{refit.classifier} as {refit.model}" for refit in refits)
    conclude(receipt, f"Refitted {models}.", f"Refitting {models}; `gampo status` says when it is done.")


@click.command
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@names_option
@configured
def export(config: Config, file: Path, names: tuple[str, ...]) -> None:
    """Write the lessons as JSON Lines that `gampo train` reads back, to a new FILE or standard output."""
    from gampo.daemon.operations.lessons import exported_rows
    from gampo.daemon.state.store import open_store

    with open_store(config.store.path) as store:
        rows = exported_rows(store, names)
        with ExitStack() as stack:
            output = sys.stdout.buffer
            if str(file) != "-":
                output = stack.enter_context(stack.enter_context(whole_or_not_at_all(file)).open("wb"))
            count = sum(bool(output.write(msgspec.json.encode(row) + b"\n")) for row in rows)
    note(f"Exported {counted(count, 'lesson')}.")
