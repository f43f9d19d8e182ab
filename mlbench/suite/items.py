"""What the lists of a suite have in common: an item is a name, a table or, from Python, an object."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from mlbench.core.errors import InputError, unknown
from mlbench.core.registry import Kind, construct, installed
from mlbench.datasets.load import name_of
from mlbench.experiment.packed import importing_from
from mlbench.suite.mistakes import Mistakes
from mlbench.suite.schema import Item

I = TypeVar("I", bound=Item)
_SOURCES = {
    "name": "name",
    "target": "class",
    "path": "path",
    "octave": "octave",
    "scores": "scores",
    "live": "",
}


def base_name(kind: Kind, item: Item) -> str:
    """What an item is called unless it has a label."""
    if item.name is not None:
        names = installed().entries[kind]
        if item.name in names:
            return item.name
        return next((name for name in names if name.lower() == item.name.strip().lower()), item.name)
    if item.target:
        return item.target.replace(":", ".").rpartition(".")[2]
    if path := getattr(item, "path", None) or getattr(item, "octave", None):
        return name_of(Path(str(path)))
    if folder := getattr(item, "scores", None):
        return Path(str(folder)).name or "scores"
    if kind == "datasets" and not hasattr(item.live, "load"):
        return getattr(item.live, "name", "") or "data"
    return getattr(item.live, "__name__", type(item.live).__name__)


@dataclass(frozen=True)
class Reader:
    """Reads the items of one suite."""

    folder: Path
    mistakes: Mistakes

    def items(
        self, section: type[I], kind: Kind, values: Iterable[Any], where: str = ""
    ) -> list[tuple[str, I]]:
        """Each well-formed item, with its place in words."""
        found = []
        for number, value in enumerate(values, 1):
            place = where or f"{kind}, entry {number}"
            if isinstance(value, str | PathLike):
                is_path = kind == "datasets" and self._is_path(value)
                value = {
                    "path" if is_path else "class" if _is_target(kind, str(value)) else "name": str(value)
                }
            elif isinstance(value, int | float | list):
                self.mistakes.add(place, f"must be a name or a table, not {value!r}")
                continue
            known = len(self.mistakes.lines)
            item = self.mistakes.parse(
                section, dict(value) if isinstance(value, Mapping) else {"object": value}, place
            )
            keys = {name: key for name, key in _SOURCES.items() if name in section.model_fields}
            given = [name for name in keys if getattr(item, name) is not None]
            if len(given) == 1:
                found.append((f"{place} ({item.label or base_name(kind, item)})", item))
            elif given or known == len(self.mistakes.lines):
                hint = "; to rename it, use label" if "name" in given else ""
                self.mistakes.add(
                    place, f"needs exactly one of the keys {', '.join(filter(None, keys.values()))}{hint}"
                )
        return found

    def _is_path(self, value: str | PathLike[str]) -> bool:
        if installed().has("datasets", str(value)):
            return False
        return bool(Path(value).suffix) or len(Path(value).parts) > 1 or (self.folder / value).exists()

    @contextmanager
    def building(self, place: str, item: Item) -> Iterator[None]:
        """Make and pack an item's object in here, where the suite's modules import and errors are noted."""
        with (
            self.mistakes.at(place),
            importing_from(self.folder)
            if item.target or _nests([item.settings, getattr(item, "grid", None)])
            else nullcontext(),
        ):
            yield

    def require_distinct(self, kind: Kind, labels: Iterable[str]) -> None:
        for label, count in Counter(labels).items():
            if count > 1:
                self.mistakes.add(
                    kind, f"{label!r} is there {count} times; remove one, or give each its own label"
                )

    def narrowed(
        self, section: type[I], kind: Kind, values: list[Any], wanted: list[Any] | None
    ) -> list[tuple[str, I]]:
        """The suite's items, or those that `wanted` names; it may also bring others."""
        items = self.items(section, kind, values)
        if wanted is None:
            return items
        labels = {(item.label or base_name(kind, item)).lower(): (place, item) for place, item in items}
        chosen = []
        for value in wanted:
            if not isinstance(value, str):
                chosen += self.items(section, kind, [value], f"--{kind}")
            elif value.lower() in labels:
                chosen.append(labels[value.lower()])
            elif installed().has(kind, value) or (kind != "datasets" and _is_target(kind, value)):
                chosen += self.items(section, kind, [value], f"--{kind}")
            elif kind == "datasets" and Path(value).exists():
                chosen += self.items(section, kind, [Path(value).resolve()], f"--{kind}")
            else:
                self.mistakes.add(f"--{kind}", unknown("name", value, [*labels, *installed().entries[kind]]))
        return chosen


def _is_target(kind: Kind, text: str) -> bool:
    """Whether it reads as "module:Class" or "module.Class", or for a method as "folder/file.py:Class"."""
    pattern = r"[\w.]+[.:]\w+" + r"|.+:\w+" * (kind == "methods")
    return text not in installed().entries[kind] and bool(re.fullmatch(pattern, text))


def split_target(target: str) -> tuple[Path, str]:
    """The folder of "folder/file.py:Class", and what is imported from there."""
    module, colon, name = target.rpartition(":")
    return Path(module).expanduser().parent, Path(module).name + colon + name


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping) and "class" in value and set(value) <= {"class", "params"}


def _nests(value: Any) -> bool:
    if isinstance(value, Mapping):
        return _is_nested(value) or any(map(_nests, value.values()))
    return isinstance(value, list) and any(map(_nests, value))


def _python_value(value: Any) -> Any:
    if _is_nested(value):
        return construct(value["class"], python_values(value.get("params", {})))
    if isinstance(value, dict):
        numbered = all(re.fullmatch(r"-?\d{1,18}", str(key)) for key in value)
        return {int(key) if numbered else key: _python_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_python_value, value))
    return None if isinstance(value, str) and value == "None" else value


def python_values(params: Mapping[str, Any]) -> dict[str, Any]:
    """What TOML cannot write: "None", keys that are numbers, and `{ class = ... }` for an object."""
    return {name: _python_value(value) for name, value in params.items()}


def create(kind: Kind, item: Item, params: Mapping[str, Any]) -> Any:
    params = python_values(params)
    if item.name is not None:
        return installed().create(kind, item.name, params)
    if item.target:
        return construct(item.target, params)
    if inspect.isclass(item.live):
        return item.live(**params)
    if params:
        raise InputError(f"set {', '.join(params)} on the object itself")
    return item.live
