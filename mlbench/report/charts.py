"""Ablation bars, heat maps of two parameters, and accuracy against time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from mlbench.core.arrays import Array
from mlbench.report.analysed_run import AnalysedRun
from mlbench.report.drawing import CENTRED, FAINT, INK, Drawing, depth, literal, multiline, widest
from mlbench.report.means import score_format
from mlbench.report.panels import OWN, STEPS, Panels, looks
from mlbench.report.wording import count, heading, listed, subject, under
from mlbench.stats.analysis import Analysis
from mlbench.store.records import Sweep


def ablation(results: AnalysedRun, analysis: Analysis) -> Iterator[Drawing]:
    """Per full method: how much each of its ablations changes the metric on each dataset."""
    values, columns = analysis.scores.values, analysis.columns
    unswept = {
        j: method for j, method in enumerate(results.manifest.methods) if j in columns and not method.sweep
    }
    named = {method.name: j for j, method in reversed(unswept.items()) if not method.ablation_of}
    for name, full in (named | {method.label: j for j, method in unswept.items()}).items():
        variants = [j for j, method in unswept.items() if method.ablation_of == name]
        changes = values[:, variants] - values[:, [full]]
        if not np.isnan(changes).all():
            shown = unswept[full].label
            stem = f"ablation {results.labels.get(shown, shown)} {analysis.metric} {analysis.noise}"
            yield _bars(stem, analysis, shown, [unswept[j].label for j in variants], changes)


def _bars(stem: str, analysis: Analysis, full: str, variants: list[str], changes: Array) -> Drawing:
    pairs = np.ma.masked_invalid(changes)
    mean, error = pairs.mean(axis=2).filled(np.nan), pairs.std(axis=2, ddof=1).filled(0)
    names = [multiline(name, 22) for name in analysis.scores.datasets]
    inks = [look["color"] for look in looks(variants).values()]
    keys = [{"color": ink, "linewidth": 5, "solid_capstyle": "butt"} for ink in inks]
    wanted = min(3.5 * len(variants) + 4, 420 / len(names))  # many datasets must still fit a page
    pitch = max(wanted, max(map(depth, names)) + 1, 50 / len(names))
    figure = Panels(
        stem,
        f"Ablations of {full}: {subject(analysis)}. Each bar is the ablation's mean minus that of {full}"
        + (", with the standard deviation of that difference over the splits." if error.any() else "."),
        [""],
        dict(zip(variants, keys, strict=True)),
        high=30 + len(names) * pitch,
    )
    figure.series = []  # bars do not hide each other
    (plot,), thickness = figure.plots, 0.7 / len(variants)
    i, j = np.nonzero(~np.isnan(mean))
    x, spread, y = mean[i, j], error[i, j], i + (j - (len(variants) - 1) / 2) * thickness
    low, high = y - thickness / 2, y + thickness / 2
    corners = np.transpose([[0 * x, low], [x, low], [x, high], [0 * x, high]], (2, 0, 1))
    whiskers = np.transpose([[x - spread, y], [x + spread, y]], (2, 0, 1))
    beside = plot.get_yaxis_transform()
    rules = [[(0, row - 0.5), (1, row - 0.5)] for row in range(1, len(names))]
    plot.add_collection(
        LineCollection(rules, colors="#dddddd", linewidths=0.4, transform=beside), autolim=False
    )
    plot.add_collection(PolyCollection(list(corners), facecolors=[inks[n] for n in j], linewidths=0))
    plot.add_collection(LineCollection(list(whiskers), colors=INK, linewidths=0.5))
    plot.axvline(0, color=INK, linewidth=0.6)
    plot.autoscale_view()
    plot.set_ylim(len(names) - 0.5, -0.5)
    plot.yaxis.set_visible(False)
    plot.spines["left"].set_visible(False)
    plot.xaxis.set_major_locator(MaxNLocator(5, steps=STEPS))
    for row, name in enumerate(names):  # plain text takes a fraction of the time of ticks
        plot.text(0, row, f"{literal(name)} ", ha="right", transform=beside, **CENTRED)
    figure.label(
        plot,
        f"Change in {analysis.metric_name} ({'left' if analysis.higher_is_better else 'right'} is worse)",
        "",
    )
    return figure


def heat_maps(results: AnalysedRun, analysis: Analysis) -> Iterator[Drawing]:
    """Per method whose sweep crosses two parameters: the mean over the datasets that have every point."""
    sweeps: dict[tuple[str, str, str], dict[int, Sweep]] = defaultdict(dict)
    for column, method in enumerate(results.manifest.methods):
        if (sweep := method.sweep) and sweep.second_parameter:
            sweeps[sweep.of, sweep.parameter, sweep.second_parameter][column] = sweep
    for (name, first, second), points in sweeps.items():
        points = {column: sweep for column, sweep in points.items() if column in analysis.columns}
        means, datasets = analysis.scores.mean[:, list(points)], np.array(analysis.scores.datasets)
        whole = ~np.isnan(means).any(axis=1)
        if not points or not whole.any():
            continue
        ys, xs = _steps([s.value for s in points.values()]), _steps([s.second_value for s in points.values()])
        grid = np.full((len(ys), len(xs)), np.nan)
        for sweep, mean in zip(points.values(), means[whole].mean(axis=0), strict=True):
            grid[ys.index(_step(sweep.value)), xs.index(_step(sweep.second_value))] = mean
        lacking = "" if whole.all() else f", without {listed(datasets[~whole])} for lack of results"
        figure = Panels(
            f"heat-map {results.labels.get(name, name)} {analysis.metric} {analysis.noise}",
            f"Sensitivity of {name} to {first} and {second}: {subject(analysis)}. Means over "
            f"{count(whole.sum(), 'dataset')}{lacking}; the best is outlined.",
            [""],
            {},
            high=max(150, 11 * len(ys) + 50),
        )
        _heat_map(figure, grid, xs, ys, analysis)
        figure.label(figure.plots[0], second, first)
        yield figure


def _step(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _steps(values: list[Any]) -> list[str]:
    numeric = all(type(value) in (int, float) for value in values)
    return list(dict.fromkeys(map(_step, sorted(values) if numeric else values)))


def _heat_map(figure: Panels, grid: Array, xs: list[str], ys: list[str], analysis: Analysis) -> None:
    """Darker is better. The numbers are written in where they fit."""
    (plot,), room, gains = figure.plots, 145 / len(xs), analysis.scores.sign * grid
    colours = "Blues" if analysis.higher_is_better else "Blues_r"
    mesh = plot.pcolormesh(np.arange(len(xs)), np.arange(len(ys)), grid, cmap=colours)
    bar = figure.colorbar(
        mesh, label=literal(multiline(heading(analysis), 30)), ticks=MaxNLocator(5, steps=STEPS)
    )
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    plot.set_xticks(
        range(len(xs)), [literal(multiline(x, 14)) for x in xs], rotation=90 * (widest(xs) > room - 2)
    )
    plot.set_yticks(range(len(ys)), [literal(multiline(y, 14)) for y in ys])
    texts = {
        (y, x): f"{mean:{score_format(analysis)}}"
        for (y, x), mean in np.ndenumerate(grid)
        if not np.isnan(mean)
    }
    middle = (np.nanmin(gains) + np.nanmax(gains)) / 2
    for (y, x), text in texts.items() if widest(texts.values()) < room - 1 else ():
        plot.text(x, y, text, ha="center", color="white" if gains[y, x] > middle else INK, **CENTRED)
    row, column = divmod(int(np.nanargmax(gains)), len(xs))
    plot.add_patch(
        Rectangle(
            (column - 0.5, row - 0.5), 1, 1, fill=False, color=OWN, linewidth=1.5, clip_on=False, zorder=3
        )
    )


def accuracy_against_time(times: Analysis, analyses: Sequence[Analysis]) -> Iterator[Drawing]:
    """Each method's average rank over all metrics against the geometric mean of its fit times."""
    ranked = [each for each in analyses if set(times.methods) <= each.average_ranks.keys()]
    if not ranked or not times.rank_gaps:
        return
    seconds = times.scores.mean[np.ix_(times.rows, times.columns)]
    x = np.exp(np.log(np.maximum(seconds, 1e-6)).mean(axis=0))
    y = np.mean([[each.average_ranks[method] for method in times.methods] for each in ranked], axis=0)
    order, k = np.argsort(y, kind="stable"), max(len(each.methods) for each in ranked)
    names = [multiline(times.methods[j], 24) for j in order]
    depths = np.array([depth(name) - 0.5 for name in names])
    absent = [method for method in ranked[0].methods if method not in times.methods]
    untimed = f" Left out for lack of comparable times: {listed(absent)}." if absent else ""
    figure = Panels(
        f"time {times.noise}",
        f"Accuracy against time{under(times.noise_name)}: the average rank in "
        f"{f'{len(ranked)} metrics' if ranked[1:] else ranked[0].metric_name} against the geometric mean "
        f"of the fit time on {count(len(times.datasets), 'dataset')}. Top left is best.{untimed}",
        [""],
        {},
        high=30 + max(110, depths.sum()),
    )
    (plot,), left, right = figure.plots, x.min() / 1.5, x.max() * 1.5
    plot.set(xscale="log", xlim=(left, right), ylim=(k + 0.5, 0.5))
    plot.xaxis.set_major_locator(LogLocator(subs=(1, 3) if right < 100 * left else (1,), numticks=5))
    plot.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    plot.xaxis.set_minor_locator(NullLocator())
    plot.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=STEPS))
    # The names stand in rank order beside the plot, each with its marker, so they never overlap.
    places = 0.5 + k * (depths.cumsum() - depths / 2) / depths.sum()
    figure.series = times.methods
    styles = looks(times.methods, times.display.own, times.named_control)
    for j, place, name in zip(order, places, names, strict=True):
        method = times.methods[j]
        marker = {
            "marker": styles[method]["marker"],
            "markeredgewidth": 0,
            "markerfacecolor": styles[method]["color"],
        }
        line = plot.plot(
            [x[j], right * (right / left) ** 0.08],
            [y[j], place],
            color=FAINT,
            linewidth=0.3,
            markersize=5,
            clip_on=False,
            **marker,
        )
        text = plot.annotate(
            literal(name), (1.08, place), (6, 0), plot.get_yaxis_transform(), "offset points", **CENTRED
        )
        figure.mark(method, *line, text)
    figure.label(plot, "Fit time in seconds", "Average rank")
    yield figure
