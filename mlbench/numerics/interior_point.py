"""Linear hinge-loss problems with many rows and few columns, by Mehrotra's predictor-corrector method.

A step costs n p^2, and the number of steps (10 to 30) hardly depends on how much the classes overlap, which
is what slows SMO and coordinate descent down. For few rows, or a kernel, see `svm`.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs

from mlbench.arrays import Array

_MAX_STEPS = 60


def minimise_hinge(Z: Array, penalty: Array, used: Array, tol: float) -> Array:
    """For each row of the mask `used`, the w that minimises

        sum_j penalty_j w_j^2 / 2 + sum over the used i of max(0, 1 - z_i . w)

    to a relative duality gap of `tol`. A penalty of 0 leaves a weight, such as an intercept, free. The work
    is done in Z's precision, and again in float64 for the problems that this leaves unsolved.
    """
    with np.errstate(all="ignore"):  # a problem that breaks down keeps its best point
        W, solved = _follow_path(Z, penalty.astype(Z.dtype), used.astype(Z.dtype), tol)
    if Z.dtype != np.float64 and not solved.all():
        W[~solved] = minimise_hinge(Z.astype(np.float64), penalty, used[~solved], tol)
    return W


def _follow_path(Z: Array, penalty: Array, used: Array, tol: float) -> tuple[Array, Array]:
    """`duals` stacks alpha and 1 - alpha; `slacks` stacks their partners, the surplus margin and the loss."""
    count, (n, p) = len(used), Z.shape
    best, least, solved = np.zeros((count, p)), np.full(count, np.inf), np.zeros(count, dtype=bool)
    live, W = np.arange(count), np.zeros((count, p), Z.dtype)
    duals, slacks = np.full((2, count, n), 0.5, Z.dtype), np.ones((2, count, n), Z.dtype)
    halves = np.divide(0.5, penalty, out=np.zeros_like(penalty), where=penalty > 0)
    for _ in range(_MAX_STEPS):
        shortfall, alpha = 1 - W @ Z.T, duals[0] * used
        pull = alpha @ Z
        primal = W**2 @ penalty / 2 + np.vecdot(used, np.maximum(shortfall, 0))
        dual = alpha.sum(axis=1) - pull**2 @ halves - np.abs(pull * W) @ (penalty == 0)
        better = primal < least[live]
        best[live[better]], least[live[better]] = W[better], primal[better]
        solved[live] = primal - dual <= tol * primal
        going = ~solved[live] & np.isfinite(primal)
        if not going.any():
            break
        if not going.all():
            live, W, used, shortfall, pull, primal = (
                A[going] for A in (live, W, used, shortfall, pull, primal)
            )
            duals, slacks = duals[:, going], slacks[:, going]
        _step(Z, penalty, used, shortfall, pull - W * penalty, 0.7 * tol * primal, W, duals, slacks)
    return best, solved


def _step(
    Z: Array,
    penalty: Array,
    used: Array,
    shortfall: Array,
    pull: Array,
    floor: Array,
    W: Array,
    duals: Array,
    slacks: Array,
) -> None:
    """Advance W, the duals and the slacks in place. u and v are the relative changes of the last two."""
    factorise, solve = get_lapack_funcs(("potrf", "potrs"), (Z,))
    ratios, products = slacks / duals, slacks * duals
    weights = used / (ratios[0] + ratios[1])
    factors, ridge = [], np.diag(penalty)
    for roots in np.sqrt(weights):
        scaled = Z.T * roots
        factors.append(factorise((scaled @ scaled.T + ridge).T, lower=True, clean=False, overwrite_a=True)[0])

    def newton(wanted: Array) -> tuple[Array, Array]:
        forces = (weights * wanted) @ Z + pull
        dW = np.array([solve(factor, b, lower=True)[0] for factor, b in zip(factors, forces, strict=True)])
        u = weights * (wanted - dW @ Z.T) / duals
        u[1] *= -1
        return dW, u

    def length(u: Array, v: Array, share: float) -> Array:
        """The step, at most 1, that goes this share of the way to the nearest bound."""
        return (share / np.maximum(-np.minimum(u, v).min(axis=(0, 2)), share))[:, None]

    _, u = newton(shortfall)
    v = -1 - u
    t, curvature, products_used = length(u, v, 1), u * v, products * used
    gap = products_used.sum(axis=(0, 2))[:, None]
    shrinkage = 1 - t + t**2 * np.vecdot(products_used, curvature).sum(axis=0)[:, None] / gap
    wanted_gap = np.maximum(shrinkage**3 * gap, floor[:, None])
    aim = wanted_gap / (2 * used.sum(axis=1, keepdims=True)) / products - curvature
    kept = slacks * aim
    dW, u = newton(shortfall + kept[0] - kept[1])
    v = (aim - 1 - u) * used
    t = length(u, v, 0.99)
    W += t * dW
    duals *= 1 + t * u
    slacks *= 1 + t * v
