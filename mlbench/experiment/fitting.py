"""Fits a method within its abilities, and scores either some of its rows or new ones."""

import random
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlbench.core.adapter import adapt, adapt_features, with_negatives
from mlbench.core.arrays import Array, Matrix, labelled_rows
from mlbench.core.estimators import abilities_of, configured, takes_hold_out, transduces
from mlbench.core.foreign import Foreign, as_method
from mlbench.core.method import Method
from mlbench.core.outputs import outputs, scores_of, transduction
from mlbench.experiment.early_stopping import HoldOutSource
from mlbench.experiment.grading import best_cut
from mlbench.staged import StagedMethod, Stages

_ROWS_FOR_A_CUT = 5000
_WORTH_REPEATING = 10  # seconds; beside a longer fit, the time of its imports no longer matters


@dataclass
class Fit:
    model: Method
    scores: Array
    predictions: Array | None  # None if only scores were asked for
    predict_seconds: float
    learned_cut: float | None
    fit_seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)


class Fitting:
    """One method on one training set. `X_test` is what it must score; `rows` says where that stands in X."""

    def __init__(
        self,
        estimator: Any,
        X: Matrix,
        Y: Array,
        X_test: Matrix,
        rows: Array | None,
        seed: int,
        source: HoldOutSource | None = None,
    ) -> None:
        self.estimator, self.seed, abilities = estimator, seed, abilities_of(estimator)
        self.X, self.Y, changes = adapt(abilities, X, Y)
        source = source or HoldOutSource(Y, Y)
        self.source = source if len(self.Y) == len(Y) else source.only(labelled_rows(Y))
        self.X_test, test_changes = adapt_features(abilities, X_test)
        self._changes = changes + test_changes
        self._stages = Stages()  # kept from one round of a search to the next
        self.rows = rows if transduces(estimator) else None
        if np.isnan(self.Y).all():
            raise ValueError("no training row has a known label")

    def adapted(self, fit: Fit) -> list[str]:
        """What was changed to suit the method."""
        own = fit.model.form_.changes() if isinstance(fit.model, Foreign) else []
        return list(dict.fromkeys(self._changes + own))

    def one(self, params: Mapping[str, Any], predict: bool = True) -> Fit:
        """A fit that imports something is made again: it was timed with that, and perhaps not seeded."""
        modules, had_torch = len(sys.modules), "torch" in sys.modules
        model, seconds, warned = self._fit(params)
        unseeded = "torch" in sys.modules and not had_torch
        if unseeded or (len(sys.modules) > modules and seconds < _WORTH_REPEATING):
            model, seconds, warned = self._fit(params)
        fit = self._score(model, predict)
        fit.fit_seconds, fit.warnings = getattr(model, "fit_seconds_", seconds), warned
        fit.warnings += getattr(model, "warnings_", [])
        return fit

    def each(
        self, candidates: Sequence[Mapping[str, Any]], predict: bool = True
    ) -> Iterator[Fit | Exception]:
        """One outcome per candidate, in order. The method shares work between them if it knows how."""
        done = 0
        if (
            isinstance(self.estimator, Method)
            and type(self.estimator).fit_candidates is not Method.fit_candidates
            and not takes_hold_out(self.estimator)
        ):
            try:
                self._seed()
                method = configured(self.estimator, {})
                staged = type(method).fit_candidates is StagedMethod.fit_candidates
                shared = {"stages": self._stages} if staged else {}
                for model in method.fit_candidates(self.X.copy(), self.Y.copy(), candidates, **shared):
                    yield self._score(model, predict)
                    done += 1
            except Exception as error:
                print(f"fit_candidates failed ({error!r}); fitting the remaining candidates one by one")
        for params in candidates[done:]:
            try:
                yield self.one(params, predict)
            except Exception as error:
                yield error

    def _seed(self) -> None:
        """For methods that draw from the global generators."""
        random.seed(self.seed)
        np.random.seed(self.seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self.seed)

    def _fit(self, params: Mapping[str, Any]) -> tuple[Method, float, list[str]]:
        """The model, its seconds and its warnings. It gets copies, so that writing to them harms nobody."""
        self._seed()
        estimator, X, Y = configured(self.estimator, params), self.X.copy(), self.Y.copy()
        model, hold_out = as_method(estimator), self.source.arguments(estimator, Y, self.seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)  # even where the user silences warnings
            start = time.perf_counter()
            model.fit(X, Y, **hold_out)
            seconds = time.perf_counter() - start
        for each in caught:
            warnings.showwarning(each.message, each.category, each.filename, each.lineno)
        said = (str(each.message) for each in caught if issubclass(each.category, UserWarning))
        return model, seconds, list(dict.fromkeys(text.strip().split("\n")[0][:200] for text in said))[:5]

    def _score(self, model: Method, predict: bool) -> Fit:
        start, q, cut = time.perf_counter(), self.Y.shape[1], None
        transduced = self.rows is not None and hasattr(model, "transduction_scores_")
        if transduced:
            scores, predictions = (output[self.rows] for output in transduction(model, self.Y.shape))
        elif predict:
            scores, predictions = outputs(model, self.X_test.copy(), q)
        else:
            scores = scores_of(model, self.X_test.copy(), q)
        scores = scores if scores.dtype == np.float32 else scores.astype(float, copy=False)
        seconds = time.perf_counter() - start
        if not predict:
            return Fit(model, scores, None, seconds, None)
        if not model.has_own_rule(transduced):
            rows = np.flatnonzero(labelled_rows(self.Y))[:_ROWS_FOR_A_CUT]
            seen = (
                transduction(model, self.Y.shape)[0][rows]
                if transduced
                else scores_of(model, self.X[rows], q)
            )
            cut = best_cut(seen, with_negatives(self.Y)[rows])
            predictions = scores > cut
        return Fit(model, scores, predictions, seconds, cut)
