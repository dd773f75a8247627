import os
import signal
import sys
import threading
import traceback
from pathlib import Path

import click

from gampo.daemon.cli.options import located
from gampo.daemon.errors import GampoError

ROLES = ("classify", "learn")


@click.command("run")
@click.option("--role", type=click.Choice(ROLES), help="Run one role.  [default: both]")
@located
def command(config_file: Path | None, database: Path | None, role: str | None) -> None:
    """Run the daemon until SIGTERM or Ctrl-C."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))

    from gampo.daemon.config.loading import find_config, load_config
    from gampo.daemon.logs import Log, start_logging

    config_file = find_config(config_file)
    config = load_config(config_file, database)
    start_logging(config.logging)

    from gampo.daemon.service.supervisor import run_daemon

    try:
        run_daemon(
            config,
            [role] if role else ROLES,
            lambda: bool(signals),
            config_file,
            lambda: load_config(config_file),
        )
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
