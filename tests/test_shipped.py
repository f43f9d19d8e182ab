"""The results that ship are complete, belong to today's methods, and come out again when recomputed."""

import gzip
import random
import runpy
from functools import cache

import pytest

import mlbench
from mlbench.core.registry import Setting, installed
from mlbench.execution.reuse import computer_for
from mlbench.experiment.cell import Job
from mlbench.report.sources import shipped_note
from mlbench.store.identity import EXPERIMENT_VERSION
from mlbench.store.published import Published, published_path
from mlbench.suite.plan import Changes, make_plan
from mlbench.suite.source import read_suite, suite_file
from tests.support import ROOT

TRACKS = {
    "candidates": Setting.CANDIDATES,
    "hard-candidates": Setting.CANDIDATES,
    "real-candidates": Setting.CANDIDATES,
    "missing-labels": Setting.MISSING_LABELS,
    "clean": Setting.CLEAN,
}
FILES = {
    name: path
    for name in installed().built_in("suites")
    if (path := published_path(suite_file(installed().find("suites", name)))).is_file()
}
OUTDATED = {  # their results are of an earlier version of the experiment, so no run takes them
    *("arena-hard-candidates", "arena-real-candidates", "arena-missing-labels"),
    *("cs2pml-paper", "cs2pml-ablation", "rglc-paper", "rglc-ablation", "rglc-robustness"),
}
CURRENT = [suite for suite in FILES if suite not in OUTDATED]
VARIANTS = {"cs2pml-d", "sspml-s0", "rglc-lf", "rglc-ll", "rglc-gc", "rglc-lc"}  # parts of other methods
QUICK = 1.5  # the seconds that a cell of the sample took when it was shipped


@cache
def shipped(suite):
    return Published(FILES[suite])


@pytest.mark.parametrize("track", TRACKS)
def test_a_track_has_every_method_of_its_setting_and_the_controls(track):
    manifest, entries = shipped(f"arena-{track}").manifest, installed().entries["methods"]
    ours = set(installed().built_in("methods")) - VARIANTS
    wanted = {name for name in ours if entries[name].setting in (TRACKS[track], Setting.CONTROLS)}
    assert {method.name for method in manifest.methods} == wanted
    assert len(manifest.datasets) >= (2 if track == "real-candidates" else 15)
    assert (manifest.tuning.policy, manifest.failed) == ("observed", "rank-last")
    assert "budget" not in read_suite(f"arena-{track}").table["tuning"]
    assert read_suite(f"arena-{track}").table["protocol"]["repeats"] == 3


@pytest.mark.parametrize("suite", CURRENT)
def test_every_cell_is_shipped_and_still_matches(suite, shared, tmp_path):
    results = mlbench.run(suite, tmp_path, published=True, dry_run=True, **shipped(suite).splits)
    advice = f"see docs/ranking.md on how to renew the results of {suite}"
    assert len(results.frame) == len(shipped(suite).records), advice
    assert set(results.frame["source"]) == {"published"}, advice
    assert results.manifest.methods == shipped(suite).manifest.methods, advice  # as used without PyTorch


def test_only_the_listed_suites_await_renewal_and_their_leaderboards_say_so():
    older = {suite for suite in FILES if shipped(suite).manifest.experiment_version < EXPERIMENT_VERSION}
    assert older == OUTDATED and "arena-candidates" in CURRENT
    for suite in FILES:
        assert ("are outdated" in shipped_note(mlbench.rank(track=suite))[0]) == (suite in OUTDATED)


def test_what_ships_is_small_and_has_no_data_or_paths():
    assert sum(path.stat().st_size for path in FILES.values()) < 6_000_000
    metrics = set(installed().built_in("metrics"))
    for suite, path in FILES.items():
        manifest, content = shipped(suite).manifest, gzip.decompress(path.read_bytes())
        assert {metric.name for metric in manifest.metrics} == metrics
        assert not any(dataset.label_names for dataset in manifest.datasets)
        assert b'"/' not in content and b" /" not in content
        for record in shipped(suite).records.values():
            assert record.identity and record.drawn and not record.array_bytes
            if record.status == "ok":
                assert record.provenance.libraries and record.provenance.machine
                assert not any(record.metrics[metric.key].error for metric in manifest.metrics)


def sample(suite):
    """A seeded choice of quick cells of the first split: one dataset and noise level for each method."""
    quick = {}
    for record in shipped(suite).records.values():
        cell, seconds = record.cell, (record.fit_seconds or 0) + (record.tuning_seconds or 0)
        if record.status == "ok" and cell.repeat == cell.fold == 0 and seconds < QUICK:
            quick.setdefault(cell.method, []).append(record)
    rng = random.Random(suite)
    return [rng.choice(records) for records in quick.values()]


def recomputed(suite, cell):
    """Its key and its record."""
    plan = make_plan(
        suite, Changes([cell.dataset], [cell.method], None, [cell.noise], repeats=1, first_folds=1)
    )
    job = Job(*plan.manifest.digests()[cell.dataset, cell.noise], cell.method, 0, 0)
    return plan.manifest.cells[0].key, computer_for(plan).compute(job).record


@pytest.mark.parametrize("suite", CURRENT)
def test_a_sample_has_not_drifted(suite, shared):
    manifest, drifted, compared = shipped(suite).manifest, [], 0
    key = next(metric.key for metric in manifest.metrics if metric.label == "average_precision")
    for record in sample(suite):
        cell, entry = record.cell, installed().find("methods", record.cell.method)
        if entry.to_install():
            continue
        key_now, again = recomputed(suite, cell)
        assert (key_now, again.drawn) == (cell.key, record.drawn)
        # A network's training amplifies the rounding of another processor.
        if abs(again.metrics[key].value - record.metrics[key].value) > (0.03 if entry.needs else 0.005):
            drifted.append((cell, record.metrics[key].value, again.metrics[key].value))
        compared += 1
    assert compared and not drifted


def test_the_results_page_is_that_of_the_shipped_results():
    page = runpy.run_path(str(ROOT / "docs/make_results.py"))["page"]()
    assert page == (ROOT / "docs/results.md").read_text("utf-8"), "run python docs/make_results.py"
