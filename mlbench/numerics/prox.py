"""Thresholding operators: the proximal maps of the l1 and nuclear norms."""

import numpy as np

from mlbench.arrays import Array


def soft_threshold(A: Array, t: float | Array) -> Array:
    """Move each entry towards 0 by t, stopping at 0."""
    return A - np.clip(A, -t, t)


def singular_value_threshold(A: Array, t: float) -> Array:
    """Move each singular value towards 0 by t, stopping at 0. Works on the Gram matrix of the short side."""
    if A.shape[0] < A.shape[1]:
        return singular_value_threshold(A.T, t).T
    if np.linalg.norm(A) <= t:
        return np.zeros_like(A)
    wide = A.astype(np.float64, copy=False)  # the Gram matrix squares the condition number
    w, E = np.linalg.eigh(wide.T @ wide)
    w, E = w[w > t * t], E[:, w > t * t]
    return A @ ((E * (1 - t / np.sqrt(w))) @ E.T).astype(A.dtype)


def nuclear_norm(A: Array) -> float:
    """The sum of the singular values."""
    A = (A if A.shape[0] >= A.shape[1] else A.T).astype(np.float64, copy=False)
    return float(np.sqrt(np.linalg.eigvalsh(A.T @ A).clip(0)).sum())
