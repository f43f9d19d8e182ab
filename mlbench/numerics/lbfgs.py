"""Many smooth convex problems at once, by the steps and stopping rule of SciPy's L-BFGS-B without bounds."""

import warnings
from collections import deque
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize._dcsrch import DCSRCH  # the public line searches try other lengths than L-BFGS-B
from sklearn.exceptions import ConvergenceWarning

from mlbench.arrays import Array

Objective = Callable[[Array, Array], tuple[Array, Array]]  # (points, problems) to (values, gradients)

_MEMORY = 10
_MAX_STEPS = 1000
_DECREASE, _FLATNESS = 1e-3, 0.9  # of the Wolfe conditions
_ROUNDING = 64 * np.finfo(float).eps


def minimise_each(objective: Objective, count: int, size: int, tol: float) -> Array:
    """A row for each of `count` problems: a point, reached from 0, where no slope exceeds `tol`."""
    solutions, live = np.zeros((count, size)), np.arange(count)
    W, progress = solutions.copy(), np.ones(count, dtype=bool)
    value, gradient = objective(W, live)
    history: deque[list[Array]] = deque(maxlen=_MEMORY)
    for _ in range(_MAX_STEPS):
        going = progress & (np.abs(gradient).max(axis=1) > tol)
        if not going.any():
            return solutions
        if not going.all():
            live, W, value, gradient = (A[going] for A in (live, W, value, gradient))
            history = deque(([A[going] for A in pair] for pair in history), _MEMORY)
        step = _direction(gradient, history)
        new_value, new_gradient = objective(W + step, live)
        slope = np.vecdot(gradient, step)
        flat = np.abs(np.vecdot(new_gradient, step)) <= -_FLATNESS * slope
        for j in np.flatnonzero(~(flat & (new_value <= value + _DECREASE * slope))):
            step[j], new_value[j], new_gradient[j] = _search(
                objective, live[[j]], W[j], step[j], value[j], slope[j]
            )
        change = new_gradient - gradient
        product = np.vecdot(step, change)
        history.append([step, change, product[:, None]])
        progress = (value - new_value > _ROUNDING * np.maximum(value, 1)) & (product > 0)
        W, value, gradient = W + step, new_value, new_gradient
        solutions[live] = W
    warnings.warn(f"L-BFGS stopped after {_MAX_STEPS} steps; scale the features", ConvergenceWarning, 2)
    return solutions


def _direction(gradient: Array, history: deque[list[Array]]) -> Array:
    """The two-loop recursion. `history` has the steps, the changes of the gradient, and their products."""
    if not history:
        return -gradient / np.linalg.norm(gradient, axis=1, keepdims=True)
    direction, shares = -gradient, []
    for step, change, product in reversed(history):
        shares.append(np.vecdot(step, direction)[:, None] / product)
        direction -= shares[-1] * change
    _, change, product = history[-1]
    direction *= product / np.vecdot(change, change)[:, None]
    for step, change, product in history:
        direction += (shares.pop() - np.vecdot(change, direction)[:, None] / product) * step
    return direction


def _search(
    objective: Objective, problem: Array, w: Array, step: Array, value: float, slope: float
) -> tuple[Array, float, Array]:
    """Moré and Thuente's multiple of one problem's step (0 if none is found), its value and its gradient."""

    @cache
    def at(t: float) -> list[Array]:
        return [A[0] for A in objective((w + t * step)[None], problem)]

    search = DCSRCH(
        lambda t: at(float(t))[0], lambda t: at(float(t))[1] @ step, _DECREASE, _FLATNESS, 0.1, 0, 1e10
    )
    t = float(search(1.0, value, slope, maxiter=50)[0] or 0)
    return t * step, float(at(t)[0]), at(t)[1]
