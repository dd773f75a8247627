from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.options import configured, json_option
from gampo.daemon.cli.output import note, print_json, print_rows
from gampo.daemon.errors import GampoError

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.group("dead-letters")
def command() -> None:
    """Inspect and replay the records that could not be used."""


@command.command("list")
@click.option("--reason", metavar="CODE", help="Only those with this code, such as unknown_label.")
@json_option
@configured
def list_letters(config: "Config", reason: str | None, as_json: bool) -> None:
    """Print each dead letter's source and reason; with --json, its key and value too."""
    from gampo.daemon.broker.cluster import Cluster
    from gampo.daemon.broker.dead_letters import DeadLetters

    with Cluster(config.kafka) as cluster:
        letter = None
        for letter in DeadLetters(config, cluster).read(reason):
            if as_json:
                fields = {"source": letter.source, "code": letter.code, "reason": letter.reason}
                key, value = (
                    data and data.decode(errors="backslashreplace")
                    for data in (letter.record.key, letter.record.value)
                )
                print_json([fields | {"truncated": letter.is_truncated, "key": key, "value": value}])
            else:
                print_rows([(letter.source, letter.reason)])
    if letter is None:
        note("There are no such dead letters." if reason else "There are no dead letters.")


@command.command("replay")
@click.option(
    "--reason", metavar="CODE", required=True, help="The code of those to replay, such as unknown_label."
)
@click.option("--again", is_flag=True, help="Include those that have been replayed before.")
@configured
def replay(config: "Config", reason: str, again: bool) -> None:
    """Put dead letters back on their topics, once their cause is mended. Replayed feedback counts as new."""
    from gampo.daemon.broker.cluster import Cluster
    from gampo.daemon.broker.dead_letters import DeadLetters

    with Cluster(config.kafka) as cluster:
        tally = DeadLetters(config, cluster).replay(reason, again)
    if not tally:
        raise GampoError(f"no dead letter has the code {reason}; see `gampo dead-letters list`")
    print(", ".join(f"{count:,} {what}" for what, count in tally.items()) + ".")
    if tally["cannot be replayed"]:
        raise GampoError("some dead letters do not hold their whole record; resend those from their source")
