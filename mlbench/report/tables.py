"""The tables that comparisons give."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mlbench.arrays import Array
from mlbench.report.table import Marked, Table
from mlbench.report.wording import caveats, control_note, listed, omissions, probability, subject, under
from mlbench.stats.comparison import Comparison

NONE = "–"


def number_format(means: Array) -> str:
    """One format for a table, which gives three significant digits to its smallest row."""
    sizes = np.nan_to_num(np.abs(means)).max(axis=1)
    if not sizes.any():
        return ".3f"
    power = math.floor(math.log10(sizes[sizes > 0].min()))
    return f".{max(2 - power, 1) if power else 3}f" if power > -5 and sizes.max() < 1e9 else ".3g"


def mean_and_std(mean: float, std: float, style: str) -> str:
    return f"{mean:{style}}" if math.isnan(std) else f"{mean:{style}} ± {std:{style}}"


def podium(ranks: Iterable[float]) -> Callable[[str, float | None], Marked]:
    """A function that marks a cell by its rank. Nothing is marked if all tie."""
    places = sorted(set(ranks))

    def mark(text: str, rank: float | None) -> Marked:
        if len(places) > 1 and rank == places[0]:
            return Marked(text, "best")
        return Marked(text, "second" if len(places) > 2 and rank == places[1] else "")

    return mark


def _average_ranks(comparison: Comparison) -> list[str]:
    ranks, mark = comparison.average_ranks, podium(comparison.average_ranks.values())
    return [mark(f"{ranks[m]:.2f}", ranks[m]) if m in ranks else NONE for m in comparison.scores.methods]


def _records(comparison: Comparison) -> list[str]:
    records = comparison.win_tie_loss
    return [" : ".join(map(str, records[m])) if m in records else NONE for m in comparison.scores.methods]


def _paired_test(comparison: Comparison) -> str:
    if comparison.has_splits:
        return f"by a two-sided paired t-test over the splits of each dataset (α = {comparison.alpha:g})"
    return "by the means alone (there are no paired splits to test)"


def scores_table(comparison: Comparison, against_control: bool = True) -> Table:
    scores, style = comparison.scores, number_format(comparison.scores.mean)
    rivals, against_control = (
        len(comparison.average_ranks) > 1,
        against_control and bool(comparison.rank_gaps),
    )
    ranks_by_row = (
        dict(zip(comparison.rows.tolist(), comparison.ranks.tolist(), strict=True)) if rivals else {}
    )
    signs = {1: "• ", -1: "◦ "} if against_control and comparison.has_splits else {}
    rows = []
    for i, dataset in enumerate(scores.datasets):
        ranks = dict(zip(comparison.columns.tolist(), ranks_by_row.get(i, ()), strict=False))
        row, mark = [dataset], podium(ranks.values())
        for j in range(len(scores.methods)):
            rank = f" ({ranks[j]:g})" if j in ranks else ""
            if (i, j) in scores.gaps:
                row.append(Marked(f"{scores.gaps[i, j]}{rank}", "gap"))
            else:
                value = mean_and_std(scores.mean[i, j], scores.std[i, j], style)
                row.append(mark(f"{signs.get(comparison.outcomes[i, j], '')}{value}{rank}", ranks.get(j)))
        rows.append(row)
    footer = [["Average rank", *_average_ranks(comparison)]] if rivals else []
    spread = "" if np.isnan(scores.std).all() else " ± standard deviation"
    notes = [f"Mean{spread} (rank of the unrounded mean)." if rivals else f"Mean{spread}."]
    if against_control:
        footer.append(["Win : tie : loss", *_records(comparison)])
        win, loss = (" (•)", " (◦)") if signs else ("", "")
        notes.append(
            f"Wins{win}, ties and losses{loss} are those of {comparison.control}, {_paired_test(comparison)}."
        )
        notes += control_note(comparison)
    notes += [*omissions(comparison), *comparison.notes]
    name = f"scores {comparison.metric} {comparison.noise}"
    return Table(name, subject(comparison), ["Dataset", *scores.methods], rows, footer, notes)


def holm_table(comparison: Comparison) -> Table:
    def outcome(z: float, significant: bool) -> str:
        return (
            Marked(f"control is {'better' if z > 0 else 'worse'}", "best")
            if significant
            else "not significant"
        )

    rows = [
        [
            step.method,
            f"{comparison.average_ranks[step.method]:.2f}",
            f"{step.z:.3f}",
            *map(probability, (step.p, step.threshold, step.adjusted_p)),
            outcome(step.z, step.significant),
        ]
        for step in comparison.holm_steps
    ]
    own = comparison.average_ranks[comparison.control or ""]
    notes = [f"Two-sided, α = {comparison.alpha:g}; the control's average rank is {own:.2f}."]
    if not comparison.rejected:
        notes.append("Friedman's test does not reject, so no difference is claimed.")
    return Table(
        f"holm {comparison.metric} {comparison.noise}",
        f"Holm's test against {comparison.control}: {comparison.metric}{under(comparison.noise)}",
        ["Method", "Average rank", "z", "p", "Threshold", "Adjusted p", "Verdict"],
        rows,
        notes=[*notes, *caveats(comparison), *comparison.notes],
        words=(0, 6),
    )


def post_hoc_tables(comparison: Comparison) -> list[Table]:
    """With two methods, Friedman's test is already the only comparison."""
    return [holm_table(comparison)] if len(comparison.holm_steps) > 1 else []


def wilcoxon_table(comparison: Comparison) -> Table:
    rows = [
        [ahead, behind, probability(p), probability(adjusted)]
        + [
            Marked("significant", "best")
            if comparison.rejected and adjusted <= comparison.alpha
            else "not significant"
        ]
        for ahead, behind, p, adjusted in comparison.wilcoxon().sort_values("p", kind="stable").to_numpy()
    ]
    notes = [
        f"Two-sided over the datasets' means, with Holm's adjustment over all pairs, α = {comparison.alpha:g}."
    ]
    if not comparison.rejected:
        notes.append("Friedman's test does not reject, so no difference is claimed.")
    return Table(
        f"wilcoxon {comparison.metric} {comparison.noise}",
        f"Wilcoxon signed-rank tests: {comparison.metric}{under(comparison.noise)}",
        ["Ahead", "Behind", "p", "Adjusted p", "Verdict"],
        rows,
        notes=[*notes, *omissions(comparison), *comparison.notes],
        words=(0, 1, 4),
    )


def bayesian_table(comparison: Comparison, rope: float) -> Table:
    rows = [
        [method, *(f"{p:.3f}" for p in chances)] for method, *chances in comparison.bayesian(rope).to_numpy()
    ]
    notes = [f"Posterior probabilities; differences of up to {rope:g} count as equivalent."]
    return Table(
        f"bayesian {comparison.metric} {comparison.noise}",
        f"Bayesian signed-rank test against {comparison.control}: {comparison.metric}{under(comparison.noise)}",
        ["Method", "Control is better", "Equivalent", "Control is worse"],
        rows,
        notes=[*notes, *control_note(comparison), *omissions(comparison), *comparison.notes],
    )


def optional_tables(comparison: Comparison, wilcoxon: bool, rope: float | None) -> list[Table]:
    """The Wilcoxon tests if asked for, and the Bayesian test if it has a `rope`."""
    if not comparison.friedman:
        return []
    pairwise = [wilcoxon_table(comparison)] if wilcoxon else []
    return pairwise if rope is None else [*pairwise, bayesian_table(comparison, rope)]


def _shared_notes(comparisons: Sequence[Comparison], of: Callable[[Comparison], list[str]]) -> list[str]:
    """Each note once, with its metrics unless it holds for all."""
    metrics: dict[str, list[str]] = {}
    for each in comparisons:
        for note in of(each):
            metrics.setdefault(note, []).append(each.metric)
    return [
        note if len(names) == len(comparisons) else f"For {listed(names)}: {note}"
        for note, names in metrics.items()
    ]


def by_noise(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    conditions = dict.fromkeys(each.noise for each in comparisons)
    return [[each for each in comparisons if each.noise == noise] for noise in conditions]


def overview_tables(comparisons: Sequence[Comparison], notes: Sequence[str]) -> list[Table]:
    """Average ranks, Friedman's tests, and wins, ties and losses, for all metrics of one noise condition."""
    ranked = [each for each in comparisons if each.rank_gaps]
    if not ranked:
        return []
    noise, shared = ranked[0].noise, [*_shared_notes(ranked, omissions), *notes]

    def by_method(name: str, title: str, cells: Callable[[Comparison], list[str]], own: list[str]) -> Table:
        columns = [dict(zip(each.scores.methods, cells(each), strict=True)) for each in ranked]
        methods = dict.fromkeys(method for column in columns for method in column)
        rows = [[method, *(column.get(method, NONE) for column in columns)] for method in methods]
        header = ["Method", *(each.metric for each in ranked)]
        return Table(f"{name} {noise}", f"{title}{under(noise)}", header, rows, notes=[*own, *shared])

    def whose(each: Comparison) -> list[str]:
        after = (
            "" if each.control == each.named_control else " (the best-ranked method, chosen after the fact)"
        )
        return [f"Counts are those of {each.control}{after}, {_paired_test(each)}."]

    return [
        by_method("ranks", "Average ranks", _average_ranks, ["Rank 1 is best."]),
        *_friedman_table(ranked, shared),
        by_method(
            "win-tie-loss", "Wins : ties : losses of the control", _records, _shared_notes(ranked, whose)
        ),
    ]


def _friedman_table(comparisons: Sequence[Comparison], shared: list[str]) -> list[Table]:
    tests = [(each, each.friedman) for each in comparisons if each.friedman]
    if not tests:
        return []
    rows = [
        [
            each.metric,
            *map(str, each.ranks.shape),
            *(f"{x:.4f}".replace("inf", "∞") for x in (test.statistic, test.critical_value)),
            probability(test.p_value),
            Marked("methods differ", "best") if each.rejected else "not significant",
            *(f"{cd:.3f}" for cd in (each.cd_nemenyi, each.cd_bonferroni_dunn)),
        ]
        for each, test in tests
    ]
    notes = [
        f"N datasets, k methods, α = {comparisons[0].alpha:g}. F is the Iman-Davenport statistic without tie "
        "correction. CD is the critical difference in average rank (B-D: Bonferroni-Dunn)."
    ]
    if any(test.exact for _, test in tests):
        notes.append(
            "With two methods (the sign test), or one order on all datasets, p is exact and decides in place of F."
        )
    header = ["Metric", "N", "k", "F", "Critical F", "p", "Verdict", "Nemenyi CD", "B-D CD"]
    noise = comparisons[0].noise
    return [
        Table(
            f"friedman {noise}",
            f"Friedman tests{under(noise)}",
            header,
            rows,
            notes=notes + shared,
            words=(0, 6),
        )
    ]
