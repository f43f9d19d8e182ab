"""The rows that a method holds out during its fit, and their labels under the tuning policy."""

from typing import Any, NamedTuple

import numpy as np

from mlbench.core.arrays import Array, labelled_rows
from mlbench.core.errors import InputError
from mlbench.core.estimators import last_step, takes_hold_out
from mlbench.core.hashing import seed_for
from mlbench.core.hold_out import HoldOut
from mlbench.experiment.preparation import PreparedSplit

DEFAULT_SIZE = 0.2  # for a method without `hold_out_size`


def gets_true_labels(estimator: Any, policy: str) -> bool:
    """An oracle chooses parameters on the test rows, but never the epoch."""
    return policy == "clean" or bool(getattr(last_step(estimator), "wants_true_labels", False))


class HoldOutSource(NamedTuple):
    """What a hold-out is drawn from, with one entry for each row of X. It never reaches a method."""

    given: Array
    truth: Array  # NaN for test rows
    groups: Array | None = None
    policy: str = "none"

    @classmethod
    def of(cls, split: PreparedSplit, policy: str) -> "HoldOutSource":
        test_rows = len(split.Y) - len(split.train_truth)
        truth = np.vstack([split.train_truth, np.full((test_rows, split.Y.shape[1]), np.nan)])
        groups = None if split.train_groups is None else np.resize(split.train_groups, len(split.Y))
        return cls(split.Y, truth, groups, policy)

    def only(self, rows: Array) -> "HoldOutSource":
        groups = None if self.groups is None else self.groups[rows]
        return HoldOutSource(self.given[rows], self.truth[rows], groups, self.policy)

    def arguments(self, estimator: Any, Y: Array, seed: int) -> dict[str, HoldOut]:
        """The further arguments of that estimator's `fit`. Only rows that have a label in Y are held out."""
        if not takes_hold_out(estimator):
            return {}
        labels = self.truth if gets_true_labels(estimator, self.policy) else self.given
        if np.isnan(labels[labelled_rows(Y)]).all():
            raise InputError("it needs the true labels of some training rows, and this dataset has none")
        size = getattr(last_step(estimator), "hold_out_size", DEFAULT_SIZE)
        return {"hold_out": HoldOut.draw(Y, size, seed_for(seed, "hold-out"), self.groups, labels)}
