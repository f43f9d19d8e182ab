"""The plugin that registers the framework's own datasets, noise models and metrics."""

from mlbench.registry import Entry, hookimpl


@hookimpl
def mlbench_metrics() -> list[Entry]:
    return []
