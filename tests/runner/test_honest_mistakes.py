"""What is graded is the method that the user meant, on nothing that it must not know."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mlbench import Data, InputError, Method, compare, load_dataset
from mlbench.core.estimators import configured
from mlbench.experiment.grading import Threshold
from mlbench.experiment.recovery import to_grade
from mlbench.report.wording import against_control
from mlbench.staged import StagedMethod
from mlbench.stats.analysis import Analysis
from mlbench_cs2pml.method import CS2PML
from tests.runner.support import run

RNG = np.random.default_rng(0)
X = RNG.random((240, 8))
Y = (X[:, :6] + 0.3 * RNG.random((240, 6)) > 0.9).astype(float)
SUITE = {"datasets": [(X, Y)], "metrics": ["average_precision"], "protocol": {"train_size": 0.5}}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a run imports the modules of its own folder afresh


class BuiltEarly(Method):
    search_space = {"alpha": [1.0, 1e5]}

    def __init__(self, alpha=1e5):
        self.alpha, self.half = alpha, alpha / 2
        self.model, self._spare = Ridge(alpha), Ridge(alpha)

    def fit(self, X, Y):
        self.model.fit(X, Y)
        return self

    def decision_function(self, X):
        return self.model.predict(X)


class StagedAndBuiltEarly(StagedMethod):
    __init__, decision_function = BuiltEarly.__init__, BuiltEarly.decision_function
    search_space = BuiltEarly.search_space

    def fit_stages(self, X, Y, stages):
        self.model.fit(X, Y)


def test_what_a_constructor_builds_follows_the_parameters(tmp_path):
    alone = configured(BuiltEarly(), {"alpha": 4.0})
    last = configured(make_pipeline(FunctionTransformer(), BuiltEarly()), {"builtearly__alpha": 4.0})[-1]
    assert [(each.model.alpha, each._spare.alpha, each.half) for each in (alone, last)] == [(4, 4, 2)] * 2
    results = run(SUITE | {"tuning": {}}, tmp_path, methods=[BuiltEarly(), StagedAndBuiltEarly()])
    assert [record.chosen for record in results.records.values()] == [{"alpha": 1.0}] * 2


class Descent:
    """It goes on from the weights that it has."""

    def __init__(self):
        self.W = np.random.default_rng(1).normal(size=(8, 6))

    def fit(self, X, Y):
        for _ in range(300):
            self.W -= (X - 0.5).T @ (self.decision_function(X) - Y + Y.mean(axis=0)) / len(X)
        return self

    def decision_function(self, X):
        return (X - 0.5) @ self.W


class Around(BaseEstimator):
    def __init__(self, inner=None):
        self.inner = inner

    def fit(self, X, Y):
        self.inner.fit(X, Y)
        return self

    def decision_function(self, X):
        return self.inner.decision_function(X)


@pytest.mark.parametrize("wrap", [lambda each: each, Around])
def test_an_object_that_was_fitted_before_is_refused(tmp_path, wrap):
    objects = {"fresh": Descent(), "tried": Descent().fit(X, Y)}
    methods = [{"object": wrap(each), "label": label} for label, each in objects.items()]
    fresh, tried = run(SUITE, tmp_path, methods=methods, jobs=1).frame.itertuples()
    assert fresh.average_precision > 0.8 and tried.status == "failed" and "fitted before" in tried.reason


class Negated(CS2PML):
    def decision_function(self, X):
        return -super().decision_function(X)


class Renamed(CS2PML):
    pass


def test_a_subclass_is_graded_on_its_own_scores_and_claims_no_paper(tmp_path):
    suite = SUITE | {"protocol": {"train_size": 0.5, "transductive": True}}
    results = run(suite, tmp_path, methods=["cs2pml", Renamed(), Negated()])
    parent, renamed, negated = results.frame["average_precision"]
    assert parent == renamed > 0.8 and negated < 0.5
    claims = [bool(each.citation or each.fidelity or each.defaults) for each in results.manifest.methods]
    assert claims == [True, False, False]


class Crippled(Method):
    search_space = {"k": [1, 2.0, 3.0]}

    def __init__(self, k=1, trusted=0.8):
        self.k, self.trusted = k, trusted

    def fit(self, X, Y, hold_out=None):
        self.prior_ = Y.mean(axis=0) + np.zeros(self.k)[0]
        return self

    def decision_function(self, X):
        return np.tile(self.prior_, (len(X), 1))


def test_the_leaderboard_says_what_crippled_the_users_method(tmp_path):
    suite = SUITE | {"noise": [{"name": "missing-labels", "rate": 0.5}], "tuning": {}}
    suite |= {"datasets": [(X, Y), "synthetic-linear"], "report": {"leaderboard": True, "own": ["Crippled"]}}
    results = run(suite, tmp_path, methods=[Crippled(), "ridge", "mlknn"])
    screen = " ".join(repr(results).split())
    assert "read unknown labels as 0 for Crippled." in screen
    assert "Crippled raised an error in 4 of the 6 settings that were tried: TypeError" in screen
    assert results.manifest.methods[0].hold_out == "weak"


def test_a_column_that_spells_out_the_labels_is_used_only_if_it_is_named(tmp_path, capsys):
    names, truth = (
        np.array(["physics", "maths", "law", "art", "music", "history"]),
        RNG.random((300, 6)) < 0.5,
    )
    frame = pd.DataFrame({"x": RNG.random(300), "title": [f"a note on {i} things" for i in range(300)]})
    frame["topics"] = [", ".join(RNG.permutation(names[row])) for row in truth]
    frame[names] = truth * 1
    frame.to_csv(path := tmp_path / "d.csv", index=False)
    assert len(load_dataset(path, labels=-6).word_columns) == 1
    assert len(load_dataset(path, labels=-6, text=["topics"]).word_columns) == 2
    run(SUITE | {"datasets": [{"path": str(path), "labels": -6}]}, tmp_path / "out", methods=["prior"])
    screen = " ".join(capsys.readouterr().err.split())
    assert "'topics' spells out the labels" in screen and "'title' is text" in screen


def test_the_cardinality_rule_never_reads_single_positives_as_full_rows(tmp_path):
    suite = SUITE | {"metrics": ["hamming_loss"], "threshold": {"rule": "cardinality"}}
    tuned = suite | {"noise": ["single-positive"], "tuning": {"metric": "micro_f1"}}
    [record] = run(tuned, tmp_path / "a", methods=[BuiltEarly()]).records.values()
    assert record.chosen == {"alpha": 1.0}

    positives = np.where(np.arange(240)[:, None] < 120, np.where(Y == 1, 1, np.nan), Y)
    real = suite | {"datasets": [Data(X, positives, n_train=120)], "protocol": {"split": "published"}}
    [record] = run(real, tmp_path / "b", methods=["ridge"]).records.values()
    [value] = record.metrics.values()
    assert value.value is None and "how many labels a row has" in value.error


def test_recovery_rules_out_nothing_where_true_labels_were_given_as_zero():
    truth, given = np.array([[1.0, 0, 0], [0, 1, 0]]), np.array([[0.0, 1, 0], [0, 1, 1]])
    _, scores, predictions = to_grade(truth + 0.1, given, truth, Threshold())
    assert np.array_equal(scores, truth + 0.1) and np.array_equal(predictions, truth)


def test_the_arrays_give_the_tables_value_under_an_imposed_rule(tmp_path):
    suite = SUITE | {"metrics": ["hamming_loss"], "threshold": {"rule": "top-k", "k": 5}}
    results = run(suite, tmp_path, methods=["ridge"])
    arrays = results.arrays(results.manifest.cells[0], rows="test")
    assert (arrays["predictions"] != arrays["truth"]).mean() == pytest.approx(
        results.frame["hamming_loss"][0]
    )


class Misspelt(BuiltEarly):
    search_space = {"alhpa": [1.0, 2.0]}


class Plain(Descent):
    search_space = {"rate": [1.0, 2.0]}


@pytest.mark.parametrize(("method", "message"), [(Misspelt, "'alhpa'.*alpha"), (Plain, "must subclass")])
def test_a_search_space_that_cannot_be_set_is_named(tmp_path, method, message):
    with pytest.raises(InputError, match=message):
        run(SUITE | {"tuning": {}}, tmp_path, methods=[method()])


@pytest.mark.parametrize(("datasets", "powerless"), [(6, True), (7, False)])
def test_wilcoxons_test_says_when_it_cannot_reject(datasets, powerless):
    """With three rivals, Holm's first step needs p <= 0.0167, and six datasets give 0.031 at the least."""
    table = pd.DataFrame(np.random.default_rng(0).random((datasets, 4)), columns=list("abcd"))
    analysis = compare(table.rename(index="set {}".format), metric="average_precision", control="a")
    sentence = against_control(analysis, "Wilcoxon's test", Analysis.wilcoxon_differences)
    assert ("cannot show any difference" in sentence) == powerless
