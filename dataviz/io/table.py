"""Delimited text as cells, with errors that give the file, the line and its text."""

import csv
import io
import itertools
import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dataviz.core.errors import DataError
from dataviz.core.wording import shorten
from dataviz.io.files import File

Row = list[str]

_DIGITS = r"\d+([.,]\d*)?|[.,]\d+|\d{1,3}([.,'\s]\d{3})+([.,]\d+)?"
_NUMBER = re.compile(rf"[-+−]?(\d+:){{0,2}}({_DIGITS})([eE][-+]?\d+)?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
_CHUNK = 1000  # rows that are turned into columns at a time


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a clock time."""
    return _NUMBER.fullmatch(cell) is not None


@dataclass
class Table:
    """The cells of a file, as (rows, columns) of text. A short row is filled with empty cells."""

    file: File
    separator: str
    cells: np.ndarray
    lines: np.ndarray
    header: Row | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def widths(self) -> np.ndarray:
        """The number of cells in each row, up to the last that is not empty."""
        filled = self.cells.astype(bool)
        return (filled * np.arange(1, filled.shape[1] + 1)).max(axis=1, initial=0)

    def row(self, number: int) -> Row:
        """Return a row's cells."""
        return _trimmed(self.cells[number].tolist())

    def column(self, place: int) -> np.ndarray:
        """Return a column's cells."""
        if place < self.cells.shape[1]:
            return self.cells[:, place]
        return np.full(len(self), "", object)

    def rest(self, place: int) -> list[str]:
        """Return each row from a column on, for a last column whose text holds the separator."""
        joiner = ", " if self.separator == "," else self.separator
        return [joiner.join(_trimmed(row)) for row in self.cells[:, place:].tolist()]

    def where(self, keep: Any) -> "Table":
        """Return some of the rows, given a mask or a slice."""
        return replace(self, cells=self.cells[keep], lines=self.lines[keep])

    def fail(self, row: int, cause: str) -> DataError:
        """Return the error for a row."""
        text = shorten(self.separator.join(self.row(row)), 70)
        return DataError(f"{self.file.path}, line {self.lines[row]} ({text!r}): {cause}")

    def require(self, good: ArrayLike, cause: str) -> None:
        """Refuse the first row that is not good."""
        if not np.all(good):
            raise self.fail(int(np.argmin(good)), cause)

    def numbers(self, place: int, what: str, missing: str = "") -> np.ndarray:
        """Return a column as finite numbers. Decimal commas and ``mm:ss.s`` are understood."""
        cells, what = self.column(place), f"{what} (column {place + 1})"
        if missing:
            cells = np.where(cells == "", missing, cells)
        try:
            values = cells.astype(float)
        except ValueError:
            self._require_one_reading(cells, what)
            spelled = {cell: _spelled(cell) for cell in set(cells)}
            values = np.array([spelled[cell] for cell in cells])
        self.require(np.isfinite(values), f"{what} must be a number, without grouped digits.")
        return values

    def _require_one_reading(self, cells: np.ndarray, what: str) -> None:
        """Refuse 1,500 where nothing in the file tells 1.5 from 1500."""
        distinct = set(cells)
        if not any(map(_GROUPED.fullmatch, distinct)):
            return
        numbers = list(filter(is_number, set(self.cells.ravel())))
        commas = [cell for cell in numbers if "," in cell and "." not in cell]
        if all(map(_GROUPED.fullmatch, commas)) and (
            self.separator == ","
            or any("," not in cell or "." in cell for cell in distinct)
            or any(cell.isdigit() and len(cell) > 1 for cell in numbers)
        ):
            cause = "its comma may mark decimals or thousands. Save numbers without grouping."
            self.require(
                [not _GROUPED.fullmatch(c) for c in cells], f"{what} is ambiguous: {cause}"
            )

    def counts_rows(self, place: int) -> bool:
        """Whether a column is just the number of each row, from 0 or from 1."""
        cells = self.column(place)
        if len(cells) < 2 or cells[0] not in ("0", "1"):
            return False
        return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def _spelled(cell: str) -> float:
    if not is_number(cell):
        return np.nan
    if "," in cell and "." in cell:  # the later one is the decimal mark
        cell = cell.replace("," if cell.rfind(",") < cell.rfind(".") else ".", "")
    cell = cell.replace(",", ".").replace("−", "-")
    try:
        parts = [float(part) for part in cell.lstrip("+-").split(":")]
    except ValueError:
        return np.nan
    if any(part >= 60 for part in parts[1:]):
        return np.nan
    total = sum(part * 60**power for power, part in enumerate(reversed(parts)))
    return -total if cell.startswith("-") else total


def split_table(file: File, separator: str, text: str | None = None) -> Table:
    """Split a file at a known separator, where " " is any white space. Blank rows are left out."""
    text = file.text if text is None else text
    try:
        columns, heights = _split(text, separator, csv.QUOTE_MINIMAL)
    except csv.Error:
        try:
            if separator in ",;":  # a database writes a quote as \"
                columns, heights = _split(text.replace('\\"', '""'), separator, csv.QUOTE_MINIMAL)
            else:  # in such a file a quote is just text
                columns, heights = _split(text, separator, csv.QUOTE_NONE)
        except csv.Error as error:
            raise DataError(f"{file.path}, {error}") from error
    cells = np.full((len(heights), max(len(columns), 1)), "", object)
    for place, column in enumerate(columns):
        cells[: len(column), place] = column
    filled = cells.astype(bool)
    margin = filled.any(axis=0).argmax()  # a sheet may start with empty columns
    lines = np.cumsum(heights, dtype=int) - heights + 1
    return Table(file, separator, cells[:, margin:], lines).where(filled.any(axis=1))


def split_line(line: str, separator: str) -> Row:
    """Split one line on its own, whatever its quotes."""
    return _trimmed([cell.strip() for cell in next(_reader(line[:100_000], separator), [])])


def _reader(text: str, separator: str, **dialect: Any) -> Any:
    if separator == " ":
        text = text.replace("\t", " ")
    elif separator == "::":
        text, separator = text.replace("::", "\x1f"), "\x1f"
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **dialect)


def _split(text: str, separator: str, quoting: int) -> tuple[list[list[str]], list[int]]:
    """Return the columns, and the number of lines that each row takes."""
    reader = _reader(text, separator, quoting=quoting, strict=True)
    columns, heights, rows = list[list[str]](), list[int](), list[Row]()
    while True:
        before, rows = reader.line_num, []
        try:
            rows.extend(itertools.islice(reader, _CHUNK))
        except csv.Error as error:
            line = before + sum(1 + "".join(row).count("\n") for row in rows) + 1
            raise csv.Error(f"line {line}: a quote is not closed ({error}).") from error
        if not rows:
            return columns, heights
        for place, cells in enumerate(itertools.zip_longest(*rows, fillvalue="")):
            if place * len(heights) > 20 * len(text) + 1e6:
                raise csv.Error(f"line {before + 1} or soon after: a row is far wider than most.")
            if place == len(columns):
                columns.append([])
            columns[place] += [""] * (len(heights) - len(columns[place]))
            columns[place] += map(sys.intern, map(str.strip, cells))  # ids repeat
        if reader.line_num - before == len(rows):
            heights += [1] * len(rows)
        elif separator not in ",;" and any("\n" in c and separator in c for r in rows for c in r):
            raise csv.Error("a stray quote joins rows")
        else:
            heights += [1 + "".join(row).count("\n") for row in rows]


def _trimmed(cells: Row) -> Row:
    while cells and not cells[-1]:
        cells.pop()
    return cells
