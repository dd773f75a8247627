"""The commands for watches."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from gampo.daemon.cli.inputs import Inputs, reads_files
from gampo.daemon.cli.options import INPUT_FILE, configured, files_argument, json_option, option_group
from gampo.daemon.cli.output import conclude, counted, note, print_json, print_records, spinner
from gampo.daemon.common.errors import UsageError
from gampo.daemon.common.terminal import print_table
from gampo.daemon.config.schema import Config, WatchSettings
from gampo.daemon.reading.settings import FileOptions
from gampo.daemon.reading.types import Row

if TYPE_CHECKING:
    from gampo.daemon.operations.trial import WatchTrial

start_options = option_group(
    click.option("--query", help='Words and "phrases", with AND, OR, NOT, NEAR/5, endings* and title:.'),
    click.option("--about", metavar="TEXT", help="Its subject, in a sentence or a few words."),
    click.option(
        "--example", "examples", multiple=True, metavar="TEXT", help="A story that it should match."
    ),
    click.option(
        "--examples",
        "example_files",
        multiple=True,
        type=INPUT_FILE,
        metavar="FILE",
        help="A file of such stories.",
    ),
    click.option("--strict/--no-strict", default=None, help="Never alert outside the query or label."),
    click.option("--sensitivity", type=float, help="From 0, for the fewest alerts, to 1.  [default: 0.5]"),
)


def _read_examples(config: Config, files: tuple[Path, ...]) -> list[Row]:
    inputs = Inputs(files, FileOptions(paths=config.file_paths()), "Reading examples")
    stories = list(inputs)
    inputs.finish()
    if files and not stories:
        raise UsageError("the files of --examples hold no story")
    return stories


@click.group("watch")
def watch() -> None:
    """Add, list, remove and try out standing queries."""


@watch.command("add")
@click.argument("name")
@start_options
@click.option("--classifier", metavar="NAME", help="Match what this classifier gives --label.")
@click.option("--label")
@click.option("--threshold", type=float, help="The least probability for that label.  [default: 0.5]")
@click.option("--exclude-spam", metavar="CLASSIFIER", help="Never match what this classifier calls spam.")
@click.option("--webhook", metavar="NAME", help="Post alerts to the configuration's [webhooks.NAME].")
@click.option("--digest-minutes", type=float, help="Send the alerts together, this often. 0 is at once.")
@click.option("--max-alerts-per-hour", type=int, help="Matches past this go into summaries.  [default: 600]")
@click.option("--duplicate-window-hours", type=float, help="How long copies are held back.  [default: 48]")
@configured
def add(config: Config, name: str, example_files: tuple[Path, ...], **fields: Any) -> None:
    """Add a watch, or change one. Its lessons and other settings stay; an option set to "" is taken away."""
    from gampo.daemon.operations import watching

    stories = _read_examples(config, example_files)
    with spinner("Waiting for the learner"):
        added = watching.add_watch(config, name, watching.given(fields, stories), stories)
    done = (
        f"Watch {name} is {'updated: ' + _describe(added.settings) if added.existed else 'added'}. It alerts"
    )
    conclude(
        added.receipt, f"{done} when `gampo run` starts on {config.store.path}.", f"{done} on every instance."
    )
    for doubt in added.doubts:
        note(f"Note: {doubt}.")


@watch.command("remove")
@click.argument("name")
@configured
def remove(config: Config, name: str) -> None:
    """Remove a watch and everything it has learnt."""
    from gampo.daemon.operations.watching import remove_watch

    with spinner("Waiting for the learner"):
        receipt = remove_watch(config, name)
    conclude(receipt, f"Watch {name} is removed.")


@watch.command("list")
@json_option
@configured
def list_watches(config: Config, as_json: bool) -> None:
    """List the watches, with the last week's alerts, the clicks on those, and the share called relevant."""
    from gampo.daemon.operations import watching

    watches = watching.list_watches(config)
    if as_json:
        print_json(
            {"name": name, "paused": paused, **asdict(settings)}
            | {"alerts": it.alerts, "clicks": it.clicks, "precision": it.precision}
            for name, paused, settings, it in watches
        )
    elif watches:
        rows = [
            (
                name,
                "paused" if paused else "active",
                f"{it.alerts:,}",
                f"{it.clicks:,}",
                _share(it.relevant, it.clicks),
                _describe(settings),
            )
            for name, paused, settings, it in watches
        ]
        print_table(("watch", "state", "alerts", "clicks", "precision", "matches"), rows)
    else:
        note("There are no watches. Add one with `gampo watch add NAME --query WORDS`.")


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.3f}" if whole else "-"


def _describe(settings: WatchSettings) -> str:
    parts = [
        settings.query,
        settings.about and f"about {settings.about}",
        settings.classifier and f"{settings.label} by {settings.classifier}, from {settings.threshold:g}",
        settings.examples and f"stories like {counted(len(settings.examples), 'example')}",
        settings.strict and "strictly",
    ]
    return "; ".join(part for part in parts if part) or "stories like its lessons"


@watch.command("test")
@files_argument
@click.option("--watch", "names", multiple=True, metavar="NAME", help="Only this watch.  [default: all]")
@start_options
@click.option(
    "--relevant",
    "relevant_file",
    type=click.Path(dir_okay=False, exists=True, path_type=Path),
    help="The ids of the relevant stories, one to a line, for precision and recall.",
)
@click.option(
    "--clicks", type=click.IntRange(min=0), default=0, help="So many first alerts get their true label."
)
@click.option("--keep-copies", is_flag=True, help="Hold no copy back.")
@json_option
@reads_files("Matching")
def test(
    config: Config,
    inputs: Inputs,
    names: tuple[str, ...],
    example_files: tuple[Path, ...],
    relevant_file: Path | None,
    clicks: int,
    keep_copies: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Show what the watches, or one that the options describe, would have alerted on. Nothing is changed."""
    from gampo.daemon.operations import trial, watching

    if clicks and not relevant_file:
        raise UsageError("--clicks needs --relevant, to know the true labels")
    examples = _read_examples(config, example_files)
    unstored = None
    if named := watching.given(fields, examples):
        unstored = watching.watch_settings(config, trial.TRIAL_NAME, named)
        if not unstored.has_start:
            raise UsageError("these options describe a watch, which needs --query, --about or --examples")
    relevant = trial.read_ids(relevant_file) if relevant_file else set()
    tried, alerts = trial.WatchTrial(config, names, unstored, examples), Counter[str]()
    for alert in tried.alerts(inputs, relevant, clicks, keep_copies):
        print_records([alert], as_json, lambda a: (a.watch, a.id, f"{a.score:.3f}", a.headline, a.reason))
        alerts[alert.watch] += 1
    found = f"{counted(alerts.total(), 'alert')} from {counted(len(tried.ids), 'message')}"
    note(f"{found}; copies held back: {tried.copies:,}.")
    for name in [name for name in tried.watches if not alerts[name]]:
        cause = "; ".join(tried.doubts[name]) or "try other words or examples, or a higher --sensitivity"
        note(f"{name} is silent: {cause}.")
    if relevant_file:
        _report(tried, relevant, relevant_file)
    inputs.finish()


def _report(tried: "WatchTrial", relevant: set[str], path: Path) -> None:
    if not (present := relevant.intersection(tried.ids)):
        raise UsageError(f"no line of {path} is the id of one of the stories")
    if len(present) < len(relevant):
        note(f"Left out: {counted(len(relevant) - len(present), 'line')} of {path} that name no story.")
    for name in tried.watches:
        alerts, right, wanted, clicks = tried.measures(name, relevant)
        shares = f"precision {_share(right, alerts)}, recall {_share(right, wanted)}"
        counts = (
            f"{right:,} right of {counted(alerts, 'alert')}; {wanted:,} relevant; {counted(clicks, 'click')}"
        )
        note(f"{name}: {shares}, F1 {_share(2 * right, alerts + wanted)} ({counts}).")
