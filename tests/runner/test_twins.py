"""Rounding does not order two labels that are the same in every training row."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import mlbench
from mlbench import Method
from mlbench.experiment import preparation
from mlbench.experiment.twins import tied, twins_of

# Labels 0 and 1 are candidates together, and only label 0 is true. The feature says in which rows.
FIRST = np.arange(60) % 2
TRUTH = np.column_stack([FIRST, 0 * FIRST, 1 - FIRST])
SUITE = {
    "datasets": [(FIRST[:, None].astype(float), TRUTH, TRUTH[:, [0, 0, 2]])],
    "metrics": ["one_error", {"name": "one_error", "rows": "train", "label": "recovery"}],
    "protocol": {"folds": 2},
}


class Nudged(Method):
    def __init__(self, nudge=0.0):
        self.nudge = nudge

    def fit(self, X, Y):
        return self

    def decision_function(self, X):
        return np.column_stack([X * (1 + self.nudge), X, 1 - X])


@given(arrays(float, (3, 7), elements=st.sampled_from([0, 1, np.nan])))
def test_twins_are_the_equal_columns_that_some_row_has(Y):
    pairs = {(a, b) for group in twins_of(Y) for a in group for b in group if a < b}
    assert pairs == {
        (a, b)
        for b in range(7)
        for a in range(b)
        if 1 in Y[:, a] and np.array_equal(Y[:, a], Y[:, b], equal_nan=True)
    }


@pytest.mark.parametrize("scale", [1e-20, 1, -1e9])
@pytest.mark.parametrize("kind", [np.float32, float])
def test_only_twins_that_differ_by_rounding_are_tied(scale, kind):
    a, b = np.random.default_rng(0).random((2, 50)) * scale
    near = 1 + 1e-6
    scores = np.column_stack([a, b, a * near, b * near, a * near, a * 1.01]).astype(kind)
    before, found = scores.copy(), tied(scores, [[0, 1, 2, 3, 5]])
    np.testing.assert_array_equal(found, before[:, [0, 1, 0, 1, 4, 5]], strict=True)
    np.testing.assert_array_equal(scores, before)


@pytest.mark.parametrize(("nudge", "wrong"), [(0, 0.25), (1e-15, 0.25), (1e-6, 0.25), (0.1, 0)])
def test_the_test_rows_and_the_training_rows_are_graded_as_ties(tmp_path, nudge, wrong):
    frame = mlbench.run(SUITE, tmp_path, methods=[Nudged(nudge)], debug=True).frame
    assert frame[["one_error", "recovery"]].mean().tolist() == pytest.approx([wrong, wrong])


def test_a_search_does_not_choose_by_rounding(tmp_path):
    method = {"object": Nudged(), "grid": {"nudge": [0.0, 1e-15]}}
    suite = SUITE | {"methods": [method], "tuning": {"policy": "clean"}}
    records = mlbench.run(suite, tmp_path, debug=True).records.values()
    assert [record.chosen.get("nudge", 0) for record in records] == [0, 0]
    assert all(record.trials[0].value == record.trials[1].value for record in records)


def test_cells_graded_without_the_twins_are_computed_again_and_exports_keep_their_names(
    tmp_path, monkeypatch
):
    def run():
        names = [path.name for path in mlbench.export(SUITE, tmp_path / "splits")]
        results = mlbench.run(SUITE, tmp_path / "out", methods=[Nudged(1e-15)], debug=True)
        return names, results.frame["one_error"].mean()

    with monkeypatch.context() as patch:
        patch.setattr(preparation, "twins_of", lambda Y: [])
        patch.setattr(importlib.import_module("mlbench.api.run"), "drawing_code", lambda: "another release")
        names, error = run()
    assert error == 0 and run() == (names, pytest.approx(0.25))
