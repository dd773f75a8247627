"""The commands that write to and read from topics."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import click

from gampo.daemon.cli.inputs import Inputs, reads_files
from gampo.daemon.cli.options import configured, files_argument, json_option, milliseconds
from gampo.daemon.cli.output import (
    conclude,
    counted,
    note,
    print_json,
    print_rows,
    verdict_cells,
)
from gampo.daemon.common.errors import GampoError, InvalidRecord, UsageError
from gampo.daemon.common.records import Alert, Record, VerdictRecord
from gampo.daemon.config.schema import Config

SENT_ROWS = 5000


@click.command
@files_argument
@click.option("--topic", help="One of topics.messages.  [default: the first]")
@reads_files("Sending")
def send(config: Config, inputs: Inputs, topic: str | None) -> None:
    """Put messages on the message topic. Their labels stay behind."""
    from gampo.daemon.operations.topics import send_messages

    topic = topic or config.topics.messages[0]
    sent = send_messages(config, topic, inputs.batches(SENT_ROWS), inputs.reject)
    print(f"Sent {counted(sent, 'message')} to {topic}.")
    inputs.finish()


@click.command
@click.argument("id")
@click.argument("label", required=False)
@click.option("--forget", is_flag=True, help="Take the message's lesson out, instead of giving a LABEL.")
@click.option("--classifier", metavar="NAME", help="The classifier or watch, if the label fits several.")
@click.option("--text", help="The message itself, if Kafka no longer has it.")
@click.option("--hash", help="The verdict's hash, if several messages share the id.")
@click.option("--reporter", help="Who says so.")
@click.option("--user", help="On whose behalf, or * for everyone.  [default: the message's user]")
@click.option("--sampled", is_flag=True, help="The message was not picked because its verdict was wrong.")
@click.option("--wait", is_flag=True, help="Wait for the learner, and fail if it refuses.")
@configured
def feedback(config: Config, wait: bool, **fields: str | bool | None) -> None:
    """Put one correction on the feedback topic: `gampo feedback m1 spam`."""
    from gampo.daemon.operations.topics import send_feedback

    if bool(fields["label"]) == fields["forget"]:
        raise UsageError("give either a LABEL or --forget")
    if receipt := send_feedback(config, json.dumps(fields).encode(), wait):
        waiting = (
            "No message has that id yet, so the feedback is waiting for it, up to limits.feedback_wait_s."
        )
        conclude(receipt, waiting if receipt.is_waiting else "The learner has taken it.")
    else:
        print(f"Sent to {config.topics.feedback}.")


@click.command
@click.argument("stream", type=click.Choice(["verdicts", "alerts"]), required=False)
@click.option("--from-start", is_flag=True, help="Begin with the oldest record, not the next one.")
@click.option("--no-follow", is_flag=True, help="Print what is there, from the start, and stop.")
@click.option("-n", "--count", type=click.IntRange(min=1), help="Stop after this many.")
@click.option("--watch", "watches", multiple=True, metavar="NAME", help="Only the alerts of this watch.")
@click.option("--since", metavar="TIME", callback=milliseconds, help="Begin at this local time, or 2h ago.")
@click.option(
    "--until", metavar="TIME", callback=milliseconds, help="Print what is there up to then, and stop."
)
@json_option
@configured
def tail(
    config: Config,
    stream: str | None,
    from_start: bool,
    no_follow: bool,
    count: int | None,
    watches: tuple[str, ...],
    since: int | None,
    until: int | None,
    as_json: bool,
) -> None:
    """Print verdicts or alerts as they come, until Ctrl-C."""
    from gampo.daemon.operations import topics

    if watches and stream == "verdicts":
        raise UsageError("--watch is for alerts")
    stream = stream or ("alerts" if watches else "verdicts")
    if unknown := watches and topics.unknown_watches(config, watches):
        note(f"{config.store.path} has no watch named {', '.join(unknown)}.")
    since = 0 if from_start and since is None else since
    records = topics.tail(
        config, getattr(config.topics, stream), since, until, not no_follow and until is None
    )
    with suppress(KeyboardInterrupt), closing(records):
        decoded = _decoded(records, Alert if stream == "alerts" else VerdictRecord)
        for each in islice((it for it in decoded if not watches or it.watch in watches), count):
            if as_json:
                print_json([each])
            else:
                print_rows(_alert_rows(each) if stream == "alerts" else [verdict_cells(each)])


def _decoded(records: Iterable[Record], kind: type[Any]) -> Iterator[Any]:
    for record in records:
        try:
            yield record.decoded(kind, "bad_json")
        except InvalidRecord as refusal:
            note(f"{record.source}: {refusal.detail}")


def _alert_rows(alert: Alert) -> Iterator[Sequence[str]]:
    """A summary or a digest has a row for each of its stories."""
    for it in alert.each_story():
        notes = [
            it.reason,
            it.follows and f"follows {it.follows}",
            f"in a {alert.kind}" if alert.stories else None,
        ]
        story = [it.watch, it.id, f"{it.score:.3f}", it.headline, "; ".join(filter(None, notes))]
        origin = [it.outlet or "", it.published or "", it.url or ""]
        yield story + origin if any(origin) else story


@click.group("dead-letters")
def dead_letters() -> None:
    """Inspect and replay the records that could not be used."""


@dead_letters.command("list")
@click.option("--reason", metavar="CODE", help="Only those with this code, such as unknown_label.")
@json_option
@configured
def list_letters(config: Config, reason: str | None, as_json: bool) -> None:
    """Print each dead letter's source and reason; with --json, its key and value too."""
    from gampo.daemon.operations.dead_letters import read_dead_letters

    letter = None
    for letter in read_dead_letters(config, reason):
        print_json([letter.as_json()]) if as_json else print_rows([(letter.source, letter.reason)])
    if letter is None:
        note("There are no such dead letters." if reason else "There are no dead letters.")


@dead_letters.command("replay")
@click.option(
    "--reason", metavar="CODE", required=True, help="The code of those to replay, such as unknown_label."
)
@click.option("--again", is_flag=True, help="Include those that have been replayed before.")
@configured
def replay(config: Config, reason: str, again: bool) -> None:
    """Put dead letters back on their topics, once their cause is mended. Replayed feedback counts as new."""
    from gampo.daemon.operations.dead_letters import replay_dead_letters

    tally = replay_dead_letters(config, reason, again)
    if not tally:
        raise GampoError(f"no dead letter has the code {reason}; see `gampo dead-letters list`")
    print(", ".join(f"{count:,} {what}" for what, count in tally.items()) + ".")
    if tally["cannot be replayed"]:
        raise GampoError("some dead letters do not hold their whole record; resend those from their source")
