"""The generalized robust loss: an unknown label is partly positive, by a share that follows the output."""

import torch
from torch import Tensor

from mlbench_baselines.neural._positives import PositivesMethod, by_entry

_POWER = 0.01  # at 0, an unknown label's positive part would be the cross-entropy


class GR(PositivesMethod):
    """The soft labels and the weights move with the epoch, as in the authors' code."""

    epochs: int = 8
    averaging: bool = False  # it would lag too far behind in so few epochs

    threshold = 0.5
    replayable = True
    citation = """@inproceedings{chen2024boosting,
  author = {Chen, Yanxi and others},
  title = {Boosting single positive multi-label classification with generalized robust loss},
  booktitle = {International Joint Conference on Artificial Intelligence},
  year = {2024}
}"""

    def batch_loss(self, logits: Tensor, rows: Tensor, Y: Tensor, epoch: int) -> Tensor:
        p, progress = logits.sigmoid().clamp(min=1e-30), epoch / self.epochs
        soft = torch.sigmoid(2 * (epoch - 1) / self.epochs * p.detach() - 2)
        weights = torch.exp(-(((p.detach() - 0.5 - 0.3 * progress) / (2 - 1.5 * progress)) ** 2) / 2)
        unknown = weights * (soft * (1 - p**_POWER) / _POWER + (1 - soft) * p)
        return by_entry(logits, Y[rows], -torch.log(p + 1e-7), unknown).mean()
