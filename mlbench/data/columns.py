"""Makes a table of columns whose type must be told from their cells: CSV, data frames and Parquet."""

import math
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from mlbench.arrays import Array
from mlbench.data.dataset import check_size
from mlbench.data.encode import DATE, ID_NAME
from mlbench.data.numbers import blocks, dense_rows
from mlbench.data.options import Options
from mlbench.data.table import Table, stack
from mlbench.errors import InputError
from mlbench.files import excerpt, lines
from mlbench.tabular import NUMERAL, TRUTH, Sheet, parse_sheet, to_number

_BLOCK_CELLS = 200_000


def _fill(table: Table, j: int, cells: Sequence[Any], decimal: str, as_text: bool) -> None:
    """Set a column from a mixture of numbers and strings: as numbers, or else as categories."""
    read = {
        cell: to_number(cell.strip(), decimal) if isinstance(cell, str) else cell
        for cell in set(cells)
        if cell == cell
    }
    words = {cell for cell, value in read.items() if value is None}
    has_numbers = any(value is not None and not math.isnan(value) for value in read.values())
    if has_numbers and not as_text and all(word.strip().lower() in TRUTH for word in words):
        read |= {word: TRUTH[word.strip().lower()] for word in words}
    elif words or as_text:
        odd = words if has_numbers else {word for word in words if NUMERAL.fullmatch(word) or word[0] == "#"}
        odd = {word for word in odd if not DATE.fullmatch(word)}
        if odd and not as_text and not ID_NAME.fullmatch(table.name(j)):
            row = next(row for row, cell in enumerate(cells) if cell in odd)
            raise InputError(
                f"{table.place(row, j)} is {excerpt(cells[row])}, which is not a plain number; mend it (a missing "
                "value is ? or empty), or leave the column out with ignore"
            )
        texts = {
            cell: str(cell).strip() for cell, value in read.items() if value is None or not math.isnan(value)
        }
        spelling = {text.lower(): text for text in sorted(texts.values(), reverse=True)}
        position = {key: k for k, key in enumerate(sorted(spelling))}
        table.levels[j] = tuple(spelling[key] for key in position)
        read = {cell: position[text.lower()] for cell, text in texts.items()}
    table.values[:, j] = [read.get(cell, math.nan) for cell in cells]


def _unparsed(table: Table, options: Options) -> set[int]:
    """The columns that may hold any text: those to be ignored, and one that lists each row's labels."""
    ignored = set(table.find(options.ignore, range(table.width)))
    rest = [j for j in range(table.width) if j not in ignored]
    return ignored | set(table.find(options.labels, rest) if options.label_separator else ())


def _all_numbers(sheet: Sheet) -> tuple[Array, Array] | None:
    """The values and lines of a sheet that holds nothing but numbers."""
    start = sum(map(len, islice(lines(sheet.text), sheet.first_line - 1)))
    matrices, numbers = [], []
    for first, block in blocks(sheet.text, start, sheet.first_line):
        kept = {line: row for line, row in enumerate(block, first) if row}
        if kept:
            matrices.append(dense_rows(list(kept.values()), sheet.separator, sheet.width))
            numbers += list(kept)
            if matrices[-1] is None:
                return None
    return stack(matrices), np.array(numbers)


def _chunk(cells: tuple[str, ...], as_numbers: bool) -> Sequence[Any]:
    """Part of a column, as numbers where it can be, since those take far less memory."""
    if as_numbers and "_" not in "".join(cells):
        with suppress(ValueError):
            return np.array(cells, dtype=float)  # type: ignore[return-value]
    return list(map(sys.intern, cells))


def read_delimited(text: str, origin: str, options: Options) -> Table:
    sheet = parse_sheet(text, options.header, options.decimal)
    names = sheet.header or [f"column {j + 1}" for j in range(sheet.width)]
    notes = [f"line {line} of {origin} is taken for a title" for line in sheet.titles]
    plain = sheet.decimal == "."
    if plain and not options.label_separator and (found := _all_numbers(sheet)):
        table = Table(found[0], origin, names, lines=found[1], notes=notes)
    else:
        table = Table(np.empty((0, sheet.width)), origin, names, notes=notes)
        unparsed = _unparsed(table, options)
        rows, numbers, chunks = sheet.rows(), [], []
        while block := list(islice(rows, max(64, _BLOCK_CELLS // sheet.width))):
            numbers += [line for line, _ in block]
            columns = zip(*(cells for _, cells in block), strict=True)
            chunks.append([_chunk(cells, plain and j not in unparsed) for j, cells in enumerate(columns)])
            check_size(len(numbers), sheet.width, "the table", held_densely=True)
        if not numbers:
            raise InputError("there are no rows under the header")
        table.values, table.lines = np.empty((len(numbers), sheet.width), order="F"), np.array(numbers)
        for j, pieces in enumerate(zip(*chunks, strict=True)):
            if all(isinstance(piece, np.ndarray) for piece in pieces):
                table.values[:, j] = np.concatenate(pieces)
            else:
                cells = [cell for piece in pieces for cell in piece]
                table.has_blanks |= "" in cells and any(cells)
                _fill(table, j, cells, sheet.decimal, as_text=j in unparsed)
    return _without_margins(table, bool(sheet.header))


def _without_margins(table: Table, has_header: bool) -> Table:
    """Drop nameless columns that are empty, and the nameless row index that pandas and R put first."""
    nameless = [
        j for j, name in enumerate(table.names) if not has_header or re.fullmatch("|Unnamed: 0", name)
    ]
    empty = np.isnan(table.values[:, nameless]).all(axis=0)
    margins = {j for j, is_empty in zip(nameless, empty, strict=True) if is_empty}
    if not has_header:  # between other columns, an empty one may be a label that is never known
        filled = sorted(set(nameless) - margins) or [0]
        margins -= set(range(filled[0], filled[-1]))
    elif (
        nameless[:1] == [0] and 0 not in margins and len(np.unique(table.column(0))) == len(table.values) > 2
    ):
        margins.add(0)
        table.notes.append(f"the first column of {table.origin} has no name and is taken for the row index")
    kept = [j for j in range(table.width) if j not in margins]
    if not kept:
        raise InputError("the table holds no values")
    return table.take(kept) if margins else table


def read_frame(frame: Any, origin: str, options: Options) -> Table:
    """A pandas DataFrame. Categorical columns keep their categories."""
    import pandas as pd

    if 0 in frame.shape:
        raise InputError(f"{origin} is empty: its shape is {frame.shape}")
    check_size(*frame.shape, origin, held_densely=False)
    names = list(map(str, frame.columns))
    if all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes):
        return Table(sparse.csr_array(frame.sparse.to_coo()), origin, names)
    if all(kind.kind in "biuf" for kind in frame.dtypes):
        return Table(frame.to_numpy(dtype=float, na_value=np.nan), origin, names)
    table = Table(np.empty(frame.shape, order="F"), origin, names)
    unparsed = _unparsed(table, options)
    for j, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            table.levels[j] = tuple(map(str, column.cat.categories))
            table.values[:, j] = np.where(column.isna(), np.nan, column.cat.codes)
        elif column.dtype.kind in "biuf":
            table.values[:, j] = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            cells = column.astype(object).where(column.notna(), "").tolist()
            if any(map(pd.api.types.is_list_like, cells)):
                if j not in unparsed:
                    raise InputError(
                        f"{origin}: {names[j]!r} holds lists; give one column for each feature, label_separator "
                        "if these are each row's labels, or ignore"
                    )
                cells = [(options.label_separator or " ").join(map(str, cell)) for cell in cells]
            cells = list(map(str, cells))
            _fill(table, j, cells, options.decimal or ".", as_text=j in unparsed)
    return table
