"""Figures that change while a story does not: counts of comments and views, and the time of day."""

import re

_NOUNS = r"(?:comments?|points?|views?|likes?|shares?|votes?|replies)"
# "3 points" and "2 votes" can be the news itself, so these count only as a label.
_COUNTERS = re.compile(
    rf"\b{_NOUNS}: ?\d[\d,.]*+k?|(?<![\d,.])\d[\d,.]*+k? (?:(?:comments?|views|likes|replies)\b(?! [a-z])"
    r"|(?:min(?:ute)?|hour|day)s? ago\b)|\b\d\d?:\d\d(?::\d\d)?\b",
    re.IGNORECASE,
)


# That pattern has no fixed start, so it is slow to find that a story has no use for it.
_LABELLED = re.compile(r": ?\d")
_SIGNS = (
    "comment",
    "views",
    "likes",
    "replies",
    "min ago",
    "mins ago",
    "minute",
    "hour",
    "day ago",
    "days ago",
)


def without_counters(text: str) -> str:
    may_have_any = _LABELLED.search(text) or any(map(text.lower().__contains__, _SIGNS))
    return _COUNTERS.sub("", text) if may_have_any else text
