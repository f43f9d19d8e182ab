"""Checks a whole suite and lays out its cells."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlbench.core.hashing import digest
from mlbench.core.registry import installed
from mlbench.experiment.cell import Setup
from mlbench.experiment.grading import Threshold
from mlbench.experiment.protocol import Protocol
from mlbench.store.identity import EXPERIMENT_VERSION, cell_key, identity_of
from mlbench.store.provenance import library_versions
from mlbench.store.published import Published
from mlbench.store.records import Cell, Manifest, TuningInfo
from mlbench.suite import schema
from mlbench.suite.as_run import as_run
from mlbench.suite.conditions import mark_out_of_reach, plan_conditions
from mlbench.suite.datasets import plan_datasets
from mlbench.suite.items import Reader, base_name
from mlbench.suite.methods import SearchRules, plan_methods
from mlbench.suite.metrics import plan_metrics
from mlbench.suite.mistakes import Mistakes
from mlbench.suite.naming import plan_report
from mlbench.suite.notes import tuning_notes, without_negatives, without_unlabeled_rows
from mlbench.suite.published import all_published
from mlbench.suite.references import label_of, link_ablations
from mlbench.suite.source import Suite, read_suite

MAX_CELLS = 1_000_000
_FRAMEWORK = "mlbench.experiment.cell"


@dataclass(frozen=True)
class Changes:
    """What the command line or `run` changes in a suite. None keeps the suite's own."""

    datasets: list[Any] | None = None
    methods: list[Any] | None = None
    metrics: list[Any] | None = None
    noise: list[Any] | None = None
    repeats: int | None = None
    first_folds: int | None = None
    tuning: str | None = None
    budget: int | None = None
    published: bool = False  # whether shipped cells may stand in for computed ones


@dataclass(frozen=True)
class Plan:
    name: str
    folder: Path  # the suite's
    manifest: Manifest
    setup: Setup
    datasets: dict[str, bytes]  # pickled rows, by digest
    skipped: dict[str, str]  # why, by the method's label
    installed_modules: list[str]  # those that a cluster's workers must have in the same version
    imports: dict[str, Path]  # the folders of scores, by the method's label
    splits: list[tuple[int, int]]  # each repeat and fold
    as_run: dict[str, Any]  # the suite with the changes written in, but for those to its noise and folds
    changes: Changes
    published: list[Published]
    unavailable: dict[str, str]  # the methods that can only be taken from there, and why, by label


def _changed(section: type[schema.Section], table: dict[str, Any], **changes: Any) -> dict[str, Any]:
    return section.respelt(table) | {key: value for key, value in changes.items() if value is not None}


def _top_level(
    table: dict[str, Any], changes: Changes, with_methods: bool, mistakes: Mistakes
) -> schema.SuiteSection:
    table = _changed(schema.SuiteSection, table, metrics=changes.metrics)
    if not with_methods:
        table |= {"methods": [], "control": None}
    suite = mistakes.parse(schema.SuiteSection, table, "")
    for key, example in [("datasets", "emotions"), ("methods", "ridge"), ("metrics", "average_precision")]:
        listed = getattr(suite, key) if getattr(changes, key) is None else getattr(changes, key)
        if not listed and (with_methods or key != "methods"):
            mistakes.add(key, f'list one or more, as in {key} = ["{example}"]')
    return suite


def _tuning(suite: schema.SuiteSection, changes: Changes, mistakes: Mistakes) -> schema.TuningSection:
    table = suite.tuning if "tuning" in suite.model_fields_set else {"policy": "none"}
    table = _changed(schema.TuningSection, table, policy=changes.tuning, budget=changes.budget)
    tuning = mistakes.parse(schema.TuningSection, table, "[tuning]")
    if changes.budget and tuning.policy == "none":
        mistakes.add("--budget", "needs a tuning policy; add --tuning observed")
    return tuning


def _in_words(protocol: Protocol, repeats: int, folds: int) -> str:
    stratified = "iteratively stratified " * protocol.stratified
    if protocol.folds:
        split = f"{stratified}{protocol.folds}-fold cross-validation"
        split += f" (only the first {folds} of the folds)" * (folds < protocol.folds)
    elif protocol.train_size:
        split = f"{stratified}hold-out with {100 * protocol.train_size:g}% of the rows for training"
    else:
        split = "the published split"
    kind = "transductive (test rows are given, unlabeled)" if protocol.transductive else "inductive"
    scaling = "no" if protocol.scaling == "none" else protocol.scaling
    return f"{split}, {repeats} repeat{'s' * (repeats > 1)}, {kind}, {scaling} scaling"


def _cells(manifest: Manifest, repeats: int, folds: int) -> list[Cell]:
    cells = []
    for dataset, condition in itertools.product(manifest.datasets, manifest.conditions):
        identities = [
            (method, identity_of(manifest, dataset, condition, method)) for method in manifest.methods
        ]
        cells += [
            Cell(
                dataset=dataset.label,
                noise=condition.label,
                method=method.label,
                repeat=repeat,
                fold=fold,
                key=cell_key(identity, method.code_digest, repeat, fold),
            )
            for repeat, fold, (method, identity) in itertools.product(
                range(repeats), range(folds), identities
            )
        ]
    return cells


def make_plan(given: Suite, changes: Changes = Changes(), with_methods: bool = True) -> Plan:
    """Raises one InputError with all the suite's mistakes. An export needs no methods."""
    source = read_suite(given)
    source = source.for_own_code() if changes.methods or changes.metrics else source
    mistakes = Mistakes(source.shown)
    reader = Reader(source.folder, mistakes)
    suite = _top_level(source.table, changes, with_methods, mistakes)

    table = _changed(schema.ProtocolSection, suite.protocol, repeats=changes.repeats)
    split = mistakes.parse(schema.ProtocolSection, table, "[protocol]")
    protocol = Protocol(suite.seed, **split.model_dump(exclude={"split", "repeats"}))
    folds = min(split.folds or 1, changes.first_folds or split.folds or 1)
    rule = mistakes.parse(schema.ThresholdSection, suite.threshold, "[threshold]")
    threshold = Threshold(**rule.model_dump())
    statistics = mistakes.parse(schema.StatisticsSection, suite.statistics, "[statistics]")
    report = mistakes.parse(schema.ReportSection, suite.report, "[report]")
    metrics = plan_metrics(suite.metrics, threshold, reader)

    tuning = _tuning(suite, changes, mistakes)
    criteria = plan_metrics([tuning.metric], threshold, reader, "[tuning] metric")
    search = SearchRules(
        budget=1 if tuning.policy == "none" else tuning.budget,
        policy=tuning.policy,
        races=TuningInfo(policy=tuning.policy, search=tuning.search).races,
        digest=digest(
            tuning.model_dump(exclude={"metric", "budget"}), [criterion.info.key for criterion in criteria]
        ),
    )

    dataset_items = reader.narrowed(schema.DatasetItem, "datasets", suite.datasets, changes.datasets)
    labels, listed = (
        [item.label or base_name("datasets", item) for _, item in items]
        for items in (dataset_items, reader.items(schema.DatasetItem, "datasets", suite.datasets))
    )
    conditions = plan_conditions(suite.noise, changes.noise, labels, labels + listed, reader)
    method_items = reader.narrowed(schema.MethodItem, "methods", suite.methods, changes.methods)
    published = all_published(source) if changes.published else []
    methods = plan_methods(method_items, search, reader, published)
    link_ablations(method_items, suite, methods, reader)
    control = None if suite.control is None else label_of(suite.control, "control", suite, methods, reader)
    if (
        size := len(dataset_items) * len(conditions) * (len(methods) or 1) * split.repeats * folds
    ) > MAX_CELLS:
        mistakes.add("", f"it has {size:,} cells; the limit is {MAX_CELLS:,}")
    datasets = plan_datasets(dataset_items, protocol, reader, tuning.policy)
    mistakes.raise_if_any()

    skipped = {
        method.info.label: "it cannot score new rows; set transductive = true under [protocol]"
        for method in methods
        if not (protocol.transductive or method.abilities.new_rows)
    }
    notes = [f"{label} is skipped: {reason}." for label, reason in skipped.items()]
    if not any(
        [
            protocol.transductive,
            *(c.hides_rows for c in conditions),
            *(d.has_unlabeled_rows for d in datasets),
        ]
    ):
        notes += without_unlabeled_rows(methods)
    if any(condition.hides_negatives for condition in conditions):
        notes += without_negatives(methods, tuning)
    notes += mark_out_of_reach(conditions, datasets, protocol)
    notes += tuning_notes(tuning, criteria[0].info, has_grids=any(item.grid for _, item in method_items))

    manifest = Manifest(
        title=suite.title or source.name,
        seed=suite.seed,
        protocol=_in_words(protocol, split.repeats, folds),
        protocol_digest=digest(protocol),
        experiment_version=EXPERIMENT_VERSION,
        threshold=str(threshold),
        threshold_rule=threshold.rule,
        threshold_settings=rule.model_dump(),
        by_label=suite.by_label,
        tuning=TuningInfo(**tuning.model_dump(exclude={"metric"}), metric=criteria[0].info.label),
        control=control,
        **statistics.model_dump(),
        datasets=[dataset.info for dataset in datasets],
        conditions=[condition.info for condition in conditions],
        methods=[method.info for method in methods],
        metrics=[metric.info for metric in metrics],
        notes=notes,
        versions=library_versions(),
        cells=[],
    )
    narrowed = not with_methods or any([changes.datasets, changes.methods, changes.metrics, changes.noise])
    manifest.report = plan_report(report, manifest, methods, narrowed, mistakes)
    mistakes.raise_if_any()
    suite.report = report.model_dump(exclude_defaults=True)
    manifest.cells = _cells(manifest, split.repeats, folds)
    setup = Setup(
        protocol=protocol,
        methods={method.info.label: method.setup for method in methods},
        conditions={chain.digest: chain.packed for each in conditions for chain in each.chains.values()},
        metrics={metric.info.key: metric.packed for metric in metrics},
        threshold=threshold,
        tuning=manifest.tuning,
        criterion=criteria[0].packed,
        train_metrics=frozenset(metric.info.key for metric in metrics if metric.info.rows == "train"),
    )
    entries = [installed().find("methods", item.name) for _, item in method_items if item.name]
    modules = [_FRAMEWORK, *(entry.target.partition(":")[0] for entry in entries if not entry.to_install())]
    rows = {dataset.info.digest: dataset.pickled for dataset in datasets}
    imports = {method.info.label: method.scores for method in methods if method.scores}
    splits = list(itertools.product(range(split.repeats), range(folds)))
    table = as_run(suite, table, tuning, dataset_items, method_items, manifest, reader)
    return Plan(
        name=source.name,
        folder=source.folder,
        manifest=manifest,
        setup=setup,
        datasets=rows,
        skipped=skipped,
        installed_modules=modules,
        imports=imports,
        splits=splits,
        as_run=table,
        changes=changes,
        published=published,
        unavailable={method.info.label: method.unavailable for method in methods if method.unavailable},
    )
