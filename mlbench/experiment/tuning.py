"""Chooses a method's parameters: each round's settings meet the leader, and the next lie near the winner."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlbench.core.arrays import Array
from mlbench.core.hashing import seed_for
from mlbench.experiment.judging import Judge
from mlbench.experiment.space import Point, Space
from mlbench.experiment.validation import TuningFailed
from mlbench.store.records import Judgement, Trial, TuningInfo, jsonable

WORTH_A_FOLD = 0.001  # the expected gain, relative to the criterion, for which a setting stays in the race
GOING_ON = 0.25  # about this share of a race's settings is judged on the later folds


def usual_fits(tuning: TuningInfo, settings: int) -> int:
    """How many fits a search makes, apart from the final one. For a race it is an estimate."""
    folds = 1 if tuning.policy == "oracle" or tuning.validation_size else tuning.folds
    later = math.ceil(GOING_ON * settings) if tuning.races else settings
    return settings + later * (folds - 1) if settings > 1 else 0


def expected_gain(differences: Array) -> float:
    """Of choosing a setting if it is truly better than the leader, from their differences on the blocks."""
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return math.inf
    mean, error = differences.mean(), differences.std(ddof=1) / math.sqrt(len(differences))
    if error == 0:
        return max(mean, 0.0)
    z = mean / error
    return error * math.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) + mean * math.erfc(-z / math.sqrt(2)) / 2


class Search:
    """One method's search on one split. A race fits with the `rough` parameters until a setting has won."""

    def __init__(self, space: Space, rough: Mapping[str, Any], judge: Judge) -> None:
        self.space, self.judge, self.races = space, judge, judge.tuning.races
        self.rough = rough if self.races else {}
        self.sign = 1 if judge.criterion.higher_is_better else -1
        self.tried: dict[Point, list[Judgement]] = {}  # in the order of their proposal; one for each fold
        self.in_full: set[Point] = set()

    def choose(self) -> dict[str, Any]:
        split = self.judge.split
        rng = random.Random(seed_for(self.judge.seed, *split.X.shape, int((split.Y == 1).sum())))
        leader = self._race(None, self.space.first_points(rng))
        while len(self.tried) < self.space.budget:
            leader = self._race(leader, self.space.next_points(leader, self.tried, rng))
        while leader := self._race(leader, list(self.tried)):
            if not self._is_rough(leader):
                return self.space.setting(leader)
            self.in_full.add(leader)  # it must win again, as the model that would be delivered
            self.tried[leader] = []
        if self.judge.first_error:
            raise self.judge.first_error
        raise TuningFailed("the tuning metric is undefined on the validation labels; choose another")

    def _race(self, leader: Point | None, others: list[Point]) -> Point | None:
        """The best of them, judged on fold after fold while that may matter. None if none can be judged."""
        entrants = running = list(dict.fromkeys([leader, *others] if leader else others))
        for point in others:
            self.tried.setdefault(point, [])
        ranked: list[Point] = []
        for fold in range(len(self.judge.folds)):
            self._judge(running, fold)
            if any(map(self._failed, running)):  # those that it has beaten get another chance
                rest = [point for point in entrants if not self._failed(point)]
                return self._race(leader if leader in rest else None, rest) if rest else None
            ranked = self._ranked(running, fold + 1)
            if ranked and self.races:
                running = [
                    p for p in ranked if p in (ranked[0], leader) or self._may_gain(p, ranked[0], fold + 1)
                ]
                if len(running) == 1:
                    break
        return ranked[0] if ranked else None

    def _is_rough(self, point: Point) -> bool:
        return bool(self.rough) and point not in self.in_full

    def _failed(self, point: Point) -> bool:
        return any(each.error for each in self.tried[point])

    def _judge(self, points: list[Point], fold: int) -> None:
        due = self.space.in_written_order([point for point in points if len(self.tried[point]) == fold])
        for rough, further in [(True, self.rough), (False, {})]:
            settings = {p: {**further, **self.space.setting(p)} for p in due if self._is_rough(p) == rough}
            for judgement in self.judge(settings, fold, rough):
                self.tried[judgement.point].append(judgement)

    def _ranked(self, points: list[Point], folds: int) -> list[Point]:
        """Best first, by the mean over the folds where the criterion is defined. The defaults win a tie."""
        values = np.array([[each.value for each in self.tried[point][:folds]] for point in points], float)
        values = values[:, ~np.isnan(values).all(axis=0)]
        means = {point: row.mean() for point, row in zip(points, values, strict=True) if len(row)}
        judged = [point for point, mean in means.items() if not np.isnan(mean)]
        return sorted(judged, key=lambda point: (-self.sign * means[point], point != self.space.default))

    def _may_gain(self, point: Point, leader: Point, folds: int) -> bool:
        own, leading = (
            np.array([value for each in self.tried[p][:folds] for value in each.blocks], float)
            for p in (point, leader)
        )
        size = np.abs(np.nan_to_num(leading)).mean() if len(leading) else 0
        return expected_gain(self.sign * (own - leading)) > WORTH_A_FOLD * size

    def trials(self) -> list[Trial]:
        """What became of each setting, in the order of their proposal."""
        return [self._trial(point, judgements) for point, judgements in self.tried.items()]

    def _trial(self, point: Point, judgements: Sequence[Judgement]) -> Trial:
        folds = [each.value for each in judgements]
        defined = [] if self._failed(point) else [value for value in folds if value is not None]
        return Trial(
            params=jsonable(self.space.setting(point)),
            value=float(np.mean(defined)) if defined else None,
            folds=folds,
            rough=self._is_rough(point),
            error=next((each.error for each in judgements if each.error), ""),
        )
