"""The layering that docs/architecture.md promises, and the docs against the program."""

import ast
import re
import shlex
import tomllib
from pathlib import Path

import click
import msgspec
import pytest

from gampo.daemon.cli import COMMAND_MODULES, gampo
from gampo.daemon.config.schema import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["model", "reading", "config", "state", "learning", "broker", "service", "report", "demo", "cli"]


def layer_of(module):
    parts = module.split(".")
    name = "model" if parts[1] == "model" else parts[2] if len(parts) > 2 else None
    return LAYERS.index(name) if name in LAYERS else None


def test_imports_flow_one_way():
    upward = []
    for path in [*(ROOT / "model").rglob("*.py"), *(ROOT / "daemon").glob("*/*.py")]:
        own = layer_of(".".join(("gampo", *path.relative_to(ROOT).parts)))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("gampo.daemon"):
                other = layer_of(node.module)
                if own == 0 or (other is not None and other > own):
                    upward.append(f"{path.relative_to(ROOT)} imports {node.module}")
    assert upward == []


def test_every_command_is_documented():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| `gampo ([\w-]+)", page) == list(COMMAND_MODULES)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_working_links_and_real_options(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    for line in re.findall(r"(?m)^gampo (.*)", "".join(blocks(page, "sh")).replace("\\\n", "")):
        words, command = shlex.split(line.partition(" | ")[0], comments=True), gampo
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line
    for block in blocks(page, "toml"):
        assert tomllib.loads(block).keys() <= {field.name for field in msgspec.structs.fields(Config)}
