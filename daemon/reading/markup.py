"""An HTML part as a mail client shows it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from gampo.daemon.reading.headers import with_parent
from gampo.daemon.reading.limits import MAX_HTML_CHARS, MAX_HTML_TAGS
from gampo.daemon.reading.visibility import SUSPECTS, UNSHOWN_TAGS, may_hide, take_hidden_text

# These tags part words. All others, invented ones too, join them: vou<b></b>cher.
_BREAKING_TAG = re.compile(
    r"<(?<!\s<)(?=/?+(?:t[dhr]|br|p|div|li|h[1-6r]|table|center|blockquote|[ou]l|d[dlt]|pre|option|form|img|input"
    r"|button|address|article|aside|caption|figcaption|footer|header|main|nav|section|textarea)[\s/>])",
    re.I | re.A,
)
_FORMATTING = r"(?=(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)[\s/>])"
_FORMATTING_START = re.compile("<" + _FORMATTING, re.I | re.A)
_FORMATTING_END = re.compile("</" + _FORMATTING, re.I | re.A)
_SMALL_PAGE_TAGS = 500
_SMALL_PAGE_CHARS = 2**15
_TAG = re.compile(r"<[^<>]*+>")
_INLINE_DATA = re.compile(r";base64,[A-Za-z0-9+/=\n]{256,}")
_NOTED_TAGS = frozenset({*UNSHOWN_TAGS, "img", "form", "base", "object", "embed"})
_OF_INTEREST = ",".join([*sorted(_NOTED_TAGS - {"img"}), "[href]", "[src]", SUSPECTS])
_MAX_LINK_CHARS = 2_000
_LINK = re.compile(r"\s*+(?:(?:https?|ftp):/*+|//|(mailto):|(?=www\.))(?:[^/?#\s]*@)?([\w.%-]{1,253})", re.I)


class Page(NamedTuple):
    text: str
    hidden: str
    urls: list[str]
    markup: list[str]


def _bounded(html: str, damage: list[str]) -> str:
    """Keeps the parser's time and memory, which can grow with the square of the tags, within bounds."""
    if len(html) > MAX_HTML_CHARS:
        # Inline images are most of any honest page this long.
        html = _INLINE_DATA.sub("", html)
    if len(html) > MAX_HTML_CHARS:
        damage.append("long-html")
        html = html[:MAX_HTML_CHARS]
    tags = html.count("<")
    if tags > MAX_HTML_TAGS:
        damage.append("many-tags")
        rest = html.split("<", MAX_HTML_TAGS)[-1]
        html = html[: -len(rest) - 1] + _TAG.sub(" ", "<" + rest).replace("<", " ")
    if tags > _SMALL_PAGE_TAGS or len(html) > _SMALL_PAGE_CHARS:
        # The parser copies every unclosed formatting tag into each later paragraph, but not a made-up tag.
        html = _FORMATTING_END.sub("</x-", _FORMATTING_START.sub("<x-", html))
    return html


def read_html(html: str, damage: list[str]) -> Page:
    page = LexborHTMLParser(
        _BREAKING_TAG.sub(" <", _bounded(html, damage)), options=LexborDocumentOptions.WO_EVENTS
    )
    markup = dict.fromkeys(["html"])
    targets: dict[str, None] = {}
    sheets, suspects = [], []
    for node in page.css(_OF_INTEREST):
        tag, attributes = node.tag or "", node.attributes
        if tag in _NOTED_TAGS:
            markup[tag] = None
            if tag == "style":
                sheets.append(node.text())
        if target := attributes.get("href") or attributes.get("src"):
            targets[target[:_MAX_LINK_CHARS]] = None
        if may_hide(attributes):
            suspects.append(node)
    links = list(filter(None, map(_LINK.match, targets)))
    hosts = dict.fromkeys([link[2].lower() for link in links])
    if any(link[1] for link in links):
        markup["mailto"] = None
    if any(host[-1].isdigit() for host in hosts):
        markup["numeric-link"] = None
    hidden = take_hidden_text(page, suspects, " ".join(sheets)) if suspects or sheets else ""
    page.strip_tags([tag for tag in UNSHOWN_TAGS if tag in markup], recursive=True)
    text = " ".join(page.text().split())
    return Page(text, " ".join(hidden.split()), list(map(with_parent, hosts)), list(markup))
