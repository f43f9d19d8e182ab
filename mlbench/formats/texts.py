"""Tells prose from names and categories, and takes the columns of text and of images out of the features."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mlbench.core.arrays import Matrix, dense, labelled_rows
from mlbench.core.dataset import Data
from mlbench.core.errors import InputError
from mlbench.formats.encode import DATE, ENOUGH_ROWS, IMAGE_FILE
from mlbench.formats.options import Options
from mlbench.formats.raw import RawTable
from mlbench.formats.sheet import MISSING

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, in which each character counts as a word
_WORD = re.compile(rf"[{UNSPACED}]|(?<!\S)\S*?[^\W\d][^\s{UNSPACED}]*")
_SAMPLE, _START = 200, 300  # cells that are looked at, and characters of each
_ROWS = 2000  # in which a column is compared with the labels


@dataclass
class RawData(Data):
    """Data whose X still lacks the features of these columns. A missing cell is empty, or None."""

    texts: dict[str, list[str]] = field(default_factory=dict)
    images: dict[str, list[Path | None]] = field(default_factory=dict)


def is_prose(cells: Sequence[str]) -> bool:
    """Whether the cells have about three words or more, and are too varied or too long to be categories."""
    distinct = [cell for cell in dict.fromkeys(cells) if len(cell) > 4 or cell.lower() not in MISSING]
    sample = [cell[:_START] for cell in distinct[:: len(distinct) // _SAMPLE + 1]]
    words = sum(len(_WORD.findall(c)) for c in sample if not (DATE.fullmatch(c) or IMAGE_FILE.search(c)))
    varied = len(distinct) > min(ENOUGH_ROWS, len(cells) / 2)
    return len(distinct) > 2 and words >= (2.5 if varied else 10) * len(sample)


def raw_columns(tables: list[RawTable], options: Options) -> tuple[list[int], list[int]]:
    """The columns of text and those of image files, in tables that have the same columns."""
    table = tables[0]
    texts, images = (table.find(names, range(table.width)) for names in (options.text, options.images))
    if both := set(texts) & set(images):
        raise InputError(f"{table.origin}: {table.name(min(both))!r} is named in both text and images")
    if options.text != []:
        worded = ((t, j) for t in tables for j, levels in t.levels.items() if len(levels) > 2)
        texts += [j for t, j in worded if j not in images and is_prose(t.texts(j))]
    return sorted(set(texts)), sorted(images)


def spelling_labels(table: RawTable, Y: Matrix, options: Options) -> list[int]:
    """The columns, of those not asked for, in which many words each occur in just the rows of one label."""
    worded = {j for j, levels in table.levels.items() if len(levels) > 2}
    worded -= set(table.find(options.text, range(table.width)))
    if not worded or isinstance(options.features, list):
        return []
    sample = dense(Y[:_ROWS])
    if len(known := np.flatnonzero(labelled_rows(sample))) < ENOUGH_ROWS:
        return []
    labels = {rows for column in sample[known].T if len(rows := tuple(np.flatnonzero(column == 1))) > 1}
    found = []
    for j in sorted(worded):
        rows_of, texts = defaultdict(list), table.texts(j)
        for row, index in enumerate(known):
            for word in set(re.findall(r"\w+", texts[index][:_START].lower())):
                rows_of[word].append(row)
        spelt = [rows for rows in map(tuple, rows_of.values()) if rows in labels]
        if len(set(spelt)) > 1 and 2 * sum(map(len, spelt)) >= sum(map(len, rows_of.values())):
            found.append(j)
    return found


def cells(table: RawTable, j: int) -> list[str]:
    return ["" if len(cell) < 5 and cell.lower() in MISSING else cell for cell in table.texts(j)]
