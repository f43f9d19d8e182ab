import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from mlbench import Data, Method, create_metric, load_dataset
from mlbench.experiment.grading import Threshold
from mlbench.experiment.judging import Judge
from mlbench.experiment.preparation import prepare
from mlbench.experiment.protocol import DatasetArrays, Protocol
from mlbench.experiment.space import Space, plain_space
from mlbench.experiment.tuning import Search, expected_gain
from mlbench.experiment.validation import TuningFailed, validation, validation_folds
from mlbench.params import Range
from mlbench.staged import StagedMethod
from mlbench.store.records import TuningInfo
from tests.runner.support import faulty, run, write_suite


class Column(Method):
    """Scores label 0 by one feature."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, Y):
        if self.column < 0:
            raise ValueError("no such column")
        return self

    def decision_function(self, X):
        return np.column_stack([X[:, self.column], 1 - X[:, self.column]])


def three_truths():
    """Feature 1 gives the candidates, feature 2 the training truth and feature 3 the test truth."""
    X = np.random.default_rng(0).integers(0, 2, (120, 4)).astype(float)
    first = np.r_[X[:80, 2], X[80:, 3]]
    return Data(X, np.column_stack([first, 1 - first]), np.column_stack([X[:, 1], 1 - X[:, 1]]), n_train=80)


@pytest.mark.parametrize("metric", ["average_precision", "ranking_loss"])
@pytest.mark.parametrize(("policy", "chosen"), [("none", None), ("observed", 1), ("clean", 2), ("oracle", 3)])
def test_each_policy_validates_on_its_own_labels(tmp_path, policy, chosen, metric):
    suite = {
        "datasets": [three_truths()],
        "methods": [{"object": Column(), "grid": {"column": [-1, 1, 2, 3]}}],
        "metrics": ["macro_auc"],
        "protocol": {"split": "published"},
        "tuning": {"policy": policy, "metric": metric},
    }
    [record] = run(suite, tmp_path).records.values()
    assert record.chosen.get("column") == chosen
    assert [trial.params["column"] for trial in record.trials if trial.error] == [-1] * bool(chosen)


@pytest.mark.parametrize("policy", ["none", "observed"])
@pytest.mark.parametrize("transductive", [False, True])
def test_test_labels_and_hidden_truth_change_no_choice_and_no_score(tmp_path, policy, transductive):
    clean = load_dataset("synthetic-linear")
    data = Data(clean.X[:150], clean.Y[:150], clean.Y[:150], n_train=100, name="a")
    other = replace(data, Y=1 - data.Y, candidates=np.vstack([data.Y[:100], 1 - data.Y[100:]]), name="b")
    suite = {
        "datasets": [data, other],
        "methods": ["cs2pml", "rglc", "pml-ni"],
        "metrics": ["average_precision"],
        "protocol": {"split": "published", "transductive": transductive},
        "noise": [{"name": "candidates", "ratio": 0.5, "mode": "instance"}],
        "tuning": {"policy": policy, "budget": 3},
    }
    results = run(suite, tmp_path)
    cells = results.manifest.cells
    for a, b in zip(cells[:3], cells[3:], strict=True):
        first, second = results.records[a.key], results.records[b.key]
        assert first.metrics != second.metrics
        assert first.trials == second.trials and len(first.trials) == 3 * (policy == "observed")
        assert first.chosen == second.chosen
        for name in ("scores", "predictions"):
            assert np.array_equal(results.arrays(a)[name], results.arrays(b)[name])


def judge(Y, columns):
    rows = DatasetArrays(np.random.default_rng(0).random((30, 2)), Y, Y, 20)
    problem = prepare(rows, (np.arange(20), np.arange(20, 30)), [], Protocol(0), 0)
    tuning, criterion = TuningInfo(policy="observed", search="racing"), create_metric("average_precision")
    space = Space(*plain_space({"column": columns}, {"column": columns[0]}, None))
    return Search(space, {}, Judge(tuning, criterion, Threshold(), Column(), problem, 0)).choose()


def test_tuning_fails_loudly_when_no_candidate_can_be_judged():
    with pytest.raises(TuningFailed, match="undefined"):
        judge(np.ones((30, 2)), [0, 1])
    with pytest.raises(ValueError, match="no such column"):
        judge(np.tile([1.0, 0], (30, 1)), [-1, -2])


class Blurred(Method):
    """Its scores are the labels, which the features give away, blurred the more the further `k` is from 7."""

    threshold = 0.5
    search_space = {"k": range(20)}
    rough = {"steps": 10}
    fits = []

    def __init__(self, k=0, steps=100, in_full=""):
        self.k, self.steps, self.in_full = k, steps, in_full

    def fit(self, X, Y):
        Blurred.fits.append((self.k, self.steps, len(X)))
        if (self.k, self.steps, self.in_full) == (7, 100, "fails"):
            raise ValueError("too many steps")
        return self

    def decision_function(self, X):
        if (self.k, self.steps, self.in_full) == (7, 100, "collapses"):
            return X[:, 4:]
        return X[:, :4] + (0.8 + abs(self.k - 7) / 2) * X[:, 4:] * 2


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a run imports the modules of its own folder afresh


def tuned(folder, n, method=None, **tuning):
    rng, Blurred.fits = np.random.default_rng(0), []
    Y = rng.integers(0, 2, (n, 4))
    suite = {"protocol": {"train_size": 0.9, "scaling": "none"}, "tuning": tuning, "metrics": ["ndcg"]}
    data = np.hstack([Y, rng.random((n, 4))]), Y
    results = run(suite, folder, datasets=[data], methods=[method or Blurred()])
    return results, next(iter(results.records.values()))


@pytest.mark.parametrize("n", [200, 2000])
def test_a_race_finds_what_the_exhaustive_search_finds_for_much_less_work(tmp_path, n):
    results, exhaustive = tuned(tmp_path / "a", n, search="exhaustive")
    assert len(Blurred.fits) == 61 and {steps for _, steps, _ in Blurred.fits} == {100}
    assert all(len(trial.folds) == 3 for trial in exhaustive.trials) and "exhaustive" in results.summary()
    rows = sum(size for *_, size in Blurred.fits)
    results, raced = tuned(tmp_path / "b", n, budget=20)
    assert raced.chosen == exhaustive.chosen == {"k": 7} and "racing" in results.summary()
    assert sum(size for *_, size in Blurred.fits) < 0.6 * rows
    assert Blurred.fits[-1] == (7, 100, 0.9 * n)
    assert {k for k, steps, _ in Blurred.fits[:-1] if steps == 100} == {7}
    assert [trial.params["k"] for trial in raced.trials if not trial.rough] == [7]


@pytest.mark.parametrize("fault", ["collapses", "fails"])
def test_a_setting_that_is_good_only_in_rough_fits_is_not_delivered(tmp_path, fault):
    _, record = tuned(tmp_path, 2000, Blurred(in_full=fault), budget=20)
    assert record.chosen["k"] in (6, 8) and not record.trials[record.chosen["k"]].rough
    assert ("too many steps" in record.trials[7].error) == (fault == "fails")


def test_a_parameter_that_the_user_set_is_not_made_rough(tmp_path):
    tuned(tmp_path, 200, Blurred(steps=50))
    assert {steps for _, steps, _ in Blurred.fits} == {50}


def test_the_defaults_win_a_tie(tmp_path):
    _, record = tuned(tmp_path, 200, {"object": Blurred(k=8), "grid": {"k": [6, 8, 0, 1, 2, 3]}})
    assert record.chosen == {"k": 8}


def test_a_validation_part_takes_the_place_of_folds(tmp_path):
    results, record = tuned(tmp_path, 200, validation_size=0.25, search="exhaustive")
    assert [size for *_, size in Blurred.fits] == [135] * 20 + [180] and record.chosen == {"k": 7}
    assert "a validation part of 25%" in results.summary()


@given(st.integers(0, 99), st.sampled_from([None, 0.3]))
def test_validation_never_parts_a_group(seed, size):
    groups, Y = np.random.default_rng(seed).permutation(40) % 9, np.ones((40, 2))
    split = prepare(
        DatasetArrays(Y, Y, Y, 35, groups), (np.arange(35), np.arange(35, 40)), [], Protocol(0), 0
    )
    for fold in validation_folds(split, TuningInfo(validation_size=size), seed):
        assert len(fold) and not set(groups[fold]) & set(np.delete(groups[:35], fold))


@pytest.mark.parametrize(("in_proportion", "labelled", "unlabeled"), [(False, 60, 165), (True, 60, 90)])
def test_a_race_keeps_the_final_fits_unlabeled_rows_per_labelled_one(in_proportion, labelled, unlabeled):
    X, Y = np.arange(225.0)[:, None], np.ones((225, 2))
    protocol = Protocol(0, transductive=True, scaling="none")
    split = prepare(DatasetArrays(X, Y, Y, 90), (np.arange(90), np.arange(90, 225)), [], protocol, 0)
    fold = validation_folds(split, TuningInfo(), 0)[0]
    data = validation(split, "observed", fold, in_proportion)
    hidden = np.isnan(data.Y[:, 0])
    assert ((~hidden).sum(), hidden.sum()) == (labelled, unlabeled)
    assert hidden[data.judged_in_X].all() and np.array_equal(data.X[data.judged_in_X, 0], fold)


def test_candidates_predict_only_for_a_criterion_that_takes_predictions(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(Method, "decide", lambda self, scores: asked.append(1) or scores > 1.5)
    tuned(tmp_path / "a", 200)
    assert len(asked) == 1
    _, record = tuned(tmp_path / "b", 200, metric="hamming_loss")
    assert len(asked) == 1 + len(Blurred.fits) and record.chosen["k"] in (6, 7, 8)


class Bowl(Method):
    """Its scores blur with the distance of its five parameters from (1, 5, 2, 4, 1)."""

    threshold = 0.5
    search_space = dict.fromkeys("abcde", range(7))

    def __init__(self, a=3, b=3, c=3, d=3, e=3):
        self.a, self.b, self.c, self.d, self.e = a, b, c, d, e

    def distance(self):
        return np.linalg.norm(np.subtract([self.a, self.b, self.c, self.d, self.e], [1, 5, 2, 4, 1]))

    def fit(self, X, Y):
        return self

    def decision_function(self, X):
        return X[:, :4] + (1.5 + self.distance()) * X[:, 4:]


def test_the_search_closes_in_on_the_best_and_draws_anew_in_each_cell(tmp_path):
    rng = np.random.default_rng(0)
    Y = rng.integers(0, 2, (900, 4))
    suite = {"protocol": {"repeats": 12, "train_size": 0.9, "scaling": "none"}, "tuning": {}}
    data = np.hstack([Y, rng.random((900, 4))]), Y
    records = run(suite, tmp_path, datasets=[data], methods=[Bowl()], metrics=["ndcg"]).records.values()
    assert len({str(record.trials[1].params) for record in records}) == 12
    blind = np.linalg.norm(rng.integers(0, 7, (2000, 40, 5)) - [1, 5, 2, 4, 1], axis=2).min(axis=1)
    found = [Bowl(**record.chosen).distance() for record in records]
    assert stats.mannwhitneyu(found, blind, alternative="less").pvalue < 0.01  # than 40 random settings


def test_the_order_of_a_grid_changes_nothing(tmp_path):
    grids = (
        {"a": [0, 1, 2, 4, 6], "b": [0, 2, 3, 5], "c": [1, 2, 5]},
        {"c": [5, 1, 2], "b": [3, 5, 0, 2], "a": [6, 4, 2, 1, 0]},
    )
    first, second = (
        tuned(tmp_path / str(i), 400, {"object": Bowl(), "grid": grid})[1] for i, grid in enumerate(grids)
    )
    assert first.trials == second.trials and first.chosen == second.chosen and len(first.trials) == 17


def test_a_search_goes_on_from_any_part_of_its_judgements_to_the_same_end():
    rng = np.random.default_rng(0)
    Y = rng.integers(0, 2, (400, 4)).astype(float)
    rows = DatasetArrays(np.hstack([Y, rng.random((400, 4))]), Y, Y, 300)
    split = prepare(rows, (np.arange(300), np.arange(300, 400)), [], Protocol(0, scaling="none"), 0)
    rules = TuningInfo(policy="observed", search="racing"), create_metric("average_precision"), Threshold()

    def search(known):
        made, space = [], Space(*plain_space({"k": Range(0.0, 20.0)}, {"k": 0}, 15))
        each = Search(space, Blurred.rough, Judge(*rules, Blurred(), split, 0, known, made.append))
        return (each.choose(), each.trials()), [one.model_copy(update={"seconds": 0}) for one in made]

    whole, judgements = search([])
    for stop in range(0, len(judgements) + 1, 3):
        assert search(judgements[:stop]) == (whole, judgements[stop:])


def test_stages_are_shared_from_one_round_to_the_next():
    computed = []

    class Staged(StagedMethod, Bowl):
        def fit_stages(self, X, Y, stages):
            stages.once("costly", lambda: computed.append(len(X)))

    rows = DatasetArrays(
        np.random.default_rng(0).random((90, 8)), *[np.tile([1.0, 0, 0, 1], (90, 1))] * 2, 60
    )
    split = prepare(rows, (np.arange(60), np.arange(60, 90)), [], Protocol(0), 0)
    judge = Judge(TuningInfo(policy="observed"), create_metric("ndcg"), Threshold(), Staged(), split, 0)
    Search(Space(*plain_space(Bowl.search_space, Bowl().get_params(), None)), {}, judge).choose()
    assert computed == [40] * 3


def test_a_grid_from_python_takes_a_scipy_distribution(tmp_path):
    _, record = tuned(tmp_path, 400, {"object": Bowl(), "grid": {"a": stats.loguniform(0.1, 10)}})
    assert len(record.trials) == 6 and all(0.1 <= trial.params["a"] <= 10 for trial in record.trials)


def test_a_suite_writes_a_range_as_a_table(tmp_path):
    method = '{ name = "ridge", grid = { alpha = { low = 0.01, high = 100.0, log = true } } }'
    [record] = run(write_suite(tmp_path, method, rest="[tuning]\nbudget = 6"), first_folds=1).records.values()
    assert len({trial.params["alpha"] for trial in record.trials}) == 6


def test_the_expected_gain_is_the_mean_of_a_normal_above_zero():
    differences = np.array([-0.02, 0.01, -0.01, 0.0, 0.005])
    belief = stats.norm(differences.mean(), stats.sem(differences))
    assert expected_gain(differences) == pytest.approx(integrate.quad(lambda x: x * belief.pdf(x), 0, 0.2)[0])


def test_a_search_that_was_stopped_goes_on_where_it_was(tmp_path):
    log, marker = tmp_path / "fits.txt", tmp_path / "go-on"
    (tmp_path / "counted.py").write_text(
        "import os\nfrom mine import Mine\nclass Counted(Mine):\n"
        "    def __init__(self, k=0, fault=''):\n        self.k, self.fault = k, fault\n"
    )
    fault = (
        f"import os; print(self.k, file=open('{log}', 'a'), flush=True); "
        f"self.k < 2 or os.path.exists('{marker}') or os._exit(1)"
    )
    method = (
        faulty("Counted", fault).replace("mine:Mine", "counted:Counted")[:-1] + ", grid = { k = [0, 1, 2] } }"
    )
    suite = write_suite(tmp_path, method, rest='[tuning]\nsearch = "exhaustive"')
    assert run(suite, jobs=1, first_folds=1).frame["status"][0] == "failed"
    marker.touch()
    [stored] = tmp_path.rglob("*.trials")
    stored.write_text(re.sub(r'"seconds":[^,]+', '"seconds":500', stored.read_text()))
    log.unlink()
    [record] = run(suite, jobs=1, first_folds=1).records.values()
    assert "".join(log.read_text().split()) == "2" + "012" * 2 + "0"
    assert record.tuning_seconds > 1000
    assert [len(trial.folds) for trial in record.trials] == [3, 3, 3] and not list(tmp_path.rglob("*.trials"))
