"""The statistics of a run, for anyone's table of results."""

from contextlib import nullcontext
from os import PathLike
from pathlib import Path

import pandas as pd

from mlbench.errors import InputError, unknown
from mlbench.files import reading
from mlbench.registry import create_metric, installed
from mlbench.stats.cells import from_file, from_frame
from mlbench.stats.choosing import choose, plain
from mlbench.stats.comparison import Comparison
from mlbench.stats.layout import Layout
from mlbench.stats.scores import collect

MAX_METHODS = 500
TIMES = "fit_seconds"  # a column of results.csv that is compared only on request

Source = str | PathLike[str] | pd.DataFrame


def compare(
    table: Source,
    metric: str | None = None,
    control: str | None = None,
    *,
    noise: str | None = None,
    higher_is_better: bool | None = None,
    alpha: float = 0.05,
    rank_failures_last: bool = False,
) -> Comparison:
    """Rank and test the methods of a wide or long table, given as a CSV file or a DataFrame.

    `metric` and `noise` choose from a table that has several. A registered metric has a direction; for any
    other, say `higher_is_better`. Without a `control`, the best-ranked method serves.
    """
    (comparison,) = compare_each(
        table, metric, control, noise, higher_is_better, alpha, rank_failures_last, one=True
    )
    return comparison


def compare_each(
    table: Source,
    metric: str | None,
    control: str | None,
    noise: str | None,
    higher_is_better: bool | None,
    alpha: float,
    rank_failures_last: bool,
    one: bool,
) -> list[Comparison]:
    """A comparison for each metric and noise condition that is not ruled out; with `one`, several are an error."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha}")
    path = Path(table) if isinstance(table, str | PathLike) else None
    if path and path.is_dir():
        path /= "results.csv"
    comparisons = []
    with reading(path) if path else nullcontext():
        layout = Layout(from_file(path) if path else from_frame(pd.DataFrame(table)), _is_registered)
        metrics, notes = _metrics(layout, metric, one or higher_is_better is not None)
        for name, higher in [(name, _direction(name, higher_is_better)) for name in metrics]:
            rows = layout.rows(name)
            conditions, methods = (rows[role].unique().tolist() for role in ("noise", "method"))
            if len(methods) > MAX_METHODS:
                raise InputError(f"{len(methods):,} methods are more than the limit of {MAX_METHODS}")
            if noise is not None and conditions == [""]:
                raise InputError("the table has no column headed 'noise'")
            chosen = None if control is None else choose("control", control, methods)
            for condition in [choose("noise", noise, conditions)] if one or noise is not None else conditions:
                block, remarks = _pair_splits(rows[rows["noise"] == condition], "status" in layout.columns)
                order = (block[role].unique().tolist() for role in ("dataset", "method"))
                scores = collect(block, name, higher, "" if conditions == ["none"] else condition, *order)
                comparisons.append(Comparison(scores, chosen, alpha, rank_failures_last, remarks + notes))
    return comparisons


def _is_registered(name: str) -> bool:
    return plain(name) in installed().entries["metrics"] or name in installed().entries["metrics"]


def _metrics(layout: Layout, wanted: str | None, one: bool) -> tuple[list[str], list[str]]:
    """The metrics to compare, and notes on what else the table has."""
    named = layout.metrics
    if not named or (wanted and layout.by_column and len(named) == 1 and not _is_registered(named[0])):
        layout.columns |= {"value": named[0]} if named else {}
        layout.by_column = False
        return [wanted or "score"], layout.notes
    if wanted is not None:
        return [choose("metric", wanted, named)], layout.notes
    named = [name for name in named if name != TIMES] or named
    known = [name for name in named if _is_registered(name)]
    if one or not known:
        return [choose("metric", None, named)], layout.notes
    unused = [name for name in named if name not in known]
    return known, layout.notes + [f"Not compared, for lack of a direction: {', '.join(unused)}."] * bool(
        unused
    )


def _direction(metric: str, stated: bool | None) -> bool:
    if stated is not None:
        return stated
    if metric == TIMES:
        return False
    if _is_registered(metric):
        return create_metric(
            metric if metric in installed().entries["metrics"] else plain(metric)
        ).higher_is_better
    cause = (
        "the table names no metric"
        if metric == "score"
        else unknown("metric", metric, installed().entries["metrics"])
    )
    raise InputError(
        f"which direction is better? {cause}\nGive a registered --metric, --higher-is-better or "
        "--lower-is-better (in Python, higher_is_better=True or False)"
    )


def _pair_splits(rows: pd.DataFrame, from_a_run: bool) -> tuple[pd.DataFrame, list[str]]:
    """Keep `split` only if the methods share their splits. In a run's table, an absent one has yet to run."""
    pairs = ["dataset", "method"]
    if "split" in rows:
        splits = rows.groupby("dataset")["split"].transform("nunique")
        if (rows.groupby(pairs)["split"].transform("size") == splits).all():
            pass
        elif from_a_run:
            planned = rows[pairs].drop_duplicates().merge(rows[["dataset", "split"]].drop_duplicates())
            return planned.merge(rows, how="left").fillna({"status": "missing"}), []
        else:
            rows = rows.drop(columns="split")
    counts = (
        rows.dropna(subset="value").groupby(pairs, sort=False).size().groupby("dataset", sort=False).nunique()
    )
    uneven = [] if from_a_run else counts.index[counts > 1].tolist()
    return rows, [f"The methods' means are over unequal numbers of values on: {', '.join(uneven)}."] * bool(
        uneven
    )
