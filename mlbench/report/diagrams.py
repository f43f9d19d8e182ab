"""Critical-difference diagrams (Demšar 2006)."""

from itertools import accumulate

from matplotlib.collections import LineCollection
from matplotlib.transforms import Affine2D

from mlbench.report.drawing import (
    ACCENT,
    BLUE,
    COLUMN,
    FAINT,
    INK,
    PAGE,
    Drawing,
    depth,
    multiline,
    style,
    widest,
)
from mlbench.report.wording import omissions, scope, unclaimed
from mlbench.stats.analysis import Analysis

MARGIN, AXIS_Y, BAR_STEP, ELBOW = 2, 33, 3.5, 4
NAME_SHARE = 0.29  # of the width, which leaves the axis a third of it or more
MOST_IN_COLUMN = 16  # more methods take the width of the page


def _folded(name: str, room: float) -> str:
    return next(text for n in range(32, 0, -1) if widest([text := multiline(name, n)]) <= room)


class _Diagram(Drawing):
    """A rank axis with the better half of the methods named to its left and the rest to its right."""

    def __init__(self, kind: str, caption: str, analysis: Analysis, bars: int) -> None:
        self.ranks, self.k, self.own = analysis.average_ranks, len(analysis.methods), analysis.display.own
        width = COLUMN if self.k <= MOST_IN_COLUMN else PAGE
        labels = {
            method: _folded(f"{method} ({rank:.2f})", NAME_SHARE * width)
            for method, rank in self.ranks.items()
        }
        names, half = list(labels), (self.k + 1) // 2
        sides = names[:half], names[half:][::-1]
        top = AXIS_Y + 8 + BAR_STEP * bars
        tops = [list(accumulate((depth(labels[name]) for name in side), initial=top)) for side in sides]
        left, right = (MARGIN + widest(labels[name] for name in side) + 3 for side in sides)
        self.ends = left, width - right  # of the lines that lead to the names
        self.left, self.length = self._axis(left + ELBOW, width - right - ELBOW, width)
        self.places = {
            name: (number, (ys[i] + ys[i + 1]) / 2, labels[name])
            for number, (side, ys) in enumerate(zip(sides, tops, strict=True))
            for i, name in enumerate(side)
        }
        self.strokes: list[tuple[list[tuple[float, float]], float, str]] = []
        super().__init__(
            f"{kind} {analysis.metric} {analysis.noise}",
            " ".join([f"{kind} diagram: {scope(analysis)}.", caption, *omissions(analysis)]),
            width,
            max(ys[-1] for ys in tops) + MARGIN,
        )

    def _axis(self, low: float, high: float, width: float) -> tuple[float, float]:
        """The start and length of the longest axis on which all methods lie between `low` and `high`."""
        first, last = ((end(self.ranks.values()) - 1) / (self.k - 1) for end in (min, max))
        start, stop = MARGIN + 8, width - MARGIN - 8
        limits = [
            (stop - start, 1),
            (high - low, last - first),
            (stop - low, 1 - first),
            (high - start, last),
        ]
        length = min(room / share for room, share in limits if share > 0)
        return (max(start, low - first * length) + min(stop - length, high - last * length)) / 2, length

    def x(self, rank: float) -> float:
        return self.left + self.length * (min(max(rank, 1), self.k) - 1) / (self.k - 1)

    def span(self, low: float, high: float, y: float, width: float, colour: str, overhang: float = 0) -> None:
        self.strokes.append(([(self.x(low) - overhang, y), (self.x(high) + overhang, y)], width, colour))

    def tick(self, rank: float, top: float, bottom: float, colour: str = INK) -> None:
        self.strokes.append(([(self.x(rank), top), (self.x(rank), bottom)], 0.7, colour))

    def ruler(self, low: float, high: float, text: str) -> None:
        """A labelled interval above the axis, with no end mark where the axis cuts it short."""
        self.span(low, high, 14, 0.9, INK)
        for end in (low, high):
            if 1 <= end <= self.k:
                self.tick(end, 12, 16)
        half = widest([text]) / 2 + MARGIN
        self.write(
            min(max((self.x(low) + self.x(high)) / 2, half), self.width - half), 6.5, text, ha="center"
        )

    def finish(self, colours: dict[str, str]) -> Drawing:
        """Draw the axis and the methods, and over them the strokes collected so far."""
        on_top, self.strokes = self.strokes, []
        self.span(1, self.k, AXIS_Y, 0.7, INK)
        step = next(n for n in (1, 2, 5, 10, 20, 50, 100) if n * self.length >= 12 * (self.k - 1) or n == 100)
        for rank in range(1, self.k + 1):
            numbered = rank == 1 or (rank % 2 == 1 if step == 2 else rank % step == 0)
            self.tick(rank, AXIS_Y - (4 if numbered else 2), AXIS_Y)
            if numbered:
                self.write(self.x(rank), AXIS_Y - 9, str(rank), ha="center")
        for method, (side, y, label) in self.places.items():
            x, colour = self.x(self.ranks[method]), ACCENT if method in self.own else colours.get(method, INK)
            end = self.ends[side]
            self.strokes.append(([(x, AXIS_Y), (x, y), (end, y)], 1.3 if method in self.own else 0.5, colour))
            self.write(end + (3 if side else -3), y, label, ha="left" if side else "right", color=colour)
        lines, widths, inks = zip(*self.strokes, *on_top, strict=True)
        downward = Affine2D().scale(1 / 72, -1 / 72).translate(0, self.height / 72) + self.dpi_scale_trans
        self.add_artist(LineCollection(lines, linewidths=widths, colors=inks, transform=downward))
        return self


def _label(analysis: Analysis, difference: float) -> str:
    return f"CD = {difference:.2f}{'' if analysis.rejected else ' (Friedman does not reject)'}"


def nemenyi(analysis: Analysis, difference: float) -> Drawing:
    ranks, bars = analysis.average_ranks, []
    ends: list[float] = []  # of the last bar on each level
    for group in analysis.nemenyi_groups:
        low, high = ranks[group[0]], ranks[group[-1]]
        level = next((i for i, end in enumerate(ends) if low - end > 0.05 * len(ranks)), len(ends))
        ends[level : level + 1] = [high]
        bars.append((low, high, level))
    caption = (
        f"Average ranks; a bar joins methods that do not differ significantly at α = {analysis.alpha:g}."
    )
    diagram = _Diagram("Nemenyi", caption + unclaimed(analysis), analysis, len(ends))
    diagram.ruler(1, 1 + difference, _label(analysis, difference))
    for low, high, level in bars:
        diagram.span(low, high, AXIS_Y + 6 + BAR_STEP * level, 2.2, BLUE, overhang=2)
    return diagram.finish({})


def bonferroni_dunn(analysis: Analysis, difference: float) -> Drawing:
    control = analysis.control or ""
    after = "" if control == analysis.named_control else " (chosen after the fact)"
    beyond = (
        f" Methods beyond it differ significantly at α = {analysis.alpha:g}." if analysis.rejected else ""
    )
    caption = f"Average ranks; the bar spans one CD on each side of the control, {control}{after}.{beyond}"
    diagram = _Diagram("Bonferroni-Dunn", caption + unclaimed(analysis), analysis, 1)
    centre = analysis.average_ranks[control]
    start = centre if centre <= (diagram.k + 1) / 2 else centre - difference
    diagram.ruler(start, start + difference, _label(analysis, difference))
    diagram.span(
        centre - difference, centre + difference, AXIS_Y + 6, 2.2, BLUE if analysis.rejected else FAINT
    )
    return diagram.finish({control: BLUE})


def diagrams(analysis: Analysis) -> list[Drawing]:
    """None for two methods, whose average ranks say it all."""
    if analysis.cd_nemenyi is None or analysis.cd_bonferroni_dunn is None or len(analysis.methods) < 3:
        return []
    with style():
        return [
            nemenyi(analysis, analysis.cd_nemenyi),
            bonferroni_dunn(analysis, analysis.cd_bonferroni_dunn),
        ]
