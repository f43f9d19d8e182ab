"""Chooses a method's parameters, by a race that drops poor candidates early or by judging all in full."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlbench.core.arrays import Array, labelled_rows
from mlbench.core.errors import first_line
from mlbench.core.metric import Metric
from mlbench.experiment.fitting import Fit, Fitting
from mlbench.experiment.grading import Threshold, cardinality, grade
from mlbench.experiment.preparation import PreparedSplit
from mlbench.experiment.twins import tied
from mlbench.experiment.validation import TuningFailed, Validation, on_test_rows, validation, validation_folds
from mlbench.store.records import SCREENING, Judgement, Trial, TuningInfo, jsonable

FINALISTS = 1 / 5  # the share of the candidates that go on from the first round; later folds halve them
FEW = 4  # so few candidates are not screened
SCREENING_SHARE, SCREENING_ROWS = 1 / 3, 200  # the share of the rows in the first round, and the fewest
BLOCKS = 8  # a fold is graded in this many blocks too, which tell how certain a lead is
WORTH_A_FOLD = 0.001  # the expected gain, relative to the criterion, for which a candidate stays in the race


class Contenders(NamedTuple):
    """The settings that a search chooses from."""

    candidates: Sequence[Mapping[str, Any]]
    default: int  # the index of the method's defaults
    rough: Mapping[str, Any] = {}  # parameters for all fits of a race
    screening: Mapping[str, Any] = {}  # further ones for its first round


def most_fits(tuning: TuningInfo, candidates: int) -> int:
    """How many fits a search makes at most, apart from the final one."""
    folds = 1 if tuning.policy == "oracle" or tuning.validation_size else tuning.folds
    if candidates < 2 or not _races(tuning):
        return candidates * folds * (candidates > 1)
    first = candidates + _places(candidates, 0) * (candidates > FEW)
    return first + sum(_places(candidates, fold) for fold in range(1, folds))


def _races(tuning: TuningInfo) -> bool:
    """An oracle is an upper bound only if it sees every candidate as it is."""
    return tuning.search == "racing" and tuning.policy != "oracle"


def _places(candidates: int, fold: int) -> int:
    """How many candidates a race judges on that fold, at most."""
    finalists = math.ceil(candidates * FINALISTS)
    return min(candidates, max(2, math.ceil(finalists / 2 ** max(fold - 1, 0))))


def expected_gain(differences: Array) -> float:
    """Of choosing a candidate if it is truly better than the leader, from their differences on the blocks."""
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return math.inf
    mean, error = differences.mean(), differences.std(ddof=1) / math.sqrt(len(differences))
    if error == 0:
        return max(mean, 0.0)
    z = mean / error
    return error * math.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) + mean * math.erfc(-z / math.sqrt(2)) / 2


class Search:
    """One method's search on one split. `known` judgements are not made again; `keep` gets new ones."""

    def __init__(
        self,
        tuning: TuningInfo,
        criterion: Metric,
        threshold: Threshold,
        estimator: Any,
        contenders: Contenders,
        split: PreparedSplit,
        seed: int,
        known: Iterable[Judgement] = (),
        keep: Callable[[Judgement], object] = id,
    ) -> None:
        self.tuning, self.criterion, self.threshold = tuning, criterion, threshold
        self.estimator, self.contenders, self.split, self.seed = estimator, contenders, split, seed
        self.judgements, self.keep = {(each.candidate, each.fold): each for each in known}, keep
        self.errors: list[Exception] = []
        self.sign = 1 if criterion.higher_is_better else -1

    def choose(self) -> int:
        """The index of the best candidate."""
        everyone = list(range(len(self.contenders.candidates)))
        if self.tuning.policy == "oracle":
            self._judge(everyone, 0, on_test_rows(self.split), {})
            return self._best(self._ranked(everyone, [0]))
        folds = validation_folds(self.split, self.tuning, self.seed)
        if _races(self.tuning):
            return self._race(everyone, folds)
        for number, fold in enumerate(folds):
            self._judge(everyone, number, validation(self.split, self.tuning.policy, fold), {})
        return self._best(self._ranked(everyone, range(len(folds))))

    def _race(self, everyone: list[int], folds: list[Array]) -> int:
        """Screen all candidates cheaply, then judge the best on fold after fold while it may matter."""
        policy, (*_, rough, screening) = self.tuning.policy, self.contenders
        trained = np.count_nonzero(labelled_rows(self.split.Y)) - len(folds[0])
        share = max(SCREENING_SHARE, SCREENING_ROWS / trained) if trained > 1.5 * SCREENING_ROWS else 1.0
        running, reserves = everyone, []
        if len(everyone) > FEW and (share < 1 or screening):
            self._judge(
                everyone, SCREENING, validation(self.split, policy, folds[0], share), {**rough, **screening}
            )
            if ranked := self._ranked(everyone, [SCREENING]):
                running, reserves = ranked[: _places(len(everyone), 0)], ranked[_places(len(everyone), 0) :]
        for number, fold in enumerate(folds):
            self._judge(running, number, validation(self.split, policy, fold, 1.0), rough)
            so_far = range(number + 1)
            if not (ranked := self._ranked(running, so_far)):
                continue  # the criterion is undefined so far
            reserves = ranked[_places(len(everyone), number + 1) :] + reserves
            leader, *others = ranked[: _places(len(everyone), number + 1)]
            running = [leader, *(other for other in others if self._may_gain(other, leader, so_far))]
            if len(running) == 1:
                return leader
        if not (ranked := self._ranked(running, range(len(folds)))) and reserves:
            return reserves[0]  # all that were ahead of it have failed
        return self._best(ranked)

    def _ranked(self, candidates: list[int], folds: Sequence[int]) -> list[int]:
        """Best first, by the mean over the folds where the criterion is defined. The defaults win a tie."""
        values = np.array([[self.judgements[c, fold].value for fold in folds] for c in candidates], float)
        values = values[:, ~np.isnan(values).all(axis=0)]
        failed = {c for c in candidates if any(self.judgements[c, fold].error for fold in folds)}
        means = {
            c: row.mean() for c, row in zip(candidates, values, strict=True) if len(row) and c not in failed
        }
        judged = [c for c, mean in means.items() if not np.isnan(mean)]
        return sorted(judged, key=lambda c: (-self.sign * means[c], c != self.contenders.default, c))

    def _may_gain(self, candidate: int, leader: int, folds: Sequence[int]) -> bool:
        own, leading = (
            np.array([value for fold in folds for value in self.judgements[c, fold].blocks], float)
            for c in (candidate, leader)
        )
        size = np.abs(np.nan_to_num(leading)).mean() if len(leading) else 0
        return len(own) != len(leading) or expected_gain(self.sign * (own - leading)) > WORTH_A_FOLD * size

    def _best(self, ranked: list[int]) -> int:
        if ranked:
            return ranked[0]
        if self.errors:
            raise self.errors[0]
        raise TuningFailed("the tuning metric is undefined on the validation labels; choose another")

    def _judge(self, candidates: list[int], fold: int, data: Validation, further: Mapping[str, Any]) -> None:
        if not (due := sorted(c for c in candidates if (c, fold) not in self.judgements)):
            return
        fitting = Fitting(self.estimator, *data[:4], self.seed, data.source)
        per_row = cardinality(data.Y if self.tuning.policy == "observed" else self.split.train_truth) or 0
        settings = [{**further, **self.contenders.candidates[c]} for c in due]
        fits = fitting.each(settings, predict=self.criterion.takes == "predictions")
        for candidate, fit in zip(due, fits, strict=False):
            judgement = Judgement(candidate=candidate, fold=fold)
            if isinstance(fit, Exception):
                self.errors.append(fit)
                judgement.error = first_line(fit)
            else:
                judgement.value, *judgement.blocks = self._grades(fit, data.labels, per_row, fold)
            self.judgements[candidate, fold] = judgement
            self.keep(judgement)

    def _grades(self, fit: Fit, labels: Array, per_row: float, fold: int) -> list[float | None]:
        """The criterion on the whole fold, and where a race needs them, on each of its blocks."""
        scores = tied(fit.scores, self.split.twins)
        predictions = scores  # a criterion that takes scores never reads them
        if fit.predictions is not None:
            predictions = self.threshold.apply(scores, fit.predictions, per_row)
        values = [grade(self.criterion, labels, scores, predictions).value]
        if _races(self.tuning) and fold != SCREENING and len(labels) >= 5 * BLOCKS:
            for rows in np.array_split(np.arange(len(labels)), BLOCKS):
                try:
                    values.append(grade(self.criterion, labels[rows], scores[rows], predictions[rows]).value)
                except ValueError:  # a user's metric may refuse so few rows
                    values.append(None)
        return values

    def trials(self) -> list[Trial]:
        """What became of each candidate."""
        trials = [Trial(params=jsonable(params), value=None) for params in self.contenders.candidates]
        for (candidate, fold), judgement in sorted(self.judgements.items()):
            trial = trials[candidate]
            trial.error = trial.error or judgement.error
            if fold == SCREENING:
                trial.screening = judgement.value
            else:
                trial.folds.append(judgement.value)
        for trial in trials:
            if not trial.error and (defined := [value for value in trial.folds if value is not None]):
                trial.value = float(np.mean(defined))
        return trials
