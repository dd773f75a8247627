from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gampo.daemon.cli.inputs import file_options
from gampo.daemon.cli.options import classifiers_option, configured, files_argument, json_option
from gampo.daemon.cli.output import print_json, print_rows, verdict_cells
from gampo.daemon.cli.rows import open_inputs
from gampo.daemon.reading.settings import FileOptions

if TYPE_CHECKING:
    from gampo.daemon.config.schema import Config

BATCH_ROWS = 2000


@click.command("classify")
@files_argument
@classifiers_option
@json_option
@file_options
@configured
def command(
    config: "Config",
    files: tuple[Path, ...],
    classifiers: tuple[str, ...],
    as_json: bool,
    file_options: FileOptions,
) -> None:
    """Give each message a verdict, in input order. FILE may be - for standard input."""
    from gampo.daemon.cli.loading import load_models
    from gampo.daemon.verdicts import add_terms, classify, verdict_records

    models = load_models(config, classifiers)
    inputs = open_inputs(config, files, file_options, "Classifying")
    for rows in inputs.batches(BATCH_ROWS):
        ids, documents = [row.id for row in rows], [row.document for row in rows]
        hashes = [document.content_hash() for document in documents] if as_json else ids
        columns = []
        for name, model in models.items():
            columns.append(verdict_records(name, classify(name, model, documents), ids, hashes, repeat(None)))
            add_terms(columns[-1], model, documents, config.classifier(name).explain_terms)
        records = columns[0] if len(columns) == 1 else list(chain.from_iterable(zip(*columns, strict=True)))
        if as_json:
            print_json(records)
        else:
            print_rows(
                [r.id, r.classifier, *verdict_cells(r.label, r.probability, r.unsure, r.reason)]
                for r in records
            )
    inputs.finish()
