"""Decides which stored records still hold, by what their cells read and drew."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache

from mlbench.experiment.cell import CellComputer
from mlbench.experiment.packed import importing_from
from mlbench.experiment.protocol import DatasetArrays
from mlbench.store.cells import Store
from mlbench.store.identity import next_key
from mlbench.store.provenance import drawing_code
from mlbench.store.reads import current_value
from mlbench.store.records import Cell, Record
from mlbench.suite.plan import Plan


class _Unpickled(Mapping[str, DatasetArrays]):
    """The plan's datasets, one in memory at a time."""

    def __init__(self, pickled: Mapping[str, bytes]) -> None:
        self._pickled, self._load = pickled, lru_cache(maxsize=1)(lambda name: pickle.loads(pickled[name]))

    def __getitem__(self, digest: str) -> DatasetArrays:
        return self._load(digest)

    def __iter__(self) -> Iterator[str]:
        return iter(self._pickled)

    def __len__(self) -> int:
        return len(self._pickled)


def computer_for(plan: Plan) -> CellComputer:
    """One that works in this process."""
    return CellComputer(plan.setup, _Unpickled(plan.datasets))


def draws_of(plan: Plan) -> Callable[[Cell], str]:
    """A function that draws a cell's split and noise here, once for all methods, and gives their digest."""
    computer, digests = computer_for(plan), plan.manifest.digests()

    @cache
    def drawn(dataset: str, noise: str, repeat: int, fold: int) -> str:
        with importing_from(plan.folder):
            return computer.prepared(dataset, noise, repeat, fold).drawn

    return lambda cell: drawn(*digests[cell.dataset, cell.noise], cell.repeat, cell.fold)


def settle_keys(plan: Plan, store: Store) -> tuple[dict[str, Record], dict[str, str]]:
    """Move each cell on to the first key that is free or has a record that holds, so that none is replaced.

    Returns the records that hold, and what has changed for each cell that moved.
    """
    digests = plan.manifest.digests()
    drawn, value_of, folders = draws_of(plan), cache(current_value), cache(plan.setup.folders)

    def change(cell: Cell, record: Record) -> str:
        known, (_, noise) = record.provenance, digests[cell.dataset, cell.noise]
        for read, value in known.reads.items():
            if value_of(read) != value:
                if record.source == "imported":
                    return f"a score file of {cell.method} changed"
                return f"the {read}, which {cell.method} read, changed"
        if known.folders and known.folders != folders(cell.method, noise):
            return f"the code of {cell.method} reads files, and lies in another folder now"
        if plan.setup.train_metrics and record.status == "ok" and not record.train_scores:
            return "a metric needs the scores of the training rows, which were not stored"
        redraw = record.status == "ok" and known.drawing != drawing_code()
        if redraw and record.drawn != drawn(cell):
            return "the split or the noise is drawn differently now"
        return ""

    records, changes, cells = dict[str, Record](), dict[str, str](), plan.manifest.cells
    while cells:
        stored, moved = store.read_records(cell.key for cell in cells), []
        for cell in (cell for cell in cells if cell.key in stored):
            if changed := change(cell, stored[cell.key]):
                cell.key = next_key(cell.key)
                changes[cell.key] = changed
                moved.append(cell)
            else:
                records[cell.key] = stored[cell.key]
        cells = moved
    return records, changes
