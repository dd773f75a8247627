"""Reads files the way the configuration reads the message topic."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gampo.daemon.cli.inputs import Inputs
from gampo.daemon.reading.settings import FileOptions, TopicFormat, as_tuple

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config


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
