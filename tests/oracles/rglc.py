"""RGLC as its formulas read, in float64: a general Sylvester solver in every iteration of the first stage,
and 15 rounds of up to 60 steepest-descent steps per block in the second.
"""
# ruff: noqa: B023  (each lambda is used up within its round)

import numpy as np
from scipy.linalg import eigh, solve_sylvester

from mlbench.numerics.latent_labels import k_means_groups


def prepare(X, Y):
    S, J = ~np.isnan(X), ~np.isnan(Y)
    m = np.nansum(X, axis=0) / np.maximum(S.sum(axis=0), 1)
    b = 2 * np.nansum(Y, axis=0) / np.maximum(J.sum(axis=0), 1) - 1
    centred = np.where(S, X - m, 0)
    s = np.linalg.norm(centred) / np.sqrt(len(X))
    return centred / s, np.where(J, 2 * Y - 1 - b, 0), J.astype(float), m, s, b


def first_stage(X, T, J, c=0.4, e=1.0):
    """Q, R and the objective at the start and after each iteration."""
    (n, d), q, norm = X.shape, T.shape[1], np.linalg.norm
    lam, lam_E = c * norm(T) / np.sqrt(q), e / np.sqrt(d)
    G = X.T @ X
    gamma, Phi = eigh(G if d <= n else X @ X.T, driver="evd")
    r = min(max(q, 20), np.sum(gamma > 1e-10 * gamma[-1]))
    gamma, Phi, I = gamma[::-1][:r], Phi[:, ::-1][:, :r], np.eye(r)
    P = Q = Phi if d <= n else X.T @ Phi / np.sqrt(gamma)
    H = X @ Q
    R = H.T @ T / (np.outer(gamma, J.mean(axis=0)) + lam)
    L1, L2, mu = np.zeros_like(X), np.zeros_like(T), max(1, e)

    def shrink(D):
        return np.sign(D) * np.maximum(np.abs(D) - lam_E / mu, 0)

    def objective():
        fit = norm(J * (T - H @ R)) ** 2 + lam * (norm(Q) ** 2 + norm(R) ** 2)
        return fit / 2 + lam_E * np.abs(unexplained).sum()

    unexplained = X - H @ P.T
    E, history = shrink(unexplained), [objective()]
    for _ in range(40):
        A = (T + mu * H @ R - L2) / (J + mu)
        N, M = A + L2 / mu, X - E + L1 / mu
        B, _, Ct = np.linalg.svd(M.T @ H, full_matrices=False)
        P = B @ Ct
        inverse = np.linalg.inv(I + R @ R.T)
        Q = solve_sylvester(G, lam / mu * inverse, X.T @ (M @ P + N @ R.T) @ inverse)
        H = X @ Q
        R = np.linalg.solve(H.T @ H + lam / mu * I, H.T @ N)
        unexplained = X - H @ P.T
        E = shrink(unexplained + L1 / mu)
        gap1, gap2 = unexplained - E, A - H @ R
        L1 += mu * gap1
        L2 += mu * gap2
        mu = min(1.2 * mu, 1e6)
        history.append(objective())
        if norm(gap1) < 1e-3 * norm(X) and norm(gap2) < 1e-3 * norm(T):
            break
    return Q, R, history


def second_objective(H, T, J, groups, U, V, W, Z, lam=1.0, lam_2=1.0, lam_g=0.01, lam_l=0.01):
    F, norm = H @ W @ U.T, np.linalg.norm
    value = norm(J * (T - V @ U.T)) ** 2 + lam * norm(V - H @ W) ** 2
    value += lam_2 * (norm(U) ** 2 + norm(V) ** 2 + norm(W) ** 2)
    for name, Z_i in zip(np.unique(groups), Z, strict=True):
        rows = groups == name
        value += lam_g * rows.mean() * norm(F @ Z_i) ** 2 + lam_l * norm(F[rows] @ Z_i) ** 2
    return value / 2


def descend(x, apply, b, value, project=lambda x: x):
    """Steepest descent with backtracking on <x, apply(x)> / 2 - <b, x>, a block's part of the objective.

    `value` is the whole objective. Three steps in a row that gain less than 1e-5 of it end the descent.
    """
    image = apply(x)
    part, step, small = np.vdot(x, image / 2 - b), 1.0, 0
    for _ in range(60):
        gradient = image - b
        for _ in range(40):
            trial = project(x - step * gradient)
            trial_image = apply(trial)
            gain = part - np.vdot(trial, trial_image / 2 - b)
            if gain >= 1e-4 * np.vdot(gradient, x - trial):
                break
            step /= 2
        else:
            break
        x, image, part, step = trial, trial_image, part - gain, 2 * step
        small = small + 1 if gain < 1e-5 * value else 0
        if small == 3:
            break
    return x


def second_stage(H, T, J, groups, rng, lam=1.0, lam_2=1.0, lam_g=0.01, lam_l=0.01):
    """W U' and the objective at the start and after each round, for k = q."""
    G = np.stack([H[groups == name].T @ H[groups == name] for name in np.unique(groups)])
    shares, gram = np.unique(groups, return_counts=True)[1] / len(H), H.T @ H
    spread = lam_g * shares[:, None, None] * gram + lam_l * G

    def unit_rows(Z):
        return Z / np.linalg.norm(Z, axis=-1, keepdims=True)

    def objective():
        return second_objective(H, T, J, groups, U, V, W, Z, lam, lam_2, lam_g, lam_l)

    A, sigma, Bt = np.linalg.svd(T, full_matrices=False)
    V, U = A * np.sqrt(sigma), Bt.T * np.sqrt(sigma)
    W = np.linalg.solve(gram + lam_2 / lam * np.eye(len(gram)), H.T @ V)
    Z = unit_rows(rng.standard_normal((len(G), len(U), min(20, len(U)))))
    history = [objective()]
    for _ in range(15):
        K, value = W.T @ spread @ W, history[-1]
        for i, D in enumerate(U @ K @ U.T):
            Z[i] = descend(Z[i], D.__matmul__, 0, value, unit_rows)
        L = Z @ Z.mT
        V = descend(V, lambda V: (J * (V @ U.T)) @ U + (lam + lam_2) * V, T @ U + lam * H @ W, value)
        U = descend(U, lambda U: (J * (V @ U.T)).T @ V + lam_2 * U + (L @ U @ K).sum(0), T.T @ V, value)
        N = U.T @ L @ U
        W = descend(W, lambda W: lam * gram @ W + lam_2 * W + (spread @ W @ N).sum(0), lam * H.T @ V, value)
        history.append(objective())
    return W @ U.T, history


def rglc(X, Y, X_test, seed=0):
    """The scores of the test rows, and the objective history of each stage."""
    X, T, J, m, s, b = prepare(X, Y)
    Q, _, first = first_stage(X, T, J)
    H, rng = X @ Q, np.random.default_rng(seed)
    W, second = second_stage(H, T, J, k_means_groups(H, 3, rng), rng)
    return (X_test - m) / s @ (Q @ W) + b, first, second
