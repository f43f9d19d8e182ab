"""A small problem with holes, and a check that shared stages change nothing."""

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.base import clone


def problem(n=90, d=25, q=6, lost_features=0.0, lost_labels=0.0):
    """X, Y and 20 clean rows to score."""
    rng = np.random.default_rng(0)
    X = rng.random((n + 20, d))
    Y = ((X[:n] - 0.5) @ rng.normal(size=(d, q)) + rng.normal(size=(n, q)) > 0.5).astype(float)
    X[:n][rng.random((n, d)) < lost_features] = np.nan
    Y[:, 1:][rng.random((n, q - 1)) < lost_labels] = np.nan  # the first label keeps every row labelled
    return X[:n], Y, X[n:]


def assert_candidates_equal_plain_fits(method, candidates, X, Y, X_test):
    plain = [clone(method).set_params(**params).fit(X, Y).decision_function(X_test) for params in candidates]
    assert len({scores.tobytes() for scores in plain}) == len(candidates), "each candidate should matter"
    for step in (1, -1):
        models = list(method.fit_candidates(X, Y, candidates[::step]))
        assert_array_equal([model.decision_function(X_test) for model in models], plain[::step])
