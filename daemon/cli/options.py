"""Options that every command shares."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

from gampo.daemon.common.clock import system_clock
from gampo.daemon.config.loading import find_config, load_config

Decorated = Callable[..., None]
INPUT_FILE = click.Path(allow_dash=True, path_type=Path)

config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="GAMPO_CONFIG",
    help="Settings file.  [default: ./config.toml if it exists]",
)
database_option = click.option(
    "--db",
    "database",
    type=click.Path(dir_okay=False, path_type=Path),
    help="SQLite file.  [default: store.path, gampo.db]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
classifiers_option = click.option(
    "--classifier", "classifiers", multiple=True, metavar="NAME", help="Only this classifier.  [default: all]"
)
files_argument = click.argument("files", nargs=-1, required=True, type=INPUT_FILE, metavar="FILE...")


_AGE = re.compile(r"(\d{1,6}) ?([smhd])")
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def milliseconds(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    """Of a time, or of an age such as 2h."""
    if age := _AGE.fullmatch(text or ""):
        return max(0, system_clock() - 1000 * int(age[1]) * _UNITS_S[age[2]])
    try:
        return None if text is None else max(0, int(datetime.fromisoformat(text).timestamp() * 1000))
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "write it like 2030-05-17, 2030-05-17T14:00, 2030-05-17T14:00Z or 2h"
        ) from None


def option_group(*options: Callable[[Decorated], Decorated]) -> Callable[[Decorated], Decorated]:
    """One decorator for them all, in the order that --help shows."""
    return lambda function: reduce(lambda decorated, option: option(decorated), reversed(options), function)


def located(function: Decorated) -> Decorated:
    """Adds --config and --db, which may also come before the subcommand."""

    @wraps(function)
    def with_locations(config_file: Path | None, database: Path | None, **arguments: Any) -> None:
        context: click.Context | None = click.get_current_context()
        while context and (context := context.parent):
            config_file = config_file or context.params.get("config_file")
            database = database or context.params.get("database")
        function(config_file=config_file, database=database, **arguments)

    return config_option(database_option(with_locations))


def configured(function: Decorated) -> Decorated:
    """Adds --config and --db, and passes the `config` that they lead to."""

    @wraps(function)
    def with_config(config_file: Path | None, database: Path | None, **arguments: Any) -> None:
        from gampo.daemon.common.logs import start_logging

        config = load_config(find_config(config_file), database)
        # A command ends in one message that names the cause; a client's attempts would bury it.
        start_logging(
            config.logging.level, config.logging.format, with_libraries=config.logging.level == "debug"
        )
        function(config=config, **arguments)

    return located(with_config)
