import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from mlbench.numerics.interior_point import Rows, minimise_hinge


@pytest.mark.parametrize("dtype", [np.float32, np.float64])  # float32 alone cannot reach this tolerance
def test_equals_liblinear_on_each_subset(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 6))
    signs, used = np.sign(X[:, 0] + rng.normal(size=120)), rng.random((3, 120)) < 0.8
    W = minimise_hinge(Rows((X * signs[:, None]).astype(dtype)), 2 * np.eye(6), used, 1e-11)
    oracle = LinearSVC(loss="hinge", C=0.5, fit_intercept=False, tol=1e-9, max_iter=10**6, random_state=0)
    np.testing.assert_allclose(W, [oracle.fit(X[rows], signs[rows]).coef_[0] for rows in used], atol=1e-5)


@pytest.mark.parametrize("densities", [(0, 0.1), (0, 1), (1, 1)], ids=["short", "mixed", "long"])
def test_the_gram_matrix_of_sparse_rows(densities):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(50, 40)) * (rng.random((50, 40)) < np.linspace(*densities, 50)[:, None])
    weights, penalty = rng.random(50), np.eye(40) + 1
    (G,) = Rows(sparse.csr_array(Z)).grams(weights[None], penalty)
    np.testing.assert_allclose(np.tril(G), np.tril(Z.T * weights @ Z + penalty), atol=1e-12)
