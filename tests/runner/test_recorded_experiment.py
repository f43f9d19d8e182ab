"""Stored cells are reused by version, so what moves the figures of a run must raise one.

After raising it, record the new figures with `python -m tests.runner.test_recorded_experiment`.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import mlbench
from mlbench.core.registry import DISTRIBUTION, installed
from mlbench.store.identity import EXPERIMENT_VERSION

RECORDED = Path(__file__).with_name("recorded.json")
GRID = {"n_neighbors": [1, 2, 3, 5, 8, 13, 21, 34, 55], "p": [1, 2, 3]}
SUITES = {
    "racing": {"protocol": {"train_size": 0.8}, "tuning": {}},
    "exhaustive": {
        "protocol": {"train_size": 0.2, "scaling": "standard", "transductive": True},
        "tuning": {"search": "exhaustive", "policy": "clean", "budget": 3},
    },
}


def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 5)) * [1, 1, 2, 3, 9]
    return X, X[:, :4] + rng.normal(size=(700, 4)) > 0.8


def figures():
    """By name, the version that vouches for some figures, and those figures."""
    found, (X, Y) = {}, data()
    for name, suite in SUITES.items():
        with TemporaryDirectory() as out:
            methods = [{"object": KNeighborsClassifier(), "grid": GRID}]
            options = {"datasets": [(X, Y)], "methods": methods, "metrics": ["ranking_loss"]}
            results = mlbench.run(suite, out, debug=True, quiet=True, **options)
            [record] = results.records.values()
        trials = [value for trial in record.trials for value in trial.folds]
        found[name] = [EXPERIMENT_VERSION, [results.frame["ranking_loss"][0], *trials]]
    truth, scores = np.where(X[:, 1:] > 4, np.nan, Y), X[:, :4].round()
    for plugin in (plugin for plugin in installed().plugins if plugin.distribution == DISTRIBUTION):
        for name in plugin.provides.get("metrics", []):
            metric = mlbench.create_metric(name)
            found[name] = [
                metric.version,
                [metric(truth, scores if metric.takes == "scores" else scores > 0)],
            ]
    return found


def moved(found):
    """The names whose figures have changed under an unchanged version."""
    recorded = json.loads(RECORDED.read_text())
    return [
        name
        for name, (version, values) in recorded.items()
        if found[name][0] == version and found[name][1] != pytest.approx(values, abs=1e-9)
    ]


def test_the_experiment_and_the_metrics_give_their_recorded_figures():
    found = figures()
    assert moved(found) == [], "raise EXPERIMENT_VERSION, or the metric's version"
    recorded = json.loads(RECORDED.read_text())
    assert {name: found[name][0] for name in found} == {name: recorded[name][0] for name in recorded}, __doc__


if __name__ == "__main__":
    now = figures()
    if RECORDED.exists() and moved(now):
        raise SystemExit(f"{', '.join(moved(now))}: raise the version first")
    RECORDED.write_text(
        "{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in now.items()) + "\n}\n"
    )
