"""Decides which cells a run must compute, says why, and puts the long ones first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from mlbench.execution.forecast import Forecast, sizes_of
from mlbench.experiment.cell import Job
from mlbench.store.cells import Store
from mlbench.store.identity import first_key
from mlbench.store.reads import current_value
from mlbench.store.records import Cell, Judgement, Manifest, Record
from mlbench.suite.plan import Plan

NEW = "not run before"


@dataclass
class Due:
    jobs: dict[str, Job]  # by key, in the order in which to start them
    priorities: dict[str, float]  # by key; the highest starts first
    reasons: Counter[str]
    records: dict[str, Record]  # the cells that need no computing


def in_shard(manifest: Manifest, index: int, count: int) -> list[Cell]:
    """Cells are dealt out by size and method, so shards take about as long and never depend on the store."""
    sizes = sizes_of(manifest)
    order = sorted(manifest.cells, key=lambda cell: (sizes[cell.dataset], cell.method, first_key(cell.key)))
    keys = set(list(dict.fromkeys(cell.key for cell in order))[index - 1 :: count])
    return [cell for cell in manifest.cells if cell.key in keys]


def _position(cell: Cell) -> tuple[str, str, str, int, int]:
    return cell.dataset, cell.noise, cell.method, cell.repeat, cell.fold


def _aspects(manifest: Manifest) -> dict[tuple[str, ...], dict[str, str]]:
    """The parts of a key, by what they belong to."""
    aspects: dict[tuple[str, ...], dict[str, str]] = {
        ("", ""): {
            "the way that mlbench runs a cell": str(manifest.experiment_version),
            "the protocol": manifest.protocol_digest,
        }
    }
    aspects |= {("dataset", d.label): {f"the data of {d.label}": d.digest} for d in manifest.datasets}
    aspects |= {("noise", *at): {"the noise": noise} for at, (_, noise) in manifest.digests().items()}
    for m in manifest.methods:
        parts = {"code": m.code_digest, "parameters": m.params_digest, "tuning": m.tuning_digest}
        parts["version"] = str(m.version)
        aspects["method", m.label] = {f"the {part} of {m.label}": value for part, value in parts.items()}
    return aspects


def _changes(now: Manifest, before: Manifest) -> dict[tuple[str, ...], list[str]]:
    old = _aspects(before)
    return {
        owner: [name for name, value in parts.items() if old[owner].get(name) != value]
        for owner, parts in _aspects(now).items()
        if owner in old
    }


def priorities_of(
    manifest: Manifest, cells: list[Cell], timed: list[tuple[Cell, Record]]
) -> dict[str, float]:
    """Expected seconds. One cell of each method on each dataset goes ahead: it tells what the others take."""
    forecast = Forecast(manifest, cells)
    for cell, record in timed:
        forecast.learn(cell, record)
    seconds = forecast.seconds()
    lead = max(seconds.values(), default=1) / min(seconds.values(), default=1)
    firsts = {(cell.dataset, cell.method): cell.key for cell in reversed(cells)}
    priorities = {cell.key: seconds[cell.dataset, cell.method] for cell in cells}
    return priorities | {key: 2 * lead * priorities[key] for key in firsts.values()}


def _outdated(manifest: Manifest, cells: list[Cell], store: Store) -> Iterator[tuple[Cell, Record, str]]:
    """Each cell that the suite's last run has under another key, with that record and what has changed."""
    if not (before := store.previous_manifest()):
        return
    earlier, changes = {_position(cell): cell.key for cell in before.cells}, _changes(manifest, before)
    moved = [
        (cell, key)
        for cell in cells
        if first_key(key := earlier.get(_position(cell), cell.key)) != first_key(cell.key)
    ]
    records = store.read_records(key for _, key in moved)
    for cell, key in moved:
        if key in records:
            noise = "noise", cell.dataset, cell.noise
            owners = [("", ""), ("dataset", cell.dataset), noise, ("method", cell.method)]
            yield cell, records[key], " and ".join(name for owner in owners for name in changes[owner])


def find_due(
    plan: Plan, store: Store, cells: list[Cell], stored: dict[str, Record], changes: dict[str, str]
) -> Due:
    """`stored` and `changes` are what `settle_keys` gives."""
    manifest, reasons = plan.manifest, dict[str, str]()
    for cell in cells:
        if cell.method in plan.skipped:
            continue
        if cell.key in store.damaged:
            reasons[cell.key] = "the stored file was damaged"
        elif cell.key not in stored:
            reasons[cell.key] = changes.get(cell.key, NEW)
        elif stored[cell.key].status != "ok" and stored[cell.key].source != "published":
            reasons[cell.key] = "failed or timed out before"

    due = [cell for cell in cells if cell.key in reasons]
    timed = [(cell, stored[cell.key]) for cell in cells if cell.key in stored]
    for cell, record, changed in _outdated(manifest, due, store):
        reasons[cell.key] = f"{changed} changed"
        timed.append((cell, record))

    priorities = priorities_of(manifest, due, timed)
    digests = manifest.digests()
    due.sort(key=lambda cell: -priorities[cell.key])
    tuned = {method.label for method in manifest.methods if method.candidates > 1}
    value_of = cache(current_value)

    def judged(cell: Cell) -> tuple[Judgement, ...]:
        """What failed is tried again."""
        stored = store.read_judgements(cell.key) if cell.method in tuned else []
        return tuple(j for j in stored if not j.error and all(value_of(r) == v for r, v in j.reads.items()))

    jobs = {
        cell.key: Job(*digests[cell.dataset, cell.noise], cell.method, cell.repeat, cell.fold, judged(cell))
        for cell in due
    }
    kept = {key: record for key, record in stored.items() if key not in jobs}
    return Due(jobs, priorities, Counter(reasons.values()), kept)
