"""PLAIN: the network's targets are the candidates and its own outputs, smoothed over two graphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix
from mlbench.neural import NeuralMethod, Training
from mlbench.numerics.neighbours import nearest_neighbours, neighbour_graph
from mlbench.params import COUNT, Range, between

_STEPS, _STEP_SIZE = 200, 0.01


def _normalised(S: Matrix) -> Matrix:
    sums = S.sum(axis=1)
    scale = sparse.diags_array(np.where(sums > 0, sums, np.inf) ** -0.5)
    return scale @ S @ scale


def row_graph(X: Array, k: int) -> Matrix:
    """Each row is joined to its k most similar by cosine. Rows at an obtuse angle are not joined."""
    X = normalize(X.astype(float))
    empty = np.count_nonzero(X, axis=1) == 0  # a further feature puts these at a right angle to the others
    neighbours, distances = nearest_neighbours(np.c_[X, empty], k)
    C = neighbour_graph(neighbours, np.maximum(1 - distances / 2, 0) ** 3 * ~empty[:, None])
    return _normalised(C + C.T).tocsr()


def label_graph(Y: Array) -> Array:
    counts = Y.sum(axis=0)
    R = Y.T @ Y / np.maximum(counts + counts[:, None], 1)
    return _normalised(R - np.diag(R.diagonal()))


class Propagation:
    """The authors' 200 gradient steps from Z = Y, for any outputs P, at the cost of a few.

    The steps give Y + g(K) (P + eta Y - K Y), where K Z = (1 + eta) Z + alpha (Z - A Z) + beta (Z - Z B) and
    g(x) = (1 - (1 - 0.01 x)^200) / x. On the narrow spectrum of K, a short Chebyshev series equals g.
    """

    def __init__(self, A: Matrix, B: Array, Y: Array, alpha: float, beta: float, eta: float) -> None:
        centre, radius = 1 + eta + alpha + beta, max(alpha + beta, 1e-9)
        self.A, self.B, self.Y = alpha / radius * A, beta / radius * B, Y
        self.constant = (eta - centre) * Y + radius * self._spread(Y)

        def g(t: Any) -> Any:
            return (1 - (1 - _STEP_SIZE * (centre - radius * t)) ** _STEPS) / (centre - radius * t)

        self.series = np.polynomial.chebyshev.chebtrim(
            np.polynomial.chebyshev.chebinterpolate(g, _STEPS), 1e-8
        )

    def _spread(self, Z: Array) -> Array:
        """(centre - K) Z / radius, whose eigenvalues lie from -1 to 1."""
        return self.A @ Z + Z @ self.B

    def targets(self, P: Array) -> Array:
        """Each label's column runs from 0 to 1, unless it is constant or has no candidate."""
        term = P + self.constant
        Z, earlier = self.Y + self.series[0] * term, None
        for coefficient in self.series[1:]:
            earlier, term = term, self._spread(term) if earlier is None else 2 * self._spread(term) - earlier
            Z += coefficient * term
        span = np.ptp(Z, axis=0)
        return (Z - Z.min(axis=0)) / np.where(self.Y.any(axis=0) & (span > 1e-9), span, np.inf)


class PLAIN(NeuralMethod):
    """`alpha` weighs the graph of the rows, `beta` that of the labels, and `eta` the candidates."""

    width: int = 64
    depth: int = 2
    dropout: float = 0.0
    scaling: str = "standard"
    learning_rate: float = 0.01
    epochs: int = 30
    averaging: bool = False
    hold_out_size: float = 0
    k: int = 10
    alpha: float = 0.1
    beta: float = 0.01
    eta: float = 1.0

    # Within these bounds the authors' steps are stable.
    rules = {"k": COUNT, "alpha": between(0, 20), "beta": between(0, 20), "eta": between(0, 100)}
    search_space = {
        "scaling": ["standard", "none"],
        "epochs": [30, 100],
        "learning_rate": Range(0.01, 0.3, log=True),
        "alpha": [0.001, 0.01, 0.1],
        "beta": [0.001, 0.01, 0.1],
        "eta": [0.1, 1.0, 10.0],
    }
    rough = {}  # it has no refit to skip
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = 0.7
    replayable = True
    citation = """@inproceedings{wang2023plain,
  author = {Wang, Haobo and others},
  title = {Deep partial multi-label learning with graph disambiguation},
  booktitle = {International Joint Conference on Artificial Intelligence},
  year = {2023}
}"""

    def optimizer(self, parameters: Iterable[Any]) -> torch.optim.Optimizer:
        return torch.optim.SGD(
            parameters, self.learning_rate, 0.9, weight_decay=self.weight_decay, fused=True
        )

    def train(self, training: Training) -> None:
        own, Z = training.rows, training.Y.clone()
        P = Y = Z[own].double().cpu().numpy()
        A = row_graph(training.X[own].cpu().numpy(), self.k)
        propagation = Propagation(A, label_graph(Y), Y, self.alpha, self.beta, self.eta)
        optimizer = self.optimizer(training.network.parameters())

        def loss(logits: Tensor, rows: Tensor) -> Tensor:
            return binary_cross_entropy_with_logits(logits, Z[rows])

        for _ in training.epochs(self.epochs):
            Z[own] = torch.from_numpy(propagation.targets(P)).to(Z)
            training.one_pass(optimizer, loss)
            P = training.probabilities()[own].cpu().numpy()
