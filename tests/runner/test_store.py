"""`stored/format-N` is a run on generated data as that format wrote it. Never rewrite one; add the next."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbench
from mlbench.api.reporting import gathered, list_runs, write_report
from mlbench.store.records import FORMAT
from tests.runner.support import cli, run, write_suite

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_opens_whole(tmp_path, version):
    stored = gathered(shutil.copytree(STORED / f"format-{version}", tmp_path / "out"))
    results = write_report(stored.store, stored.manifest, stored.records)
    expected = pd.read_csv(STORED / f"format-{version}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out" / "results.csv")[list(expected)], expected)
    cell = results.manifest.cells[0]
    record, arrays = results.records[cell.key], results.arrays(cell)
    value = mlbench.create_metric("average_precision")(arrays["truth"], arrays["scores"])
    assert value == pytest.approx(expected["average_precision"][0])
    assert len(record.trials) == 2 and record.chosen and record.realised_noise
    with np.load(STORED / f"format-{version}" / "store" / "cells" / f"{cell.key}.npz") as file:
        assert np.array_equal(results.objective_history(cell)[record.stages[0]], file["history_0"])


def test_published_results_of_format_2_open(tmp_path):
    shutil.copy(STORED / "format-2.results.gz", tmp_path)
    (tmp_path / "format-2.toml").touch()
    frame = mlbench.rank(track=tmp_path / "format-2.toml", out=tmp_path / "out").frame
    assert list(frame["average_precision"]) == [0.5187393445032334, 0.8467199441504997]
    assert "They are outdated" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    manifest = shutil.copytree(STORED / "format-1", tmp_path / "out") / "store" / "manifest.json"
    manifest.write_text(text := f'{{"format": {FORMAT + 1}}}')
    for attempt in (lambda: mlbench.load_results(tmp_path / "out"), lambda: run(write_suite(tmp_path))):
        with pytest.raises(mlbench.InputError, match="newer mlbench"):
            attempt()
    assert manifest.read_text() == text


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_reading_never_writes(tmp_path):
    results = run(write_suite(tmp_path, '"prior"'))
    first, second = results.manifest.cells
    results.records[first.key].stages = ["not stored"]
    path = results.store.cells / f"{second.key}.npz"
    path.write_bytes(b"x" * path.stat().st_size)
    before = snapshot(tmp_path)
    for read in (lambda: results.objective_history(first), lambda: results.arrays(second)):
        with pytest.raises(mlbench.InputError):
            read()
    assert snapshot(tmp_path) == before


def test_every_run_of_a_folder_can_be_reported_again(tmp_path, capsys):
    out = shutil.copytree(STORED / "format-1", tmp_path / "out")
    suite = write_suite(tmp_path)
    whole = run(suite).frame
    assert f"mlbench report {out} --run 1" in capsys.readouterr().err
    run(suite, methods=["prior"])
    assert "--run 2" in capsys.readouterr().err
    run(suite, methods=["prior"])
    assert "--run" not in capsys.readouterr().err
    assert [line.split(":")[0] for line in list_runs(out)] == ["1. stored", "2. suite", "3. suite"]
    pd.testing.assert_frame_equal(mlbench.load_results(out, run=2).frame, whole)
    assert cli("report", out, "--run", 1)[0] == 0
    expected = pd.read_csv(STORED / "format-1.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out / "results.csv")[list(expected)], expected)
    with pytest.raises(mlbench.InputError, match="from 1 to 3"):
        mlbench.load_results(out, run=4)
