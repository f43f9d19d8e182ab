import numpy as np
import pytest
from sklearn.svm import LinearSVC

from mlbench.numerics.interior_point import minimise_hinge


@pytest.mark.parametrize("dtype", [np.float32, np.float64])  # float32 alone cannot reach this tolerance
def test_equals_liblinear_on_each_subset(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 6))
    signs, used = np.sign(X[:, 0] + rng.normal(size=120)), rng.random((3, 120)) < 0.8
    W = minimise_hinge((X * signs[:, None]).astype(dtype), np.full(6, 2.0), used, 1e-11)
    oracle = LinearSVC(loss="hinge", C=0.5, fit_intercept=False, tol=1e-9, max_iter=10**6, random_state=0)
    np.testing.assert_allclose(W, [oracle.fit(X[rows], signs[rows]).coef_[0] for rows in used], atol=1e-5)
