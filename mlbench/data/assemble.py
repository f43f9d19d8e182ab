"""Joins the parts that a reader found into one dataset."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mlbench.arrays import compact, dense, stored_values
from mlbench.data.dataset import Data, first_cell
from mlbench.data.encode import ENOUGH_ROWS, encode
from mlbench.data.options import Options
from mlbench.data.table import Part, Table, stack
from mlbench.errors import InputError


def _check_same_columns(train: Table, test: Table) -> None:
    if train.width != test.width:
        raise InputError(f"{train.origin} gives {train.width} columns where {test.origin} gives {test.width}")
    for ours, theirs in zip(train.names, test.names, strict=False):
        if ours.lower() != theirs.lower():
            raise InputError(f"{train.origin} has the column {ours!r} where {test.origin} has {theirs!r}")


def _join_features(train: Table, test: Table) -> Table:
    """The test rows under the training rows, with one numbering of each column's categories."""
    _check_same_columns(train, test)
    levels, values = dict(train.levels), test.values
    differing = [j for j in sorted({*levels, *test.levels}) if levels.get(j) != test.levels.get(j)]
    if differing:
        values = dense(values).astype(float)
    for j in differing:
        for table in (train, test):
            if j not in table.levels and not np.isnan(table.column(j)).all():
                raise InputError(
                    f"{table.name(j)!r} holds numbers in {table.origin} and text in the other file"
                )
        position = {level.lower(): k for k, level in enumerate(levels.get(j, ()))}
        new = [level for level in test.levels.get(j, ()) if level.lower() not in position]
        levels[j] = (*levels.get(j, ()), *new)
        position = {level.lower(): k for k, level in enumerate(levels[j])}
        known = ~np.isnan(values[:, j])
        codes = np.array([position[level.lower()] for level in test.levels.get(j, ())])
        values[known, j] = codes[values[known, j].astype(int)]
    return replace(train, values=stack([train.values, values]), levels=levels, lines=None)


def _check_part(part: Part) -> None:
    features = part.features
    for table in filter(None, part[1:]):
        if table.values.shape[0] != features.values.shape[0]:
            raise InputError(
                f"{features.origin} has {features.values.shape[0]} rows but {table.origin} has {table.values.shape[0]}"
            )
    if wrong := first_cell(features.values, np.isinf(stored_values(features.values))):
        raise InputError(f"{features.place(*wrong)} is infinite; write ? for a missing value")


def _without_label_copy(data: Data) -> Data:
    """Some published files repeat the labels at one end of the features, which gives the answers away."""
    (n, d), q = data.X.shape, data.Y.shape[1]
    if n < ENOUGH_ROWS or not 1 < q < d:
        return data
    for copy, rest in [(slice(0, q), slice(q, d)), (slice(d - q, d), slice(0, d - q))]:
        samples = ((dense(data.X[:rows, copy]), dense(data.Y[:rows])) for rows in (ENOUGH_ROWS, n))
        if all(np.array_equal(np.where(X == -1, 0, X), Y) for X, Y in samples) and data.Y.sum():
            note = f"features {copy.start + 1} to {copy.stop} are a copy of the labels and are left out"
            return replace(
                data, X=data.X[:, rest], feature_names=data.feature_names[rest], notes=[*data.notes, note]
            )
    return data


def assemble(parts: list[Part], options: Options, from_file: bool = True) -> Data:
    """One dataset from all rows, or from the training rows and the test rows. Bare arrays stay as they are."""
    for part in parts:
        _check_part(part)
    train, test = parts[0], parts[-1]
    _check_same_columns(train.labels, test.labels)
    features = _join_features(train.features, test.features) if len(parts) > 1 else train.features
    keep_all = isinstance(options.features, list) and set(options.features) >= set(features.names or [""])
    X, names, notes = encode(features, keep_all or not (from_file or features.names))
    notes = [note for part in parts for table in filter(None, part) for note in table.notes] + notes

    Y = stack([part.labels.as_labels(options.unknown) for part in parts])
    candidates = None
    if train.candidates:
        if train.candidates.width != train.labels.width:
            raise InputError(f"there are {train.labels.width} labels but {train.candidates.width} candidates")
        if not test.candidates:
            notes.append(
                "the test rows have no candidates, so they are unlabeled wherever they are trained on"
            )
        candidates = stack(
            [
                part.candidates.as_labels(options.unknown)
                if part.candidates
                else np.full(part.labels.values.shape, np.nan)
                for part in parts
            ]
        )
    data = Data(
        compact(X) if from_file and not sparse.issparse(X) else X,
        Y,
        candidates,
        train.labels.names,
        names,
        n_train=train.features.values.shape[0] if len(parts) > 1 else None,
        notes=notes,
        n_attributes=features.width,
        n_missing=int(np.isnan(stored_values(features.values)).sum()) if features.levels else None,
    )
    return _without_label_copy(data) if from_file and not keep_all else data
