"""Whether the default search finds a method's best under every seed, and at what cost.

Each of eight datasets has one fixed split: 40% of the rows train, with as many false labels as true ones.
Average precision on the other rows is averaged over the datasets, and CPU seconds are summed. The seed
moves only the validation folds and the search.

- exhaustive: 200 random settings of the same space, each fitted in full on three folds.
- Optuna: its default sampler around `cross_val_score`, from the defaults, with as many settings as mlbench.
- worst loss: the most by which a dataset, under any seed, ends below the method's defaults.
"""

import tempfile
import time
import warnings
from functools import cache, partial

import numpy as np
import optuna
from sklearn.base import clone
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import KFold, ParameterSampler, cross_val_score

import mlbench
from benchmarks import data
from mlbench.experiment.space import plain_space

DATASETS = ["emotions", "birds", "medical", "image", "scene", "yeast", "enron", "genbase"]
SEEDS = range(5)
DIGITS = 4
FOLDS = KFold(3)  # the rows are already shuffled


class FiveParameters(mlbench.Method):
    """Kernel ridge on targets that are smoothed over rows and labels, written as a user would."""

    search_space = {
        "width": [0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0],
        "penalty": [0.001, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0],
        "neighbours": [3, 5, 10, 20, 40],
        "smoothing": [0.0, 0.2, 0.4, 0.6, 0.8],
        "correlation": [0.0, 0.2, 0.4, 0.6, 0.8],
    }

    def __init__(self, width=1.0, penalty=1.0, neighbours=10, smoothing=0.4, correlation=0.2):
        self.width, self.penalty, self.neighbours = width, penalty, neighbours
        self.smoothing, self.correlation = smoothing, correlation

    def fit(self, X, Y):
        X, Y = self.check_training(X, Y)
        D, C = pairwise_distances(X, squared=True), Y.T @ Y
        near = np.argsort(D, axis=1)[:, 1 : self.neighbours + 1]
        T = Y * (1 - self.smoothing + self.smoothing * Y[near].mean(axis=1))
        T = (1 - self.correlation) * T + self.correlation * T @ (C / C.sum(axis=1, keepdims=True).clip(1))
        self.X_, self.scale_, self.prior_ = X, self.width * D.mean(), T.mean(axis=0)
        self.dual_ = np.linalg.solve(
            np.exp(-D / self.scale_) + self.penalty * np.eye(len(X)), T - self.prior_
        )
        return self

    def decision_function(self, X):
        return np.exp(-pairwise_distances(X, self.X_, squared=True) / self.scale_) @ self.dual_ + self.prior_


@cache
def dataset(name):
    X, Y, truth = data.partial(name)
    n = round(0.4 * len(X))
    return mlbench.Data(X, truth, candidates=np.vstack([Y[:n], truth[n:]]), n_train=n, name=name)


def by_mlbench(method, seed):
    suite = {"seed": seed, "protocol": {"split": "published", "scaling": "none"}, "tuning": {}}
    options = {"datasets": list(map(dataset, DATASETS)), "metrics": ["average_precision"]}
    with tempfile.TemporaryDirectory() as out:
        results = mlbench.run(suite, out, methods=[method], debug=True, quiet=True, **options)
        return results.frame["average_precision"].to_numpy()


def by_library(search, method):
    """The test values of the parameters that `search` chooses."""
    values = []
    for each in map(dataset, DATASETS):
        X, Y, n = each.X[: each.n_train], each.candidates[: each.n_train], each.n_train
        model = clone(method).set_params(**search(method, X, Y)).fit(X, Y)
        values.append(model.score(each.X[n:], each.Y[n:]))
    return np.array(values)


def exhaustive(method, X, Y):
    drawn = ParameterSampler(dict(method.search_space), 200, random_state=0)
    settings = sorted(drawn, key=lambda each: [str(each[name]) for name in method.search_space])
    values = [
        [model.score(X[test], Y[test]) for model in method.fit_candidates(X[train], Y[train], settings)]
        for train, test in FOLDS.split(X)
    ]
    return settings[np.mean(values, axis=0).argmax()]


def by_optuna(method, X, Y):
    axes, budget = plain_space(method.search_space, method.get_params(), None)

    def objective(trial):
        params = {
            name: values[trial.suggest_int(name, 0, len(values) - 1)] for name, (values, *_) in axes.items()
        }
        return cross_val_score(clone(method).set_params(**params), X, Y, cv=FOLDS).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.enqueue_trial({name: default for name, (*_, default) in axes.items()})
    study.optimize(objective, budget)
    return {name: axes[name][0][index] for name, index in study.best_params.items()}


def timed(work, *arguments):
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        return work(*arguments), time.process_time() - start


def row(method):
    defaults, _ = timed(by_library, lambda *_: {}, method)
    best, _ = timed(by_library, exhaustive, method)
    theirs, their_seconds = timed(by_library, by_optuna, method)
    ours, seconds = map(np.array, zip(*(timed(by_mlbench, method, seed) for seed in SEEDS), strict=True))
    return {
        "defaults": defaults.mean(),
        "exhaustive": best.mean(),
        "mlbench, by seed": " ".join(f"{value:.4f}" for value in ours.mean(axis=1)),
        "worst loss": (defaults - ours).max(),
        "Optuna": theirs.mean(),
        "mlbench s": seconds.mean(),
        "Optuna s": their_seconds,
        "ratio": their_seconds / seconds.mean(),
    }


def jobs():
    for name in ["cs2pml", "cs2pml-n", "rglc", "llsf", "mswl"]:
        yield name, partial(row, mlbench.create_method(name))
    yield "five parameters", partial(row, FiveParameters())
