"""Small problems with candidate labels, for the tests of the partial-label baselines."""

import numpy as np


def candidates(n=60, d=12, q=5, unlabeled=0, seed=0):
    """X and Y; each labelled row has a candidate and a non-candidate, and the last `unlabeled` have none."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    ranks = np.argsort((X - 0.5) @ rng.normal(size=(d, q)), axis=1).argsort(axis=1)
    Y = ((ranks == q - 1) | ((ranks > 0) & (rng.random((n, q)) < 0.3))).astype(float)
    Y[n - unlabeled :] = np.nan
    return X, Y


def assert_shared_fits_equal_plain_ones(method, X, Y, grid):
    fitted = list(method().fit_candidates(X, Y, grid))
    for params, model in zip(grid, fitted, strict=True):
        plain = method(**params).fit(X, Y)
        np.testing.assert_allclose(model.decision_function(X), plain.decision_function(X), atol=1e-12)
