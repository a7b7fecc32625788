"""Tables as editors and spreadsheets save them: the separator, the header, and each column's role."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from dataviz.core.errors import DataError, one_of
from dataviz.core.wording import listing, shorten
from dataviz.io.files import Columns, File, Unrecognized
from dataviz.io.table import Row, Table, is_number, split_line, split_table

_SAMPLE = 60  # lines that decide the separator
_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|gesamt|average|mean", re.IGNORECASE)
UNITS = {"s": "s|secs?|seconds?", "ms": "ms|msecs?|milliseconds?", "samples": "samples?"}
OTHER_UNITS = "k?hz|mins?|minutes?|hours?|h|frames?|us"
_FILLER = re.compile("|".join([*UNITS.values(), OTHER_UNITS, "time|in|mm|ss|hh"]))


@lru_cache(1000)
def words(name: str) -> list[str]:
    """Split a name at punctuation and at the humps of camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())


@lru_cache(1000)
def column_key(name: str) -> str:
    """Return a column's name without case, spaces, units and the word "time"."""
    first, *rest = words(name) or [""]
    key = first + "".join(word for word in rest if not _FILLER.fullmatch(word))
    return re.sub("^time|time$", "", key)


@lru_cache(1000)  # the files of a folder share their header
def _named(header: tuple[str, ...], patterns: tuple[str, ...]) -> tuple[int, ...]:
    for pattern in patterns:
        places = [i for i, name in enumerate(header) if re.fullmatch(pattern, column_key(name))]
        if places:
            return tuple(places)
    return ()


@dataclass(frozen=True)
class Schema:
    """What one kind of table holds.

    Attributes
    ----------
    row : str
        A row in words, for messages.
    fits : callable
        Whether a row without a header could be data.
    names : dict
        For each role, patterns of its column's key, best first.
    required : tuple of tuple of str
        A header names one role out of each of these.
    """

    row: str
    fits: Callable[[Row], bool]
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    required: tuple[tuple[str, ...], ...] = ()
    separators: tuple[str, ...] = ("\t", ";", "::", ",", "|", " ")
    comment: str = "#"
    long: bool = False  # whether files often have millions of short rows

    def named(self, header: Row, role: str) -> tuple[int, ...]:
        """Return the columns that fit the best of a role's patterns."""
        return _named(tuple(header), self.names[role])

    def is_header(self, row: Row, given: Columns | None = None) -> bool:
        """Whether a row names the columns: those that the user gave, or else the usual ones."""
        names = given and {x.strip().casefold() for x in given.values() if isinstance(x, str)}
        if names:
            return names <= {cell.casefold() for cell in row}
        if not self.required or any(map(is_number, row)) or any(len(cell) > 60 for cell in row):
            return False
        return all(any(self.named(row, role) for role in roles) for roles in self.required)

    def survey(self, file: File) -> tuple[str, bool, float]:
        """Return the separator, whether there is a header, and the share of first rows that fit."""
        lines = file.text[:200_000].split("\n", 10 * _SAMPLE)[: 10 * _SAMPLE]
        sample = [line for line in lines if line.strip(" \t,;")][:_SAMPLE]
        scores = {}
        whole = "".join(sample).replace("\t", "\t ")
        for separator in [each for each in self.separators if each in whole] or ["\t"]:
            rows = [row for line in sample if (row := split_line(line, separator))]
            headed = any(len(row) > 1 and self.is_header(row, file.columns) for row in rows[:10])
            fitting = [len(row) > 1 for row in rows if self.fits(row)]
            scores[separator] = headed, len(fitting), sum(fitting)
            if headed or sum(fitting) >= len(sample) / (2 if separator == "\t" else 1):
                return separator, headed, len(fitting) / max(len(sample), 1)
        best = max(scores, key=scores.__getitem__)
        return best, False, scores[best][1] / max(len(sample), 1)

    def test(self, file: File) -> bool:
        """Whether a file has this table's header, or half of its first rows fit."""
        _, headed, share = self.survey(file)
        return headed or share >= 0.5

    def read(self, file: File) -> Table:
        """Read the rows, without comments, the title and the header."""
        schema = self._with_given(file.columns) if file.columns else self
        table = split_table(file, schema.survey(file)[0], long=self.long)
        table = schema._below_header(schema._uncommented(table))
        for row in range(len(table))[-3:]:
            first = table.row(row)[0]
            if _TOTAL.fullmatch(first.rstrip(": ")) and (table.column(0) == first).sum() == 1:
                raise table.fail(row, "this looks like a spreadsheet's total. Delete the row.")
        return table

    def _with_given(self, given: Columns) -> Schema:
        """Let the rows fit that have the columns which the user gave by number."""
        if not isinstance(given, Mapping):
            raise DataError(f"columns= must be a dict, such as {{'label': 2}}, not {given!r}.")
        for role, column in given.items():
            one_of("Each key of columns=", role, [*self.names, "split"])
            if not (isinstance(column, str | None) or (isinstance(column, int) and column >= 0)):
                raise DataError(f"columns= takes names, or numbers from 0, not {column!r}.")
        place = given.get("start", given.get("rating"))
        if isinstance(place, int):
            return replace(self, fits=lambda row: is_number("".join(row[place : place + 1])))
        return self

    def _uncommented(self, table: Table) -> Table:
        if not self.comment or self.comment not in table.file.text:
            return table
        keep = np.array([not cell.startswith(self.comment) for cell in table.column(0)], bool)
        for i in np.flatnonzero(~keep).tolist():
            row = table.row(i)
            prose = len(row) == 1 or table.separator == " " or row[0][1:2] in ("", " ", "#")
            keep[i] = not prose or self.is_header(row)
        return table.where(keep)

    def _below_header(self, table: Table) -> Table:
        """Take the title and the header off the top, but never a damaged first row."""
        top, given = range(min(len(table), _SAMPLE)), table.file.columns
        header = next((i for i in top[:10] if self.is_header(table.row(i), given)), None)
        named = header is not None
        start = header if named else next((i for i in top if self.fits(table.row(i))), None)
        if start is None and top:
            error = table.fail(0, f"expected {self.row}.")
            has_numbers = any(is_number(table.row(i)[0]) for i in top[1:])
            raise error if has_numbers else Unrecognized(str(error))
        spaced = table.separator == " "  # then a title falls into many cells
        for i, row in enumerate(map(table.row, top[:start])):
            wide, numbers = len(row) >= table.widths[start] - spaced, sum(map(is_number, row))
            damaged = (is_number(row[0]) and len(row) > 1) or (wide and numbers > spaced)
            if damaged and (not named or (wide and self.fits(row))):
                raise table.fail(i, f"expected {self.row}.")
            if wide and not named and not spaced and i + 1 == start:
                header = i
        if header is None:
            return table.where(slice(start, None)) if start else table
        # Files that were joined end to end repeat the header.
        below = replace(table.where(slice(header + 1, None)), header=table.row(header))
        same = np.flatnonzero(below.cells[:, 0] == table.cells[header, 0]).tolist()
        again = [row for row in same if below.row(row) == below.header]
        return below.where(np.delete(np.arange(len(below)), again)) if again else below

    def columns(self, table: Table, usual: Mapping[str, int] | None = None) -> dict[str, int]:
        """Return each role's column: as the user gave it, as the header names it, or as is usual."""
        given, header = table.file.columns or {}, table.header or []
        found = {role: _given(table, name) for role, name in given.items() if name is not None}
        if "split" not in given:
            _require_one_split(table)
        spare = ["" if place in found.values() else name for place, name in enumerate(header)]
        for role in (role for role in self.names if header and role not in given):
            places = _candidates(table, self, spare, role)
            if len(places) > 1:
                raise which_column(table, role, places)
            if places:
                found[role], spare[places[0]] = places[0], ""
        if not header and not found:
            found = {role: place for role, place in (usual or {}).items() if role not in given}
        for roles in self.required:
            if found.keys().isdisjoint(roles) and given.keys().isdisjoint({"label"} & {*roles}):
                raise which_column(table, roles[0])
        if header and table.separator in ",;":
            cause = f"it has more cells than the header. Quote cells that hold {table.separator!r}."
            table.require(table.widths <= len(header), cause)
        return found


def _require_one_split(table: Table) -> None:
    for place, name in enumerate(table.header or []):
        if re.fullmatch("(data)?(split|set)|subset|partition|usage|fold|mode", column_key(name)):
            values = sorted(set(table.column(place)))
            if len(values) > 1 and any(re.match("(?i)train|val|dev|test|eval", x) for x in values):
                raise DataError(
                    f"{table.file.path} holds the splits {listing(values)} in its column {name!r}. "
                    "Save each in a file of its name, or join them with columns={'split': None}."
                )


def _given(table: Table, column: str | int) -> int:
    names = [name.casefold() for name in table.header or []]
    if isinstance(column, str) and column.strip().casefold() in names:
        return names.index(column.strip().casefold())
    if isinstance(column, int) and (column < table.cells.shape[1] or not len(table)):
        return column
    raise DataError(f"{table.file.path} has no column {column!r}. It has {_offer(table)}.")


def _candidates(table: Table, schema: Schema, header: Row, role: str) -> list[int]:
    """Return the columns that are named for a role, and differ. A blank one gives way."""
    if not (named := schema.named(header, role)):
        return []
    filled = [name if any(table.cells[:, i]) else "" for i, name in enumerate(header)]
    first, *others = schema.named(filled, role) or named
    return [first, *(i for i in others if (table.cells[:, i] != table.cells[:, first]).any())]


def _offer(table: Table, places: list[int] | None = None) -> str:
    cells = table.header or table.row(0)
    places = places or list(range(len(cells)))
    if table.header:
        return listing((repr(cells[i]) for i in places), 20)
    return listing((f"{i} ({shorten(table.column(i)[0], 20)!r})" for i in places), 20)


def which_column(table: Table, role: str, places: list[int] | None = None) -> DataError:
    """Return the question of which column has a role."""
    return DataError(
        f"{table.file.path}: it is not clear which column holds the {role}. Say so with "
        f"columns={{{role!r}: ...}}, and one of {_offer(table, places)}."
    )
