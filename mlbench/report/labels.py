"""Results by label, and by the head, middle and tail of the labels' training frequencies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from mlbench.core.arrays import Array
from mlbench.core.errors import InputError
from mlbench.metrics.labelsets import MacroF1
from mlbench.metrics.ranking import MacroAUC, MeanAveragePrecision
from mlbench.report import escape, facts
from mlbench.report.means import NONE, podium
from mlbench.report.stored_run import StoredRun
from mlbench.report.table import Table
from mlbench.report.wording import under
from mlbench.store.records import Cell, Record

if TYPE_CHECKING:
    import pandas as pd

THIRDS = ["head", "middle", "tail"]
MEASURES = {"ap": "Average precision over the rows (mAP)", "auc": "AUC", "f1": "F1"}
_KEYS = ["dataset", "noise", "method"]
_computed: WeakKeyDictionary[StoredRun, pd.DataFrame] = WeakKeyDictionary()


def _values(results: StoredRun, cell: Cell, record: Record) -> Array:
    """Each measure of each label; NaN where it is undefined."""
    scores, predictions, truth = results.arrays(cell).values()
    with np.errstate(divide="ignore", invalid="ignore"):
        f1 = MacroF1().values(truth, predictions.astype(float))
        if record.no_predictions and not results.manifest.threshold:
            f1[:] = np.nan
        return np.array([MeanAveragePrecision().values(truth, scores), MacroAUC().values(truth, scores), f1])


def _frames(results: StoredRun) -> Iterator[pd.DataFrame]:
    import pandas as pd

    groups, counts = defaultdict(list), defaultdict[str, dict[tuple[int, int], Array]](dict)
    for cell, record in facts.finished(results):
        if record.array_bytes and record.identity:  # format 1 kept no training frequencies
            groups[cell.dataset, cell.noise, cell.method].append(_values(results, cell, record))
            if (cell.repeat, cell.fold) not in counts[cell.dataset]:
                counts[cell.dataset][cell.repeat, cell.fold] = results.store.read_label_counts(cell.key)
    names = {dataset.label: dataset.label_names for dataset in results.manifest.datasets}
    for key, splits in groups.items():
        frequency = np.mean(list(counts[key[0]].values()), axis=0)
        order = np.argsort(-frequency, kind="stable")
        means = np.ma.masked_invalid(splits).mean(axis=0).filled(np.nan)[:, order]
        yield pd.DataFrame({
            **dict(zip(_KEYS, key, strict=True)),
            "label": np.array(names[key[0]])[order],
            "third": np.repeat(THIRDS, [len(part) for part in np.array_split(order, 3)]),
            "train_rows": frequency[order],
            **dict(zip(MEASURES, means, strict=True)),
        })  # fmt: skip


def by_label(results: StoredRun) -> pd.DataFrame:
    """One row per dataset, noise condition, method and label, with the means over the splits."""
    import pandas as pd

    if not (frames := list(_frames(results))):
        raise InputError(f"{results.folder} has no finished cell with label frequencies; run the suite again")
    return pd.concat(frames, ignore_index=True)


def by_frequency(labels: pd.DataFrame) -> pd.DataFrame:
    """The means of `by_label` over the head, the middle and the tail."""
    means = dict.fromkeys(["train_rows", *MEASURES], "mean")
    thirds = labels.groupby([*_KEYS, "third"], sort=False).agg({"label": "size"} | means)
    return thirds.rename(columns={"label": "labels"}).reset_index()


def _for_report(results: StoredRun) -> pd.DataFrame | None:
    """`by_label`, computed once for a run, if its suite asked for it."""
    if not results.manifest.by_label or not any(record.array_bytes for _, record in facts.finished(results)):
        return None
    if results not in _computed:
        _computed[results] = by_label(results)
    return _computed[results]


def frequency_tables(results: StoredRun, noise: str) -> list[Table]:
    """A table for each measure, if the suite asked for results by label."""
    if (frame := _for_report(results)) is None:
        return []
    thirds, methods = by_frequency(frame), [each.label for each in results.manifest.methods]
    groups, tables = thirds[thirds["noise"] == noise].groupby(["dataset", "third"], sort=False), []
    notes = [
        "Labels are sorted by how many training rows truly have them, and cut into thirds. A label counts in "
        "the splits where its value is defined. These means are not tested.",
        facts.tuning(results.manifest),
    ]
    for measure, title in MEASURES.items() if len(groups) else ():
        rows = []
        for (dataset, third), group in groups:
            means = group.set_index("method")[measure].dropna()
            mark = podium(-means)
            cells = [mark(f"{means[name]:.3f}", -means[name]) if name in means else NONE for name in methods]
            rows.append([f"{dataset}, {third} ({group['labels'].iloc[0]})", *cells])
        title = (
            f"{title} of frequent and rare labels{under(noise if results.manifest.conditions[1:] else '')}"
        )
        tables.append(Table(f"labels {measure} {noise}", title, ["Labels", *methods], rows, notes=notes))
    return tables


def label_files(results: StoredRun, labels: Mapping[str, str]) -> dict[str, bytes]:
    """`labels` has those of the methods and datasets, by the names that the run shows."""
    if (frame := _for_report(results)) is None:
        return {}
    frame = frame.assign(**{key: frame[key].map(lambda name: labels.get(name, name)) for key in _KEYS})
    safe = frame.assign(**{name: frame[name].map(escape.spreadsheet) for name in [*_KEYS, "label"]})
    return {"labels.csv": safe.to_csv(index=False, lineterminator="\n").encode()}
