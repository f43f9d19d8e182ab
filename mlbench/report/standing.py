"""Where a method stands over all metrics, as a sorted table and in sentences."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from mlbench.report.cells import Marked
from mlbench.report.means import NONE, podium, rank_cells
from mlbench.report.table import Table
from mlbench.report.wording import against_control, count, listed, p_is, verdict
from mlbench.stats.analysis import Analysis


def ranked(analyses: Sequence[Analysis]) -> list[Analysis]:
    return [each for each in analyses if each.rank_gaps]


def overall_ranks(analyses: Sequence[Analysis]) -> dict[str, float]:
    """The mean of the average ranks, best first, of the methods that every metric ranks."""
    ranks = [each.average_ranks for each in ranked(analyses)]
    common = [method for method in (ranks or [{}])[0] if all(method in each for each in ranks)]
    means = {method: round(fmean(each[method] for each in ranks), 10) for method in common}
    return dict(sorted(means.items(), key=lambda pair: pair[1]))


def place(ranks: Mapping[str, float], method: str) -> int:
    return 1 + sum(rank < ranks[method] for rank in ranks.values())


def position(ranks: Mapping[str, float], method: str) -> str:
    """As "3rd", or "joint 3rd"."""
    n, shared = place(ranks, method), sum(rank == ranks[method] for rank in ranks.values()) > 1
    ending = "th" if n % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
    return f"{'joint ' * shared}{n}{ending}"


def ranking_table(analyses: Sequence[Analysis]) -> Table:
    """Needs an analysis that ranks something."""
    analyses, overall = ranked(analyses), overall_ranks(analyses)
    columns = [dict(zip(each.scores.methods, rank_cells(each), strict=True)) for each in analyses]
    first, several, mark, rows = analyses[0], len(analyses) > 1, podium(overall.values()), []
    for method in dict.fromkeys([*overall, *(method for column in columns for method in column)]):
        name = Marked(
            method,
            "own" if method in first.display.own else "control" if method == first.named_control else "",
        )
        rank = overall.get(method)
        start = [NONE, NONE] if rank is None else [str(place(overall, method)), mark(f"{rank:.2f}", rank)]
        rows.append([name, *start[: 1 + several], *(column.get(method, NONE) for column in columns)])
    note = (
        "Rank 1 is best." + " Overall is the mean of the metrics' average ranks, and is not tested." * several
    )
    header = ["Method", "Place", *["Overall"] * several, *(each.metric_name for each in analyses)]
    return Table("ranks", "Average ranks", header, rows, notes=[note])


def focus(analyses: Sequence[Analysis], control_first: bool = False) -> str | None:
    """The method that a reader asks about: the user's own (of a sweep, its best point) or the control."""
    ranks, display, control = overall_ranks(analyses), analyses[0].display, analyses[0].named_control
    own = sorted(display.own, key=lambda method: ranks.get(method, 0) * (method in display.swept))
    order = [control, *own] if control_first or control in own else [*own, control]
    return next((method for method in order if method in ranks), None)


def headline(analyses: Sequence[Analysis]) -> str:
    """Who is first overall, and where the user's method or the control is."""
    ranks, method = overall_ranks(analyses), focus(analyses)
    if len(set(ranks.values())) < 2:
        tied = len(ranks) > 1 and len(analyses) > 1
        return f"All {len(ranks)} methods have the same average rank." if tied else verdict(analyses[0])[0]
    analyses, best = ranked(analyses), [name for name in ranks if place(ranks, name) == 1]
    scope = f"over {len(analyses)} metrics" if analyses[1:] else f"in {analyses[0].metric_name}"
    scope += f" on {count(len({name for each in analyses for name in each.datasets}), 'dataset')}"
    scope += f" at {len(set(levels))} noise levels" if (levels := analyses[0].scores.levels) else ""
    method = method or best[0]
    swept = method in analyses[0].display.swept and method in analyses[0].display.own
    text = f"{method}, the best of your settings," if swept else method
    text += f" ranks {position(ranks, method)} of {len(ranks)} methods {scope}"
    text += f", with an average rank of {ranks[method]:.2f}."
    leaders = f" {listed(best)} {'are' if best[1:] else 'is'} first, with {ranks[best[0]]:.2f}."
    return text if method in best else text + leaders


def in_metric(analysis: Analysis, method: str | None, most: int | None = None) -> str:
    """A method's place in one metric, and Friedman's and Holm's verdicts. At `most` so many are named."""
    test, ranks = analysis.friedman, analysis.average_ranks
    if not analysis.rank_gaps or not test or len(ranks) == 2 or len(set(ranks.values())) == 1:
        return " ".join(verdict(analysis))
    subject = method if method in ranks else next(iter(ranks))
    said = f"{subject} is {position(ranks, subject)} ({ranks[subject]:.2f})."
    if not analysis.rejected:
        return (
            f"{said} The average ranks show no significant difference (Friedman test, {p_is(test.p_value)})."
        )
    holm = against_control(analysis.against(subject), "Holm's test", Analysis.holm_differences, most)
    named = subject == analysis.named_control or (subject == method and method not in analysis.display.swept)
    after = "" if named else " It was chosen after the fact, which flatters this test."
    return f"{said} The methods differ (Friedman test, {p_is(test.p_value)}). {holm}{after}"
