"""Follows imports from a module to all the source that it may run."""

import ast
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import distribution, packages_distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from mlbench.core.hashing import digest
from mlbench.core.registry import KINDS, installed

LONGEST_PATH = 1000
# Upgrading these changes no number.
_PLUMBING = {"cloudpickle", "filelock", "pluggy", "psutil", "pydantic", "pydantic_core", "rich", "typer"}
# Naming the distributions of the usual libraries saves a search of all that are installed.
_RELEASED = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "pandas": "pandas"}
_RELEASED |= {"iterstrat": "iterative-stratification"}
LIBRARY_FOLDERS = tuple(
    os.path.join(spelling, "")
    for folder in [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    for spelling in (folder, os.path.realpath(folder))
)


@dataclass(frozen=True)
class Module:
    path: Path  # for a package without `__init__.py`, where that file would be
    content: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"

    @property
    def imports(self) -> list[str]:
        """What it imports by absolute names, as "module" or "module.name"."""
        return _imports(self.content, "")

    @property
    def texts(self) -> set[str]:
        """The strings that its source holds, other than long ones."""
        values = (node.value for node in _nodes(self.content) if isinstance(node, ast.Constant))
        return {value for value in values if isinstance(value, str) and len(value) < LONGEST_PATH}


@dataclass
class Code:
    """The source of users' and plugins' modules, and the versions of the libraries that they import."""

    modules: dict[str, Module] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        sources = sorted((name, digest(module.content)) for name, module in self.modules.items())
        return digest(sources, sorted(self.libraries.items()))


class BuiltIn(NamedTuple):
    targets: set[str]  # each "module:Class" that mlbench itself registers
    packages: set[str]


@cache
def built_in() -> BuiltIn:
    registry = installed()
    targets = {registry.entries[kind][name].target for kind in KINDS for name in registry.built_in(kind)}
    return BuiltIn(targets, {target.split(":")[0].split(".")[0] for target in targets})


@cache
def plugin_packages() -> set[str]:
    entries = (entry for of_kind in installed().entries.values() for entry in of_kind.values())
    return {entry.target.split(":")[0].split(".")[0] for entry in entries} - {"sklearn"} | {"mlbench"}


_distributions = cache(packages_distributions)


@cache
def _in_library(name: str, file: str) -> bool:
    """In Python's own folders, or installed elsewhere, as by `pip --target` or a cluster's module system."""
    if file.startswith(LIBRARY_FOLDERS) or os.path.realpath(file).startswith(LIBRARY_FOLDERS):
        return True
    path = Path(file)
    roots = path.parents[name.count(".") + (path.stem == "__init__") :]
    return bool(roots) and any(roots[0].glob("*.dist-info")) and name.split(".")[0] in _distributions()


def is_users(name: str, path: str | Path) -> bool:
    """Whether a module is neither a library's nor an installed plugin's."""
    return (
        name.split(".")[0] not in plugin_packages()
        and name != "__main__"
        and not _in_library(name, str(path))
    )


def loaded_user_modules() -> dict[str, Path]:
    """The users' modules that this process has imported."""
    found = {}
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if spec and spec.name == name and (path := _path_of(spec)) and is_users(name, path):
            found[name] = Path(path)
    return found


def _path_of(spec: object) -> str | None:
    if getattr(spec, "has_location", False):
        return getattr(spec, "origin", None)
    folders = getattr(getattr(spec, "submodule_search_locations", None), "_path", None)  # a namespace package
    return f"{folders[0]}/__init__.py" if folders else None


def _locate(name: str) -> Path | None:
    """The file of a module, without importing it."""
    parent, _, last = name.rpartition(".")
    if not parent:
        try:
            path = _path_of(find_spec(name))
        except (ImportError, ValueError):
            return None
        return Path(path) if path else None
    package = _locate(parent)
    if package is None or package.name != "__init__.py":
        return None
    for ending in ["/__init__.py", *EXTENSION_SUFFIXES, ".py"]:
        if (file := package.parent / f"{last}{ending}").is_file():
            return file
    return package.parent / last / "__init__.py" if (package.parent / last).is_dir() else None


def _running_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for_types_only = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in getattr(node, "orelse", []) if for_types_only else ast.iter_child_nodes(node):
        yield child
        yield from _running_nodes(child)


def _nodes(content: bytes) -> list[ast.AST]:
    try:
        return list(_running_nodes(ast.parse(content)))
    except (SyntaxError, ValueError):  # compiled code, or source that fails when it is imported
        return []


@lru_cache(maxsize=1024)
def _imports(content: bytes, package: str) -> list[str]:
    """Every name that the source may import as a module, inside functions too."""
    names = []
    for node in _nodes(content):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom() if node.level <= package.count(".") + bool(package):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
            case ast.Call(args=[ast.Constant(value=str(text)), *_]):
                called = ast.unparse(node.func).rpartition(".")[2]
                if called in ("import_module", "__import__") and not text.startswith("."):
                    names.append(text)
                elif called == "create_method" and text in installed().entries["methods"]:
                    names.append(installed().entries["methods"][text].target.split(":")[0])
    return names


def distributions_of(package: str) -> list[str]:
    return [_RELEASED[package]] if package in _RELEASED else sorted(_distributions().get(package, []))


def _version(package: str) -> str:
    """A package may be reinstalled under the same version, so the checksums of its files count too."""
    found = [distribution(name) for name in distributions_of(package)]
    lines = [line for each in found for line in (each.read_text("RECORD") or "").splitlines()]
    files = [line for line in lines if ",sha" in line and not line.startswith("..") and "-info/" not in line]
    return digest([each.version for each in found], sorted(files))


def code_behind(roots: Iterable[str]) -> Code:
    """The code of those modules and of all that they import."""
    code, seen, pending = Code(), {"", "__main__"}, list(roots)
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        top, parent = name.split(".")[0], name.rpartition(".")[0]
        home = None if top in _PLUMBING else _locate(top)
        if home is None:
            continue
        if top not in plugin_packages() and not is_users(top, home):
            if top not in sys.stdlib_module_names and top not in code.libraries:
                code.libraries[top] = _version(top)
            continue
        pending.append(parent)
        if path := _locate(name):
            module = code.modules[name] = Module(path, path.read_bytes() if path.is_file() else b"")
            pending += _imports(module.content, name if module.is_package else parent)
    return code
