"""Parts a story's headline from its body, and drops what outlets add to both. The patterns are English."""

import re
from typing import NamedTuple

from unicodedata2 import normalize

from gampo.model.document import MAX_TEXT_CHARS, Document
from gampo.model.watches.counters import without_counters

MAX_HEADLINE_CHARS = 160
# An aggregator's item may have no body but its headline again, and the outlet's name.
MAX_OUTLET_CHARS = 60

_CORRECTION = (
    r"correct(?:ed|ion|s)|clarification|retract(?:ed|ion)|withdrawn|korrektur|berichtigung|rectificatif"
)
_TAG = (
    rf"(?:update[ds]?|breaking(?: news)?|urgent|exclusive|{_CORRECTION}|refile|rpt|flash|alert|wrapup|live"
    r"|just in|developing|latest|re|fwd?|reuters|ap|afp|dpa|upi|bloomberg|bbc(?: news)?|cnn)(?: ?\d{1,2})?"
)
_LEADING_TAGS = re.compile(
    rf"(?:\W{{0,4}}(?i:{_TAG}) ?[-–—:|)\]]\s*|(?:UPDATE|BREAKING|URGENT) (?!\d|NEWS))+"
)
_TRAILING_TAG = re.compile(rf"\s[-–—|(\[] ?{_TAG}\W{{0,4}}$", re.IGNORECASE)
# After at least five words: a few with capitals, or a host name.
_OUTLET = re.compile(
    r"(?P<own>(?:\S++ ){5,}?)[-–—|] (?:[\w-]++(?:\.[\w-]++)++"
    r"|(?![a-z\d])\w[\w'.&!]*+(?: (?:(?:of|the|and|de) )?(?![a-z])[\w'.&!]++){0,4})"
)
# A place in capitals, perhaps a date, and an agency: no ticker, and no figures.
_DATELINE = re.compile(
    r"\s*+[A-Z][A-Z ./-]{2,30}+(?:,[\w ,.]{1,30}+)?\((?:AP|AFP|UPI|[A-Z]?[a-z][A-Za-z .-]{1,25})\) ?[-–—]++\s"
)
# As a tag, or as the note that opens a line or a bracket.
_SAYS_CORRECTED = re.compile(
    rf"(?:^|[\n(\[]|[.:] |-) {{0,8}}(?:(?:{_CORRECTION})(?: ?[-–—:)\]]|$)|corrects "
    r"|this (?:story|article) (?:has been|was) corrected"
    r"|an earlier version of this)",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION_SIGNS = (
    "correct",
    "clarif",
    "retract",
    "withdrawn",
    "korrektur",
    "berichtig",
    "rectific",
    "earlier version",
)
_BYLINE = re.compile(
    r"(?:By|BY|(?:Reporting|Editing|Writing) by):? [A-Z][\w'.-]{0,30}(?: (?:and )?[A-Z][\w'-]{1,30}){1,5}"
    r"(?:,[^\n.]{1,40}(?=\n|$))?(?=\s*(?:[\n.,;:)|–—-]|$))"
)
_BEFORE_BYLINE = re.compile(r"(?:^|[\n(]|[.!?–—|-] )[ \t]*\Z")
_BYLINE_CONTEXT_CHARS = 10
_HEADLINE_END = re.compile(r"\n|(?<=[a-z]{3}[.!?])\s|[。！？]")
_WORD_START = re.compile(r"\w")


class Parts(NamedTuple):
    headline: str
    body: str
    is_correction: bool


def _without_byline(found: re.Match[str]) -> str:
    """Keeps the likes of "Closed By Winter Storm", which go on from the words before them."""
    context_start = max(0, found.start() - _BYLINE_CONTEXT_CHARS)
    return "" if _BEFORE_BYLINE.search(found.string, context_start, found.start()) else found[0]


def _after(opening: re.Pattern[str], text: str) -> str:
    return text[found.end() :] if (found := opening.match(text)) else text


def _split(text: str, has_subject: bool) -> tuple[str, str]:
    if has_subject:
        headline, _, body = text.partition("\n\n")
        return headline[: 2 * MAX_HEADLINE_CHARS], body
    text = _after(_DATELINE, text)
    if end := _HEADLINE_END.search(text, 0, MAX_HEADLINE_CHARS):
        # A first sentence names the story as a headline does, but is part of the body too.
        return text[: end.start()], text[end.end() if end[0] == "\n" else 0 :]
    return (text, "") if len(text) <= MAX_HEADLINE_CHARS else ("", text)


def parts_of(document: Document) -> Parts:
    text = normalize("NFKC", document.displayed()[:MAX_TEXT_CHARS])
    # These patterns have no fixed start, so they are slow to find that a story has no use for them.
    is_correction = any(map(text.lower().__contains__, _CORRECTION_SIGNS)) and bool(
        _SAYS_CORRECTED.search(text)
    )
    if "By" in text or "BY" in text or "ting by" in text:
        text = _BYLINE.sub(_without_byline, text)
    if first_word := _WORD_START.search(text):
        text = text[first_word.start() :]
    headline, body = _split(_after(_LEADING_TAGS, text), bool(document.fields.get("subject")))
    headline = _TRAILING_TAG.sub("", headline.strip())
    if credited := _OUTLET.fullmatch(headline):
        headline = credited["own"].rstrip()
    if len(body) < len(headline) + MAX_OUTLET_CHARS and body.lstrip().startswith(headline) and credited:
        body = ""
    return Parts(headline, without_counters(_after(_DATELINE, body)), is_correction)
