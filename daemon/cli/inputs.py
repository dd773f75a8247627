"""The files that a command reads: their options, progress and bad rows."""

import codecs
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import click

from gampo.daemon.cli.options import Decorated, configured, option_group
from gampo.daemon.cli.output import counted
from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.terminal import printable
from gampo.daemon.config.schema import Config
from gampo.daemon.reading.settings import FileFormat, FileOptions
from gampo.daemon.reading.types import BadRow, Row

_MAX_BATCH_CHARS = 48 * 2**20


def _known_encoding(_context: click.Context, _parameter: click.Parameter, name: str | None) -> str | None:
    try:
        if name is not None:
            "a".encode(name)
            codecs.getincrementaldecoder(name)
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not an encoding; try utf-8, cp1252 or gb18030") from None
    return name


file_options = option_group(
    click.option("--text-column", metavar="COLUMN", help="The text's column name or number, or JSON path."),
    click.option("--label-column", metavar="COLUMN", help="Likewise for the label."),
    click.option("--id-column", metavar="COLUMN", help="Likewise for the id."),
    click.option("--label", help="The label of every message, for files of one class."),
    click.option(
        "--encoding", callback=_known_encoding, help="For files not in UTF-8, UTF-16 or Windows-1252."
    ),
    click.option(
        "--format",
        type=click.Choice(get_args(FileFormat)),
        default="auto",
        help="For files whose name and content do not show it.",
    ),
)


def reads_files(description: str, labelled: bool = False) -> Callable[[Decorated], Decorated]:
    """Adds the options for reading the command's `files`, and passes the `config` and those `inputs`."""

    def decorate(function: Decorated) -> Decorated:
        @wraps(function)
        def with_inputs(config: Config, files: Sequence[Path], **arguments: Any) -> None:
            inputs = Inputs(files, take_file_options(config, arguments, labelled), description)
            function(config=config, inputs=inputs, **arguments)

        return file_options(configured(with_inputs))

    return decorate


def take_file_options(config: Config, arguments: dict[str, Any], labelled: bool = False) -> FileOptions:
    given = {name: arguments.pop(name) for name in FileOptions.__struct_fields__ if name in arguments}
    return FileOptions(**given, paths=config.file_paths(), labelled=labelled)


class Inputs:
    """The good rows of some files. Bad rows go to standard error, and `finish` then fails."""

    def __init__(self, paths: Sequence[Path | str], options: FileOptions, description: str) -> None:
        for path in paths:
            if str(path) != "-" and not Path(path).exists():
                raise GampoError(f"cannot read {path}: no such file or folder")
        self.paths, self._options, self._description = paths, options, description
        self.bad_rows = 0
        self._drained = False

    def __iter__(self) -> Iterator[Row]:
        return filter(None, self._rows())

    def batches(self, size: int, *, patient: bool = False) -> Iterator[list[Row]]:
        """Up to `size` rows each; fewer when they are long, or when a pipe has no more for now.

        `patient` is for work whose result must not depend on how fast a pipe delivers.
        """
        batch: list[Row] = []
        chars = 0
        try:
            for row in self._rows():
                if row is not None:
                    batch.append(row)
                    chars += len(row.document.text) + len(row.raw or "")
                if (self._drained and not patient) or len(batch) >= size or chars >= _MAX_BATCH_CHARS:
                    self._drained = False
                    if batch:
                        yield batch
                    batch, chars = [], 0
        except GampoError:
            # The rows before the damage were read, and must not vanish with it.
            if batch:
                yield batch
            raise
        if batch:
            yield batch

    def reject(self, row: Row | BadRow, problem: str) -> None:
        self.bad_rows += 1
        print(printable(f"{row.where}: {problem}"), file=sys.stderr)

    def finish(self) -> None:
        if self.bad_rows:
            raise GampoError(f"{counted(self.bad_rows, 'row')} could not be read")

    def _note_drained(self) -> None:
        self._drained = True

    def _rows(self) -> Iterator[Row | None]:
        """None stands for a bad row, once it is reported."""
        from gampo.daemon.reading.files import read_rows

        with self._progress() as advance:
            for path in self.paths:
                for row in read_rows(path, self._options, advance, self._note_drained):
                    if isinstance(row, BadRow):
                        self.reject(row, row.problem)
                        yield None
                    else:
                        yield row

    @contextmanager
    def _progress(self) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty() or ("-" in map(str, self.paths) and sys.stdin.isatty()):
            yield lambda _: None
            return
        from rich.console import Console
        from rich.progress import Progress

        from gampo.daemon.reading.files import input_size

        sizes = list(map(input_size, self.paths))
        total = None if None in sizes else sum(filter(None, sizes))
        # Results for the same terminal are printed above the bar. Any others must stay on standard output.
        console = Console(stderr=True, soft_wrap=True)
        with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield partial(bar.advance, bar.add_task(self._description, total=total))
