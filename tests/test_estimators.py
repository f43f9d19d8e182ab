import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from mlbench import InputError, Method, create_method
from mlbench.core.estimators import abilities_of, configured
from mlbench.core.foreign import as_method
from mlbench.core.outputs import outputs
from mlbench.suite.plan import make_plan
from tests.runner.support import run

X = np.random.default_rng(0).normal(size=(120, 3))
ESTIMATORS = [
    LogisticRegression(),
    LinearSVC(),
    Ridge(),
    RidgeClassifier(),
    KNeighborsClassifier(),
    RandomForestClassifier(10, random_state=0),
    OneVsRestClassifier(LinearSVC()),
    MultiOutputClassifier(LogisticRegression()),
    ClassifierChain(LogisticRegression()),
    make_pipeline(StandardScaler(), LogisticRegression()),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.parametrize("varying", [0, 1, 2, 3])
def test_scikit_learn_estimators_score_every_label_in_the_right_direction(estimator, varying):
    Y = np.column_stack([np.zeros(120), X[:, :varying] > 0, np.ones(120)])
    scores, predictions = outputs(as_method(estimator).fit(X, Y), X, Y.shape[1])
    assert (predictions == Y).mean() > 0.93
    for j in range(1, varying + 1):
        assert scores[Y[:, j] == 1, j].mean() > scores[Y[:, j] == 0, j].mean()
    assert scores[:, 0].max() < scores[:, -1].min()


def test_probabilities_are_those_of_the_positive_class():
    Y, forest = X > 0, RandomForestClassifier(10, random_state=0)
    scores = as_method(forest).fit(X, Y.astype(float)).decision_function(X)
    assert np.array_equal(scores.T, [p[:, 1] for p in forest.fit(X, Y).predict_proba(X)])


class OneTarget:
    """Like LightGBM: no tags that mlbench could rely on, and one target only."""

    def fit(self, X, y):
        self.inner = LogisticRegression().fit(X, y)

    def predict_proba(self, X):
        return self.inner.predict_proba(X)


class SubclassedSVM(LinearSVC):
    def fit(self, X, y):
        return super().fit(X + 1 - 1, y)  # only a dense X takes that


class NoConstantLabels(OneVsRestClassifier):
    """Like CatBoost."""

    def fit(self, X, Y):
        if not np.ptp(Y, axis=0).all():
            raise RuntimeError("All train targets are equal")
        return super().fit(X, Y)


class SinglePrecision:
    """Like a skorch network, whose probabilities are rows x classes x labels."""

    def fit(self, X, Y):
        if X.dtype != np.float32 or Y.dtype != np.float32:
            raise RuntimeError("mat1 and mat2 must have the same dtype")
        self.inner = OneVsRestClassifier(LogisticRegression()).fit(X, Y)

    def predict_proba(self, X):
        return np.stack([1 - (p := self.inner.predict_proba(X)), p], axis=1)


class PromisesProbabilities:
    """Like scikit-multilearn's wrappers: sparse answers, and a `predict_proba` that may fail."""

    def fit(self, X, Y):
        self.classifiers_ = [LinearSVC(random_state=0).fit(X, y) for y in Y.T]

    def predict(self, X):
        return sparse.csc_array(np.column_stack([each.predict(X) for each in self.classifiers_]))

    def predict_proba(self, X):
        return [each.predict_proba(X) for each in self.classifiers_]


SVM = LinearSVC(random_state=0)


@pytest.mark.parametrize(
    ("estimator", "base", "ask"),
    [
        (OneTarget(), LogisticRegression(), "predict_proba"),
        (SubclassedSVM(random_state=0), SVM, "decision_function"),
        (NoConstantLabels(SVM), SVM, "decision_function"),
        (SinglePrecision(), LogisticRegression(), "predict_proba"),
        (PromisesProbabilities(), SVM, "decision_function"),
        (MultiOutputClassifier(SVM), SVM, "decision_function"),
        (make_pipeline("passthrough", MultiOutputClassifier(SVM)), SVM, "decision_function"),
        (GridSearchCV(MultiOutputClassifier(SVM), {"estimator__C": [1]}, cv=2), SVM, "decision_function"),
        (GridSearchCV(SVM, {"C": [1]}, cv=2), SVM, "decision_function"),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("empty_label", [False, True])
@pytest.mark.filterwarnings("ignore")
def test_any_estimator_gives_the_scores_of_its_models_fitted_directly(estimator, base, ask, empty_label):
    Y = (X + np.random.default_rng(1).normal(size=X.shape) > 0).astype(float)
    given = np.column_stack([Y, np.zeros(len(Y))]) if empty_label else Y
    features = sparse.csr_array(X) if isinstance(estimator, SubclassedSVM) else X
    scores, predictions = outputs(as_method(estimator).fit(features, given), features, given.shape[1])
    for j, y in enumerate(Y.T):
        expected = getattr(clone(base).fit(X, y), ask)(X)
        np.testing.assert_allclose(scores[:, j], expected.reshape(len(X), -1)[:, -1], atol=1e-3)
    assert not predictions[:, 3:].any()


class OnlyLabels:
    def fit(self, X, Y):
        return self

    def predict(self, X):
        return X > 0.5


def test_every_table_of_a_ranking_metric_says_that_a_method_has_only_hard_labels(tmp_path):
    results = run({"metrics": ["coverage"]}, tmp_path, datasets=[(X, X > 0)], methods=[OnlyLabels(), "ridge"])
    for name in ("scores-coverage", "ranks", "win-tie-loss"):
        assert "for lack of finer scores: OnlyLabels." in " ".join(results.tables()[name].notes)


def test_a_method_in_a_pipeline_keeps_its_search_space_and_fidelity(tmp_path):
    pipeline = make_pipeline(StandardScaler(), create_method("pml-ni"))
    results = run({"tuning": {}}, tmp_path, datasets=[(X, X > 0)], methods=[pipeline], first_folds=1)
    [record], [method] = results.records.values(), results.manifest.methods
    assert list(record.chosen) == ["pmlni__lam"] and method.fidelity == "matches the authors' code"


def test_lost_features_reach_an_estimator_that_takes_them():
    assert abilities_of(make_pipeline(SimpleImputer(), LogisticRegression())).missing_features
    assert not abilities_of(make_pipeline(StandardScaler(), LogisticRegression())).missing_features


class Derived(Method):
    def __init__(self, alpha=1):
        self.alpha, self.twice, self.note = alpha, 2 * alpha, "a"


def test_a_copy_keeps_what_was_set_and_follows_new_parameters():
    original = Derived()
    original.note, original.threshold = "b", 0.4
    copy = configured(configured(original, {"alpha": 3}), {})
    assert (copy.twice, copy.note, copy.threshold) == (6, "b", 0.4)
    original.n_features_in_, original.weights = 3, [1, 2, 3]
    assert not hasattr(configured(original, {}), "weights")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("function-metric", [0.936]),
        ("hard-scores", [0.931, 0.183]),
        ("search-per-label", [0.978, 0.092]),
        ("toml-number-keys", [0.929, 0.217]),
        ("dropped-label-params", None),
        ("toml-none", None),
    ],
)
def test_suites_that_people_wrote(shared, tmp_path, fault, expected):
    results = run(shared / "faults" / fault / "suite.toml", tmp_path)
    [record] = results.records.values()
    assert record.status == "ok"
    if expected:
        assert [value.value for value in record.metrics.values()] == pytest.approx(expected, abs=6e-4)
    if fault == "toml-none":
        assert [trial.params["max_depth"] for trial in record.trials] == [None, 2]


def test_a_metric_function_must_say_what_its_names_do_not():
    suite = {"datasets": ["synthetic-linear"], "methods": ["prior"], "metrics": [lambda a, b: 0]}
    with pytest.raises(InputError, match="takes ="):
        make_plan(suite)
    suite["metrics"] = [{"class": "sklearn.metrics:f1_score", "average": "micro"}, "sklearn.metrics:log_loss"]
    f1, _ = make_plan(suite).manifest.metrics
    assert (f1.takes, f1.higher_is_better) == ("predictions", True)


def test_an_estimator_for_one_target_fails_with_its_real_cause():
    with pytest.raises(RuntimeError, match=r"for one, .*class_weight"):
        as_method(LogisticRegression(class_weight={5: 1})).fit(X, (X > 0).astype(float))
