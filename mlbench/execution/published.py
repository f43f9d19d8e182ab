"""Takes the shipped cells that are the same experiment as a plan's, and says why others are not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from mlbench.execution.reuse import draws_of
from mlbench.store.identity import first_key, identities, identity_of, published_key
from mlbench.store.published import Published
from mlbench.store.records import Cell, Identity, Manifest, Record
from mlbench.suite.plan import Plan

_PARTS = {
    "experiment_version": "the way that mlbench runs a cell",
    "dataset": "the data of {dataset}",
    "protocol": "the protocol or the seed",
    "noise": "the noise",
    "method": "the parameters of {method}",
    "version": "the version of {method}",
    "search": "the tuning",
}


@dataclass
class Matches:
    records: dict[str, Record] = field(default_factory=dict)  # by the plan's key
    refusals: Counter[str] = field(default_factory=Counter)  # how many cells got none, by cause


def _unfinished(plan: Plan, stored: dict[str, Record]) -> list[Cell]:
    return [c for c in plan.manifest.cells if c.key not in stored or stored[c.key].status != "ok"]


def match(plan: Plan, stored: dict[str, Record]) -> Matches:
    """The shipped records of the cells that the folder has not finished.

    Only mlbench's own methods can match, since the version of any other does not vouch for its code.
    """
    manifest, matches = plan.manifest, Matches()
    built_in = {method.label for method in manifest.methods if not method.code_digest}
    cells = [cell for cell in _unfinished(plan, stored) if cell.method in built_in]
    keys, shipped = {first_key(cell.key) for cell in cells}, defaultdict(list)
    for each in plan.published:
        if any(cell.key in keys for cell in each.manifest.cells):
            for key, record in each.records.items():
                shipped[key].append(record)
    drawn, why_absent = draws_of(plan), _explainer(manifest, plan.published)

    def objection(cell: Cell, record: Record) -> str:
        if manifest.by_label:
            return "results by label need the scores, which are not shipped"
        lacking = [metric.label for metric in manifest.metrics if metric.key not in record.metrics]
        if lacking and record.status == "ok":
            return f"the shipped results lack {', '.join(lacking)}, as this suite defines it"
        return "" if record.drawn == drawn(cell) else "the split or the noise is drawn differently here"

    for cell in cells:
        records = shipped[first_key(cell.key)]
        objections = [objection(cell, record) for record in records] or [why_absent(cell)]
        if all(objections):
            matches.refusals[objections[0]] += 1
        else:
            matches.records[cell.key] = records[objections.index("")]
    return matches


def _explainer(manifest: Manifest, published: Sequence[Published]) -> Callable[[Cell], str]:
    """A function that says how a cell differs from the most similar shipped one."""
    identity, runs = identities(manifest), [each.manifest for each in published]
    names = {each.label: each.name for each in manifest.methods}

    @cache
    def explain(dataset: str, noise: str, method: str) -> str:
        own = identity(dataset, noise, method)
        alike = [
            (run, d) for run in runs for d in run.datasets if d.label == dataset or d.digest == own.dataset
        ]
        if not alike:
            return f"no results are shipped for {dataset}"
        others: list[Identity] = [
            identity_of(run, d, condition, m)
            for run, d in alike
            for m in run.methods
            if m.name == names[method]
            for condition in run.conditions
        ]
        if not others:
            return f"no results are shipped for {method} on these datasets"
        parts = min(([p for p in _PARTS if getattr(own, p) != getattr(o, p)] for o in others), key=len)
        words = " and ".join(_PARTS[part].format(dataset=dataset, method=method) for part in parts)
        return (
            f"the shipped results differ in {words}" if parts else "that split is not among the shipped ones"
        )

    return lambda cell: explain(cell.dataset, cell.noise, cell.method)


def take_published(plan: Plan, stored: dict[str, Record]) -> Matches:
    """Give the cells that the folder has not finished their shipped records, under keys of their own.

    A method that cannot be computed here gets all that it lacks or is skipped, so that it costs no dataset.
    """
    if not plan.changes.published:
        return Matches()
    cells, matches, taken = _unfinished(plan, stored), match(plan, stored), {}
    unmatched = {cell.method for cell in cells if cell.key not in matches.records}
    plan.skipped.update({label: why for label, why in plan.unavailable.items() if label in unmatched})
    for cell in cells:
        if cell.method not in plan.skipped and (record := matches.records.get(cell.key)):
            cell.key = published_key(cell.key, record)
            taken[cell.key] = record
    return Matches(taken, matches.refusals)
