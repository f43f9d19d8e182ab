"""ML-kNN and MLTSVM beside scikit-multilearn-ng: fit and predict on the four clean reference cases, with the
same parameters and dense input, in one run.

The rival is no oracle. Its ML-kNN counts a training row as its own neighbour, and its MLTSVM takes every
label's negative rows from the second label and stops short of the optimum.
"""

from functools import partial

from skmultilearn import adapt

from benchmarks.harness import beside, measure
from mlbench import create_method
from tests.support import CASES, reference

RIVALS = {"mlknn": adapt.MLkNN(k=10, s=1.0), "mltsvm": adapt.MLTSVM(c_k=0.5, lambda_param=1.0)}


def _row(name, case):
    data = reference("cases", f"{case}-clean")

    def work(method):
        method.fit(data["X_train"], data["Y_train"].astype(int))
        method.predict(data["X_test"])

    return beside(*(measure(partial(work, method)) for method in (create_method(name), RIVALS[name])))


def jobs():
    for name in RIVALS:
        for case in CASES:
            yield f"{name}, {case}", partial(_row, name, case)
