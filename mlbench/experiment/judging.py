"""Fits a method's settings on the validation folds of a split, and grades them."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from mlbench.core.adapter import with_negatives
from mlbench.core.arrays import Array
from mlbench.core.errors import first_line
from mlbench.core.metric import Metric
from mlbench.experiment.fitting import Fit, Fitting
from mlbench.experiment.grading import Threshold, cardinality, grade
from mlbench.experiment.preparation import PreparedSplit
from mlbench.experiment.space import Point
from mlbench.experiment.twins import tied
from mlbench.experiment.validation import on_test_rows, validation, validation_folds
from mlbench.store.records import Judgement, TuningInfo

BLOCKS = 8  # a fold is graded in this many blocks too, which tell how certain a lead is


class Judge:
    """Fits settings on a split's validation folds. `known` judgements are not made again; `keep` gets new."""

    def __init__(
        self,
        tuning: TuningInfo,
        criterion: Metric,
        threshold: Threshold,
        estimator: Any,
        split: PreparedSplit,
        seed: int,
        known: Iterable[Judgement] = (),
        keep: Callable[[Judgement], object] = id,
    ) -> None:
        self.tuning, self.criterion, self.threshold = tuning, criterion, threshold
        self.estimator, self.split, self.seed, self.keep = estimator, split, seed, keep
        self.made = {(each.point, each.fold, each.rough): each for each in known}
        self.folds = [split.test_rows] if tuning.policy == "oracle" else validation_folds(split, tuning, seed)
        self.first_error: Exception | None = None
        self._prepared: dict[int, tuple[Fitting, Array, float]] = {}

    def __call__(
        self, settings: Mapping[Point, Mapping[str, Any]], fold: int, rough: bool
    ) -> list[Judgement]:
        if due := [point for point in settings if (point, fold, rough) not in self.made]:
            start = time.perf_counter()
            fitting, labels, per_row = self._prepare(fold)
            fits = fitting.each([settings[point] for point in due], self.criterion.takes == "predictions")
            for point, fit in zip(due, fits, strict=False):
                judgement = self.made[point, fold, rough] = Judgement(point=point, fold=fold, rough=rough)
                if isinstance(fit, Exception):
                    self.first_error = self.first_error or fit
                    judgement.error = first_line(fit)
                else:
                    judgement.value, *judgement.blocks = self._grades(fit, labels, per_row)
                judgement.seconds, start = (now := time.perf_counter()) - start, now
                self.keep(judgement)
        return [self.made[point, fold, rough] for point in settings]

    def _prepare(self, fold: int) -> tuple[Fitting, Array, float]:
        """The fold's fitting, the labels that it is graded on, and the labels per training row."""
        if fold not in self._prepared:
            split, policy = self.split, self.tuning.policy
            if policy == "oracle":
                data = on_test_rows(split)
            else:
                data = validation(split, policy, self.folds[fold], in_proportion=self.tuning.races)
            per_row = cardinality(with_negatives(data.Y if policy == "observed" else split.train_truth)) or 0
            fitting = Fitting(self.estimator, *data[:4], self.seed, data.source)
            self._prepared[fold] = fitting, data.labels, per_row
        return self._prepared[fold]

    def _grades(self, fit: Fit, labels: Array, per_row: float) -> list[float | None]:
        """The criterion on the whole fold, and where a race needs them, on each of its blocks."""
        scores = tied(fit.scores, self.split.twins)
        predictions = scores  # a criterion that takes scores never reads them
        if fit.predictions is not None:
            predictions = self.threshold.apply(scores, fit.predictions, per_row)
        values = [grade(self.criterion, labels, scores, predictions).value]
        if self.tuning.races and len(labels) >= 5 * BLOCKS:
            for rows in np.array_split(np.arange(len(labels)), BLOCKS):
                try:
                    values.append(grade(self.criterion, labels[rows], scores[rows], predictions[rows]).value)
                except ValueError:  # a user's metric may refuse so few rows
                    values.append(None)
        return values
