"""Turns a table's columns into features: encodes categories, and leaves out what only identifies a row."""

import re

import numpy as np
from scipy import sparse

from mlbench.arrays import Array, Matrix, compact, dense
from mlbench.data.dataset import check_size
from mlbench.data.table import Levels, Table, is_zero_one, listing, meaning
from mlbench.errors import InputError

ENOUGH_ROWS = 20  # with fewer, a column may count up or never repeat by chance
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|uid|uuid)|row([\W_].*)?|unnamed: 0|nr\.?|no\.?|#|)|.*[a-z]I[Dd]"
)
DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3})\3\d\d(\d\d)?)([T ]\d.*)?")


def _not_a_feature(table: Table, j: int) -> str | None:
    """Why a column cannot be a feature, if it cannot."""
    levels = table.levels.get(j)
    named = bool(table.names) and ID_NAME.fullmatch(table.names[j])
    if levels and all(DATE.fullmatch(level) for level in levels if level):
        return "dates"
    if not (named or j == 0 or (levels and len(levels) > 2)):
        return None
    column = table.column(j).astype(float)
    column = column[~np.isnan(column)]
    n = len(column)
    varied = len(np.unique(column)) > 0.9 * n > 2
    if named and varied and (column % 1 == 0).all():
        return "identifiers"
    if n >= ENOUGH_ROWS and levels and varied:
        return "identifiers or free text"
    if n >= ENOUGH_ROWS and not levels and column[0] in (0, 1) and np.isin(np.diff(column), 1).all():
        return "row numbers"
    return None


def _indicators(column: Array, name: str, levels: Levels) -> tuple[Matrix, list[str]]:
    """A 0/1 column for each category, or for the true (else the second) one of two; NaN stays NaN in all."""
    meanings = list(map(meaning, levels))
    if len(levels) > 2:
        shown = list(range(len(levels)))
    else:
        shown = [
            meanings.index(1) if 1 in meanings and (0 in meanings or -1 in meanings) else len(levels) - 1
        ]
    missing = np.flatnonzero(np.isnan(column))
    check_size(len(missing), len(shown), f"the categories of {name!r}", held_densely=True)
    rows = np.flatnonzero(np.isin(column, shown))
    encoded = sparse.coo_array(
        (
            np.concatenate([np.ones(len(rows)), np.full(len(missing) * len(shown), np.nan)]),
            (
                np.concatenate([rows, missing.repeat(len(shown))]),
                np.concatenate(
                    [column[rows].astype(int) - shown[0], np.tile(range(len(shown)), len(missing))]
                ),
            ),
        ),
        shape=(len(column), len(shown)),
    )
    plain = len(levels) <= 2 and meanings[shown[0]] == 1
    return encoded, [name if plain else f"{name}={levels[k]}" for k in shown]


def _flips(levels: Levels) -> bool:
    return len(levels) <= 2 and all(meaning(level) == 1 - k for k, level in enumerate(levels))


def encode(table: Table, keep_all: bool) -> tuple[Matrix, list[str], list[str]]:
    """The features, their names, and notes on what was done."""
    reasons = (
        {} if keep_all else {j: _not_a_feature(table, j) for j in range(table.width if table.names else 1)}
    )
    dropped = {j: reason for j, reason in reasons.items() if reason}
    notes = [
        f"{table.name(j)!r} holds {reason} and is not a feature; list it in `features` to keep it"
        for j, reason in dropped.items()
    ]
    nominal = [j for j, levels in table.levels.items() if not is_zero_one(levels) and j not in dropped]
    if not nominal and not dropped:
        return table.values, table.names, notes
    if len(dropped) == table.width:
        raise InputError(f"{table.origin}: no feature is left: {notes[0]}")

    flipped = [j for j in nominal if _flips(table.levels[j])]
    nominal = sorted(set(nominal) - set(flipped))
    plain = sorted(set(range(table.width)) - {*nominal, *flipped, *dropped})
    check_size(table.values.shape[0], len(nominal) + len(flipped), "the nominal features", held_densely=True)
    blocks = [table.values[:, plain], 1 - dense(table.values[:, flipped])]
    sources, names = [*plain, *flipped], [table.name(j) for j in [*plain, *flipped]]
    for j in nominal:
        block, block_names = _indicators(table.column(j), table.name(j), table.levels[j])
        blocks.append(block)
        sources += [j] * len(block_names)
        names += block_names
    if spread := [table.name(j) for j in nominal if len(table.levels[j]) > 2]:
        notes.append(f"each category of {listing(spread)} is a 0/1 feature")
    order = np.argsort(sources, kind="stable")
    if sparse.issparse(table.values) or len(names) > 10 * table.width:
        X = sparse.hstack(list(map(sparse.coo_array, blocks)), format="csr")[:, order]
        X = X if sparse.issparse(table.values) else compact(X)
    else:
        X = np.hstack(list(map(dense, blocks)))[:, order]
    return X, [names[k] for k in order], notes
