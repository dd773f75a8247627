from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.changes import finish
from gampo.daemon.cli.options import classifiers_option, configured
from gampo.daemon.cli.output import spinner
from gampo.daemon.errors import GampoError, require_known
from gampo.model.catalog import STREAMING_MODELS

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.command("refit")
@classifiers_option
@click.option(
    "--model", type=click.Choice(STREAMING_MODELS), help="[default: the configured or current model]"
)
@configured
def command(config: "Config", classifiers: tuple[str, ...], model: str | None) -> None:
    """Rebuild models from their stored lessons. A running daemon goes on serving and learning meanwhile."""
    from gampo.daemon.desk import open_desk
    from gampo.daemon.learning.commands import StartRefit
    from gampo.daemon.state.entries import ClassifierEntry

    with open_desk(config) as desk:
        current = {entry.name: entry.generation.model for entry in desk.store.entries(ClassifierEntry)}
        require_known("classifier", classifiers, current)
        if not current:
            raise GampoError(f"{config.store.path} has no classifier yet: run `gampo train FILE`")
        refits = [
            StartRefit(name, model or config.classifier(name).model or current[name])
            for name in classifiers or current
        ]
        with spinner("Refitting"):
            desk.submit(refits)
        if finish(desk):
            for refit in refits:
                if desk.store.in_cluster:
                    print(
                        f"Refitting {refit.classifier} as {refit.model}; `gampo status` says when it is done."
                    )
                else:
                    print(f"Refitted {refit.classifier} as {refit.model}.")
