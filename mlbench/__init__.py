"""Benchmarks for multi-label learning under weak supervision.

Names are imported on first use, so that plugins and the command line start without the numerical libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mlbench.api.create import create_method, create_metric, create_noise
from mlbench.core.errors import InputError
from mlbench.core.registry import Entry, Fidelity, Setting, hookimpl

if TYPE_CHECKING:
    from mlbench.api.compare import compare
    from mlbench.api.export import export
    from mlbench.api.rank import rank
    from mlbench.api.results import Results, load_results
    from mlbench.api.run import run
    from mlbench.core.dataset import Data, Dataset
    from mlbench.core.hold_out import HoldOut
    from mlbench.core.method import Abilities, Method
    from mlbench.core.metric import Metric
    from mlbench.core.noise_model import NoiseModel, TrainingData
    from mlbench.datasets.load import load_dataset

_HOMES = {
    "Abilities": "mlbench.core.method",
    "Data": "mlbench.core.dataset",
    "Dataset": "mlbench.core.dataset",
    "HoldOut": "mlbench.core.hold_out",
    "Method": "mlbench.core.method",
    "Metric": "mlbench.core.metric",
    "NoiseModel": "mlbench.core.noise_model",
    "Results": "mlbench.api.results",
    "TrainingData": "mlbench.core.noise_model",
    "compare": "mlbench.api.compare",
    "export": "mlbench.api.export",
    "load_dataset": "mlbench.datasets.load",
    "load_results": "mlbench.api.results",
    "rank": "mlbench.api.rank",
    "run": "mlbench.api.run",
}

__all__ = [
    "Abilities",
    "Data",
    "Dataset",
    "Entry",
    "Fidelity",
    "HoldOut",
    "InputError",
    "Method",
    "Metric",
    "NoiseModel",
    "Results",
    "Setting",
    "TrainingData",
    "compare",
    "create_method",
    "create_metric",
    "create_noise",
    "export",
    "hookimpl",
    "load_dataset",
    "load_results",
    "rank",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
