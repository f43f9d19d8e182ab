"""Labels that are the same in every training row, so that only rounding or chance can order their scores."""

from collections import defaultdict

import numpy as np

from mlbench.core.arrays import Array
from mlbench.store.cells import label_bytes

Twins = list[list[int]]  # groups of labels, by their columns
ROUNDING = 1e-4  # relative to a label's largest score; it leaves room for iterations in single precision


def twins_of(Y: Array) -> Twins:
    """The groups of labels with equal columns. Labels that no row has are too rare to matter."""
    groups = defaultdict(list)
    for label, column in enumerate(label_bytes(Y).T):
        if (column == 1).any():
            groups[column.tobytes()].append(label)
    return [group for group in groups.values() if len(group) > 1]


def tied(scores: Array, twins: Twins) -> Array:
    """The scores, with those of twins made equal if they differ by no more than rounding in every row.

    The last bits would otherwise decide their order, and so a method's grade. Other labels are left
    alone, however close they are: some methods rank labels by scores of 1e-15.
    """
    if not twins:
        return scores
    scores = scores.copy()
    for group in twins:
        while group[1:]:
            first = scores[:, group[:1]]
            same = np.abs(scores[:, group] - first).max(axis=0) <= ROUNDING * np.abs(first).max()
            scores[:, np.compress(same, group)] = first
            group = np.compress(~same, group).tolist()
    return scores
