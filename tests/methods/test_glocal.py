import numpy as np
import pytest
from numpy.testing import assert_allclose

from mlbench import create_method
from tests.methods.linear_cases import assert_candidates_equal_plain_fits, problem
from tests.support import average_precision, reference


def fitted(name, **params):
    case = reference("cases", f"{name}-clean")
    model = create_method("glocal", **params).fit(case["X_train"], case["Y_train"])
    return model, model.decision_function(case["X_test"]), case["Y_test"]


@pytest.mark.parametrize(
    ("name", "expected"), [("emotions", 0.803), ("medical", 0.881), ("yeast", 0.747), ("enron", 0.695)]
)
def test_average_precision_on_the_clean_cases(name, expected):
    model, scores, truth = fitted(name)
    assert average_precision(truth, scores) == pytest.approx(expected, abs=0.01)
    assert (np.diff(model.objective_history_["latent labels"]) < 0).all()


@pytest.mark.parametrize(("name", "their_objective"), [("emotions", 92.0), ("yeast", 1204.5)])
def test_the_authors_weights_give_the_authors_scores(name, their_objective):
    """On wide data their solver stops far from the optimum, so only these two cases can be compared."""
    model, scores, _ = fitted(name, alpha="authors")
    theirs = reference("glocal", f"{name}-clean")["scores"]
    assert np.corrcoef(scores.ravel(), theirs.ravel())[0, 1] > 0.99
    assert 0.99 * their_objective < model.objective_history_["latent labels"][-1] < their_objective


def test_features_that_are_always_zero_change_nothing():
    """They also take the fit from the features' own coordinates to those of the rows' span."""
    X, Y, X_test = problem(lost_labels=0.3)
    wide, wide_test = (np.pad(A, [(0, 0), (0, 100)]) for A in (X, X_test))
    expected = create_method("glocal").fit(X, Y).decision_function(X_test)
    assert_allclose(create_method("glocal").fit(wide, Y).decision_function(wide_test), expected, atol=1e-6)


def test_the_unit_of_the_features_does_not_matter():
    X, Y, _ = problem()
    small, large = (create_method("glocal").fit(unit * X, Y).coef_ * unit for unit in (1e-3, 1e3))
    assert_allclose(small, large, atol=1e-6)


def test_candidates_equal_plain_fits():
    candidates = [{}, {"alpha": 10}, {"n_latent_labels": "all"}, {"n_groups": 2}, {"random_state": 1}]
    assert_candidates_equal_plain_fits(create_method("glocal"), candidates, *problem(lost_labels=0.2))
