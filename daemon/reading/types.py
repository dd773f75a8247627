"""What the readers return."""

import msgspec

from gampo.model.document import Document


class Message(msgspec.Struct, frozen=True, gc=False):
    id: str | None
    document: Document
