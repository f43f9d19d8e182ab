"""`mlbench.run`: from a suite to stored cells and their report."""

import errno
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from joblib import cpu_count
from rich.console import Console

from mlbench.api.reporting import prepare_to_draw, write_report
from mlbench.api.results import Results
from mlbench.core.errors import InputError, RunStopped
from mlbench.core.registry import installed
from mlbench.core.rule_checks import check_values
from mlbench.execution import cluster, local
from mlbench.execution.due import NEW, Due, find_due, in_shard
from mlbench.execution.exchange import imported
from mlbench.execution.forecast import fits_per_cell
from mlbench.execution.gpus import gpu_slots
from mlbench.execution.progress import tracking
from mlbench.execution.published import take_published
from mlbench.execution.regrading import regrade
from mlbench.execution.reproduction import FOLDER, reproduction_files
from mlbench.execution.reuse import settle_keys
from mlbench.execution.workers import Limits
from mlbench.experiment.cell import Finished
from mlbench.params import COUNT, POSITIVE, one_of, optional
from mlbench.report.wording import count
from mlbench.store.cells import Store
from mlbench.store.identity import identities
from mlbench.store.locks import claim, reporting_lock
from mlbench.store.output import write_files
from mlbench.store.provenance import drawing_code
from mlbench.store.records import Cell, Manifest, Record
from mlbench.suite.plan import Changes, Plan, make_plan
from mlbench.suite.schema import as_list
from mlbench.suite.source import Suite

_FAILURES_SHOWN = 10
_RULES = {"jobs": COUNT, "threads": COUNT, "first_folds": COUNT, "timeout": POSITIVE, "memory": POSITIVE}
_RULES |= {"device": one_of("cpu", "cuda"), "jobs_per_gpu": COUNT}


def run(
    suite: Suite | None = None,
    out: str | PathLike[str] | None = None,
    *,
    datasets: list[Any] | None = None,
    methods: list[Any] | None = None,
    metrics: list[Any] | None = None,
    noise: list[Any] | None = None,
    repeats: int | None = None,
    first_folds: int | None = None,
    tuning: str | None = None,
    budget: int | None = None,
    published: bool = False,
    jobs: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: float | None = None,
    device: str | None = None,
    jobs_per_gpu: int | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    debug: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
) -> Results:
    """Run a suite (a path, a built-in name or a mapping), continuing from what `out` holds.

    `datasets` to `budget` narrow or change the suite; `datasets` and `methods` may hold live objects. The
    rest are the options of `mlbench run`. A failed cell raises nothing: see `Results.frame`.
    """
    options = {
        "jobs": jobs,
        "threads": threads,
        "first_folds": first_folds,
        "timeout": timeout,
        "memory": memory,
        "device": device,
        "jobs_per_gpu": jobs_per_gpu,
    }
    check_values(options, {name: optional(rule) for name, rule in _RULES.items()})
    if debug and (timeout or memory or scheduler):
        raise InputError(
            "--debug runs in this process, so it cannot go with --timeout, --memory or --scheduler"
        )
    if jobs_per_gpu and (device != "cuda" or scheduler):
        raise InputError("--jobs-per-gpu needs --device cuda, and cannot go with --scheduler")
    slots = gpu_slots(jobs_per_gpu or 1) if device == "cuda" and not (scheduler or dry_run) else []
    part = _parse_shard(shard)
    console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)
    for problem in installed().problems:
        console.print(f"warning: {problem}")

    changes = Changes(
        _listed(datasets),
        _listed(methods),
        _listed(metrics),
        _listed(noise),
        repeats,
        first_folds,
        tuning,
        budget,
        published,
    )
    plan = make_plan({} if suite is None else suite, changes)
    plan = replace(plan, setup=replace(plan.setup, device=device or "cpu"))
    store = Store(Path("results", plan.name) if out is None else Path(out).expanduser())
    cells = in_shard(plan.manifest, *part) if part else plan.manifest.cells
    if dry_run:
        due = _due(plan, store, cells, *settle_keys(plan, store), console)
        return Results(store, plan.manifest, due.records)

    with ExitStack() as stack:
        client = scheduler and stack.enter_context(cluster.connect(scheduler))
        stack.enter_context(claim(store, part))
        stack.enter_context(_writing(store))
        stored, changed = settle_keys(plan, store)
        if regraded := regrade(
            plan, store, {cell.key: stored[cell.key] for cell in cells if cell.key in stored}
        ):
            console.print(f"Added metrics to {count(regraded, 'cell')} from their stored scores.")
        due = _due(plan, store, cells, stored, changed, console)
        _begin(plan, cells, due, store, console)

        limits = Limits(threads or 1, timeout, memory)
        reads = {key: job for key, job in due.jobs.items() if job.method in plan.imports}
        fits = {key: job for key, job in due.jobs.items() if key not in reads}
        if debug:
            workers = 1
            outcomes = local.in_this_process(plan, fits, limits.threads, store.add_judgement)
        elif client:
            workers = len(client.nthreads())
            console.print(f"The cluster has {workers} workers now; cells wait for free ones.")
            outcomes = cluster.on_cluster(client, plan, fits, due.priorities, limits, store.add_judgement)
        else:
            workers = jobs or max(cpu_count() // limits.threads, 1)
            outcomes = local.in_workers(
                plan, fits, due.priorities, workers, limits, store.add_judgement, prepare_to_draw, slots
            )
        if due.jobs:
            with closing(outcomes), closing(imported(plan, reads)) as read:
                _collect(chain(read, outcomes if fits else ()), plan, due, store, console, workers)
        return write_report(store, plan.manifest, None if part else due.records)


def _listed(value: Any) -> list[Any] | None:
    return None if value is None else as_list(value)


def _parse_shard(shard: str | None) -> tuple[int, int] | None:
    if shard is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard must be I/N with I from 1 to N, as in 2/8, not {shard!r}")
    return int(match[1]), int(match[2])


@contextmanager
def _writing(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO):
            raise
        raise RunStopped(f"cannot write to {store.folder}: {error.strerror}") from error


def _due(
    plan: Plan,
    store: Store,
    cells: list[Cell],
    stored: dict[str, Record],
    changed: dict[str, str],
    console: Console,
) -> Due:
    shipped = take_published(plan, stored)
    due = find_due(plan, store, cells, stored | shipped.records, changed)
    _announce(console, plan, cells, due)
    for reason, number in shipped.refusals.most_common():
        console.print(f"  {number} not taken from shipped results: {reason}")
    return due


def _announce(console: Console, plan: Plan, cells: list[Cell], due: Due) -> None:
    manifest, fits = plan.manifest, fits_per_cell(plan.manifest)
    sizes = (
        f"{count(len(manifest.datasets), 'dataset')}, {count(len(manifest.conditions), 'noise condition')}, "
        f"{count(len(manifest.methods), 'method')}"
    )
    console.print(f"{manifest.title}: {sizes}; {manifest.protocol}; tuning: {manifest.tuning.policy}.")
    read_as = [
        f"{each.label}: {note}" for each in manifest.datasets if not each.credit for note in each.notes
    ]
    for note in [*read_as, *manifest.notes]:
        console.print(f"note: {note}")
    fit_count = sum(fits[job.method] for job in due.jobs.values())
    racing = manifest.tuning.races and any(fits[job.method] > 1 for job in due.jobs.values())
    sources = [due.records[cell.key].source for cell in cells if cell.key in due.records]
    shipped = f"{sources.count('published'):,} shipped, " * plan.changes.published
    stored = len(sources) - sources.count("published")
    share = f" of the suite's {len(manifest.cells)}" * (len(cells) < len(manifest.cells))
    to_do = f"{len(due.jobs)} to compute ({'about ' * racing}{count(fit_count, 'fit')})"
    console.print(f"{count(len(cells), 'cell')}{share}: {shipped}{stored} stored, {to_do}.")
    if stored or set(due.reasons) - {NEW}:
        for reason, number in due.reasons.most_common():
            console.print(f"  {number}: {reason}")


def _naming(manifest: Manifest) -> Callable[[Cell, Record], Record]:
    """A function that tells a record which cell it is, so that it means something without a manifest."""
    identity, drawing = identities(manifest), drawing_code()

    def name(cell: Cell, record: Record) -> Record:
        record.cell, record.provenance.drawing = cell, drawing
        record.identity = identity(cell.dataset, cell.noise, cell.method)
        return record

    return name


def _begin(plan: Plan, cells: list[Cell], due: Due, store: Store, console: Console) -> None:
    """From here on the store describes this run, however it ends."""
    files = reproduction_files(plan)
    with reporting_lock(store):
        write_files(store.folder / FOLDER, files)
    shipped = {key: record for key, record in due.records.items() if record.source == "published"}
    for key in shipped.keys() - store.read_records(shipped).keys():
        store.write_cell(key, shipped[key])
    if earlier := store.write_manifest(plan.manifest):
        command = f"mlbench report {shlex.quote(str(store.folder))} --run {earlier}"
        console.print(f"The folder's report will show this run. The one before it is kept: {command}")
    name = _naming(plan.manifest)
    for cell in cells:
        if cell.method in plan.skipped and cell.key not in due.records:
            due.records[cell.key] = name(cell, Record(status="skipped", reason=plan.skipped[cell.method]))
            store.write_cell(cell.key, due.records[cell.key])


def _collect(
    outcomes: Iterable[tuple[str, Finished]],
    plan: Plan,
    due: Due,
    store: Store,
    console: Console,
    workers: int,
) -> None:
    """Store each cell as it finishes."""
    cells, name = {cell.key: cell for cell in plan.manifest.cells}, _naming(plan.manifest)
    with tracking(console, plan.manifest, [cells[key] for key in due.jobs], workers) as tracker:
        for key, (record, arrays) in outcomes:
            store.write_cell(key, name(cells[key], record), arrays)
            due.records[key] = record
            tracker.finished(cells[key], record)
            if record.status != "ok" and tracker.failed <= _FAILURES_SHOWN:
                console.print(
                    f"{record.status}: {cells[key].method} on {cells[key].dataset}: {record.reason}"
                )
