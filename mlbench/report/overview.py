"""The tables that gather all metrics of one noise condition."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from mlbench.report.table import Table
from mlbench.report.tables import NONE, outcome, paired_test, rank_cells, record_cells
from mlbench.report.wording import listed, omissions, probability, under
from mlbench.stats.comparison import Comparison

Describer = Callable[[Comparison], list[str]]


def by_noise(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    conditions = dict.fromkeys(each.noise for each in comparisons)
    return [[each for each in comparisons if each.noise == noise] for noise in conditions]


def _notes(comparisons: Sequence[Comparison], of: Describer) -> list[str]:
    """Each note once, with its metrics unless it holds for all."""
    metrics = defaultdict(list)
    for each in comparisons:
        for note in of(each):
            metrics[note].append(each.metric)
    return [
        note if len(names) == len(comparisons) else f"For {listed(names)}: {note}"
        for note, names in metrics.items()
    ]


def _by_method(comparisons: Sequence[Comparison], cells: Describer) -> tuple[list[str], list[list[str]]]:
    columns = [dict(zip(each.scores.methods, cells(each), strict=True)) for each in comparisons]
    methods = dict.fromkeys(method for column in columns for method in column)
    rows = [[method, *(column.get(method, NONE) for column in columns)] for method in methods]
    return ["Method", *(each.metric for each in comparisons)], rows


def _whose_record(comparison: Comparison) -> list[str]:
    after = " (chosen after the fact)" if comparison.control != comparison.named_control else ""
    return [f"Counts are those of {comparison.control}{after}, {paired_test(comparison)}."]


def _friedman(comparisons: Sequence[Comparison]) -> Table:
    tests = [(each, each.friedman) for each in comparisons if each.friedman]
    rows = [
        [
            each.metric,
            *map(str, each.ranks.shape),
            *(f"{value:.4f}".replace("inf", "∞") for value in (test.statistic, test.critical_value)),
            probability(test.p_value),
            outcome("methods differ", each.rejected),
            *(f"{difference:.3f}" for difference in (each.cd_nemenyi, each.cd_bonferroni_dunn)),
        ]
        for each, test in tests
    ]
    notes = [
        f"N datasets, k methods, α = {comparisons[0].alpha:g}. F is the Iman-Davenport statistic without tie "
        "correction. CD is the critical difference in average rank (B-D: Bonferroni-Dunn)."
    ]
    if any(test.exact for _, test in tests):
        notes.append("With two methods, or one order on all datasets, p is exact and decides in place of F.")
    header = ["Metric", "N", "k", "F", "Critical F", "p", "Verdict", "Nemenyi CD", "B-D CD"]
    return Table("friedman", "Friedman tests", header, rows, notes=notes, words=(0, 6))


def overview_tables(comparisons: Sequence[Comparison], notes: Sequence[str] = ()) -> list[Table]:
    """Average ranks, Friedman's tests, and wins, ties and losses."""
    ranked = [each for each in comparisons if each.rank_gaps]
    if not ranked:
        return []
    records, whose = _by_method(ranked, record_cells), _notes(ranked, _whose_record)
    tables = [
        Table("ranks", "Average ranks", *_by_method(ranked, rank_cells), notes=["Rank 1 is best."]),
        _friedman(ranked),
        Table("win-tie-loss", "Wins : ties : losses of the control", *records, notes=whose),
    ]
    for table in tables:
        table.name += f" {ranked[0].noise}"
        table.title += under(ranked[0].noise)
        table.notes += [*_notes(ranked, omissions), *notes]
    return [table for table in tables if table.rows]
