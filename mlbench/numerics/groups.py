"""A quick split of the rows into a few groups of similar ones."""

import numpy as np

from mlbench.arrays import Array, Matrix, dense


def k_means_groups(X: Matrix, k: int, rng: np.random.Generator, max_steps: int = 30) -> Array:
    """Each row's group, by Lloyd's algorithm from k random rows. Groups that lose all their rows vanish."""
    n = X.shape[0]
    centres = dense(X[rng.choice(n, min(k, n), replace=False)])
    groups = np.full(n, -1)
    for _ in range(max_steps):
        previous, groups = groups, np.argmax(X @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
        if np.array_equal(groups, previous):
            break
        members = (groups == np.flatnonzero(np.bincount(groups))[:, None]).astype(X.dtype)
        centres = members @ X / members.sum(axis=1, keepdims=True)
    return groups
