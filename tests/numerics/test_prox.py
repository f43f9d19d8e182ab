import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mlbench.numerics.prox import shrink_singular_values


@given(st.integers(2, 200), st.integers(2, 30), st.sampled_from([1e-3, 0.1, 3]), st.sampled_from([0, 10]))
def test_float32_shrinkage_equals_that_of_a_float64_svd(n, q, t, level):
    A = (np.random.default_rng(0).normal(size=(n, q)) * 0.7 ** np.arange(q) + level).astype(np.float32)
    U, values, Vt = np.linalg.svd(A.astype(float), full_matrices=False)
    values = (values - t).clip(0)
    shrunk, nuclear = shrink_singular_values(A, t)
    assert shrunk.dtype == np.float32
    np.testing.assert_allclose(shrunk, U * values @ Vt, atol=1e-4)
    np.testing.assert_allclose(nuclear, values.sum(), rtol=1e-4, atol=1e-4)
