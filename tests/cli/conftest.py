import json
import os
import sys
from typing import NamedTuple

import pytest

from gampo.daemon.cli import main
from tests.support.samples import SAMPLE, json_lines


class Result(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def gampo(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GAMPO_")]:
        monkeypatch.delenv(name)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["gampo", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        result = Result(*capsys.readouterr())
        assert exit.value.code == status, result.err
        return result

    return run


@pytest.fixture
def rows_file(tmp_path):
    def write(rows, name="rows.jsonl"):
        (tmp_path / name).write_text(json_lines(rows))
        return name

    return write


@pytest.fixture
def trained(gampo, rows_file):
    gampo("train", rows_file(SAMPLE, "sample.jsonl"))
