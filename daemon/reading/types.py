"""What the readers return."""

import msgspec

from gampo.model.document import Document, Origin


class Message(msgspec.Struct, frozen=True, gc=False):
    id: str | None
    document: Document
    user: str | None = None
    origin: Origin | None = None


class Feedback(msgspec.Struct):
    id: str | None = None
    label: str | None = None
    classifier: str | None = None
    forget: bool = False
    hash: str | None = None
    reporter: str | None = None
    sampled: bool = False
    document: Document | None = None
    user: str | None = None


class Details(msgspec.Struct, frozen=True):
    """What a record may say beside its message and its label."""

    classifier: str | None = None
    hash: str | None = None
    reporter: str | None = None
    sampled: bool | None = None
    forget: bool = False
    forwarded: bool = False
    # In an export: the model of a classifier, or the settings of a watch.
    definition: dict[str, object] | None = None

    def feedback(
        self, id: str | None, label: str | None, document: Document | None, user: str | None
    ) -> Feedback:
        hash = None if self.forwarded else self.hash
        return Feedback(
            id, label, self.classifier, self.forget, hash, self.reporter, bool(self.sampled), document, user
        )


NO_DETAILS = Details()


class Row(msgspec.Struct, gc=False):
    """One message of a file, with what a feedback record may say about it. The label is in normal form."""

    id: str
    document: Document
    label: str | None = None
    file: str = ""
    line: int = 0
    # The mail as it was read (a string is in base64), for a topic that takes nothing else.
    raw: bytes | str | None = None
    details: Details = NO_DETAILS
    user: str | None = None
    origin: Origin | None = None

    @property
    def where(self) -> str:
        return place(self.file, self.line)


class BadRow(msgspec.Struct, frozen=True):
    where: str
    problem: str


def place(file: str, line: int) -> str:
    """Line 0 stands for a file that is one message."""
    return f"{file}:{line}" if line else file
