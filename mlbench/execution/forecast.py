"""Expects how long cells take, from the sizes of the datasets and from the cells that have been timed."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np

from mlbench.experiment.tuning import usual_fits
from mlbench.store.records import Cell, Manifest, Record

Pair = tuple[str, str]  # a dataset and a method

_OVERHEAD = 0.003  # seconds that a cell takes apart from its method
_RACING_FIT = 0.4  # what a fit of a race costs, in final fits
_DOUBT = 0.5  # a pace counts as if this many more cells had shown it to be the usual one


def fits_per_cell(manifest: Manifest) -> dict[str, int]:
    return {
        m.label: 0 if m.defaults == "imported" else 1 + usual_fits(manifest.tuning, m.candidates)
        for m in manifest.methods
    }


def sizes_of(manifest: Manifest) -> dict[str, float]:
    return {d.label: d.rows * (d.features + 10.0 * d.labels) for d in manifest.datasets}


def seconds_of(record: Record) -> float:
    return sum(filter(None, [record.tuning_seconds, record.fit_seconds, record.predict_seconds])) + _OVERHEAD


class Forecast:
    """A cell takes as long as those of its dataset and method did. Until one of these is timed, it takes the
    dataset's size times the number of fits, times the paces of the run, the method and the dataset.

    The cells come in the order in which they start.
    """

    def __init__(self, manifest: Manifest, cells: Iterable[Cell]) -> None:
        sizes, fits = sizes_of(manifest), fits_per_cell(manifest)
        share = _RACING_FIT if manifest.tuning.races else 1
        self.pairs = {(d, m): (i, j) for i, d in enumerate(sizes) for j, m in enumerate(fits)}
        self.work = np.outer([*sizes.values()], [1 + share * (n - 1) if n else 0.01 for n in fits.values()])
        self.total, self.timed = np.zeros((2, *self.work.shape))  # seconds, and the number of their cells
        self.unfinished = {cell.key: (cell.dataset, cell.method) for cell in cells}
        self.planned = Counter(self.unfinished.values())
        self.finished = Counter[Pair]()

    def learn(self, cell: Cell, record: Record) -> None:
        if record.status == "ok":
            at = self.pairs[cell.dataset, cell.method]
            self.total[at] += seconds_of(record)
            self.timed[at] += 1

    def finish(self, cell: Cell, record: Record) -> None:
        self.learn(cell, record)
        self.finished[self.unfinished.pop(cell.key)] += 1

    def seconds(self) -> dict[Pair, float]:
        """Of one cell. Before any is timed, they are in no particular unit."""
        expected, known = self.work, self.timed > 0
        if known.any():
            means = np.divide(self.total, self.timed, out=self.work.copy(), where=known)
            paces = np.log(means / self.work)
            usual = np.full(paces.shape, paces[known].mean())
            for axis in (0, 1):
                surplus = (known * (paces - usual)).sum(axis, keepdims=True)
                usual += surplus / (known.sum(axis, keepdims=True) + _DOUBT)
            expected = np.where(known, means, self.work * np.exp(usual))
        return {pair: float(expected[at]) for pair, at in self.pairs.items()}

    def share_done(self, elapsed: float, workers: int) -> float:
        """Of all the work, just after a cell has finished. The other workers are partway through theirs."""
        seconds = self.seconds()
        done, whole = (sum(n * seconds[pair] for pair, n in c.items()) for c in (self.finished, self.planned))
        running = sum(seconds[pair] for pair in islice(self.unfinished.values(), max(workers - 1, 0)))
        return min((done + float(np.clip(workers * elapsed - done, 0, running))) / whole, 1)
