"""Large loss matters: the assumed negatives with the largest loss are dropped, or taken as positives."""

import math

import torch
from torch import Tensor

from mlbench import Abilities
from mlbench.params import SHARE, one_of
from mlbench_baselines.neural._positives import PositivesMethod
from mlbench_baselines.neural._terms import cross_entropy


class LargeLoss(PositivesMethod):
    """The variant "r" rejects those entries, "ct" corrects them for one step, and "cp" for good.

    Their share of a batch grows by `delta` with each epoch.
    """

    epochs: int = 10
    averaging: bool = False  # it would lag too far behind in so few epochs
    variant: str = "ct"
    delta: float = 0.002

    abilities = Abilities(missing_features=True, sparse=True)  # it assumes itself that unknown means 0
    rules = {"variant": one_of("r", "ct", "cp"), "delta": SHARE}
    search_space = {**PositivesMethod.search_space, "delta": [0.001, 0.002, 0.003, 0.004, 0.005]}
    threshold = 0.5
    replayable = True
    citation = """@inproceedings{kim2022large,
  author = {Kim, Youngwook and others},
  title = {Large loss matters in weakly supervised multi-label classification},
  booktitle = {IEEE/CVF Conference on Computer Vision and Pattern Recognition},
  year = {2022}
}"""

    def batch_loss(self, logits: Tensor, rows: Tensor, Y: Tensor, epoch: int) -> Tensor:
        """With "cp", it writes its corrections into Y."""
        labels = Y[rows]
        growth = min(epoch - 1, 1) if self.variant == "cp" else epoch - 1
        k = min(math.ceil(round(labels.numel() * growth * self.delta, 9)), labels.numel())
        if k == 0:
            return cross_entropy(logits, labels.nan_to_num()).mean()
        unknown = labels.isnan()
        doubt = torch.where(unknown, logits.detach(), -torch.inf)  # an assumed negative's loss rises with it
        least = doubt.flatten().topk(k).values[-1]
        large = unknown & (doubt >= least)
        if self.variant == "cp":
            Y[rows] = torch.where(doubt > least, 1.0, labels)
        if self.variant == "r":
            return (cross_entropy(logits, labels.nan_to_num()) * ~large).mean()
        return cross_entropy(logits, labels.nan_to_num() + large).mean()
