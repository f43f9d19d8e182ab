"""The commands for plugins: `list`, `check` and `new-plugin`."""

import shlex
import sys
from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from mlbench.core.errors import InputError, unknown
from mlbench.core.registry import KINDS, Entry, Registry, Setting, installed, method_form

_SECTIONS = (*KINDS, "plugins")
_HEADINGS = {
    Setting.CANDIDATES: "candidate labels: some of the given labels are false",
    Setting.MISSING_LABELS: "missing labels: some labels are unknown, or some rows have none",
    Setting.CLEAN: "clean labels: every label is known and right",
    Setting.CONTROLS: "controls: general learners, to compare with in every setting",
    "": "setting not stated by the plugin",
}


def _lines(registry: Registry, section: str) -> list[str]:
    if section == "methods":
        return _by_setting(list(registry.entries["methods"].values()))
    if section in KINDS:
        return _aligned([[e.name, e.fidelity, e.summary] for e in registry.entries[section].values()])
    return _aligned(
        [
            [
                plugin.name,
                f"{plugin.distribution} {plugin.version}",
                ", ".join(f"{kind}: {len(names)}" for kind, names in plugin.provides.items()) or "nothing",
            ]
            for plugin in registry.plugins
        ]
    )


def _summary(entry: Entry) -> str:
    return f"{entry.summary} (needs: {command})" if (command := entry.to_install()) else entry.summary


def _by_setting(methods: list[Entry]) -> list[str]:
    """The methods under one heading per setting, the newest first."""
    methods = sorted(methods, key=lambda method: -(method.year or 0))
    rows = [[m.name, f"{m.venue} {m.year or ''}".strip(), m.fidelity, _summary(m)] for m in methods]
    groups: dict[str, list[str]] = {setting: [] for setting in Setting}
    for method, line in zip(methods, _aligned(rows), strict=True):
        groups.setdefault(method.setting.strip().lower(), []).append(line)
    lines = []
    for setting in sorted(groups, key=lambda setting: not setting):
        if groups[setting]:
            lines += ["", f"# {_HEADINGS.get(setting, setting)}", *groups[setting]]
    return lines[1:]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width).rstrip()
        for row in rows
    ]


def list_(
    kind: Annotated[str, typer.Argument(help=f"One of {', '.join(_SECTIONS)}. Default: all.")] = "",
) -> None:
    """List the installed methods, datasets, noise models, metrics, encoders, suites and plugins."""
    chosen = [section for section in _SECTIONS if section.startswith(kind.lower())]
    if kind and len(chosen) != 1:
        raise InputError(unknown("kind", kind, _SECTIONS))
    if kind:
        print("\n".join(_lines(installed(), chosen[0])))
    else:
        sections = {name: "\n".join(_lines(installed(), name)) for name in _SECTIONS}
        print("\n\n".join(f"{name}\n{indent(text, '  ')}" for name, text in sections.items()))
    sys.stdout.flush()
    for problem in installed().problems:
        print(f"warning: {problem}", file=sys.stdout if chosen == ["plugins"] else sys.stderr)


def check(
    method: Annotated[
        str, typer.Argument(help="A registered name, module:Class, folder/file.py:Class, or an Octave file.")
    ],
) -> None:
    """Check that a method keeps the contract. Exits with 1 if it does not."""
    from mlbench.checks import CHECKS, run_checks
    from mlbench.suite.items import split_target

    folder, target = split_target(method)
    sys.path.insert(0, str(folder.absolute()))
    method = method if method_form(method) == "octave" else target
    counts: Counter[str] = Counter()
    for outcome in run_checks(method):
        counts[outcome.status] += 1
        print(outcome, flush=True)
    print(f"\n{counts['ok']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    if counts.total() < len(CHECKS):
        print(f"{len(CHECKS) - counts.total()} more checks need valid scores; mend the last failure first.")
    raise typer.Exit(1 if counts["failed"] else 0)


def new_plugin(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The plugin is named after this folder.")],
) -> None:
    """Write an installable plugin with a working method, a test and a suite."""
    from mlbench.cli.scaffold import write_plugin

    names = write_plugin(folder)
    print(f"Wrote the plugin {names['name']}, with its method in {folder / names['package']}/method.py.")
    print("Next:")
    print(f"    pip install -e {shlex.quote(str(folder) if folder.is_absolute() else f'./{folder}')}")
    print(f"    mlbench check {names['name']}\n    mlbench run {names['name']}")
