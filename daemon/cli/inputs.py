"""The files that a command reads: their options, progress and bad rows."""

import codecs
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from gampo.daemon.errors import GampoError
from gampo.daemon.escaping import printable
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


_OPTIONS = (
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


def file_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for reading files, and passes them as one `file_options`."""

    @wraps(function)
    def with_file_options(*positional: Any, **arguments: Any) -> None:
        names = ("text_column", "label_column", "id_column", "label", "encoding", "format")
        options = FileOptions(**{name: arguments.pop(name) for name in names})
        function(*positional, file_options=options, **arguments)

    decorated: Callable[..., None] = with_file_options
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


class Inputs:
    """The good rows of some files. Bad rows go to standard error, and `finish` then fails."""

    def __init__(
        self,
        paths: Sequence[Path | str],
        options: FileOptions,
        description: str,
        *,
        labelled: bool | None = None,
    ) -> None:
        for path in paths:
            if str(path) != "-" and not Path(path).exists():
                raise GampoError(f"cannot read {path}: no such file or folder")
        self._paths, self._description = paths, description
        self._options = options if labelled is None else msgspec.structs.replace(options, labelled=labelled)
        self.bad_rows = 0
        self._drained = False

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows():
            if row is not None:
                yield row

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
            raise GampoError(f"{self.bad_rows:,} {'row' if self.bad_rows == 1 else 'rows'} could not be read")

    def _note_drained(self) -> None:
        self._drained = True

    def _rows(self) -> Iterator[Row | None]:
        """None stands for a bad row, once it is reported."""
        from gampo.daemon.reading.files import read_rows

        with self._progress() as start_file:
            for path in self._paths:
                for row in read_rows(path, self._options, start_file(path), self._note_drained):
                    if isinstance(row, BadRow):
                        self.reject(row, row.problem)
                        yield None
                    else:
                        yield row

    @contextmanager
    def _progress(self) -> Iterator[Callable[[Path | str], Callable[[int], None] | None]]:
        """Gives a function that starts the next file and returns that file's progress callback."""
        if not sys.stderr.isatty() or ("-" in map(str, self._paths) and sys.stdin.isatty()):
            yield lambda _: None
            return
        from rich.console import Console
        from rich.progress import Progress

        from gampo.daemon.reading.files import input_size

        sizes = {path: input_size(path) for path in self._paths}
        total = None if None in sizes.values() else sum(sizes[path] or 0 for path in self._paths)
        # Results for the same terminal are printed above the bar. Any others must stay on standard output.
        console = Console(stderr=True, soft_wrap=True)
        with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            task, done = bar.add_task(self._description, total=total), 0

            def start_file(path: Path | str) -> Callable[[int], None]:
                nonlocal done
                before, done = done, done + (sizes[path] or 0)
                return lambda position: bar.update(task, completed=before + position)

            yield start_file
