"""CDCR: after a warm-up, a candidate counts only while the network is confident of it."""

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from mlbench import Fidelity
from mlbench.neural import NeuralMethod, Training
from mlbench.params import COUNT, SHARE, Range, one_of
from mlbench_baselines.neural._one_cycle import one_cycle


def curriculum(P: Tensor, Y: Tensor, alpha: float, variant: str) -> Tensor:
    """The weight of each entry: 0 for a candidate that is ignored in this epoch, else 1."""
    if variant == "diff":
        P = P - (P * Y).sum(dim=0) / Y.sum(dim=0).clamp(min=1) + (P * Y).sum() / Y.sum().clamp(min=1)
    return ((Y == 0) | (alpha <= P)).float()


class CDCR(NeuralMethod):
    """`epochs` includes the warm-up. Each stage runs the start of a schedule of `cycle_epochs` epochs.

    The variant "diff" moves each label's bar `alpha` by how hard the label is.
    """

    weight_decay: float = 1e-4
    epochs: int = 57
    averaging: bool = False
    hold_out_size: float = 0
    warmup_epochs: int = 16
    cycle_epochs: int = 80
    alpha: float = 0.6
    variant: str = "cdcr"

    rules = {"warmup_epochs": COUNT, "cycle_epochs": COUNT, "alpha": SHARE, "variant": one_of("cdcr", "diff")}
    search_space = {**NeuralMethod.search_space, "alpha": Range(0.1, 0.8)}
    rough = {}  # it has no refit to skip
    fidelity = Fidelity.ADAPTATION
    defaults = "ours"
    threshold = 0.5
    replayable = True
    citation = """@article{sun2024cdcr,
  author = {Sun, Feng and Xie, Ming-Kun and Huang, Sheng-Jun},
  title = {A deep model for partial multi-label image classification with curriculum-based disambiguation},
  journal = {Machine Intelligence Research},
  year = {2024}
}"""

    def train(self, training: Training) -> None:
        Y, own, weights = training.Y, training.rows, torch.ones_like(training.Y)
        parameters = list(training.network.parameters())
        cycle = max(self.cycle_epochs, self.warmup_epochs, self.epochs - self.warmup_epochs)

        def loss(logits: Tensor, rows: Tensor) -> Tensor:
            return binary_cross_entropy_with_logits(logits, Y[rows], weights[rows], reduction="sum")

        for epoch in training.epochs(self.epochs):
            if epoch in (1, self.warmup_epochs + 1):
                biases = {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0}
                optimizer = self.optimizer(
                    [{"params": [each for each in parameters if each.ndim > 1]}, biases]
                )
                steps = cycle * math.ceil(len(own) / self.batch_size)
                schedule = one_cycle(optimizer, self.learning_rate, steps)
            if epoch > self.warmup_epochs:
                weights[own] = curriculum(training.probabilities()[own], Y[own], self.alpha, self.variant)
            training.one_pass(optimizer, loss, schedule=schedule)
        emptied = int((Y[own].any(dim=0) & ~(Y * weights)[own].any(dim=0)).sum())
        advice = f"it kept no candidate of {emptied} of the {Y.shape[1]} labels; try a lower alpha"
        self.warnings_ = [advice] if emptied else []
