"""k-means on inner products, for methods that cluster many subsets of one X."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from mlbench.arrays import Array, Matrix, compact, dense
from mlbench.numerics.least_squares import gram
from mlbench.numerics.neighbours import inner_products

_MAX_GRAM_ROWS = 10_000
_MAX_STEPS = 100


class KMeans:
    """Clusters subsets of the rows of X. `runs` says how many, and so whether to keep their Gram matrix.

    A step of Lloyd's algorithm updates the clusters' inner products with only the rows that moved.
    """

    def __init__(self, X: Matrix, runs: int = 1) -> None:
        X = compact(X)
        X = X if sparse.issparse(X) else X - X.mean(axis=0)
        self.X = X / (row_norms(X).max() or 1)
        self.K = gram(self.X.astype(np.float32)) if runs > 4 and X.shape[0] <= _MAX_GRAM_ROWS else None
        self.norms = row_norms(self.X, squared=True) if self.K is None else self.K.diagonal()

    def cluster(self, rows: Array, k: int, rng: np.random.RandomState) -> Array:
        """The cluster of each of at least k `rows`, from a k-means++ start. No cluster is empty."""
        if k == 1:
            return np.zeros(len(rows), dtype=np.intp)
        norms, everyone, identity = self.norms[rows], np.arange(len(rows)), np.eye(k, dtype=np.float32)
        labels = self._start(rows, k, rng)
        sums = self._times(_membership(labels, k, rows, len(self.norms)))[rows]
        for _ in range(_MAX_STEPS):
            shares = (1 / np.bincount(labels, minlength=k)).astype(sums.dtype)
            distances = sums * (-2 * shares)
            distances += (np.bincount(labels, sums[everyone, labels], k) * shares**2).astype(sums.dtype)
            nearest = distances.argmin(axis=1)
            least = distances[everyone, nearest]
            stays = distances[everyone, labels] - least <= 1e-6 * norms  # equal centres must not trade rows
            nearest = _refilled(np.where(stays, labels, nearest), least + norms, k)
            moved = np.flatnonzero(nearest != labels)
            if not len(moved):
                break
            moves = identity[nearest[moved]] - identity[labels[moved]]
            sums += self._times(moves.T, rows[moved])[rows]
            labels = nearest
        return labels

    def _start(self, rows: Array, k: int, rng: np.random.RandomState) -> Array:
        norms, distances = self.norms[rows], np.empty((k, len(rows)))
        least = np.full(len(rows), np.inf)
        chosen = rng.randint(len(rows))
        for j, draw in enumerate(rng.random_sample(k)):
            row = rows[chosen]
            products = self.K[row] if self.K is not None else self.X @ dense(self.X[[row]])[0]
            distances[j] = np.maximum(norms + (norms[chosen] - 2 * products[rows]), 0)
            total = np.minimum(least, distances[j], out=least).cumsum()
            chosen = total.searchsorted(draw * total[-1])
        return _refilled(distances.argmin(axis=0), least, k)

    def _times(self, weights: Matrix, rows: Array | slice = slice(None)) -> Array:
        """The inner products of every row of X with the k rows of `weights @ X[rows]`."""
        if self.K is None:
            return inner_products(self.X, dense(weights @ self.X[rows]))
        return (weights @ self.K[rows]).T


def cluster_means(X: Matrix, labels: Array, k: int) -> Array:
    """The mean row of each cluster; 0 for an empty one."""
    sums = dense(_membership(labels, k, np.arange(len(labels)), len(labels)) @ X)
    return sums / np.maximum(np.bincount(labels, minlength=k), 1)[:, None]


def _membership(labels: Array, k: int, rows: Array, n: int) -> Matrix:
    starts = np.append(0, np.bincount(labels, minlength=k).cumsum())
    members = rows[labels.argsort(kind="stable")]
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), members, starts), shape=(k, n))


def _refilled(labels: Array, distances: Array, k: int) -> Array:
    """Give each empty cluster the row that is furthest from its centre and not alone there."""
    for empty in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        labels[np.where(np.bincount(labels)[labels] > 1, distances, -np.inf).argmax()] = empty
    return labels
