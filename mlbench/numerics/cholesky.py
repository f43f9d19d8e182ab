"""A Cholesky factor that serves many solves."""

import numpy as np
from scipy.linalg import cho_factor, get_lapack_funcs

from mlbench.arrays import Array

_ROWS = 256


class Cholesky:
    """Factorises a positive definite A in place, reading only its lower triangle.

    The factor's diagonal blocks are inverted, which turns each substitution into plain matrix products. For
    few columns, these are quicker than LAPACK's solves.
    """

    def __init__(self, A: Array) -> None:
        L = cho_factor(A.T, overwrite_a=True, check_finite=False)[0].T
        invert = get_lapack_funcs("trtri", [L])
        blocks = [slice(start, start + _ROWS) for start in range(0, len(L), _ROWS)]
        self._rows = [(i, L[i, : i.start], np.tril(invert(L[i, i], lower=True)[0])) for i in blocks]
        self._dtype = L.dtype

    def solve(self, B: Array) -> Array:
        """A^-1 B, in A's precision."""
        B = B.astype(self._dtype, order="C")
        for i, left, inverse in self._rows:
            B[i] = inverse @ (B[i] - left @ B[: i.start])
        for i, left, inverse in reversed(self._rows):
            B[i] = inverse.T @ B[i]
            B[: i.start] -= left.T @ B[i]
        return B
