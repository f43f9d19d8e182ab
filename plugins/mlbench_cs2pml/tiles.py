"""Products with a rectified Gram matrix max(0, A B'), which is made a tile at a time and never stored."""

import numpy as np

from mlbench.arrays import Array

_SIDE = 320  # a float32 tile of this side stays in a core's own cache
_ZEROS = np.zeros((_SIDE, _SIDE), np.float32)  # numpy compares with an array faster than with a scalar


def _tile(A: Array, B: Array) -> Array:
    T = A @ B.T
    return np.maximum(T, _ZEROS[: len(A), : len(B)], out=T)


def _slices(rows: int) -> list[slice]:
    return [slice(start, start + _SIDE) for start in range(0, rows, _SIDE)]


def cross_products(A: Array, B: Array, VA: Array, VB: Array) -> tuple[Array, Array]:
    """T VB and T' VA, for T = max(0, A B')."""
    down, across = np.zeros_like(VA), np.zeros_like(VB)
    for i in _slices(len(A)):
        for j in _slices(len(B)):
            T = _tile(A[i], B[j])
            down[i] += T @ VB[j]
            across[j] += T.T @ VA[i]
    return down, across


def square_product(A: Array, V: Array) -> Array:
    """max(0, A A') V, from the tiles on and above the diagonal."""
    product, slices = np.zeros_like(V), _slices(len(A))
    for position, i in enumerate(slices):
        product[i] += _tile(A[i], A[i]) @ V[i]
        for j in slices[position + 1 :]:
            T = _tile(A[i], A[j])
            product[i] += T @ V[j]
            product[j] += T.T @ V[i]
    return product
