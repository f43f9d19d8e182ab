import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from mlbench.numerics.least_squares import LeastSquares, solve_shifted


@pytest.mark.parametrize("shape", [(60, 20), (20, 60)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("centre", [False, True])
def test_equals_scikit_learns_weighted_ridge(shape, form, centre):
    rng = np.random.default_rng(0)
    X = rng.random(shape) * (rng.random(shape) < 0.04)
    T, weights, penalty = rng.random((shape[0], 3)), rng.random(shape[0]), 0.1 + rng.random(shape[1])
    ridge = Ridge(fit_intercept=centre).fit(X / np.sqrt(penalty), T, weights)
    W = LeastSquares(form(X), weights, centre).solve(T, penalty)
    np.testing.assert_allclose(W.T, ridge.coef_ / np.sqrt(penalty), atol=1e-12)


def test_a_shift_lost_to_rounding_gives_the_shortest_solution():
    np.testing.assert_allclose(solve_shifted(np.ones((2, 2)), 1e-30, np.ones((2, 1))), 0.5)
