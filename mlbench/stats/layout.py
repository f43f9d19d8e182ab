"""Finds the datasets, methods, metrics and splits in a wide or long table of results."""

import re
from collections.abc import Callable

import pandas as pd

from mlbench.errors import InputError
from mlbench.report.escape import from_spreadsheet
from mlbench.stats.cells import Grid, read_status, read_value
from mlbench.stats.choosing import plain

MAX_NAMES = 500  # columns, methods or noise conditions

_HEADINGS = {
    "dataset": "dataset datasets data_set data_sets dataset_name data task problem",
    "method": "method methods method_name algorithm algorithms model classifier classifier_name estimator",
    "metric": "metric metrics measure",
    "noise": "noise condition noise_level noise_rate",
    "split": "repeat repetition rep fold split seed run trial resample",
    "value": "value mean score result",
    "std": "std sd stdev std_dev",
    "status": "status",
    "remark": "reason note notes comment comments",
}
_ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings.split()}
_NAMES = ["noise", "dataset", "method"]
_SUMMARY = re.compile(
    r"average|avg\.?|mean|overall|total|((average|av[eg]|mean)\.?_?)?rank(s|ing)?"
    r"|w(ins?)?[\W_]+t(ies?)?[\W_]+l(oss(es)?)?|.*_(std|sd)"
)
_DECIMAL = re.compile(r"[-−•◦ ]*\d*[.,]\d+([eE].*|\s*[±+(%].*)?")


class Layout:
    """A long table names dataset and method on each row. A wide one has a column per method, or per dataset.

    `columns` maps roles to headings, and `others` are the headings without a role.
    """

    def __init__(self, grid: Grid) -> None:
        _check_size(grid.cells.shape[1], "columns")
        self.decimal, self.cells = grid.decimal, _tidy(grid.cells)
        roles = {name: _role(name, column) for name, column in self.cells.items()}
        self.splits = [name for name, role in roles.items() if role == "split"]
        self.columns = {role: name for name, role in reversed(roles.items()) if role not in ("", "split")}
        self.others = [name for name in roles if name not in [*self.columns.values(), *self.splits]]
        if not self.columns.keys() & {"dataset", "method"}:
            self._name_rows()
        self.across = next((role for role in ("method", "dataset") if role not in self.columns), None)
        self.notes = self._drop_summaries()
        if self.across and "value" in self.columns:
            raise InputError(f"the table has a column of values, but none headed {self.across!r}")
        if self.cells.empty or not (self.others or "value" in self.columns):
            raise InputError("the table has no results; it needs a column per method, or one headed 'value'")
        self.metrics = self._find_metrics()

    def _name_rows(self) -> None:
        """The first column of a wide table names the datasets, unless it is clearly a method's."""
        if not self.others or _is_decimal(self.cells[self.others[0]]):
            self.columns["dataset"], self.cells[""] = "", self.cells.index
            return
        self.columns["dataset"] = first = self.others.pop(0)
        if plain(first) not in ("id", "index", "no", "#") and self.cells[first].str.isdigit().all():
            raise InputError(f"{first!r} may be a method or number the datasets; head their column 'dataset'")

    def _drop_summaries(self) -> list[str]:
        """A row or column such as "Average rank" would count as one more dataset or method."""
        names = self.cells[self.columns["method" if self.across == "dataset" else "dataset"]]
        found = [name for name in names.unique() if _SUMMARY.fullmatch(plain(name))]
        self.cells = self.cells[~names.isin(found)].copy()
        if self.across and self.others:
            if plain(self.columns.get("value", "")) == "mean":
                self.others.append(self.columns.pop("value"))
            found += [name for name in self.others if _SUMMARY.fullmatch(plain(name))]
            self.others = [name for name in self.others if name not in found]
        return [f"Passed over as summaries: {', '.join(found)}."] if found else []

    def _find_metrics(self) -> list[str]:
        """Those that the table names, in a column or in its header."""
        if "metric" not in self.columns:
            return [] if self.across or "value" in self.columns else self.others
        if not self.across and "value" not in self.columns:
            if len(self.others) > 1:
                raise InputError(f"which of {', '.join(self.others)} has the results? Head it 'value'")
            self.columns["value"] = self.others.pop()
        self.cells[self.columns["metric"]] = _one_spelling(self._names("metric"), plain)
        return self._names("metric").unique().tolist()

    def _names(self, role: str) -> pd.Series:
        if role not in self.columns:
            return pd.Series("", self.cells.index, object)
        names = self.cells[self.columns[role]].map(from_spreadsheet)
        if role != "noise" and (names == "").any():
            raise InputError(f"{names.index[names == ''][0]}: the {role} is not named; name it on every row")
        return names.replace("", "none")

    def rows(self, metric: str) -> pd.DataFrame:
        """A metric's results: `noise`, `dataset`, `method`, `value`, `std`, `status` and maybe `split`."""
        keys = pd.DataFrame({role: self._names(role) for role in _NAMES if role != self.across})
        if self.splits:
            keys["split"] = self.cells.groupby(self.splits).ngroup()
        if "metric" in self.columns:
            keys = keys[self._names("metric") == metric]
        for role in keys.columns.intersection(["method", "noise"]):
            _check_size(keys[role].nunique(), f"values of {role}")
        keys, cells = _merge_spellings(keys), self.cells.loc[keys.index]
        self._check_repeats(keys, cells[[name for name in self.others if name != metric]])
        if not self.across:
            return keys.join(self._values(cells, self.columns.get("value", metric)))
        parts = [keys.join(self._values(cells, name)).assign(**{self.across: name}) for name in self.others]
        return pd.concat(parts, ignore_index=True)

    def _values(self, cells: pd.DataFrame, name: str) -> pd.DataFrame:
        def read(heading: str) -> pd.DataFrame:
            values = [
                read_value(cell, self.decimal, place, heading) for place, cell in cells[heading].items()
            ]
            return pd.DataFrame(values, cells.index, ["value", "std", "status"])

        values = read(name)
        if "std" in self.columns and (name not in self.others or len(self.others) == 1):
            values["std"] = read(self.columns["std"])["value"]
        if "status" in self.columns:
            stated = cells[self.columns["status"]].map(read_status)
            values["status"] = values["status"].where(values["status"] != "", stated)
        return values

    def _check_repeats(self, keys: pd.DataFrame, rest: pd.DataFrame) -> None:
        """Rows with the same names are repeats, unless they differ in what looks like a setting."""
        again = keys.duplicated()
        if not again.any():
            return
        group = keys.groupby(list(keys.columns)).ngroup()
        place, most = keys.index[again][0], group.value_counts().max()
        twice = f"{place} has the same names as {keys.index[group == group[place]][0]}"
        for name, column in rest.items() if group.any() else ():
            if 1 < column.nunique() <= most and (column.groupby(group).nunique() > 1).any():
                raise InputError(
                    f"{twice}, and the rows differ in {name!r}; head that column 'noise' to test each of "
                    "its values on its own, or 'repeat' to average them"
                )
        if self.splits:
            raise InputError(f"{twice}, and the same {' and '.join(self.splits)}")


def _check_size(count: int, what: str) -> None:
    if count > MAX_NAMES:
        raise InputError(f"the table has {count:,} {what}, which is more than the limit of {MAX_NAMES}")


def _is_decimal(column: pd.Series) -> bool:
    return 2 * sum(bool(_DECIMAL.fullmatch(cell)) for cell in column[:50]) > len(column[:50])


def _role(heading: str, column: pd.Series) -> str:
    """A column of results is a method's even if the method is called "Model"."""
    role = _ROLES.get(plain(heading), "")
    return role if role in ("noise", "value", "std") or not _is_decimal(column) else ""


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Without empty rows and unnamed empty columns. An unnamed first column is row numbers, or datasets."""
    filled = cells.to_numpy() != ""
    names = {i: from_spreadsheet(re.sub(r"^Unnamed: \d+$", "", name)) for i, name in enumerate(cells)}
    names = {i: name for i, name in names.items() if name or filled[:, i].any()}
    roles = {_ROLES.get(plain(name)) for name in names.values()}
    if names and not names[first := min(names)]:
        names[first] = "dataset"
        if "dataset" in roles or ("method" in roles and cells.iloc[:, first].str.isdigit().all()):
            del names[first]
    if unnamed := [i for i, name in names.items() if not name]:
        raise InputError(f"column {unnamed[0] + 1} has values but no heading")
    header = pd.Index(names.values(), object)
    if header.has_duplicates:
        raise InputError(f"two columns are headed {header[header.duplicated()][0]!r}")
    cells = cells.iloc[filled.any(axis=1), list(names)].set_axis(header, axis=1)
    return cells[(cells.to_numpy() != header.to_numpy()).any(axis=1)].copy()  # joined files repeat the header


def _one_spelling(names: pd.Series, key: Callable[[str], str]) -> pd.Series:
    first: dict[str, str] = {}
    return names.map({name: first.setdefault(key(name), name) for name in names.unique()})


def _merge_spellings(keys: pd.DataFrame) -> pd.DataFrame:
    """Names that differ in letter case are the same, unless both have a result in the same place."""
    for role in keys.columns.intersection(_NAMES):
        merged = keys.assign(**{role: _one_spelling(keys[role], str.lower)})
        if merged.duplicated().sum() == keys.duplicated().sum():
            keys = merged
    return keys
