"""EM: the entropy of the unknown labels is maximised, and the least likely of them become soft negatives."""

import torch
from torch import Tensor

from mlbench.neural import Training
from mlbench.params import COUNT, NON_NEGATIVE, SHARE, Range
from mlbench_baselines.neural._positives import PositivesMethod, by_entry, with_unknowns
from mlbench_baselines.neural._terms import neg_log, soft_cross_entropy


def entropy_loss(logits: Tensor, Y: Tensor, soft: Tensor, alpha: float, beta: float) -> Tensor:
    """`soft` holds the targets of the soft negatives, and NaN elsewhere."""
    p = logits.sigmoid()
    undecided = soft.isnan()
    terms = soft_cross_entropy(p, torch.where(undecided, p, soft)) * torch.where(undecided, -alpha, beta)
    return by_entry(logits, Y, neg_log(p), terms).mean()


def more_negatives(P: Tensor, Y: Tensor, soft: Tensor, share: float) -> Tensor:
    """For each label, that share of its unknown entries joins `soft`: the lowest that are not yet in it."""
    undecided = Y.isnan() & soft.isnan()
    places = torch.where(undecided, P, torch.inf).argsort(dim=0, stable=True).argsort(dim=0)
    counts = (share * Y.isnan().sum(dim=0).double() + 1e-9).floor()
    return torch.where(undecided & (places < counts), P, soft)


class EM(PositivesMethod):
    """After `warmup_epochs`, `negative_share` of the unknown labels turn into soft negatives, in steps."""

    epochs: int = 10
    averaging: bool = False  # it would lag too far behind in so few epochs
    alpha: float = 0.2
    beta: float = 0.02
    warmup_epochs: int = 5
    negative_share: float = 0.9

    rules = {"alpha": NON_NEGATIVE, "beta": NON_NEGATIVE, "warmup_epochs": COUNT, "negative_share": SHARE}
    search_space = {
        **PositivesMethod.search_space,
        "alpha": Range(0.01, 1.0, log=True),
        "beta": Range(0.02, 0.9, log=True),
    }
    replayable = True
    citation = """@inproceedings{zhou2022acknowledging,
  author = {Zhou, Donghao and others},
  title = {Acknowledging the unknown for multi-label learning with single positive labels},
  booktitle = {European Conference on Computer Vision},
  year = {2022}
}"""

    def train(self, training: Training) -> None:
        Y, own = with_unknowns(training.Y), training.rows
        soft, optimizer = torch.full_like(Y, torch.nan), self.optimizer(training.network.parameters())
        for epoch in training.epochs(self.epochs):
            if epoch > self.warmup_epochs:
                share = self.negative_share / (self.epochs - self.warmup_epochs)
                soft[own] = more_negatives(training.probabilities()[own], Y[own], soft[own], share)
            training.one_pass(
                optimizer,
                lambda logits, rows: entropy_loss(logits, Y[rows], soft[rows], self.alpha, self.beta),
            )
