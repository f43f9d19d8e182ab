import numpy as np
import pytest

from mlbench.numerics.cholesky import Cholesky


@pytest.mark.parametrize("n", [1, 256, 600])
@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_solves_equal_numpy_and_read_only_the_upper_triangle(n, dtype, atol):
    X, B = np.random.default_rng(0).normal(size=(2, n, 5))
    A, before = X @ X.T + np.eye(n), B.copy()
    solution = Cholesky(np.triu(A).astype(dtype)).solve(B)
    assert solution.dtype == dtype
    np.testing.assert_allclose(solution, np.linalg.solve(A, before), atol=atol)
    np.testing.assert_array_equal(B, before)
