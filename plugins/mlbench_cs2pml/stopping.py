"""When stage 2 stops, and when it brings the dear part of the graph up to date."""

import numpy as np

from mlbench.core.arrays import Array
from mlbench_cs2pml.graph import Graph

_FAINT = 2e-3  # in float32, scores that vary less from row to row are found only to an absolute accuracy
FAINTEST = 1e-7  # the same in float64
_UNLABELED_FLOOR = 0.02  # unlabeled rows count as varying by at least this share of what all rows do
_WINDOW = 8  # steps over which the movement of Z is judged
_MOST_CREEP = 30  # the most by which a settled Z may lower the error that the gaps suggest
_MOST_LEAK = 0.2  # the largest share of a change in F that comes back through the remainder


def is_faint(varying: Array) -> bool:
    """Whether the accuracy of float32 says little about the order of these scores."""
    return _norm(varying) < _FAINT / 2 * varying.size**0.5


class Accuracy:
    """Estimates how far the scores are from the solution, relative to how much they vary from row to row.

    Under weak penalties the unlabeled rows vary far less than the labelled ones, which stay near -1 and +1.
    They are the rows that get graded, so they are also measured on their own, and the worse figure counts.
    """

    def __init__(self, p: int, shape: tuple[int, int], caution: float, floor: float = _FAINT) -> None:
        self.floor = floor  # scores count as varying by at least this much
        self.caution = caution  # the factor by which the gaps understate the error
        self.p, self.unlabeled, self.steps = p, shape[0] - p, 0
        self.earlier: Array = np.zeros(shape, np.float32)  # Z, a window ago

    def measure(self, varying: Array, Z: Array, gaps: Array, anchor: Array) -> tuple[float, float]:
        """After each step: the error, and the drift of `varying` (F less a constant row) from the anchor."""
        self.steps += 1
        self._take_spreads(varying)
        error = self._relative(gaps) * (1 + self.steps / _WINDOW) ** 0.5  # the slower, the further to go
        if self.steps % _WINDOW == 0:  # the multiplier can creep on for long after Z has settled
            error = min(error, max(2 * self._relative(Z - self.earlier), error / _MOST_CREEP))
            self.earlier = Z
        return self.caution * error, self._relative(varying - anchor)

    def _take_spreads(self, varying: Array) -> None:
        self.spread = _norm(varying) + self.floor * varying.size**0.5
        if self.unlabeled:
            rows = varying[self.p :]
            mean = np.full(len(rows), 1 / len(rows), rows.dtype) @ rows
            spread = max(_norm(rows) ** 2 - len(rows) * _norm(mean) ** 2, 0) ** 0.5
            least = _UNLABELED_FLOOR * self.spread * (len(rows) / len(varying)) ** 0.5
            self.unlabeled_spread = max(spread + self.floor * rows.size**0.5, least)

    def _relative(self, A: Array) -> float:
        """The size of an array whose last rows are the unlabeled ones."""
        size = _norm(A) / self.spread
        if self.unlabeled:
            return max(size, _norm(A[-self.unlabeled :]) / self.unlabeled_spread)
        return size


class Remainder:
    """alpha times the weights that the graph's modes miss, times F as it was at the last refresh."""

    def __init__(
        self, graph: Graph | None, alpha: float, influence: float, tol: float, shape: tuple[int, int]
    ) -> None:
        self.graph, self.alpha, self.tol = graph, alpha, tol
        self.weight = min(10 * influence, 1)  # how much a drift of F from the anchor matters
        self.anchor: Array = np.zeros(shape, np.float32)  # F at the last refresh, less a constant row
        self.value, self.energy = self.anchor, 0.0  # the remainder, and its inner product with the anchor
        self.leak = _MOST_LEAK  # the share of the last drift that the refresh passed on

    def is_outdated(self, drift: float) -> bool:
        """Whether a refresh would move the scores by more than the tolerance."""
        return self.leak * self.weight * drift > self.tol

    def is_due(self, drift: float, error: float) -> bool:
        """An outdated remainder is refreshed once further steps with it would gain little."""
        return self.is_outdated(drift) and error <= max(3 * self.tol, self.weight * drift / 10)

    def refresh(self, varying: Array) -> None:
        assert self.graph  # without one, the influence is 0
        fresh = self.alpha * self.graph.remainder(varying)
        moved = self.alpha * _norm(self.graph.degrees * (varying - self.anchor))
        self.leak = min(_norm(fresh - self.value) / (moved or 1), _MOST_LEAK)
        self.anchor, self.value, self.energy = varying, fresh, float(np.vdot(varying, fresh))


def _norm(A: Array) -> float:
    return float(np.vdot(A, A)) ** 0.5
