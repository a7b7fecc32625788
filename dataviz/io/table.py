"""The one loader of delimited text, as editors and spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.wording import shorten
from dataviz.io.files import read_text

Row = list[str]
RowTest = Callable[[Row], bool]

SEPARATORS = ("\t", ";", "::", ",", "|", " ")
_SAMPLE = 60  # rows that decide the separator
_NUMBER = re.compile(
    r"[-+−]?(\d+:){0,2}(\d+([.,]\d*)?|[.,]\d+|\d{1,3}([.,]\d{3})+([.,]\d+)?)([eE][-+]?\d+)?"
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
_SHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
_TABBED = re.compile(r'(?:^|\t)("(?:[^"]|"")*"(?=\t|$)|[^\t]*)')
_WORD = re.compile(r'"(?:[^"]|"")*"(?!\S)|\S+')


class Unrecognized(DataError):
    """No line of a file looks like the format that was tried."""

    has_numbers = False  # whether a line starts with one, as no transcript's does


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a clock time."""
    return _NUMBER.fullmatch(cell) is not None


@dataclass
class Table:
    """The rows of a file, each with its line number. Blank rows, titles and comments are gone."""

    path: Path
    separator: str
    header: Row | None
    lines: list[int]
    rows: list[Row]
    titled: bool = False  # whether lines above the rows were passed over

    def fail(self, row: int, cause: str) -> DataError:
        """Return an error that gives the file, the line and its text."""
        text = shorten(self.separator.join(self.rows[row]), 70)
        return DataError(f"{self.path}, line {self.lines[row]} ({text!r}): {cause}")

    def require(self, good: np.ndarray | list[bool], cause: str) -> None:
        """Refuse the first row that is not good."""
        if not np.all(good):
            raise self.fail(int(np.argmin(good)), cause)

    def require_rows(self) -> None:
        """Refuse a table with no rows."""
        if not self.rows:
            raise DataError(f"{self.path} has no rows of data.")

    def where(self, keep: RowTest) -> "Table":
        """Return the table of the rows that pass a test."""
        flags = list(map(keep, self.rows))
        lines, rows = (list(itertools.compress(x, flags)) for x in (self.lines, self.rows))
        return Table(self.path, self.separator, self.header, lines, rows)  # type: ignore[arg-type]

    def column(self, place: int) -> list[str]:
        """Return a column; a short row gives an empty cell."""
        return [row[place] if place < len(row) else "" for row in self.rows]

    def numbers(self, place: int, what: str, missing: float | None = None) -> np.ndarray:
        """Return a column as finite numbers. Decimal commas and ``mm:ss.s`` are understood."""
        cells = self.column(place)
        if missing is not None:
            cells = [cell or str(missing) for cell in cells]
        try:
            values = np.array(cells, float)
        except ValueError:
            self._require_one_reading(place, cells, what)
            values = np.array([_spelled(cell) for cell in cells])
        self.require(np.isfinite(values), f"{what} (column {place + 1}) must be a number.")
        return values

    def _require_one_reading(self, place: int, cells: list[str], what: str) -> None:
        """Refuse 1,500 where nothing in the file tells 1.5 from 1500."""
        grouped = [_GROUPED.fullmatch(cell) is not None for cell in cells]
        if not any(grouped):
            return
        numbers = [cell for row in self.rows for cell in row if is_number(cell)]
        commas = [cell for cell in numbers if "," in cell and "." not in cell]
        if all(_GROUPED.fullmatch(cell) for cell in commas) and (
            self.separator == ","
            or any("," not in cell or "." in cell for cell in cells)
            or any(cell.isdigit() and len(cell) > 1 for cell in numbers)
        ):
            cause = "its comma may mark decimals or thousands. Save numbers without grouping."
            self.require(
                np.logical_not(grouped), f"{what} (column {place + 1}) is ambiguous: {cause}"
            )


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


def read_table(
    path: Path,
    fits: RowTest,
    expected: str,
    *,
    is_header: RowTest = lambda row: False,
    comment: str = "#",
    text: str | None = None,
    separators: Sequence[str] = SEPARATORS,
) -> Table:
    """Read rows with the separator under which most of them fit the format.

    `expected` describes a row, for the error when none fits.
    """
    lines = (read_text(path) if text is None else text).split("\n")
    separator = _separator(_sample(lines), lambda row: fits(row) or is_header(row), separators)[0]
    table = Table(path, separator, None, [], [])
    for line, row in _rows(path, lines, separator):
        remark = lines[line - 1].lstrip().startswith(comment) and not _SHEET_ERROR.fullmatch(row[0])
        in_step = (
            separator != " "
            and table.rows
            and len(row) == len(table.rows[-1]) > 2
            and " " not in row[0]
        )
        if not remark or in_step or fits(row) or is_header(row):
            table.lines.append(line)
            table.rows.append(row)
    start = next((i for i, row in enumerate(table.rows) if fits(row) or is_header(row)), None)
    if start is None and table.rows:
        error = Unrecognized(str(table.fail(0, f"expected {expected}.")))
        error.has_numbers = any(re.match(r"\W*\d+[.,]\d", row[0]) for row in table.rows)
        raise error
    _drop_preamble(table, start or 0, is_header, expected)
    if table.rows and table.rows[-1][0].casefold().rstrip(":") in (
        "total",
        "totals",
        "sum",
        "grand total",
    ):
        raise table.fail(-1, "this looks like a spreadsheet's total, not data. Delete the row.")
    return table


def first_lines(path: Path) -> list[str]:
    """Return the lines that tell what kind of table a file holds."""
    return _sample(read_text(path).split("\n", 10 * _SAMPLE)[: 10 * _SAMPLE])


def rows_pass(lines: list[str], test: RowTest, at_least: float = 0) -> bool:
    """Whether any of the lines, or that share of them, pass a test under some separator."""
    return _separator(lines, test, SEPARATORS)[1] >= max(at_least * len(lines), 1)


def _sample(lines: list[str]) -> list[str]:
    return list(itertools.islice((line for line in lines if line.strip(" \t,;")), _SAMPLE))


def _separator(sample: list[str], test: RowTest, separators: Sequence[str]) -> tuple[str, int]:
    """Return the first separator under which most rows pass a test, and how many do."""
    scores = {}
    for separator in separators:
        rows = (_cells(line, separator) for line in sample)
        passing = [row for row in rows if row and test(row)]
        scores[separator] = len(passing), sum(len(row) > 1 for row in passing)
        if scores[separator][1] == len(sample):
            break
    best = max(scores, key=scores.__getitem__)
    return best, scores[best][0]


def _drop_preamble(table: Table, start: int, is_header: RowTest, expected: str) -> None:
    """Take titles and the header off the top, but never a damaged first row."""
    rows = table.rows
    named = next((i for i, row in enumerate(rows[: start + 10]) if is_header(row)), None)
    if named is not None and not any(len(row) >= len(rows[named]) for row in rows[start:named]):
        table.header, start = rows[named], named + 1
    else:
        for i, row in enumerate(rows[:start]):
            spaced = table.separator == " "  # then a title falls into many cells
            wide = len(row) >= len(rows[start]) - spaced
            numbers = sum(map(is_number, row))
            if (is_number(row[0]) and len(row) > 1) or (wide and numbers > spaced):
                raise table.fail(i, f"expected {expected}.")
            if wide and not spaced and i == start - 1:
                raise table.fail(i, f"these column names are not known. Expected {expected}.")
    del table.rows[:start], table.lines[:start]
    table.titled = start > 0
    if table.header is not None:  # files joined end to end repeat it
        kept = table.where(lambda row: row != table.header)
        table.rows, table.lines = kept.rows, kept.lines


def _rows(path: Path, lines: list[str], separator: str) -> Iterator[tuple[int, Row]]:
    rows = [(line, row) for line, row in _split(path, lines, separator) if row]
    margin = min((next(i for i, cell in enumerate(row) if cell) for _, row in rows), default=0)
    return ((line, row[margin:]) for line, row in rows) if margin else iter(rows)


def _split(path: Path, lines: list[str], separator: str) -> Iterator[tuple[int, Row]]:
    if separator not in ",;":  # a quote in such a file is most often just text
        yield from enumerate((_cells(line, separator) for line in lines), 1)
        return
    reader, line = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, **_CSV), 1
    try:
        for row in reader:
            if any(cell.count("\n") > 1 and cell.count(separator) > 3 for cell in row):
                raise csv.Error("it would swallow the rows below")
            yield line, _trimmed(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: a quote is not closed ({error}).") from error


_CSV: dict = {"skipinitialspace": True, "strict": True}


def _cells(line: str, separator: str) -> Row:
    if '"' not in line:
        return line.split() if separator == " " else _trimmed(line.split(separator))
    if separator in ",;":
        return _trimmed(
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
        )
    pattern = {" ": _WORD, "\t": _TABBED}.get(separator)
    cells = _trimmed(pattern.findall(line) if pattern else line.split(separator))
    return _trimmed([_unquoted(cell) for cell in cells])


def _unquoted(cell: str) -> str:
    inner = cell[1:-1]
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if quoted else cell


def _trimmed(cells: Row) -> Row:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
