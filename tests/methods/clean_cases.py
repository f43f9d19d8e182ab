"""What the tests of the fully supervised baselines share."""

import numpy as np

from tests.support import reference


def load(case):
    """(X_train, Y_train, X_test, Y_test) of a clean reference case."""
    data = reference("cases", f"{case}-clean")
    return data["X_train"], data["Y_train"].astype(float), data["X_test"], data["Y_test"]


def assert_reproduces(name, model, case):
    """Fit on a case, compare with the stored float32 scores and the predictions, and return the reference."""
    X, Y, X_test, _ = load(case)
    expected = reference(name, f"{case}-clean")
    scores = model.fit(X, Y).decision_function(X_test)
    np.testing.assert_allclose(scores, expected["scores"], rtol=0, atol=1e-6)
    np.testing.assert_array_equal(model.decide(scores), expected["predictions"])
    return expected


def problem(n=60, d=8, q=4, density=1.0):
    """Random features, and labels that depend on them."""
    rng = np.random.default_rng(0)
    X = rng.random((n, d)) * (rng.random((n, d)) < density)
    signal = X @ rng.normal(size=(d, q)) + 0.2 * rng.normal(size=(n, q))
    return X, (signal > np.quantile(signal, 0.6, axis=0)).astype(float)
