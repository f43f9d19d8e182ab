"""Checks of what every method must do."""

import copy

import cloudpickle
import numpy as np
from sklearn.base import clone

from mlbench.checks.check import check
from mlbench.checks.subject import Subject, close, easy_problem, expect, only_if
from mlbench.core.estimators import constructed_values
from mlbench.core.method import Method
from mlbench.core.outputs import outputs
from mlbench.params import searchable


@check("Let __init__ only store each argument, unchanged, under its own name; compute everything in fit.")
def cloning(subject: Subject) -> None:
    only_if(hasattr(subject.estimator, "get_params"), "it has no get_params")
    params = clone(subject.estimator).get_params()
    for name, values in getattr(subject.estimator, "search_space", {}).items():
        if (values := list(searchable(values))) and name in params:
            tuned = clone(subject.estimator)
            before = constructed_values(tuned).items()
            stale = [
                key for key, _ in constructed_values(tuned.set_params(**{name: values[-1]})).items() - before
            ]
            expect(not stale, f"{', '.join(stale)} is computed from {name} in __init__, so tuning misses it")


@check("End fit with `return self`; keep what it learns in attributes whose names end in _.")
def fitting(subject: Subject) -> None:
    only_if(isinstance(subject.estimator, Method), "a run fits only copies of a plain estimator")
    model = subject.unfitted()
    before = {name: repr(value) for name, value in model.get_params().items()}
    expect(model.fit(*subject.training(subject.problem)) is model, "fit does not return the estimator")
    changed = [name for name, value in model.get_params().items() if repr(value) != before.get(name)]
    expect(not changed, f"fit changes the parameter {', '.join(changed)}")


@check("Return one row per row of X and one column per label: finite scores, and predictions of 0 or 1.")
def shapes_and_values(subject: Subject) -> None:
    subject.scores(subject.problem, subject.model)


@check("A higher score must mean a likelier label: negate distances and losses, and keep the order of Y.")
def direction(subject: Subject) -> None:
    Y = subject.problem.Y_test
    pairs = Y[:, :, None] > Y[:, None, :]
    for scores in subject.usual_scores:
        signs = np.sign(scores[:, :, None] - scores[:, None, :])[pairs]
        right = (signs.mean() + 1) / 2
        expect(right > 0.5, f"on easy data a true label outranks a false one in only {right:.0%} of pairs")


@check("Predict 1 where the score is high: set `threshold`, or override `decide(scores)`.")
def predictions(subject: Subject) -> None:
    only_if(subject.abilities.new_rows, "it scores no new rows")
    only_if(subject.model.has_own_rule(), "it sets no threshold, so a run learns one")
    scores, predicted = outputs(
        subject.model, subject.rows(subject.problem.X_test), subject.problem.Y.shape[1]
    )
    expect(not predicted.all(), "on easy data every label of every row is predicted")
    on, off = scores[predicted == 1], scores[predicted == 0]
    expect(not on.size or on.mean() > off.mean(), "the predicted labels score lower than the others")


@check("Take a `random_state` parameter, and draw only from np.random.default_rng(self.random_state) in fit.")
def seeding(subject: Subject) -> None:
    expect(subject.repeatable, "two fits with one seed differ")


@check("Set every learned attribute afresh in fit.")
def refitting(subject: Subject) -> None:
    model = subject.fit(easy_problem(seed=1))
    model.fit(*subject.training(subject.problem))
    again = subject.scores(subject.problem, model)
    subject.expect_same(again, subject.usual_scores, 1e-6, "a second fit depends on the data of the first")


@check("Copy an array before you change it: `X = X - mean`, not `X -= mean`.")
def untouched_input(subject: Subject) -> None:
    (X, Y), X_test = subject.training(subject.problem), subject.rows(subject.problem.X_test)
    given = {"the X of fit": X, "the Y of fit": Y, "the X of decision_function": X_test}
    originals = copy.deepcopy(given)
    model = subject.unfitted()
    model.fit(X, Y)
    if subject.abilities.new_rows:
        outputs(model, X_test, Y.shape[1])
    changed = [name for name in given if not np.array_equal(given[name], originals[name], equal_nan=True)]
    expect(not changed, f"it overwrites {' and '.join(changed)}")


@check("Keep only data in a fitted model: no open files, generators, locks or processes.")
def pickling(subject: Subject) -> None:
    restored = cloudpickle.loads(cloudpickle.dumps(subject.model))
    same = close(subject.scores(subject.problem, restored), subject.usual_scores)
    expect(same, "the model scores differently after pickling")


@check("Take means, scales and widths from the training rows in fit, never from the rows being scored.")
def independent_rows(subject: Subject) -> None:
    only_if(subject.abilities.new_rows, "it scores no new rows")
    X, q = subject.problem.X_test, subject.problem.Y.shape[1]
    together = subject.usual_scores[-1]
    for rows in ([3], [9, 5, 2]):
        apart = together.copy()
        apart[rows] = outputs(subject.model, subject.rows(X[rows]), q)[0]
        expect(close(apart, together, 1e-4), "a row's scores depend on the rows that are scored with it")


@check('Set `objective_history_ = {"name of a stage": [one finite value per step]}`.')
def objective_history(subject: Subject) -> None:
    history = getattr(subject.model, "objective_history_", None)
    only_if(history is not None, "it records none")
    expect(isinstance(history, dict), f"objective_history_ is a {type(history).__name__}, not a dict")
    for stage, values in dict(history or {}).items():
        expect(np.ndim(values) == 1 and np.isfinite(values).all(), f"{stage!r} is no list of finite numbers")


CHECKS = [
    cloning,
    fitting,
    shapes_and_values,
    direction,
    predictions,
    seeding,
    refitting,
    untouched_input,
    pickling,
    independent_rows,
    objective_history,
]
