"""`mlbench publish`: writes a suite's finished cells into the file that ships beside it."""

from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from mlbench.core.errors import InputError
from mlbench.core.registry import installed
from mlbench.core.rule_checks import check_values
from mlbench.execution.published import match
from mlbench.execution.reuse import draws_of, settle_keys
from mlbench.experiment.cell import CellComputer
from mlbench.experiment.grading import Threshold
from mlbench.params import COUNT, optional
from mlbench.store.cells import Store
from mlbench.store.identity import first_key
from mlbench.store.published import Header, Published, published_path, write_published
from mlbench.store.records import Manifest, Provenance, Record
from mlbench.suite.items import Reader
from mlbench.suite.metrics import plan_metrics
from mlbench.suite.mistakes import Mistakes
from mlbench.suite.plan import Changes, Plan, make_plan
from mlbench.suite.source import read_suite

_LOCAL = {"traceback": "", "output": "", "trials": [], "stages": [], "array_bytes": 0}  # what is not shipped


def publish(
    suite: str, folder: Path | None = None, repeats: int | None = None, first_folds: int | None = None
) -> Published:
    """The cells come from the folder, and else from what is shipped already and still matches."""
    source = read_suite(suite)
    assert source.file
    check_values({"first_folds": first_folds}, {"first_folds": optional(COUNT)})
    plan = make_plan(source, changes := Changes(repeats=repeats, first_folds=first_folds, published=True))
    _check(plan)
    shown = [metric.label for metric in plan.manifest.metrics]
    others = [name for name in installed().built_in("metrics") if name not in shown]
    plan = make_plan(source, replace(changes, metrics=[*plan.as_run["metrics"], *others]))
    store = Store(folder or Path("results", plan.name))
    records = _records(plan, store)
    if not records:
        raise InputError(f"{store.folder} has no finished cell of {source.shown}; run the suite there first")
    write_published(path := published_path(source.file), Header(manifest=_bare(plan), shown=shown), records)
    return Published(path)


def _check(plan: Plan) -> None:
    setup = plan.setup
    foreign = [method.label for method in plan.manifest.methods if method.code_digest]
    foreign += [name for chain in setup.conditions.values() for name, model, _ in chain if model.is_users]
    measures = [metric for metric in plan.manifest.metrics if setup.metrics[metric.key].is_users]
    foreign += [metric.label for metric in measures] + [setup.tuning.metric] * setup.criterion.is_users
    if foreign:
        raise InputError(
            f"{', '.join(dict.fromkeys(foreign))} cannot be published: only mlbench's own methods, noise "
            "models and metrics have versions that vouch for their results on another machine"
        )


def _records(plan: Plan, store: Store) -> dict[str, Record]:
    cells, stored = plan.manifest.cells, settle_keys(plan, store)[0]
    shipped, drawn = match(plan, stored).records, draws_of(plan)
    graders, records = [CellComputer(plan.setup, {}), _under_shared_rule(plan)], {}
    keys = sorted({key for grader in graders for key in grader.setup.metrics})
    for cell in cells:
        record = stored.get(cell.key)
        if record and record.status == "ok":
            test = itemgetter("scores", "predictions", "truth")(store.read_arrays(cell.key))
            for grader in graders:
                grader.add_metrics(record, test, None)
        elif cell.key in shipped:
            record = shipped[cell.key]
        if record and record.status in ("ok", "failed"):  # a time-out says more of a machine than of a method
            provenance = Provenance(libraries=record.provenance.libraries, machine=record.provenance.machine)
            bare = cell.model_copy(update={"key": first_key(cell.key)})  # a folder may have numbered it
            changes = {"source": "published", "cell": bare, "provenance": provenance, **_LOCAL}
            changes["drawn"] = record.drawn or drawn(cell)  # a failed cell has none
            changes["metrics"] = {key: record.metrics[key] for key in keys if key in record.metrics}
            records[bare.key] = record.model_copy(update=changes)
    return records


def _under_shared_rule(plan: Plan) -> CellComputer:
    """It grades under the `cardinality` rule, so that suites with that rule can use the results too."""
    threshold = Threshold("cardinality")
    metrics = plan_metrics(
        installed().built_in("metrics"), threshold, Reader(plan.folder, Mistakes(plan.name))
    )
    packed = {metric.info.key: metric.packed for metric in metrics}
    return CellComputer(replace(plan.setup, threshold=threshold, metrics=packed), {})


def _bare(plan: Plan) -> Manifest:
    """Without the names of the labels, or anything of the folder."""
    manifest = plan.manifest.model_copy(deep=True)
    manifest.by_label = False
    for dataset in manifest.datasets:
        dataset.label_names = []
    for cell in manifest.cells:
        cell.key = first_key(cell.key)
    return manifest
