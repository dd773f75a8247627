"""Words that occur in one message only, and say which, so that a file can be searched for that message."""

import re
from string import ascii_lowercase

MESSAGE_LETTERS = 5
PLACE_LETTERS = 2
TRACER = re.compile(b"zqx([a-z]{%d})[a-z]{%d}" % (MESSAGE_LETTERS, PLACE_LETTERS))


def spelt(number, letters=MESSAGE_LETTERS):
    return "".join(ascii_lowercase[number // 26**place % 26] for place in range(letters))


ENDINGS = [spelt(place, PLACE_LETTERS) for place in range(26**PLACE_LETTERS)]


def tracer_text(message, words):
    stem = f"zqx{spelt(message)}"
    return " ".join([stem + ending for ending in ENDINGS[:words]])


def traced_in(database):
    """The spelt numbers of the messages that have a word anywhere in the file or its WAL."""
    files = database.parent.glob(f"{database.name}*")
    return {found.decode() for file in files for found in TRACER.findall(file.read_bytes())}
