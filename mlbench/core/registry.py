"""Finds plugins and the methods, datasets, noise models, metrics, encoders and suites that they register."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, reduce
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any, Literal, get_args

import pluggy

from mlbench.core.errors import InputError, describe, unknown

Kind = Literal["methods", "datasets", "noise", "metrics", "encoders", "suites"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SINGULAR = dict(zip(KINDS, ["method", "dataset", "noise model", "metric", "encoder", "suite"], strict=True))
DISTRIBUTION = "mlbench-multilabel"
_TEXT_FIELDS = ("name", "summary", "target", "fidelity", "setting", "venue", "title")

hookimpl = pluggy.HookimplMarker("mlbench")
_hookspec = pluggy.HookspecMarker("mlbench")


class Fidelity(StrEnum):
    """How closely a method is known to match its publication."""

    CODE = "matches the authors' code"
    PAPER = "follows the paper"
    RECONSTRUCTED = "reconstructed"
    APPROXIMATION = "approximation"
    ADAPTATION = "adaptation"  # made for images, and run here on features
    CONTROL = "control"
    OWN = "mlbench's own"


class Setting(StrEnum):
    """The supervision that a method was designed for. Methods of one setting are each other's rivals."""

    CANDIDATES = "candidate labels"
    MISSING_LABELS = "missing labels"
    CLEAN = "clean labels"
    CONTROLS = "controls"  # general learners, to compare with in every setting


@dataclass(frozen=True)
class Entry:
    """What a hook returns for one thing. Nothing is imported until the thing is used."""

    name: str
    summary: str
    target: str  # "module:Class"; for a suite, "package:file.toml"
    params: Mapping[str, Any] = field(default_factory=dict)
    fidelity: str = ""
    setting: str = ""  # a `Setting`, or a plugin's own words for another one
    year: int | None = None  # of the publication
    venue: str = ""
    title: str = ""  # the name as a paper prints it
    needs: Mapping[str, str] = field(
        default_factory=dict
    )  # optional modules, and the commands to install them

    def to_install(self) -> str:
        """The command that it needs first; "" if it is ready."""
        return " && ".join(dict.fromkeys(how for module, how in self.needs.items() if not find_spec(module)))


class Hooks:
    """The hooks that a plugin module may implement, each under `@mlbench.hookimpl`."""

    @_hookspec
    def mlbench_methods(self) -> Any:
        """Entries whose targets are scikit-learn estimators."""

    @_hookspec
    def mlbench_datasets(self) -> Any:
        """Entries whose targets have `load()`."""

    @_hookspec
    def mlbench_noise(self) -> Any:
        """Entries whose targets are `NoiseModel`s."""

    @_hookspec
    def mlbench_metrics(self) -> Any:
        """Entries whose targets are `Metric`s."""

    @_hookspec
    def mlbench_encoders(self) -> Any:
        """Entries whose targets have a `revision`, and `encode_texts` or `encode_images`."""

    @_hookspec
    def mlbench_suites(self) -> Any:
        """Entries whose targets are suite files inside a package."""


@dataclass
class Plugin:
    name: str
    distribution: str
    version: str
    provides: dict[Kind, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Registry:
    """Everything that the given entry points register. A broken plugin costs only what it provides."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.plugins: list[Plugin] = []
        self.entries: dict[Kind, dict[str, Entry]] = {kind: {} for kind in KINDS}
        described = [
            (Plugin(point.name, *((point.dist.name, point.dist.version) if point.dist else ("", ""))), point)
            for point in points
        ]
        # The first to register a name keeps it, so the built-in plugins go first.
        described.sort(key=lambda pair: (pair[0].distribution != DISTRIBUTION, pair[0].name))
        for plugin, point in described:
            self.plugins.append(plugin)
            try:
                self._load(plugin, point)
            except (Exception, SystemExit) as error:
                plugin.problems.append(f"failed to load: {describe(error)}")

    def _load(self, plugin: Plugin, point: EntryPoint) -> None:
        manager = pluggy.PluginManager("mlbench")
        manager.add_hookspecs(Hooks)
        manager.register(point.load())
        for hook in vars(manager.hook).values():
            if not hook.has_spec():
                plugin.problems.append(unknown("hook", hook.name, (f"mlbench_{kind}" for kind in KINDS)))
        for kind in KINDS:
            for entries in getattr(manager.hook, f"mlbench_{kind}")():
                for entry in [entries] if isinstance(entries, Entry | str | type) else entries:
                    self._add(plugin, kind, entry)
        if not plugin.provides and not plugin.problems:
            plugin.problems.append("registers nothing; mark its hooks with @mlbench.hookimpl")

    def _add(self, plugin: Plugin, kind: Kind, entry: object) -> None:
        if not isinstance(entry, Entry):
            plugin.problems.append(f"mlbench_{kind} must return mlbench.Entry records, not {entry!r}")
        elif wrong := [name for name in _TEXT_FIELDS if not isinstance(getattr(entry, name), str)]:
            hint = "; a target is written 'module:Class'" if "target" in wrong else ""
            plugin.problems.append(f"the {' and '.join(wrong)} of {entry.name!r} must be text{hint}")
        elif not isinstance(entry.year, int | None):
            plugin.problems.append(f"the year of {entry.name!r} must be a whole number, not {entry.year!r}")
        elif entry.name in self.entries[kind]:
            owner = next(other for other in self.plugins if entry.name in other.provides.get(kind, ()))
            plugin.problems.append(
                f"its {SINGULAR[kind]} {entry.name!r} is ignored: plugin {owner.name!r} has that name"
            )
        else:
            self.entries[kind][entry.name] = entry
            plugin.provides.setdefault(kind, []).append(entry.name)

    @property
    def problems(self) -> list[str]:
        return [
            f"plugin {plugin.name!r}: {problem}" for plugin in self.plugins for problem in plugin.problems
        ]

    def built_in(self, kind: Kind) -> list[str]:
        """The names that mlbench itself registers."""
        ours = (plugin for plugin in self.plugins if plugin.distribution == DISTRIBUTION)
        return [name for plugin in ours for name in plugin.provides.get(kind, [])]

    def has(self, kind: Kind, name: str) -> bool:
        """Whether that name is registered, in any letter case."""
        return name.lower() in map(str.lower, self.entries[kind])

    def find(self, kind: Kind, name: str) -> Entry:
        """The entry of that name. Letter case matters only where two names differ in nothing else."""
        entries = self.entries[kind]
        if name in entries:
            return entries[name]
        alike = [entry for entry in entries.values() if entry.name.lower() == name.strip().lower()]
        if len(alike) == 1:
            return alike[0]
        raise InputError("\n".join([unknown(SINGULAR[kind], name, entries), *self.problems]))

    def create(self, kind: Kind, name: str, params: Mapping[str, Any]) -> Any:
        entry = self.find(kind, name)
        if command := entry.to_install():
            raise InputError(f"{entry.name} needs {', '.join(entry.needs)}; install it with `{command}`")
        return construct(entry.target, {**entry.params, **params})


@cache
def installed() -> Registry:
    """The registry of the plugins that are installed."""
    return Registry(entry_points(group="mlbench"))


def method_form(text: str) -> Literal["name", "class", "octave"]:
    """How a METHOD of the command line names its method, as the key that a suite would use."""
    if text.endswith(".m"):
        return "octave"
    if text.endswith(".py"):
        raise InputError(f"name the class too, as in {text}:MyMethod")
    return "class" if (":" in text or "." in text) and not installed().has("methods", text) else "name"


def resolve(target: str) -> Any:
    """Import `"module:Class"` (or `"module.Class"`)."""
    module, _, name = target.rpartition(":" if ":" in target else ".")
    if not module:
        raise InputError(f"{target!r} is not of the form 'module:Class'")
    try:
        imported = import_module(module.removesuffix(".py") if ":" in target else module)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {module!r}: {describe(error)}") from error
    try:
        return reduce(getattr, name.split("."), imported)
    except AttributeError:
        classes = [key for key, value in vars(imported).items() if inspect.isclass(value)]
        raise InputError(f"in {module!r}, {unknown('class', name, classes)}") from None


def construct(target: str, params: Mapping[str, Any]) -> Any:
    """Call a target, after naming every parameter that it does not have."""
    factory = resolve(target)
    accepted = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        mistakes = [unknown("parameter", name, accepted) for name in params if name not in accepted]
        if mistakes:
            raise InputError("\n".join(mistakes))
    required = [
        name for name, p in accepted.items() if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
    ]
    if missing := [name for name in required if name not in params]:
        raise InputError(f"needs a value for {', '.join(missing)}")
    return factory(**params)
