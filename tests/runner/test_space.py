import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlbench.experiment.space import Space, plain_space
from mlbench.params import Range


def proposed(grid, defaults, budget, seed=0):
    """All settings, if the latest is always the leader."""
    space, rng = Space(*plain_space(grid, defaults, budget)), random.Random(seed)
    points = space.first_points(rng)
    while len(points) < space.budget:
        points += space.next_points(points[-1], points, rng)
    return list(map(space.setting, points))


@given(st.lists(st.integers(1, 5), max_size=4), st.integers(1, 40), st.integers(0, 6), st.integers(0, 99))
def test_settings_fill_the_budget_once_each_and_start_at_the_defaults(sizes, budget, default, seed):
    grid = {f"p{i}": list(range(size)) for i, size in enumerate(sizes)}
    points = [tuple(each.values()) for each in proposed(grid, dict.fromkeys(grid, default), budget, seed)]
    possible = {*itertools.product(*grid.values()), points[0]}
    assert points[0] == (default,) * len(sizes)
    assert len(set(points)) == len(points) == min(budget, len(possible)) and set(points) <= possible


@given(st.permutations([0.1, 1, 30.0, None, "auto", (2, 3)]), st.permutations("abc"), st.integers(0, 99))
def test_the_order_of_values_and_names_changes_no_proposal(values, names, seed):
    defaults, plain = dict.fromkeys("abc", 2), dict.fromkeys("abc", (0.1, 1, 30.0, None, "auto", (2, 3)))
    assert proposed(dict.fromkeys(names, values), defaults, 12, seed) == proposed(plain, defaults, 12, seed)


@pytest.mark.parametrize(
    ("grid", "settings"),
    [
        ({}, 1),
        ({"a": range(4), "b": range(5)}, 10),
        ({"a": range(9)}, 9),
        ({"a": range(40)}, 13),
        ({"a": Range(0.0, 5.0)}, 6),
        ({"a": Range(0, 2)}, 3),
        (dict.fromkeys("abc", range(4)) | {"d": range(20)}, 28),  # six doublings
        (dict.fromkeys("abcde", Range(0.0, 1.0)), 36),
    ],
)
def test_without_a_budget_the_effort_follows_the_size_of_the_space(grid, settings):
    assert len(proposed(grid, dict.fromkeys(grid, 1), None)) == settings


@given(st.integers(0, 99), st.sampled_from([Range(0.001, 10.0, log=True), stats.loguniform(0.001, 10)]))
def test_the_first_settings_cover_each_decade_of_a_logarithmic_range(seed, values):
    default, *others = (each["a"] for each in proposed({"a": values}, {"a": 20.0}, 24, seed))
    assert default == 20 and all(0.001 <= value <= 10 for value in others)
    assert np.histogram(np.log10(others[:12]), range(-3, 2))[0].min() >= 2


@pytest.mark.parametrize("values", [Range(1, 4), Range(1, 4, log=True), stats.randint(1, 5)])
def test_whole_numbers_stay_whole(values):
    assert sorted(repr(each["a"]) for each in proposed({"a": values}, {"a": 2}, 20)) == list("1234")
