"""What the comparisons show, in sentences."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from mlbench.stats.comparison import Comparison
from mlbench.stats.ranks import permutation_p

FEW_DATASETS = 5


def count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'' if n == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def probability(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def p_is(p: float) -> str:
    return f"p {'' if p < 1e-4 else '= '}{probability(p)}"


def under(noise: str) -> str:
    """The end of a title."""
    return f", noise: {noise}" if noise else ""


def subject(comparison: Comparison) -> str:
    direction = "higher" if comparison.higher_is_better else "lower"
    return f"{comparison.metric} ({direction} is better){under(comparison.noise)}"


def unclaimed(comparison: Comparison) -> str:
    """The end of a note on a post-hoc test."""
    return "" if comparison.rejected else " Friedman's test does not reject, so no difference is claimed."


def leaders(comparison: Comparison) -> list[str]:
    best = min(comparison.average_ranks.values(), default=0)
    return [method for method, rank in comparison.average_ranks.items() if rank == best]


def verdict(comparison: Comparison) -> list[str]:
    """Who leads, and which differences are significant."""
    k, N, first = len(comparison.methods), len(comparison.datasets), leaders(comparison)
    if not k:
        return ["No method has a value, so nothing can be compared."]
    if not N:
        return ["No dataset has a value for every method, so nothing can be ranked or tested."]
    if k == 1:
        return [f"Only {first[0]} has results, so there is nothing to compare it with."]
    if np.ptp(comparison.ranks) == 0:
        where = "every dataset" if N > 1 else comparison.datasets[0]
        return [f"All {k} methods tie on {where}, so no difference can be claimed."]
    if comparison.friedman is None:
        lead = f"{listed(first)} {'is best' if len(first) == 1 else 'tie for best'} of {k} methods"
        return [f"{lead} on {comparison.datasets[0]}.", "One dataset allows no significance test."]
    best = comparison.average_ranks[first[0]]
    lead = (
        f"{listed(first)} {'has' if len(first) == 1 else 'share'} the best average rank ({best:.2f}) "
        f"of {k} methods on {N} datasets."
    )
    test = f"{'sign' if k == 2 else 'Friedman'} test, {p_is(comparison.friedman.p_value)}"
    if not comparison.rejected:
        return [
            lead,
            f"No difference between the methods is significant at α = {comparison.alpha:g} ({test}).",
        ]
    if k == 2:
        return [lead, f"It is significantly better than {list(comparison.average_ranks)[1]} ({test})."]
    return [lead, f"The methods differ ({test}).", _against_control(comparison)]


def _against_control(comparison: Comparison) -> str:
    sides = {"better": comparison.holm_differences(True), "worse": comparison.holm_differences(False)}
    found = [f"significantly {side} than {listed(names)}" for side, names in sides.items() if names]
    start = f"By Holm's test at α = {comparison.alpha:g}, {comparison.control}"
    if not found:
        return f"{start} differs significantly from no other method."
    rest = len(comparison.methods) - 1 - sum(map(len, sides.values()))
    unshown = f"; no difference is shown from the other{f' {rest}' if rest > 1 else ''}" if rest else ""
    return f"{start} is {', and '.join(found)}{unshown}."


def omissions(comparison: Comparison) -> list[str]:
    """What takes no part in the ranks and tests, or takes part without a value."""
    scores, notes = comparison.scores, []
    if comparison.datasets_left_out:
        by_cause: dict[str, list[str]] = {}
        for dataset, cause in comparison.datasets_left_out.items():
            by_cause.setdefault(cause, []).append(dataset)
        named = "; ".join(f"{listed(datasets)} ({cause})" for cause, datasets in by_cause.items())
        notes.append(f"Datasets left out of the ranks and tests: {named}.")
    if comparison.methods_left_out:
        named = listed(f"{method} ({cause})" for method, cause in comparison.methods_left_out.items())
        notes.append(f"Methods left out for lack of a result on any dataset: {named}.")
    if comparison.ranked_last:
        named = listed(f"{scores.methods[j]} on {scores.datasets[i]}" for i, j in comparison.ranked_last)
        notes.append(f"Ranked last after a failure or time-out: {named}.")
    return notes


def control_note(comparison: Comparison) -> list[str]:
    """Says so if the control was chosen from the results."""
    named = comparison.named_control
    if comparison.control == named or not comparison.rank_gaps:
        return []
    cause = f"The control {named} has no results" if named else "No control was named"
    return [
        f"{cause}, so the best-ranked method, {comparison.control}, serves. It was chosen after the fact, "
        "which flatters the tests against it."
    ]


def caveats(comparison: Comparison) -> list[str]:
    """What a reader of the verdict must also know."""
    notes, test, N = omissions(comparison), comparison.friedman, len(comparison.datasets)
    if test and len(comparison.methods) > 2:
        notes += control_note(comparison)
        if test.exact:
            notes.append(
                "Every dataset gives the same order, so F is infinite and p is the exact chance of that."
            )
        elif N < FEW_DATASETS:
            shuffled = permutation_p(comparison.ranks) if comparison.rejected else 0
            doubt = f": a permutation test does not confirm it (p ≈ {shuffled:.2f})"
            rough = f"With only {N} datasets, p is a rough approximation"
            notes.append(f"{rough}{doubt if shuffled > comparison.alpha else ''}.")
    return notes


def overall(comparisons: Sequence[Comparison]) -> list[str]:
    """The verdict over all metrics and noise conditions."""
    ranked = [each for each in comparisons if len(each.average_ranks) > 1]
    if len(comparisons) == 1 or not ranked:
        only = max(comparisons, key=lambda each: len(each.average_ranks))
        return [*verdict(only), *caveats(only)]
    firsts = Counter(method for each in ranked for method in leaders(each))
    (top, most), *others = firsts.most_common()
    scope = f"{count(len(ranked), 'comparison')} (one per metric and noise condition)"
    shared = " or shares" if firsts.total() > len(ranked) else ""
    rest = "".join(f"; {method} in {n}" for method, n in others[:3]) + (
        "; others in no more" if others[3:] else ""
    )
    sentences = [f"{top} has{shared} the best average rank in {most} of {scope}{rest}."]
    if all(np.ptp(each.ranks) == 0 for each in ranked):
        sentences = [f"All methods tie in each of {scope}."]
    rejected = [each for each in ranked if each.rejected]
    if not any(each.friedman for each in ranked):
        sentences.append("One dataset allows no significance test.")
    elif not rejected:
        most_datasets = max(len(each.datasets) for each in ranked)
        few = f"; {most_datasets} datasets are few for a test" if most_datasets <= FEW_DATASETS else ""
        sentences.append(f"No difference between the methods is significant at α = {ranked[0].alpha:g}{few}.")
    else:
        sentences.append(
            f"The methods differ significantly (α = {ranked[0].alpha:g}) in {len(rejected)} of them."
        )
        sentences += _tally(rejected, ranked[0].named_control)
    left_out = {name: None for each in ranked for name in [*each.datasets_left_out, *each.methods_left_out]}
    if left_out:
        sentences.append(f"Left out of some or all comparisons for lack of results: {listed(left_out)}.")
    return sentences


def _tally(rejected: Sequence[Comparison], control: str | None) -> list[str]:
    """How often the named control differs from each method."""
    served = [each for each in rejected if each.control == control]
    if not served:
        cause = f"The control {control} has no results there" if control else "No control was named"
        return [f"{cause}, so each comparison tests against its best-ranked method, chosen after the fact."]
    sentences = []
    for side, better in (("better", True), ("worse", False)):
        tally = Counter(method for each in served for method in each.holm_differences(better))
        by_count: dict[int, list[str]] = {}
        for method, n in tally.most_common():
            by_count.setdefault(n, []).append(method)
        named = "; ".join(f"{listed(methods)} in {n}" for n, methods in by_count.items())
        sentences.append(
            f"significantly {side} than {named}"
            if named
            else f"never significantly {side} than another method"
        )
    test = "Holm's test" if any(len(each.methods) > 2 for each in served) else "the sign test"
    return [f"By {test}, the control {control} is {sentences[0]}.", f"It is {sentences[1]}."]
