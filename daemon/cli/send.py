from pathlib import Path
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.inputs import file_options
from gampo.daemon.cli.options import configured, files_argument
from gampo.daemon.cli.output import counted
from gampo.daemon.cli.rows import open_inputs
from gampo.daemon.errors import Refusal, UsageError
from gampo.daemon.reading.settings import FileOptions

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


@click.command("send")
@files_argument
@click.option("--topic", help="One of topics.messages.  [default: the first]")
@file_options
@configured
def command(config: "Config", files: tuple[Path, ...], topic: str | None, file_options: FileOptions) -> None:
    """Put messages on the message topic. Their labels stay behind."""
    from contextlib import closing

    from gampo.daemon.broker.cluster import Cluster
    from gampo.daemon.broker.python_client import PythonProducer
    from gampo.daemon.broker.submitter import WRITE_RECORDS
    from gampo.daemon.broker.topics import create_missing
    from gampo.daemon.reading.sending import encode_message
    from gampo.daemon.records import MAX_RECORD_BYTES, Output

    topic = topic or config.topics.messages[0]
    if topic not in config.topics.messages:
        raise UsageError(
            f"the daemon does not read {topic}; topics.messages has: {', '.join(config.topics.messages)}"
        )
    with Cluster(config.kafka) as cluster:
        create_missing(cluster, config.topics, (topic,))
    inputs = open_inputs(config, files, file_options, "Sending")
    topic_format, sent = config.topic_format(topic), 0
    with closing(PythonProducer(config.kafka)) as producer:
        for rows in inputs.batches(WRITE_RECORDS):
            outputs = []
            for row in rows:
                try:
                    value = encode_message(row, topic_format)
                    if len(value) > MAX_RECORD_BYTES:
                        raise Refusal(
                            "too_large", f"{len(value):,} bytes; a record holds {MAX_RECORD_BYTES:,}"
                        )
                    outputs.append(Output(topic, row.id.encode(), value))
                except Refusal as refusal:
                    inputs.reject(row, refusal.detail)
            sent += len(producer.write(outputs))
    print(f"Sent {counted(sent, 'message')} to {topic}.")
    inputs.finish()
