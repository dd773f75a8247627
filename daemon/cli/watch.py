from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gampo.daemon.cli.changes import finish
from gampo.daemon.cli.inputs import file_options
from gampo.daemon.cli.options import Decorated, configured, files_argument, json_option
from gampo.daemon.cli.output import counted, note, print_json, print_rows, print_table
from gampo.daemon.cli.rows import open_inputs
from gampo.daemon.errors import UsageError, require_known
from gampo.daemon.reading.settings import FileOptions

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config, WatchSettings
    from gampo.daemon.reading.types import Row

TRIAL_NAME = "trial"

query_option: Callable[[Decorated], Decorated] = click.option(
    "--query", help='Words and "phrases", with AND, OR, NOT and parentheses.'
)


@click.group("watch")
def command() -> None:
    """Add, list, remove and try out standing queries."""


def _settings(config: "Config", name: str, **fields: Any) -> "WatchSettings":
    import msgspec

    from gampo.daemon.config.schema import WatchSettings

    try:
        settings = msgspec.convert(
            {key: value for key, value in fields.items() if value is not None}, WatchSettings
        )
        config.check_watch(name, settings)
    except (msgspec.ValidationError, ValueError) as error:
        raise UsageError(str(error).replace("$.", "")) from None
    return settings


@command.command("add")
@click.argument("name")
@query_option
@click.option("--example", "examples", multiple=True, metavar="TEXT", help="A story that it should match.")
@click.option(
    "--examples",
    "example_files",
    multiple=True,
    type=click.Path(allow_dash=True, path_type=Path),
    metavar="FILE",
    help="A file of such stories.",
)
@click.option("--classifier", metavar="NAME", help="Match what this classifier gives --label.")
@click.option("--label")
@click.option("--threshold", type=float, help="The least probability for that label.  [default: 0.5]")
@click.option("--exclude-spam", metavar="CLASSIFIER", help="Never match what this classifier calls spam.")
@click.option("--webhook", metavar="NAME", help="Post alerts to the configuration's [webhooks.NAME].")
@click.option("--max-alerts-per-hour", type=int)
@click.option("--duplicate-window-hours", type=float)
@configured
def add(config: "Config", name: str, example_files: tuple[Path, ...], **fields: Any) -> None:
    """Add a watch, or redefine one and keep what it has learnt."""
    from gampo.daemon.cli.watching import check_sources
    from gampo.daemon.desk import open_desk
    from gampo.daemon.learning.declarations import define_watch
    from gampo.daemon.reading.feedback import Feedback
    from gampo.daemon.state.entries import WatchEntry
    from gampo.model.watches.definition import RELEVANT

    settings = _settings(config, name, **fields)
    inputs = open_inputs(config, example_files, FileOptions(), "Reading examples")
    stories = [Feedback(row.id, RELEVANT, name, document=row.document) for row in inputs]
    inputs.finish()
    if not (settings.query or settings.examples or settings.classifier or stories):
        raise UsageError("a watch needs --query, --example, --examples, or --classifier and --label")
    if name in config.watches:
        raise UsageError(f"watch {name} is defined in the configuration file; change it there")
    with open_desk(config, create=True) as desk:
        check_sources(config, desk.store, settings)
        existing = next((entry for entry in desk.store.entries(WatchEntry) if entry.name == name), None)
        desk.submit([*define_watch(name, settings, existing), *stories])
        if finish(desk):
            where = (
                "on every instance"
                if desk.store.in_cluster
                else f"when `gampo run` starts on {config.store.path}"
            )
            print(f"Watch {name} is {'updated' if existing else 'added'}. It alerts {where}.")


@command.command("remove")
@click.argument("name")
@configured
def remove(config: "Config", name: str) -> None:
    """Remove a watch and everything it has learnt."""
    from gampo.daemon.cli.watching import stored_watches
    from gampo.daemon.desk import open_desk
    from gampo.daemon.learning.commands import Remove

    if name in config.watches:
        raise UsageError(f"watch {name} is defined in the configuration file; take it out there first")
    require_known("watch", [name], stored_watches(config))
    with open_desk(config) as desk:
        desk.submit([Remove(name)])
        if finish(desk):
            print(f"Watch {name} is removed.")


@command.command("list")
@json_option
@configured
def list_watches(config: "Config", as_json: bool) -> None:
    """List the watches. `gampo status` has their lessons."""
    import msgspec

    from gampo.daemon.cli.watching import known_watches, stored_watches

    active = known_watches(config)
    watches = {name: entry.settings for name, entry in stored_watches(config).items()} | active
    if as_json:
        print_json(
            {"name": name, "paused": name not in active, **msgspec.structs.asdict(settings)}
            for name, settings in watches.items()
        )
    elif watches:
        rows = [
            (name, "active" if name in active else "paused", _describe(watches[name])) for name in watches
        ]
        print_table([("watch", "state", "matches"), *rows])
    else:
        note("There are no watches. Add one with `gampo watch add NAME --query WORDS`.")


def _describe(settings: "WatchSettings") -> str:
    parts = [
        settings.query,
        settings.classifier and f"{settings.label} by {settings.classifier}, from {settings.threshold:g}",
        settings.examples and f"stories like {counted(len(settings.examples), 'example')}",
    ]
    return "; ".join(part for part in parts if part) or "stories like its lessons"


@command.command("test")
@files_argument
@click.option("--watch", "names", multiple=True, metavar="NAME", help="Only this watch.  [default: all]")
@query_option
@json_option
@file_options
@configured
def test(
    config: "Config",
    files: tuple[Path, ...],
    names: tuple[str, ...],
    query: str | None,
    as_json: bool,
    file_options: FileOptions,
) -> None:
    """Show what the watches, or a --query, would have alerted on. Nothing is changed."""
    from gampo.daemon.cli.watching import LoadedWatches, select_watches
    from gampo.daemon.verdicts import headline
    from gampo.model.watches.simulation import replay

    watches = select_watches(config, names) if names or query is None else {}
    if query is not None:
        watches[TRIAL_NAME] = _settings(config, TRIAL_NAME, query=query)
    if not watches:
        raise UsageError("there is no watch to test: add one, or pass --query")
    loaded = LoadedWatches(config, watches)
    inputs = open_inputs(config, files, file_options, "Matching")
    ids: list[str] = []

    def document_of(row: "Row") -> Any:
        ids.append(row.id)
        return row.document

    alerts = copies = 0
    for alert in replay(loaded.watch_set, map(document_of, inputs), classify=loaded.classify):
        if alert.is_duplicate:
            copies += 1
            continue
        alerts += 1
        id, title = ids[alert.position], headline(alert.document)
        if as_json:
            print_json(
                [
                    {
                        "watch": alert.watch,
                        "id": id,
                        "score": alert.score,
                        "reason": alert.reason,
                        "headline": title,
                    }
                ]
            )
        else:
            print_rows([(alert.watch, id, f"{alert.score:.3f}", title, alert.reason)])
    note(f"{counted(alerts, 'alert')} from {counted(len(ids), 'message')}; copies held back: {copies:,}.")
    inputs.finish()
