"""Builds the configuration from a TOML file and the environment, which overrides it."""

import io
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, urlsplit

import msgspec

from gampo.daemon.common.encodings import encoding_of
from gampo.daemon.common.errors import UsageError
from gampo.daemon.config.schema import NAME, Config

DEFAULT_FILE = Path("config.toml")
PREFIX = "GAMPO_"
SEPARATOR = "__"

# Settings that hold a list, and may be written "a, b" where a list is awkward.
COMMA_LISTS = {"bootstrap_servers", "messages", "labels"}

T = TypeVar("T")


def find_config(path: Path | None) -> Path | None:
    return path or (DEFAULT_FILE if DEFAULT_FILE.is_file() else None)


def load_config(
    path: Path | None, database: Path | None = None, environment: Mapping[str, str] = os.environ
) -> Config:
    settings = _read_file(path) if path else {}
    overrides = [name for name in sorted(environment) if _is_setting(name)]
    for name in overrides:
        _override(settings, name, environment[name])
    if database:
        _override(settings, f"{PREFIX}STORE{SEPARATOR}PATH", str(database))
    try:
        return _convert(_split_lists(settings), Config)
    except msgspec.ValidationError as error:
        origin = ", ".join([str(path)] * bool(path) + overrides)
        problem = str(error).replace("Object contains unknown field", "unknown key").replace("$.", "")
        problem = re.sub(r"`(\w+)\[\.\.\.]", lambda at: f"`{at[1]}.{_first_bad(settings, at[1])}", problem)
        raise UsageError(f"bad configuration ({origin}): {problem}") from None


def _convert(settings: dict[str, Any], kind: type[T]) -> T:
    return msgspec.convert(settings, kind, strict=False, dec_hook=_decode_path)


def _first_bad(settings: dict[str, Any], section: str) -> str:
    """msgspec does not say which of a section's named tables it refused."""
    for name, table in settings[section].items():
        try:
            _convert({name: table}, Config.__annotations__[section])
        except msgspec.ValidationError:
            return str(name) if NAME.fullmatch(name) else "*"
    return "*"


def read_secret(value: str | None, path: Path | None) -> str | None:
    if path is None:
        return value
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot read the secret in {path}: {type(error).__name__}") from None


def web_address(address: str | None, owner: str) -> SplitResult:
    """It is often a secret, so a refusal does not repeat it."""
    with suppress(ValueError):
        url = urlsplit(address or "")
        if re.fullmatch(r"https?://[!-~]+", address or "") and url.hostname and url.port != 0:
            return url
    raise UsageError(f"{owner} needs an http:// or https:// address without spaces")


def read_text(path: Path) -> str:
    data = path.read_bytes()
    if not (encoding := encoding_of(data)):
        raise UsageError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252")
    return io.TextIOWrapper(io.BytesIO(data), encoding).read()


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except OSError as error:
        raise UsageError(
            f"cannot read {path}: {error.strerror}; `gampo init` writes a configuration"
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def _is_setting(name: str) -> bool:
    if not name.startswith(PREFIX):
        return False
    section, _, key = name.removeprefix(PREFIX).lower().partition("_")
    if key in getattr(Config.__annotations__.get(section), "__struct_fields__", ()):
        raise UsageError(f"{name} is not a setting; write {PREFIX}{section.upper()}__{key.upper()}")
    return SEPARATOR in name


def _override(settings: dict[str, Any], name: str, value: str) -> None:
    *sections, key = name.removeprefix(PREFIX).lower().split(SEPARATOR)
    table = settings
    for section in sections:
        table = table.setdefault(_spelling_in(table, section), {})
        if not isinstance(table, dict):
            raise UsageError(f"{name} sets a key inside {section}, which is not a table")
    if sections[-1:] == ["extensions"] and _spelling_in(table, key) not in table:
        raise UsageError(
            f'{name} would lose the letter case of its key: set the table, as {{"name": "value"}}'
        )
    is_list = key in {*COMMA_LISTS, "examples"} and value.startswith("[") and value.endswith("]")
    if is_list or key == "extensions":
        try:
            table[key] = msgspec.json.decode(value)
        except msgspec.DecodeError as error:
            raise UsageError(f"{name} is not a JSON {'list' if is_list else 'object'}: {error}") from None
    else:
        table[_spelling_in(table, key)] = value


def _spelling_in(table: dict[str, Any], name: str) -> str:
    """Variable names cannot hold the dots, dashes and lower case that topics and watches may."""
    return next((key for key in table if re.sub(r"[.-]", "_", key.lower()) == name), name)


def _split_lists(table: dict[str, Any]) -> dict[str, Any]:
    for key, value in table.items():
        if isinstance(value, dict):
            _split_lists(value)
        elif key in COMMA_LISTS and isinstance(value, str):
            table[key] = [item.strip() for item in value.split(",")]
    return table


def _decode_path(kind: type, value: object) -> Path:
    if not isinstance(value, str) or not value:
        raise ValueError("expected a path")
    return Path(value).expanduser()
