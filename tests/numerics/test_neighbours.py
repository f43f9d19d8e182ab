import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from mlbench.numerics.neighbours import (
    heat_graph,
    inner_products,
    laplacian,
    nearest_neighbours,
    neighbour_graph,
    squared_distances,
)


def by_sorting(X, k, queries=None):
    D = cdist(X if queries is None else queries, X, "sqeuclidean")
    if queries is None:
        np.fill_diagonal(D, np.inf)
    order = D.argsort(axis=1, kind="stable")[:, : min(k, len(X) - (queries is None))]
    return order, np.take_along_axis(D, order, axis=1)


@given(
    n=st.integers(1, 150),
    k=st.integers(0, 12),
    density=st.sampled_from([0, 0.05, 0.5]),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
    leave_out=st.booleans(),
)
def test_equals_a_stable_sort_of_all_distances(n, k, density, form, leave_out):
    rng = np.random.default_rng(n)
    X, queries = (rng.binomial(2, density, (rows, 8)).astype(float) for rows in (n, 7))
    found = nearest_neighbours(form(X), k, None if leave_out else form(queries))
    np.testing.assert_array_equal(found, by_sorting(X, k, None if leave_out else queries))


@pytest.mark.parametrize("scale, offset", [(1 / 7, 0), (1e-9 / 3, 0), (1e9 / 3, 0), (1, 1e9)])
def test_ties_survive_rounding_over_several_blocks(scale, offset):
    X = np.random.default_rng(0).integers(0, 4, (700, 5))
    expected, distances = by_sorting(X, 10)
    found = nearest_neighbours(X * scale + offset, 10)
    np.testing.assert_array_equal(found[0], expected)
    np.testing.assert_allclose(found[1], distances * scale**2)


def test_real_values():
    X = np.random.default_rng(0).normal(size=(600, 20))
    np.testing.assert_allclose(nearest_neighbours(X[50:], 5, X[:50]), by_sorting(X[50:], 5, X[:50]))


@pytest.mark.parametrize("density", [0.002, 0.3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_products_and_distances(density, dtype):
    A, B = (
        sparse.random_array((n, 9000), density=density, rng=n, format="csr", dtype=dtype) for n in (9, 40)
    )
    np.testing.assert_allclose(inner_products(A, B), A.toarray() @ B.toarray().T, rtol=1e-4)
    D = squared_distances(A, B)
    assert D.dtype == dtype
    np.testing.assert_allclose(D, cdist(A.toarray(), B.toarray(), "sqeuclidean"), rtol=1e-4)


def test_graphs_of_three_points():
    near, far = np.exp(-1 / 2), np.exp(-4 / 2)  # the squared neighbour distances are 1, 1 and 4
    weights = heat_graph(np.array([[0.0], [1], [3]]), 1)
    np.testing.assert_allclose(weights.toarray(), [[0, near, 0], [near, 0, far], [0, far, 0]])
    np.testing.assert_allclose(laplacian(weights).toarray()[1], [-near, near + far, -far])
    assert neighbour_graph(np.array([[2], [0]]), 3.0, 3).toarray().tolist() == [[0, 0, 3], [3, 0, 0]]
