"""Methods in .m files, run by a real Octave."""

import contextlib
import pickle
import shutil

import numpy as np
import psutil
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

from mlbench import Abilities, InputError, octave, run
from mlbench.checks import check_method
from mlbench.checks.subject import easy_problem
from mlbench.octave import OctaveError, OctaveMethod
from tests.support import need

PROBLEM = easy_problem()
X, Y, X_TEST = PROBLEM.X, PROBLEM.Y, PROBLEM.X_test
PREDICT = "function scores = mine_predict(model, X)\n  scores = X * model;\nend\n"


@pytest.fixture
def method(tmp_path):
    """Makes a method from the body of its training function, in a folder whose name is awkward."""
    folder = tmp_path / "it's a \"folder\"; error('x') % é"
    (folder / "private").mkdir(parents=True)

    def make(body, outputs="model", files=(), **params):
        train = f"function {outputs} = mine(X, Y, params)\n{body}\nend\n"
        for name, text in {"mine.m": train, "mine_predict.m": PREDICT, **dict(files)}.items():
            if text is not None:
                (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return OctaveMethod.from_file(folder / "mine.m", **params)

    return make


@pytest.fixture
def installed():
    need(shutil.which("octave"), "GNU Octave")


def test_ridge_travels_with_its_helpers_and_equals_scikit_learn(method, installed, tmp_path):
    files = {
        "private/gram.m": "function G = gram(X)\n% 岭回归\n  G = X' * X;\nend".encode("gbk"),
        "signs.m": "\ufefffunction T = signs(Y)\r\n  T = 2 * Y - 1;\r\nend",
    }
    body = "model = (gram(X) + params.lambda / 4 * eye(columns(X))) \\ (X' * signs(Y))"
    estimator = pickle.dumps(method(body, files=files, **{"lambda": 1}))
    shutil.rmtree(tmp_path)
    model = clone(pickle.loads(estimator)).set_params(**{"lambda": 3}).fit(X, Y)
    expected = Ridge(alpha=0.75, fit_intercept=False).fit(X, 2 * Y - 1).predict(X_TEST)
    np.testing.assert_allclose(model.decision_function(X_TEST), expected, atol=1e-10)
    np.testing.assert_array_equal(model.predict(X_TEST), expected > 0)


def test_parameters_arrive_as_matlab_code_expects_them(method, installed):
    text = '\'); error("injected"); % é'
    body = f"""
        assert(isa(params.k, "double") && params.k == 3 && islogical(params.flag) && isempty(params.none));
        assert(params.widths, [1, 2.5]); assert(params.names, {{"a", "bc"}}); assert(params.inner.x, Inf);
        assert(double(params.text), {list(text.encode())});
        model = ones(columns(X), columns(Y));"""
    params = {"k": 3, "flag": True, "none": None, "widths": [1, 2.5], "names": ["a", "bc"], "text": text}
    assert method(body, inner={"x": np.inf}, **params).fit(X, Y).model_


def test_one_call_gives_scores_and_signed_predictions(method, installed, monkeypatch):
    predict = "function [s, p] = mine_predict(model, X)\n s = X * model; p = 2 * (s > 0.5) - 1;\nend"
    model = method("model = eye(8, 4);", files={"mine_predict.m": predict}).fit(X, Y)
    np.testing.assert_array_equal(model.predict(X[:2]), X[:2, :4] > 0.5)
    np.testing.assert_array_equal(model.decision_function(X_TEST), X_TEST[:, :4])
    monkeypatch.setenv("PATH", "")
    np.testing.assert_array_equal(model.predict(X_TEST.copy()), X_TEST[:, :4] > 0.5)


def test_the_seed_decides_octaves_random_numbers(method, installed):
    estimator = method("model = rand(8, 4) + randn(8, 4);")
    check_method(estimator, "seeding")
    assert clone(estimator).set_params(random_state=1).fit(X, Y).model_ != estimator.fit(X, Y).model_


def test_declared_abilities_reach_the_function(method, installed):
    body = """% MLbench abilities: unlabeled_rows, sparse
        assert(issparse(X)); model = 0; scores = isnan(Y) - 0.5;"""
    estimator = method(body, "[model, scores]", {"mine_predict.m": None})
    assert estimator.abilities == Abilities(unlabeled_rows=True, sparse=True, new_rows=False)
    problem = PROBLEM.with_unlabeled(X_TEST)
    estimator.fit(sparse.csr_array(problem.X), problem.Y)
    np.testing.assert_array_equal(estimator.transduction_, np.isnan(problem.Y))
    with pytest.raises(InputError, match="cannot score new rows"):
        estimator.predict(X)


def test_the_transduction_comes_from_the_predictor_if_training_gives_none(method, installed):
    model = method("% mlbench abilities: unlabeled_rows\nmodel = eye(8, 4);").fit(X, Y)
    np.testing.assert_array_equal(model.transduction_scores_, X[:, :4])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("\nerror('λ is %d', 3);", r"^λ is 3 \(mine.m, line 3\)$"),
        ("model = X * X;", r"nonconformant arguments .* \(mine.m, line 2\)"),
        ("model = (1 + ;", "parse error near line 2 of file mine.m"),
        ("exit(3);", "Octave ended with status 3 inside mine"),
        ("model = eye(8, 3);", r"shape \(20, 3\), not rows x labels \(20, 4\)"),
    ],
)
def test_faults_become_exceptions_with_octaves_words(method, installed, body, message):
    with pytest.raises(OctaveError, match=message):
        method(body).fit(X, Y).predict(X_TEST)


def test_parameters_replace_the_declared_defaults(method):
    estimator = method("% mlbench defaults: k = 3, kernel = 'rbf';\n%% mlbench defaults: tol = 1e-3", k=5)
    assert clone(estimator).params == {"k": 5, "kernel": "rbf", "tol": 0.001}


def test_errors_and_time_outs_are_cells_like_any_other(method, installed, tmp_path):
    record = tmp_path / "pid"
    stuck = method(
        "f = fopen(params.file, 'w'); fprintf(f, '%d', getpid()); fclose(f); pause(600);", file=str(record)
    )
    method("error('no luck');")
    methods = [{"octave": str(next(tmp_path.glob("*/mine.m"))), "label": "faulty"}, stuck]
    suite = {
        "datasets": ["synthetic-linear"],
        "methods": methods,
        "protocol": {"train_size": 0.5, "repeats": 1},
    }
    frame = run(suite, out=tmp_path / "out", metrics=["ndcg"], timeout=5, jobs=1, quiet=True).frame
    assert list(frame["status"]) == ["failed", "timeout"]
    assert "no luck (mine.m, line 2)" in frame["reason"][0]
    with contextlib.suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(record.read_text())).status() == psutil.STATUS_ZOMBIE


def test_a_missing_octave_is_named(method, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(OctaveError, match="GNU Octave is not on PATH"):
        method("model = 1;").fit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"files": {"mine_predict.m": None}}, "needs mine_predict.m beside it"),
        ({"body": "% mlbench abilities: unlabelled_rows"}, "did you mean 'unlabeled_rows'"),
        ({"body": "% mlbench defaults: kernel = rbf"}, "write its defaults like"),
        ({"step-size": 1}, "cannot name an Octave parameter"),
        ({"when": object()}, "cannot be given"),
        ({"files": {"big.m": " " * 2000}}, "a folder of its own"),
    ],
)
def test_bad_input_is_refused_before_octave_starts(method, monkeypatch, arguments, message):
    monkeypatch.setattr(octave, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        method(**{"body": "model = 1;", **arguments})


def test_the_file_must_exist_and_name_a_function(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        OctaveMethod.from_file(tmp_path / "my-method.m")
    (tmp_path / "my-method.m").touch()
    with pytest.raises(InputError, match=r"like my_method\.m"):
        OctaveMethod.from_file(tmp_path / "my-method.m")
