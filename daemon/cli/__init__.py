"""The `gampo` command. Each subcommand imports its machinery only when it runs, so help stays quick."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import cast

import click

from gampo.daemon.cli.options import config_option, database_option
from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.terminal import printable

ALLOCATIONS_PER_COLLECTION = 100_000

# In the order of `gampo --help`, with the module of each.
COMMANDS = {
    **dict.fromkeys(["demo", "init", "run", "feeds"], "start"),
    **dict.fromkeys(["train", "forget", "refit", "export"], "lessons"),
    **dict.fromkeys(["classify", "explain", "route"], "verdicts"),
    "evaluate": "evaluate",
    "watch": "watch",
    **dict.fromkeys(["send", "feedback", "tail", "dead-letters"], "topics"),
    **dict.fromkeys(["status", "backup", "republish"], "database"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        return cast(click.Command, getattr(module, cmd_name.replace("-", "_")))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gampo")
@config_option
@database_option
def gampo(**locations: object) -> None:
    """Classify a stream of messages, learn from corrections, and alert on news."""


def _speak_utf8() -> None:
    """In an ASCII locale, Python would garble other letters in arguments, and refuse to print them."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def main() -> None:
    # Imports and batches allocate many objects and next to no cycles, and none need collecting at exit.
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # gampo multiplies no matrices, and an idle BLAS thread pool spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _speak_utf8()
    try:
        gampo()
    except (GampoError, OSError) as error:
        cause = (
            f"{error.filename or 'output'}: {error.strerror}" if isinstance(error, OSError) else str(error)
        )
        click.echo("gampo: " + "\n".join(map(printable, cause.split("\n"))), err=True)
        sys.exit(getattr(error, "exit_status", GampoError.exit_status))
