"""Metrics on the training rows."""

from typing import ClassVar

import numpy as np
import pytest
from sklearn.metrics import label_ranking_average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mlbench
from mlbench import Abilities, InputError, Method
from mlbench.experiment.grading import Threshold
from mlbench.experiment.recovery import to_grade
from mlbench.suite.plan import make_plan

NAN = np.nan
RNG = np.random.default_rng(0)
Y = np.array([RNG.permutation([1.0, 1, 0, 0, 0, 0]) for _ in range(60)])
RECOVERY = {"name": "average_precision", "rows": "train", "label": "recovery"}
CANDIDATES = {"name": "candidates", "count": 2}


class Reader(Method):
    """The features are the true labels. It scores by them, and believes `sign` times them."""

    def __init__(self, sign=None):
        self.sign = sign

    def fit(self, X, Y):
        if self.sign is not None:
            self.recovered_scores_ = self.sign * X
        return self

    def decision_function(self, X):
        return X


class Transducer(Reader):
    abilities: ClassVar = Abilities(unlabeled_rows=True, missing_labels=True, new_rows=False)

    def fit(self, X, Y):
        self.transduction_scores_ = X
        return self

    def decision_function(self, X):
        raise NotImplementedError


def run(out, methods, noise, metrics=(RECOVERY,), X=Y, **protocol):
    suite = {"noise": noise, "protocol": {"train_size": 0.7} | protocol}
    methods = [{"object": method, "label": f"m{i}"} for i, method in enumerate(methods)]
    return mlbench.run(suite, out, datasets=[(X, Y)], methods=methods, metrics=list(metrics), debug=True)


def test_beliefs_count_before_scores_and_non_candidates_are_ruled_out(tmp_path):
    piped = make_pipeline(FunctionTransformer(), Reader(-1))
    methods = [Reader(), Reader(-1), piped, Transducer()]
    results = run(tmp_path, methods, [CANDIDATES, {"name": "unlabeled", "rate": 0.3}], transductive=True)
    # The two true labels tie behind the two false candidates, and ahead of the two non-candidates.
    assert results.frame["recovery"].tolist() == pytest.approx([1, 5 / 12, 5 / 12, 1])  # (1/3 + 2/4) / 2
    assert "for lack of recovered_scores_: m0 and m3." in " ".join(results.table().notes)


def test_the_stored_arrays_give_the_value_and_name_the_rows(tmp_path):
    X = Y + RNG.normal(size=Y.shape)
    results = run(tmp_path, [Reader(1)], [CANDIDATES], X=X, scaling="none")
    [cell] = results.manifest.cells
    train, test = results.arrays(cell, rows="train"), results.arrays(cell, rows="test")
    assert list(results.arrays(cell)) == ["scores", "predictions", "truth"]
    assert sorted([*train["rows"], *test["rows"]]) == list(range(60))
    for arrays in (train, test):
        assert (arrays["scores"] == X[arrays["rows"]]).all() and (arrays["truth"] == Y[arrays["rows"]]).all()
    assert (train["given"] >= train["truth"]).all() and (train["given"].sum(axis=1) == 4).all()
    scores = np.where(train["given"] == 1, train["scores"], -99)
    expected = label_ranking_average_precision_score(train["truth"], scores)
    assert results.frame["recovery"][0] == pytest.approx(expected) and expected < 0.99


@pytest.mark.parametrize("name", ["missing-labels", "unlabeled"])
def test_missing_labels_are_graded_on_the_hidden_entries(tmp_path, name):
    X, metric = Y + RNG.normal(size=Y.shape), {"name": "micro_auc", "rows": "train"}
    results = run(tmp_path, [Reader(1)], [{"name": name, "rate": 0.4}], [metric], X=X, scaling="none")
    train = results.arrays(results.manifest.cells[0], rows="train")
    hidden, rows = np.isnan(train["given"]), train["rows"]
    expected = roc_auc_score(Y[rows][hidden], X[rows][hidden])
    assert results.frame["micro_auc (train)"][0] == pytest.approx(expected)


def test_predictions_turn_on_as_many_candidates_as_are_true_unless_a_rule_is_imposed():
    given, truth = np.array([[1.0, 1, 0], [1, 1, 0]]), np.array([[1.0, 0, 0], [0, 1, 0]])
    scores = np.array([[5.0, 4, 9], [2, 1, 9]])
    assert to_grade(scores, given, truth, Threshold())[2].tolist() == [[1, 1, 0], [0, 0, 0]]
    assert to_grade(scores, given, truth, Threshold("top-k"))[2].tolist() == [[1, 0, 0], [1, 0, 0]]
    assert (to_grade(scores, given, truth, Threshold("fixed", -1))[2] == given).all()
    hard = np.array([[1.0, 1, 1], [0, 1, 0]])
    assert (to_grade(hard, given, truth, Threshold())[2] == hard * given).all()


def test_a_cell_is_recomputed_once_when_its_training_scores_are_first_needed(tmp_path, capsys):
    first = run(tmp_path, [Reader(-1)], [CANDIDATES], ["map"])
    with pytest.raises(InputError, match="no training scores"):
        first.arrays(first.manifest.cells[0], rows="train")
    run(tmp_path, [Reader(-1)], [CANDIDATES], ["map", RECOVERY])
    assert "1: a metric needs the scores of the training rows" in capsys.readouterr().err
    third = run(tmp_path, [Reader(-1)], [CANDIDATES], [RECOVERY, {"name": "hamming_loss", "rows": "train"}])
    assert "1 stored, 0 to compute" in capsys.readouterr().err
    assert third.frame["hamming_loss (train)"][0] == pytest.approx(4 / 6)
    assert mlbench.load_results(tmp_path, run=1).frame.equals(first.frame)


def test_bad_beliefs_cost_only_the_recovery(tmp_path):
    results = run(tmp_path, [Reader(NAN)], [CANDIDATES], ["map", RECOVERY])
    assert results.frame["map"][0] == 1 and np.isnan(results.frame["recovery"][0])
    assert "recovered_scores_ holds NaN" in results.summary()


def test_tuning_cannot_use_the_truth_of_the_training_rows_this_way():
    with pytest.raises(InputError, match="cannot tune"):
        make_plan({"datasets": [(Y, Y)], "methods": ["prior"], "tuning": {"metric": RECOVERY}})
