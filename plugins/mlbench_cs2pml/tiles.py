"""Products with a rectified Gram matrix max(0, A B'), which is made a tile at a time and never stored."""

import numpy as np

from mlbench.arrays import Array, Matrix

LANES = 8  # BLAS is quickest on a multiple of this many columns
_SIDE = 320  # a float32 tile of this side stays in a core's own cache
_STRIP = 128  # columns of a strip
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


def block_products(E: Array, V: Array, p: int) -> tuple[Array, Array, Array]:
    """B Vu, B' Vp and U Vu for max(0, E E') = [[., B], [B', U]], which is split after p rows."""
    columns = V.shape[1]
    (Ep, Eu), (Vp, Vu) = np.split(E, [p]), np.split(np.pad(V, [(0, 0), (0, -columns % LANES)]), [p])
    BV, BtV = cross_products(Ep, Eu, Vp, Vu)
    return BV[:, :columns], BtV[:, :columns], square_product(Eu, Vu)[:, :columns]


def sparse_forms(X: Matrix, H: Array, p: int) -> tuple[Array, Array]:
    """Xp' T Xu and Xu' T Xu for the blocks T of max(0, X H X'), where Xp is the first p rows of a sparse X.

    An entry of T costs as many operations as a row of X has entries, whatever the rank of the symmetric H.
    """
    Xp, Xu = X[:p], X[p:]
    right, (cross, lower) = Xu @ H, np.empty((2, *Xu.shape), H.dtype)
    for start in range(0, len(right), _STRIP):
        strip = slice(start, start + _STRIP)
        columns, above = right[strip].T.copy(), Xu[: strip.stop]
        T = Xp @ columns
        cross[strip] = (Xp.T @ T.clip(0, np.inf, out=T)).T
        T = above @ columns
        T[strip] /= 2  # the transpose below counts this square again
        lower[strip] = (above.T @ T.clip(0, np.inf, out=T)).T
    half = Xu.T @ lower
    return (Xu.T @ cross).T, half + half.T
