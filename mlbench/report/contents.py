"""The tables and figures of a report, in sections that the files, the page and the notebook share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from mlbench.report import escape, facts, studies, tables
from mlbench.report.diagrams import diagrams
from mlbench.report.drawing import Drawing, style
from mlbench.report.table import Table
from mlbench.stats.choosing import choose
from mlbench.stats.comparison import Comparison

if TYPE_CHECKING:
    from mlbench.results import Results


@dataclass
class Section:
    """`metric` and `noise` are None where it holds for all."""

    metric: str | None = None
    noise: str | None = None
    tables: list[Table] = field(default_factory=list)
    figures: list[Drawing] = field(default_factory=list)
    comparison: Comparison | None = None


Item = TypeVar("Item", Table, Drawing)


def named(items: Sequence[Item]) -> dict[str, Item]:
    """Rename tables or figures to the stems of their files."""
    for item, stem in zip(items, escape.file_names(item.name for item in items), strict=True):
        item.name = stem
    return {item.name: item for item in items}


@style()
def sections(results: Results, metric: str | None = None, noise: str | None = None) -> list[Section]:
    """All sections, or those that bear on one metric or noise condition. The general one comes last."""
    manifest, policy = results.manifest, facts.tuning(results.manifest)
    metrics, conditions = (
        [each.label for each in manifest.metrics],
        [each.label for each in manifest.conditions],
    )
    metrics = [choose("metric", metric, metrics)] if metric else metrics
    found = []
    for condition in [choose("noise", noise, conditions)] if noise else conditions:
        comparisons = [results.comparisons[name, condition] for name in metrics]
        times = results.statistics("fit_seconds", condition)
        overview = [*tables.overview_tables(comparisons, [policy]), facts.times_table(times)]
        found.append(Section(None, condition, overview, [*studies.accuracy_against_time(times, comparisons)]))
        for each in comparisons:
            figures = [
                *diagrams(each),
                *studies.ablation(manifest, each),
                *studies.sensitivity(manifest, each),
            ]
            found.append(
                Section(each.metric, condition, [each.table(), *tables.post_hoc_tables(each)], figures, each)
            )
    found += [Section(name, None, figures=[*studies.robustness(results, name)]) for name in metrics]
    setting = [facts.datasets_table(manifest), facts.methods_table(results), *facts.noise_tables(results)]
    return [*found, Section(None, None, setting, [*studies.convergence(results)])]
