from pathlib import Path

import click

from gampo.daemon.cli.inputs import Inputs, file_options
from gampo.daemon.cli.options import located
from gampo.daemon.cli.output import note
from gampo.daemon.errors import GampoError
from gampo.daemon.reading.settings import FileOptions

MAX_ROWS = 20_000
SAMPLE_QUERY = '(harbour OR port) AND NOT "port wine"'


@click.command("demo")
@click.option(
    "--data",
    type=click.Path(allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Your own labelled messages.",
)
@click.option("--query", help="What the watch looks for.  [default with --data: the rarest label]")
@file_options
@located
def command(
    data: Path | None, query: str | None, file_options: FileOptions, **unused_locations: object
) -> None:
    """Watch the daemon learn, on a throwaway broker. Your configuration and database are left alone."""
    import signal
    import sys
    from importlib.resources import files
    from itertools import islice

    from gampo.daemon.demo.show import run_demo

    sample = Path(str(files("gampo.daemon.demo") / "sample.tsv"))
    inputs = Inputs([data or sample], file_options, "Reading", labelled=True)
    rows = list(islice((row for row in inputs if row.label), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        note(f"The demo uses the first {MAX_ROWS:,} rows.")
    if len({row.label for row in rows}) < 2:
        raise GampoError("the demo needs messages with at least two different labels")
    # Leaving by an exception runs the clean-up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    run_demo(rows[:MAX_ROWS], query or (None if data else SAMPLE_QUERY))
    inputs.finish()
