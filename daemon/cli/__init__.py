"""The `gampo` command. Each subcommand imports its machinery only when it runs, so help stays quick."""

import sys
from importlib import import_module

import click

from gampo.daemon.errors import GampoError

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
    "status": "status",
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
def gampo() -> None:
    """Classify a stream of messages, learn from corrections, and alert on news."""


def main() -> None:
    try:
        gampo()
    except GampoError as error:
        click.echo(f"gampo: {error}", err=True)
        sys.exit(error.exit_status)
