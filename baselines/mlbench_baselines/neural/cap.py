"""CAP: unlabeled rows get pseudo-labels, as many for each label as its frequency suggests."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from mlbench import Abilities
from mlbench.neural import Training
from mlbench.params import SHARE, whole
from mlbench_baselines.neural._one_cycle import one_cycle
from mlbench_baselines.neural.asl import ASL


def pseudo_labels(P: Tensor, frequencies: Tensor, eta1: float, eta0: float) -> Tensor:
    """1 for each label's highest rows, 0 for its lowest, and NaN for those between, which do not count."""
    m, places = len(P), P.argsort(dim=0, stable=True).argsort(dim=0)
    highest, lowest = ((m * share + 1e-9).floor() for share in (eta1 * frequencies, eta0 * (1 - frequencies)))
    return torch.where(places >= m - highest, 1.0, torch.where(places < lowest, 0.0, torch.nan))


class CAP(ASL):
    """`eta1` and `eta0` are the shares of the pseudo-positives and pseudo-negatives that count."""

    epochs: int = 40
    warmup_epochs: int = 12
    eta1: float = 1.0
    eta0: float = 0.998

    abilities = Abilities(
        unlabeled_rows=True, missing_labels=True, missing_features=True, sparse=True, needs_negatives=True
    )
    rules = {"warmup_epochs": whole(0), "eta1": SHARE, "eta0": SHARE}
    search_space = {**ASL.search_space, "eta1": [0.8, 1.0]}
    replayable = True
    version = 2
    citation = """@inproceedings{xie2023cap,
  author = {Xie, Ming-Kun and others},
  title = {Class-distribution-aware pseudo-labeling for semi-supervised multi-label learning},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2023}
}"""

    def optimizer(self, parameters: Iterable[Any]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, self.learning_rate, weight_decay=self.weight_decay, fused=True)

    def train(self, training: Training) -> None:
        Y, labelled, unlabeled = training.Y, training.rows, training.unlabeled_rows
        frequencies = Y[labelled].double().nanmean(dim=0)  # NaN, and so no pseudo-label, if never known
        rows = labelled
        for epoch in training.epochs(self.epochs):
            if epoch > self.warmup_epochs:
                P, rows = training.X.logits(training.network, unlabeled), torch.cat([labelled, unlabeled])
                Y[unlabeled] = pseudo_labels(P, frequencies, self.eta1, self.eta0)
            if epoch in (1, self.warmup_epochs + 1):  # the warm-up has a whole cycle of its own
                cycle = self.epochs if epoch > self.warmup_epochs else min(self.warmup_epochs, self.epochs)
                optimizer = self.optimizer(training.network.parameters())
                steps = cycle * math.ceil(len(rows) / self.batch_size)
                schedule = one_cycle(optimizer, self.learning_rate, steps)
            training.one_pass(optimizer, lambda logits, batch: self.loss(logits, Y[batch]), rows, schedule)
