"""CSV and TSV files as records."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from gampo.daemon.common.batching import first_batch
from gampo.daemon.reading.files.columns import (
    SPAM_LABELS,
    Cells,
    Layout,
    find_layout,
    has_label_column,
    named_header,
)
from gampo.daemon.reading.files.splitting import CellSplitter
from gampo.daemon.reading.json_fields import JsonObject
from gampo.daemon.reading.settings import FileOptions

_DELIMITERS = "\t,;|"
_HEAD_LINES = 2_000
_MIN_HEAD_ROWS = 3
_HEAD_CHARS = 2**22
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;]*', re.I)
# A delimiter gives at least this share of the rows one width, or a label at their start or end.
_MIN_AGREEMENT = 0.6
_MISSING_VALUES = frozenset({"nan", "n/a", "#n/a", "null"})
_STARTS_WITH_WORD = re.compile(r"[\w.-]+\t")
_BARE_QUOTE = re.compile(r'(?:[^\t"]*+\t| *+(?:"[^"]*+")+ *+\t)* *+[^\t" ][^\t"]*+"')


def _rows(head: list[str], splitter: CellSplitter) -> list[tuple[int, Cells]]:
    rows = list(splitter.split(head, partial=True))
    if len(rows) < _MIN_HEAD_ROWS and len(head) < _HEAD_LINES:
        # In a short file, a quote that is still open is a mistake, and the rows after it are needed.
        rows = list(splitter.split(head))
    return [(line, cells) for line, cells in rows if cells and "".join(cells).strip()]


def _splitter(head: list[str], delimiter: str) -> CellSplitter:
    starts = tuple(label + delimiter for label in SPAM_LABELS)

    def are_rows(lines: list[str]) -> bool:
        return all(
            line.startswith(starts)
            or (
                delimiter == "\t"
                and _STARTS_WITH_WORD.match(line)
                and line.count("\t") == lines[0].count("\t")
            )
            for line in lines
        )

    quoted = CellSplitter(delimiter, True, are_rows)
    # A writer that quotes never leaves a quote inside an unquoted cell.
    is_bare = delimiter == "\t" and any(_BARE_QUOTE.match(head[line - 1]) for line, _ in _rows(head, quoted))
    return CellSplitter(delimiter, False, are_rows) if is_bare else quoted


def _is_prose(rows: list[Cells], delimiter: str) -> bool:
    """In "Yes, I will" the comma parts no cells."""
    spaced = sum(cells[1].startswith(" ") and cells[0].lower() not in SPAM_LABELS for cells in rows)
    return delimiter in ",;" and spaced * 2 > len(rows)


def _evidence(head: list[str], delimiter: str, options: FileOptions) -> tuple[bool, bool, float]:
    """Whether this delimiter gives a header, whether a column of labels, and how many rows agree in width."""
    rows = [cells for _, cells in _rows(head, _splitter(head, delimiter))]
    position = named_header(rows, options)
    wide = [cells for cells in rows if len(cells) > 1]
    if position is not None:
        return len(rows[position]) > 1, False, 0
    if len(wide) < _MIN_AGREEMENT * len(rows) or not wide:
        return False, False, 0
    if not options.wants_columns and _is_prose(wide, delimiter):
        return False, False, 0
    return False, has_label_column(wide), max(Counter(map(len, wide)).values()) / len(rows)


def looks_like_table(head: list[str], options: FileOptions) -> bool:
    return any(
        header or labels or (delimiter == "\t" and agreement == 1)
        for delimiter in _DELIMITERS
        for header, labels, agreement in [_evidence(head, delimiter, options)]
    )


def read_table(
    lines: Iterator[str], usual_delimiter: str, options: FileOptions, name: str
) -> Iterator[tuple[int, JsonObject | str]]:
    """Each row's line, and its record or what is wrong with it."""
    head = first_batch(islice(lines, _HEAD_LINES), _HEAD_CHARS)
    single = False
    if head and (declared := _DECLARED_DELIMITER.fullmatch(head[0])) and declared[1] in _DELIMITERS:
        delimiter, head[0] = declared[1], ""
    else:
        evidence = {each: _evidence(head, each, options) for each in usual_delimiter + _DELIMITERS}
        tied = [each for each in evidence if evidence[each] == max(evidence.values())]
        # Under the wrong delimiter, a quoted text of several lines falls apart into rows.
        delimiter = min(tied, key=lambda each: len(_rows(head, _splitter(head, each))))
        if single := evidence[delimiter] < (False, False, _MIN_AGREEMENT):
            delimiter = usual_delimiter
    splitter = _splitter(head, delimiter)
    rows = _rows(head, splitter)
    first_line, layout = 0, Layout(0, None, {"text": 0}, 1)
    if rows:
        layout = find_layout(
            [[delimiter.join(cells)] if single else cells for _, cells in rows], options, name
        )
        first_line = rows[layout.skipped_rows - 1][0] + 1 if layout.skipped_rows else 0
    for line, cells in splitter.split(chain(head, lines)):
        if line < first_line:
            continue
        if cells is None:
            yield line, "a quote is opened and never closed"
        elif cells != layout.header and "".join(cells).strip():
            yield line, _record(cells, layout, delimiter)


def _record(cells: Cells, layout: Layout, delimiter: str) -> JsonObject | str:
    while len(cells) > layout.width and not cells[-1].strip():
        cells.pop()
    if len(cells) > layout.width:
        if layout.columns.get("text") != layout.width - 1:
            return f"has {len(cells)} cells, not {layout.width}; quote any cell that holds {delimiter!r}"
        # The text is the last column, so the extra cells can only be its own delimiters, left unquoted.
        cells[layout.width - 1 :] = [delimiter.join(cells[layout.width - 1 :])]
    try:
        record = {field: cells[index].strip() for field, index in layout.columns.items()}
    except IndexError:
        return f"has {len(cells)} of {layout.width} cells"
    for field, index in layout.origin_columns:
        if index < len(cells):
            record.setdefault(field, cells[index])
    label = record.get("label", "")
    if layout.usual_labels and " " in label:
        return "has words where its label should be; quote any cell that holds a line break"
    if label.lower() in _MISSING_VALUES:
        del record["label"]
    return record
