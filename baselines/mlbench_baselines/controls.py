"""Controls that equal scikit-learn's: logistic regressions, alone or in a chain, and a random forest."""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from mlbench import Fidelity
from mlbench.arrays import Array, Matrix, compact, dense
from mlbench.method import Abilities, Method
from mlbench.numerics.lbfgs import Objective, minimise_each
from mlbench.params import COUNT, POSITIVE, Rule, optional, whole

_CERTAIN = 40.0  # the log-odds given to a constant label; its probability is 0 or 1 to within rounding
_TOLERANCE = 1e-4  # scikit-learn's
_BATCH = 2**16  # rows times labels that step together


def _logistic(X: Matrix, Y: Array, C: float, widths: Array) -> tuple[Array, Array]:
    """Coefficients and intercepts as LogisticRegression finds them. Label j sees `widths[j]` columns of X."""
    present, absent = (Y == 1).any(axis=0), (Y == 0).any(axis=0)
    coefficients, intercepts = np.zeros((X.shape[1], Y.shape[1])), np.where(present, _CERTAIN, -_CERTAIN)
    mixed, size = np.flatnonzero(present & absent), max(_BATCH // max(X.shape), 16)
    for start in range(0, len(mixed), size):
        labels = mixed[start : start + size]
        d = widths[labels].max()
        loss = _mean_loss(X if d == X.shape[1] else X[:, :d], Y[:, labels], C, widths[labels])
        W = minimise_each(loss, len(labels), d + 1, _TOLERANCE)
        coefficients[:d, labels], intercepts[labels] = W[:, :-1].T, W[:, -1]
    return coefficients, intercepts


def _mean_loss(X: Matrix, Y: Array, C: float, widths: Array) -> Objective:
    """The penalised loss per known row, of weights that end in an intercept. Unknown rows add a constant."""
    signs, counts = np.nan_to_num(2 * Y.T - 1).copy(), np.sum(~np.isnan(Y), axis=0)
    transposed, seen = X.T, np.arange(X.shape[1]) < widths[:, None]

    def objective(W: Array, labels: Array) -> tuple[Array, Array]:
        V, T = W[:, :-1], signs[labels]
        margins = np.add((X @ V.T).T, W[:, -1:], order="C")
        margins *= T
        odds = np.exp(-np.abs(margins))
        totals = 1 + odds
        value = np.log(totals).sum(axis=1) - np.minimum(margins, 0).sum(axis=1) + np.vecdot(V, V) / (2 * C)
        errors = np.maximum(odds, margins < 0, out=odds)
        errors /= totals
        errors *= T
        gradient = np.column_stack([(V / C - (transposed @ errors.T).T) * seen[labels], -errors.sum(axis=1)])
        return value / counts[labels], gradient / counts[labels, None]

    return objective


class BinaryRelevance(Method):
    """One logistic regression per label, on the rows where it is known. Scores are probabilities."""

    abilities = Abilities(missing_labels=True, sparse=True)
    rules = {"C": POSITIVE}
    search_space = {"C": [0.01, 0.1, 1.0, 10.0, 100.0]}
    fidelity = Fidelity.CONTROL
    defaults = "ours"
    threshold = 0.5

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        X = compact(X, max_density=0.2)
        self.coef_, self.intercept_ = _logistic(X, Y, self.C, np.full(Y.shape[1], X.shape[1]))
        return self

    def decision_function(self, X: Matrix) -> Array:
        return expit(self.check_rows(X) @ self.coef_ + self.intercept_)


class ClassifierChain(Method):
    """Logistic regressions in a random order. Scores are probabilities.

    Each also sees the earlier labels: the given ones when it is fitted, the predicted ones when it scores.
    """

    abilities = Abilities(sparse=True)
    rules = {"C": POSITIVE, "random_state": optional(whole(0))}
    search_space = BinaryRelevance.search_space
    fidelity = Fidelity.CONTROL
    defaults = "ours"
    threshold = 0.5

    def __init__(self, C: float = 1.0, random_state: int | None = 0) -> None:
        self.C = C
        self.random_state = random_state

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        d, q = X.shape[1], Y.shape[1]
        self.order_ = np.random.default_rng(self.random_state).permutation(q)
        X, Y = compact(X, max_density=0.2), Y[:, self.order_]
        inputs = sparse.hstack([X, sparse.csr_array(Y)], "csr") if sparse.issparse(X) else np.hstack([X, Y])
        self.coef_, self.intercept_ = _logistic(inputs, Y, self.C, d + np.arange(q))
        return self

    def decision_function(self, X: Matrix) -> Array:
        X = self.check_rows(X)
        on_features, on_labels = np.split(self.coef_, [X.shape[1]])
        odds = (X @ on_features + self.intercept_).T.copy()
        for j, influence in enumerate(on_labels):
            odds[j + 1 :, odds[j] > 0] += influence[j + 1 :, None]
        return expit(odds[np.argsort(self.order_)].T)


class RandomForest(Method):
    """One forest for all labels. Scores are the mean label frequencies in a row's leaves.

    The trees are regression trees, since squared error on 0/1 labels splits as the Gini impurity does.
    """

    abilities = Abilities(sparse=True)
    rules = {
        "n_estimators": COUNT,
        "max_features": Rule(
            "'sqrt', 'log2', a count, or a share above 0",
            lambda x: x in ("sqrt", "log2") or COUNT.accepts(x) or (POSITIVE.accepts(x) and x <= 1),
        ),
        "min_samples_leaf": COUNT,
        "random_state": optional(whole(0)),
    }
    search_space = {"max_features": ["sqrt", "log2"], "min_samples_leaf": [1, 3, 10]}
    fidelity = Fidelity.CONTROL
    defaults = "ours"
    threshold = 0.5

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: str | float = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        X, Y = compact(X).astype(np.float32), np.ascontiguousarray(Y)
        if sparse.issparse(X):  # the trees take sparse columns, and only with 32-bit indices
            X = X.tocsc()
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        grower = RandomForestRegressor(
            1,
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            random_state=np.random.RandomState(np.random.MT19937(self.random_state)),
        )
        targets = Y if Y.shape[1] > 1 else Y[:, 0]
        self.trees_ = [_Tree(grower.fit(X, targets)[0]) for _ in range(self.n_estimators)]
        return self

    def decision_function(self, X: Matrix) -> Array:
        X = self.check_rows(X).astype(np.float32)
        return dense(sum(tree.frequencies[tree.leaves(X)] for tree in self.trees_)) / len(self.trees_)


class _Tree:
    """A fitted tree with sparse leaves. scikit-learn keeps q numbers at every node: gigabytes in a forest."""

    def __init__(self, fitted: DecisionTreeRegressor) -> None:
        tree = fitted.tree_
        self.children = np.column_stack([tree.children_left, tree.children_right])
        self.feature, self.threshold = tree.feature.copy(), tree.threshold.copy()
        self.frequencies = sparse.csr_array(tree.value[:, :, 0] * (self.children[:, :1] < 0))

    def leaves(self, X: Matrix) -> Array:
        nodes, rows = np.zeros(X.shape[0], dtype=np.intp), np.arange(X.shape[0])
        while len(rows := rows[self.children[nodes[rows], 0] >= 0]):
            at = nodes[rows]
            nodes[rows] = self.children[at, (X[rows, self.feature[at]] > self.threshold[at]).astype(np.intp)]
        return nodes
