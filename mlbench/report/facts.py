"""What a report states about the run itself: protocol, tuning, data, noise, methods and failures."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from statistics import fmean

from mlbench.core.registry import Fidelity
from mlbench.report.means import NONE
from mlbench.report.sources import recovery_notes, shipped_note, without_predictions
from mlbench.report.stored_run import StoredRun
from mlbench.report.table import Table
from mlbench.report.wording import count, listed
from mlbench.stats.scores import GAPS
from mlbench.store.records import Cell, Manifest, MetricInfo, Record, Trial

MOST_NAMED = 10  # past so many, the largest group of methods in a note is not listed
DEFAULTS = {
    "authors": "Authors' defaults",
    "ours": "mlbench's defaults",
    "self-tuned": "Self-tuned",
    "imported": "Imported, however they were tuned",
    "": "Defaults as in their code",
}
VALIDATION = {
    "observed": "{parts} on the weak labels only",
    "clean": "{parts} on the true labels of the training rows",
    "oracle": "the test set itself, so these figures are an upper bound, not an estimate of performance",
}
SEARCHES = {
    "racing": " Search: racing (only the promising settings were judged on every fold).",
    "exhaustive": " Search: exhaustive (every setting was judged on every fold).",
}
UNITS = {
    "Labels": "macro_|map\\b|cf1",
    "Rows": "ranking_loss|one_error|(normalized_)?coverage|average_precision|precision_at_k|ndcg|example_f1",
}


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def finished(results: StoredRun) -> Iterator[tuple[Cell, Record]]:
    for cell in results.manifest.cells:
        record = results.records.get(cell.key)
        if record and record.status == "ok":
            yield cell, record


def noise_note(manifest: Manifest) -> list[str]:
    """All conditions in a note, such as "Noise: candidates ratio=0.5, 1"."""
    labels = [each.label for each in manifest.conditions]
    starts = {"".join(label.rpartition("=")[:2]) for label in labels}
    ends = [label.rpartition("=")[2] for label in labels]
    text = "; ".join(labels) if len(starts) > 1 else starts.pop() + ", ".join(ends)
    return [] if labels == ["none"] else [f"Noise: {text}."]


def tuning(manifest: Manifest) -> str:
    """The note that every table of results carries."""
    return " ".join([_policy(manifest), *_supervision(manifest)])


def _supervision(manifest: Manifest) -> Iterator[str]:
    """What methods were told besides their training labels, and which of them are adaptations."""
    for labels in ("weak", "true"):
        if names := [method.label for method in manifest.methods if method.hold_out == labels]:
            yield f"Validated on held-out training rows with {labels} labels: {listed(names)}."
    for method in manifest.methods:
        if method.side_knowledge:
            yield f"Side knowledge of {method.label}: {_settings(method.side_knowledge)}."
    if names := [method.label for method in manifest.methods if method.fidelity == Fidelity.ADAPTATION]:
        yield f"Adaptations, made for images and run on features: {listed(names)}."


def _policy(manifest: Manifest) -> str:
    policy = manifest.tuning
    if policy.policy != "none":
        size = policy.validation_size
        parts = f"a validation part of {100 * size:g}%" if size else f"{policy.folds}-fold validation"
        fixed = [method.label for method in manifest.methods if method.candidates <= 1]
        elsewhere = [method.label for method in manifest.methods if method.defaults == "imported"]
        alone = [m.label for m in manifest.methods if m.defaults == "self-tuned" and m.label in fixed]
        fixed = [label for label in fixed if label not in elsewhere + alone]
        most = policy.budget or max(method.candidates for method in manifest.methods)
        return (
            f"Tuning: {policy.policy} (the best of up to {count(most, 'setting')} per method, by "
            f"{policy.metric} over {VALIDATION[policy.policy].format(parts=parts)})."
            + (SEARCHES[policy.search] if policy.policy != "oracle" else "")
            + (f" {DEFAULTS['self-tuned']}: {listed(alone)}." if alone else "")
            + (f" Run with one setting only: {listed(fixed)}." if fixed else "")
            + (f" {DEFAULTS['imported']}: {listed(elsewhere)}." if elsewhere else "")
        )
    whose = defaultdict(list)
    for method in manifest.methods:
        origin = "Set in the suite" if method.params else DEFAULTS.get(method.defaults, DEFAULTS[""])
        whose[origin].append(method.sweep.of if method.sweep else method.label)
    named = {origin: listed(dict.fromkeys(names)) for origin, names in whose.items()}
    usual = max(whose, key=lambda origin: len(set(whose[origin])))
    if len(set(whose[usual])) > MOST_NAMED:
        del named[usual]
        named[usual] = "all other methods" if named else "all methods"
    return " ".join(["Tuning: none.", *(f"{origin}: {names}." for origin, names in named.items())])


def _by_dataset(values: Iterable[tuple[str, float | None]], style: str) -> str:
    """The mean of each dataset's values, as "emotions 1.87, yeast 4.24"."""
    found = defaultdict(list)
    for dataset, value in values:
        if value is not None:
            found[dataset].append(value)
    return ", ".join(f"{dataset} {fmean(own):{style}}" for dataset, own in found.items())


def _thresholding(manifest: Manifest, metric: MetricInfo, done: list[tuple[Cell, Record]]) -> list[str]:
    notes = [f"Thresholding: {manifest.threshold.rstrip('.') or 'the rule of each method'}."]
    learned = {cell.method: None for cell, record in done if record.learned_cut is not None}
    if learned and not manifest.threshold:
        notes.append(
            f"Given a threshold learned on the training rows, for lack of a rule: {listed(learned)}."
        )
    if manifest.threshold_rule == "cardinality":
        per_row = _by_dataset(((cell.dataset, record.cardinality) for cell, record in done), ".2f")
        notes.append(f"Labels per row: {per_row}.")
        if unknown := {cell.dataset: None for cell, record in done if record.true_cardinality is None}:
            notes.append(
                f"For lack of true training labels, the candidates were counted on {listed(unknown)}."
            )
    values = (
        (cell.dataset, value.of_nothing) for cell, record in done if (value := record.metrics.get(metric.key))
    )
    if nothing := _by_dataset(values, ".3f"):
        notes.append(f"Predicting no label at all gives: {nothing}.")
    return notes


def hard_labels(results: StoredRun) -> list[str]:
    hard = {cell.method: None for cell, record in finished(results) if record.hard_labels}
    ranked = hard and any(metric.takes == "scores" for metric in results.manifest.metrics)
    return (
        [f"Ranking metrics use 0/1 predictions, for lack of finer scores: {listed(hard)}."] if ranked else []
    )


def conventions(results: StoredRun, metric: MetricInfo, noise: str) -> list[str]:
    """How a metric was computed under a condition, and where it was undefined."""
    manifest, notes = results.manifest, []
    if metric.name in ("coverage", "normalized_coverage"):
        notes.append("Coverage counts from 0 (scikit-learn's counts from 1).")
    done = [(cell, record) for cell, record in finished(results) if cell.noise == noise]
    if metric.rows == "train":
        notes += recovery_notes(manifest, metric.takes, done)
    elif metric.takes == "predictions":
        notes += _thresholding(manifest, metric, done) + without_predictions(manifest, done)
    skipped: dict[str, list[int]] = defaultdict(list)
    undefined: Counter[str] = Counter()
    for cell, record in done:
        if (value := record.metrics.get(metric.key)) and not value.error:
            skipped[cell.dataset].append(value.skipped)
            undefined[cell.dataset] += value.value is None
    means = [f"{name} {round(fmean(counts), 1):g}" for name, counts in skipped.items() if any(counts)]
    if means:
        unit = next((unit for unit, names in UNITS.items() if re.match(names, metric.name)), "Rows or labels")
        notes.append(f"{unit} skipped per split, as the metric is undefined on them: {', '.join(means)}.")
    if named := [f"{dataset} {n} of {len(skipped[dataset])}" for dataset, n in undefined.items() if n]:
        notes.append(f"Cells without a defined value, which no mean includes: {', '.join(named)}.")
    return notes


def problems(results: StoredRun) -> list[tuple[str, str]]:
    """A sentence for each cause of cells without a result, with the first traceback and output."""
    groups: dict[tuple[str, str, str], list[Cell]] = defaultdict(list)
    for cell in results.manifest.cells:
        if (record := results.records.get(cell.key)) and record.status != "ok":
            groups[cell.method, record.status, record.reason].append(cell)
    found = []
    for (method, status, reason), cells in groups.items():
        record, where = results.records[cells[0].key], listed(dict.fromkeys(cell.dataset for cell in cells))
        outcome = "was skipped" if status == "skipped" else GAPS[status]
        text = (
            f"{method} {outcome} in {count(len(cells), 'cell')} on {where}{f': {reason}' if reason else '.'}"
        )
        found.append((text, "\n".join(filter(None, [record.traceback, record.output]))))
    failures = Counter(
        (metric.label, value.error)
        for _, record in finished(results)
        for metric in results.manifest.metrics
        if (value := record.metrics.get(metric.key)) and value.error
    )
    return found + [
        (f"The metric {name} failed in {count(n, 'cell')}: {error}", "")
        for (name, error), n in failures.items()
    ]


def warnings(results: StoredRun) -> list[str]:
    """A sentence for each method whose final fits warned, as when its solver stopped short."""
    warned = defaultdict(list)
    for cell, record in finished(results):
        if record.warnings:
            warned[cell.method].append(record.warnings[0])
    return [
        f"{method} warned in {count(len(texts), 'cell')}: {sentence(texts[0])}"
        for method, texts in warned.items()
    ]


def failed_settings(results: StoredRun) -> list[str]:
    """A sentence for each method whose search had to pass over some settings."""
    trials: dict[str, list[Trial]] = defaultdict(list)
    for cell, record in finished(results):
        trials[cell.method] += record.trials
    errors = {method: [trial.error for trial in own if trial.error] for method, own in trials.items()}
    return [
        f"{method} raised an error in {len(texts)} of the {len(trials[method])} settings that were tried: "
        + sentence(texts[0])
        for method, texts in errors.items()
        if texts
    ]


def handicaps(results: StoredRun, methods: Container[str]) -> list[str]:
    """All that may have held those methods back, or helped them."""
    manifest = results.manifest
    cells, infos = [c for c in manifest.cells if c.method in methods], manifest.methods
    own = StoredRun(results.store, manifest.model_copy(update={"cells": cells}), results.records)
    helped = [each.label for each in infos if each.label in methods and each.hold_out == "true"]
    told = [f"Validated on held-out training rows with true labels: {listed(helped)}."] if helped else []
    return [*failed_settings(own), *adaptations(own), *hard_labels(own), *warnings(own), *told]


def progress(results: StoredRun) -> str:
    """How many cells have each outcome."""
    tally = Counter(results.frame["status"])
    parts = [f"{tally[status]:,} {word}" for status, word in ({"ok": "ok"} | GAPS).items() if tally[status]]
    rest = " Run the suite again to finish them." if tally["missing"] else ""
    return f"{count(tally.total(), 'cell')}: {', '.join(parts)}.{rest}"


def datasets_table(manifest: Manifest) -> Table:
    real = any(dataset.candidate_cardinality is not None for dataset in manifest.datasets)
    rows = []
    for dataset in manifest.datasets:
        sizes = [f"{n:,}" for n in (dataset.rows, dataset.attributes or dataset.features, dataset.labels)]
        given = NONE if dataset.candidate_cardinality is None else f"{dataset.candidate_cardinality:.2f}"
        density = dataset.cardinality / max(dataset.labels, 1)
        rows.append([dataset.label, *sizes, f"{dataset.cardinality:.2f}", f"{density:.3f}", *[given] * real])
    header = [
        "Dataset",
        "Rows",
        "Features",
        "Labels",
        "Cardinality",
        "Density",
        *["Candidates per row"] * real,
    ]
    notes = ["Cardinality is the mean number of true labels per row."]
    encoded = [
        f"{d.label} {d.features:,}" for d in manifest.datasets if d.attributes not in (None, d.features)
    ]
    if encoded:
        notes.append(
            "Features are counted as the file has them. Once they are encoded, the methods get: "
            f"{', '.join(encoded)}."
        )
    return Table("datasets", "Datasets", header, rows, notes=notes)


def noise_tables(results: StoredRun) -> list[Table]:
    """The rates that the noise models really produced."""
    rates: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    seen = set()
    for cell, record in finished(results):
        if (split := (cell.noise, cell.dataset, cell.repeat, cell.fold)) not in seen:
            seen.add(split)
            for quantity, rate in record.realised_noise.items():
                rates[cell.noise, quantity][cell.dataset].append(rate)
    rows = []
    for (noise, quantity), by_dataset in rates.items():
        means = sorted((fmean(values), dataset) for dataset, values in by_dataset.items())
        extremes = [f"{rate:.3f} ({dataset})" for rate, dataset in (means[0], means[-1])]
        rows.append([noise, quantity, f"{fmean(rate for rate, _ in means):.3f}", *extremes])
    header = ["Condition", "Quantity", "Mean", "Lowest", "Highest"]
    notes = ["Averaged over the splits of each dataset; the columns are over the datasets."]
    return [Table("noise", "Realised noise", header, rows, notes=notes, words=(0, 1))] if rows else []


def _settings(params: dict[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in params.items())


def methods_table(results: StoredRun) -> Table:
    manifest = results.manifest
    chosen: dict[str, Counter[str]] = defaultdict(Counter)
    seconds = defaultdict(list)
    for cell, record in finished(results):
        chosen[cell.method][_settings(record.chosen) or "defaults"] += 1
        seconds[cell.method].append(record.tuning_seconds or 0.0)
    header, rows = ["Method", "Fidelity", "Defaults", "Set in the suite"], []
    tuned = manifest.tuning.policy != "none"
    for method in manifest.methods:
        origin = {"authors": "the authors'", "ours": "mlbench's"}.get(method.defaults, method.defaults)
        row = [method.label, method.fidelity or NONE, origin or NONE, _settings(method.params) or NONE]
        if tuned:
            tally = chosen[method.label]
            usual = [f"{text} ({n} of {tally.total()})" for text, n in tally.most_common(1)] or [NONE]
            row += [*usual, str(method.candidates), f"{fmean(seconds[method.label] or [0]):.2f}"]
        rows.append(row)
    header += ["Chosen most often", "Settings tried", "Tuning seconds per cell"] * tuned
    return Table(
        "methods", "Methods", header, rows, notes=[*shipped_note(results), tuning(manifest)], words=range(5)
    )


def adaptations(results: StoredRun) -> list[str]:
    """What the adapter did for methods that do not handle something."""
    methods: dict[str, dict[str, None]] = defaultdict(dict)
    for cell, record in finished(results):
        for change in record.adapted:
            methods[change][cell.method] = None
    return [f"The adapter {change} for {listed(names)}." for change, names in methods.items()]
