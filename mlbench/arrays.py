"""The array types that methods receive, and the conversions between them."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an Array or a scipy CSR array


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def stored_values(X: Matrix) -> Array:
    """A view of the values that X holds; for a sparse matrix, without the zeros that it leaves out."""
    return X.data if sparse.issparse(X) else X


def compact(X: Matrix, max_density: float = 0.1) -> Matrix:
    """X as CSR if at most that share of it is non-zero, else dense: the faster form for products."""
    if np.count_nonzero(stored_values(X)) > max_density * X.shape[0] * X.shape[1]:
        return dense(X)
    if sparse.issparse(X):
        return sparse.csr_array(X)
    order: Literal["C", "F"] = "F" if X.flags.f_contiguous else "C"  # memory order beats scipy's scan
    cells = np.unravel_index(np.flatnonzero(X.ravel(order) != 0), X.shape, order)
    index = np.int32 if X.size < 2**31 else np.int64
    return sparse.csr_array((X[cells], [axis.astype(index) for axis in cells]), shape=X.shape)


def labelled_rows(Y: Array) -> Array:
    """A mask of the rows that have at least one known label."""
    return np.logical_not(np.isnan(Y).all(axis=1))
