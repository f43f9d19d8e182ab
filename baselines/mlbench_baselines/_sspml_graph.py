"""SSPML's row graph: column j of S rebuilds row j from the other rows, in features and in labels."""

import numpy as np
from numpy.linalg import norm
from numpy.typing import DTypeLike

from mlbench.arrays import Array
from mlbench.numerics.linalg import gram_spectrum

_ROUNDS = 50
_TILE = 2**19  # entries of S worked on at a time


def _columns(U: Array, values: Array, descent: Array, first: int, alpha: float, tol: float) -> Array:
    """Some adjacent columns of S, from `first` on, as rows. The columns do not interact in the ADMM.

    Of the published variables S, V, E, B1 and B2, only V and B1 are needed in full: S follows from them, E is
    V without its diagonal, and B2 is diagonal. With GG' = U diag(values) U', `descent` is (GH' - GG'V)'U,
    which is updated in place and never found by subtracting large terms, so float32 is enough.
    """
    width = len(descent)
    own = np.arange(width), first + np.arange(width)
    V, B1 = np.zeros((2, width, len(U)), dtype=U.dtype)
    B2, rho = np.zeros(width, dtype=U.dtype), 1.0
    for _ in range(_ROUNDS):
        B1 += rho * V
        force = np.clip(B1, -alpha, alpha, out=B1).copy()  # B1 + rho (V - S), by the soft threshold
        force[own] += rho * V[own] + B2
        inside = force @ U
        move = (descent - inside) / (values + 2 * rho)
        descent -= values * move
        step = (2 * rho * move + inside) @ U.T
        step -= force
        step *= 0.5  # now rho times the change of V
        B1 += step
        step *= 1 / rho
        V += step
        B2 += rho * V[own]
        rho = min(2 * rho, 1e7)
        if max(norm(step), norm(V[own])) < tol * np.sqrt(width):
            break
    V[own] = 0
    return V


def reconstruction_graph(G: Array, H: Array, alpha: float, tol: float, dtype: DTypeLike) -> Array:
    """The published ADMM for min |S'G - H|^2 / 2 + alpha |S|_1 with a zero diagonal.

    Its penalty doubles each round, so it freezes before it reaches the minimum, and another solver would
    give another graph. It stops once the columns move by less than `tol` in root mean square length.
    """
    n = len(G)
    values, U = gram_spectrum(G.T, rtol=0)
    descent = (H @ (G.T @ U)).astype(dtype)
    values, U = values.astype(dtype), U.astype(dtype)
    S, width = np.empty((n, n), dtype=dtype), max(_TILE // n, 256)
    for first in range(0, n, width):
        tile = slice(first, first + width)
        S[tile] = _columns(U, values, descent[tile], first, float(alpha), tol)
    return S.T
