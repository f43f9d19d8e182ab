"""Checks that what a method declares about itself is true."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlbench.checks.check import check
from mlbench.checks.subject import Subject, close, easy_problem, expect, only_if
from mlbench.core.arrays import Array
from mlbench.core.estimators import configured
from mlbench.core.method import Method
from mlbench.core.outputs import outputs, transduction
from mlbench.core.rule_checks import check_params
from mlbench.params import searchable


def _only_if_transduces(subject: Subject) -> None:
    transduces = subject.abilities.unlabeled_rows and hasattr(subject.model, "transduction_scores_")
    only_if(transduces, "it has no transduction")


def _with_holes(array: Array) -> Array:
    """A fifth of the values become NaN, but never a whole row."""
    rows, columns = np.indices(array.shape)
    return np.where((rows + 2 * columns) % 5 == 0, np.nan, array)


@check(
    "Declare unlabeled_rows=True only if fit uses those rows and sets `transduction_scores_` for all rows."
)
def unlabeled_rows(subject: Subject) -> None:
    only_if(subject.abilities.unlabeled_rows, "not declared")
    expect(hasattr(subject.model, "transduction_scores_"), "fit sets no transduction_scores_")
    more = subject.problem.with_unlabeled(easy_problem(seed=1).X[:30] ** 2)
    expect(
        not close(subject.scores(more), subject.usual_scores, 1e-12), "more unlabeled rows change no score"
    )


@check("Allow for training data in which every row is labelled.")
def no_unlabeled_rows(subject: Subject) -> None:
    _only_if_transduces(subject)
    problem, model = subject.problem, subject.unfitted()
    model.fit(problem.X.copy(), problem.Y.copy())
    transduction(model, problem.Y.shape)
    if subject.abilities.new_rows:
        outputs(model, subject.rows(problem.X_test), problem.Y.shape[1])


@check(
    "Unlabeled rows may come anywhere in X. If fit sorts the rows, put the transduction back in their order."
)
def transduction_order(subject: Subject) -> None:
    _only_if_transduces(subject)
    X, Y = subject.training(subject.problem)
    order = np.random.default_rng(0).permutation(len(Y))
    model = subject.unfitted()
    model.fit(X[order], Y[order])
    pairs = zip(transduction(subject.model, Y.shape), transduction(model, Y.shape), strict=True)
    for name, (before, after) in zip(["transduction_scores_", "transduction_"], pairs, strict=True):
        # A randomised method need not repeat itself exactly, so compare with rows that are paired wrongly.
        expected = before[order].astype(float)
        error, by_chance = (np.abs(after - np.roll(expected, shift, axis=0)).mean() for shift in (0, 1))
        expect(error <= by_chance / 2 + 1e-9, f"{name} does not follow the rows when they are shuffled")


@check(
    "Declare missing_labels=True only if fit leaves the NaN labels out; else a run reads them as 0 for you."
)
def missing_labels(subject: Subject) -> None:
    only_if(subject.abilities.missing_labels, "not declared")
    Y = _with_holes(subject.problem.Y)
    masked, zeroed = (subject.scores(replace(subject.problem, Y=labels)) for labels in (Y, np.nan_to_num(Y)))
    expect(not close(masked, zeroed, 1e-12), "unknown labels give the same scores as labels of 0")
    Y[:, 1] = np.nan
    subject.scores(replace(subject.problem, Y=Y))


@check("Declare missing_features=True only if fit and scoring take NaN in X, and do more than read it as 0.")
def missing_features(subject: Subject) -> None:
    only_if(subject.abilities.missing_features, "not declared")
    problem = subject.problem.with_features(_with_holes)
    masked, zeroed = subject.scores(problem), subject.scores(problem.with_features(np.nan_to_num))
    if not close(zeroed, subject.usual_scores, 1e-12):  # else it uses no features
        expect(not close(masked, zeroed, 1e-12), "lost features give the same scores as features of 0")
    problem.X[:, 1] = problem.X_test[:, 1] = problem.X[2] = np.nan
    subject.scores(problem)


def _search_space(subject: Subject) -> dict[str, list[Any]]:
    space = getattr(subject.estimator, "search_space", {})
    return {name: list(searchable(values)) for name, values in space.items()}


@check("Let `search_space` map parameters of __init__ to lists of values that `rules` accepts.")
def search_space(subject: Subject) -> None:
    only_if(_search_space(subject), "it has none")
    for name, values in _search_space(subject).items():
        expect(name in subject.estimator.get_params(), f"{name!r} is not a parameter")
        expect(values, f"{name!r} has no values")
        for value in values:
            check_params(configured(subject.estimator, {name: value}))


@check(
    "Yield a separate fitted copy for each dict, in order, and redo shared work when its parameters change."
)
def fit_candidates(subject: Subject) -> None:
    method, space = subject.unfitted(), _search_space(subject)
    overridden = (
        isinstance(subject.estimator, Method) and type(method).fit_candidates is not Method.fit_candidates
    )
    only_if(overridden, "not overridden")
    middle = {name: values[len(values) // 2] for name, values in space.items()}
    candidates = [middle, *({**middle, name: values[0]} for name, values in reversed(space.items()))]
    models = list(method.fit_candidates(*subject.training(subject.problem), candidates))
    expect(len(models) == len(candidates), f"it yields {len(models)} models for {len(candidates)} candidates")
    for params, model in zip(candidates, models, strict=True):
        plain = configured(method, params).fit(*subject.training(subject.problem))
        shared, alone = (subject.scores(subject.problem, fitted) for fitted in (model, plain))
        subject.expect_same(
            shared, alone, 1e-2, f"its model for {params} scores differently from a plain fit"
        )


@check("Give the Entry and the class the same fidelity: `mlbench list` reads the one and reports the other.")
def fidelity(subject: Subject) -> None:
    only_if(subject.entry and isinstance(subject.estimator, Method), "it is no registered Method")
    listed, declared = (str(getattr(owner, "fidelity", "")) for owner in (subject.entry, subject.estimator))
    expect(listed == declared, f"the Entry says {listed!r}, but the class says {declared!r}")


CHECKS = [
    unlabeled_rows,
    no_unlabeled_rows,
    transduction_order,
    missing_labels,
    missing_features,
    search_space,
    fit_candidates,
    fidelity,
]
