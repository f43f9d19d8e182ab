"""Makes a Metric of a function such as scikit-learn's."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from mlbench.core.errors import InputError, unknown
from mlbench.core.metric import Metric

# scikit-learn's conventions: the second argument's name, and the last word of the function's.
_TAKES: dict[str, Any] = dict.fromkeys(["y_score", "y_prob", "y_proba"], "scores") | {"y_pred": "predictions"}
_HIGHER_IS_BETTER = {"score": True, "loss": False, "error": False}


class FunctionMetric(Metric):
    """Calls `function(truth, output, **options)` on the rows whose labels are all known."""

    def __init__(
        self,
        function: Callable[..., float],
        takes: Literal["scores", "predictions"] | None = None,
        higher_is_better: bool | None = None,
        **options: Any,
    ) -> None:
        self.function, self.options = function, options
        accepted, name = inspect.signature(function).parameters, getattr(function, "__name__", "")
        if len(accepted) < 2:
            raise InputError("a metric function takes the true labels, then scores or predictions")
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        if not takes_any and (wrong := options.keys() - accepted.keys()):
            raise InputError(unknown("parameter", min(wrong), [*accepted, "takes", "higher_is_better"]))
        self.takes = takes or _TAKES.get(list(accepted)[1], "")
        if self.takes not in ("scores", "predictions"):
            raise InputError('say what the function takes, with takes = "scores" or "predictions"')
        direction = (
            _HIGHER_IS_BETTER.get(name.rpartition("_")[2]) if higher_is_better is None else higher_is_better
        )
        if not isinstance(direction, bool):
            raise InputError("say which way is better, with higher_is_better = true or false")
        self.higher_is_better = direction

    def __call__(self, Y: Any, output: Any) -> float:
        return self.measure(Y, output)[0]

    def measure(self, Y: Any, output: Any) -> tuple[float, int]:
        known = ~np.isnan(Y).any(axis=1)
        value = self.function(Y[known].astype(int), output[known], **self.options) if known.any() else np.nan
        return float(value), int(np.count_nonzero(~known))
