"""TRAM: label compositions and label counts spread over a neighbour graph, after an MDDM projection."""

from collections.abc import Iterator
from itertools import islice
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from sklearn.utils import gen_batches

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, labelled_rows
from mlbench.core.errors import InputError
from mlbench.core.method import Abilities, Method
from mlbench.numerics.neighbours import nearest_neighbours, neighbour_graph
from mlbench.params import COUNT

_MAX_SWEEPS, _TOL = 1000, 1e-12
_COLUMNS = 32  # swept together, so that they stay in the cache
_WEAKEST = 1e-12  # of a row's strongest edge; with less, a few far outliers make the system singular


def _projection(X: Matrix, Y: Array) -> Array:
    """MDDM: orthonormal directions that span the covariance of features and labels; one of 0 if none does."""
    directions, strength, _ = np.linalg.svd(X.T @ (Y - Y.mean(axis=0)), full_matrices=False)
    return directions[:, strength > 1e-6 * strength[0]] if strength[0] else np.zeros((X.shape[1], 1))


def _transitions(points: Array, k: int) -> sparse.csr_array:
    """Gaussian weights on the edges that either end chose, with each row scaled to sum 1."""
    indices, distances = nearest_neighbours(points, k)
    exponents = distances / (2 * distances.mean() or 1)
    W = neighbour_graph(indices, 1 + exponents)  # the 1 keeps edges of length 0 in the sparse matrix
    W = W.maximum(W.T).tocsr()
    nearest = np.repeat(1 + exponents[:, 0], np.diff(W.indptr))  # cancels in the scaling; averts underflow
    W.data = np.maximum(np.exp(nearest - W.data), _WEAKEST)
    return sparse.diags_array(1 / W.sum(axis=1)) @ W


def _radius(W: sparse.csr_array) -> float:
    """A bound on the eigenvalues of W: the rate at which the chance falls that a walk has not yet ended."""
    walking, sweeps = W.sum(axis=1), 1
    while sweeps < _MAX_SWEEPS and walking.max(initial=0) > _TOL:
        walking, sweeps = W @ walking, sweeps + 1
    return min(walking.max(initial=0) ** (1 / sweeps), 1)


def _chebyshev(W: sparse.csr_array, B: Array | float, F: Array, radius: float) -> Iterator[Array]:
    """The iterates of F = WF + B with Chebyshev's momentum, for real eigenvalues within the radius."""
    previous, F, weight = F, W @ F + B, 2.0
    while True:
        yield F
        weight = 1 / (1 - radius**2 * weight / 4)
        following = W @ F
        following += B
        following -= previous
        following *= weight
        following += previous
        previous, F = F, following


def _fixed_point(W: sparse.csr_array, B: Array) -> Array:
    """The F = WF + B of a random walk that W keeps among the unlabeled rows.

    Iterating takes linear time. All columns get as many sweeps as a random error needs to die out, so equal
    scores stay equal. Where labelled rows are too few or too far for that, the system is factorised.
    """
    radius = _radius(W)
    errors = _chebyshev(W, 0, np.random.default_rng(0).random(len(B)), radius)
    for sweeps, error in enumerate(islice(errors, _MAX_SWEEPS)):
        if np.abs(error).max(initial=0) < _TOL:
            blocks = (B[:, block].copy() for block in gen_batches(B.shape[1], _COLUMNS))
            F = [next(islice(_chebyshev(W, b, b, radius), sweeps, None)) for b in blocks]
            return np.hstack(F).clip(0)
    system = (sparse.eye_array(len(B)) - W).tocsc()
    # The pattern is symmetric and the diagonal dominates, so the factors need no pivoting.
    return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve(B)


def _propagate(W: sparse.csr_array, known: Array) -> Array:
    """Values for the rows after the known ones, each its neighbours' mean; 0 with no path to a known row."""
    n = len(known)
    component = connected_components(W, directed=False)[1]
    reached = np.flatnonzero(np.isin(component[n:], component[:n]))
    rows = W[n + reached]
    values = np.zeros((W.shape[0] - n, known.shape[1]))
    values[reached] = _fixed_point(rows[:, n + reached], rows[:, :n] @ known)
    return values


class TRAM(Method):
    """Transductive multi-label learning via label set propagation (Kong, Ng and Zhou, TKDE 2013).

    k is the number of neighbours. The results are `transduction_scores_` and `transduction_`; there is no
    model for new rows. Candidates are taken as true.
    """

    abilities = Abilities(unlabeled_rows=True, sparse=True, new_rows=False)
    rules = {"k": COUNT}
    search_space = {"k": [5, 10, 20, 40]}
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = 0.0  # for `decide` alone: `transduction_` takes each row's propagated number of labels
    citation = """@article{kong2013tram,
  author = {Kong, Xiangnan and Ng, Michael K. and Zhou, Zhi-Hua},
  title = {Transductive multilabel learning via label set propagation},
  journal = {IEEE Transactions on Knowledge and Data Engineering},
  volume = {25},
  number = {3},
  pages = {704--719},
  year = {2013}
}"""

    def __init__(self, k: int = 10):
        self.k = k

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        labelled = labelled_rows(Y)
        known = Y[labelled]
        counts = known.sum(axis=1, keepdims=True)
        values = np.empty((len(Y), Y.shape[1] + 1))  # each row's composition, then its number of labels
        values[labelled] = np.hstack([known / np.maximum(counts, 1), counts])
        if not labelled.all():
            points = X @ _projection(X[labelled], known)
            W = _transitions(np.vstack([points[labelled], points[~labelled]]), self.k)
            values[~labelled] = _propagate(W, values[labelled])
        self.transduction_scores_ = values[:, :-1]
        best = np.argsort(-self.transduction_scores_, axis=1, kind="stable")
        taken = np.arange(Y.shape[1]) < np.floor(values[:, -1:].round(9) + 0.5)
        self.transduction_ = np.empty(Y.shape, dtype=int)
        np.put_along_axis(self.transduction_, best, taken, axis=1)
        return self

    def decision_function(self, X: Matrix) -> Array:
        raise InputError(
            "TRAM cannot score new rows: give them to fit as unlabeled rows (all NaN in Y) and read "
            "transduction_scores_, or set transductive = true in the suite's protocol"
        )
