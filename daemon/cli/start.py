"""The commands that set up and run a daemon."""

import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

import click

from gampo.daemon.cli.inputs import Inputs, file_options, take_file_options
from gampo.daemon.cli.options import INPUT_FILE, configured, located
from gampo.daemon.cli.output import counted, note, print_rows
from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.logs import Log, start_logging
from gampo.daemon.config.loading import find_config, load_config
from gampo.daemon.config.schema import Config

ROLES = ("classify", "learn")
DEMO_ROWS = 20_000
DEMO_QUERY = '(harbour OR port) AND NOT "port wine"'


@click.command
@click.option("--force", is_flag=True, help="Overwrite an existing file.")
@located
def init(config_file: Path | None, database: Path | None, force: bool) -> None:
    """Write a commented config.toml."""
    path = config_file or Path("config.toml")
    text = files("gampo.daemon.config").joinpath("config.toml").read_text(encoding="utf-8")
    if database:
        text = text.replace('path = "gampo.db"', f"path = {json.dumps(str(database), ensure_ascii=False)}")
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise GampoError(f"{path} already exists; pass --force to overwrite it") from None
    click.echo(f"Wrote {path}. Next: `gampo train FILE`, then `gampo run`.")


def _stop_signal() -> Callable[[], bool]:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    return lambda: bool(signals)


@click.command
@click.option("--role", type=click.Choice(ROLES), help="Run one role.  [default: both]")
@located
def run(config_file: Path | None, database: Path | None, role: str | None) -> None:
    """Run the daemon until SIGTERM or Ctrl-C."""
    should_stop = _stop_signal()
    config_file = find_config(config_file)
    config = load_config(config_file, database)
    start_logging(config.logging.level, config.logging.format)

    from gampo.daemon.service.supervisor import run_daemon

    try:
        run_daemon(config, [role] if role else ROLES, should_stop, config_file)
        status = 0
    except GampoError as error:
        Log(__name__).error(str(error))
        status = error.exit_status
    except Exception as error:
        # An exception's own text may quote a message, so only its kind and place are logged.
        place = "".join(traceback.format_tb(error.__traceback__))
        Log(__name__).error("stopped by a bug in gampo", error=type(error).__name__, traceback=place)
        status = 1
    if threading.active_count() > 1:
        # A client that cannot reach its broker would hold up the interpreter's own exit.
        os._exit(status)
    sys.exit(status)


@click.command
@click.option("--once", is_flag=True, help="Poll every feed now, say how each went, and stop.")
@configured
def feeds(config: Config, once: bool) -> None:
    """Poll the [feeds.NAME] into the message topic until SIGTERM or Ctrl-C, as `gampo run` also does."""
    from gampo.daemon.service.feeds import poll_once, run_feeds

    if not once:
        return run_feeds(config, _stop_signal())
    failures = 0
    for poll in poll_once(config):
        print_rows([(poll.feed.name, poll.outcome, poll.problem or counted(len(poll.rows), "new item"))])
        failures += poll.outcome == "failed"
    if failures:
        raise GampoError(f"{counted(failures, 'feed')} could not be read")
    return None


@click.command
@click.option("--data", type=INPUT_FILE, metavar="FILE", help="Your own labelled messages.")
@click.option("--query", help="What the watch looks for.  [default with --data: the rarest label]")
@file_options
@located
def demo(data: Path | None, query: str | None, **options: Any) -> None:
    """Watch the daemon learn, on a throwaway broker. Your configuration and database are left alone."""
    from gampo.daemon.demo.show import run_demo

    sample = Path(str(files("gampo.daemon.demo") / "sample.tsv"))
    inputs = Inputs([data or sample], take_file_options(Config(), options, labelled=True), "Reading")
    rows = list(islice((row for row in inputs if row.label), DEMO_ROWS + 1))
    if len(rows) > DEMO_ROWS:
        note(f"The demo uses the first {DEMO_ROWS:,} rows.")
    if len({row.label for row in rows}) < 2:
        raise GampoError("the demo needs messages with at least two different labels")
    # Leaving by an exception runs the clean-up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    run_demo(rows[:DEMO_ROWS], query or (None if data else DEMO_QUERY))
    inputs.finish()
