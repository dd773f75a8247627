"""Users' files and folders as rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from gampo.daemon.common.batching import first_batch
from gampo.daemon.common.errors import GampoError, InvalidRecord, UsageError
from gampo.daemon.reading.feeds import read_feed
from gampo.daemon.reading.files.folders import files_in, is_clutter, is_maildir
from gampo.daemon.reading.files.rows import RowMaker
from gampo.daemon.reading.files.splitting import split_json, split_mbox
from gampo.daemon.reading.files.stream import COMPRESSED_SUFFIXES, STANDARD_INPUT, InputStream, open_stream
from gampo.daemon.reading.files.tables import looks_like_table, read_table
from gampo.daemon.reading.json_fields import JsonObject, parse_object
from gampo.daemon.reading.limits import MAX_FEED_BYTES, MAX_MESSAGE_BYTES, too_large
from gampo.daemon.reading.mail import read_mail
from gampo.daemon.reading.settings import FileFormat, FileOptions
from gampo.daemon.reading.sniffing import (
    SNIFFED_BYTES,
    looks_binary,
    looks_like_feed,
    looks_like_json,
    looks_like_mail,
)
from gampo.daemon.reading.types import BadRow, Message, Row, place
from gampo.model.document import Document
from gampo.model.labels import normal_label

Item = TypeVar("Item")

_SUFFIX_FORMATS: dict[str, FileFormat] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".rss": "feed",
    ".atom": "feed",
    ".mbox": "mbox",
    ".eml": "mail",
    ".emlx": "mail",
}
# Apple Mail puts a mail's length before it, and its flags after it.
_EMLX_LENGTH = re.compile(rb"(\d{1,10}) *\r?\n")
# An array, or an object whose first line is not all of it and whose second starts no other.
_JSON_OVER_LINES = re.compile(rb"\s*+(?:\[\s*+[{\]]|\{(?:[^\n]*[,\[{])?[ \r]*\n(?![\r\n]*+\{))")
_UNDECODED = re.compile("[\ud800-\udfff]")


def input_size(path: Path | str) -> int | None:
    """Bytes on disk, or None for a pipe."""
    if str(path) == "-":
        return None
    if Path(path).is_dir():
        return sum(found.path.stat().st_size for found in files_in(Path(path)) if found.path.is_file())
    return Path(path).stat().st_size if Path(path).is_file() else None


def _format_of(stream: InputStream, options: FileOptions, in_folder: bool) -> FileFormat:
    name = Path(stream.name.lower())
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSED_SUFFIXES else name.suffix
    named = _SUFFIX_FORMATS.get(suffix) if options.format == "auto" else options.format
    if options.format == "auto" and is_clutter(name.name):
        raise GampoError(f"{stream.name} is an index or a settings file, not messages")
    head = stream.head_as_utf8()
    if named in ("jsonl", "json") or (options.format == "auto" and looks_like_json(head)):
        return "json" if _JSON_OVER_LINES.match(head) else "jsonl"
    if options.format == "auto" and looks_like_feed(head):
        return "feed"
    if named:
        return named
    if suffix in (".xml", ".opml") and head.lstrip().startswith(b"<") and not in_folder:
        raise GampoError(
            f"{stream.name} is XML, but no RSS or Atom feed; a list of feeds goes in [feeds.NAME]"
        )
    if looks_like_mail(head):
        return "mbox" if head.lstrip().startswith(b"From ") else "mail"
    if looks_binary(head):
        raise GampoError(f"{stream.name} is binary data, not messages")
    if in_folder:
        return "text"
    lines = [line for line in head[:SNIFFED_BYTES].decode(errors="replace").splitlines() if line.strip()]
    if options.wants_columns or looks_like_table(lines, options):
        return "csv"
    if options.labelled and len(lines) > 1 and stream.name != STANDARD_INPUT:
        raise UsageError(
            f"{stream.name} is plain text; use --format lines if each line is a message, "
            "or --format text if the file is one"
        )
    return "lines"


def _checked(text: str) -> str:
    if len(text) > MAX_MESSAGE_BYTES:
        raise too_large()
    if not text.isascii() and _UNDECODED.search(text):
        raise InvalidRecord(
            "binary", "is not in the encoding of the rest of the file; name the file's --encoding"
        )
    return text


def _each(
    items: Iterable[tuple[int, Item]], make: Callable[[Item, int], Sequence[Row | BadRow]], name: str
) -> Iterator[Row | BadRow]:
    for line, item in items:
        try:
            yield from make(item, line)
        except InvalidRecord as refusal:
            yield BadRow(place(name, line), refusal.detail)


def _read_stream(
    stream: InputStream, form: FileFormat, options: FileOptions, maker: RowMaker
) -> Iterator[Row | BadRow]:
    def from_json(text: str, line: int) -> Sequence[Row | BadRow]:
        if len(text) > MAX_MESSAGE_BYTES:
            raise too_large()
        if not text or text.isspace():
            return ()
        return maker.from_record(parse_object(text), maker.json_fields, line)

    def from_cells(record: JsonObject | str, line: int) -> Sequence[Row | BadRow]:
        if isinstance(record, str):
            raise InvalidRecord("bad_field", record)
        _checked("".join(record.values()))
        return maker.from_record(record, maker.table_fields, line)

    def from_feed(data: bytes, line: int) -> Sequence[Row | BadRow]:
        return maker.from_items(read_feed(data, options.encoding), maker.table_fields, line)

    def from_mail(raw: bytes, line: int) -> Sequence[Row]:
        if length := _EMLX_LENGTH.match(raw):
            raw = raw[length.end() :][: int(length[1])]
        return (maker.from_message(read_mail(raw), line, raw),)

    def from_text(text: str, line: int) -> Sequence[Row]:
        if text := _checked(text).removeprefix("\ufeff").strip():
            return (maker.from_message(Message(None, Document(text)), line),)
        if line:
            return ()
        raise InvalidRecord("empty", "the file is empty")

    name = stream.name
    match form:
        case "jsonl":
            return _each(enumerate(stream.lines(), 1), from_json, name)
        case "json":
            return _each(split_json(stream.texts(), name), from_json, name)
        case "csv" | "tsv":
            return _each(
                read_table(stream.lines(), "\t" if form == "tsv" else ",", options, name), from_cells, name
            )
        case "feed":
            return _each([(0, b"".join(first_batch(stream.blocks(), MAX_FEED_BYTES)))], from_feed, name)
        case "mbox":
            return _each(split_mbox(stream.mail_blocks()), from_mail, name)
        case "mail":
            return _each(
                [(0, b"".join(first_batch(stream.mail_blocks(), MAX_MESSAGE_BYTES)))],
                from_mail,
                name,
            )
        case "lines":
            return _each(enumerate(stream.lines(), 1), from_text, name)
        case _:
            return _each([(0, "".join(first_batch(stream.texts(), MAX_MESSAGE_BYTES)))], from_text, name)


def _read_folder(
    folder: Path, label: str | None, options: FileOptions, on_progress: Callable[[int], None]
) -> Iterator[Row | BadRow]:
    maker, files = RowMaker(options), list(files_in(folder))
    if not files:
        raise GampoError(f"{folder} holds no files")

    if options.labelled:
        for side, count in Counter(found.side_folder for found in files if found.side_folder).items():
            yield BadRow(
                str(side),
                f"this folder of {count:,} mails is left out; give it by name, with its own --label",
            )
        files = [found for found in files if not found.side_folder]
    for file, top_folder, is_mail, _ in files:
        folder_label = top_folder and normal_label(top_folder.encode(errors="replace").decode())
        maker.start_file(str(file), label or folder_label or None)
        try:
            if not file.is_file():
                raise GampoError("is not a regular file")
            with open_stream(file, options.encoding, on_progress) as stream:
                form = "mail" if is_mail else _format_of(stream, options, in_folder=True)
                yield from _read_stream(stream, form, options, maker)
        except GampoError as error:
            yield BadRow(str(file), str(error).removeprefix(str(file)).lstrip(": "))


def read_rows(
    path: Path | str,
    options: FileOptions,
    on_progress: Callable[[int], None] = lambda _: None,
    on_drained: Callable[[], None] | None = None,
) -> Iterator[Row | BadRow]:
    """Streams a file, a folder or "-".

    `on_progress` gets the number of bytes in each read. `on_drained` is called before a row after which a
    pipe would have to be waited for.
    """
    label = normal_label(options.label or "") or None
    lacks_label = options.labelled and label is None
    unlabelled = UsageError(
        f"{path} has no labels; use --label, or name a folder that holds a folder per label"
    )
    if str(path) != "-" and Path(path).is_dir():
        if lacks_label and is_maildir(Path(path)):
            raise unlabelled
        yield from _read_folder(Path(path), label, options, on_progress)
        return
    with open_stream(path, options.encoding, on_progress) as stream:
        stream.on_drained = on_drained
        form = _format_of(stream, options, in_folder=False)
        if lacks_label and form in ("feed", "mbox", "mail", "lines", "text"):
            raise unlabelled
        maker = RowMaker(options)
        maker.start_file(stream.name, label)
        yield from _read_stream(stream, form, options, maker)
