"""Delimited text as cells, with errors that give the file, the line and its text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.wording import shorten
from dataviz.io.files import File

Row = list[str]
Cells = tuple[np.ndarray, np.ndarray, np.ndarray]  # their texts, and each row's width and line

_DIGITS = r"\d+([.,]\d*)?|[.,]\d+|\d{1,3}([.,'\s]\d{3})+([.,]\d+)?"
_NUMBER = re.compile(rf"[-+−]?(\d+:){{0,2}}({_DIGITS})([eE][-+]?\d+)?")
_ODD_SPACES = [c for c in map(chr, range(0x3001)) if c.isspace() and c not in " \n"]
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")


@lru_cache(1000)  # the first rows of a table are asked about several times
def is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a clock time."""
    return _NUMBER.fullmatch(cell) is not None


@dataclass
class Table:
    """The cells of a file, as (rows, columns) of text. A short row is filled with empty cells.

    Millions of cells are held as bytes of one width, which `row` and `column` turn into text.
    """

    file: File
    separator: str
    cells: np.ndarray
    widths: np.ndarray  # of each row, up to its last cell that is not empty
    lines: np.ndarray
    header: Row | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def row(self, number: int) -> Row:
        """Return a row's cells."""
        cells = self.cells[number].tolist()
        return _trimmed(cells if self.cells.dtype.hasobject else list(map(bytes.decode, cells)))

    def column(self, place: int) -> np.ndarray:
        """Return a column's cells."""
        if place >= self.cells.shape[1]:
            return np.full(len(self), "", object)
        cells = self.cells[:, place]
        return cells if cells.dtype.hasobject else _categorical(cells)

    def rest(self, place: int) -> list[str]:
        """Return each row from a column on, for a last column whose text holds the separator."""
        joiner = ", " if self.separator == "," else self.separator
        return [joiner.join(_trimmed(row)) for row in self.cells[:, place:].tolist()]

    def where(self, keep: Any) -> Table:
        """Return some of the rows, given a mask or a slice."""
        if isinstance(keep, np.ndarray) and np.count_nonzero(keep) == len(self):
            return self
        cells, widths, lines = self.cells[keep], self.widths[keep], self.lines[keep]
        return Table(self.file, self.separator, cells, widths, lines, self.header)

    def fail(self, row: int, cause: str) -> DataError:
        """Return the error for a row."""
        text = shorten(self.separator.join(self.row(row)), 70)
        return DataError(f"{self.file.path}, line {self.lines[row]} ({text!r}): {cause}")

    def require(self, good: np.ndarray | list[bool], cause: str) -> None:
        """Refuse the first row that is not good."""
        if np.count_nonzero(good) < len(good):  # quicker than all() on a few rows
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
            self.require(~np.isinf(values), f"{what} has grouped digits. Save it without.")
        self.require(np.isfinite(values), f"{what} must be a number.")
        return values

    def _require_one_reading(self, cells: np.ndarray, what: str) -> None:
        """Refuse 1,500 where nothing in the file tells 1.5 from 1500."""
        distinct = set(cells)
        if not any(map(_GROUPED.fullmatch, distinct)):
            return
        columns = map(self.column, range(self.cells.shape[1]))
        numbers = list(filter(is_number, set().union(*columns)))
        commas = [cell for cell in numbers if "," in cell and "." not in cell]
        if all(map(_GROUPED.fullmatch, commas)) and (
            self.separator == ","
            or any("," not in cell or "." in cell for cell in distinct)
            or any(cell.isdigit() and len(cell) > 1 for cell in numbers)
        ):
            cause = "its comma may mark decimals or thousands. Save numbers without grouping."
            ungrouped = [not _GROUPED.fullmatch(cell) for cell in cells]
            self.require(ungrouped, f"{what} is ambiguous: {cause}")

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
        return np.inf  # which only grouping can cause
    if any(part >= 60 for part in parts[1:]):
        return np.nan
    total = sum(part * 60**power for power, part in enumerate(reversed(parts)))
    return -total if cell.startswith("-") else total


def split_table(file: File, separator: str, text: str | None = None, long: bool = False) -> Table:
    """Split a file at a known separator, where " " is any white space. Blank rows are left out.

    A `long` table, of millions of short cells, is split by pandas. Its columns may be Categoricals.
    """
    text = file.text if text is None else text
    split = _split_long if long else _split
    try:
        found = split(file, *_prepared(text, separator), csv.QUOTE_MINIMAL)
    except DataError:
        if separator in ",;":  # a database writes a quote as \"
            found = split(file, text.replace('\\"', '""'), separator, csv.QUOTE_MINIMAL)
        else:  # here a quote is often just text
            found = split(file, *_prepared(text, separator), csv.QUOTE_NONE)
    table = Table(file, separator, *found).where(found[1] > 0)
    while len(table) and not any(table.cells[:, 0]):  # a sheet may start further right
        table = replace(table, cells=table.cells[:, 1:], widths=table.widths - 1)
    return table


def split_line(line: str, separator: str) -> Row:
    """Split one line on its own, whatever its quotes."""
    line, separator = _prepared(line[:100_000], separator)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return _trimmed([cell.strip() for cell in cells])


def _prepared(text: str, separator: str) -> tuple[str, str]:
    """Return the text with a separator of one character."""
    if separator == "::":
        return text.replace("::", "\x1f"), "\x1f"
    return text.replace("\t", " ") if separator == " " else text, separator


def _rows(file: File, text: str, separator: str, quoting: Any) -> Iterator[tuple[int, Row]]:
    """Yield each row with its first line, and refuse quotes that do not enclose a cell."""
    dialect = {"delimiter": separator, "quoting": quoting, "skipinitialspace": True, "strict": True}
    reader, line = csv.reader(io.StringIO(text), **dialect), 1
    try:
        for row in reader:
            joined = reader.line_num > line and separator not in ",;"
            if joined and any("\n" in cell and separator in cell for cell in row):
                raise csv.Error("it joins rows")
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{file.path}, line {line}: a quote is not closed ({error}).") from error


def _split(file: File, text: str, separator: str, quoting: int) -> Cells:
    flat, lines, sizes, widths = [], [], [], []
    for line, row in _rows(file, text or "\n", separator, quoting):
        flat += row  # a list kept for each row would keep the garbage collector busy
        lines.append(line)
        sizes.append(len(row))
        widths.append(len(_trimmed(row)))
    width = max(1, *sizes)
    if width * len(lines) > 20 * len(text) + 10**7:
        raise DataError(f"{file.path} has a row of {width:,} cells, far more than the rest.")
    cells = np.fromiter(map(str.strip, flat), object, len(flat))
    if len(cells) < width * len(lines):  # short rows are filled up
        cells = np.insert(cells, np.repeat(np.cumsum(sizes), np.subtract(width, sizes)), "")
    return cells.reshape(-1, width), np.array(widths), np.array(lines)


def _split_long(file: File, text: str, separator: str, quoting: int) -> Cells:
    """Split as `_split` does, into bytes, which take a fraction of the time and room of texts."""
    import pandas as pd

    if any(space in text for space in _ODD_SPACES if space != separator):
        return _split(file, text, separator, quoting)
    # pandas forgives a stray quote, and with it loses rows, so all up to the last one is checked.
    quoted = text[: text.find("\n", text.rfind('"') + 1) + 1 or None]
    starts = [line for line, _ in _rows(file, quoted, separator, quoting)]
    names = range(1 + max(line.count(separator) for line in text[:100_000].split("\n")))
    dialect = {"sep": separator, "quoting": quoting, "skipinitialspace": True}
    verbatim = {"header": None, "na_filter": False, "skip_blank_lines": False}
    for size in (16, 64):
        with suppress(ValueError):  # a row with more cells than any at the start
            data = io.BytesIO(text.encode())
            frame = pd.read_csv(data, names=names, dtype=f"S{size}", **dialect, **verbatim)
            cells = np.asfortranarray(frame.to_numpy(f"S{size}"))
            if not cells.T.view("u1")[:, size - 1 :: size].any():  # so no cell was cut
                later = np.arange(len(cells) - len(starts)) + quoted.count("\n") + 1
                cells = np.strings.strip(cells) if " " in text else cells
                widths = ((cells != b"") * np.arange(1, len(names) + 1, dtype="i4")).max(axis=1)
                return cells, widths, np.r_[starts, later]
    return _split(file, text, separator, quoting)


def _categorical(cells: np.ndarray) -> np.ndarray:
    """Return bytes as a Categorical, which acts as an array of texts but holds each only once."""
    import pandas as pd

    words = np.ascontiguousarray(cells)[:, None].view("u8").T
    codes, _ = pd.factorize(words[0], size_hint=1)
    for word in filter(np.any, words[1:]):
        codes, _ = pd.factorize(codes * len(cells) + pd.factorize(word)[0])
    rows = np.empty(codes.max(initial=-1) + 1, int)
    rows[codes] = np.arange(len(cells))
    return pd.Categorical.from_codes(codes, pd.Index(map(bytes.decode, cells[rows]), object))


def _trimmed(cells: Row) -> Row:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
