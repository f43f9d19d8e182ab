"""How the rows of a dataset are split into training rows and test rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit

from mlbench.core.arrays import Array, Matrix
from mlbench.core.hashing import seed_for
from mlbench.experiment.scaling import Scaling


class DatasetArrays(NamedTuple):
    """What a cell needs of a dataset."""

    X: Matrix
    truth: Array
    given: Array  # the labels to train on: real candidates if there are any, else the truth
    n_train: int | None
    groups: Array | None = None  # 0, 1, ... for each row; a group is never parted
    word_columns: tuple[range, ...] = ()  # for each text, its word counts at the end of X


@dataclass(frozen=True)
class Protocol:
    """A hold-out if `train_size` is set, k-fold if `folds` is, else the published split."""

    seed: int
    train_size: float | None = None
    folds: int | None = None
    stratified: bool = False
    transductive: bool = False
    scaling: Scaling = "min-max"

    @property
    def has_given_split(self) -> bool:
        """Whether it takes the split that was published with a dataset."""
        return not self.train_size and not self.folds

    def splits(self, data: DatasetArrays, repeat: int) -> list[tuple[Array, Array]]:
        """The training rows and test rows of each fold, both shuffled: many files are sorted by label."""
        n, published = len(data.truth), self.has_given_split
        seed = seed_for(self.seed, "split", 0 if published else repeat)
        rng = np.random.default_rng(seed)
        order = rng.permutation(n)
        if published:
            tested = [order >= (data.n_train or 0)]
        elif data.groups is None:
            tested = self._tested(data.given[order] == 1, seed)
        else:
            groups = rng.permutation(data.groups.max() + 1)[data.groups[order]]
            labels = np.zeros((groups.max() + 1, data.given.shape[1]), dtype=bool)
            np.logical_or.at(labels, groups, data.given[order] == 1)
            tested = [part[groups] for part in self._tested(labels, seed)]
        return [(order[~part], order[part]) for part in tested]

    def _tested(self, labels: Array, seed: int) -> list[Array]:
        """For each fold, a mask of the rows or groups to test on. They come shuffled, with these labels."""
        units = np.arange(len(labels))
        n_train = round((self.train_size or 0) * len(units))
        if not self.stratified:
            tests = np.array_split(units, self.folds) if self.folds else [units[n_train:]]
        else:
            splitter = (
                MultilabelStratifiedKFold(self.folds, shuffle=True, random_state=seed)
                if self.folds
                else MultilabelStratifiedShuffleSplit(1, test_size=len(units) - n_train, random_state=seed)
            )
            labels = np.column_stack([labels, ~labels.any(axis=1)])  # rows without labels are spread too
            tests = [test for _, test in splitter.split(units, labels)]
        return [np.bincount(test, minlength=len(units)) > 0 for test in tests]
