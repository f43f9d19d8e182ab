"""PAMB: one SVM for each of many random splits of the labels into a positive, a negative and a neutral group.

A split is a column of the codes M, labels x splits. A row is an example of a side if that side has some of
its candidates and the other has none. A label scores by how well the SVMs agree with the sides that it is on.
"""

from math import ceil, log2

import numpy as np
from sklearn.utils import gen_batches

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.errors import InputError
from mlbench.core.memory import require_memory
from mlbench.core.method import Abilities
from mlbench.numerics.kernels import gaussian_kernel
from mlbench.numerics.svm import fit_svm
from mlbench.params import POSITIVE, optional, whole
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines.candidates._credible import minmax

_DRAWS = 10_000
_BATCH = 250  # splits drawn at a time
_LEAST = 5  # rows on each side of a split


def _default_neutral(Y: Array) -> int:
    """The authors' advice, with the mean number of candidates in place of that of true labels."""
    q, neutral = Y.shape[1], max(ceil(Y.sum() / len(Y) - 1), 0)
    return min(neutral + (q - neutral) % 2, q - 2)


def _sides(Y: Array, M: Array) -> Array:
    """Splits x rows: +1 or -1 for a row's side, and 0 if it has none."""
    return np.sign((M.T > 0) @ Y.T) - np.sign((M.T < 0) @ Y.T)


def _draw_codes(Y: Array, neutral: int | None, random_state: int | None) -> Array:
    """100 log2(q) splits that have enough rows, or as many as the draws find."""
    n, q = Y.shape
    if q < 2 or n < 2 * _LEAST:  # no split can exist
        return np.empty((q, 0), dtype=int)
    neutral = _default_neutral(Y) if neutral is None else neutral
    if neutral > q - 2:
        raise InputError(f"neutral must leave two of the {q} labels, so it cannot be {neutral}")
    positive = (q - neutral) // 2
    code = np.repeat([0, 1, -1], [neutral, positive, q - neutral - positive])
    rng, wanted, kept = np.random.default_rng(random_state), round(100 * log2(q)), []
    for _ in range(_DRAWS // _BATCH):
        M = rng.permuted(np.tile(code, (_BATCH, 1)), axis=1).T
        sides = _sides(Y, M)
        counts = np.array([(sides > 0).sum(axis=1), (sides < 0).sum(axis=1)])
        kept.extend(M.T[(counts.min(axis=0) >= _LEAST) & (counts.sum(axis=0) >= ceil(0.01 * n))])
        if len(kept) >= wanted:
            break
    if not kept:
        raise InputError(
            f"with {neutral} of the {q} labels neutral, none of {_DRAWS:,} splits had enough rows whose"
            " candidates lie on one side; try another value of neutral, or more rows"
        )
    return np.array(kept[:wanted]).T


class PAMB(StagedMethod):
    """Binary decomposition for partial multi-label learning (Liu, Jia and Zhang, TPAMI 2023).

    The SVMs have the kernel exp(-gamma |x - x'|^2) and the cost C. Each split leaves `neutral` labels out, by
    default about as many as a row has candidates. With one label or under ten rows, every score is 0.
    """

    abilities = Abilities(sparse=True)
    rules = {"gamma": POSITIVE, "C": POSITIVE, "neutral": optional(whole(0))}
    search_space = {"gamma": [0.01, 0.1, 1.0], "C": [1.0, 10.0]}
    fidelity = Fidelity.CODE
    defaults = "ours"
    threshold = 0.9
    citation = """@article{liu2023pamb,
  author = {Liu, Bing-Qing and Jia, Bin-Bin and Zhang, Min-Ling},
  title = {Towards enabling binary decomposition for partial multi-label learning},
  journal = {IEEE Transactions on Pattern Analysis and Machine Intelligence},
  volume = {45},
  number = {11},
  pages = {13203--13217},
  year = {2023},
  doi = {10.1109/TPAMI.2023.3290797}
}"""

    def __init__(
        self, gamma: float = 1.0, C: float = 1.0, neutral: int | None = None, random_state: int | None = 0
    ):
        self.gamma = gamma
        self.C = C
        self.neutral = neutral
        self.random_state = random_state

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        n, drawn = len(Y), (self.neutral, self.random_state)
        require_memory(8 * n**2, f"a {n:,} x {n:,} kernel", "use fewer rows")
        codes = stages.once(("codes", drawn), lambda: _draw_codes(Y, *drawn))
        M, repeats = np.unique(codes, axis=1, return_counts=True)
        self.X_ = compact(X, max_density=0.05).copy()
        K = gaussian_kernel(self.X_, self.X_, 1 / self.gamma)
        self.dual_, self.intercepts_ = np.zeros((n, len(repeats))), np.zeros(len(repeats))
        for split, sides in enumerate(_sides(Y, M)):
            support, coefficients, self.intercepts_[split] = fit_svm(K, sides, self.C)
            self.dual_[support, split] = coefficients
        positive = K @ self.dual_ + self.intercepts_ > 0
        agreeing = repeats * ((M > 0) * (Y.T @ positive) + (M < 0) * (Y.T @ ~positive))
        self.votes_ = M * agreeing / np.maximum(agreeing.sum(axis=1, keepdims=True), 1)  # signed by the side

    def decision_function(self, X: Matrix) -> Array:
        X = compact(self.check_rows(X), max_density=0.05)
        scores, voted = np.zeros((X.shape[0], len(self.votes_))), self.votes_.any(axis=1)
        votes = self.votes_[voted].T
        for block in gen_batches(len(scores), 1024) if voted.any() else []:
            F = gaussian_kernel(X[block], self.X_, 1 / self.gamma) @ self.dual_ + self.intercepts_
            scores[block, voted] = minmax(np.exp(F) @ votes.clip(max=0) - np.exp(-F) @ votes.clip(min=0))
        return scores
