"""What a folder holds of one run."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mlbench.core.arrays import Array
from mlbench.core.errors import InputError
from mlbench.experiment.grading import Threshold
from mlbench.store.cells import Store
from mlbench.store.records import Cell, Manifest, Record

if TYPE_CHECKING:
    import pandas as pd

MISSING = "missing"  # the status of a planned cell that has not run, as in an interrupted run or one shard


class StoredRun:
    """The cells of one version of a suite. `records` has the finished ones, by `Cell.key`."""

    def __init__(self, store: Store, manifest: Manifest, records: dict[str, Record]) -> None:
        self.store, self.manifest, self.records = store, manifest, records

    @property
    def folder(self) -> Path:
        return self.store.folder

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One row per planned cell, with a column per metric (NaN where there is no value)."""
        import pandas as pd

        cells, not_run = self.manifest.cells, Record(status="skipped")
        records = [self.records.get(cell.key, not_run) for cell in cells]
        columns = {
            name: [getattr(cell, name) for cell in cells]
            for name in ("dataset", "noise", "method", "repeat", "fold")
        }
        columns["status"] = [MISSING if record is not_run else record.status for record in records]
        numbers = {"fit_seconds": [record.fit_seconds for record in records]}
        for metric in self.manifest.metrics:
            values = [record.metrics.get(metric.key) for record in records]
            numbers[metric.label] = [value.value if value else None for value in values]
        frame = pd.DataFrame(columns | numbers).astype(dict.fromkeys(numbers, float))
        fixed = {method.label: method.params for method in self.manifest.methods}
        return frame.assign(
            reason=[record.reason for record in records],
            source=[record.source for record in records],
            parameters=[
                json.dumps(fixed[cell.method] | record.chosen)
                for cell, record in zip(cells, records, strict=True)
            ],
        )

    def arrays(self, cell: Cell, rows: Literal["test", "train"] | None = None) -> dict[str, Array]:
        """The test `scores`, `predictions` and `truth` of a finished cell, under the suite's threshold rule.

        With `rows="test"` it also has `rows`, their numbers in the dataset. With `rows="train"` it has the
        `rows`, `given` labels, `truth` and `scores` of the training rows.
        """
        if cell.key in self.records and self.records[cell.key].source == "published":
            raise InputError("a shipped cell has no scores; to get them, run the suite without --published")
        if rows not in (None, "test", "train"):
            raise InputError(f'rows must be "test" or "train", not {rows!r}')
        if rows != "train":
            found, threshold = self.store.read_arrays(cell.key), Threshold(**self.manifest.threshold_settings)
            own = found["predictions"]
            ruled = threshold.apply(found["scores"], own, self.records[cell.key].cardinality)
            found["predictions"] = ruled.astype(own.dtype)
            return found | ({"rows": self.store.read_test_rows(cell.key)} if rows else {})
        if cell.key not in self.records or not self.records[cell.key].has_train_arrays:
            raise InputError(
                'this cell has no training scores; run the suite with a metric of rows = "train"'
            )
        return self.store.read_train_arrays(cell.key)

    def objective_history(self, cell: Cell) -> dict[str, Array]:
        """The objective at each step, by stage; empty if the method records none."""
        return self.store.read_history(cell.key, self.records[cell.key])
