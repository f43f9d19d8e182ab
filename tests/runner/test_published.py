"""Shipped results stand in only for the very same experiment, and `rank` computes nothing else."""

import gzip
import importlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbench
from mlbench.api.publish import publish
from mlbench.core import registry
from mlbench.noise.candidates import Candidates
from mlbench.store import published as published_file
from mlbench.suite import published as published_suites
from mlbench_baselines.controls.ridge import Ridge
from tests.runner.support import MINE, cli, numbers
from tests.support import runnable

SUITE = """
seed = 0
datasets = ["synthetic-linear", "synthetic-rules", { path = "own.npz", label = "own" }]
methods = ["ridge", "prior", { name = "mlknn", grid = { k = [3, 9] } }]
metrics = ["average_precision", "hamming_loss"]
[protocol]
train_size = 0.2
repeats = 2
[[noise]]
name = "candidates"
ratio = 0.5
[tuning]
budget = 2
[statistics]
failed = "rank-last"
"""


def save_data(folder, flipped=False):
    X = np.random.default_rng(0).random((120, 5))
    Y = (X[:, :4] > 0.7).astype(int)
    Y[0, 0] ^= flipped
    np.savez(folder / "own.npz", X=X, Y=Y)


def ship(folder, text=SUITE):
    save_data(folder)
    (path := folder / "track.toml").write_text(text)
    mlbench.run(path, folder / "maker", jobs=1, quiet=True)
    publish(str(path), folder / "maker")
    return path


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return ship(tmp_path_factory.mktemp("shipped")).parent


@pytest.fixture
def track(made, tmp_path, monkeypatch):
    """The suite and its results in another folder, without the run that made them."""
    shutil.copytree(made, tmp_path, ignore=shutil.ignore_patterns("maker"), dirs_exist_ok=True)
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "track.toml"


def shipped(track, **options):
    """The rows that a run would take from the shipped results."""
    frame = mlbench.run(track, published=True, dry_run=True, **options).frame
    return frame[frame["source"] == "published"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_rank_gives_what_computing_everything_gives(track):
    ranked = mlbench.rank("mine:Mine", track, out="ranked", debug=True)
    sources = ranked.frame.groupby("method")["source"].agg(set).to_dict()
    assert sources == {"Mine": {"computed"}} | {name: {"published"} for name in ("ridge", "prior", "mlknn")}
    assert len(list(ranked.folder.glob("store/cells/*.npz"))) == 6

    whole = mlbench.run(track, "whole", methods=["mine:Mine", "ridge", "prior", "mlknn"], debug=True)
    assert set(whole.frame["source"]) == {"computed"}
    pd.testing.assert_frame_equal(*(numbers(r.folder).drop(columns="source") for r in (ranked, whole)))
    assert mlbench.load_results("ranked").frame.equals(ranked.frame)

    note = "Shipped results of mlbench's implementations, not computed in this run: all methods but Mine."
    for name in ("main", "leaderboard-average_precision", "ranks", "scores-hamming_loss", "methods", "times"):
        assert note in (ranked.folder / f"tables/{name}.md").read_text("utf-8"), name
    assert note in (ranked.folder / "section.tex").read_text("utf-8")
    assert "--published" in (ranked.folder / "reproduce/README.md").read_text("utf-8")
    assert ranked.statistics("fit_seconds").methods_left_out == {"Mine": "skipped"}
    with pytest.raises(mlbench.InputError, match="a shipped cell has no scores"):
        ranked.arrays(ranked.manifest.cells[-1])


@pytest.mark.parametrize(
    ("old", "new", "left", "reason"),
    [
        ("seed = 0", "seed = 1", set(), "differ in the protocol or the seed"),
        ("train_size = 0.2", "train_size = 0.3", set(), "differ in the protocol or the seed"),
        ("ratio = 0.5", "ratio = 0.6", set(), "differ in the noise"),
        (
            '"ridge"',
            '{ name = "ridge", params = { alpha = 2.0 } }',
            {"prior", "mlknn"},
            "parameters of ridge",
        ),
        ("[3, 9]", "[4, 8]", {"ridge", "prior"}, "differ in the tuning"),
        ("budget = 2", 'budget = 2\npolicy = "clean"', {"ridge", "prior"}, "differ in the tuning"),
        ("seed = 0", "by_label = true", set(), "results by label need the scores"),
        ('"hamming_loss"', '{ name = "precision_at_k", k = 2 }', set(), "lack precision_at_k"),
        ('"hamming_loss"', '{ name = "ndcg", rows = "train" }', set(), "lack ndcg (train)"),
        ("[statistics]", '[threshold]\nrule = "top-k"\n[statistics]', set(), "lack hamming_loss"),
        ('"ridge"', '"kernel-ridge"', {"prior", "mlknn"}, "no results are shipped for kernel-ridge"),
    ],
)
def test_another_experiment_gets_no_shipped_result(track, capsys, old, new, left, reason):
    assert len(shipped(track)) == 18
    edit(track, old, new)
    assert set(shipped(track)["method"]) == left
    assert reason in capsys.readouterr().err


def test_one_changed_label_loses_the_results_of_its_dataset(track, capsys):
    save_data(track.parent, flipped=True)
    assert set(shipped(track)["dataset"]) == {"synthetic-linear", "synthetic-rules"}
    assert "6 not taken from shipped results: the shipped results differ in the data of own" in (
        capsys.readouterr().err
    )
    results = mlbench.run(track, published=True, debug=True)
    assert set(results.frame["status"]) == {"ok"}
    assert "all methods on synthetic-linear and synthetic-rules." in results.table("hamming_loss").markdown()


def test_a_raised_version_gets_no_shipped_result(track, capsys, monkeypatch):
    monkeypatch.setattr(Ridge, "version", Ridge.version + 1)
    assert set(shipped(track)["method"]) == {"prior", "mlknn"}
    assert "differ in the version of ridge" in capsys.readouterr().err


def test_noise_that_is_drawn_differently_gets_no_shipped_result(track, capsys, monkeypatch):
    draw = Candidates.__call__
    monkeypatch.setattr(Candidates, "__call__", lambda self, data, seed: draw(self, data, seed + 1))
    assert shipped(track).empty
    assert "drawn differently here" in capsys.readouterr().err


def test_a_subclass_under_the_same_name_gets_no_shipped_result(track):
    (track.parent / "mine.py").write_text(f"import {Ridge.__module__} as r\nclass Ridge(r.Ridge): pass")
    assert shipped(track, methods=[{"class": "mine:Ridge", "label": "ridge"}]).empty


def test_only_the_shipped_repeats_are_taken(track, capsys):
    assert set(shipped(track, repeats=3)["repeat"]) == {0, 1}
    assert "9 not taken from shipped results: that split is not among" in capsys.readouterr().err


def test_rank_keeps_to_the_splits_that_are_shipped(track):
    publish(str(track), repeats=1)
    frame = mlbench.rank("mine:Mine", track, debug=True).frame
    assert set(frame["repeat"]) == {0} and set(frame.query("source == 'computed'")["method"]) == {"Mine"}


def test_other_metrics_and_the_shared_threshold_are_shipped_too(track):
    edit(track, "[statistics]", '[threshold]\nrule = "cardinality"\n[statistics]')
    metrics = list(registry.installed().entries["metrics"])
    computed = mlbench.run(track, "whole", metrics=metrics, debug=True).frame
    pd.testing.assert_frame_equal(shipped(track, metrics=metrics)[metrics], computed[metrics])


def test_a_plain_run_computes_everything_and_keeps_the_shipped_run(track):
    assert set(mlbench.run(track, "out", published=True).frame["source"]) == {"published"}
    assert set(mlbench.run(track, "out", debug=True).frame["source"]) == {"computed"}
    earlier = mlbench.load_results("out", run=1).frame
    assert set(earlier["source"]) == {"published"} and set(earlier["status"]) == {"ok"}


def test_the_leaderboard_needs_no_data_and_writes_nothing(track):
    (track.parent / "own.npz").unlink()
    before = set(track.parent.rglob("*"))
    status, output = cli("rank", "--track", track, "--metrics", "ranking_loss")
    assert status == 0 and "Leaderboard on 3 datasets: ranking_loss" in output and "outdated" not in output
    assert set(track.parent.rglob("*")) == before
    assert mlbench.rank(track=track, datasets=["own"], out="page").frame.shape[0] == 6
    assert (track.parent / "page/report.html").is_file()


def test_the_command_takes_what_check_takes(track):
    (track.parent / "lab v2").mkdir()
    (track.parent / "lab v2/other.py").write_text(MINE)
    methods = ["lab v2/other.py:Mine", "mine.Mine", "RIDGE", "kernel-ridge"]
    status, output = cli("rank", *methods, "--track", track, "--out", "out", "--jobs", 1)
    assert status == 0 and "36 cells: 18 shipped, 0 stored, 18 to compute" in output
    for label in ("Mine", "Mine (2)", "ridge", "kernel-ridge"):
        assert f"\n{label} is " in output and f"\n{label} (yours)" in output
    shutil.rmtree(track.parent / "lab v2")
    again = mlbench.run("out/reproduce/suite.toml", "again", methods=["Mine"], debug=True).frame
    assert again["average_precision"].equals(mlbench.load_results("out").frame.query("method == 'Mine'")[
        "average_precision"
    ].reset_index(drop=True))  # fmt: skip


@pytest.mark.parametrize(
    ("methods", "name", "message"),
    [
        ("mine.py", None, "name the class too"),
        ("rigde", None, "ridge"),
        ("absent:Mine", None, "cannot import 'absent'"),
        (["mine:Mine", "copy/mine.py:Mine"], None, "are both the module mine"),
        ((), "candidate", "candidates"),
        ((), "quickstart", "ships no results"),
    ],
)
def test_bad_requests_are_named(track, methods, name, message):
    (track.parent / "copy").mkdir()
    shutil.copy("mine.py", "copy")
    with pytest.raises(mlbench.InputError, match=message):
        mlbench.rank(methods, name or track)


def test_a_built_in_suite_finds_a_method_in_the_current_folder(track):
    planned = mlbench.run("quickstart", methods=["mine:Mine"], datasets=["synthetic-linear"], dry_run=True)
    assert planned.manifest.report.own == ["Mine"]


def test_a_time_out_is_not_shipped(made, track):
    shutil.copytree(made / "maker", "maker")
    track.with_suffix(".results.gz").unlink()
    path = next(Path("maker/store/cells").glob("*.json"))
    path.write_text(path.read_text().replace('"status":"ok"', '"status":"timeout"'))
    assert [record.status for record in publish(str(track), Path("maker")).records.values()] == ["ok"] * 17


def test_a_shipped_failure_ranks_last_and_is_not_tried_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    track = ship(tmp_path, SUITE.replace('"prior"', '{ name = "pamb", params = { neutral = 4 }, grid = {} }'))
    status, output = cli("rank", "ridge", "--track", track, "--out", "out")
    assert status == 0 and "18 shipped, 0 stored, 0 to compute" in output
    assert "Ranked last after a failure or time-out: pamb on own" in output
    assert str(tmp_path).encode() not in (
        content := gzip.decompress((tmp_path / "track.results.gz").read_bytes())
    )
    assert b"Traceback" not in content


def test_neural_results_are_used_without_pytorch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runnable("mlp")
    track = ship(tmp_path, SUITE.replace('"prior"', '{ name = "mlp", params = { epochs = 1 } }'))
    monkeypatch.setattr(registry, "find_spec", lambda module: module != "torch")
    assert len(shipped(track)) == 18

    save_data(tmp_path, flipped=True)
    statistics = mlbench.run(track, published=True, debug=True).statistics("average_precision")
    assert statistics.methods_left_out == {"mlp": "skipped"} and len(statistics.datasets) == 3

    with monkeypatch.context() as patch:  # as if a release had raised its version
        shutil.copytree(published_suites._NEURAL, tmp_path / "neural")
        patch.setattr(published_suites, "_NEURAL", tmp_path / "neural")
        assert len(shipped(track, datasets=["synthetic-linear"])) == 6
        edit(tmp_path / "neural/method.py", "    width: int", "    version = 99\n    width: int")
        with pytest.raises(mlbench.InputError, match="mlp needs torch"):
            shipped(track)
    edit(track, "epochs = 1", "epochs = 2")
    with pytest.raises(mlbench.InputError, match="mlp needs torch"):
        shipped(track)


def test_publishing_again_keeps_what_matches_and_drops_the_rest(track, monkeypatch):
    before = (path := track.with_suffix(".results.gz")).read_bytes()
    assert len(publish(str(track)).records) == 18 and path.read_bytes() == before
    monkeypatch.setattr(Ridge, "version", Ridge.version + 1)
    assert {record.cell.method for record in publish(str(track)).records.values()} == {"prior", "mlknn"}
    mlbench.run(track, published=True, debug=True)
    assert len(publish(str(track)).records) == 18


def test_what_is_published_does_not_depend_on_what_the_folder_held_before(track, monkeypatch):
    out, draw = track.parent / "used", Candidates.__call__
    before = {key: record.cell for key, record in publish(str(track)).records.items()}
    with monkeypatch.context() as patch:
        patch.setattr(Candidates, "__call__", lambda self, data, seed: draw(self, data, seed + 1))
        patch.setattr(importlib.import_module("mlbench.api.run"), "drawing_code", lambda: "another release")
        mlbench.run(track, out, methods=["prior"], debug=True)
    assert all(key.endswith("-2") for key in mlbench.run(track, out, methods=["prior"], debug=True).records)
    assert {key: record.cell for key, record in publish(str(track), out).records.items()} == before


def test_own_code_and_nothing_cannot_be_published(track):
    edit(track, "seed = 0", "seed = 1")
    with pytest.raises(mlbench.InputError, match="has no finished cell"):
        publish(str(track))
    edit(track, '"prior"', '"mine:Mine"')
    with pytest.raises(mlbench.InputError, match="Mine cannot be published"):
        publish(str(track))


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"version 1\noid sha256:0\n",
        lambda content: content[:-200],
        lambda content: gzip.compress(gzip.decompress(content).replace(b'"format":2', b'"format":3')),
        lambda content: gzip.compress(b" " * 1_000_001),
    ],
)
def test_a_damaged_file_is_named(track, monkeypatch, damage):
    monkeypatch.setattr(published_file, "MAX_BYTES", 1_000_000)
    (path := track.with_suffix(".results.gz")).write_bytes(damage(path.read_bytes()))
    with pytest.raises(mlbench.InputError, match=r"cannot read the shipped results in .*track\.results\.gz"):
        mlbench.rank(track=track)
