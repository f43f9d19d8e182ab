"""All methods in the order of one metric, with how certain their ranks are and whom the user's beat."""

import math
from collections.abc import Sequence

from mlbench.report.cells import Marked
from mlbench.report.means import NONE, podium, score_format
from mlbench.report.standing import focus, place, position
from mlbench.report.table import Table
from mlbench.report.wording import (
    against_control,
    count,
    listed,
    omissions,
    p_is,
    pooling,
    rough,
    subject,
    verdict,
)
from mlbench.stats.analysis import Analysis

_TESTS = {"Holm's test": Analysis.holm_differences, "Wilcoxon's test": Analysis.wilcoxon_differences}


def _interval(analysis: Analysis, method: str) -> str:
    return "{:.1f} to {:.1f}".format(*analysis.rank_intervals[method]) if analysis.friedman else NONE


def _level(analysis: Analysis) -> str:
    return f"{100 * (1 - analysis.alpha):g}% interval"


def _outcomes(analysis: Analysis) -> list[dict[str, str]]:
    """For each test, the methods that it tells from the control."""
    return [
        dict.fromkeys(found(analysis, True), "worse") | dict.fromkeys(found(analysis, False), "better")
        for found in _TESTS.values()
    ]


def leaderboard_table(analysis: Analysis) -> Table:
    """The tests are there if the run has a method of the user's, or a control."""
    ranks, scores, style = analysis.average_ranks, analysis.scores, score_format(analysis)
    method, mark, rows = focus([analysis]), podium(ranks.values()), []
    outcomes = _outcomes(analysis.against(method)) if method and analysis.friedman else []
    means = dict(zip(scores.methods, scores.mean[analysis.rows].mean(axis=0).tolist(), strict=True))
    for name, rank in ranks.items():
        rows.append([
            Marked(name, "own" if name in analysis.display.own else ""),
            str(place(ranks, name)),
            mark(f"{rank:.2f}", rank),
            _interval(analysis, name),
            NONE if math.isnan(means[name]) else f"{means[name]:{style}}",
            *(found.get(name, "") for found in outcomes),
        ])  # fmt: skip
    header = ["Method", "Place", "Average rank", _level(analysis), "Mean", *[*_TESTS][: len(outcomes)]]
    note = "The interval is a bootstrap over the datasets."
    if outcomes:
        note += f" The tests mark the methods that are significantly better or worse than {method}."
    return Table(
        f"leaderboard {analysis.metric} {analysis.noise}",
        f"Leaderboard on {count(len(analysis.datasets), 'dataset')}: {subject(analysis)}",
        header,
        rows,
        notes=[note, *pooling(analysis), *omissions(analysis), *rough(analysis), *analysis.notes],
        words=(0, 5, 6),
    )


def standing_of(method: str, analyses: Sequence[Analysis], most: int | None = None) -> list[str]:
    """Where a method stands in the first metric, with the tests, and its places in the others."""
    first, ranks = analyses[0], analyses[0].average_ranks
    if method not in ranks:
        return [f"{method} is not ranked, for lack of results."]
    interval = f" ({_level(first)}: {_interval(first, method)})" * bool(first.friedman)
    lines = [
        f"{method} is {position(ranks, method)} of {len(ranks)} in {first.metric_name}, "
        f"with an average rank of {ranks[method]:.2f}{interval}."
    ]
    if first.friedman and len(ranks) > 2:
        if not first.rejected:
            lines.append(f"The average ranks do not differ (Friedman test, {p_is(first.friedman.p_value)}).")
        lines += [against_control(first.against(method), test, found, most) for test, found in _TESTS.items()]
    else:
        lines += verdict(first)[1:]
    places = [
        f"{position(each.average_ranks, method)} in {each.metric_name}"
        for each in analyses[1:]
        if method in each.average_ranks
    ]
    return lines + ([f"It is {listed(places)}."] if places else [])
