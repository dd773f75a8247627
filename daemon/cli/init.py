from importlib.resources import files
from pathlib import Path

import click

from gampo.daemon.cli.options import located
from gampo.daemon.errors import GampoError


@click.command("init")
@click.option("--force", is_flag=True, help="Overwrite an existing file.")
@located
def command(config_file: Path | None, database: Path | None, force: bool) -> None:
    """Write a commented config.toml."""
    import json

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
