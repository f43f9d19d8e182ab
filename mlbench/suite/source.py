"""Finds and reads a suite: a built-in name, a TOML file or a mapping."""

import pickle
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from mlbench.core.errors import InputError, describe
from mlbench.core.registry import Entry, installed
from mlbench.formats.files import decode, reading
from mlbench.store.sources import built_in

MAX_BYTES = 1_000_000
PICKLED = "pickled"  # `{ pickled = "FILE" }` stands for the object in that file


class Source(NamedTuple):
    table: dict[str, Any]
    name: str  # the default title and output folder
    shown: str  # in messages
    folder: Path  # where its paths and modules resolve from
    file: Path | None = None
    built_in: bool = False

    def for_own_code(self) -> "Source":
        """A built-in suite has no modules beside it, so a user's come from the current folder."""
        return self._replace(folder=Path.cwd()) if self.built_in else self


Suite = str | PathLike[str] | Mapping[str, Any] | Source


def _parse(path: Path) -> dict[str, Any]:
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES:,} bytes, the limit for a suite file")
        text = decode(path.read_bytes()).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a page
    try:
        return _with_objects(tomllib.loads(text), path.resolve().parent)
    except RecursionError:
        raise InputError(f"{path} nests lists or tables too deeply") from None
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].strip()[:200] if number else ""
        raise InputError(f"{path} is not valid TOML: {error}\n  {line}{_hint(line)}".strip()) from None


def _hint(line: str) -> str:
    hints = {
        r"\\": "write paths with / or in 'single quotes'",
        r"[“”‘’]": 'use straight quotes (")',
        r"=\s*\d+,\d": "write decimals with a point",
        r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
        r"=\s*\[?\s*(?!true|false)[A-Za-z]": 'put text in "quotes"',
        r"^[^=\[\]\"']+$": "start a line of free text with #",
    }
    return next((f"\n  {hint}" for pattern, hint in hints.items() if re.search(pattern, line)), "")


def _with_objects(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_with_objects(each, folder) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() != {PICKLED}:
        return {key: _with_objects(each, folder) for key, each in value.items()}
    path = folder / str(value[PICKLED])
    try:
        return pickle.loads(path.read_bytes())
    except Exception as error:
        raise InputError(f"cannot load {path}: {describe(error)}") from None


def suite_file(entry: Entry) -> Path:
    package, _, file = entry.target.partition(":")
    return Path(str(files(package) / file))


def read_suite(suite: Suite) -> Source:
    if isinstance(suite, Source):
        return suite
    if isinstance(suite, Mapping):
        return Source(dict(suite), "suite", "the suite", Path.cwd())
    path = Path(suite).expanduser()
    if path.is_file():
        return Source(_parse(path), path.stem, str(path), path.resolve().parent, path.resolve())
    if path.suffix or len(path.parts) != 1:
        raise InputError(f"there is no suite file {path}")
    entry = installed().find("suites", str(suite))
    path = suite_file(entry)
    return Source(
        _parse(path),
        entry.name,
        f"the suite {entry.name}",
        path.parent,
        path,
        entry.target in built_in().targets,
    )
