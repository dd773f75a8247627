"""Labelled messages for tests, from the demo's model-written sample."""

import json
from importlib.resources import files

_LINES = (files("gampo.daemon.demo") / "sample.tsv").read_text(encoding="utf-8").splitlines()[1:]

SAMPLE = [
    {"id": f"sample{number}", "label": label, "text": text}
    for number, (label, text) in enumerate(line.split("\t") for line in _LINES)
]
CLEAR_SPAM = "WINNER! Claim your free cash prize now, call today"
CLEAR_HAM = "Shall we move the meeting to tomorrow after lunch?"


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
