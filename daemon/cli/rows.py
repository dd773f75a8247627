"""Reads files the way the configuration reads the message topic."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gampo.daemon.cli.inputs import Inputs
from gampo.daemon.errors import GampoError
from gampo.daemon.reading.settings import FileOptions, TopicFormat, as_tuple
from gampo.daemon.reading.types import Row

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config

FULL_BATCH_CHARS = 48 << 20


def open_inputs(
    config: "Config", files: Sequence[Path], options: FileOptions, description: str, labelled: bool = False
) -> Inputs:
    """JSON rows may use the configured field paths or, as exported lessons do, the default ones."""
    formats = [*config.messages.values(), TopicFormat()]
    paths = {
        name: tuple(dict.fromkeys(path for each in formats for path in as_tuple(getattr(each, name))))
        for name in ("id_field", "text_field", "subject_field", "raw_field")
    }
    if config.messages:
        options = replace(options, paths=replace(TopicFormat(), **paths))
    return Inputs(files, options, description, labelled=labelled)


def full_batches(inputs: Inputs, size: int) -> Iterator[list[Row]]:
    """For work whose result must not depend on how fast a pipe delivers."""
    batch: list[Row] = []
    chars = 0
    try:
        for row in inputs:
            row.raw = None
            batch.append(row)
            chars += len(row.document.text)
            if len(batch) == size or chars > FULL_BATCH_CHARS:
                yield batch
                batch, chars = [], 0
    except GampoError:
        # The rows before the damage were read, and must not vanish with it.
        yield batch
        raise
    yield batch
