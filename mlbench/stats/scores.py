"""One metric under one noise condition, as a datasets x methods table."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlbench.arrays import Array
from mlbench.errors import InputError

MAX_VALUES = 20_000_000

# By a cell's status, the gravest first.
FAILED, TIMED_OUT, NOT_RUN, SKIPPED, UNDEFINED = "failed", "timed out", "not run", "skipped", "undefined"
GAPS = {"failed": FAILED, "timeout": TIMED_OUT, "missing": NOT_RUN, "skipped": SKIPPED}
ABSENT = "no value"


class Gap(NamedTuple):
    """Why a method has no mean on a dataset."""

    cause: str
    extent: str = ""  # as "2 of 5", if other splits have a value

    def __str__(self) -> str:
        return f"{self.cause} ({self.extent})" if self.extent else self.cause


@dataclass(frozen=True)
class Scores:
    metric: str
    higher_is_better: bool
    noise: str  # "" if there are no conditions to tell apart
    datasets: list[str]
    methods: list[str]
    values: Array  # datasets x methods x splits, NaN where there is none
    mean: Array  # NaN at the gaps
    std: Array  # over the splits; NaN if unknown
    gaps: dict[tuple[int, int], Gap]
    paired: bool  # whether the methods' splits correspond

    @property
    def sign(self) -> int:
        """Multiplying by this makes higher better."""
        return 1 if self.higher_is_better else -1


def collect(
    rows: pd.DataFrame,
    metric: str,
    higher_is_better: bool,
    noise: str,
    datasets: list[str],
    methods: list[str],
) -> Scores:
    """Average the splits of rows with `dataset`, `method`, `status`, `value`, and maybe `split` and `std`.

    A mean needs all of its splits, since one over the splits that happened to finish is not comparable.
    Splits on which the metric itself is undefined are left out of it.
    """
    i, j = pd.Index(datasets).get_indexer(rows["dataset"]), pd.Index(methods).get_indexer(rows["method"])
    paired = "split" in rows
    if paired:
        split = rows.groupby(i)["split"].rank(method="dense").to_numpy(int) - 1
    else:
        split = rows.groupby([i, j]).cumcount().to_numpy()
    shape = len(datasets), len(methods), int(split.max(initial=0)) + 1
    if np.prod(shape) > MAX_VALUES:
        raise InputError(f"datasets x methods x splits is {shape}; the limit is {MAX_VALUES:,} values")
    values, given_std = np.full(shape, np.nan), np.full(shape[:2], np.nan)
    values[i, j, split] = rows["value"].to_numpy(float)
    if "std" in rows:
        given_std[i, j] = rows["std"].to_numpy(float)
    count = np.count_nonzero(~np.isnan(values), axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(values, axis=2) / count
        std = np.sqrt(np.nansum((values - mean[..., None]) ** 2, axis=2) / (count - 1))
    std = np.where(count > 1, std, given_std)

    gaps = _gaps(i, j, rows["status"].to_numpy(), count)
    for place in gaps:
        mean[place] = std[place] = values[place] = np.nan
    return Scores(metric, higher_is_better, noise, datasets, methods, values, mean, std, gaps, paired)


def _gaps(i: Array, j: Array, status: Array, count: Array) -> dict[tuple[int, int], Gap]:
    statuses: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    suspect = count == 0
    troubled = np.isin(status, list(GAPS))
    suspect[i[troubled], j[troubled]] = True
    for row in np.flatnonzero(suspect[i, j]):
        statuses[i[row], j[row]][status[row]] += 1
    gaps = {}
    for dataset, method in np.argwhere(suspect).tolist():
        seen = statuses[dataset, method]
        gravest = next((name for name in GAPS if name in seen), None)
        if gravest is None:
            gaps[dataset, method] = Gap(UNDEFINED if "ok" in seen else ABSENT)
        else:
            extent = f"{seen[gravest]} of {seen.total()}" if len(seen) > 1 else ""
            gaps[dataset, method] = Gap(GAPS[gravest], extent)
    return gaps
