"""Decides which cells a run must compute, says why, and puts the long ones first."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mlbench.code.parcel import importing_from
from mlbench.errors import InputError, describe
from mlbench.hashing import digest
from mlbench.runner.cell import Job
from mlbench.runner.grading import grade
from mlbench.store.cells import DamagedCell, Store
from mlbench.store.records import Cell, Manifest, Record
from mlbench.suite.plan import Plan


@dataclass
class Agenda:
    jobs: dict[str, Job]  # by key, longest first
    costs: dict[str, float]  # expected, relative to each other
    reasons: Counter[str]
    records: dict[str, Record]  # the cells that need no computing


def fits_per_cell(manifest: Manifest) -> dict[str, int]:
    validations = 1 if manifest.tuning.policy == "oracle" else manifest.tuning.folds
    return {m.label: 1 + (m.candidates > 1) * m.candidates * validations for m in manifest.methods}


def _sizes(manifest: Manifest) -> dict[str, float]:
    return {d.label: d.rows**1.5 * (d.features + 10 * d.labels) for d in manifest.datasets}


def in_shard(manifest: Manifest, index: int, count: int) -> list[Cell]:
    """Cells are dealt out by size and method, so shards take about as long and never depend on the store."""
    sizes = _sizes(manifest)
    order = sorted(manifest.cells, key=lambda cell: (sizes[cell.dataset], cell.method, cell.key))
    keys = set(list(dict.fromkeys(cell.key for cell in order))[index - 1 :: count])
    return [cell for cell in manifest.cells if cell.key in keys]


def _position(cell: Cell) -> tuple[str, str, str, int, int]:
    return cell.dataset, cell.noise, cell.method, cell.repeat, cell.fold


def _aspects(manifest: Manifest) -> dict[tuple[str, str], dict[str, str]]:
    """The parts of a key, by what they belong to."""
    aspects = {
        ("", ""): {
            "mlbench or its libraries": manifest.framework_digest,
            "the protocol": manifest.protocol_digest,
        }
    }
    aspects |= {("dataset", d.label): {f"the data of {d.label}": d.digest} for d in manifest.datasets}
    aspects |= {("noise", c.label): {"the noise": c.digest} for c in manifest.conditions}
    for m in manifest.methods:
        parts = {"code": m.code_digest, "parameters": m.params_digest, "tuning": m.tuning_digest}
        aspects["method", m.label] = {f"the {part} of {m.label}": value for part, value in parts.items()}
    return aspects


def _changes(now: Manifest, before: Manifest) -> dict[tuple[str, str], list[str]]:
    old = _aspects(before)
    return {
        owner: [name for name, value in parts.items() if old[owner].get(name) != value]
        for owner, parts in _aspects(now).items()
        if owner in old
    }


def _costs(manifest: Manifest, cells: list[Cell], timed: list[tuple[Cell, Record]]) -> dict[str, float]:
    """A dataset's size times a method's pace, which earlier cells show; an untimed method counts as slow."""
    sizes, fits = _sizes(manifest), fits_per_cell(manifest)
    seconds, work = defaultdict[str, float](float), defaultdict[str, float](float)
    for cell, record in timed:
        if record.fit_seconds is not None and cell.dataset in sizes:
            seconds[cell.method] += record.fit_seconds + (record.predict_seconds or 0) + 1e-3
            work[cell.method] += sizes[cell.dataset]
    pace = {method: seconds[method] / work[method] for method in work}
    slowest = max(pace.values(), default=1.0)
    return {
        cell.key: sizes[cell.dataset] * pace.get(cell.method, slowest) * fits[cell.method] for cell in cells
    }


def make_agenda(plan: Plan, store: Store, cells: list[Cell]) -> Agenda:
    manifest, stored = plan.manifest, store.read_records(cell.key for cell in cells)
    damaged, file_digest = (
        set(store.damaged),
        cache(lambda path: path.is_file() and digest(path.read_bytes())),
    )
    reasons, due = dict[str, str](), dict[str, Cell]()
    for cell in cells:
        record = stored.get(cell.key)
        if cell.method in plan.skipped:
            continue
        if record and record.status != "ok":
            reasons[cell.key] = "failed or timed out before"
        elif record and any(file_digest(Path(path)) != known for path, known in record.modules.items()):
            reasons[cell.key] = f"a module that {cell.method} may import changed"
        elif record:
            continue
        elif cell.key in damaged:
            reasons[cell.key] = "the stored file was damaged"
        due[cell.key] = cell

    timed = [(cell, stored[cell.key]) for cell in cells if cell.key in stored]
    if due and (before := _previous(store)):
        earlier, changes = {_position(cell): cell for cell in before.cells}, _changes(manifest, before)
        pairs = [(cell, earlier[_position(cell)]) for cell in due.values() if _position(cell) in earlier]
        outdated = store.read_records(old.key for cell, old in pairs if old.key != cell.key)
        for cell, old in pairs:
            if old.key in outdated:
                owners = [("", ""), ("dataset", cell.dataset), ("noise", cell.noise), ("method", cell.method)]
                reasons[cell.key] = (
                    f"{' and '.join(name for owner in owners for name in changes[owner])} changed"
                )
                timed.append((cell, outdated[old.key]))

    costs, digests = (
        _costs(manifest, list(due.values()), timed),
        {d.label: d.digest for d in manifest.datasets},
    )
    jobs = {
        cell.key: Job(digests[cell.dataset], *_position(cell)[1:])
        for cell in sorted(due.values(), key=lambda cell: -costs[cell.key])
    }
    kept = {key: record for key, record in stored.items() if key not in due}
    return Agenda(jobs, costs, Counter(reasons.get(key, "not run before") for key in due), kept)


def _previous(store: Store) -> Manifest | None:
    try:
        return store.read_manifest() if store.manifest_path.exists() else None
    except DamagedCell:
        return None


def regrade(plan: Plan, store: Store, cells: list[Cell]) -> int:
    """Add the metrics that finished cells lack, from their stored scores. Returns how many cells that was."""
    setup, count = plan.setup, 0
    records = store.read_records(cell.key for cell in cells)
    lacking = {
        key: record
        for key, record in records.items()
        if record.status == "ok" and setup.metrics.keys() - record.metrics.keys()
    }
    if not lacking:
        return 0
    with importing_from(plan.folder):
        metrics = {key: parcel.open() for key, parcel in setup.metrics.items()}
        for key, record in lacking.items():
            try:
                scores, own, truth = store.read_arrays(key).values()
            except DamagedCell:
                continue  # the agenda will have it
            predictions = setup.threshold.apply(scores, own, record.given_cardinality or 0)
            try:
                wanted = {name: metric for name, metric in metrics.items() if name not in record.metrics}
                record.metrics |= grade(wanted, truth, scores, predictions)
            except Exception as error:
                raise InputError(f"a new metric failed on the stored scores: {describe(error)}") from error
            store.write_cell(key, record)
            count += 1
    return count
