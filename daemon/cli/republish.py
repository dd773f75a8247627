from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.options import configured

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.command("republish")
@configured
def command(config: "Config") -> None:
    """Take a database out of its cluster, so that the next `gampo run` submits its lessons afresh."""
    from gampo.daemon.state.database import Database
    from gampo.daemon.state.index import Index

    with Database(config.store.path) as database:
        database.claim()
        with database.transaction():
            Index(database, config.limits).clear()
            database.set(in_cluster=0, log_offset=None)
    print(
        f"{config.store.path} is standalone again. `gampo run` submits its lessons to the cluster it finds."
    )
