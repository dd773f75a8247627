from pathlib import Path
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.options import configured
from gampo.daemon.cli.output import spinner
from gampo.daemon.errors import GampoError

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@configured
def command(config: "Config", file: Path) -> None:
    """Copy the database to a new FILE. The daemon can keep running."""
    from gampo.daemon.state.database import Database

    if file.exists():
        raise GampoError(f"{file} already exists; name a new file")
    with Database(config.store.path) as database, spinner("Copying"):
        database.back_up(file)
    print(f"Wrote {file}.")
