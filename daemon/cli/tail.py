from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.options import configured, json_option
from gampo.daemon.cli.output import note, print_json, print_rows, verdict_cells
from gampo.daemon.errors import GampoError

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config
    from gampo.daemon.records import Record


@click.command("tail")
@click.argument("stream", type=click.Choice(["verdicts", "alerts"]), default="verdicts")
@click.option("--from-start", is_flag=True, help="Begin with the oldest record, not the next one.")
@click.option("--no-follow", is_flag=True, help="Print what is there, from the start, and stop.")
@click.option("-n", "--count", type=click.IntRange(min=1), help="Stop after this many.")
@json_option
@configured
def command(
    config: "Config", stream: str, from_start: bool, no_follow: bool, count: int | None, as_json: bool
) -> None:
    """Print verdicts or alerts as they come, until Ctrl-C."""
    from itertools import islice

    from gampo.daemon.broker.cluster import Cluster
    from gampo.daemon.broker.reader import follow, read_range

    topic = getattr(config.topics, stream)
    with Cluster(config.kafka) as cluster, suppress(KeyboardInterrupt):
        partitions = cluster.partitions([topic])
        if not partitions:
            raise GampoError(f"there is no topic {topic} yet; `gampo run` creates it")
        ends = cluster.ends(partitions)
        starts = cluster.starts(partitions) if from_start or no_follow else ends
        source = (
            read_range(config.kafka, starts, ends) if no_follow else follow(config.kafka, cluster, starts)
        )
        with closing(source) as records:
            for record in islice(records, count):
                _print(record, stream, as_json)


def _print(record: "Record", stream: str, as_json: bool) -> None:
    import msgspec

    from gampo.daemon.records import Alert, VerdictRecord

    try:
        item = msgspec.json.decode(record.value or b"", type=Alert if stream == "alerts" else VerdictRecord)
    except (msgspec.DecodeError, UnicodeError) as error:
        note(f"{record.source}: not one of gampo's {stream}: {error}")
        return
    if as_json:
        print_json([item])
    elif isinstance(item, Alert):
        print_rows([(item.watch, item.id, f"{item.score:.3f}", item.headline, item.reason)])
    else:
        print_rows(
            [
                (
                    item.id,
                    item.classifier,
                    *verdict_cells(item.label, item.probability, item.unsure, item.reason),
                )
            ]
        )
