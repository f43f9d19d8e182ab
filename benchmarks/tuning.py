"""The first round of a search of up to 18 candidates, for each method that has a grid; CPU seconds.

Each candidate is fitted with 40% of the rows labelled, and scores the rest, as in one validation fold of a
run. The baseline fits the same candidates one by one, as scikit-learn's searches do, so the ratio is the
work that they share.
"""

import random
import signal
from functools import cache, partial

import numpy as np

from benchmarks import data
from benchmarks.harness import PATIENCE, measure
from mlbench import create_method
from mlbench.core.arrays import labelled_rows
from mlbench.core.registry import installed
from mlbench.experiment.fitting import Fitting
from mlbench.experiment.space import Space, plain_space

DATASETS = ["cal500", "arts"]
_load = cache(data.partial)


def candidates_of(method):
    space = Space(*plain_space(method.search_space, method.get_params(), budget=18))
    return [space.setting(point) for point in space.in_written_order(space.first_points(random.Random(0)))]


def count(fits):
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    return sum(not isinstance(fit, Exception) for fit in fits())


def cells(method, dataset):
    (X, Y, _), candidates = _load(dataset), candidates_of(method)
    rows = np.flatnonzero(~labelled_rows(Y))
    fitting = Fitting(method, X, Y, X[rows], rows, seed=0)
    try:
        shared = measure(partial(count, partial(fitting.each, candidates)))
        plain = measure(partial(count, partial(map, fitting.one, candidates)))
    except TimeoutError:
        return {f"{dataset} s": f"stopped at {PATIENCE:g}"}
    assert shared.value == len(candidates)
    return {f"{dataset} s": shared.seconds, f"{dataset} ratio": plain.seconds / shared.seconds}


def row(method):
    small, large = (cells(method, dataset) for dataset in DATASETS)
    return {"candidates": len(candidates_of(method))} | small | large


def jobs():
    for name in installed().entries["methods"]:
        if len(candidates_of(method := create_method(name))) > 1:
            yield name, partial(row, method)
