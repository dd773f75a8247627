import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from gampo.daemon.cli.options import configured
from gampo.daemon.cli.output import counted, note
from gampo.daemon.errors import GampoError, require_known

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config
    from gampo.daemon.state.entries import Lesson


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@click.option(
    "--classifier",
    "names",
    multiple=True,
    metavar="NAME",
    help="A classifier or a watch.  [default: all classifiers]",
)
@configured
def command(config: "Config", file: Path, names: tuple[str, ...]) -> None:
    """Write the lessons as JSON Lines that `gampo train` reads back, to a new FILE or standard output."""
    from gampo.daemon.state.database import Database
    from gampo.daemon.state.entries import ClassifierEntry, WatchEntry
    from gampo.daemon.state.store import Store

    with Database(config.store.path) as database, database.transaction("DEFERRED"):
        store, count = Store(database), 0
        if store.has_submissions:
            raise GampoError(
                "this database is handing its lessons to the cluster; let `gampo run` finish that first"
            )
        classifiers = {entry.name: entry.generation for entry in store.entries(ClassifierEntry)}
        generations = classifiers | {entry.name: entry.generation for entry in store.entries(WatchEntry)}
        require_known("classifier or watch", names, generations)
        with (
            nullcontext(sys.stdout.buffer)
            if str(file) == "-"
            else open(file, "xb", opener=_private) as output
        ):
            for name in names or sorted(classifiers):
                for lesson in store.lessons(generations[name].token):
                    output.write(msgspec.json.encode(_row(lesson)) + b"\n")
                    count += 1
    note(f"Exported {counted(count, 'lesson')}.")


def _row(lesson: "Lesson") -> dict[str, object]:
    from gampo.daemon.reading.json_fields import FIELDS_KEY

    row = {key: getattr(lesson, key) for key in ("id", "label", "classifier", "hash", "reporter", "sampled")}
    row |= {"text": lesson.document.text, FIELDS_KEY: lesson.document.fields or None}
    return {key: value for key, value in row.items() if value is not None}


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
