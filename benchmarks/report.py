"""`report` renders made-up results (8 metrics, 5 repeats) to all its files; it has no baseline.

`compare` is timed against the script that gives the same tests with pandas, scipy and scikit-posthocs (the
Bayesian test: baycomp), on a wide CSV file of datasets x methods. Rows that go through the command line
include the start of Python.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mlbench
from benchmarks.harness import beside, command, measure
from mlbench.report.files import render
from tests.report.made_up import made_up, method

SCRIPT = """
import pandas as pd, scikit_posthocs as sp
from scipy import stats

table = pd.read_csv(path, index_col=0)
N, k = table.shape
ranks = table.rank(axis=1, ascending=False).mean()
chi = stats.friedmanchisquare(*table.T.to_numpy()).statistic
p = stats.f.sf((N - 1) * chi / (N * (k - 1) - chi), k - 1, (k - 1) * (N - 1))
holm = sp.posthoc_demsar(-table, control=ranks.idxmin(), p_adjust="holm", to_matrix=False)
nemenyi = sp.posthoc_nemenyi_friedman(table)
"""
RUNS = {
    "20 cells": (2, 2, 1),
    "2,160 cells": (16, 9, 3),
    "2,160 cells with ablations": (
        16,
        ["a", "b", "c", "d", "e", "f", *(method(f"{m}-", ablation_of=m) for m in "ab"), "g"],
        3,
    ),
    "3,500 cells, 25 methods": (28, 25, 1),
}


def report(datasets, methods, conditions, through_command):
    levels = [{"candidates.ratio": (1 + i) / 2} for i in range(conditions)]
    with tempfile.TemporaryDirectory() as folder:
        made_up(datasets, methods, 8, levels, repeats=5, folder=folder)
        if through_command:
            timing = measure(partial(command, "report", folder), repeats=1)
        else:
            timing = measure(lambda: len(render(mlbench.load_results(folder))), repeats=1)
    return {"mlbench s": timing.seconds, "peak MB": round(timing.peak_mb)}


def through_python(path):
    import scikit_posthocs  # noqa: F401  (so that neither side pays for an import)

    def ours():
        return mlbench.compare(path, higher_is_better=True).to_dict()

    return ours, lambda: exec(SCRIPT, {"path": path})


def through_command(path):
    script = [sys.executable, "-c", f"path = {str(path)!r}{SCRIPT}"]
    return partial(command, "compare", path, "--metric", "macro_auc"), partial(subprocess.check_call, script)


def wilcoxon(path):
    from scikit_posthocs import posthoc_wilcoxon

    long, result = pd.read_csv(path, index_col=0).melt(), mlbench.compare(path, "macro_auc")
    return result.wilcoxon, partial(posthoc_wilcoxon, long, "value", "variable", p_adjust="holm")


def bayesian(path):
    from baycomp import SignedRankTest

    (_, first), *others = pd.read_csv(path, index_col=0).items()

    def baseline():
        return [SignedRankTest.probs(first.to_numpy(), other.to_numpy(), rope=0.01) for _, other in others]

    return partial(mlbench.compare(path, "macro_auc").bayesian, 0.01), baseline


def compare(sides, datasets, methods):
    values = np.random.default_rng(0).normal(np.linspace(0.6, 0.7, methods), 0.05, (datasets, methods))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pd.DataFrame(values).add_prefix("m").add_prefix("d", axis=0).to_csv(path, index_label="dataset")
        return beside(*map(measure, sides(path)))


def jobs():
    for name, shape in RUNS.items():
        yield f"report, {name}, Python", partial(report, *shape, False)
        yield f"report, {name}, command line", partial(report, *shape, True)
    for shape in [(16, 9), (128, 40)]:
        size = "{} x {}".format(*shape)
        yield f"compare, {size}, Python", partial(compare, through_python, *shape)
        yield f"compare, {size}, command line", partial(compare, through_command, *shape)
        yield f"compare, {size}, Wilcoxon", partial(compare, wilcoxon, *shape)
    yield "compare, 16 x 9, Bayesian", partial(compare, bayesian, 16, 9)
