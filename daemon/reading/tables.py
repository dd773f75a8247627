"""CSV and TSV files as records."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from gampo.daemon.reading.columns import Cells, Layout, find_layout, has_label_column, named_header
from gampo.daemon.reading.json_fields import Record
from gampo.daemon.reading.settings import FileOptions
from gampo.daemon.reading.splitting import CellSplitter

_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 2_000
_MIN_SAMPLE_ROWS = 3
_SAMPLE_CHARS = 2**22
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;]*', re.I)
# A delimiter gives at least this share of the rows one width, or a label at their start or end.
_MIN_AGREEMENT = 0.6
_MISSING_VALUES = frozenset({"nan", "n/a", "#n/a", "null"})
_BARE_QUOTE = re.compile(r'(?:[^\t"]*+\t| *+(?:"[^"]*+")+ *+\t)* *+[^\t" ][^\t"]*+"')


def _rows(sample: list[str], splitter: CellSplitter) -> list[tuple[int, Cells]]:
    rows = list(splitter.split(sample, partial=True))
    if len(rows) < _MIN_SAMPLE_ROWS and len(sample) < _SAMPLE_LINES:
        # In a short file, a quote that is still open is a mistake, and the rows after it are needed.
        rows = list(splitter.split(sample))
    return [(line, cells) for line, cells in rows if cells and "".join(cells).strip()]


def _splitter(sample: list[str], delimiter: str) -> CellSplitter:
    """A writer that quotes never leaves a quote inside an unquoted cell."""
    quoted = CellSplitter(delimiter)
    if delimiter != "\t":
        return quoted
    return CellSplitter(
        delimiter, not any(_BARE_QUOTE.match(sample[line - 1]) for line, _ in _rows(sample, quoted))
    )


def _is_prose(rows: list[Cells], delimiter: str) -> bool:
    """In "Yes, I will" the comma parts no cells."""
    spaced = sum(cells[1].startswith(" ") and cells[0].lower() not in ("ham", "spam") for cells in rows)
    return delimiter in ",;" and spaced * 2 > len(rows)


def _evidence(sample: list[str], delimiter: str, options: FileOptions) -> tuple[bool, bool, float]:
    """Whether this delimiter gives a header, whether a column of labels, and how many rows agree in width."""
    rows = [cells for _, cells in _rows(sample, _splitter(sample, delimiter))]
    position = named_header(rows, options)
    wide = [cells for cells in rows if len(cells) > 1]
    if position is not None:
        return len(rows[position]) > 1, False, 0
    if len(wide) < _MIN_AGREEMENT * len(rows) or not wide:
        return False, False, 0
    if not options.wants_columns and _is_prose(wide, delimiter):
        return False, False, 0
    return False, has_label_column(wide), max(Counter(map(len, wide)).values()) / len(rows)


def looks_like_table(sample: list[str], options: FileOptions) -> bool:
    return any(
        header or labels or (delimiter == "\t" and agreement == 1)
        for delimiter in _DELIMITERS
        for header, labels, agreement in [_evidence(sample, delimiter, options)]
    )


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARS:
            break
    return sample


def read_table(
    lines: Iterator[str], usual_delimiter: str, options: FileOptions, name: str
) -> Iterator[tuple[int, Record | str]]:
    """Each row's line, and its record or what is wrong with it."""
    sample = _take_sample(lines)
    single = False
    if sample and (declared := _DECLARED_DELIMITER.fullmatch(sample[0])) and declared[1] in _DELIMITERS:
        delimiter, sample[0] = declared[1], ""
    else:
        evidence = {each: _evidence(sample, each, options) for each in usual_delimiter + _DELIMITERS}
        tied = [each for each in evidence if evidence[each] == max(evidence.values())]
        # Under the wrong delimiter, a quoted text of several lines falls apart into rows.
        delimiter = min(tied, key=lambda each: len(_rows(sample, _splitter(sample, each))))
        if single := evidence[delimiter] < (False, False, _MIN_AGREEMENT):
            delimiter = usual_delimiter
    splitter = _splitter(sample, delimiter)
    rows = _rows(sample, splitter)
    first_line, layout = 0, Layout(0, None, {"text": 0}, 1)
    if rows:
        layout = find_layout(
            [[delimiter.join(cells)] if single else cells for _, cells in rows], options, name
        )
        first_line = rows[layout.skipped_rows - 1][0] + 1 if layout.skipped_rows else 0
    for line, cells in splitter.split(chain(sample, lines)):
        if line < first_line:
            continue
        if cells is None:
            yield line, "a quote is opened and never closed"
        elif cells != layout.header and "".join(cells).strip():
            yield line, _record(cells, layout, delimiter)


def _record(cells: Cells, layout: Layout, delimiter: str) -> Record | str:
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
    label = record.get("label", "")
    if layout.usual_labels and " " in label:
        return "has words where its label should be; quote any cell that holds a line break"
    if label.lower() in _MISSING_VALUES:
        del record["label"]
    return record
