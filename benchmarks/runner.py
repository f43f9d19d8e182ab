"""The runner's own cost, in wall seconds through the command line, beside benchopt (found on PATH).

A trivial cell is one of ten methods that return zeros, on 20 rows, with one metric. The cost of a further
cell is the difference between runs of 2,000 and 200 cells, over 1,800. One worker each. mlbench also writes
its report; benchopt runs with --no-plot.
"""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import mlbench
from benchmarks.harness import command, measure

METHOD = """
import numpy as np
from mlbench import Method

class Zeros(Method):
    def __init__(self, variant=0):
        self.variant = variant

    def fit(self, X, Y):
        self.q_ = Y.shape[1]
        return self

    def decision_function(self, X):
        return np.zeros((len(X), self.q_))
"""

BENCHOPT = {
    "objective.py": """
from benchopt import BaseObjective

class Objective(BaseObjective):
    name = "trivial"
    sampling_strategy = "run_once"

    def set_data(self, Y):
        self.Y = Y

    def get_objective(self):
        return dict(Y=self.Y)

    def evaluate_result(self, scores):
        return dict(value=float((scores != self.Y).mean()))

    def get_one_result(self):
        return dict(scores=0 * self.Y)
""",
    "datasets/rows.py": """
import numpy as np
from benchopt import BaseDataset

class Dataset(BaseDataset):
    name = "rows"
    parameters = dict(repeat=list(range({repeats})))

    def get_data(self):
        return dict(Y=np.random.default_rng(self.repeat).integers(0, 2, (20, 3)))
""",
    "solvers/zeros.py": """
from benchopt import BaseSolver

class Solver(BaseSolver):
    name = "zeros"
    parameters = dict(variant=list(range(10)))

    def set_objective(self, Y):
        self.Y = Y

    def run(self, _):
        self.scores = 0 * self.Y

    def get_result(self):
        return dict(scores=self.scores)
""",
}


def _twice(work):
    """A run from nothing, then the same again with everything cached."""
    return measure(work, repeats=1), measure(work, patience=20)


@cache
def ours(cells):
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        np.savez(folder / "rows.npz", X=rng.random((20, 2)), Y=rng.integers(0, 2, (20, 3)))
        (folder / "zeros.py").write_text(METHOD)
        methods = [
            f'{{ class = "zeros:Zeros", label = "m{i}", params = {{ variant = {i} }} }}' for i in range(10)
        ]
        (folder / "suite.toml").write_text(
            f'datasets = ["rows.npz"]\nmetrics = ["hamming_loss"]\nmethods = [{", ".join(methods)}]\n'
            f"[protocol]\ntrain_size = 0.5\nrepeats = {cells // 10}"
        )
        return _twice(partial(command, "run", folder / "suite.toml", "--out", folder / "out", "--jobs", 1))


@cache
def theirs(cells):
    with tempfile.TemporaryDirectory() as name:
        for path, text in BENCHOPT.items():
            Path(name, path).parent.mkdir(exist_ok=True)
            Path(name, path).write_text(text.format(repeats=cells // 10))

        def run():
            subprocess.run(["benchopt", "run", name, "--no-plot"], check=True, capture_output=True)

        return _twice(run)


def compared(figure):
    row = {"mlbench s": figure(ours)}
    if shutil.which("benchopt"):
        row |= {"baseline s": figure(theirs), "ratio": figure(theirs) / figure(ours)}
    return row


def large():
    first, _ = ours(20_000)
    return {"mlbench s": (first.wall - ours(200)[0].wall) / 19_800, "peak MB": round(first.peak_mb)}


def fresh_run(interface, *, suite, jobs, **changes):
    with tempfile.TemporaryDirectory() as out:
        if interface == "Python":
            mlbench.run(suite, out, jobs=jobs, quiet=True, **changes)
        else:
            flags = [word for key, value in changes.items() for word in (f"--{key}", value)]
            command("run", suite, "--out", out, "--jobs", jobs, *flags)


def quickstart(interface):
    timing = measure(partial(fresh_run, interface, suite="quickstart", jobs=2), repeats=1)
    return {"mlbench s": timing.wall, "peak MB": round(timing.peak_mb)}


def paper():
    changes = {"noise": 1, "repeats": 1, "tuning": "none"}
    timing = measure(partial(fresh_run, "command line", suite="cs2pml-paper", jobs=2, **changes), repeats=1)
    return {"mlbench s": timing.wall, "peak MB": round(timing.peak_mb)}


def two_workers():
    real = {"suite": "cs2pml-ablation", "datasets": "arts,health,yeast,enron", "repeats": 2, "budget": 4}
    one, two = (
        measure(partial(fresh_run, "command line", jobs=jobs, **real), repeats=1).wall for jobs in (1, 2)
    )
    return {"mlbench s": two, "baseline s": one, "ratio": one / two}


def jobs():
    yield "each further cell", partial(compared, lambda tool: (tool(2000)[0].wall - tool(200)[0].wall) / 1800)
    yield "2,000 cells", partial(compared, lambda tool: tool(2000)[0].wall)
    yield "2,000 cells, all cached", partial(compared, lambda tool: tool(2000)[1].wall)
    yield "each further cell of 20,000", large
    yield "tuned CS2PML fits, --jobs 2 beside --jobs 1", two_workers
    yield "cs2pml-paper, untuned, one repeat and level, two workers", paper
    for interface in ("command line", "Python"):
        yield f"quickstart, {interface}", partial(quickstart, interface)
