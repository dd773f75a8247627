"""Which row of a table is its header, and which columns hold the text, the label and the id."""

import re
from collections import Counter
from typing import NamedTuple

from gampo.daemon.common.errors import UsageError
from gampo.daemon.reading.limits import MAX_COLUMNS
from gampo.daemon.reading.settings import ORIGIN_FIELDS, FileOptions, TopicFormat, as_tuple
from gampo.model.labels import normal_label

Cells = list[str]

SPAM_LABELS = frozenset({"ham", "spam"})
# A cell with one of these is a label, and no header or text.
USUAL_LABELS = SPAM_LABELS | {"relevant", "irrelevant", "true", "false", "yes", "no", "0", "1"}

# For each field: the names that settle it, then names that count when only one of them is there.
_NAMES = {
    "text": (
        "text",
        "message|body|content|sms|msg|email|mail|tweet|comment|review|sentence|document|article|description"
        "|story|fulltext|emailtext|emailbody|messagetext|messagebody|smstext",
    ),
    "label": (
        "label",
        "labels|class|category|target|spam|isspam|spamham|hamspam|type|emailtype|tag|topic|verdict",
    ),
    "id": ("id", "messageid|msgid"),
    "subject": ("subject", "title|headline"),
    "raw_b64": ("rawb64", ""),
    "classifier": ("classifier", ""),
    "reporter": ("reporter", ""),
    "user": ("user", ""),
}
_MAX_TITLE_ROWS = 20
_MAX_NAME_CHARS = 40
_MAX_NAME_WORDS = 3
# The text column is this many times longer than any other, or it is not guessed.
_TEXT_LEAD = 2
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/TZ+-]*")


class Layout(NamedTuple):
    skipped_rows: int
    header: Cells | None
    columns: dict[str, int]
    width: int
    usual_labels: bool = False
    # A short row may lack these.
    origin_columns: tuple[tuple[str, int], ...] = ()


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _chosen(options: FileOptions) -> dict[str, str]:
    columns = {"text": options.text_column, "label": options.label_column, "id": options.id_column}
    return {field: column for field, column in columns.items() if column}


def _could_be_name(cell: str) -> bool:
    return len(cell.strip()) <= _MAX_NAME_CHARS and len(cell.split()) <= _MAX_NAME_WORDS


def _are_names(cells: Cells) -> bool:
    return all(map(_could_be_name, cells))


def named_header(rows: list[Cells], options: FileOptions) -> int | None:
    """The position of a row that names the columns, with nothing but titles above it."""
    chosen = {_key(column) for column in _chosen(options).values() if not column.isdecimal()}
    known = {name for field in ("text", "subject", "raw_b64") for name in "|".join(_NAMES[field]).split("|")}
    known = (known | {"label", "category", "class"} | chosen) - {""}
    widest, found = 0, None
    for position, cells in enumerate(rows[:_MAX_TITLE_ROWS]):
        keys = {_key(cell) for cell in cells if len(cell) <= _MAX_NAME_CHARS or chosen}
        is_data = "ham" in keys or (not chosen & keys and not _are_names(cells) and len(keys & known) < 2)
        if keys & known and not is_data and (_filled(cells) > widest or len(keys & (known | {"id"})) > 1):
            if _filled(cells) > 1:
                return position
            # In a single column, a message further down may well be the one word "email".
            if found is None and (position == 0 or keys & {"text", *chosen}):
                found = position
        widest = max(widest, _filled(cells))
    # A lone name above rows that all have several cells is their title.
    is_title = len(rows) > 2 and all(_filled(cells) > 1 for cells in rows[1:])
    return found if widest <= 1 or (found == 0 and not is_title) else None


def _column(rows: list[Cells], index: int) -> list[str]:
    return [cells[index].strip() for cells in rows if index < len(cells) and cells[index].strip()]


def _holds_labels(values: list[str]) -> bool:
    counts = Counter(map(normal_label, values))
    short = sum(count for value, count in counts.items() if _could_be_name(value))
    if not values or short < 0.9 * len(values):
        return False
    return counts.keys() <= USUAL_LABELS or len(counts) <= len(values) / 2


def _only_usual_labels_recur(values: list[str]) -> bool:
    others = Counter(label for label in map(normal_label, values) if label not in USUAL_LABELS)
    return len(others) == others.total() < len(values) / 2


def _holds_addresses(values: list[str]) -> bool:
    return sum("@" in value and " " not in value for value in values) * 2 > len(values)


def _only(candidates: list[int]) -> int | None:
    return candidates[0] if len(candidates) == 1 else None


def _guess_text(rows: list[Cells], free: list[int]) -> int | None:
    if len(free) > 1:
        free = [index for index in free if not all(map(_NUMBER_OR_DATE.fullmatch, _column(rows, index)))]
    if len(free) > 1:
        free = [index for index in free if not _holds_labels(_column(rows, index))] or free
    sizes = {index: sum(map(len, _column(rows, index))) for index in free}
    worded = [index for index in free if not _are_names(_column(rows, index))]
    largest = max(sizes.values(), default=0)
    leading = [index for index in free if sizes[index] * _TEXT_LEAD > largest]
    return _only(worded) if worded else _only(leading)


def _ham_or_spam(rows: list[Cells], free: list[int]) -> list[int]:
    return [index for index in free if {*map(normal_label, _column(rows, index))} == SPAM_LABELS]


def _guess_label(rows: list[Cells], free: list[int]) -> int | None:
    likely = [index for index in free if _holds_labels(_column(rows, index))]
    if len(likely) > 1:
        likely = _ham_or_spam(rows, likely)
    if not likely and len(free) == 1:
        values = _column(rows, free[0])
        likely = free if _are_names(values) and not all(map(_NUMBER_OR_DATE.fullmatch, values)) else []
    return _only(likely)


def _describe(header: Cells | None, width: int) -> str:
    if header is None:
        return f"it has no header, so give a number from 1 to {width}"
    names = (repr(name.strip()[:_MAX_NAME_CHARS]) for name in header if name.strip())
    return f"its columns are {', '.join(names)}"


def _by_name(
    header: Cells | None, body: list[Cells], width: int, options: FileOptions, name: str
) -> dict[str, int]:
    keys = [_key(cell) for cell in header or ()]
    columns = {}
    for field, column in _chosen(options).items():
        matches = [index for index, key in enumerate(keys) if key == _key(column)]
        if not matches and column.isdecimal() and 1 <= int(column) <= width:
            matches = [int(column) - 1]
        if len(matches) != 1:
            count = "more than one" if matches else "no"
            raise UsageError(f"{name} has {count} column {column!r}; {_describe(header, width)}")
        columns[field] = matches[0]
    for field, (sure, likely) in _NAMES.items():
        free = [(index, key) for index, key in enumerate(keys) if key and index not in columns.values()]
        matches = [index for index, key in free if key == sure]
        if not matches and not (field == "label" and options.label):
            matches = [index for index, key in free if key in likely.split("|")]
            if field == "text":
                matches = [index for index in matches if not _holds_addresses(_column(body, index))]
            if matches and field not in columns:
                matches = _with_rivals(field, matches, [index for index, _ in free], body)
        if field in columns or not matches:
            continue
        if len(matches) == 1:
            columns[field] = matches[0]
        elif field in ("text", "id") or (field == "label" and options.labelled):
            raise _ambiguous(field, name, header, width)
    for path in options.paths.extra_fields:
        if _key(path) in keys:
            columns.setdefault(path, keys.index(_key(path)))
    return columns


def _with_rivals(field: str, named: list[int], free: list[int], body: list[Cells]) -> list[int]:
    """A name that only may mean the field does not settle it against what the other columns hold."""
    if field == "label":
        usual = _ham_or_spam(body, free)
        return [index for index in named if index in usual] or [*named, *usual]
    if field == "text":
        sizes = {index: sum(map(len, _column(body, index))) for index in free}
        longer = [index for index in free if sizes[index] > _TEXT_LEAD * max(map(sizes.__getitem__, named))]
        return [*named, *(index for index in longer if not _are_names(_column(body, index)))]
    return named


def _ambiguous(field: str, name: str, header: Cells | None, width: int) -> UsageError:
    remedy = "--label-column, or --label for a file of one class" if field == "label" else f"--{field}-column"
    return UsageError(
        f"{name}: cannot tell which column is the {field}; use {remedy} ({_describe(header, width)})"
    )


def _starts_with_header(rows: list[Cells], options: FileOptions, name: str) -> bool:
    """For a first row without any usual name, such as `v1,v2`."""
    first, rest = rows[0], rows[1:]
    filled = [index for index, cell in enumerate(first) if cell.strip()]
    if not rest or len(filled) < 2 or not _are_names(first):
        return False
    if [cell.strip() for cell in first if cell.strip()] == [str(number) for number in range(len(filled))]:
        return True  # A data frame's default names.
    label_columns = [index for index in filled if _holds_labels(_column(rest, index))]
    for index in filled:
        known = {*map(normal_label, _column(rest, index))} if index in label_columns else set()
        if normal_label(first[index]) in USUAL_LABELS | known:
            return False
    if label_columns and all(len(cell.split()) <= 1 for cell in first):
        return True
    if all(map(_are_names, rest)) or options.text_column:
        return False
    raise UsageError(
        f"{name}: cannot tell whether the first row is a header; give --text-column a name if it is, "
        "and a number if it is not"
    )


def _title_rows(rows: list[Cells]) -> int:
    """A title is a lone first cell above wider rows, unless it is the label of a row without text."""
    count = next((index for index, cells in enumerate(rows[:_MAX_TITLE_ROWS]) if _filled(cells) > 1), 0)
    labels = USUAL_LABELS.union(map(normal_label, _column(rows[count:], 0)))
    is_title = all(cells[0].strip() and normal_label(cells[0]) not in labels for cells in rows[:count])
    # Below a first column of prose, a lone cell is a message that lacks its label.
    return count if is_title and _are_names(_column(rows[count:], 0)) else 0


def find_layout(rows: list[Cells], options: FileOptions, name: str) -> Layout:
    """Takes the first rows of a table, without the empty ones."""
    if len(rows[0]) > MAX_COLUMNS:
        raise UsageError(f"{name} has more than {MAX_COLUMNS:,} columns")
    rows = [cells[:MAX_COLUMNS] for cells in rows]
    position = named_header(rows, options)
    titles = 0
    if position is None:
        titles = _title_rows(rows)
        position = titles if _starts_with_header(rows[titles:], options, name) else None
    header = None if position is None else rows[position]
    start = titles if position is None else position + 1
    body = rows[start:]
    if header is None:
        width = Counter(map(len, body)).most_common(1)[0][0]
        used = [index for index in range(width) if len(_column(body, index)) * 2 >= len(body)]
    else:
        width, used = len(header), [index for index, cell in enumerate(header) if cell.strip()]
    columns = _by_name(header, body, width, options, name)

    def free() -> list[int]:
        return [index for index in used if index not in columns.values()]

    if "text" not in columns and "raw_b64" not in columns:
        prose = [index for index in free() if not _are_names(_column(body, index))]
        if prose or "subject" not in columns:
            if (text := _guess_text(body, free())) is None:
                raise _ambiguous("text", name, header, width)
            columns["text"] = text
    if "label" not in columns and options.label:
        # A file that turns out to hold both classes must not be learnt as one.
        columns.update(("label", index) for index in _ham_or_spam(body, free())[:1])
    elif "label" not in columns and options.labelled:
        # Among many named columns, one with few values is as likely a country or a language.
        candidates = _ham_or_spam(body, free()) if header and len(free()) > 1 else free()
        if (label := _guess_label(body, candidates)) is None:
            raise _ambiguous("label", name, header, width)
        columns["label"] = label
    usual_labels = "label" in columns and _only_usual_labels_recur(_column(body, columns["label"]))
    width = max(*used, *columns.values(), 0) + 1
    return Layout(start, header, columns, width, usual_labels, _origin_columns(header or [], options))


def _origin_columns(header: Cells, options: FileOptions) -> tuple[tuple[str, int], ...]:
    places = {_key(cell): index for index, cell in enumerate(header)}
    return tuple(
        (as_tuple(getattr(TopicFormat(), name))[0], places[key])
        for name in ORIGIN_FIELDS
        for key in map(_key, as_tuple(getattr(options.paths, name)))
        if key in places
    )


def has_label_column(rows: list[Cells]) -> bool:
    return len(rows) > 1 and any(
        len(values := _column(rows, index)) == len(rows) and _holds_labels(values[1:])
        for index in (0, len(rows[0]) - 1)
    )
