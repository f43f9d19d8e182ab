"""PARTICLE: elicit credible labels from the candidates, train an SVM per pair of labels, and count votes."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities, Method
from mlbench.numerics.least_squares import gram as gram_matrix
from mlbench.numerics.neighbours import inner_products, neighbour_graph
from mlbench.numerics.svm import fit_svm
from mlbench.params import FLAG, POSITIVE, SHARE, Rule, whole
from mlbench_baselines.candidates._credible import credible_labels, minmax

_BLOCK = 2**19  # kernel entries or decisions held at a time in voting
_FEW = 128  # rows that LIBSVM gets as a matrix of their own, as it spends time on each row that it is shown

Kernel: TypeAlias = Callable[[slice], Array]  # from a block of rows to training rows x those rows


class _Sides:
    """Which training rows take which side in the SVM of two labels, or in those of two arrays of labels."""

    def __init__(self, credible: Array, candidate: Array) -> None:
        self.credible, self.absent = np.ascontiguousarray(credible.T), np.ascontiguousarray(~candidate.T)

    def __call__(self, u: int | Array, v: int | Array, rows: slice = slice(None)) -> tuple[Array, Array]:
        """Masks of the rows on u's side, and of those on either."""
        positive = self.credible[u, rows] & self.absent[v, rows]
        return positive, positive | self.credible[v, rows] & self.absent[u, rows]


class _Duels(NamedTuple):
    """The SVMs of the pairs of labels that have rows on both sides."""

    pairs: Array  # SVMs x 2
    dual: sparse.csr_array  # SVMs x training rows
    intercepts: Array

    def losses(self, kernel: Kernel, count: int) -> Iterator[tuple[slice, Array]]:
        """Blocks of `count` rows, and where the first label loses the vote in them: SVMs x rows."""
        for block in gen_batches(count, max(_BLOCK // max(self.dual.shape), 64)):
            yield block, self.dual @ kernel(block) <= -self.intercepts[:, None]

    def tally(self, kernel: Kernel, count: int, weights: Array, opening: Array) -> Array:
        """Each label's sum of weighted votes, rows x labels. It is `opening` if all first labels win."""
        transfers = neighbour_graph(self.pairs, np.outer(weights, [-1, 1]), len(opening)).T
        return np.vstack([opening + (transfers @ lost).T for _, lost in self.losses(kernel, count)])


def _fit_pair(gram: Array, positive: Array, used: Array, C: float) -> tuple[Array, Array, float]:
    rows = np.flatnonzero(used)
    if len(rows) > _FEW:
        return fit_svm(gram, 2.0 * positive - used, C)
    support, coefficients, intercept = fit_svm(gram[rows[:, None], rows], 2.0 * positive[rows] - 1, C)
    return rows[support], coefficients, intercept


def _train(gram: Array, sides: _Sides, C: float) -> _Duels:
    """Only labels that are ever credible can have rows on their side."""
    pairs, supports, coefficients, intercepts = [], [np.empty(0, int)], [np.empty(0)], []
    for pair in combinations(np.flatnonzero(sides.credible.any(axis=1)).tolist(), 2):
        positive, used = sides(*pair)
        if 0 < np.count_nonzero(positive) < np.count_nonzero(used):
            support, values, intercept = _fit_pair(gram, positive, used, C)
            pairs.append(pair)
            supports.append(support)
            coefficients.append(values)
            intercepts.append(intercept)
    starts, shape = np.cumsum([*map(len, supports)]), (len(pairs), len(gram))
    dual = sparse.csr_array((np.concatenate(coefficients), np.concatenate(supports), starts), shape)
    return _Duels(np.array(pairs, int).reshape(-1, 2), dual, np.array(intercepts))


class _Particle(Method):
    abilities = Abilities(sparse=True)
    rules = {
        "k": whole(2),
        "alpha": SHARE,
        "thr": Rule("a number above 0, up to 1", lambda value: POSITIVE.accepts(value) and value <= 1),
        "C": POSITIVE,
        "intended": FLAG,
    }
    search_space = {"k": [5, 10, 20], "thr": [0.1, 0.5, 0.9], "C": [0.1, 1.0, 10.0]}
    fidelity = Fidelity.CODE
    defaults = "authors"
    version = 2
    citation = """@inproceedings{fang2019particle,
  author = {Fang, Jun-Peng and Zhang, Min-Ling},
  title = {Partial multi-label learning via credible label elicitation},
  booktitle = {AAAI Conference on Artificial Intelligence},
  year = {2019}
}"""

    def __init__(
        self, k: int = 10, alpha: float = 0.95, thr: float = 0.9, C: float = 1.0, intended: bool = False
    ):
        self.k = k
        self.alpha = alpha
        self.thr = thr
        self.C = C
        self.intended = intended

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        gram = gram_matrix(X)
        self.rows_ = compact(X).copy()
        self.credible_, self.recovered_scores_ = credible_labels(
            self.rows_, Y, self.k, self.alpha, self.thr, self.intended
        )
        self._fit_votes(gram, Y == 1)
        return self

    def _fit_votes(self, gram: Array, candidate: Array) -> None:
        raise NotImplementedError

    def _votes(self, X: Matrix) -> Array:
        X = self.check_rows(X)
        return self.duels_.tally(
            lambda block: inner_products(self.rows_, X[block]), X.shape[0], self.weights_, self.opening_
        )


class PMLVLS(_Particle):
    """PARTICLE with virtual label splitting (Fang and Zhang, AAAI 2019).

    k neighbours vote on each candidate, which is credible from a rescaled vote of thr. alpha is the rate of
    propagation and C the SVMs' cost. In the released code a row is its own neighbour, so next to nothing
    propagates; `intended=True` leaves it out. A label is predicted if it outvotes a virtual label, whose
    total is not among the scores, so `predict` is not a function of them.
    """

    def _fit_votes(self, gram: Array, candidate: Array) -> None:
        virtual = np.ones((len(gram), 1), dtype=bool)  # credible in every row, and never a candidate
        sides = _Sides(np.hstack([self.credible_, virtual]), np.hstack([candidate, ~virtual]))
        self.duels_ = _train(gram, sides, self.C)
        first, second = self.duels_.pairs.T
        right, seen = np.zeros((2, len(first)))
        for block, lost in self.duels_.losses(lambda block: gram[:, block], len(gram)):
            positive, used = sides(first, second, block)
            right += ((lost != positive) & used).sum(axis=1)
            seen += used.sum(axis=1)
        self.weights_ = right / seen
        self.opening_ = np.bincount(first, self.weights_, len(sides.credible))

    def _totals(self, X: Matrix) -> Array:
        return np.ceil(self._votes(X).round(9))  # a whole sum stays whole in any order of addition

    def decision_function(self, X: Matrix) -> Array:
        return minmax(self._totals(X)[:, :-1])

    def predict(self, X: Matrix) -> Array:
        totals = self._totals(X)
        return (totals[:, :-1] > totals[:, -1:]).astype(int)


class PMLMAP(_Particle):
    """PARTICLE with maximum a posteriori reasoning (Fang and Zhang, AAAI 2019).

    The parameters are those of `PMLVLS`. The odds of a label given its number of votes are counted on the
    training rows and their candidates, never on test labels.
    """

    threshold = 0.5

    def _fit_votes(self, gram: Array, candidate: Array) -> None:
        n, q = candidate.shape
        self.duels_ = _train(gram, _Sides(self.credible_, candidate), self.C)
        self.weights_ = np.ones(len(self.duels_.pairs))
        self.opening_ = np.arange(q)[::-1]  # a pair without an SVM votes for its first label, too
        votes = self.duels_.tally(lambda block: gram[:, block], n, self.weights_, self.opening_)
        cells = q * np.arange(q) + votes.astype(int)
        with_label, without = (
            1 + np.bincount(cells[rows], minlength=q * q).reshape(q, q) for rows in (candidate, ~candidate)
        )
        count = candidate.sum(axis=0)[:, None]
        prior = (1 + count) / (2 + n)
        self.odds_ = prior * (with_label / (q + count)) / ((1 - prior) * (without / (q + n - count)))

    def decision_function(self, X: Matrix) -> Array:
        votes = self._votes(X).astype(int)
        return minmax(self.odds_[np.arange(votes.shape[1]), votes])
