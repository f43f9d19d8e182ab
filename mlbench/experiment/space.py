"""The settings that a search may try, how many it tries, and which come next."""

import itertools
import math
import random
import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mlbench.params import Continuum, searchable

Point = tuple[int, ...]  # for each parameter, in alphabetical order, the index of its value

LEVELS = 200  # the values that stand for a range
RANGE_SIZE = 6  # in the size of a space, a range counts as a list of this many values
SMALL, FOR_SMALL = 20, 10  # a race tries up to 10 settings in a space of up to 20,
PER_DOUBLING = 3  # and this many more for each doubling of that size
SPREAD = 0.5  # the share of the settings that are spread over the space before any is judged
STEP = 0.2  # the standard deviation of a step, as a share of each axis
MOVING = 2  # a step changes about this many parameters
MISSES = 50  # after so many steps that lead to nothing new, a point is drawn from anywhere


def _order(value: Any) -> tuple[float, str]:
    """Numbers by size, then all else by how it prints."""
    if isinstance(value, Real) and not math.isnan(value):
        return float(value), ""
    return math.inf, re.sub(r" at 0x\w+", "", repr(value))


class Axis(NamedTuple):
    """One parameter's values in order, laid along a line from 0 to 1."""

    values: list[Any]
    widths: list[int]  # the relative length of each value's stretch; 0 for a default that is not offered
    default: int  # its index

    def index_at(self, place: float) -> int:
        ends = np.cumsum(self.widths)
        return int(np.searchsorted(ends, np.clip(place * ends[-1], 0, ends[-1] - 0.5), side="right"))

    def place_of(self, index: int) -> float:
        return (sum(self.widths[:index]) + self.widths[index] / 2) / sum(self.widths)


def _axis(given: Any, default: Any) -> Axis:
    if isinstance(given, Continuum):
        levels = [given.at(level / (LEVELS - 1)) for level in range(LEVELS)]
        pairs = [(value, len(list(repeats))) for value, repeats in itertools.groupby(levels)]
    else:
        pairs = [(value, 1) for value in given]
    if default not in [value for value, _ in pairs]:
        pairs.append((default, 0))
    values, widths = map(list, zip(*sorted(pairs, key=lambda pair: _order(pair[0])), strict=True))
    return Axis(values, widths, values.index(default))


def plain_space(
    grid: Mapping[str, Any], defaults: Mapping[str, Any], budget: int | None, races: bool = True
) -> tuple[dict[str, Sequence[Any]], int]:
    """The arguments of a `Space`. Without a budget, the number of settings follows the size of the space."""
    grid = {name: searchable(values) for name, values in grid.items()}
    axes = {name: _axis(values, defaults[name]) for name, values in grid.items()}
    if budget is None:
        size = math.prod(
            min(len(axes[name].values), RANGE_SIZE)
            if isinstance(values, Continuum)
            else len(axes[name].values)
            for name, values in grid.items()
        )
        effort = FOR_SMALL + math.ceil(PER_DOUBLING * math.log2(max(size / SMALL, 1)))
        budget = min(size, effort if races else max(effort, SMALL))
    return {name: tuple(axis) for name, axis in axes.items()}, min(budget, _count(axes.values()))


def _count(axes: Collection[Axis]) -> int:
    """Of all combinations, and the defaults if they are none of them."""
    combinations = math.prod(int(np.count_nonzero(axis.widths)) for axis in axes)
    return combinations + any(not axis.widths[axis.default] for axis in axes)


class Space:
    """Proposes `budget` points: first all over the space, then around the best so far."""

    def __init__(self, axes: Mapping[str, Sequence[Any]], budget: int) -> None:
        self.names, self.budget = list(axes), budget
        self.axes = {name: Axis(*axes[name]) for name in sorted(axes)}
        self.default = tuple(axis.default for axis in self.axes.values())

    def setting(self, point: Point) -> dict[str, Any]:
        indices = dict(zip(self.axes, point, strict=True))
        return {name: self.axes[name].values[indices[name]] for name in self.names}

    def in_written_order(self, points: Collection[Point]) -> list[Point]:
        """The parameter that was written first changes least often, which lets fits share the most work."""
        columns = [list(self.axes).index(name) for name in self.names]
        return sorted(points, key=lambda point: [point[column] for column in columns])

    def first_points(self, rng: random.Random) -> list[Point]:
        """The defaults, and all other points if the budget allows, or else a Latin hypercube."""
        if self.budget >= _count(self.axes.values()):
            points = itertools.product(*(np.flatnonzero(axis.widths).tolist() for axis in self.axes.values()))
            return list(dict.fromkeys([self.default, *points]))
        n = min(math.ceil(SPREAD * self.budget), self.budget - 1)
        columns = [[(part + rng.random()) / n for part in rng.sample(range(n), n)] for _ in self.axes]
        return list(dict.fromkeys([self.default, *map(self._point_at, zip(*columns, strict=True))]))

    def next_points(self, leader: Point | None, tried: Collection[Point], rng: random.Random) -> list[Point]:
        """A random step from the leader and the opposite step, as far as these are new and in the budget."""
        new: list[Point] = []
        for attempt in itertools.count():
            if leader is None or attempt >= MISSES:
                places = [np.array([rng.random() for _ in self.axes])]
            else:
                start = np.array([*map(Axis.place_of, self.axes.values(), leader)])
                step = np.array(
                    [rng.gauss(0, STEP) * (rng.random() < MOVING / len(start)) for _ in self.axes]
                )
                places = [start + step, start - step]
            new += [point for point in map(self._point_at, places) if point not in tried and point not in new]
            if len(new) >= (wanted := min(2, self.budget - len(tried))):
                break
        return new[:wanted]

    def _point_at(self, places: Any) -> Point:
        return tuple(map(Axis.index_at, self.axes.values(), places))
