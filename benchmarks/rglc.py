"""RGLC beside its literal solver, its growth with the number of rows, and GLOCAL beside its authors' code.

CPU seconds of a fit and the scores of the test rows, on one thread and from the same dense array.

- Literal solver (`tests/oracles/rglc.py`): a general Sylvester solver in each iteration of the first stage,
  then 15 rounds of steepest descent. 60% of the features and labels are lost. RGLC runs with its defaults;
  "excess" is how far its final objective lies above the literal one. "ratio, level" lets its second
  stage run until it reaches the literal objective. The target is a ratio of 10.
- Growth: generated data with 120 features and 101 labels, 20% of both lost. The baseline is the smaller
  fit, scaled by the number of rows, so a ratio of 1 is linear.
- GLOCAL: the baseline is the recorded time of the authors' code in Octave, from another run on a loaded
  machine, so it is only indicative. The target is a ratio of 20.
- Ridge with one mask per label has no baseline.
"""

import json
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.data import masked
from benchmarks.harness import beside, measure
from mlbench import create_method
from tests.oracles import rglc as literal
from tests.support import CASES, SHARED, reference

SMALL = 44_000


def timed(name, X, Y, X_test, repeats=3, **params):
    """The measurement's value is the objective history."""
    model = create_method(name, **params)

    def work():
        model.fit(X, Y).decision_function(X_test)
        return getattr(model, "objective_history_", None)

    return measure(work, repeats)


def beside_literal(dataset):
    data = masked(dataset, 0.6)[:3]
    ours, baseline = timed("rglc", *data), measure(lambda: literal.rglc(*data))
    goal = baseline.value[2][-1]
    history = timed("rglc", *data, repeats=1, tol=1e-5).value["latent labels"]
    rounds = np.flatnonzero(np.array(history) <= goal)
    level = timed("rglc", *data, tol=0, max_rounds=max(int(rounds[0]), 1)) if len(rounds) else None
    return beside(ours, baseline) | {
        "excess": f"{ours.value['latent labels'][-1] / goal - 1:.2%}",
        "ratio, level": level and baseline.seconds / level.seconds,
    }


@cache
def generated(n):
    rng = np.random.default_rng(0)
    mixing, weights = rng.standard_normal((30, 120)), rng.standard_normal((30, 101))
    causes = rng.standard_normal((n, 30))
    X = causes @ mixing + 3 * rng.standard_normal((n, 120))
    Y = (causes @ weights + 3 * rng.standard_normal((n, 101)) > 11).astype(float)
    for array in X, Y:
        array[rng.random(array.shape) < 0.2] = np.nan
    return timed("rglc", X, Y, X[:1000], repeats=1)


def growth(n):
    small = generated(SMALL)
    return beside(generated(n), replace(small, seconds=small.seconds * n / SMALL))


def beside_authors(name):
    case = reference("cases", f"{name}-clean")
    ours = timed("glocal", case["X_train"], case["Y_train"], case["X_test"])
    runs = json.loads((SHARED / "reference" / "glocal" / "runs.json").read_text())["runs"]
    return beside(ours, replace(ours, seconds=runs[f"{name}-clean"]["cpu_seconds"]))


def masked_ridge(dataset):
    ours = timed("ridge", *masked(dataset, 0.6)[:3], repeats=1)
    return {"mlbench s": ours.seconds, "peak MB": round(ours.peak_mb)}


def jobs():
    for dataset in ["enron", "arts", "bibtex"]:
        yield f"rglc, literal solver, {dataset}", partial(beside_literal, dataset)
    for n in [SMALL, 10 * SMALL]:
        yield f"rglc, growth, {n:,} rows", partial(growth, n)
    for name in CASES:
        yield f"glocal, authors' code, {name}", partial(beside_authors, name)
    for dataset in ["corel5k", "bibtex"]:
        yield f"ridge, 60% lost, {dataset}", partial(masked_ridge, dataset)
