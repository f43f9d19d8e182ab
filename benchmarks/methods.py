"""Every method at its defaults: CPU seconds to fit + to score, and the largest peak of memory.

40% of the rows have candidate labels, half of them false, and the rest are given unlabeled and scored. The
features are dense arrays. A fit is stopped after five minutes.
"""

import signal
import time
from functools import cache, partial

from benchmarks import data
from benchmarks.harness import measure
from mlbench import create_method
from mlbench.arrays import labelled_rows
from mlbench.registry import installed

DATASETS = ["emotions", "cal500", "arts", "yeastbp", "delicious", "tmc2007-500"]
PATIENCE = 300
_load = cache(data.partial)


def _give_up(*_):
    raise TimeoutError


def fit_and_score(name, X, Y):
    method = create_method(name)
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(PATIENCE)
    start = time.process_time()
    try:
        method.fit(X, Y)
        fitted = time.process_time()
        if method.abilities.new_rows:
            method.decision_function(X[~labelled_rows(Y)])
    except TimeoutError:
        return f"over {PATIENCE}"
    except MemoryError:
        return "refused: memory"
    signal.alarm(0)
    return f"{fitted - start:.2f} + {time.process_time() - fitted:.2f}"


def row(name, dataset):
    create_method(name)  # its imports are not timed
    timing = measure(partial(fit_and_score, name, *_load(dataset)[:2]), repeats=2, patience=1)
    return {"fit + score s": timing.value, "peak MB": round(timing.peak_mb)}


def jobs():
    for dataset in DATASETS:
        for name in installed().entries["methods"]:
            yield f"{dataset}: {name}", partial(row, name, dataset)
