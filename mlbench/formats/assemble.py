"""Joins the parts that a reader found into one dataset."""

from collections.abc import Container
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mlbench.core.arrays import Matrix, compact, dense, stored_values
from mlbench.core.dataset import first_cell
from mlbench.core.errors import InputError
from mlbench.formats.encode import ENOUGH_ROWS, ID_NAME, encode
from mlbench.formats.label_lists import read_label_lists
from mlbench.formats.options import Options
from mlbench.formats.raw import Part, RawTable, caseless, stack
from mlbench.formats.texts import RawData, cells, raw_columns, spelling_labels


def _check_same_columns(train: RawTable, test: RawTable) -> None:
    if train.width != test.width:
        raise InputError(f"{train.origin} gives {train.width} columns where {test.origin} gives {test.width}")
    for ours, theirs in zip(train.names, test.names, strict=False):
        if ours != theirs and caseless(ours) != caseless(theirs):
            raise InputError(f"{train.origin} has the column {ours!r} where {test.origin} has {theirs!r}")


def _join_features(train: RawTable, test: RawTable) -> RawTable:
    """The test rows under the training rows, with one numbering of each column's categories."""
    levels, values = dict(train.levels), [train.values, test.values]
    differing = [j for j in sorted({*levels, *test.levels}) if levels.get(j) != test.levels.get(j)]
    if differing:
        values = [dense(matrix).astype(float) for matrix in values]
    for j in differing:
        for table in (train, test):
            if j not in table.levels and not np.isnan(table.column(j)).all():
                raise InputError(
                    f"{table.name(j)!r} holds numbers in {table.origin} and text in the other file"
                )
        merged = {caseless(level): level for level in (*test.levels.get(j, ()), *levels.get(j, ()))}
        position = {key: k for k, key in enumerate(sorted(merged))}
        for table, matrix in zip((train, test), values, strict=True):
            known = ~np.isnan(matrix[:, j])
            codes = np.array([position[caseless(level)] for level in table.levels.get(j, ())])
            matrix[known, j] = codes[matrix[known, j].astype(int)]
        levels[j] = tuple(merged[key] for key in position)
    return replace(train, values=stack(values), levels=levels, lines=None)


def _key_column(labels: RawTable, feature_names: Container[str]) -> int | None:
    """The first or last column, if it is no label and is named as a key or as a column of the features."""
    for j in (0, labels.width - 1) if labels.names else ():
        named, shared = bool(ID_NAME.fullmatch(labels.names[j])), caseless(labels.names[j]) in feature_names
        if labels.width == 1:  # such as label_id, which may well list labels
            named = shared = named and shared
        if (
            (shared or (named and j == 0))
            and not labels.two_valued(j)
            and (named or len(set(labels.keys(j))) > 3)
        ):
            return j
    return None


def _join_by_key(part: Part, options: Options) -> Part:
    """A file of labels may have the rows' key. Its rows are then put in the order of the features."""
    features, joined, keys = part.features, dict[str, Any](), set()
    apart = any(table and table.names and table.origin != features.origin for table in part[1:3])
    shared = {caseless(name): j for j, name in enumerate(features.names if apart else ())}
    for what, table in {"labels": part.labels, "candidates": part.candidates}.items():
        if not table or table.origin == features.origin or (i := _key_column(table, shared)) is None:
            continue
        if table.width == 1:
            raise InputError(f"{table.origin} holds the key {table.names[i]!r} and no labels")
        joined[what] = rest = table.take([k for k in range(table.width) if k != i])
        theirs, j = table.keys(i), shared.get(caseless(table.names[i]))
        keys.add(j)
        if j is not None and (ours := features.keys(j)) != theirs:
            row = {key: k for k, key in enumerate(theirs)}
            if len(row) < len(theirs):
                twice = next(k for k, key in enumerate(theirs) if row[key] != k)
                raise InputError(f"{table.place(twice, i)} occurs again; give all labels of a key in one row")
            if absent := [k for k, key in enumerate(ours) if key not in row]:
                raise InputError(f"{features.place(absent[0], j)} has no row in {table.origin}")
            order = [row[key] for key in ours]
            rest.values, rest.lines = rest.values[order], None if rest.lines is None else rest.lines[order]
            if extra := len(row) - len(set(ours)):
                rest.notes.append(f"{extra} rows of {table.origin} have no features and are left out")
    keys -= {*features.find(options.images, range(features.width))}
    if keys - {None} and len(kept := [j for j in range(features.width) if j not in keys]):
        joined["features"] = features.take(kept)
    return part._replace(**joined)


def _check(part: Part) -> None:
    features, values = part.features, part.features.values
    for table in filter(None, (part.labels, part.candidates, part.groups)):
        if table.values.shape[0] != values.shape[0]:
            raise InputError(
                f"{features.origin} has {values.shape[0]} rows but {table.origin} has {table.values.shape[0]}"
            )
    if values.dtype.kind == "f" and (wrong := first_cell(values, np.isinf(stored_values(values)))):
        raise InputError(f"{features.place(*wrong)} is infinite; write ? for a missing value")


def _with_label_columns(parts: list[Part], options: Options) -> list[Part]:
    """Lists of labels as columns, the same ones for all parts and for the candidates."""
    tables = [table for part in parts for table in (part.labels, part.candidates) if table]
    read = iter(read_label_lists(tables, options))
    return [part._replace(labels=next(read), candidates=part.candidates and next(read)) for part in parts]


def _groups(table: RawTable) -> list[str]:
    if table.width != 1:
        raise InputError(f"{table.origin}: groups must name one column, not {table.width}")
    keys = table.keys(0)
    if missing := [row for row, key in enumerate(keys) if key in ("", "?")]:
        raise InputError(f"{table.place(missing[0], 0)} is missing, but every row needs a group")
    return keys


def _paths(table: RawTable, j: int, from_file: bool) -> list[Path | None]:
    """A file's paths start in its own folder, and may have been written on Windows."""
    folder = Path(table.origin).absolute().parent if from_file else Path()
    return [folder / cell.replace("\\", "/") if cell else None for cell in cells(table, j)]


def _without_label_copy(data: RawData) -> RawData:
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


def _candidates(parts: list[Part], truth: list[Matrix], unknown: float | str | None) -> Matrix | None:
    """What methods train on, if that is not the truth."""
    real = any(part.candidates for part in parts)
    if not real and not any(
        p.unlabeled and not np.isnan(dense(Y)).all() for p, Y in zip(parts, truth, strict=True)
    ):
        return None
    blocks = []
    for part, Y in zip(parts, truth, strict=True):
        if part.candidates and part.candidates.width != Y.shape[1]:
            raise InputError(
                f"there are {Y.shape[1]} labels but {part.candidates.width} columns of candidates"
            )
        given = np.full(Y.shape, np.nan) if real or part.unlabeled else Y
        blocks.append(part.candidates.as_labels(unknown) if part.candidates else given)
    return stack(blocks)


def assemble(parts: list[Part], options: Options, from_file: bool = True) -> RawData:
    """One dataset from all rows, or from parts whose last is the test rows. Bare arrays stay as they are."""
    parts = _with_label_columns([_join_by_key(part, options) for part in parts], options)
    train, test = parts[0], parts[-1]
    for part in parts:
        _check(part)
        _check_same_columns(train.labels, part.labels)
        _check_same_columns(train.features, part.features)
    tables, name = [part.features for part in parts], train.features.name
    truth = [part.labels.as_labels(options.unknown) for part in parts]
    texts, images = raw_columns(tables, options)
    answers = [j for j in spelling_labels(train.features, truth[0], options) if j not in images]
    texts = [j for j in texts if j not in answers]
    if len({*map(name, texts + images)}) < len(texts + images):
        raise InputError(f"{train.features.origin}: two columns of text or images have the same name")
    rest = sorted(set(range(train.features.width)) - {*texts, *images, *answers})
    features = reduce(
        _join_features, [t.take(rest) for t in tables] if len(rest) < tables[0].width else tables
    )
    keep_all = isinstance(options.features, list) and set(options.features) >= set(features.names or [""])
    X, names, notes = encode(features, keep_all or not (from_file or features.names))
    notes += [f"{name(j)!r} spells out the labels, and is left out unless `text` names it" for j in answers]
    if not (X.shape[1] or texts or images):
        raise InputError(f"{features.origin}: no feature is left, as {'; '.join(notes[:5])}")
    notes = [note for part in parts for table in filter(None, part[:3]) for note in table.notes] + notes

    Y, candidates = stack(truth), _candidates(parts, truth, options.unknown)
    is_split = len(parts) > 1 and not test.unlabeled
    if is_split and train.candidates and not test.candidates:
        notes.append("the test rows have no candidates, so they are unlabeled wherever they are trained on")
    if train.labels.has_blanks and np.isnan(stored_values(Y)).any():
        notes.append("an empty label cell is unknown, not 0")
    groups = [key for part in parts if part.groups for key in _groups(part.groups)]
    data = RawData(
        compact(X) if from_file and not sparse.issparse(X) else X,
        Y,
        candidates,
        train.labels.names,
        names,
        n_train=Y.shape[0] - truth[-1].shape[0] if is_split else None,
        notes=notes,
        n_attributes=train.features.width,
        n_missing=int(np.isnan(stored_values(features.values)).sum()) if features.levels else None,
        groups=np.array(groups, dtype=object) if groups else None,
        texts={name(j): [cell for table in tables for cell in cells(table, j)] for j in texts},
        images={name(j): [path for table in tables for path in _paths(table, j, from_file)] for j in images},
    )
    return _without_label_copy(data) if from_file and not keep_all else data
