"""What several baselines have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import clone

from mlbench.arrays import Array, Matrix
from mlbench.method import Method

Prepared = TypeVar("Prepared")

AT_LEAST_HALF = float(np.nextafter(0.5, 0))  # the threshold under which a score of 0.5 is on


class PreparedMethod(Method, Generic[Prepared]):
    """A fit in two steps. The first reads no parameter, so all candidates of a search share it."""

    def _prepare(self, X: Matrix, Y: Array) -> Prepared:
        raise NotImplementedError

    def _fit(self, problem: Prepared) -> Self:
        raise NotImplementedError

    def fit(self, X: Matrix, Y: Array) -> Self:
        return self._fit(self._prepare(*self.check_training(X, Y)))

    def fit_candidates(self, X: Matrix, Y: Array, candidates: Sequence[Mapping[str, Any]]) -> Iterator[Self]:
        problem = None
        for params in candidates:
            model = clone(self).set_params(**params)
            data = model.check_training(X, Y)
            problem = problem or self._prepare(*data)
            yield model._fit(problem)


def seeded(random_state: int | None) -> np.random.RandomState:
    """The generator whose numbers stay the same in every NumPy release, from a seed of any size."""
    return np.random.RandomState(None if random_state is None else int(random_state) % 2**32)
