import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from mlbench.numerics.clustering import KMeans, cluster_means


@pytest.mark.parametrize("runs", [1, 100])
@pytest.mark.parametrize("density, form", [(1, lambda X: X + 1e6), (0.08, sparse.csr_array)])
def test_every_row_ends_nearest_to_its_own_mean(runs, density, form):
    rng = np.random.RandomState(0)
    X, rows = rng.rand(400, 30) * (rng.rand(400, 30) < density), np.arange(0, 400, 2)
    labels = KMeans(form(X), runs).cluster(rows, 7, rng)
    means = np.array([X[rows][labels == j].mean(axis=0) for j in range(7)])
    np.testing.assert_array_equal(cdist(X[rows], means).argmin(axis=1), labels)
    np.testing.assert_allclose(cluster_means(X[rows], labels, 7), means)


@pytest.mark.parametrize("runs", [1, 100])
@pytest.mark.parametrize("distinct", [1, 3, 5])
def test_copies_leave_no_cluster_empty_or_mixed(runs, distinct):
    kinds = np.arange(30) % distinct
    labels = KMeans(np.eye(5)[kinds], runs).cluster(np.arange(30), 5, np.random.RandomState(0))
    assert [len(set(kinds[labels == j])) for j in range(5)] == [1] * 5
