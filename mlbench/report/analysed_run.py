"""A stored run with its ranks and tests, each with the notes that its tables must carry."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product

from mlbench.report import facts, views
from mlbench.report.levels import level_notes
from mlbench.report.sources import imported_cells, shipped_note
from mlbench.report.stored_run import StoredRun
from mlbench.report.wording import merged
from mlbench.stats.analysis import Analysis, Display
from mlbench.stats.scores import POOLED, Observation, Scores, collect, pool


class AnalysedRun(StoredRun):
    """It calls everything by its label. `readable` is the same run as a paper or the page shows it."""

    labels: Mapping[str, str] = {}  # of the readable run: by the name that is shown

    @cached_property
    def readable(self) -> "AnalysedRun":
        run = AnalysedRun(self.store, views.renamed(self.manifest), self.records)
        before, after = (
            [each.label for each in some.methods] + [each.label for each in some.datasets]
            for some in (self.manifest, run.manifest)
        )
        labels = dict(zip(after, before, strict=True))
        labels |= {name: label for label, name in self.manifest.report.names.get("methods", {}).items()}
        for metric in self.manifest.metrics:
            name = views.display(self.manifest, metric.label, "").metric
            labels |= dict.fromkeys([name, f"{name} ↑", f"{name} ↓"], metric.label)
        run.labels = labels
        return run

    @property
    def noise_choices(self) -> list[str]:
        labels = [condition.label for condition in self.manifest.conditions]
        return [POOLED, *labels] if labels[1:] else labels

    @property
    def analyses(self) -> dict[tuple[str, str], Analysis]:
        """By metric and noise condition."""
        pairs = product(self.manifest.conditions, self.manifest.metrics)
        return {(metric.label, each.label): self.analysis(metric.label, each.label) for each, metric in pairs}

    @property
    def pooled(self) -> dict[str, Analysis]:
        """By metric, over all noise conditions. With one condition, these are its analyses."""
        return {
            each.label: self.analysis(each.label, self.noise_choices[0]) for each in self.manifest.metrics
        }

    @cached_property
    def _analyses(self) -> dict[tuple[str, str], Analysis]:
        return {}

    def analysis(self, label: str, noise: str) -> Analysis:
        if (label, noise) not in self._analyses:
            manifest = self.manifest
            metric = next(each for each in manifest.metrics if each.label == label)
            levels = self.noise_choices[1:] if noise == POOLED else [noise]
            conventions = merged({level: facts.conventions(self, metric, level) for level in levels}, "At")
            self._analyses[label, noise] = Analysis(
                self._scores(label, metric.higher_is_better, noise, self._failures(metric.key)),
                manifest.control,
                manifest.alpha,
                manifest.failed == "rank-last",
                [*conventions, *self.setting(noise)],
                self._display(label, noise),
            )
        return self._analyses[label, noise]

    def _display(self, metric: str, noise: str) -> Display:
        display = views.display(self.manifest, metric, noise)
        return replace(display, metric="", noise="") if not self.labels else display

    def fit_times(self, noise: str) -> Analysis:
        """Only times from one kind of machine are ranked together: on each dataset, the commonest.

        Shipped times count as another kind's, whatever the processor is called.
        """
        untimed = imported_cells(self)
        done = [(cell, record) for cell, record in facts.finished(self) if noise in (cell.noise, POOLED)]
        done = [(cell, record) for cell, record in done if cell.key not in untimed]
        made_on = {cell.key: (record.provenance.machine, record.source) for cell, record in done}
        machines = Counter((cell.dataset, made_on[cell.key]) for cell, _ in done)
        usual = {dataset: machine for (dataset, machine), _ in reversed(machines.most_common())}
        others = {cell.key: "skipped" for cell, _ in done if made_on[cell.key] != usual[cell.dataset]}
        notes = self.setting(noise) + ["Times from another kind of machine are skipped."] * bool(others)
        if len({source for _, source in made_on.values()}) > 1:
            notes.append("Shipped times are not ranked with computed ones; results.csv has both.")
        notes += ["Imported scores have no time."] * bool(untimed)
        scores = self._scores("fit_seconds", False, noise, others | untimed)
        return Analysis(
            scores, self.manifest.control, self.manifest.alpha, False, notes, self._display("", noise)
        )

    def _failures(self, metric: str) -> dict[str, str]:
        records = self.records.items()
        return {
            key: "failed"
            for key, record in records
            if metric in record.metrics and record.metrics[metric].error
        }

    def _observations(self, column: str, noise: str, instead: dict[str, str]) -> list[Observation]:
        """`instead` has, by key, the statuses that differ from the records' own."""
        manifest = self.manifest
        values, statuses = self.frame[column].tolist(), self.frame["status"].tolist()
        return [
            Observation(
                cell.dataset,
                cell.method,
                (cell.repeat, cell.fold),
                value,
                math.nan,
                instead.get(cell.key, status),
            )
            for cell, value, status in zip(manifest.cells, values, statuses, strict=True)
            if cell.noise == noise
        ]

    def _scores(self, column: str, higher_is_better: bool, noise: str, instead: dict[str, str]) -> Scores:
        if noise == POOLED:
            by_level = {level: self._observations(column, level, instead) for level in self.noise_choices[1:]}
            return pool(by_level, column, higher_is_better)
        manifest, found = self.manifest, self._observations(column, noise, instead)
        order = [each.label for each in manifest.datasets], [each.label for each in manifest.methods]
        return collect(found, column, higher_is_better, noise if manifest.conditions[1:] else "", *order)

    @cached_property
    def _method_notes(self) -> list[str]:
        return [*shipped_note(self), *facts.hard_labels(self), facts.tuning(self.manifest)]

    @cached_property
    def _level_notes(self) -> dict[str, list[str]]:
        return {noise: level_notes(self, noise) for noise in self.noise_choices}

    def setting(self, noise: str) -> list[str]:
        """The notes of every table. A title names the condition only where it is one of several."""
        only = facts.noise_note(self.manifest) if noise == self.noise_choices[0] else []
        return [*only, *self._level_notes[noise], *self._method_notes]
