"""The commands that score files."""

from itertools import chain

import click

from gampo.daemon.cli.inputs import Inputs, reads_files
from gampo.daemon.cli.options import INPUT_FILE, classifiers_option, files_argument, json_option
from gampo.daemon.cli.output import print_json, print_records, verdict_cells
from gampo.daemon.common.errors import UsageError
from gampo.daemon.common.terminal import printable
from gampo.daemon.config.schema import Config
from gampo.daemon.reading.types import Row
from gampo.model.document import Document
from gampo.model.interface import Explanation

CLASSIFIED_ROWS = 2000
RANKED_ROWS = 10_000

user_option = click.option("--user", help="Whom the messages are for.  [default: each row's own]")


@click.command
@files_argument
@classifiers_option
@user_option
@json_option
@reads_files("Classifying")
def classify(
    config: Config, inputs: Inputs, user: str | None, classifiers: tuple[str, ...], as_json: bool
) -> None:
    """Give each message a verdict, in input order. FILE may be - for standard input."""
    from gampo.daemon.operations import classifying, loading

    replica, names = loading.load_classifiers(config, classifiers)
    for rows in inputs.batches(CLASSIFIED_ROWS):
        ids, documents = [row.id for row in rows], [row.document for row in rows]
        hashes = [document.content_hash() for document in documents] if as_json else ids
        messages = classifying.Messages(ids, documents, hashes, [], [user or row.user for row in rows], [])
        columns = [classifying.classify(replica, name, messages)[1] for name in names]
        records = columns[0] if len(columns) == 1 else chain.from_iterable(zip(*columns, strict=True))
        print_records(records, as_json, verdict_cells)
    inputs.finish()


@click.command
@click.argument("files", nargs=-1, type=INPUT_FILE, metavar="[FILE]...")
@click.option("--text", help="Explain this text instead of files.")
@click.option(
    "--top", type=click.IntRange(min=0), default=15, show_default=True, help="Terms to show; 0 for all."
)
@classifiers_option
@user_option
@json_option
@reads_files("Explaining")
def explain(
    config: Config,
    inputs: Inputs,
    text: str | None,
    top: int,
    user: str | None,
    classifiers: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show the terms that decide each verdict. Their weights and the rest add up to its score."""
    from gampo.daemon.operations import classifying, loading

    if bool(inputs.paths) == (text is not None):
        raise UsageError("give either files or --text")
    replica, names = loading.load_classifiers(config, classifiers)
    for row in inputs if text is None else [Row("text", Document(text))]:
        for name in names:
            explanation = classifying.explain(replica, name, row.document, top or None, user or row.user)
            if as_json:
                fields = explanation._asdict()
                print_json([{"id": row.id, "classifier": name, **fields.pop("verdict")._asdict(), **fields}])
            else:
                print("\n".join(map(printable, _explained(f"{row.id}, by {name}", explanation))))
    inputs.finish()


def _explained(title: str, explanation: Explanation) -> list[str]:
    verdict, runner_up, terms, rest = explanation
    if verdict.label is None:
        return [f"{title}: no verdict, because {verdict.reason}"]
    doubt = ", unsure" if verdict.unsure else ""
    weights = [*terms, ("(everything else)", rest), ("(score)", verdict.score)]
    heading = f"{title}: {verdict.label} over {runner_up} ({verdict.probability:.1%}{doubt})"
    return [heading, *(f"  {weight:+.4f}  {term}" for term, weight in weights)]


@click.command
@files_argument
@classifiers_option
@click.option("--watch", "watches", multiple=True, metavar="NAME", help="Only this watch.")
@click.option("--top", type=click.IntRange(min=1), help="Messages to show for each.  [default: all]")
@json_option
@reads_files("Ranking")
def route(
    config: Config,
    inputs: Inputs,
    classifiers: tuple[str, ...],
    watches: tuple[str, ...],
    top: int | None,
    as_json: bool,
) -> None:
    """Rank a collection for each class and each watch, best first."""
    from gampo.daemon.operations.ranking import Ranking

    ranking = Ranking(config, classifiers, watches)
    for rows in inputs.batches(RANKED_ROWS, patient=True):
        ranking.add(rows)
    for places in ranking.lists(top):
        print_records(
            places,
            as_json,
            lambda p: (p.classifier, p.label, str(p.rank), f"{p.score:.3f}", p.id, p.headline),
        )
    inputs.finish()
