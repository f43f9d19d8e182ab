"""Every registered method keeps the contract, and the built-in ones work inside scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from mlbench import create_method, create_metric
from mlbench.checks import check_method
from mlbench.checks.subject import easy_problem
from mlbench.core.registry import installed
from tests.methods.record import BUILT_IN
from tests.support import runnable


@pytest.mark.parametrize("name", installed().entries["methods"])
def test_method_passes_every_check(name):
    check_method(runnable(name))


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_method_describes_itself(name):
    method = create_method(runnable(name))
    assert set(method.get_params()) - {"random_state"} <= set(method.rules)
    assert method.defaults
    assert method.citation.strip().startswith("@") or method.fidelity in ("control", "mlbench's own")
    assert method.ablation_of in ("", *BUILT_IN)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_method_works_inside_scikit_learn(name):
    method, problem = create_method(runnable(name)), easy_problem(n=70)
    X, Y, X_test = problem.X, problem.Y, problem.X_test
    pipeline = make_pipeline(MaxAbsScaler(), method)
    if not method.abilities.new_rows:
        alone = clone(method).fit(MaxAbsScaler().fit_transform(X), Y)
        np.testing.assert_allclose(pipeline.fit(X, Y)[-1].transduction_scores_, alone.transduction_scores_)
        return
    varied = dict(list(method.search_space.items())[-1:])
    grid = {f"{pipeline.steps[-1][0]}__{key}": list(values)[:2] for key, values in varied.items()}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)

    scaler = MaxAbsScaler().fit(X)
    best = {key.partition("__")[2]: value for key, value in search.best_params_.items()}
    chosen = make_pipeline(MaxAbsScaler(), clone(method).set_params(**best))
    precisions = []
    for train, test in KFold(2).split(X):
        test = test[np.ptp(Y[test], axis=1) > 0]  # in the other rows there is nothing to rank
        scores = chosen.fit(X[train], Y[train]).decision_function(X[test])
        precisions.append(create_metric("average_precision")(Y[test], scores))
    assert search.best_score_ == pytest.approx(np.mean(precisions))

    alone = clone(method).set_params(**best).fit(scaler.transform(X), Y)
    search = pickle.loads(pickle.dumps(search))
    np.testing.assert_allclose(
        search.decision_function(X_test), alone.decision_function(scaler.transform(X_test))
    )
    np.testing.assert_array_equal(search.predict(X_test), alone.predict(scaler.transform(X_test)))


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_method_works_where_transformers_give_frames(name):
    with config_context(transform_output="pandas"):
        check_method(runnable(name), "shapes-and-values", "direction")
