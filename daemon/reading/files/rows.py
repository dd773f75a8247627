"""Records and mails of one input, given their ids and labels."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.reading.envelopes import item_fields, items_in
from gampo.daemon.reading.feedback import DETAIL_KEYS, DETAILS, read_details, read_forwarded, read_name
from gampo.daemon.reading.json_fields import FieldReader, JsonObject, read_id, read_user
from gampo.daemon.reading.limits import MAX_COUNTED_CONTENTS
from gampo.daemon.reading.settings import FileOptions, TopicFormat
from gampo.daemon.reading.types import NO_DETAILS, BadRow, Message, Row, place
from gampo.model.document import Document
from gampo.model.labels import normal_label

_NO_DETAILS = [None] * len(DETAIL_KEYS)
_ID, _TEXT, _RAW, _LABEL = FieldReader.ID, FieldReader.TEXT, FieldReader.RAW, FieldReader.EXTRA
_MAX_REMEMBERED_LABELS = 1_024


class RowMaker:
    def __init__(self, options: FileOptions) -> None:
        try:
            paths = replace(
                options.paths,
                text_field=options.text_column or options.paths.text_field,
                id_field=options.id_column or options.paths.id_field,
            )
        except ValueError:
            # Not a path, but it may still be a table's column, such as "No.".
            paths = options.paths
        self._label_path = options.label_column or "label"
        self.json_fields = FieldReader(paths, (self._label_path, *DETAIL_KEYS))
        self.table_fields = FieldReader(TopicFormat(extra_fields=paths.extra_fields), ("label", *DETAIL_KEYS))
        self._labelled = options.labelled
        self._occurrences: dict[int, int] = {}
        self.start_file("", None)

    def start_file(self, name: str, label: str | None) -> None:
        """`label` is what --label or the file's folder gives to all of it."""
        self._file, self._label = name, label
        self._labels: dict[str, str] = {}

    def from_record(self, record: JsonObject, fields: FieldReader, line: int) -> Sequence[Row | BadRow]:
        found = fields.find(record)
        if found[_TEXT] is None and (items := items_in(record, found)) is not None:
            return self.from_items(items, fields, line)
        return self._from_found(found, fields, line)

    def from_items(self, items: Sequence[object], fields: FieldReader, line: int) -> list[Row | BadRow]:
        rows: list[Row | BadRow] = []
        for number, item in enumerate(items, 1):
            try:
                rows += self._from_found(item_fields(item, fields), fields, line)
            except InvalidRecord as refusal:
                rows.append(BadRow(place(self._file, line), f"item {number}: {refusal.detail}"))
        return rows

    def _from_found(self, found: list[Any], fields: FieldReader, line: int) -> Sequence[Row]:
        value = found[_LABEL]
        label = self._labels.get(value) if type(value) is str else None
        if label is None:
            label = self._read_label(value)
        # To a command that learns nothing, a story's "reporter" or a chat's "forwarded" is just another key.
        if (self._labelled or found[_RAW]) and found[DETAILS] != _NO_DETAILS:
            return self._from_feedback(found, fields, label, line)
        message = fields.message(found)
        if label is None and self._labelled:
            raise self._no_label()
        return (self._row(message, label, line, found[_RAW]),)

    def from_message(self, message: Message, line: int, raw: bytes | None = None) -> Row:
        if self._label is None and self._labelled:
            raise InvalidRecord(
                "bad_feedback", "has no label; use --label, or put it in a folder named for its label"
            )
        return self._row(message, self._label, line, raw)

    def _from_feedback(
        self, found: list[object], fields: FieldReader, label: str | None, line: int
    ) -> list[Row]:
        details = read_details(found[DETAILS])
        if details.forget and label is not None:
            raise InvalidRecord("bad_feedback", 'has both a label and "forget"')
        if label is None and self._labelled and not details.forget:
            raise self._no_label()
        if details.forwarded:
            messages = [
                replace(mail, user=read_user(found[FieldReader.USER])) for mail in read_forwarded(found)
            ]
        elif self._labelled and details.forget and found[_TEXT] is None and (known := read_id(found[_ID])):
            messages = [Message(known, Document(""), read_user(found[FieldReader.USER]))]
        else:
            messages = [fields.message(found)]
        return [replace(self._row(message, label, line), details=details) for message in messages]

    def _read_label(self, value: object) -> str | None:
        try:
            name = read_name(value, "label")
        except InvalidRecord:
            if self._labelled:
                raise
            return self._label
        if name is None:
            return self._label
        label = normal_label(name)
        if self._label not in (None, label):
            raise InvalidRecord(
                "bad_feedback", f"is labelled {label!r}, but --label or its folder says {self._label!r}"
            )
        if len(self._labels) < _MAX_REMEMBERED_LABELS:
            self._labels[name] = label
        return label

    def _no_label(self) -> InvalidRecord:
        return InvalidRecord("bad_feedback", f"has no {self._label_path!r}; see --label-column and --label")

    def _row(self, message: Message, label: str | None, line: int, raw: bytes | str | None = None) -> Row:
        document = message.document
        return Row(
            message.id or self._content_id(document),
            document,
            label,
            self._file,
            line,
            raw,
            NO_DETAILS,
            message.user,
            message.origin,
        )

    def _content_id(self, document: Document) -> str:
        content_hash = document.content_hash()
        key = hash(content_hash)
        occurrence = self._occurrences.get(key, 0) + 1
        if occurrence > 1 or len(self._occurrences) < MAX_COUNTED_CONTENTS:
            self._occurrences[key] = occurrence
        return f"{content_hash}-{occurrence}"
