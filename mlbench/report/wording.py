"""What the comparisons show, in sentences."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from mlbench.stats.analysis import Analysis
from mlbench.stats.ranks import permutation_p
from mlbench.stats.scores import POOLED

FEW_DATASETS = 5

Differences = Callable[[Analysis, bool], list[str]]  # the methods behind the control, or ahead of it


def count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'' if n == 1 else 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """Past `most` names, the rest are counted."""
    *first, last = names
    if most and len(first) >= most:
        first, last = first[: most - 1], f"{len(first) + 2 - most} others"
    return f"{', '.join(first)} and {last}" if first else last


def probability(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def p_is(p: float) -> str:
    return f"p {'' if p < 1e-4 else '= '}{probability(p)}"


def under(noise: str) -> str:
    """The end of a title."""
    return ", all noise levels" if noise == POOLED else f", noise: {noise}" if noise else ""


def merged(notes: Mapping[str, Iterable[str]], word: str = "For") -> list[str]:
    """The notes of several metrics or levels, each once. One that does not hold for all says whose it is."""
    owners: dict[str, dict[str, None]] = {}
    for name, own in notes.items():
        for note in own:
            owners.setdefault(note, {})[name] = None
    particular: dict[str, list[str]] = {}
    for note in (note for note, names in owners.items() if len(names) < len(notes)):
        particular.setdefault(listed(owners[note]), []).append(note)
    general = [note for note, names in owners.items() if len(names) == len(notes)]
    return general + [f"{word} {names}: {' '.join(some)}" for names, some in particular.items()]


def subject(analysis: Analysis) -> str:
    direction = "higher" if analysis.higher_is_better else "lower"
    return f"{analysis.metric_name} ({direction} is better){under(analysis.noise_name)}"


def heading(analysis: Analysis) -> str:
    """A metric over a column or along an axis. Where labels are shown, it stays as it is typed."""
    return (
        f"{analysis.metric_name} {'↑' if analysis.higher_is_better else '↓'}"
        if analysis.display.metric
        else analysis.metric
    )


def scope(analysis: Analysis) -> str:
    return f"{analysis.metric_name}{under(analysis.noise_name)}"


def pooling(analysis: Analysis) -> list[str]:
    note = "Each dataset's ranks are averaged over its noise levels, so it counts once in every test."
    return [note] if analysis.scores.levels else []


def unclaimed(analysis: Analysis) -> str:
    """The end of a note on a post-hoc test."""
    return "" if analysis.rejected else " Friedman's test does not reject, so no difference is claimed."


def leaders(analysis: Analysis) -> list[str]:
    best = min(analysis.average_ranks.values(), default=0)
    return [method for method, rank in analysis.average_ranks.items() if rank == best]


def verdict(analysis: Analysis) -> list[str]:
    """Who leads, and which differences are significant."""
    k, N, first = len(analysis.methods), len(analysis.datasets), leaders(analysis)
    if not k:
        return ["No method has a value, so nothing can be compared."]
    if not N:
        return ["No dataset has a value for every method, so nothing can be ranked or tested."]
    if k == 1:
        return [f"Only {first[0]} has results, so there is nothing to compare it with."]
    if np.ptp(analysis.ranks) == 0:
        where = "every dataset" if N > 1 else analysis.datasets[0]
        return [f"All {k} methods tie on {where}, so no difference can be claimed."]
    if analysis.friedman is None:
        lead = f"{listed(first)} {'is best' if len(first) == 1 else 'tie for best'} of {k} methods"
        return [f"{lead} on {analysis.datasets[0]}.", "One dataset allows no significance test."]
    best = analysis.average_ranks[first[0]]
    lead = (
        f"{listed(first)} {'has' if len(first) == 1 else 'share'} the best average rank ({best:.2f}) "
        f"of {k} methods on {N} datasets."
    )
    p, level = p_is(analysis.friedman.p_value), f"α = {analysis.alpha:g}"
    if k == 2:
        return [lead, *_of_two(analysis, p, level)]
    wilcoxon = against_control(
        analysis, "Wilcoxon's test with Holm's adjustment", Analysis.wilcoxon_differences
    )
    if analysis.rejected:
        holm = against_control(analysis, f"Holm's test at {level}", Analysis.holm_differences)
        return [lead, f"The methods differ (Friedman test, {p}).", holm, wilcoxon]
    if _wilcoxon_finds(analysis):
        return [lead, f"The average ranks show no difference at {level} (Friedman test, {p}).", wilcoxon]
    return [lead, f"No difference between the methods is significant at {level} (Friedman test, {p})."]


def conclusion(analysis: Analysis) -> str:
    return " ".join([*verdict(analysis), *caveats(analysis)])


def _wilcoxon_finds(analysis: Analysis) -> bool:
    return any(test.significant for test in analysis.wilcoxon_of_control.values())


def _of_two(analysis: Analysis, p: str, level: str) -> list[str]:
    (test,) = analysis.wilcoxon_of_control.values()
    found = f"a difference in favour of {test.ahead}" if test.significant else "no difference"
    wilcoxon = f"Wilcoxon's test, which weighs each win by its size, finds {found} ({p_is(test.p)})."
    if analysis.rejected:
        return [
            f"It is significantly better than {list(analysis.average_ranks)[1]} (sign test, {p}).",
            wilcoxon,
        ]
    if test.significant:
        return [
            f"The numbers of wins, ties and losses show no difference at {level} (sign test, {p}).",
            wilcoxon,
        ]
    return [f"No difference between the methods is significant at {level} (sign test, {p}).", wilcoxon]


def against_control(analysis: Analysis, test: str, differences: Differences, most: int | None = None) -> str:
    sides = {"better": differences(analysis, True), "worse": differences(analysis, False)}
    found = [f"significantly {side} than {listed(names, most)}" for side, names in sides.items() if names]
    start = f"By {test}, {analysis.control}"
    rivals, N = len(analysis.methods) - 1, len(analysis.datasets)
    if not found and differences is Analysis.wilcoxon_differences and rivals * 2 ** (1 - N) > analysis.alpha:
        return f"{test} cannot show any difference from {count(rivals, 'rival')} on {count(N, 'dataset')}."
    if not found:
        return f"{start} differs significantly from no other method."
    rest = len(analysis.methods) - 1 - sum(map(len, sides.values()))
    unshown = f"; no difference is shown from the other{f' {rest}' if rest > 1 else ''}" if rest else ""
    return f"{start} is {', and '.join(found)}{unshown}."


def omissions(analysis: Analysis) -> list[str]:
    """What takes no part in the ranks and tests, or takes part without a value."""
    scores, notes = analysis.scores, []
    if analysis.datasets_left_out:
        by_cause: dict[str, list[str]] = {}
        for dataset, cause in analysis.datasets_left_out.items():
            by_cause.setdefault(cause, []).append(dataset)
        named = "; ".join(f"{listed(datasets)} ({cause})" for cause, datasets in by_cause.items())
        notes.append(f"Datasets left out of the ranks and tests: {named}.")
    if analysis.methods_left_out:
        named = listed(f"{method} ({cause})" for method, cause in analysis.methods_left_out.items())
        notes.append(f"Methods left out for lack of a result on any dataset: {named}.")
    if analysis.ranked_last:
        named = listed(f"{scores.methods[j]} on {scores.row_name(i)}" for i, j in analysis.ranked_last)
        notes.append(f"Ranked last after a failure or time-out: {named}.")
    return notes


def control_note(analysis: Analysis) -> list[str]:
    """Says so if the control was chosen from the results."""
    named = analysis.named_control
    if analysis.control == named or not analysis.rank_gaps:
        return []
    cause = f"The control {named} has no results" if named else "No control was named"
    return [
        f"{cause}, so the best-ranked method, {analysis.control}, serves. It was chosen after the fact, "
        "which flatters the tests against it."
    ]


def rough(analysis: Analysis) -> list[str]:
    """Says so if Friedman's p is not the usual one, or cannot be trusted."""
    test, N = analysis.friedman, len(analysis.datasets)
    if not test or len(analysis.methods) < 3:
        return []
    if test.exact:
        return ["Every dataset gives the same order, so F is infinite and p is the exact chance of that."]
    if N >= FEW_DATASETS:
        return []
    shuffled = permutation_p(analysis.ranks) if analysis.rejected else 0
    doubt = (
        f": a permutation test does not confirm it (p ≈ {shuffled:.2f})" if shuffled > analysis.alpha else ""
    )
    return [f"With only {N} datasets, p is a rough approximation{doubt}."]


def caveats(analysis: Analysis) -> list[str]:
    """What a reader of the verdict must also know."""
    tested = analysis.friedman and len(analysis.methods) > 2
    return [*omissions(analysis), *(control_note(analysis) if tested else []), *rough(analysis)]
