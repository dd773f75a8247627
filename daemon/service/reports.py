"""Reads the records of the feedback topic."""

from collections.abc import Iterator, Sequence

from gampo.daemon.config.schema import Config
from gampo.daemon.errors import Refusal
from gampo.daemon.learning.commands import decode_command
from gampo.daemon.learning.plan import Report
from gampo.daemon.reading.feedback import read_feedback
from gampo.daemon.records import COMMAND_HEADER, Record


def read_reports(records: Sequence[Record], config: Config) -> Iterator[Report]:
    """None for a tombstone, and several for a report that forwards several mails."""
    formats = list(config.messages.values())
    for record in records:
        try:
            if record.fault:
                raise Refusal(*record.fault)
            if record.value is None:
                continue
            if command_format := record.header(COMMAND_HEADER):
                yield Report(decode_command(record.value, command_format), record)
            else:
                yield from [Report(feedback, record) for feedback in read_feedback(record.value, formats)]
        except Refusal as refusal:
            yield Report(refusal, record)
