"""A base for methods whose fit starts with work that most of their parameters do not affect."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from sklearn.base import clone

from mlbench.arrays import Array, Matrix
from mlbench.method import Method


class PreparedMethod(Method):
    """`fit` is `_prepare`, then `_solve`. Candidates in tuning share what `_prepare` returns."""

    _prepared_with: ClassVar[tuple[str, ...]] = ()  # the parameters that `_prepare` reads

    def _prepare(self, X: Matrix, Y: Array) -> Any:
        raise NotImplementedError

    def _solve(self, prepared: Any) -> Self:
        """Set the fitted attributes, without writing to `prepared`."""
        raise NotImplementedError

    def fit(self, X: Matrix, Y: Array) -> Self:
        return self._solve(self._prepare(*self.check_training(X, Y)))

    def fit_candidates(self, X: Matrix, Y: Array, candidates: Sequence[Mapping[str, Any]]) -> Iterator[Self]:
        settings, prepared = None, None
        for params in candidates:
            model = clone(self).set_params(**params)
            data = model.check_training(X, Y)
            wanted = [getattr(model, name) for name in self._prepared_with]
            if wanted != settings:
                settings, prepared = wanted, model._prepare(*data)
            yield model._solve(prepared)
