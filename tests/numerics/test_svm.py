import numpy as np
import pytest
from sklearn.svm import SVC

from mlbench.numerics.svm import fit_svm


@pytest.mark.parametrize("seed", range(4))
def test_a_subset_of_the_gram_matrix_gives_the_svc_of_those_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 5))
    signs = np.sign(X[:, 0] + rng.normal(size=80)) * (rng.random(80) < 0.6)
    used = signs != 0
    support, coefficients, intercept = fit_svm(X @ X.T, signs, C=0.5, tol=1e-8)
    expected = SVC(kernel="linear", C=0.5, tol=1e-8).fit(X[used], signs[used])
    np.testing.assert_allclose(coefficients @ X[support], expected.coef_[0], atol=1e-4)
    assert intercept == pytest.approx(expected.intercept_[0], abs=1e-4)


@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_without_both_classes_the_decision_is_constant(sign):
    support, coefficients, intercept = fit_svm(np.eye(3), np.array([sign, 0, sign]))
    assert (len(support), len(coefficients), intercept) == (0, 0, sign)
