"""The rough settings of the classical methods judge about as an exact fit does, in any order."""

import numpy as np
import pytest

from mlbench import create_method
from tests.methods.partial_cases import candidates

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = candidates(n=400)
NAMES = [
    *("mswl", "pml-lrs", "pml-ni", "pml-ma", "pml-lenfn"),
    *("rglc", "glocal", "hnoml", "mltsvm", "random-forest", "extra-trees"),
]


@pytest.mark.parametrize("name", NAMES)
def test_a_rough_fit_scores_about_as_well_as_an_exact_one(name):
    method = create_method(name)
    exact, rough = (
        create_method(name, **params).fit(X[:200], Y[:200]).score(X[200:], Y[200:])
        for params in ({}, method.rough)
    )
    assert abs(rough - exact) < 0.015


@pytest.mark.parametrize("name", [*NAMES, "cs2pml", "cs2pml-n", "cs2pml-d", "llsf"])
def test_a_rough_fit_does_not_depend_on_the_candidates_before_it(name):
    method = create_method(name)
    grid = [method.rough | {key: values[i] for key, values in method.search_space.items()} for i in (0, -1)]
    after, alone = (list(method.fit_candidates(X[:80], Y[:80], part))[-1] for part in (grid, grid[1:]))
    assert np.array_equal(after.decision_function(X), alone.decision_function(X))
