"""What every reader produces and every model consumes."""

import re
from hashlib import sha256
from typing import Literal

import msgspec

FieldKind = Literal["subject", "sender", "route", "header", "url", "attachment", "markup", "hidden", "damage"]

# A model reads, and a lesson keeps, this much of a document.
MAX_TEXT_CHARS = 32_768
MAX_FIELD_CHARS = 2_048
HEADLINE_CHARS = 200

# Like the route, these entries of "sender" differ between the deliveries of one mail.
DELIVERY_ENTRIES = ("to:", "cc:", "return-path:")
_DELIVERY_ENTRY = re.compile(f" (?:{'|'.join(DELIVERY_ENTRIES)})[^ ]*")


_LANGUAGE = re.compile(r"([a-z]{2,3})(?:-[a-z0-9]{2,8}){0,2}")


class Origin(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a story comes from. Queries and alerts use it; no model learns from it."""

    url: str | None = None
    outlet: str | None = None
    published: str | None = None
    language: str | None = None


def site_of(host: str) -> str:
    """A host name in the one spelling that queries compare. Empty if it is none."""
    try:
        return (
            (host if host.isascii() else host.encode("idna").decode()).lower().strip(".").removeprefix("www.")
        )
    except UnicodeError:
        return ""


def language_tags(language: str) -> list[str]:
    """`pt_BR` gives `pt` and `pt-br`. Empty if it is no language code."""
    tag = _LANGUAGE.fullmatch(language.lower().replace("_", "-"))
    return list(dict.fromkeys([tag[1], tag[0]])) if tag else []


class Document(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The displayed text of a message, and beside it text whose terms are of their own kind."""

    text: str
    fields: dict[FieldKind, str] = {}

    def capped(self) -> "Document":
        return Document(
            self.text[:MAX_TEXT_CHARS], {kind: text[:MAX_FIELD_CHARS] for kind, text in self.fields.items()}
        )

    def content_hash(self) -> str:
        """Of what a model reads, so the deliveries of one mail share it, and little else does."""
        content = self.text[:MAX_TEXT_CHARS].encode(errors="surrogatepass")
        for kind in sorted(self.fields):
            if kind != "route":
                value = self.fields[kind][:MAX_FIELD_CHARS]
                value = _DELIVERY_ENTRY.sub("", f" {value}")[1:] if kind == "sender" else value
                # 0xFF never occurs in UTF-8, so no text can pose as text with fields.
                content += b"\xff" + f"{kind}:{value}".encode(errors="surrogatepass")
        return sha256(content).hexdigest()[:32]

    def displayed(self) -> str:
        """What a person reads: the subject, then the text."""
        subject = self.fields.get("subject")
        return f"{subject}\n\n{self.text}" if subject else self.text

    def headline(self) -> str:
        """The subject, or else the start of the first paragraph."""
        return " ".join(self.displayed().lstrip()[:HEADLINE_CHARS].partition("\n\n")[0].split())
