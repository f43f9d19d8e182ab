"""Finds the results that suites ship, and in them the methods that cannot be imported here."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlbench.core.hashing import digest
from mlbench.core.registry import installed
from mlbench.store.identity import whole_numbers
from mlbench.store.published import Published, published_path
from mlbench.store.records import MethodInfo
from mlbench.store.sources import built_in
from mlbench.suite.schema import MethodItem
from mlbench.suite.source import Source, suite_file

_NEURAL = Path(__file__).parents[1] / "neural"


def all_published(source: Source) -> list[Published]:
    """The suite's own results first, then those of every registered suite."""
    files = [source.file, *map(suite_file, installed().entries["suites"].values())]
    paths = dict.fromkeys(published_path(file) for file in files if file)
    return [Published(path) for path in paths if path.is_file()]


def request_digest(item: MethodItem, search: Any) -> str:
    """Of all that decides a method's identity, made without importing it: its settings, and the source that
    declares its version, defaults and search space. Empty unless it is a built-in with an optional library.
    """
    entry = installed().find("methods", item.name) if item.name and not item.sweep else None
    if not entry or not entry.needs or entry.target not in built_in().targets:
        return ""
    spec = find_spec(entry.target.partition(":")[0])
    folders = [_NEURAL, *([Path(spec.origin).parent] if spec and spec.origin else [])]
    files = [file for folder in folders for file in sorted(folder.glob("*.py"), key=lambda file: file.name)]
    sources = (file.read_text("utf-8") for file in files)
    return digest(entry.target, whole_numbers(item.params), item.grid, search, *sources)


def stand_in(request: str, published: Sequence[Published]) -> MethodInfo | None:
    """If the method's library is absent: what the same request gave where it was installed."""
    alike = (m for each in published for m in each.manifest.methods if request and m.request == request)
    return next((method for method in alike if installed().find("methods", method.name).to_install()), None)
