"""An HTML part as a mail client shows it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from gampo.daemon.reading.headers import with_parent
from gampo.daemon.reading.limits import MAX_HTML_CHARS, MAX_HTML_TAGS
from gampo.daemon.reading.visibility import take_hidden_text

# These tags part words. All others, invented ones too, join them: vou<b></b>cher.
_BREAKING_TAG = re.compile(
    r"<(?=/?(?:t[dhr]|br|p|div|li|h[1-6r]|table|center|blockquote|[ou]l|d[dlt]|pre|option|form|img|input|button"
    r"|address|article|aside|caption|figcaption|footer|header|main|nav|section|textarea)[\s/>])",
    re.I | re.A,
)
_TAG = re.compile(r"<[^<>]*>")
_NOTED_TAGS = "img,script,form,iframe,table,font,center,style,meta,base,blockquote,object,embed,input"
_UNSHOWN_TAGS = ["script", "style", "title", "template", "iframe", "noembed", "noframes"]
_LINK = re.compile(r"\s*(?:(https?|ftp):/*|//|(mailto):|(?=www\.))(?:[^/?#\s]*@)?([\w.%-]{1,253})", re.I)


class Page(NamedTuple):
    text: str
    hidden: str
    urls: list[str]
    markup: list[str]


def _bounded(html: str, damage: list[str]) -> str:
    """The parser's time is quadratic in nesting depth, so tags past a limit are dropped. Their text stays."""
    if len(html) > MAX_HTML_CHARS:
        damage.append("long-html")
        html = html[:MAX_HTML_CHARS]
    if html.count("<") <= MAX_HTML_TAGS:
        return html
    damage.append("many-tags")
    rest = html.split("<", MAX_HTML_TAGS)[-1]
    return html[: -len(rest) - 1] + _TAG.sub(" ", "<" + rest).replace("<", " ")


def read_html(html: str, damage: list[str]) -> Page:
    page = LexborHTMLParser(
        _BREAKING_TAG.sub(" <", _bounded(html, damage)), options=LexborDocumentOptions.WO_EVENTS
    )
    markup = ["html", *dict.fromkeys(node.tag or "" for node in page.css(_NOTED_TAGS))]
    targets = dict.fromkeys(
        node.attrs.get("href") or node.attrs.get("src") for node in page.css("[href],[src]")
    )
    links = [link for target in targets if target and (link := _LINK.match(target))]
    hosts = dict.fromkeys(link[3].lower() for link in links)
    if any(link[2] for link in links):
        markup.append("mailto")
    if any(host[-1].isdigit() for host in hosts):
        markup.append("numeric-link")
    sheet = " ".join([node.text() for node in page.tags("style")]) if "style" in markup else ""
    page.strip_tags(_UNSHOWN_TAGS, recursive=True)
    hidden = take_hidden_text(page, sheet)
    return Page(
        " ".join(page.text().split()), " ".join(hidden.split()), list(map(with_parent, hosts)), markup
    )
