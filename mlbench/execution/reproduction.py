"""The files from which a run can be repeated: its suite, the user's source, the versions and the command."""

import inspect
import io
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import tomlkit

from mlbench.core.errors import first_line
from mlbench.core.registry import DISTRIBUTION, installed
from mlbench.experiment.packed import Packed, Pickler, importing_from
from mlbench.store.sources import Code, built_in, code_behind, distributions_of, is_users, loaded_user_modules
from mlbench.suite.plan import Plan
from mlbench.suite.source import PICKLED

FOLDER = "reproduce"
MAX_OBJECT_BYTES = 100_000_000


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_OBJECT_BYTES:
            raise OverflowError(f"it takes over {MAX_OBJECT_BYTES // 10**6} MB")
        return super().write(data)


def _pickled(thing: Any) -> bytes:
    """With the user's classes inside as they are now, since a program may have changed them."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name, path in loaded_user_modules().items() if path.suffix == ".py"]
    modules = [module for module in modules if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(file := _Bounded()).dump(thing)
        return file.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Files:
    """Collects the files, and what the README must say of those that are not among them."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self.absent: list[str] = []
        self._objects = 0

    def toml_value(self, value: Any) -> Any:
        """What TOML cannot write goes into a file of its own."""
        if type(value) in (str, int, float, bool):
            return value
        if isinstance(value, np.number | np.bool_ | np.str_ | PathLike):
            return fspath(value) if isinstance(value, PathLike) else value.item()
        if type(value) is list:
            return [self.toml_value(each) for each in value]
        if type(value) is dict and all(type(key) is str for key in value):
            return {key: self.toml_value(each) for key, each in value.items()}
        self._objects += 1
        name = f"objects/{self._objects}.pickle"
        try:
            self.contents[name] = _pickled(value)
        except Exception as error:
            self.absent.append(
                f"`{name}`, a {type(value).__name__}, which could not be saved ({first_line(error)}). "
                "Put a path or a class in its place in `suite.toml`."
            )
        definition = value if inspect.isclass(value) or inspect.isfunction(value) else type(value)
        if definition.__module__ == "__main__":
            with suppress(OSError, TypeError):
                self.contents[f"objects/{self._objects}.txt"] = inspect.getsource(definition).encode()
        return {PICKLED: name}

    def add_octave(self, item: dict[str, Any], number: int, folder: Path) -> dict[str, Any]:
        from mlbench.octave import OctaveMethod

        path = folder / item["octave"]
        for name, text in OctaveMethod.from_file(path).m_files.items():
            self.contents[f"octave/{number}/{name}"] = text.encode()
        return item | {"octave": f"octave/{number}/{path.name}"}

    def add_source(self, code: Code) -> None:
        """The user's modules lie where the suite imports them; an installed plugin's are only to read."""
        for name, module in code.modules.items():
            if name.split(".")[0] in built_in().packages or not module.path.is_file():
                continue
            parts = name.split(".") if module.is_package else name.split(".")[:-1]
            place = [] if is_users(name, module.path) else ["plugins"]
            self.contents["/".join([*place, *parts, module.path.name])] = module.content
            for text in sorted(module.texts) if not place else ():
                with suppress(OSError):
                    if (named := module.path.parent / text).is_file() and named.suffix != ".py":
                        self.absent.append(f"`{named}`, which the module `{name}` names.")


def _inline(value: Any) -> Any:
    """Inline tables keep the order of their keys, which labels and grids depend on."""
    if isinstance(value, list):
        (array := tomlkit.array()).extend(map(_inline, value))
        return array
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update({key: _inline(each) for key, each in value.items()})
        return table
    return value


def _toml(suite: dict[str, Any]) -> str:
    entries = {key: _inline(value) for key, value in suite.items()}
    for key, value in suite.items():
        if isinstance(value, list):
            entries[key].multiline(True)
    return "".join(f"{key} = {tomlkit.item(value).as_string()}\n" for key, value in entries.items())


def _items(table: Mapping[str, Any], kind: str) -> list[dict[str, Any]]:
    return [{"name": item} if isinstance(item, str) else item for item in table.get(kind, [])]


def _packed(plan: Plan) -> Iterator[Packed]:
    setup = plan.setup
    yield from (setup.criterion, *setup.metrics.values())
    yield from (packed for method in setup.methods.values() for packed in (method.estimator, method.searched))
    yield from (packed for chain in setup.conditions.values() for _, packed, _ in chain)


def _code(plan: Plan) -> Code:
    own = [packed for packed in _packed(plan) if packed.is_users]
    targets = [item["class"] for item in _items(plan.as_run, "datasets") if "class" in item]
    roots = {target.replace(":", ".").rpartition(".")[0] for target in targets}
    if not own and not roots:
        return Code()
    with importing_from(plan.folder):
        sys.path += [folder for packed in own for folder in packed.folders]  # for "folder/file.py:Class"
        code = code_behind(roots.union(*(packed.roots for packed in own)))
    for packed in own:  # these are what the workers run, whatever the files hold by now
        code.modules |= packed.modules
    return code


def _requirements(plan: Plan, code: Code) -> str:
    names = {DISTRIBUTION, "iterative-stratification", *plan.manifest.versions} - {"python", "mlbench"}
    names |= {name for package in code.libraries for name in distributions_of(package)}
    if any(method.takes_gpu for method in plan.setup.methods.values()):
        names |= set(distributions_of("torch"))
    pinned = {name: version(name) for name in names}
    for plugin in installed().plugins:
        for kind, provided in plugin.provides.items():
            if any(str(item.get("name")).lower() in provided for item in _items(plan.as_run, kind)):
                pinned[plugin.distribution] = plugin.version
    lines = [f"{name}=={number}" for name, number in sorted(pinned.items())]
    return "\n".join([f"# Python {plan.manifest.versions['python']}", *lines, ""])


def _command(plan: Plan) -> str:
    """What repeats the run, from inside its output folder."""
    words = ["mlbench", "run", f"{FOLDER}/suite.toml", "--out", "repeated"]
    for level in plan.changes.noise or ():
        words += ["--noise", str(level)]
    if plan.changes.first_folds and plan.changes.first_folds < (plan.setup.protocol.folds or 1):
        words += ["--first-folds", str(plan.changes.first_folds)]
    if plan.changes.published:
        words += ["--published"]
    if plan.setup.device != "cpu":
        words += ["--device", plan.setup.device]
    return shlex.join(words)


def _readme(plan: Plan, files: _Files) -> str:
    parts = [
        "# Repeating this run",
        "In the output folder, one level up from this file, run:",
        f"    {_command(plan)}",
        "`suite.toml` is the suite as it was last run there, and your own source files lie beside it. "
        "`pip install -r requirements.txt` gives the versions that were used.",
    ]
    if any(name.startswith("objects/") for name in files.contents):
        parts.append(
            "`objects/` holds what the suite was given from Python, any data included. These are pickles, "
            "which run code when they are loaded, as the source files do."
        )
    if files.absent:
        parts += ["The run also needs these, which are not in this folder:"]
        parts += ["\n".join(f"- {line}" for line in dict.fromkeys(files.absent))]
    return "\n\n".join(parts) + "\n"


def reproduction_files(plan: Plan) -> dict[str, bytes]:
    """By their paths in `FOLDER`."""
    files, table, code = _Files(), dict(plan.as_run), _code(plan)
    table["methods"] = [
        files.add_octave(item, number, plan.folder) if isinstance(item, dict) and "octave" in item else item
        for number, item in enumerate(table["methods"], 1)
    ]
    for item in _items(table, "datasets"):
        if "path" in item:
            files.absent.append(f"The dataset `{Path(item['folder'], Path(item['path']).expanduser())}`.")
    files.absent += [f"The scores in `{folder}`." for folder in plan.imports.values()]
    files.add_source(code)
    texts = {"suite.toml": _toml(files.toml_value(table))}
    texts |= {"requirements.txt": _requirements(plan, code), "README.md": _readme(plan, files)}
    return files.contents | {name: text.encode(errors="replace") for name, text in texts.items()}
