"""Alerts as Slack shows them. Nothing in a story can mention anyone, format anything or hide a link."""

from urllib.parse import quote

from gampo.daemon.common.records import Alert

LISTED_STORIES = 20
# Slack cuts a text at 40,000 characters.
MAX_TEXT_CHARS = 30_000

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Services that copy Slack's format may not obey its switches, so the marks are replaced too.
_LOOKALIKES = str.maketrans("@#*_~`[]|", "＠＃∗＿∼ˋ［］｜")
_URL_SIGNS = "%/:?#=&+,;!$'()*@~[]"


def _text(words: str) -> str:
    return " ".join(words.split()).translate(_LOOKALIKES).translate(_ESCAPES)


def _code(id: str) -> str:
    """Markup and mentions are inert in code, so an id can be copied as it is."""
    return "`" + id.replace("`", "ˋ").replace("\n", " ").translate(_ESCAPES) + "`"


def _headline(alert: Alert) -> str:
    headline = _text(alert.headline or alert.id)
    return f"<{quote(alert.url, _URL_SIGNS).translate(_ESCAPES)}|{headline}>" if alert.url else headline


def _byline(alert: Alert) -> list[str]:
    facts = [_text(fact) for fact in (alert.outlet, alert.published) if fact]
    return facts + ([f"follows {_code(alert.follows)}"] if alert.follows else [])


def _single(alert: Alert) -> list[str]:
    return [
        f"{', '.join([alert.watch, *alert.also])}: {_headline(alert)}",
        " · ".join(_byline(alert)),
        _text(alert.snippet) if alert.snippet != alert.headline else "",
        f"{_text(alert.reason)} (id {_code(alert.id)})",
    ]


def _several(alert: Alert, stories: list[Alert]) -> list[str]:
    lines = [f"{alert.watch}: {alert.headline} ({alert.reason})"]
    for story in stories[:LISTED_STORIES]:
        if sum(map(len, lines)) < MAX_TEXT_CHARS:
            lines.append("• " + " · ".join([_headline(story), *_byline(story), _code(story.id)]))
    if (rest := alert.total - (len(lines) - 1)) > 0:
        lines.append(f"For the other {rest:,}: `gampo tail alerts --watch {alert.watch} --no-follow`")
    return lines


def slack_payload(alert: Alert) -> dict[str, object] | None:
    """None if the channel has its stories already."""
    stories = [story for story in alert.each_story() if not story.posted_for]
    if not stories or alert.part > 1:
        return None
    text = "\n".join(filter(None, _several(alert, stories) if alert.stories else _single(alert)))
    return {"text": text, "parse": "none", "link_names": False, "unfurl_links": False, "unfurl_media": False}
