"""Figures that change while a story does not: counts of comments and views, and the time of day."""

import re

_NOUNS = r"(?:comments?|points?|views?|likes?|shares?|votes?|replies)"
# "3 points" and "2 votes" can be the news itself, so these count only as a label.
_COUNTERS = re.compile(
    rf"\b{_NOUNS}: ?\d[\d,.]*+k?|(?<![\d,.])\d[\d,.]*+k? (?:(?:comments?|views|likes|replies)\b(?! [a-z])"
    r"|(?:min(?:ute)?|hour|day)s? ago\b)|\b\d\d?:\d\d(?::\d\d)?\b",
    re.IGNORECASE,
)


_SIGNS = (":", "comment", "views", "likes", "replies", " ago")


def without_counters(text: str) -> str:
    lower = text.lower()
    return _COUNTERS.sub("", text) if any(sign in lower for sign in _SIGNS) else text
