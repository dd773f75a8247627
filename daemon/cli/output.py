"""Results on standard output, notes on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
import msgspec

from gampo.daemon.escaping import printable

_encoder = msgspec.json.Encoder()


def print_json(records: Iterable[object]) -> None:
    """One to a line."""
    lines = _encoder.encode_lines(records)
    # A progress bar puts its own text stream in the place of a terminal's.
    if sys.stdout.isatty():
        print("\n".join(map(printable, lines.decode().split("\n"))), end="", flush=True)
    else:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()


def print_rows(rows: Iterable[Sequence[str]]) -> None:
    """Tab-separated, for output that streams."""
    sys.stdout.writelines(["\t".join(map(printable, row)) + "\n" for row in rows])
    sys.stdout.flush()


def print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def spinner(text: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(text)):
        yield


def verdict_cells(
    label: str | None, probability: float | None, unsure: bool, reason: str | None
) -> list[str]:
    if label is None:
        return ["-", "-", reason or ""]
    return [label, f"{probability:.3f}", "unsure" if unsure else ""]
