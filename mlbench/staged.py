"""A base for methods whose fit has stages that tuning candidates can share."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

from mlbench.core.arrays import Array, Matrix
from mlbench.core.estimators import configured
from mlbench.core.method import Method
from mlbench.core.rule_checks import check_params

T = TypeVar("T")


class Stages:
    """The latest results of the stages that have run on one training set."""

    def __init__(self) -> None:
        self._results: dict[Hashable, dict[Hashable, Any]] = {}  # by the stage's name, then by key
        self._in_use: set[Hashable] = set()  # the keys that the current candidate has asked for

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result of `compute`, which runs only if `key` is new. Never write to the result.

        The key is the stage's name, or a tuple of the name and every parameter that the result depends on.
        When a stage has to run again, the results that it gave to earlier candidates are let go first.
        """
        results = self._results.setdefault(key[0] if isinstance(key, tuple) and key else key, {})
        self._in_use.add(key)
        if key not in results:
            for outdated in results.keys() - self._in_use:
                del results[outdated]
            results[key] = compute()
        return results[key]

    def next_candidate(self) -> None:
        self._in_use.clear()


class StagedMethod(Method):
    """Implement `fit_stages` in place of `fit`. Each candidate then equals a plain fit exactly."""

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        """Fit on checked data, passing the work that other candidates may repeat through `stages.once`."""
        raise NotImplementedError(f"{type(self).__name__} must implement fit_stages(X, Y, stages)")

    def fit(self, X: Matrix, Y: Array) -> Self:
        self.fit_stages(*self.check_training(X, Y), Stages())
        return self

    def fit_candidates(
        self, X: Matrix, Y: Array, candidates: Sequence[Mapping[str, Any]], stages: Stages | None = None
    ) -> Iterator[Self]:
        """Calls on the same data share their work if they are given the same `stages`."""
        if type(self).fit is not StagedMethod.fit:  # a subclass's own fit must not be passed over
            yield from (configured(self, params).fit(X, Y) for params in candidates)
            return
        stages, checked = stages or Stages(), None
        for params in candidates:
            model = configured(self, params)
            if checked is None:  # the data is checked once, and what that notes of it is passed on
                X, Y = model.check_training(X, Y)
                checked = {name: value for name, value in vars(model).items() if name.endswith("_")}
            check_params(model)
            vars(model).update(checked)
            model.fit_stages(X, Y, stages)
            stages.next_candidate()
            yield model
