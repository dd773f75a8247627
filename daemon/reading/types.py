"""What the readers return."""

import msgspec

from gampo.model.document import Document


class Message(msgspec.Struct, frozen=True, gc=False):
    id: str | None
    document: Document


class Row(msgspec.Struct, gc=False):
    """One message of a file, with what a feedback record may say about it. The label is in normal form."""

    id: str
    document: Document
    label: str | None = None
    file: str = ""
    line: int = 0
    # The mail as it was read (a string is in base64), for a topic that takes nothing else.
    raw: bytes | str | None = None
    classifier: str | None = None
    hash: str | None = None
    reporter: str | None = None
    sampled: bool | None = None
    forget: bool = False

    @property
    def where(self) -> str:
        return place(self.file, self.line)


class BadRow(msgspec.Struct, frozen=True):
    where: str
    problem: str


def place(file: str, line: int) -> str:
    """Line 0 stands for a file that is one message."""
    return f"{file}:{line}" if line else file
