"""CS2PML as the paper states it: dense, float64, one inverse. Labelled rows come first and Yp is +1/-1."""

import numpy as np
from scipy.linalg import cho_factor, eigh, solve
from scipy.linalg.lapack import dpotri


def inverted(A):
    """The inverse of a positive definite matrix, which it overwrites."""
    upper = np.triu(dpotri(cho_factor(A.T, overwrite_a=True, check_finite=False)[0], overwrite_c=True)[0])
    return upper + np.triu(upper, 1).T


def rescaled(A, norm):
    A = np.maximum(A, 0, out=A)
    A *= norm / (np.linalg.norm(A) or 1)
    return A


def graph_laplacian(X, Yp, tol=1e-7, max_rounds=2000):
    """Stage 1: the matrix A of Eq. 15."""
    (n, d), (p, q) = X.shape, Yp.shape
    u, r = n - p, min(q, d)
    P = np.maximum(Yp @ Yp.T / q, 0)
    root = np.sqrt(P.sum(axis=1))
    P /= np.outer(root, root)
    B, U, size = np.zeros((p, u)), np.zeros((u, u)), np.linalg.norm(P)
    Xp, Xu = np.split(X - X.mean(axis=0), [p])
    fixed, objective = Xp.T @ P @ Xp, np.inf
    for _ in range(max_rounds if u else 0):
        cross = Xp.T @ B @ Xu
        values, M = eigh(fixed + cross + cross.T + Xu.T @ U @ Xu, subset_by_index=[d - r, d - 1])
        Ep, Eu = Xp @ M, Xu @ M
        B = rescaled(Ep @ Eu.T, np.sqrt(u / p) * size)
        U = rescaled(Eu @ Eu.T, u / p * size)
        objective, previous = values.sum(), objective
        if abs(objective - previous) <= tol * abs(objective):
            break
    g = p / max(u, 1)
    A = -np.block([[P, g * B], [g * B.T, g * U]])
    A[np.diag_indices(n)] -= A.sum(axis=1)
    return A


def gaussian_kernel(X):
    squares = (X**2).sum(axis=1)
    D = np.maximum(squares[:, None] + squares - 2 * X @ X.T, 0)
    return np.exp(-D / D.mean())


def smoothness(X, lam, delta, kernel=False):
    """The matrix R that is left when the model's weights and intercept are eliminated."""
    n, d = X.shape
    if kernel:
        K = gaussian_kernel(X)
        K -= K.mean(axis=0)
        K -= K.mean(axis=1, keepdims=True)
        K[np.diag_indices(n)] += delta / lam
        return delta * inverted(K) - lam / n
    Xc = X - X.mean(axis=0)
    R = Xc @ (-lam * solve(Xc.T @ Xc + delta / lam * np.eye(d), Xc.T, assume_a="pos")) - lam / n
    R[np.diag_indices(n)] += lam
    return R


def admm(Q, Yp, theta, eta, mu=0.1, tol=1e-7, max_steps=100_000):
    """Stage 2, the paper's iteration, for Q = alpha A + R. Returns Z."""
    n, (p, q) = len(Q), Yp.shape
    system = Q.copy()
    system[np.diag_indices(n)] += (np.arange(n) < p) + mu / 2
    inverse = inverted(system)
    F = np.vstack([Yp, np.zeros((n - p, q))])
    Z, Phi = F, np.zeros((n, q))
    for _ in range(max_steps):
        N = np.sign(Yp - F[:p]) * np.maximum(abs(Yp - F[:p]) - theta / 2, 0)
        right = (mu * Z + Phi) / 2
        right[:p] += Yp - N
        F, previous = inverse @ right, F
        left, values, Vt = np.linalg.svd(F - Phi / mu, full_matrices=False)
        Z = (left * np.maximum(values - eta / mu, 0)) @ Vt
        Phi = Phi + mu * (Z - F)
        if np.linalg.norm(F - previous) <= tol * np.linalg.norm(F):
            break
    return Z


def objective(F, Q, Yp, theta, eta):
    """Eq. 17 with N, W and b at their best."""
    residual = abs(F[: len(Yp)] - Yp)
    huber = np.where(residual <= theta / 2, residual**2, theta * residual - theta**2 / 4)
    return huber.sum() + np.vdot(F, Q @ F) + eta * np.linalg.norm(F, "nuc")


def transduce(X, Yp, alpha=0.1, lam=1.0, delta=1.0, theta=1.0, eta=0.1, kernel=False, tols=(1e-7, 1e-7)):
    """The scores of all rows; `tols` stops the two stages."""
    Q = smoothness(X, lam, delta, kernel)
    if alpha:
        Q += alpha * graph_laplacian(X, Yp, tols[0])
    return admm(Q, Yp, theta, eta, tol=tols[1])
