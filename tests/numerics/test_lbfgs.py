import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from mlbench.numerics import lbfgs

SCALES = np.array([[1e-3], [1], [30]]) * np.linspace(1, 4, 15)  # unit steps are too short, right and too long


def objective(W, problems):
    roots = np.sqrt(1 + (SCALES[problems] * W - 1) ** 2)
    return roots.sum(axis=1), SCALES[problems] * (SCALES[problems] * W - 1) / roots


def test_stops_where_scipy_does():
    expected = [
        minimize(
            lambda w, j=j: [A[0] for A in objective(w[None], [j])],
            np.zeros(15),
            jac=True,
            method="L-BFGS-B",
            options={"gtol": 1e-5, "ftol": 1e-14},
        ).x
        for j in range(3)
    ]
    np.testing.assert_allclose(lbfgs.minimise_each(objective, 3, 15, 1e-5), expected, rtol=1e-9)


def test_warns_when_the_steps_run_out(monkeypatch):
    monkeypatch.setattr(lbfgs, "_MAX_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="2 steps"):
        lbfgs.minimise_each(objective, 3, 15, 1e-5)
