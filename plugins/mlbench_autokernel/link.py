"""From scores for being a candidate to probabilities of being a true label.

A label is true with probability p. If it is not, it is still a candidate at its row's false rate.
"""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from mlbench.arrays import Array

PATTERNS = 32  # principal components of a row's scores that each label may draw on


def false_rates(sizes: Array, q: int, true_share: float) -> Array:
    """The chance that a non-label is a candidate, in rows with that many candidates, at least one true."""
    true = np.maximum(true_share * sizes, np.minimum(sizes, 1))
    return (sizes - true) / np.maximum(q - true, 1)


def estimate_true_share(P: Array, Y: Array, sizes: Array) -> float:
    """The share of candidates that are true, given that the least likely entries hold only false ones.

    It takes as many of those entries as give the lowest upper confidence bound on their false rate, and
    believes only the false candidates that exceed chance there.
    """
    rows, columns = np.nonzero(~np.isnan(Y))
    order = np.argsort(P[rows, columns], kind="stable")
    seen, sizes, q = Y[rows, columns][order].cumsum(), sizes[rows[order], 0], Y.shape[1]
    most = (np.sqrt(seen + 2.5**2) + 2.5) ** 2  # a Poisson mean five deviations above the count
    last = np.argmax(false_rates(sizes, q, 0.5).cumsum() / most)
    least = seen[last] - 2 * np.sqrt(seen[last])

    def surplus(share: float) -> float:
        return float(false_rates(sizes[: last + 1], q, share).sum() - least)

    if least <= 0 or not false_rates(sizes, q, 0).any():
        return 1.0
    return brentq(surplus, 0, 1) if surplus(0) > 0 else 0.0


class Link:
    """A logistic model on the scores S, which are deviations from the labels' frequencies."""

    def __init__(self, S: Array, frequencies: Array) -> None:
        self.frequencies = frequencies
        self.patterns = np.linalg.eigh(S.T @ S)[1][:, -PATTERNS:]
        terms = self._terms(S)
        self.centre = terms.mean(axis=(1, 2), keepdims=True)
        self.spread = terms.std(axis=(1, 2), keepdims=True) + 0.01
        self.offset = logit(np.clip(frequencies.mean(), 0.001, 0.999))
        self.weights = np.zeros(len(terms) + 1 + (self.patterns.shape[1] + 1) * len(frequencies))

    def fit(self, S: Array, Y: Array, rates: Array) -> None:
        """Maximise the likelihood of the known entries of Y, with a standard normal prior on the weights."""
        shared, own = self._inputs(S)
        known, candidate = ~np.isnan(Y), Y == 1
        scale = np.ones_like(self.weights)
        scale[: len(shared)] = Y.shape[1] ** -0.5  # evens out the curvature: all labels bear on these

        def loss(scaled: Array) -> tuple[float, Array]:
            weights = scaled * scale
            P = self._probabilities(weights, shared, own)
            Q = np.clip(P + (1 - P) * rates, 1e-12, 1 - 1e-12)
            error = known * (P - candidate * P / Q)
            gradient = np.r_[np.tensordot(shared, error), (own.T @ error).ravel()] + weights
            return weights @ weights / 2 - np.log(
                np.where(candidate, Q, 1 - Q)[known]
            ).sum(), gradient * scale

        options = {"maxiter": 100, "ftol": 1e-6}
        self.weights = (
            scale * minimize(loss, self.weights / scale, jac=True, method="L-BFGS-B", options=options).x
        )

    def __call__(self, S: Array) -> Array:
        return self._probabilities(self.weights, *self._inputs(S))

    def _terms(self, S: Array) -> Array:
        S = S + self.frequencies
        commonness = np.log(self.frequencies - self.frequencies.min() + 0.01)
        return np.array(np.broadcast_arrays(S, commonness, S * commonness, S.max(axis=1, keepdims=True)))

    def _inputs(self, S: Array) -> tuple[Array, Array]:
        """The inputs whose weights all labels share, and those for which each label has its own."""
        shared = np.vstack([(self._terms(S) - self.centre) / self.spread, np.full((1, *S.shape), 3.0)])
        return shared, np.c_[S @ self.patterns, np.ones(len(S))]

    def _probabilities(self, weights: Array, shared: Array, own: Array) -> Array:
        common, each = weights[: len(shared)], weights[len(shared) :].reshape(own.shape[1], -1)
        return expit(self.offset + np.tensordot(common, shared, 1) + own @ each)


def fit_link(S: Array, Y: Array, frequencies: Array) -> tuple[Link, float, Array]:
    """The link, the share of candidates that are true, and each label's probability given its row of Y."""
    sizes, q = np.where(np.isnan(Y), frequencies, Y).sum(axis=1, keepdims=True), Y.shape[1]
    link = Link(S, frequencies)
    link.fit(S, Y, false_rates(sizes, q, 0.5))  # only to put the entries in order
    share = estimate_true_share(link(S), Y, sizes)
    rates = false_rates(sizes, q, share)
    link.fit(S, Y, rates)
    P = link(S).clip(1e-12)
    return link, share, np.where(np.isnan(Y), P, Y * P / (P + (1 - P) * rates))
