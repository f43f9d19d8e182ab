"""`mlbench.rank`: places methods among the shipped results of a track."""

import re
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from mlbench.api.reporting import view, write_elsewhere
from mlbench.api.results import Results
from mlbench.api.run import run
from mlbench.core.errors import InputError, unknown
from mlbench.core.registry import installed, method_form
from mlbench.store.cells import Store
from mlbench.store.published import Published, published_path
from mlbench.suite.items import Reader, base_name, split_target
from mlbench.suite.mistakes import Mistakes
from mlbench.suite.schema import MethodItem, ReportSection, SuiteSection, as_list
from mlbench.suite.source import Source, read_suite

PREFIX = "arena-"  # track T is the suite arena-T


def rank(
    methods: Any = (),
    track: str | PathLike[str] = "candidates",
    *,
    datasets: list[Any] | None = None,
    metrics: list[Any] | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> Results:
    """Compute one method or a list of them on a track, and rank them among its shipped results.

    With no method it gives those results alone, which needs no data, and writes a report only into `out`.
    The `options` are those of `run`, such as `jobs`. Unless they say otherwise, only shipped splits are run.
    """
    source = _read_track(str(track))
    if not source.file or not (path := published_path(source.file)).is_file():
        raise InputError(f"{source.shown} ships no results; compute them with `mlbench run`")
    published = Published(path)
    if not (methods := as_list(() if methods is None else methods)):
        store = Store(Path("results", source.name) if out is None else Path(out).expanduser())
        return _leaderboard(
            published, store, as_list(datasets or []), as_list(metrics or []), out is not None
        )
    suite = _with_methods(source.for_own_code(), methods)
    options = published.splits | options
    return run(suite, out, datasets=datasets, metrics=metrics, published=True, **options)


def _read_track(track: str) -> Source:
    registry = installed()
    if registry.has("suites", name := PREFIX + re.sub(r"[\s_]+", "-", track.strip())):
        return read_suite(name)
    if registry.has("suites", track) or Path(track).suffix:
        return read_suite(track)
    tracks = [name.removeprefix(PREFIX) for name in registry.entries["suites"] if name.startswith(PREFIX)]
    raise InputError(unknown("track", track, tracks))


def _leaderboard(
    published: Published, store: Store, datasets: list[Any], metrics: list[Any], write: bool
) -> Results:
    published.manifest.report.leaderboard = True
    everything = Results(store, published.manifest, published.records)
    results = view(everything, [], [*map(str, datasets)], [*map(str, metrics)] or published.shown)
    if write:
        write_elsewhere(results, store.folder)
    return results


def _entry(method: Any) -> dict[str, Any]:
    """What `mlbench check` takes, as a suite writes it. Paths start at the current folder."""
    if not isinstance(method, str | PathLike):
        return method if isinstance(method, dict) else {"object": method}
    form = method_form(text := str(method))
    if form == "name":
        return {"name": installed().find("methods", text).name}
    if form == "octave":
        return {"octave": str(Path(text).expanduser().absolute())}
    folder, target = split_target(text if ":" in text else ":".join(text.rsplit(".", 1)))
    return {"class": str(folder.absolute() / target)}


def _free_label(wanted: str, taken: list[str]) -> str:
    numbered = (f"{wanted} ({number})" for number in count(2))
    return next(label for label in chain([wanted], numbered) if label not in taken)


def _with_methods(source: Source, methods: list[Any]) -> Source:
    """The track with these methods first, as the user's own. One that it has already is only marked."""
    table, reader = SuiteSection.respelt(source.table), Reader(source.folder, Mistakes(source.shown))
    rivals = as_list(table.get("methods", []))
    taken = [
        item.label or base_name("methods", item) for _, item in reader.items(MethodItem, "methods", rivals)
    ]
    entries, own, controls = [], [], []
    for entry in map(_entry, methods):
        items = reader.items(MethodItem, "methods", [entry], "METHOD")
        reader.mistakes.raise_if_any()
        item = items[0][1]
        label = item.label or base_name("methods", item)
        if entry != {"name": label} or label not in taken:
            taken.append(label := _free_label(label, taken))
            entries.append(entry | {"label": label})
        own.append(label)
        controls += [] if item.sweep else [label]
    report = ReportSection.respelt(table.get("report", {})) | {"own": own, "leaderboard": True}
    table |= {"methods": entries + rivals, "report": report, "control": next(iter(controls), None)}
    return source._replace(table=table)
