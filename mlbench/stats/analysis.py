"""The ranks and tests of one metric under one noise condition or all. Text, tables and diagrams read this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np
import scipy

from mlbench.core.arrays import Array
from mlbench.stats import paired, ranks
from mlbench.stats.scores import FAILED, TIMED_OUT, Scores


class WilcoxonTest(NamedTuple):
    ahead: str
    behind: str
    p: float
    adjusted_p: float
    significant: bool


@dataclass(frozen=True)
class HolmStep:
    method: str
    z: float  # positive if the method ranks behind the control
    p: float
    threshold: float
    adjusted_p: float
    significant: bool


class Difference(NamedTuple):
    """One method's mean minus another's, with its confidence interval (NaN where there is none)."""

    dataset: str
    noise: str
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Display:
    """What tables and figures show in place of labels and defaults. No result depends on it."""

    metric: str = ""
    noise: str = ""
    levels: Mapping[tuple[str, str], str] = field(default_factory=dict)  # by dataset and noise condition
    level_heading: str = "Noise"
    own: Sequence[str] = ()  # the user's methods
    swept: Sequence[str] = ()  # the methods that are points of a sweep
    digits: int | None = None
    ranks: bool | None = None


class Analysis:
    """Methods compared over datasets. A figure that the data cannot give is None, never NaN.

    `methods` and `datasets` are those that take part; `methods_left_out` and `datasets_left_out` give the
    others with the cause. No test of average ranks marks a difference unless Friedman's test rejects.
    Of pooled scores, each dataset's ranks are averaged over its levels, so that it is still one block.
    """

    def __init__(
        self,
        scores: Scores,
        control: str | None = None,
        alpha: float = 0.05,
        rank_failures_last: bool = False,
        notes: Sequence[str] = (),
        display: Display | None = None,
    ) -> None:
        display = display or Display()
        self.scores, self.alpha, self.notes, self.display = scores, alpha, list(notes), display
        self.metric_name, self.noise_name = display.metric or scores.metric, display.noise or scores.noise
        self.metric, self.noise, self.higher_is_better = scores.metric, scores.noise, scores.higher_is_better
        self.rank_failures_last = rank_failures_last
        self._rank()
        N, k = self.ranks.shape
        means = (self.ranks.sum(axis=0).round(10) / N).tolist() if N else []  # so that sums of thirds tie
        self.average_ranks = dict(sorted(zip(self.methods, means, strict=False), key=lambda pair: pair[1]))
        self.named_control = control
        self.control = control if control in self.average_ranks else next(iter(self.average_ranks), None)
        self.friedman = test = ranks.friedman(self.ranks, alpha) if N > 1 and k > 1 else None
        self.iman_davenport = test.statistic if test else None
        self.critical_value = test.critical_value if test else None
        self.p_value = test.p_value if test else None
        self.rejected = test is not None and test.p_value <= alpha
        self.cd_nemenyi = ranks.nemenyi_difference(k, N, alpha) if test else None
        self.cd_bonferroni_dunn = ranks.bonferroni_dunn_difference(k, N, alpha) if test else None

    def against(self, control: str | None) -> "Analysis":
        """The same comparison with another control."""
        if control == self.named_control:
            return self
        return Analysis(self.scores, control, self.alpha, self.rank_failures_last, self.notes, self.display)

    def _rank(self) -> None:
        scores = self.scores
        losses = -scores.sign * scores.mean
        ranked = self.rank_failures_last & ~np.isnan(losses).all(axis=1)  # somebody must be ahead
        self.ranked_last = [
            (i, j) for (i, j), gap in scores.gaps.items() if ranked[i] and gap.cause in (FAILED, TIMED_OUT)
        ]
        for place in self.ranked_last:
            losses[place] = np.inf
        usable = ~np.isnan(losses)
        # A method without any result is left out itself, or it would take every dataset with it.
        columns = usable.any(axis=0)
        rows = usable[:, columns].all(axis=1) & columns.any()
        self.rows, self.columns = np.flatnonzero(rows), np.flatnonzero(columns)
        self.methods = [scores.methods[j] for j in self.columns]
        self._losses = dict(zip(scores.methods, scores.by_dataset(self.rows, losses[rows])[1].T, strict=True))
        self.row_ranks = ranks.rank_rows(losses[np.ix_(rows, columns)]) if rows.any() else np.empty((0, 0))
        self.datasets, self.ranks = scores.by_dataset(self.rows, self.row_ranks)
        of_methods: dict[str, dict[str, None]] = {}
        of_datasets: dict[str, dict[str, list[str]]] = {}
        for (i, j), gap in scores.gaps.items():
            if not columns[j]:
                of_methods.setdefault(scores.methods[j], {})[gap.cause] = None
            elif not usable[i, j]:
                of_datasets.setdefault(scores.row_name(i), {}).setdefault(gap.cause, []).append(
                    scores.methods[j]
                )
        self.methods_left_out = {method: " or ".join(causes) for method, causes in of_methods.items()}
        self.datasets_left_out = {
            dataset: "; ".join(
                f"{cause}: {'all methods' if names == self.methods else ', '.join(names)}"
                for cause, names in causes.items()
            )
            for dataset, causes in of_datasets.items()
        }

    @cached_property
    def rank_gaps(self) -> dict[str, float]:
        """How far each other method's average rank lies behind the control's."""
        own = self.average_ranks.get(self.control or "", 0.0)
        return {method: rank - own for method, rank in self.average_ranks.items() if method != self.control}

    @cached_property
    def rank_intervals(self) -> dict[str, tuple[float, float]]:
        """A bootstrap interval of level 1 - alpha for each average rank; none with a single dataset."""
        ends = ranks.rank_intervals(self.ranks, self.alpha).tolist() if self.friedman else []
        return {method: (low, high) for method, (low, high) in zip(self.methods, ends, strict=False)}

    @cached_property
    def holm_steps(self) -> list[HolmStep]:
        """The k - 1 comparisons with the control, smallest p first."""
        if not self.friedman:
            return []
        N, k = self.ranks.shape
        others = sorted(self.rank_gaps, key=lambda method: -abs(self.rank_gaps[method]))
        z = np.array([self.rank_gaps[method] for method in others]) / ranks.standard_error(k, N)
        p = 2 * scipy.special.ndtr(-np.abs(z)) if k > 2 else np.array([self.friedman.p_value])
        columns = zip(others, z.tolist(), p.tolist(), ranks.holm_adjust(p).tolist(), strict=True)
        return [
            HolmStep(
                method, z, p, self.alpha / (k - 1 - i), adjusted, self.rejected and adjusted <= self.alpha
            )
            for i, (method, z, p, adjusted) in enumerate(columns)
        ]

    @property
    def holm(self) -> dict[str, float]:
        """Each other method's adjusted p against the control."""
        return {step.method: step.adjusted_p for step in self.holm_steps}

    def holm_differences(self, control_better: bool) -> list[str]:
        """The methods that Holm's test puts significantly behind the control, or ahead of it."""
        found = {step.method for step in self.holm_steps if step.significant}
        return [m for m, gap in self.rank_gaps.items() if m in found and (gap > 0) == control_better]

    def _telling(self, difference: float | None) -> float:
        """The gap in average rank from which a difference is claimed."""
        if difference is None or not self.rejected:
            return math.inf
        return difference if len(self.methods) > 2 else 0.0

    @property
    def nemenyi_groups(self) -> list[list[str]]:
        """The largest sets of methods among which Nemenyi's test shows no difference."""
        names, ascending = list(self.average_ranks), np.array(list(self.average_ranks.values()))
        return [
            [names[i] for i in run] for run in ranks.close_runs(ascending, self._telling(self.cd_nemenyi))
        ]

    @property
    def bonferroni_dunn(self) -> list[str]:
        """The methods that differ from the control by the Bonferroni-Dunn test."""
        return [m for m, gap in self.rank_gaps.items() if abs(gap) >= self._telling(self.cd_bonferroni_dunn)]

    @cached_property
    def tested(self) -> Array:
        """Datasets x methods: where the splits pair with the control's, so that a t-test decides."""
        scores = self.scores
        if self.control is None or scores.values.shape[2] < 2:
            return np.zeros_like(scores.paired)
        return scores.paired & scores.paired[:, [scores.methods.index(self.control)]]

    @property
    def has_splits(self) -> bool:
        return bool(self.tested.any())

    @property
    def quoted(self) -> list[str]:
        """The methods with a mean that pairs with no other method's splits, on a dataset where others do."""
        scores = self.scores
        alone = ~scores.paired & ~np.isnan(scores.mean) & scores.paired.any(axis=1, keepdims=True)
        return list(compress(scores.methods, alone.sum(axis=0)))

    @cached_property
    def outcomes(self) -> Array:
        """Datasets x methods: 1 where the control wins, -1 where it loses, 0 for a tie, else NaN."""
        scores = self.scores
        if self.control is None:
            return np.full(scores.mean.shape, np.nan)
        own = [scores.methods.index(self.control)]
        outcomes = scores.sign * np.sign(paired.differences(scores.mean[:, own], scores.mean))
        if self.has_splits:
            gains = scores.sign * paired.differences(scores.values[:, own], scores.values)
            p = paired.t_test(scores.values[:, own], scores.values)
            significant = np.sign(np.nansum(gains, axis=2)) * (p <= self.alpha)
            outcomes = np.where(self.tested & ~np.isnan(outcomes), significant, outcomes)
        return outcomes

    @property
    def win_tie_loss(self) -> dict[str, tuple[int, ...]]:
        """The control's record against each other method, over the rows where both have a mean."""
        return {
            method: tuple(int((column == outcome).sum()) for outcome in (1, 0, -1))
            for method, column in zip(self.scores.methods, self.outcomes.T, strict=True)
            if method in self.rank_gaps
        }

    def _gains(self, first: str, second: str) -> Array:
        """By how much `first` is better on each ranked dataset; infinite where one of them ranks last."""
        return paired.differences(self._losses[second], self._losses[first])

    def _wilcoxon(self, pairs: list[tuple[str, str]]) -> list[WilcoxonTest]:
        """With Holm's adjustment over these pairs, smallest p first. Friedman's test has no say in it."""
        if not self.friedman:
            return []
        leads, p = paired.wilcoxon(np.array([self._gains(*pair) for pair in pairs]))
        columns = zip(pairs, leads, p.tolist(), ranks.holm_adjust(p).tolist(), strict=True)
        tests = [
            WilcoxonTest(*((a, b) if lead >= 0 else (b, a)), p, adjusted, adjusted <= self.alpha)
            for (a, b), lead, p, adjusted in columns
        ]
        return sorted(tests, key=lambda test: test.p)

    def wilcoxon_of_pairs(self) -> list[WilcoxonTest]:
        return self._wilcoxon(list(combinations(self.average_ranks, 2)))

    @cached_property
    def wilcoxon_of_control(self) -> dict[str, WilcoxonTest]:
        """Each other method's test against the control."""
        tests = self._wilcoxon([(self.control or "", method) for method in self.rank_gaps])
        return {test.behind if test.ahead == self.control else test.ahead: test for test in tests}

    @property
    def wilcoxon_holm(self) -> dict[str, float]:
        """Each other method's adjusted p against the control."""
        return {method: test.adjusted_p for method, test in self.wilcoxon_of_control.items()}

    def wilcoxon_differences(self, control_better: bool) -> list[str]:
        """The methods that Wilcoxon's test puts significantly behind the control, or ahead of it."""
        found = {
            test.behind if control_better else test.ahead
            for test in self.wilcoxon_of_control.values()
            if test.significant
        }
        return [method for method in self.rank_gaps if method in found]

    def _pair(self, first: str, second: str) -> tuple[list[int], Array, Array]:
        """The columns of two methods, the rows where both have a mean, and the differences there."""
        columns = [self.scores.methods.index(name) for name in (first, second)]
        differences = paired.differences(*self.scores.mean[:, columns].T)
        rows = np.flatnonzero(~np.isnan(differences))
        return columns, rows, differences[rows]

    def differences(self, first: str, second: str) -> list[Difference]:
        """`first` minus `second` on each row where both have a mean; intervals are over shared splits."""
        scores, (columns, rows, means) = self.scores, self._pair(first, second)
        a, b = (scores.values[rows, j] for j in columns)
        same_splits = scores.paired[rows][:, columns].all(1) & (np.isnan(a) == np.isnan(b)).all(1)
        margins = np.where(same_splits, paired.margin(paired.without_copies(a, b), self.alpha), np.nan)
        return [
            Difference(scores.datasets[i], scores.levels[i] if scores.levels else self.noise, x, x - m, x + m)
            for i, x, m in zip(rows, means.tolist(), margins.tolist(), strict=True)
        ]

    def overall_difference(self, first: str, second: str) -> Difference:
        """The mean of `differences`, in which each dataset counts once; the interval is over datasets."""
        datasets, means = self.scores.by_dataset(*self._pair(first, second)[1:])
        x = float(means.mean()) if datasets else math.nan
        margin = float(paired.margin(means, self.alpha)) if datasets else math.nan
        return Difference("Overall", self.noise, x, x - margin, x + margin)

    def posteriors(self, rope: float) -> list[tuple[str, float, float, float]]:
        """Each other method, and the chances that the control is better, within `rope` of it, or worse."""
        gains = {method: self._gains(self.control or "", method) for method in self.rank_gaps}
        return [(m, *paired.bayesian_signed_rank(g[np.isfinite(g)], rope)) for m, g in gains.items()]
