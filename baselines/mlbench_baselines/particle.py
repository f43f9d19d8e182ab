"""PARTICLE: elicit credible labels from the candidates, train an SVM per pair of labels, and count votes."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mlbench import Fidelity
from mlbench.arrays import Array, Matrix, compact
from mlbench.method import Method
from mlbench.numerics.least_squares import gram as gram_matrix
from mlbench.numerics.svm import fit_svm
from mlbench.params import FLAG, POSITIVE, SHARE, Rule, whole
from mlbench_baselines._credible import credible_labels, minmax

_BLOCK = 2**22  # kernel entries held at a time in scoring


class _Duels(NamedTuple):
    """The SVMs of one label against each later label. An untrained one has only an intercept of 1."""

    dual: sparse.csr_array  # SVMs x training rows
    intercepts: Array
    weights: Array  # of each SVM's vote

    def wins(self, kernel: Array) -> Array:
        """Where the earlier label gets the vote: SVMs x rows, for a kernel of training rows x rows."""
        return self.dual @ kernel > -self.intercepts[:, None]


def _pair_signs(credible: Array, candidate: Array) -> Iterator[Array]:
    """For each label u but the last, every row's class in u's duels: later labels x rows, of 1, -1 and 0."""
    credible, absent = np.ascontiguousarray(credible.T), np.ascontiguousarray(~candidate.T)
    for u in range(len(credible) - 1):
        positive = credible[u] & absent[u + 1 :]
        yield positive.astype(np.int8) - (credible[u + 1 :] & absent[u] & ~positive)


def _train(gram: Array, signs: Array, C: float) -> _Duels:
    """An SVM of weight 1 for each row of `signs`."""
    untrained = (np.empty(0, dtype=int), np.empty(0), 1.0)
    usable = signs.max(axis=1) - signs.min(axis=1) == 2
    supports, coefficients, intercepts = zip(
        *(fit_svm(gram, row, C) if both else untrained for row, both in zip(signs, usable, strict=True)),
        strict=True,
    )
    starts = np.cumsum([0, *map(len, supports)])
    dual = sparse.csr_array((np.concatenate(coefficients), np.concatenate(supports), starts), signs.shape)
    return _Duels(dual, np.array(intercepts), np.ones(len(signs), dtype=np.float32))


def _tally(duels: list[_Duels], kernel: Array) -> Array:
    """Each label's sum of weighted votes, rows x labels."""
    votes = np.zeros((len(duels) + 1, kernel.shape[1]))
    for u, group in enumerate(duels):
        wins, weights = group.wins(kernel), group.weights[:, None]
        votes[u] += (weights * wins).sum(axis=0)
        votes[u + 1 :] += weights * ~wins
    return votes.T


class _Particle(Method):
    rules = {
        "k": whole(2),
        "alpha": SHARE,
        "thr": Rule("a number above 0, up to 1", lambda value: POSITIVE.accepts(value) and value <= 1),
        "C": POSITIVE,
        "intended": FLAG,
    }
    search_space = {"k": [10], "thr": [0.9]}
    fidelity = Fidelity.CODE
    defaults = "authors"
    citation = """@inproceedings{fang2019particle,
  author = {Fang and Zhang},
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
        self.credible_ = credible_labels(X, Y, self.k, self.alpha, self.thr, self.intended)
        self.rows_ = compact(X).copy()
        self._fit_votes(gram, Y == 1)
        return self

    def _fit_votes(self, gram: Array, candidate: Array) -> None:
        raise NotImplementedError

    def _votes(self, X: Matrix) -> Array:
        X, step = self.check_rows(X), max(_BLOCK // self.rows_.shape[0], 1)
        kernels = (self.rows_ @ X[start : start + step].T for start in range(0, len(X), step))
        return np.vstack([_tally(self.duels_, kernel) for kernel in kernels])


class PMLVLS(_Particle):
    """PARTICLE with virtual label splitting (Fang and Zhang, AAAI 2019).

    k neighbours vote on each candidate, which is credible from a rescaled vote of thr. alpha is the rate of
    propagation and C the SVMs' cost. In the released code a row is its own neighbour, so next to nothing
    propagates; `intended=True` leaves it out. A label is predicted if it outvotes a virtual label, whose
    total is not among the scores, so `predict` is not a function of them.
    """

    def _fit_votes(self, gram: Array, candidate: Array) -> None:
        virtual = np.ones((len(gram), 1), dtype=bool)  # credible in every row, and never a candidate
        self.duels_ = []
        for signs in _pair_signs(np.hstack([self.credible_, virtual]), np.hstack([candidate, ~virtual])):
            group = _train(gram, signs, self.C)
            used = signs != 0
            accuracy = ((group.wins(gram) == (signs > 0)) & used).sum(axis=1) / used.sum(axis=1).clip(1)
            self.duels_.append(group._replace(weights=accuracy * (np.diff(group.dual.indptr) > 0)))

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
        self.duels_ = [_train(gram, signs, self.C) for signs in _pair_signs(self.credible_, candidate)]
        cells = q * np.arange(q) + _tally(self.duels_, gram).astype(int)
        with_label, without = (
            1 + np.bincount(cells[rows], minlength=q * q).reshape(q, q) for rows in (candidate, ~candidate)
        )
        count = candidate.sum(axis=0)[:, None]
        prior = (1 + count) / (2 + n)
        self.odds_ = prior * (with_label / (q + count)) / ((1 - prior) * (without / (q + n - count)))

    def decision_function(self, X: Matrix) -> Array:
        votes = self._votes(X).astype(int)
        return minmax(self.odds_[np.arange(votes.shape[1]), votes])
