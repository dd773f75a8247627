from datetime import datetime
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.changes import finish
from gampo.daemon.cli.options import configured
from gampo.daemon.cli.output import counted
from gampo.daemon.errors import UsageError

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


def _milliseconds(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else max(0, int(datetime.fromisoformat(text).timestamp() * 1000))
    except (ValueError, OverflowError):
        raise click.BadParameter("write it like 2030-05-17, 2030-05-17T14:00 or 2030-05-17T14:00Z") from None


@click.command("forget")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--hash", help="The content hash, if several messages share the ID.")
@click.option("--reporter", help="Every lesson that this reporter gave.")
@click.option(
    "--since",
    "since_ms",
    metavar="TIME",
    callback=_milliseconds,
    help="Every lesson learnt since then (local time).",
)
@click.option("--classifier", metavar="NAME", help="Only in this classifier or watch.")
@click.option("--all", "everything", is_flag=True, help="Remove --classifier altogether.")
@configured
def command(
    config: "Config",
    ids: tuple[str, ...],
    hash: str | None,
    reporter: str | None,
    since_ms: int | None,
    classifier: str | None,
    everything: bool,
) -> None:
    """Take lessons out of the model, and their text out of the database."""
    from gampo.daemon.desk import open_desk
    from gampo.daemon.learning.commands import ForgetLessons, Remove, Request
    from gampo.daemon.reading.feedback import Feedback

    if bool(ids) + (reporter is not None or since_ms is not None) + everything != 1:
        raise UsageError("say what to forget, in one way: IDs; --reporter, --since or both; or --all")
    requests: list[Request] = [Feedback(id, classifier=classifier, forget=True, hash=hash) for id in ids]
    if everything:
        if classifier is None:
            raise UsageError("--all needs --classifier")
        requests = [Remove(classifier)]
    with open_desk(config) as desk:
        desk.submit(requests or [ForgetLessons(classifier, reporter, since_ms)])
        if finish(desk):
            count = counted(desk.outcomes["forgotten"], "lesson")
            print("The learner has carried it out." if desk.store.in_cluster else f"Forgot {count}.")
