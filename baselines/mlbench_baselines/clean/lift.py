"""LIFT: for each label, a linear SVM on the distances to centres of its positive and its negative rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities, Method
from mlbench.numerics.clustering import KMeans, cluster_means
from mlbench.numerics.interior_point import Rows, minimise_hinge
from mlbench.numerics.neighbours import squared_distances
from mlbench.numerics.smoothed_hinge import minimise_smoothed_hinge
from mlbench.params import POSITIVE, Rule, optional, whole
from mlbench_baselines._base import AT_LEAST_HALF, seeded

FOLDS = 5
GAP = 1e-3  # the relative duality gap at which an SVM counts as solved
_MANY_ROWS = 1500  # from here on the smoothed hinge is the quicker way to that gap


class LIFT(Method):
    """Both classes of a label get `ratio` clusters per row of the smaller one. `C` weights the SVM's loss.
    Scores are probabilities, by Platt scaling."""

    abilities = Abilities(sparse=True)
    rules = {
        "ratio": Rule("a number above 0 and at most 1", lambda value: POSITIVE.accepts(value) and value <= 1),
        "C": POSITIVE,
        "random_state": optional(whole(0)),
    }
    citation = """@article{zhang2015lift,
  author = {Zhang, Min-Ling and Wu, Lei},
  title = {{LIFT}: multi-label learning with label-specific features},
  journal = {IEEE Transactions on Pattern Analysis and Machine Intelligence},
  volume = {37},
  number = {1},
  pages = {107--120},
  year = {2015}
}"""
    search_space = {"ratio": [0.05, 0.1, 0.2]}
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = AT_LEAST_HALF

    def __init__(self, ratio: float = 0.1, C: float = 1.0, random_state: int | None = 0) -> None:
        self.ratio = ratio
        self.C = C
        self.random_state = random_state

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        X, rng = compact(X), seeded(self.random_state)
        kmeans = KMeans(X, runs=2 * Y.shape[1])
        self.frequencies_ = Y.mean(axis=0)
        self.models_ = {
            label: fit_label(X, y, _clusters(kmeans, y, self.ratio, rng), self.C, rng)
            for label, y in enumerate(Y.T == 1)
            if 0 < y.sum() < len(y)
        }
        return self

    def decision_function(self, X: Matrix) -> Array:
        X = compact(self.check_rows(X))
        scores = np.tile(self.frequencies_, (X.shape[0], 1))  # stays for the constant labels
        for label, model in self.models_.items():
            scores[:, label] = model.probabilities(X)
        return scores


@dataclass(frozen=True)
class LabelModel:
    centres: Array
    weights: Array
    offset: float

    def probabilities(self, X: Matrix) -> Array:
        return expit(np.sqrt(squared_distances(X, self.centres)) @ self.weights + self.offset)


def _clusters(kmeans: KMeans, y: Array, ratio: float, rng: np.random.RandomState) -> Array:
    """0 to m - 1 for the positive rows, m to 2m - 1 for the negative ones."""
    m = math.ceil(ratio * min(y.sum(), (~y).sum()))
    clusters = np.empty(len(y), dtype=np.intp)
    clusters[y] = kmeans.cluster(np.flatnonzero(y), m, rng)
    clusters[~y] = m + kmeans.cluster(np.flatnonzero(~y), m, rng)
    return clusters


def fit_label(X: Matrix, y: Array, clusters: Array, C: float, rng: np.random.RandomState) -> LabelModel:
    """The SVM on all rows, calibrated on the held-out decision values of one SVM per fold."""
    centres = cluster_means(X, clusters, clusters.max() + 1)
    features = np.sqrt(squared_distances(X, centres))
    folds = rng.permutation(len(y)) % FOLDS
    weights, offsets = linear_svms(features, y, folds != np.arange(FOLDS + 1)[:, None], C)
    slope, shift = platt(np.vecdot(features, weights[folds]) + offsets[folds], y)
    return LabelModel(centres, slope * weights[-1], slope * offsets[-1] + shift)


def linear_svms(features: Array, y: Array, used: Array, C: float) -> tuple[Array, Array]:
    """Weights and offset of an SVM for each row of the mask `used`. With one class, f is its sign."""
    signs, mean = np.where(y, 1.0, -1.0), features.mean(axis=0)
    centred = features - mean
    # Distances are nearly collinear. On uncorrelated columns of one size, float32 is enough.
    variances, axes = np.linalg.eigh(centred.T @ centred / len(y))
    variances = np.maximum(variances, 1e-12 * variances[-1]) + 1e-3 / C
    axes /= np.sqrt(variances)
    Z = (np.vstack([axes.T @ centred.T, np.ones(len(y))]) * signs).T.astype(np.float32)
    balance = used @ signs
    unsolved = np.abs(balance) < used.sum(axis=1)
    W = np.zeros((len(used), Z.shape[1]))
    W[:, -1] = np.sign(balance)
    penalty = np.append(1 / (C * variances), 0)
    if len(y) >= _MANY_ROWS:
        Z = np.ascontiguousarray(Z)
        for j in np.flatnonzero(unsolved):
            if (w := minimise_smoothed_hinge(Z.compress(used[j], axis=0), penalty, GAP)) is not None:
                W[j], unsolved[j] = w, False
    if unsolved.any():
        W[unsolved] = minimise_hinge(Rows(Z), np.diag(penalty), used[unsolved], GAP)
    weights = W[:, :-1] @ axes.T
    return weights, W[:, -1] - weights @ mean


def platt(f: Array, y: Array) -> Array:
    """The (A, B) for which 1 / (1 + exp(-(A f + B))) best predicts the smoothed labels: damped Newton."""
    positives, negatives = y.sum(), (~y).sum()
    targets = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    design = np.vstack([f, np.ones(len(f))])

    def loss(point: Array) -> float:
        z = point @ design
        return np.log1p(np.exp(-np.abs(z))).sum() + np.maximum(z, 0).sum() - targets @ z

    point = np.array([0, np.log((positives + 1) / (negatives + 1))])
    value = loss(point)
    for _ in range(100):
        p = expit(point @ design)
        gradient = design @ (p - targets)
        step = np.linalg.solve((design * (p * (1 - p))) @ design.T + 1e-9 * np.eye(2), gradient)
        while gradient @ step > 1e-8 and (trial := loss(point - step)) > value - 1e-4 * gradient @ step:
            step /= 2
        if gradient @ step <= 1e-8:
            break
        point, value = point - step, trial
    return point
