"""ML-kNN: each label's posterior, given how many of a row's k nearest neighbours have it."""

import math

import numpy as np

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities
from mlbench.numerics.neighbours import nearest_neighbours, neighbour_graph
from mlbench.params import COUNT, NON_NEGATIVE
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines._base import AT_LEAST_HALF


class MLkNN(StagedMethod):
    """`k` neighbours vote, and `smooth` is added to every count. With fewer than k rows, all vote."""

    abilities = Abilities(sparse=True)
    rules = {"k": COUNT, "smooth": NON_NEGATIVE}
    search_space = {"k": [5, 8, 10, 12, 16, 24, 32]}
    citation = """@article{zhang2007mlknn,
  author = {Zhang, Min-Ling and Zhou, Zhi-Hua},
  title = {{ML-KNN}: a lazy learning approach to multi-label learning},
  journal = {Pattern Recognition},
  volume = {40},
  number = {7},
  pages = {2038--2048},
  year = {2007}
}"""
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = AT_LEAST_HALF

    def __init__(self, k: int = 10, smooth: float = 1.0) -> None:
        self.k = k
        self.smooth = smooth

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        reach = 12 * 2 ** math.ceil(math.log2(max(self.k / 12, 1)))  # one search serves every k up to this
        neighbours = stages.once(("neighbours", reach), lambda: nearest_neighbours(X, reach)[0])[:, : self.k]
        self.X_, self.Y_ = compact(X).copy(), Y.astype(np.int8)
        self.posteriors_ = _posteriors(_votes(neighbours, Y), Y, neighbours.shape[1], self.smooth)

    def decision_function(self, X: Matrix) -> Array:
        X = self.check_rows(X)
        neighbours, _ = nearest_neighbours(self.X_, len(self.posteriors_) - 1, X)
        return np.take_along_axis(self.posteriors_, _votes(neighbours, self.Y_), axis=0)


def _votes(neighbours: Array, Y: Array) -> Array:
    return (neighbour_graph(neighbours, 1.0, len(Y)) @ Y).astype(np.intp)


def _posteriors(votes: Array, Y: Array, k: int, smooth: float) -> Array:
    """The probability of each label (column) given 0 to k votes (rows)."""
    n, q = Y.shape
    cells = (Y.astype(np.intp) * (k + 1) + votes) * q + np.arange(q)
    counts = smooth + np.bincount(cells.ravel(), minlength=2 * (k + 1) * q).reshape(2, k + 1, q)
    absent, present = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    prior = (smooth + Y.sum(axis=0)) / (2 * smooth + n)
    evidence = prior * present + (1 - prior) * absent
    return np.divide(prior * present, evidence, out=np.tile(prior, (k + 1, 1)), where=evidence > 0)
