from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.changes import QUEUED, fail_on
from gampo.daemon.cli.options import configured
from gampo.daemon.cli.output import note
from gampo.daemon.errors import Refusal, UsageError

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.command("feedback")
@click.argument("id")
@click.argument("label", required=False)
@click.option("--forget", is_flag=True, help="Take the message's lesson out, instead of giving a LABEL.")
@click.option("--classifier", metavar="NAME", help="The classifier or watch, if the label fits several.")
@click.option("--text", help="The message itself, if Kafka no longer has it.")
@click.option("--hash", help="The verdict's hash, if several messages share the id.")
@click.option("--reporter", help="Who says so.")
@click.option("--sampled", is_flag=True, help="The message was not picked because its verdict was wrong.")
@click.option("--wait", is_flag=True, help="Wait for the learner, and fail if it refuses.")
@configured
def command(config: "Config", wait: bool, **fields: str | bool | None) -> None:
    """Put one correction on the feedback topic: `gampo feedback m1 spam`."""
    import json

    from gampo.daemon.broker.cluster import Cluster
    from gampo.daemon.broker.submitter import Submitter
    from gampo.daemon.reading.feedback import read_feedback

    if bool(fields["label"]) == fields["forget"]:
        raise UsageError("give either a LABEL or --forget")
    try:
        feedback = read_feedback(json.dumps(fields).encode())
    except Refusal as refusal:
        raise UsageError(refusal.detail) from None
    with Cluster(config.kafka) as cluster:
        submitter = Submitter(config, cluster)
        if wait:
            submitter.watch_for_refusals()
        submitter.send(feedback)
        if not wait:
            print(f"Sent to {config.topics.feedback}.")
        elif submitter.wait_while_progressing():
            fail_on(submitter.refusals())
            print("The learner has taken it.")
        else:
            note(QUEUED)
