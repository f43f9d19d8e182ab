"""Plain transcriptions of the partial-label baselines, with no shortcut. Labelled rows come first."""

from itertools import combinations

import numpy as np
from numpy.linalg import norm, solve
from scipy.linalg import solve_sylvester
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from sklearn.svm import SVC


def soft(M, t):
    return np.sign(M) * np.maximum(np.abs(M) - t, 0)


def shift_singular_values(M, by):
    left, values, right = np.linalg.svd(M, full_matrices=False)
    return left * np.maximum(values + by, 0) @ right


def pml_ni(X, Y, lam, beta, gamma):
    """U, V and the number of rounds."""
    A = np.column_stack([X, np.ones(len(X))])
    U = V = L = np.zeros((A.shape[1], Y.shape[1]))
    mu = 1e-4
    for rounds in range(1, 501):
        W = solve(A.T @ A + (lam + mu) * np.eye(len(U)), A.T @ Y + mu * (U + V) + L)
        previous, U = U, shift_singular_values(W - V - L / mu, -beta / mu)
        V = soft(W - U - L / mu, gamma / mu)
        settled = mu * norm(U - previous) / norm(W) < 1e-5
        mu = min(1.1 * mu, 1e10) if settled else mu
        L = L + mu * (U + V - W)
        if settled and norm(W - U - V) / norm(W) < 1e-7:
            return U, V, rounds
    return U, V, rounds


def schirn(X, Y, alpha, beta, lam):
    """W and the last objective."""
    C = L = np.ones(Y.shape)
    mu = 1e-4
    for _ in range(100):
        W = solve(mu * X.T @ X + 2 * lam * np.eye(X.shape[1]), X.T @ (mu * C - L))
        N = (Y == 1) & (Y - C - alpha / 2 > 0.5)
        C = shift_singular_values((2 * (Y - N) + L + mu * X @ W) / (2 + mu), 2 * beta / (2 + mu))
        L = L + mu * (X @ W - C)
        mu = min(1.1 * mu, 10)
    return W, norm(C - Y + N) ** 2 + alpha * N.sum() - beta * norm(C, "nuc") + lam * norm(W) ** 2


def sspml_graph(T1, T2, alpha):
    V = E = B1 = B2 = np.zeros(T1.shape)
    rho = 1
    for _ in range(50):
        S = soft(V + B1 / rho, alpha / rho)
        V = solve(T1 + 2 * rho * np.eye(len(T1)), T2 + rho * (S + E) - B1 - B2)
        E = V + B2 / rho
        np.fill_diagonal(E, 0)
        B1, B2 = B1 + rho * (V - S), B2 + rho * (V - E)
        rho = min(2 * rho, 1e7)
        if norm(S - V) < 1e-8 * norm(S) and norm(V - E) < 1e-8 * norm(V):
            break
    return S


def sspml(X, Y, lam=1, alpha=0.1, beta=1, gamma=1, mu=1, graph=True):
    """The scores of all rows, and the losses. No feature may be constant."""
    A, n = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1, len(X)
    K = np.exp(-0.01 * cdist(A, A, "sqeuclidean"))
    H = K / (2 * mu) + np.eye(n) / (2 * gamma)
    Z, J = np.nan_to_num(Y), Y == 0
    L = Z.T @ Z / (Z.T @ Z).sum(axis=1, keepdims=True)
    S, F, losses = np.zeros((n, n)), 0 * Z, []
    for _ in range(10):
        lengths = []
        while len(lengths) < 2 or (
            len(lengths) < 100 and abs(lengths[-1] - lengths[-2]) >= 1e-4 * lengths[-1]
        ):
            R = Z - S.T @ Z @ L.T
            step = 1e-4 * (J * Z + beta * (R - S @ R @ L) + gamma * (Z - F))
            Z = Z - step
            lengths.append(norm(step))
        if graph:
            S = sspml_graph(
                lam * A @ A.T + beta * Z @ L.T @ L @ Z.T, lam * A @ A.T + beta * Z @ L.T @ Z.T, alpha
            )
        h = solve(H, np.ones(n))
        b = h @ Z / h.sum()
        C = solve(H, Z - b)
        F = K @ C / (2 * mu) + b
        fit = norm(J * Z) ** 2 / 2 + gamma * norm(Z - F) ** 2 / 2
        losses.append(fit + np.trace(C.T @ K @ C) / (8 * mu) + alpha * norm(S, 1))
        if len(losses) > 1 and abs(losses[-1] - losses[-2]) < 1e-4 * losses[-1]:
            break
    return F, losses


def mswl(A, Y, B, alpha, beta, gamma, intended, p=0.5):
    """W, given the label graph B."""
    n, q = Y.shape
    labelled = ~np.isnan(Y[:, 0])
    S = np.zeros((n, n))
    for i, near in enumerate(np.argsort(cdist(A, A), axis=1, kind="stable")[:, 1 : q + 2]):
        G = (A[near] - A[i]) @ (A[near] - A[i]).T
        w = solve(G + 0.001 * G.trace() * np.eye(q + 1), np.ones(q + 1))
        S[i, near] = w / w.sum()
    T, D = np.nan_to_num(np.clip(Y + Y @ B, 0, 1)), np.diag(np.where(labelled, 1, p))
    S, B = (np.eye(n) - S, np.eye(q) - B) if intended else (S - np.diag(S.diagonal()), B)
    W, losses = np.full((A.shape[1], q), 3**-0.5), []
    for _ in range(19):
        R = np.diag(1 / (2 * np.sqrt((W**2).sum(axis=1) + 2.0**-52)))
        left = A.T @ D @ A + alpha * (S @ A).T @ (S @ A) + gamma * R
        W = solve_sylvester(left, beta * (B @ B.T if intended else B.T @ B), A.T @ D @ T)
        T[~labelled] = np.clip(A @ W, 0, 1)[~labelled]
        graphs = alpha * norm(S @ A @ W) ** 2 + beta * norm(W @ B) ** 2
        losses.append(norm(A @ W - T) ** 2 + graphs + gamma * norm(W, axis=1).sum())
        if len(losses) > 1 and abs(losses[-1] - losses[-2]) < 1e-3 * losses[-2]:
            break
    return W


def minmax(A):
    return (A - A.min(axis=-1, keepdims=True)) / np.ptp(A, axis=-1, keepdims=True)


def credible_labels(X, Y, k, alpha, thr, leave_out):
    """For a multiple of ten rows, each with a candidate and a non-candidate."""
    C = np.zeros(Y.shape, dtype=bool)
    for fold in np.arange(len(X)).reshape(10, -1):
        rest, candidates = np.delete(X, fold, axis=0), np.delete(Y, fold, axis=0)
        T = np.zeros((len(rest), len(rest)))
        for i, order in enumerate(np.argsort(cdist(rest, rest), axis=1, kind="stable")):
            near = order[order != i][:k] if leave_out else order[:k]
            near = near[np.unique(rest[near], axis=0, return_index=True)[1]]  # of equal rows, the first
            w = nnls(rest[near].T, rest[i])[0]
            T[i, near] = w / (w.sum() or 1)
        P, previous = candidates, 0
        while norm(P - previous, 2) >= 1e-5:
            previous, P = P, (alpha * T @ P + (1 - alpha) * candidates) * candidates
            P /= P.sum(axis=1, keepdims=True)
        F = minmax(P * candidates.sum(axis=0) / P.sum(axis=0))
        for i, distances in zip(fold, cdist(X[fold], rest), strict=True):
            near = np.argsort(distances, kind="stable")[:k]
            backed = minmax((1 - distances[near] / distances[near].sum()) @ F[near]) >= thr
            C[i] = backed & (Y[i] == 1) if (backed & (Y[i] == 1)).any() else backed
    return C


def pairwise_votes(X, Y, C, rows):
    """Each label's number of votes for each of `rows`."""
    votes = np.zeros((len(rows), Y.shape[1]), dtype=int)
    for u, v in combinations(range(Y.shape[1]), 2):
        positive, negative = C[:, u] & (Y[:, v] == 0), C[:, v] & (Y[:, u] == 0)
        used, wins = positive | negative, np.ones(len(rows), dtype=bool)
        if positive.any() and (negative & ~positive).any():
            wins = SVC(kernel="linear").fit(X[used], ~positive[used]).predict(rows) == 0
        votes[:, u] += wins
        votes[:, v] += ~wins
    return votes
