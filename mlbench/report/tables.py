"""The tables of one comparison."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from mlbench.report.table import Marked, Table
from mlbench.report.wording import caveats, control_note, omissions, probability, subject, unclaimed, under
from mlbench.stats.comparison import Comparison

NONE = "–"


def number_format(size: float) -> str:
    """The format that gives a number of this size at least three significant digits."""
    power = math.floor(math.log10(size)) if 0 < size < math.inf else 0
    return f".{max(2 - power, 1) if power else 3}f" if -6 < power < 9 else ".3g"


def podium(ranks: Iterable[float]) -> Callable[[str, float | None], Marked]:
    """A function that marks a cell by its rank. The last place is never marked."""
    places = sorted(set(ranks))[:-1]
    return lambda text, rank: Marked(
        text, "best" if rank in places[:1] else "second" if rank in places[1:2] else ""
    )


def outcome(text: str, significant: bool) -> str:
    return Marked(text, "best") if significant else "not significant"


def rank_cells(comparison: Comparison) -> list[str]:
    ranks, mark = comparison.average_ranks, podium(comparison.average_ranks.values())
    return [mark(f"{ranks[m]:.2f}", ranks[m]) if m in ranks else NONE for m in comparison.scores.methods]


def record_cells(comparison: Comparison) -> list[str]:
    records = comparison.win_tie_loss
    return [" : ".join(map(str, records[m])) if m in records else NONE for m in comparison.scores.methods]


def paired_test(comparison: Comparison) -> str:
    if comparison.has_splits:
        return (
            f"by a two-sided paired t-test (α = {comparison.alpha:g}) on each dataset where both have a mean"
        )
    return "by the means alone (there are no paired splits to test)"


def _means_table(comparison: Comparison, size: float | None, signs: dict[int, str]) -> Table:
    """Numbers have the digits that `size` needs, or each those of its own size."""
    scores, rivals, rows = comparison.scores, bool(comparison.rank_gaps), []
    ranks_by_row = dict(zip(comparison.rows.tolist(), comparison.ranks.tolist(), strict=True))
    for i, dataset in enumerate(scores.datasets):
        ranks = (
            dict(zip(comparison.columns.tolist(), ranks_by_row.get(i, ()), strict=False)) if rivals else {}
        )
        row, mark = [dataset], podium(ranks.values())
        for j, (mean, std) in enumerate(zip(scores.mean[i].tolist(), scores.std[i].tolist(), strict=True)):
            rank, style = f" ({ranks[j]:g})" if j in ranks else "", number_format(size or mean)
            if (i, j) in scores.gaps:
                row.append(Marked(f"{scores.gaps[i, j]}{rank}", "gap"))
            else:
                sign = signs.get(comparison.outcomes[i, j], "")
                spread = f" ± {std:{style}}" if std >= 0 else ""
                row.append(mark(f"{sign}{mean:{style}}{spread}{rank}", ranks.get(j)))
        rows.append(row)
    spread = "" if np.isnan(scores.std).all() else " ± standard deviation"
    return Table(
        f"scores {comparison.metric} {comparison.noise}",
        subject(comparison),
        ["Dataset", *scores.methods],
        rows,
        [["Average rank", *rank_cells(comparison)]] if rivals else [],
        [
            f"Mean{spread}{' (rank of the unrounded mean)' if rivals else ''}.",
            *omissions(comparison),
            *comparison.notes,
        ],
    )


def scores_table(comparison: Comparison) -> Table:
    """Mean ± std (rank), with the average ranks and the control's wins, ties and losses."""
    sizes = np.nan_to_num(np.abs(comparison.scores.mean)).max(axis=1)
    signs = {1: "• ", -1: "◦ "} if comparison.rank_gaps and comparison.has_splits else {}
    table = _means_table(comparison, min(sizes[sizes > 0], default=1), signs)
    if comparison.rank_gaps:
        table.footer.append(["Win : tie : loss", *record_cells(comparison)])
        record = "Wins (•), ties and losses (◦)" if signs else "Wins, ties and losses"
        note = f"{record} are those of {comparison.control}, {paired_test(comparison)}."
        table.notes[1:1] = [note, *control_note(comparison)]
    return table


def times_table(times: Comparison) -> Table:
    table = _means_table(times, None, {})
    table.name, table.title = f"times {times.noise}", f"Seconds for the final fit{under(times.noise)}"
    return table


def _test_table(
    comparison: Comparison, name: str, title: str, header: list[str], rows: list[list[str]], notes: list[str]
) -> Table:
    return Table(
        f"{name} {comparison.metric} {comparison.noise}",
        f"{title}: {comparison.metric}{under(comparison.noise)}",
        header,
        rows,
        notes=[*notes, *comparison.notes],
        words=[i for i, heading in enumerate(header) if heading in ("Method", "Ahead", "Behind", "Verdict")],
    )


def holm_tables(comparison: Comparison) -> list[Table]:
    """None for two methods, where Friedman's test is already the only comparison."""
    if len(comparison.holm_steps) < 2:
        return []
    rows = [
        [
            step.method,
            f"{comparison.average_ranks[step.method]:.2f}",
            f"{step.z:.3f}",
            *map(probability, (step.p, step.threshold, step.adjusted_p)),
            outcome(f"control is {'better' if step.z > 0 else 'worse'}", step.significant),
        ]
        for step in comparison.holm_steps
    ]
    own = comparison.average_ranks[comparison.control or ""]
    note = f"Two-sided, α = {comparison.alpha:g}; the control's rank is {own:.2f}.{unclaimed(comparison)}"
    header = ["Method", "Average rank", "z", "p", "Threshold", "Adjusted p", "Verdict"]
    title = f"Holm's test against {comparison.control}"
    return [_test_table(comparison, "holm", title, header, rows, [note, *caveats(comparison)])]


def _wilcoxon_table(comparison: Comparison) -> Table:
    rows = [
        [ahead, behind, probability(p), probability(adjusted), outcome("significant", significant)]
        for ahead, behind, p, adjusted, significant in comparison.wilcoxon().to_numpy()
    ]
    note = (
        f"Two-sided, with Holm's adjustment over all pairs, α = {comparison.alpha:g}.{unclaimed(comparison)}"
    )
    header = ["Ahead", "Behind", "p", "Adjusted p", "Verdict"]
    return _test_table(
        comparison, "wilcoxon", "Wilcoxon signed-rank tests", header, rows, [note, *omissions(comparison)]
    )


def _bayesian_table(comparison: Comparison, rope: float) -> Table:
    rows = [[name, *(f"{p:.3f}" for p in chances)] for name, *chances in comparison.bayesian(rope).to_numpy()]
    note = f"Posterior probabilities; differences of up to {rope:g} count as equivalent."
    header = ["Method", "Control is better", "Equivalent", "Control is worse"]
    title = f"Bayesian signed-rank test against {comparison.control}"
    return _test_table(
        comparison, "bayesian", title, header, rows, [note, *control_note(comparison), *omissions(comparison)]
    )


def optional_tables(comparison: Comparison, wilcoxon: bool, rope: float | None) -> list[Table]:
    """The Wilcoxon tests if asked for, and the Bayesian test if it has a `rope`."""
    if not comparison.friedman:
        return []
    pairwise = [_wilcoxon_table(comparison)] if wilcoxon else []
    return pairwise if rope is None else [*pairwise, _bayesian_table(comparison, rope)]
