"""The rows that a method stops early on: never test rows, whole groups, and labels as the policy allows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mlbench
from mlbench import Abilities, Data, HoldOut
from mlbench.core.arrays import labelled_rows

N, TRAIN = 90, 60
rng = np.random.default_rng(0)
TRUTH = (rng.random((N, 5)) < 0.3).astype(float)
CANDIDATES = np.maximum(TRUTH, rng.random((N, 5)) < 0.4)
GROUPS = np.arange(N) // 3
DATA = Data(np.c_[np.arange(N), rng.random(N)], TRUTH, candidates=CANDIDATES, n_train=TRAIN, groups=GROUPS)


class Spy(BaseEstimator):
    """A stranger's network, which saves what it is given. A row's number is its feature."""

    def __init__(self, shift=0, trusted=False):
        self.shift, self.trusted = shift, trusted

    @property
    def wants_true_labels(self):
        return self.trusted

    def fit(self, X, Y, hold_out):
        self.numbers_ = X[:, 0].astype(int)
        np.savez(next_file(), numbers=self.numbers_, Y=Y, held=hold_out.rows, labels=hold_out.Y)
        return self

    def decision_function(self, X):
        return np.tile(np.roll(np.arange(5.0), self.shift), (len(X), 1))


class SemiSupervisedSpy(Spy):
    abilities = Abilities(unlabeled_rows=True)


def next_file():
    from pathlib import Path

    return f"fit-{len(list(Path().glob('fit-*'))):03}.npz"


def run(folder, method, policy, transductive=False, grid=None):
    suite = {
        "metrics": ["average_precision"],
        "protocol": {"split": "published", "scaling": "none", "transductive": transductive},
        "tuning": {"policy": policy},
        "noise": [{"name": "unlabeled", "rate": 0.2}],
    }
    methods = [{"object": method, "label": "spy", "grid": grid or {}}]
    results = mlbench.run(suite, folder / "out", datasets=[DATA], methods=methods, debug=True, quiet=True)
    return results, [np.load(path) for path in sorted(folder.glob("fit-*"))]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mlbench.api.run.write_report", lambda store, manifest, records: manifest)


@pytest.mark.parametrize("policy", ["none", "observed", "clean", "oracle"])
@pytest.mark.parametrize(("spy", "transductive"), [(Spy, False), (Spy, True), (SemiSupervisedSpy, True)])
def test_every_fit_stops_on_training_rows_with_the_labels_of_the_policy(tmp_path, policy, spy, transductive):
    manifest, fits = run(tmp_path, spy(), policy, transductive, {"shift": [0, 1]})
    assert len(fits) > (2 if policy != "none" else 0)
    for fit in fits:
        labelled = labelled_rows(fit["Y"].astype(float))
        held, others = fit["numbers"][fit["held"]], fit["numbers"][labelled & ~fit["held"]]
        assert 0 < len(held) < len(others) and held.max() < TRAIN and labelled[fit["held"]].all()
        assert not set(GROUPS[held]) & set(GROUPS[others])
        np.testing.assert_array_equal(fit["labels"], (TRUTH if policy == "clean" else CANDIDATES)[held])
        np.testing.assert_array_equal(fit["Y"][labelled], CANDIDATES[fit["numbers"][labelled]])
    assert manifest.methods[0].hold_out == ("true" if policy == "clean" else "weak")


def test_a_pipeline_passes_the_hold_out_on_and_trusted_rows_are_declared(tmp_path):
    manifest, fits = run(tmp_path, make_pipeline(FunctionTransformer(), Spy(trusted=True)), "none")
    np.testing.assert_array_equal(fits[-1]["labels"], TRUTH[fits[-1]["numbers"][fits[-1]["held"]]])
    assert "held-out training rows with true labels: spy." in mlbench.report.facts.tuning(manifest)


def test_a_result_is_not_reused_where_the_policy_gives_other_labels(tmp_path):
    keys = {
        policy: run(tmp_path / policy, Spy(), policy)[0].cells[0].key
        for policy in ("none", "observed", "clean")
    }
    assert keys["none"] == keys["observed"] != keys["clean"]


@given(st.integers(1, 60), st.integers(1, 8), st.sampled_from([0, 0.01, 0.2, 0.99, 5, 50]), st.integers(0, 9))
def test_a_draw_has_about_its_size_and_leaves_rows_to_train_on(n, group_size, size, seed):
    groups = np.arange(n) // group_size
    rows = HoldOut.draw(np.ones((n, 2)), size, seed, groups).rows
    assert not rows.all() and not set(groups[rows]) & set(groups[~rows])
    assert abs(rows.sum() - (min(size, n / 2) if size >= 1 else size * n)) <= group_size * bool(size)


def test_single_positives_are_ranked_against_the_unknown_labels():
    hold_out, scores = HoldOut(np.array([True]), np.array([[np.nan, 1, np.nan]])), np.array([[3.0, 2, 1]])
    assert hold_out.score(scores) == 0.5 and hold_out.score(scores, "ranking_loss") == -0.5
