import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import label_ranking_average_precision_score

import mlbench
from mlbench import Abilities, InputError, Method
from tests.runner.support import assert_same_results, cli, faulty, numbers, run, write_suite


def test_a_run_writes_its_results_and_they_follow_from_the_stored_scores(tmp_path):
    status, output = cli("run", write_suite(tmp_path), "--jobs", 1, cwd=tmp_path)
    out = tmp_path / "results" / "suite"
    table, results = pd.read_csv(out / "results.csv"), mlbench.load_results(out)
    assert status == 0 and "average_precision" in output and (out / "report.html").exists()
    assert list(table)[:8] == "dataset noise method repeat fold status fit_seconds average_precision".split()  # noqa: SIM905
    for cell, value in zip(results.manifest.cells, table["average_precision"], strict=True):
        scores, _, truth = results.arrays(cell).values()
        rows = truth.any(axis=1) & ~truth.all(axis=1)
        assert value == pytest.approx(mlbench.create_metric("average_precision")(truth, scores))
        if cell.method == "Mine":  # scikit-learn counts the prior's ties in another way
            assert value == pytest.approx(label_ranking_average_precision_score(truth[rows], scores[rows]))


def test_results_depend_neither_on_the_workers_nor_on_the_order_of_the_suite(tmp_path, monkeypatch):
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(variable)
    methods = [
        '"cs2pml"',
        '"rglc"',
        '"glocal"',
        faulty("noisy", "self.weights_ += np.random.rand(Y.shape[1])"),
        faulty(
            "alone",
            "import threadpoolctl as t; assert {p['num_threads'] for p in t.threadpool_info()} == {1}",
        ),
    ]
    datasets = ['"synthetic-text"', '"digits-segments"']
    for jobs, step in [(1, 1), (2, -1)]:
        noise = 'transductive = true\n[[noise]]\nname = "candidates"\nratio = 0.5'
        suite = write_suite(
            tmp_path, ", ".join(methods[::step]), rest=noise, datasets=", ".join(datasets[::step])
        )
        run(suite, tmp_path / str(jobs), jobs=jobs)
    assert set(numbers(tmp_path / "1")["status"]) == {"ok"}
    pd.testing.assert_frame_equal(numbers(tmp_path / "1"), numbers(tmp_path / "2"), rtol=0, atol=1e-4)


def test_a_method_that_writes_to_its_input_harms_no_other(tmp_path):
    vandal = faulty("vandal", "X[:] = 0; Y[:] = 0")
    after = run(write_suite(tmp_path, f'{vandal}, "ridge"'), tmp_path / "a").frame.query("method == 'ridge'")
    alone = run(write_suite(tmp_path, '"ridge"'), tmp_path / "b").frame
    assert list(after["average_precision"]) == list(alone["average_precision"])


class OnlyTransductive(Method):
    abilities = Abilities(unlabeled_rows=True, new_rows=False)

    def fit(self, X, Y):
        self.transduction_scores_ = np.isnan(Y) * 7.0
        return self


@pytest.mark.parametrize("transductive", [False, True])
def test_a_transductive_method_is_graded_on_its_transduction_or_skipped(tmp_path, transductive):
    suite = {
        "datasets": ["synthetic-linear"],
        "methods": [OnlyTransductive, "prior"],
        "metrics": ["ndcg"],
        "protocol": {"train_size": 0.5, "transductive": transductive},
    }
    results = run(suite, tmp_path)
    own, other = (results.records[cell.key] for cell in results.manifest.cells)
    if transductive:
        assert (results.arrays(results.manifest.cells[0])["scores"] == 7).all()
        assert (own.adapted, other.adapted) == ([], ["dropped unlabeled rows"])
    else:
        assert own.status == "skipped" and "cannot score new rows" in own.reason


SCRIPT = """
import sys
import numpy as np
import mlbench

SIGN = {sign}

def weigh(X, Y):
    return SIGN * np.linalg.lstsq(X, Y, rcond=None)[0]

class Mine(mlbench.Method):
    def fit(self, X, Y):
        self.weights_ = weigh(X, Y)
        return self

    def decision_function(self, X):
        return X @ self.weights_

suite = {{"protocol": {{"train_size": 0.5}}, "metrics": ["macro_auc"]}}
results = mlbench.run(suite, datasets="synthetic-linear", methods=[Mine()], jobs=1)
print(results.frame["macro_auc"][0])
"""


def test_a_class_of_an_unguarded_script_runs_is_cached_and_never_goes_stale(tmp_path):
    def script(sign):
        (tmp_path / "script.py").write_text(SCRIPT.format(sign=sign))
        done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
        return float(done.stdout), done.stderr

    (first, _), (again, cached), (flipped, changed) = script(1), script(1), script(-1)
    assert first == again > 0.7 and "1 stored, 0 to compute" in cached
    assert flipped == pytest.approx(1 - first) and "the code of Mine changed" in changed


def test_a_dry_run_counts_cells_and_fits_and_writes_nothing(tmp_path):
    suite = write_suite(tmp_path, '"cs2pml", "prior"')
    status, output = cli("run", suite, "--dry-run", "--tuning", "observed", "--budget", 5, cwd=tmp_path)
    assert status == 0 and "4 cells: 0 stored, 4 to compute (about 22 fits)" in output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.py", "suite.toml"]


def test_shards_combine_in_one_folder_or_from_several(tmp_path):
    suite = write_suite(tmp_path, folds=4)
    run(suite, tmp_path / "whole")
    for i in (1, 2, 3):
        run(suite, tmp_path / "one", shard=f"{i}/3")
        run(suite, tmp_path / f"part{i}", shard=f"{i}/3")
    assert [len(numbers(tmp_path / f"part{i}")) for i in (1, 2, 3)] == [3, 3, 2]
    assert cli("report", "part1", "part2", "part3", cwd=tmp_path)[0] == 0
    assert_same_results(tmp_path / "whole", tmp_path / "one")
    assert_same_results(tmp_path / "whole", tmp_path / "part1")


@pytest.mark.parametrize(
    "options", [{"shard": "0/3"}, {"shard": "4/3"}, {"jobs": 0}, {"jobs": 1, "timeout": -1}]
)
def test_bad_options_are_refused(tmp_path, options):
    with pytest.raises(InputError, match=list(options)[-1]):
        run(write_suite(tmp_path), **options)
