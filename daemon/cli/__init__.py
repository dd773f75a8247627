"""The `gampo` command. Each subcommand imports its machinery only when it runs, so help stays quick."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from gampo.daemon.cli.options import config_option, database_option
from gampo.daemon.errors import GampoError
from gampo.daemon.escaping import printable

ALLOCATIONS_PER_COLLECTION = 100_000

COMMAND_MODULES = {
    "demo": "demo",
    "init": "init",
    "run": "run",
    "train": "train",
    "classify": "classify",
    "explain": "explain",
    "evaluate": "evaluate",
    "route": "route",
    "watch": "watch",
    "send": "send",
    "feedback": "feedback",
    "tail": "tail",
    "dead-letters": "dead_letters",
    "status": "status",
    "forget": "forget",
    "refit": "refit",
    "export": "export",
    "backup": "backup",
    "republish": "republish",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        command: click.Command = import_module(f"{__name__}.{COMMAND_MODULES[cmd_name]}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gampo")
@config_option
@database_option
def gampo(**locations: object) -> None:
    """Classify a stream of messages, learn from corrections, and alert on news."""


def main() -> None:
    # Imports and batches allocate many objects and next to no cycles, and none need collecting at exit.
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # gampo multiplies no matrices, and an idle BLAS thread pool spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        gampo()
    except GampoError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename or 'output'}: {error.strerror}", GampoError.exit_status)


def _fail(message: str, status: int) -> None:
    click.echo("gampo: " + "\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(status)
