"""Figures across methods and conditions: robustness, sensitivity, ablation, convergence and time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from mlbench.arrays import Array
from mlbench.report import facts
from mlbench.report.drawing import FAINT, INK, Drawing, depth, folded, literal, widest
from mlbench.report.panels import COLOURS, Panels, curves, label, look
from mlbench.report.wording import count, listed, subject, under
from mlbench.stats.comparison import Comparison
from mlbench.store.cells import DamagedCell
from mlbench.store.records import ConditionInfo, Manifest

if TYPE_CHECKING:
    from mlbench.results import Results

OWN_PANELS = 4  # up to this many datasets get a plot each
CURVES = 6  # datasets in a convergence plot


def _legend(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {name: look(number) for number, name in enumerate(names)}


def _axis(comparison: Comparison) -> str:
    return f"{comparison.metric} {'↑' if comparison.higher_is_better else '↓'}"


def _noise_axes(conditions: Sequence[ConditionInfo]) -> list[list[str]]:
    """The levels that vary, with those that move together in one list."""
    axes = defaultdict(list)
    for key in dict.fromkeys(key for condition in conditions for key in condition.levels):
        values = [repr(condition.levels.get(key)) for condition in conditions]
        if len(set(values)) > 1:
            axes[tuple(map(values.index, values))].append(key)
    return list(axes.values())


def _level(condition: ConditionInfo, keys: list[str]) -> Any:
    values = list(dict.fromkeys(condition.levels.get(key, "none") for key in keys))
    return values[0] if len(values) == 1 else "/".join(map(str, values))


def robustness(results: Results, metric: str) -> Iterator[Drawing]:
    """A metric against each level of noise that varies, with the other levels held."""
    conditions, axes = results.manifest.conditions, _noise_axes(results.manifest.conditions)
    for keys in axes:
        held: dict[str, list[ConditionInfo]] = defaultdict(list)
        for condition in conditions:
            others = (f"{other[0]} = {_level(condition, other)}" for other in axes if other is not keys)
            held[", ".join(others)].append(condition)
        series = {title: line for title, line in held.items() if len(line) > 1}
        first = results.comparisons[metric, conditions[0].label]
        # Conditions x datasets x methods.
        means = {
            title: np.array([results.comparisons[metric, each.label].scores.mean for each in line])
            for title, line in series.items()
        }
        known = ~np.isnan(np.concatenate([np.empty((0, *first.scores.mean.shape)), *means.values()]))
        shown = known.any(axis=(0, 1))
        whole = known[:, :, shown].all(axis=(0, 2))
        datasets, methods = first.scores.datasets, np.array(first.scores.methods)[shown].tolist()
        if len(series) == 1 and len(datasets) <= OWN_PANELS:
            plots = [(name, "", means[""][:, i, shown]) for i, name in enumerate(datasets)]
            scope = "Means over the splits"
        else:
            plots = [
                (title, title, mean[:, whole][..., shown]) for title, mean in means.items() if whole.any()
            ]
            plots = [(title, key, block.mean(axis=1)) for title, key, block in plots]
            absent = [name for name, kept in zip(datasets, whole, strict=True) if not kept]
            scope = f"Means over {count(whole.sum(), 'dataset')}"
            scope += f", without {listed(absent)} for lack of results" if absent else ""
        if not plots or not methods:
            continue
        caption = f"Robustness: {first.metric} against {listed(keys)}. {scope}."
        figure = Panels(
            f"robustness {metric} {keys[0] if axes[1:] else ''}",
            caption,
            [p[0] for p in plots],
            _legend(methods),
        )
        for plot, (_, key, values) in zip(figure.plots, plots, strict=True):
            curves(plot, [_level(condition, keys) for condition in series[key]], values.T)
            label(plot, " / ".join(keys), _axis(first))
        yield figure


def sensitivity(manifest: Manifest, comparison: Comparison) -> Iterator[Drawing]:
    """Per swept method: a plot for each parameter, with a line for each dataset."""
    scores = comparison.scores
    sweeps: dict[str, dict[str, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
    for method in manifest.methods:
        if method.sweep and method.label in comparison.methods:
            sweeps[method.sweep.of][method.sweep.parameter][scores.methods.index(method.label)] = (
                method.sweep.value
            )
    for name, parameters in sweeps.items():
        swept = {parameter: points for parameter, points in parameters.items() if len(points) > 1}
        if not swept:
            continue
        caption = f"Sensitivity of {name} to one parameter at a time: {subject(comparison)}."
        stem = f"sensitivity {name} {comparison.metric} {comparison.noise}"
        figure = Panels(stem, caption, [""] * len(swept), _legend(scores.datasets))
        for plot, (parameter, points) in zip(figure.plots, swept.items(), strict=True):
            curves(plot, list(points.values()), scores.mean[:, list(points)])
            label(plot, parameter, _axis(comparison))
        # One scale, so that a parameter that hardly matters looks flat.
        limits = np.array([plot.get_ylim() for plot in figure.plots])
        for plot in figure.plots:
            plot.set_ylim(limits.min(), limits.max())
        yield figure


def ablation(manifest: Manifest, comparison: Comparison) -> Iterator[Drawing]:
    """Per full method: bars for how much each of its ablations changes the metric on each dataset."""
    scores = comparison.scores
    plain = [method for method in manifest.methods if not method.sweep and method.label in comparison.methods]
    for full in {method.name: method for method in reversed(plain)}.values():
        variants = [method.label for method in plain if method.ablation_of == full.name]
        own, others = [scores.methods.index(full.label)], list(map(scores.methods.index, variants))
        changes = scores.values[:, others] - scores.values[:, own]
        rows = np.flatnonzero(~np.isnan(changes).all(axis=(1, 2)))
        if len(rows):
            yield _bars(comparison, full.label, variants, [scores.datasets[i] for i in rows], changes[rows])


def _bars(
    comparison: Comparison, full: str, variants: list[str], datasets: list[str], changes: Array
) -> Drawing:
    pairs = np.ma.masked_invalid(changes)
    mean, error = pairs.mean(axis=2).filled(np.nan), pairs.std(axis=2, ddof=1).filled(0)
    names = [folded(name) for name in datasets]
    band = max(4.5 * len(variants) + 6, max(map(depth, names)) + 1)
    caption = (
        f"Ablations of {full}: {subject(comparison)}. Each bar is the ablation's mean minus that of {full}"
        + (", with the standard deviation of that difference over the splits." if error.any() else ".")
    )
    inks = [COLOURS[number % len(COLOURS)] for number in range(len(variants))]
    figure = Panels(
        f"ablation {full} {comparison.metric} {comparison.noise}",
        caption,
        [""],
        {
            name: {"color": ink, "linewidth": 5, "solid_capstyle": "butt"}
            for name, ink in zip(variants, inks, strict=True)
        },
        size=(260, band * len(names)),
        margins=(widest(names) + 10, 12),
    )
    (plot,), thickness = figure.plots, 0.75 / len(variants)
    i, j = np.nonzero(~np.isnan(mean))
    x, spread, y = mean[i, j], error[i, j], i + (j - (len(variants) - 1) / 2) * thickness
    low, high = y - thickness / 2, y + thickness / 2
    corners = np.transpose([[0 * x, low], [x, low], [x, high], [0 * x, high]], (2, 0, 1))
    whiskers = np.transpose([[x - spread, y], [x + spread, y]], (2, 0, 1))
    plot.add_collection(PolyCollection(list(corners), facecolors=[inks[n] for n in j], linewidths=0))
    plot.add_collection(LineCollection(list(whiskers), colors=INK, linewidths=0.5))
    plot.axvline(0, color=INK, linewidth=0.6)
    plot.autoscale_view()
    plot.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    plot.spines["left"].set_visible(False)
    plot.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for number, name in enumerate(names):  # plain text takes a fraction of the time of ticks
        plot.text(-0.02, number, literal(name), ha="right", va="center", transform=plot.get_yaxis_transform())
    worse = "left" if comparison.higher_is_better else "right"
    label(plot, f"change in {comparison.metric} ({worse} is worse)", "")
    return figure


def convergence(results: Results) -> Iterator[Drawing]:
    """Per iterative method: a plot for each stage, from the first split of the first few datasets."""
    swept = {method.label for method in results.manifest.methods if method.sweep}
    runs: dict[str, dict[str, dict[str, Array]]] = defaultdict(dict)
    conditions: dict[str, str] = {}
    for cell, record in facts.finished(results):
        if (
            not record.stages
            or cell.method in swept
            or conditions.setdefault(cell.method, cell.noise) != cell.noise
        ):
            continue
        if cell.dataset not in runs[cell.method] and len(runs[cell.method]) < CURVES:
            try:
                history = results.objective_history(cell)
            except DamagedCell:
                continue  # the next split serves as well
            runs[cell.method][cell.dataset] = {
                stage: values for stage, values in history.items() if len(values) > 2
            }
    for method, by_dataset in runs.items():
        stages = list(dict.fromkeys(stage for history in by_dataset.values() for stage in history))
        if not stages:
            continue
        noise = conditions[method] if results.manifest.conditions[1:] else ""
        caption = (
            f"Convergence of {method}{under(noise)}: the objective on the first split, "
            "scaled so that its highest value is 1 and its lowest 0."
        )
        figure = Panels(f"convergence {method}", caption, stages, _legend(list(by_dataset)))
        for plot, stage in zip(figure.plots, stages, strict=True):
            for number, history in enumerate(by_dataset.values()):
                if stage in history:
                    values = np.ma.masked_invalid(history[stage])
                    scaled = (values - values.min()) / (values.max() - values.min() or 1)
                    plot.plot(
                        np.arange(1, len(values) + 1), scaled, markevery=len(values) // 8 + 1, **look(number)
                    )
            plot.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
            label(plot, "step", "scaled objective")
        yield figure


def accuracy_against_time(times: Comparison, comparisons: Sequence[Comparison]) -> Iterator[Drawing]:
    """Each method's average rank over all metrics against the geometric mean of its fit times."""
    ranked = [each for each in comparisons if each.rank_gaps and each.methods == times.methods]
    seconds = times.scores.mean[np.ix_(times.rows, times.columns)]
    if not ranked or not len(seconds):
        return
    x = np.exp(np.log(np.maximum(seconds, 1e-6)).mean(axis=0))
    y = np.mean([each.ranks.mean(axis=0) for each in ranked], axis=0)
    order, k = np.argsort(y, kind="stable"), len(y)
    names = [folded(times.methods[j]) for j in order]
    metrics = ranked[0].metric if len(ranked) == 1 else f"{len(ranked)} metrics"
    caption = (
        f"Accuracy against time{under(times.noise)}: average rank over {metrics} against the geometric mean "
        f"of the fit time over {count(len(seconds), 'dataset')}. Top left is best."
    )
    size = 250, max(130, k * max(map(depth, names)))
    figure = Panels(f"time {times.noise}", caption, [""], {}, size, margins=(36, widest(names) + 26))
    (plot,), span = figure.plots, (x.min() / 2, x.max() * 2)
    plot.set(xscale="log", xlim=span, ylim=(k + 0.5, 0.5))
    plot.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span[1] < 100 * span[0] else (1,)))
    plot.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    plot.xaxis.set_minor_locator(NullLocator())
    plot.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    # Names stand evenly in rank order beside the plot, so they never overlap.
    beyond = span[1] * (span[1] / span[0]) ** 0.07
    leaders = [[(x[j], y[j]), (span[1], y[j]), (beyond, place + 1)] for place, j in enumerate(order)]
    plot.add_collection(LineCollection(leaders, colors=FAINT, linewidths=0.4, clip_on=False), autolim=False)
    for place, (j, name) in enumerate(zip(order, names, strict=True)):
        plot.plot(x[j], y[j], **look(j) | {"linestyle": "", "markersize": 5})
        plot.text(1.08, place + 1, literal(name), va="center", transform=plot.get_yaxis_transform())
    label(plot, "fit seconds", "average rank")
    yield figure
