"""The first stage of RGLC: latent features H = X Q that predict the labels and rebuild X up to sparse noise.

    min  1/2 |J * (T - X Q R)|^2 + penalty/2 (|Q|^2 + |R|^2) + noise_penalty |E|_1
    subject to  X = X Q P' + E  and  P'P = I

ADMM adds A = X Q R, the multipliers L1 and L2 of the two equations, and a growing penalty mu.
"""

import numpy as np
from scipy.linalg import get_blas_funcs

from mlbench.arrays import Array
from mlbench.numerics.linalg import nearest_orthonormal, squared_norm

GROWTH, MAX_ITERATIONS, TOLERANCE = 1.2, 40, 1e-3
_BLOCK = 2**16  # entries of X handled at a time, so that the passes over them stay in the cache


def latent_features(
    X: Array, spectrum: tuple[Array, Array], T: Array, J: Array, r: int, penalty: float, noise_penalty: float
) -> tuple[Array, list[float]]:
    """Q (d x r), and the objective at the start and after each iteration. `spectrum` is that of X'X."""
    gamma, Phi = spectrum
    J = J.astype(T.dtype)
    P = Q = Phi[:, :r]
    H = X @ Q
    HH = H.T @ H
    R = H.T @ T / (np.outer(gamma[:r], J.mean(axis=0)) + penalty)
    HR, L2 = H @ R, np.zeros_like(T)
    mu = max(1.0, noise_penalty * X.shape[1] ** 0.5)
    noise = _Noise(X)
    _, noise_size = noise.separate(H, P, noise_penalty / mu, carry=0.0)
    X_size, T_size = squared_norm(X), squared_norm(T)

    def objective() -> float:
        squares = squared_norm(T - J * HR) + penalty * (squared_norm(Q) + squared_norm(R))
        return squares / 2 + noise_penalty * noise_size

    history = [objective()]
    for _ in range(MAX_ITERATIONS):
        A = (T + mu * (HR - L2)) / (J + mu)  # L2, like L1, is kept divided by mu
        N = A + L2
        # M = X - E + L1 is never formed: it is H P' + offset.
        previous, P = P, nearest_orthonormal(P @ HH + (H.T @ noise.offset).T)
        K = X.T @ (H @ (previous.T @ P) + noise.offset @ P + N @ R.T)
        beta, Psi = np.linalg.eigh(R @ R.T)
        Q = Phi @ (Phi.T @ (K @ Psi) / (np.outer(gamma, 1 + beta) + penalty / mu) @ Psi.T)
        H = X @ Q
        HH = H.T @ H
        R = np.linalg.solve(HH + penalty / mu * np.eye(r, dtype=HH.dtype), H.T @ N)
        HR = H @ R
        gap, noise_size = noise.separate(H, P, noise_penalty / mu, carry=1 / GROWTH)
        L2 = (N - HR) / GROWTH
        mu *= GROWTH
        history.append(objective())
        if gap < TOLERANCE**2 * X_size and squared_norm(A - HR) < TOLERANCE**2 * T_size:
            break
    return Q, history


class _Noise:
    """The n x d part of the iteration.

    E is what soft thresholding leaves of D = X - H P' + L1, and the new multiplier is the rest: D, clipped.
    So E itself is never needed, only L1 and `offset` = X - E + L1 - H P'.
    """

    def __init__(self, X: Array) -> None:
        self.X, self.L1, self.offset = X, np.zeros_like(X), np.empty_like(X)

    def separate(self, H: Array, P: Array, threshold: float, carry: float) -> tuple[float, float]:
        """Update E, and L1 to `carry` times its new value. Returns |X - H P' - E|^2 and |X - H P'|_1."""
        absolute_sum = get_blas_funcs("asum", [H])
        np.matmul(H, P.T, out=self.offset)
        gap = size = 0.0
        step = max(_BLOCK // len(P), 1)
        for start in range(0, len(H), step):
            X, L1, D = (M[start : start + step].ravel() for M in (self.X, self.L1, self.offset))
            np.subtract(X, D, out=D)
            size += float(absolute_sum(D))
            D += L1
            clipped = D.clip(-threshold, threshold)
            np.subtract(clipped, L1, out=D)
            gap += float(D @ D)
            np.multiply(clipped, carry, out=L1)
            D += L1
        return gap, size
