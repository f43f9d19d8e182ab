"""Reads CSV and TSV as spreadsheets save them, and turns their cells into numbers.

sheet = read_sheet(path)
for line, cells in sheet.rows():
    values = [sheet.number(cell, line) for cell in cells[1:]]
"""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path

from mlbench.errors import InputError
from mlbench.files import decode, excerpt, lines, read_bytes, reading

Row = tuple[int, list[str]]  # a line number and that line's cells

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_TRUE = ["true", "t", "yes", "y", "pos", "positive", "present", "wahr", "vrai", "verdadero"]
_FALSE = ["false", "f", "no", "n", "neg", "negative", "absent", "falsch", "faux", "falso"]
TRUTH = dict.fromkeys(_TRUE, 1.0) | dict.fromkeys(_FALSE, 0.0)

# Anything meant as a number, whether or not `to_number` can read it.
NUMERAL = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?[%)$€£ \xa0]*")
_EITHER_MARK = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: one and a bit, or over a thousand
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: str.maketrans(mark, ".", f"{other}'’ \xa0\u202f") for mark, other in [(".", ","), (",", ".")]}
_SAMPLE_LINES = 60
_END = "\ufffe"  # follows the last line, and so lands inside a quotation that is left open


def to_number(cell: str, decimal: str = ".") -> float | None:
    """The number in a stripped cell, NaN if the cell marks a missing value, or None if it holds other text."""
    cell = cell.replace("−", "-")
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_PLAIN[decimal]))
    return math.nan if cell.lower() in MISSING else None


def _is_value(cell: str) -> bool:
    return cell.lower() in MISSING or cell.lower() in TRUTH or bool(NUMERAL.fullmatch(cell))


def _split(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank, with their cells stripped."""
    source = chain(lines(text), ["\n", _END])
    if separator == " ":
        source = (line.replace("\t", " ").strip(" \n") + "\n" for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if raw == [_END]:
                return
            if reader.line_num > line and raw[-1].rstrip().endswith(_END):
                raise InputError(f"line {line}: a quotation mark is never closed")
            cells = list(map(str.strip, raw))
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quotation mark left open?") from None


@dataclass
class Sheet:
    """A table of text cells. Its errors name the line; `mlbench.files.reading` adds the file."""

    text: str = field(repr=False)
    separator: str
    width: int  # cells in a row of the file
    header: list[str] | None
    first_line: int  # of the first row of data
    titles: list[int]  # the lines above the table that were passed over
    mark: str | None = None  # the decimal mark, where the user gave it

    def rows(self) -> Iterator[Row]:
        """The rows of data, each as wide as the header. A cell is empty, never absent."""
        previous = self.first_line
        for line, cells in _split(self.text, self.separator):
            remark = not any(cells[1:]) and not _is_value(cells[0]) and self.width > 1
            if line < self.first_line or (remark and (cells[0][0] == "#" or line > previous + 1)):
                continue  # a title, a comment or a footnote
            if len(cells) < self.width or any(cells[self.width :]):
                raise InputError(f"line {line}: {len(cells)} cells where the table has {self.width}")
            previous = line
            yield line, cells[: self.width]

    @cached_property
    def decimal(self) -> str:
        """The decimal mark, from the first cell that can be read with only one of the two."""
        if self.mark or (self.separator == "," and '"' not in self.text):
            return self.mark or "."
        doubtful = None
        for line, cells in self.rows():
            for cell in (cell for cell in cells if "," in cell or "." in cell):
                marks = [mark for mark in ".," if to_number(cell, mark) is not None]
                if len(marks) == 1:
                    return marks[0]
                if "," in cell and _EITHER_MARK.fullmatch(cell):
                    doubtful = doubtful or (line, cell)
        if doubtful:
            raise InputError(
                "line {}: the comma in {} may mark decimals or thousands; write the numbers with a "
                "decimal point and no thousands separator".format(*doubtful)
            )
        return "."

    def number(self, cell: str, line: int) -> float:
        """The number in a cell, or NaN if it marks a missing value."""
        value = to_number(cell, self.decimal)
        if value is None:
            raise InputError(f"line {line}: {excerpt(cell)} is not a number")
        return value


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _usual_width(rows: list[Row]) -> int:
    """The width that accounts for the most filled cells."""
    weights: Counter[int] = Counter()
    for _, cells in rows:
        weights[len(cells)] += _filled(cells)
    return max(weights, key=lambda width: (weights[width], width))


def _sample(text: str, separator: str) -> list[Row]:
    return list(islice(_split(text, separator), _SAMPLE_LINES))


def _separator(text: str) -> str:
    """The separator under which the first lines hold the greatest share of numbers."""

    def merit(separator: str) -> tuple[bool, float]:
        rows = [re.sub('"[^"]*"', "0", line).split(separator) for line in head]
        cells = [cell.strip() for row in rows for cell in row[:50] if cell.strip()] or ["x"]
        readable = sum(
            cell.lower() in TRUTH or any(to_number(cell, m) is not None for m in ".,") for cell in cells
        )
        return sum(len(row) > 1 for row in rows) * 2 > len(rows), readable / len(cells)

    head = list(islice((line.strip("\n ") for line in lines(text) if line.strip()), _SAMPLE_LINES))
    if stated := re.fullmatch(r'"?sep=(.)"?', head[0], re.IGNORECASE):
        return stated[1]
    best = max("\t;|,", key=merit)
    return " " if merit(best) < (True, 0.01) < merit(" ") else best if merit(best)[0] else ";"


def _is_header(line: int, cells: list[str], below: list[Row]) -> bool:
    named = [cell for cell in cells if cell]
    if len(named) > 2 and any(named == [str(k + base) for k in range(len(named))] for base in (0, 1)):
        return True  # columns numbered as pandas does
    over_values = [
        cell
        for j, cell in enumerate(cells)
        if 2 * sum(all(map(_is_value, row[j : j + 1])) for _, row in below[:9]) >= len(below[:9])
    ]
    words = [cell for cell in over_values if not _is_value(cell)]
    numerals = [cell for cell in over_values if NUMERAL.fullmatch(cell)]
    if words and (len(set(numerals)) < len(numerals) or not all(map(str.isdigit, numerals))):
        raise InputError(
            f"line {line} holds numbers and also {excerpt(words[0])}; mend it if it is data, or say header = true"
        )
    letters = len(set(named)) == len(named) and all(cell.isalpha() for cell in named)  # such as n, t, y
    return (
        bool(words)
        or not over_values
        or (letters and any(NUMERAL.fullmatch(c) for _, r in below[:1] for c in r))
    )


def parse_sheet(text: str, header: bool | None = True, decimal: str | None = None) -> Sheet:
    """Find the table in a text. With `header=None`, its first row tells whether it has a header."""
    if not text or text.isspace():
        raise InputError("the file is empty")
    separator = _separator(text)
    rows = _sample(text, separator)
    if not rows:
        raise InputError("the file is empty")
    width = _usual_width(rows)

    def is_title(cells: list[str]) -> bool:
        start = next(filter(None, cells))
        wordy = not NUMERAL.fullmatch(start) and start.lower() not in MISSING
        thin = _filled(cells) <= max(1, (width - 1) // 2) and (width > 2 or bool(cells[0]))
        return width > 1 and wordy and (thin or len(cells) != width)

    titles = list(takewhile(lambda row: is_title(row[1]), rows[:-1]))
    (line, first), *below = rows[len(titles) :]
    row_name = first[0] == "1" or not _is_value(first[0])
    if titles and len(titles[-1][1]) == width - 1 > 1 and row_name and all(map(_is_value, first[-1:])):
        below.insert(0, (line, first))  # R writes no header over its row names
        line, first = titles[-1][0], ["", *titles.pop()[1]]
    numbers = sum(bool(NUMERAL.fullmatch(cell)) and not cell.isdigit() for cell in first)
    if header is None:
        header = _is_header(line, first, below)
    if (not header or numbers) and (wide := [row for row in titles if _filled(row[1]) > 1]):
        raise InputError(
            f"line {wide[-1][0]} has {_filled(wide[-1][1])} filled cells and line {line} has {_filled(first)}; "
            "a header needs a name for every column"
        )
    if len(first) != width:
        raise InputError(f"line {line}: {len(first)} cells where the table has {width}")
    if header and not below:
        raise InputError(f"there are no rows under the header on line {line}")
    return Sheet(
        text,
        separator,
        width,
        first if header else None,
        below[0][0] if header else line,
        [n for n, _ in titles],
        decimal,
    )


def read_sheet(path: str | Path, header: bool | None = True, decimal: str | None = None) -> Sheet:
    """The table in a CSV or TSV file, which may be compressed."""
    with reading(Path(path)):
        return parse_sheet(decode(read_bytes(Path(path))), header, decimal)
