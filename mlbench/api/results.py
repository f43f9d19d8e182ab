"""The results of a run and of a comparison, as Python sees them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlbench.core.errors import InputError
from mlbench.report import terminal, wording
from mlbench.report.analysed_run import AnalysedRun
from mlbench.report.choosing import choose
from mlbench.report.leaderboard import leaderboard_table
from mlbench.report.means import scores_table
from mlbench.report.table import Table
from mlbench.stats.analysis import Analysis, Difference, Display, WilcoxonTest
from mlbench.stats.scores import POOLED
from mlbench.store.cells import Store

if TYPE_CHECKING:
    import pandas as pd

    from mlbench.report.drawing import Drawing

JSON_KEYS = (
    *("metric", "higher_is_better", "noise", "control", "alpha", "verdict", "average_ranks"),
    *("iman_davenport", "critical_value", "p_value", "rejected", "holm", "wilcoxon_holm", "cd_nemenyi"),
    *("nemenyi_groups", "cd_bonferroni_dunn", "bonferroni_dunn", "win_tie_loss", "datasets"),
    *("methods", "quoted", "datasets_left_out", "methods_left_out", "notes"),
)


class Comparison(Analysis):
    """The ranks and tests of one metric under one noise condition, with their words, table and diagrams."""

    @classmethod
    def of(cls, other: Analysis, display: Display | None = None) -> Comparison:
        rule = other.rank_failures_last
        return cls(
            other.scores, other.named_control, other.alpha, rule, other.notes, display or other.display
        )

    @property
    def verdict(self) -> str:
        """What can and cannot be concluded, in plain words."""
        return wording.conclusion(self)

    def table(self) -> Table:
        """Mean ± std (rank), with the average ranks."""
        return scores_table(self)

    def leaderboard(self) -> Table:
        """The methods in order, with a bootstrap interval for each average rank."""
        return leaderboard_table(self)

    def figures(self) -> dict[str, Drawing]:
        """The critical-difference diagrams, if there are three methods and two datasets."""
        from mlbench.report.diagrams import diagrams

        return {figure.name: figure for figure in diagrams(self)}

    def pair(self, first: str, second: str) -> tuple[str, str]:
        """The two methods that these names mean."""
        first, second = (choose("method", name, self.scores.methods) for name in (first, second))
        if first == second:
            raise InputError(f"name two different methods, not {first!r} twice")
        return first, second

    def head_to_head(self, first: str, second: str) -> pd.DataFrame:
        """`first` minus `second` with a confidence interval: by dataset, and in the last row overall."""
        import pandas as pd

        pair = self.pair(first, second)
        rows = [*self.differences(*pair), self.overall_difference(*pair)]
        return pd.DataFrame(rows, columns=Difference._fields)

    def wilcoxon(self) -> pd.DataFrame:
        """Wilcoxon's signed-rank test of every pair, with Holm's adjustment over all pairs."""
        import pandas as pd

        return pd.DataFrame(self.wilcoxon_of_pairs(), columns=WilcoxonTest._fields)

    def bayesian(self, rope: float) -> pd.DataFrame:
        """The Bayesian signed-rank test against the control; differences within `rope` count as none."""
        import pandas as pd

        columns = ["method", "control_better", "equivalent", "control_worse"]
        return pd.DataFrame(self.posteriors(rope), columns=columns)

    def nemenyi(self) -> pd.DataFrame:
        """The p of Nemenyi's test for every pair of methods."""
        import pandas as pd
        from scikit_posthocs import posthoc_nemenyi_friedman

        if not self.friedman:
            return pd.DataFrame()
        return posthoc_nemenyi_friedman(pd.DataFrame(self.ranks, columns=self.methods))

    def to_dict(
        self, wilcoxon: bool = False, rope: float | None = None, pair: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Attributes as strict JSON, in which an infinite F is null, and the optional tests on request."""
        found = {name: getattr(self, name) for name in JSON_KEYS}
        if wilcoxon:
            found["wilcoxon"] = self.wilcoxon().to_dict("records")
        if rope is not None:
            found["bayesian"] = self.bayesian(rope).to_dict("records")
        if pair:
            rows = self.head_to_head(*pair).astype(object)
            found["head_to_head"] = rows.where(rows.notna(), None).to_dict("records")
        return found | ({"iman_davenport": None} if self.iman_davenport == math.inf else {})

    def __repr__(self) -> str:
        return terminal.analysis_text(self)


class Results(AnalysedRun):
    """A run's cells, statistics, tables and figures."""

    def _analysis(self, run: AnalysedRun, metric: str | None, noise: str | None, pool: bool) -> Analysis:
        if pool and noise is not None:
            raise InputError("give only one of noise and pool")
        if pool or noise == POOLED:
            noise = self.noise_choices[0]
        else:
            noise = choose("noise", noise, [condition.label for condition in self.manifest.conditions])
        if metric == "fit_seconds":
            return run.fit_times(noise)
        return run.analysis(choose("metric", metric, [each.label for each in self.manifest.metrics]), noise)

    def statistics(
        self, metric: str | None = None, noise: str | None = None, pool: bool = False
    ) -> Comparison:
        """The ranks and tests of a metric (or "fit_seconds") under a noise condition, or pooled over all.

        Either name may be left out if the run has only one.
        """
        return Comparison.of(self._analysis(self, metric, noise, pool))

    def table(self, metric: str | None = None, noise: str | None = None, pool: bool = False) -> Table:
        """Mean ± std (rank). It shows itself in a notebook, and has `latex()`, `markdown()` and `frame`."""
        table = scores_table(self._analysis(self.readable, metric, noise, pool))
        table.labels = self.readable.labels
        return table

    def tables(self, metric: str | None = None, noise: str | None = None) -> dict[str, Table]:
        """The report's tables by file name: all, or those that bear on a metric or noise condition."""
        from mlbench.report.contents import named, report_parts

        return named([table for part in report_parts(self.readable, metric, noise) for table in part.tables])

    def figures(self, metric: str | None = None, noise: str | None = None) -> dict[str, Drawing]:
        """The report's matplotlib figures, chosen and named like `tables`."""
        from mlbench.report.contents import named, report_parts

        return named(
            [figure for part in report_parts(self.readable, metric, noise) for figure in part.figures]
        )

    def by_label(self) -> pd.DataFrame:
        """Each label's `ap`, `auc` and `f1` by dataset, noise and method, averaged over the splits."""
        from mlbench.report.labels import by_label

        return by_label(self)

    def by_frequency(self) -> pd.DataFrame:
        """The same over the head, middle and tail: thirds of the labels, by their training frequency."""
        from mlbench.report.labels import by_frequency

        return by_frequency(self.by_label())

    def summary(self) -> str:
        """What the command line prints with `--full`."""
        return terminal.summary(self)

    def __repr__(self) -> str:
        return terminal.short_summary(self)


def load_results(folder: str | PathLike[str], run: int | None = None) -> Results:
    """Open the last run that a folder holds, or the one with that number."""
    store = Store(Path(folder))
    manifest = store.read_manifest(run)
    return Results(store, manifest, store.read_records(cell.key for cell in manifest.cells))
