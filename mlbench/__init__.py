"""Benchmarks for multi-label learning under weak supervision.

Names are imported on first use, so that plugins and the command line start without the numerical libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mlbench.errors import InputError
from mlbench.registry import Entry, Fidelity, create_method, create_metric, create_noise, hookimpl

if TYPE_CHECKING:
    from mlbench.data.dataset import Data, Dataset
    from mlbench.data.load import load_dataset
    from mlbench.method import Abilities, Method
    from mlbench.metrics import Metric
    from mlbench.noise import NoiseModel, TrainingData
    from mlbench.results import Results, load_results
    from mlbench.runner.run import run
    from mlbench.stats.compare import compare

_HOMES = {
    "Abilities": "mlbench.method",
    "Data": "mlbench.data.dataset",
    "Dataset": "mlbench.data.dataset",
    "Method": "mlbench.method",
    "Metric": "mlbench.metrics",
    "NoiseModel": "mlbench.noise",
    "Results": "mlbench.results",
    "TrainingData": "mlbench.noise",
    "compare": "mlbench.stats.compare",
    "load_dataset": "mlbench.data.load",
    "load_results": "mlbench.results",
    "run": "mlbench.runner.run",
}

__all__ = [
    "Abilities",
    "Data",
    "Dataset",
    "Entry",
    "Fidelity",
    "InputError",
    "Method",
    "Metric",
    "NoiseModel",
    "Results",
    "TrainingData",
    "compare",
    "create_method",
    "create_metric",
    "create_noise",
    "hookimpl",
    "load_dataset",
    "load_results",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
