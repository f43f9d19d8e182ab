"""The tables and figures of a report, in parts that the files, the page and the notebook share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from mlbench.report import charts, curves, escape, facts
from mlbench.report.analysed_run import AnalysedRun
from mlbench.report.choosing import choose
from mlbench.report.diagrams import diagrams
from mlbench.report.differences import closest_rival
from mlbench.report.drawing import Drawing, style
from mlbench.report.labels import frequency_tables
from mlbench.report.leaderboard import leaderboard_table
from mlbench.report.means import scores_table, times_table
from mlbench.report.overview import overview_tables
from mlbench.report.paper import main_table
from mlbench.report.significance import control_tables
from mlbench.report.standing import focus
from mlbench.report.table import Table
from mlbench.stats.analysis import Analysis
from mlbench.stats.scores import POOLED


@dataclass
class ReportPart:
    """`metric` and `noise` are None where it holds for all."""

    section: Literal["ranking", "overview", "metric", "cost", "paper", "setting"]  # of the page
    metric: str | None = None
    noise: str | None = None
    tables: list[Table] = field(default_factory=list)
    figures: list[Drawing] = field(default_factory=list)
    analysis: Analysis | None = None


Item = TypeVar("Item", Table, Drawing)


def named(items: Sequence[Item]) -> dict[str, Item]:
    """Rename tables or figures to the stems of their files."""
    for item, stem in zip(items, escape.file_names(item.name for item in items), strict=True):
        item.name = stem
    return {item.name: item for item in items}


def _of_metric(results: AnalysedRun, analysis: Analysis, noise: str, method: str | None) -> ReportPart:
    tables = [scores_table(analysis), *control_tables(analysis), *closest_rival(analysis, method)]
    studies = [] if noise == POOLED else [charts.ablation, curves.sensitivity, charts.heat_maps]
    figures = [*diagrams(analysis), *(figure for study in studies for figure in study(results, analysis))]
    return ReportPart("metric", analysis.metric, noise, tables, figures, analysis)


def _chosen(what: str, name: str | None, options: list[str]) -> list[str]:
    return options if name is None else [choose(what, name, options)]


@style()
def report_parts(
    results: AnalysedRun, metric: str | None = None, noise: str | None = None
) -> list[ReportPart]:
    """All parts of a readable run, or those that bear on one metric or noise condition."""
    manifest, found = results.manifest, []
    metrics = _chosen("metric", metric, [each.label for each in manifest.metrics])
    for condition in _chosen("noise", noise, results.noise_choices):
        analyses, times = (
            [results.analysis(name, condition) for name in metrics],
            results.fit_times(condition),
        )
        overview = overview_tables(analyses, results.setting(condition))
        if condition == results.noise_choices[0]:
            boards = [
                leaderboard_table(a) for a in analyses[:1] if manifest.report.leaderboard and a.rank_gaps
            ]
            found.append(ReportPart("ranking", tables=[*boards, *overview[:1]]))
            found.append(ReportPart("paper", tables=[main_table(analyses)]))
            del overview[:1]
        found.append(
            ReportPart("overview", None, condition, [*overview, *frequency_tables(results, condition)])
        )
        cost = [*charts.accuracy_against_time(times, analyses)]
        found.append(ReportPart("cost", None, condition, [times_table(times)], cost))
        found += [_of_metric(results, each, condition, focus(analyses)) for each in analyses]
    found += [ReportPart("metric", name, figures=[*curves.robustness(results, name)]) for name in metrics]
    found.append(ReportPart("cost", figures=[*curves.convergence(results)]))
    setting = [facts.datasets_table(manifest), facts.methods_table(results), *facts.noise_tables(results)]
    found.append(ReportPart("setting", tables=setting))
    for table in (table for part in found for table in part.tables):
        table.labels = results.labels
    if manifest.tuning.policy == "oracle":
        for figure in (figure for part in found for figure in part.figures):
            figure.caption += " Tuned on the test set (oracle): an upper bound."
    return found
