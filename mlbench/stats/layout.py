"""Finds the datasets, methods, metrics and splits in a wide or long table of results."""

import re
from collections.abc import Callable

import pandas as pd

from mlbench.errors import InputError
from mlbench.report.escape import from_spreadsheet
from mlbench.stats.cells import Grid, read_status, read_value
from mlbench.stats.choosing import plain

_HEADINGS = {
    "dataset": "dataset datasets data_set data_sets dataset_name data task problem",
    "method": "method methods method_name algorithm algorithms model models classifier classifier_name estimator",
    "metric": "metric metrics measure",
    "noise": "noise condition noise_level noise_rate",
    "split": "repeat repetition rep fold split seed run trial resample",
    "value": "value mean score result",
    "std": "std sd stdev std_dev",
    "status": "status",
    "remark": "reason note notes comment comments",
}
ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings.split()}
KEYS = ["noise", "dataset", "method"]
_SUMMARY = re.compile(
    r"(average|avg|mean)\.?|((average|ave?g?|mean)\.?_?)?rank(s|ing)?|overall|total|w(ins?)?[\W_]+t(ies?)?[\W_]+l(oss(es)?)?"
)
_DECIMALS = r"[-−•◦ ]*\d*[.,]\d+([eE].*|\s*[±+(%].*)?|"


class Layout:
    """A long table names dataset and method on each row. A wide one has a column per method, or per dataset.

    `metrics` lists the metrics that the table names, which may be none.
    """

    def __init__(self, grid: Grid, is_metric: Callable[[str], bool]) -> None:
        self.decimal, self.cells = grid.decimal, _tidy(grid.cells)
        self.notes: list[str] = []
        roles = {name: ROLES.get(plain(name), "") for name in self.cells.columns}
        self.splits = [name for name, role in roles.items() if role == "split"]
        self.columns = {role: name for name, role in reversed(roles.items()) if role not in ("", "split")}
        self.others = [
            name for name, role in roles.items() if not role or self.columns.get(role, name) != name
        ]
        if "method" in self.columns and self.others and not self._holds_results(self.others[0]):
            self.columns.setdefault("dataset", self.others[0])
        elif not self.columns.keys() & {"dataset", "method"}:
            self._name_rows()
        self.others = [name for name in self.others if name and name != self.columns.get("dataset")]
        self.across = next((role for role in ("method", "dataset") if role not in self.columns), None)
        if self.across and (
            any(map(is_metric, self.others)) or ("value" in self.columns and not self.others)
        ):
            raise InputError(f"the table has results, but no column headed {self.across!r}")
        self._drop_summaries()
        if self.cells.empty or not (self.others or "value" in self.columns):
            raise InputError("the table has no results; it needs a column per method, or a 'value' column")
        self.by_column = not self.across and "value" not in self.columns and "metric" not in self.columns
        self.metrics = self.others if self.by_column else []
        if "metric" in self.columns:
            self.cells[self.columns["metric"]] = _one_spelling(self._names("metric"), plain)
            self.metrics = self._names("metric").unique().tolist()

    def _holds_results(self, name: str) -> bool:
        """Whether a column is headed by a name and has numbers, but for some words such as "failed"."""
        return not name or self.cells[name].str.contains(r"^[\W]*\d|^$").mean() >= 0.5

    def _name_rows(self) -> None:
        """Take the first column of a wide table as the datasets, unless it is clearly a method's."""
        if not self.others or self.cells[self.others[0]].str.fullmatch(_DECIMALS).all():
            self.columns["dataset"], self.cells["dataset"] = "dataset", self.cells.index
            return
        self.columns["dataset"] = first = self.others[0]
        if plain(first) not in ("", "id", "index", "no", "#") and self.cells[first].str.isdigit().all():
            raise InputError(f"{first!r} may be a method or number the datasets; head their column 'dataset'")

    def _drop_summaries(self) -> None:
        """A row or column such as "Average rank" would count as one more dataset or method."""
        found = [
            name
            for name in self.others
            if self.across and (_is_summary(name) or re.search(r"_(std|sd)$", plain(name)))
        ]
        self.others = [name for name in self.others if name not in found]
        names = self.cells[self.columns.get("dataset", self.columns.get("method"))]
        rows = [name for name in names.unique() if _is_summary(name)]
        self.cells = self.cells[~names.isin(rows)].copy()
        if found + rows:
            self.notes.append(f"Passed over as summaries: {', '.join(found + rows)}.")

    def _names(self, role: str) -> pd.Series:
        if role not in self.columns:
            return pd.Series("", self.cells.index, object)
        names = self.cells[self.columns[role]].map(from_spreadsheet)
        if role != "noise" and (names == "").any():
            raise InputError(f"{names.index[names == ''][0]}: the {role} is not named; name it on every row")
        return names.replace("", "none")

    def rows(self, metric: str) -> pd.DataFrame:
        """A metric's results with `noise`, `dataset`, `method`, `value`, `std`, `status` and maybe `split`."""
        keys = pd.DataFrame({role: self._names(role) for role in KEYS if role != self.across})
        if self.splits:
            keys["split"] = self.cells.groupby(self.splits).ngroup()
        if "metric" in self.columns:
            keys = keys[self._names("metric") == metric]
        keys, cells = _merge_spellings(keys), self.cells.loc[keys.index]
        if self.across:
            sources = self.others
        else:
            sources = [metric if self.by_column else self.columns.get("value") or self.others[0]]
        self._check_repeats(keys, cells[[name for name in self.others if self.across or name not in sources]])
        parts = [keys.join(self._values(cells, name)) for name in sources]
        if self.across:
            parts = [part.assign(**{self.across: name}) for part, name in zip(parts, sources, strict=True)]
        return pd.concat(parts, ignore_index=True)

    def _values(self, cells: pd.DataFrame, name: str) -> pd.DataFrame:
        def read(column: str) -> pd.DataFrame:
            values = [
                read_value(cell, self.decimal, f"{place}, {column}") for place, cell in cells[column].items()
            ]
            return pd.DataFrame(values, cells.index, ["value", "std", "status"])

        values = read(name)
        if "std" in self.columns and not self.across:
            values["std"] = read(self.columns["std"])["value"]
        if "status" in self.columns:
            stated = cells[self.columns["status"]].map(read_status)
            values["status"] = values["status"].where(values["status"] != "", stated)
        return values

    def _check_repeats(self, keys: pd.DataFrame, rest: pd.DataFrame) -> None:
        """Rows with the same names are repeats, unless another column looks like a setting that they differ in."""
        again = keys.duplicated()
        if not again.any():
            return
        group = keys.groupby(list(keys.columns)).ngroup()
        place, most = keys.index[again][0], group.value_counts().max()
        twice = f"{place} has the same names as {keys.index[group == group[place]][0]}"
        for name, column in rest.items():
            if (
                column.nunique() <= most
                and not pd.concat([group, column], axis=1).duplicated().any()
                and group.any()
            ):
                raise InputError(
                    f"{twice} but another {name!r}; head that column 'noise' to test each of its values on its "
                    "own, or 'repeat' to average them"
                )
        if self.splits:
            raise InputError(f"{twice}, and the same {' and '.join(self.splits)}")


def _is_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(plain(name)))


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Without empty rows, unnamed empty columns, and the row numbers that pandas and R write."""
    filled, names = (
        cells.to_numpy() != "",
        [from_spreadsheet(re.sub(r"^Unnamed: \d+$", "", name)) for name in cells],
    )
    numbered = len(names) > 1 and not names[0] and any(ROLES.get(plain(name)) == "dataset" for name in names)
    keep = [i for i, name in enumerate(names) if (name or filled[:, i].any()) and not (numbered and i == 0)]
    names = [names[i] for i in keep]
    if "" in names[1:]:
        raise InputError(f"column {keep[names.index('', 1)] + 1} has values but no heading")
    if (twice := pd.Index(names).duplicated()).any():
        raise InputError(f"two columns are headed {names[twice.argmax()]!r}")
    cells = cells.iloc[filled.any(axis=1), keep].set_axis(names, axis=1)
    return cells[(cells.to_numpy() != names).any(axis=1)].copy()  # files that were joined repeat the header


def _one_spelling(names: pd.Series, key: Callable[[str], str]) -> pd.Series:
    first: dict[str, str] = {}
    return names.map({name: first.setdefault(key(name), name) for name in names.unique()})


def _merge_spellings(keys: pd.DataFrame) -> pd.DataFrame:
    """Names that differ in letter case are the same, unless both have a result in the same place."""
    for role in keys.columns.intersection(KEYS):
        merged = keys.assign(**{role: _one_spelling(keys[role], str.lower)})
        if merged.duplicated().sum() == keys.duplicated().sum():
            keys = merged
    return keys
