"""PML-MD: a candidate is trusted as far as training on it would lower the loss on a few held-out rows."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from mlbench import Fidelity
from mlbench.neural import NeuralMethod, Training
from mlbench.params import COUNT, FLAG, one_of


class Pairs:
    """Each entry that has some confidence p, paired with every label of its row. No other pair has a loss."""

    def __init__(self, p: Tensor) -> None:
        self.rows, self.labels = p.nonzero(as_tuple=True)
        self.weights = self.differences(p).relu() / (len(p) * max(p.shape[1] - 1, 1))

    def differences(self, values: Tensor) -> Tensor:
        """values[i, j] - values[i, k], with a row for each of the entries (i, j) and a column for each k."""
        rows = values.index_select(0, self.rows)
        return rows.gather(1, self.labels[:, None]) - rows

    def loss(self, f: Tensor) -> Tensor:
        return (self.weights * (1 - self.differences(f)).relu()).sum()

    def gradient(self, f: Tensor) -> Tensor:
        """Of the loss with respect to f. The meta step needs it at every batch, and autograd takes longer."""
        active = self.weights * (self.differences(f) < 1)
        active.scatter_(1, self.labels[:, None], -active.sum(dim=1, keepdim=True))
        return torch.zeros_like(f).index_add_(0, self.rows, active)


def confidences(f: Tensor, Y: Tensor, x: Tensor, x_held: Tensor, held_gradient: Tensor) -> Tensor:
    """The exact value of what the authors get by differentiating through a trial step at p = 0."""
    u = x @ (x_held.T @ held_gradient) + held_gradient.sum(dim=0)  # how f moves along that gradient
    candidates = Pairs(Y)
    margins = candidates.differences(f)
    gains = -(candidates.differences(u) * (1.0 + (margins.abs() < 1))).sum(dim=1).clamp(max=0)
    r = torch.zeros_like(f).index_put_((candidates.rows, candidates.labels), gains)
    return r / r.amax(dim=1, keepdim=True).clamp(min=1e-30)


class PMLMD(NeuralMethod):
    """The held-out rows guide every step, and the last epoch is kept.

    With `trusted`, a run gives those rows their true labels, as the paper does.
    """

    depth: int = 0
    dropout: float = 0.0
    scaling: str = "none"
    learning_rate: float = 0.01
    weight_decay: float = 1e-4
    batch_size: int = 100
    epochs: int = 500
    averaging: bool = False
    hold_out_size: float = 50
    refit: bool = False
    trusted: bool = False

    rules = {
        "depth": one_of(0),  # the confidences are derived for the linear model
        **dict.fromkeys(["averaging", "refit"], one_of(False)),
        "patience": one_of(None),
        "hold_out_size": COUNT,
        "trusted": FLAG,
    }
    search_space = {"learning_rate": [0.001, 0.01, 0.1]}
    rough = {}  # it has no refit to skip
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = 0.8
    citation = """@inproceedings{xie2021pmlmd,
  author = {Xie, Ming-Kun and Sun, Feng and Huang, Sheng-Jun},
  title = {Partial multi-label learning with meta disambiguation},
  booktitle = {ACM SIGKDD Conference on Knowledge Discovery and Data Mining},
  doi = {10.1145/3447548.3467259},
  year = {2021}
}"""

    def optimizer(self, parameters: Iterable[Any]) -> torch.optim.Optimizer:
        return torch.optim.SGD(
            parameters, self.learning_rate, 0.9, weight_decay=self.weight_decay, fused=True
        )

    @property
    def wants_true_labels(self) -> bool:
        return self.trusted

    def train(self, training: Training) -> None:
        network, X, Y = training.network, training.X, training.Y
        x_held, held = X[training.held_rows], Pairs(torch.tensor(training.hold_out.Y).to(Y).nan_to_num())
        optimizer = self.optimizer(network.parameters())

        def loss(f: Tensor, rows: Tensor) -> Tensor:
            with torch.no_grad():
                p = confidences(f, Y[rows], X[rows], x_held, held.gradient(network(x_held)))
            return Pairs(p).loss(f)

        for training.epoch in range(1, self.epochs + 1):
            training.one_pass(optimizer, loss)
