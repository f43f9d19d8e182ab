"""Sets up a suite's metrics."""

import inspect
from typing import Any, NamedTuple

from mlbench.core.errors import InputError
from mlbench.core.hashing import digest
from mlbench.core.metric import Metric
from mlbench.core.registry import installed, resolve
from mlbench.experiment.grading import Threshold
from mlbench.experiment.packed import Packed
from mlbench.experiment.recovery import RECOVERY_VERSION
from mlbench.metrics.function import FunctionMetric
from mlbench.store.records import MetricInfo
from mlbench.suite.items import Reader, base_name, create, python_values
from mlbench.suite.schema import Item, MetricItem

_OTHER_COLUMNS = {"dataset", "noise", "method", "repeat", "fold", "status", "fit_seconds", "reason"}
_OTHER_COLUMNS |= {"source", "parameters"}


class PlannedMetric(NamedTuple):
    info: MetricInfo
    packed: Packed


def _metric(item: Item) -> Any:
    given = resolve(item.target) if item.target else item.live
    if callable(given) and not inspect.isclass(given) and not isinstance(given, Metric):
        return FunctionMetric(given, **python_values(item.settings))
    return create("metrics", item, item.settings)


def plan_metrics(
    values: list[Any], threshold: Threshold, reader: Reader, where: str = ""
) -> list[PlannedMetric]:
    planned = []
    for place, item in reader.items(MetricItem, "metrics", values, where):
        with reader.building(place, item):
            metric, name = _metric(item), base_name("metrics", item)
            declared = hasattr(metric, "higher_is_better") and getattr(metric, "takes", "") in (
                "scores",
                "predictions",
            )
            if not isinstance(metric, Metric) or not declared:
                raise InputError("must subclass mlbench.Metric and set `higher_is_better` and `takes`")
            on_train = item.rows == "train"
            if on_train and where:
                raise InputError('rows = "train" cannot tune, as it is graded on the truth')
            if (label := item.label or name + " (train)" * on_train) in _OTHER_COLUMNS:
                raise InputError(f"results.csv has another column called {label!r}; choose another label")
            packed = Packed.of(metric, live=item.live is not None)
            rule = str(threshold) if metric.takes == "predictions" else ""
            rule += f" recovery {RECOVERY_VERSION}" * on_train
            summary = installed().find("metrics", name).summary if item.name else ""
            summary = f"{summary}; on the training rows".lstrip("; ") if on_train else summary
            info = MetricInfo(
                label=label,
                key=f"{name}{'-train' * on_train}-{digest(packed.digest, metric.version, rule)[:12]}",
                higher_is_better=metric.higher_is_better,
                takes=metric.takes,
                rows=item.rows,
                summary="; ".join(filter(None, [summary, *(f"{k} = {v}" for k, v in item.settings.items())])),
            )
            planned.append(PlannedMetric(info, packed))
    reader.require_distinct("metrics", (metric.info.label for metric in planned))
    return planned
