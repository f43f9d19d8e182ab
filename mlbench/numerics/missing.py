"""Column means that skip unknown (NaN) entries, and filling those entries in."""

import numpy as np
from scipy import sparse

from mlbench.arrays import Array, Matrix, stored_values


def observed_means(X: Matrix, default: float = 0.0) -> Array:
    """Each column's mean over its known entries; `default` where it has none."""
    n, d = X.shape
    lost = np.isnan(stored_values(X))
    if sparse.issparse(X):
        sums = np.bincount(X.indices, np.where(lost, 0, X.data), minlength=d)
        counts = n - np.bincount(X.indices[lost], minlength=d)
    else:
        sums, counts = np.where(lost, 0, X).sum(axis=0), n - lost.sum(axis=0)
    return np.where(counts > 0, sums / np.maximum(counts, 1), default)


def fill_unknown(X: Matrix, values: Array) -> Matrix:
    """X with `values[j]` for each NaN in column j; X itself if it has no NaN."""
    lost = np.isnan(stored_values(X))
    if not lost.any():
        return X
    if sparse.issparse(X):
        return sparse.csr_array((np.where(lost, values[X.indices], X.data), X.indices, X.indptr), X.shape)
    return np.where(lost, values, X)
