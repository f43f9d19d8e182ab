"""The parts of a split that candidates are fitted and judged on, under a tuning policy."""

from typing import NamedTuple

import numpy as np

from mlbench.core.adapter import with_negatives
from mlbench.core.arrays import Array, Matrix, labelled_rows
from mlbench.experiment.early_stopping import HoldOutSource
from mlbench.experiment.preparation import PreparedSplit
from mlbench.store.records import TuningInfo


class TuningFailed(RuntimeError):
    """No candidate could be judged."""


class Validation(NamedTuple):
    """What `Fitting` takes, and the labels that its output is graded on."""

    X: Matrix
    Y: Array
    X_judged: Matrix
    judged_in_X: Array | None
    labels: Array
    source: HoldOutSource  # a fit holds out some of its own rows, never the judged ones


def validation_folds(split: PreparedSplit, tuning: TuningInfo, seed: int) -> list[Array]:
    """The labelled rows of `split.X` that each fold judges on. A group stays in one fold."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(labelled_rows(split.Y)))
    groups = rows if split.train_groups is None else split.train_groups[rows]
    units = groups[np.sort(np.unique(groups, return_index=True)[1])]
    if len(units) < (needed := 2 if tuning.validation_size else tuning.folds):
        what = "labelled rows" if split.train_groups is None else "groups"
        raise TuningFailed(f"validation needs {needed} {what} to train on; there are {len(units)}")
    if tuning.validation_size:
        parts = [units[: np.clip(round(tuning.validation_size * len(units)), 1, len(units) - 1)]]
    else:
        parts = np.array_split(units, tuning.folds)
    return [rows[np.isin(groups, part)] for part in parts]


def validation(split: PreparedSplit, policy: str, fold: Array, in_proportion: bool = False) -> Validation:
    """The fold's rows are to the method what the test rows will be: unlabeled if those are, else new.

    It is fitted on all other rows or, `in_proportion`, on only as many unlabeled rows for each labelled one
    as the final fit has.
    """
    labels = with_negatives(split.Y)[fold] if policy == "observed" else split.train_truth[fold]
    others = np.delete(np.arange(len(split.Y)), fold)
    if in_proportion:
        labelled = labelled_rows(split.Y)
        known, unknown = others[labelled[others]], others[~labelled[others]]
        wanted = round(len(known) * len(unknown) / np.count_nonzero(labelled))
        others = np.union1d(known, unknown[: max(wanted - len(fold) * (split.test_in_X is not None), 0)])
    source = HoldOutSource.of(split, policy)
    if split.test_in_X is None:
        return Validation(split.X[others], split.Y[others], split.X[fold], None, labels, source.only(others))
    rows = np.union1d(others, fold)
    Y, judged = split.Y[rows], np.searchsorted(rows, fold)
    Y[judged] = np.nan
    return Validation(split.X[rows], Y, split.X[fold], judged, labels, source.only(rows))


def on_test_rows(split: PreparedSplit) -> Validation:
    source = HoldOutSource.of(split, "oracle")
    return Validation(split.X, split.Y, split.X_test, split.test_in_X, split.test_truth, source)
