"""The rows of a table, of JSON or of JSON Lines, and the roles of their columns."""

import ast
import gzip
import json
import re
from contextlib import suppress
from itertools import compress, count
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.classes import whole_number
from dataviz.core.errors import DataError, one_of
from dataviz.core.wording import listing
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import MAX_WHOLE, Columns, File, reading, require_small
from dataviz.io.labels.base import UNITS as FACTORS
from dataviz.io.manifests.manifest import TIMES, Manifest, objects
from dataviz.io.schema import UNITS, Schema, words
from dataviz.io.splits import kind_of_split
from dataviz.io.table import Table, is_number

Cells = dict[str, np.ndarray]  # by the name of their column
JSON = re.compile(r"(?i)\.(jsonl?|ndjson)(\.gz)?$")
_SOUND = re.compile(rf"(?i).\.({'|'.join(x[1:] for x in SUFFIXES)}|m4a|aac|wma|webm|mp4|npy)$")
_LISTS = frozenset([list, tuple, set, np.ndarray])
_SIDES = {"A": 0, "B": 1}
_NEXT = re.compile(r"[^\s,:]")


def is_sound(value: object) -> bool:
    """Whether a value is named like a file of sound or features."""
    return isinstance(value, str | Path) and _SOUND.search(str(value)) is not None


SCHEMA = Schema(
    "the path of a sound file",
    lambda row: any(map(is_sound, row)),
    {
        "path": (
            "(audio|wav|sound|slice|clip|relative)?(file|path|filepath|filename)|audio|wav|fname",
        ),
        "name": ("id|utt(erance)?(id)?|(segment|clip|cut)id", "name|key"),
        "start": ("start|begin|onset", "offset"),
        "end": ("end|stop", "offset"),
        "duration": ("duration|dur",),
        "text": ("text|sentence|trans(cript(ion)?)?|wrd|words", "(normalized|raw)text|caption"),
        "label": ("(label|class|category|target)(name|id)?|labels", "(scene|event)label|keyword"),
        "speaker": ("(speaker|spk|spkr)(id|name)?|clientid",),
        "channel": ("channel(id|index|selector)?",),
        "recording_id": ("recordingid|fsid|srcfile",),
        "split": ("(data)?(split|set)|subset|partition",),
    },
    required=(("path",),),
    separators=("\t", ";", ",", "|"),
    comment="",
)


def read_table(file: File) -> tuple[Cells, Table]:
    """Return a table's columns. Those with no name get their number."""
    table = SCHEMA.read(file)
    names = table.header or [""] * int(table.widths.max(initial=0))
    cause = f"it has more cells than the header. Quote cells that hold {table.separator!r}."
    table.require(table.widths <= len(names), cause)
    cells = {}
    for place, name in enumerate(names):
        cells[name if name and name not in cells else f"{name}{place}"] = table.column(place)
    return cells, table


def read_json(file: File) -> tuple[list[dict], list[int]]:
    """Return the objects of JSON Lines, of a list or of an object by id, and the line of each."""
    if file.suffix == ".gz":
        with (
            reading(file.path, "a manifest"),
            gzip.open(file.path, "rt", encoding="utf-8-sig") as z,
        ):
            text = z.read(MAX_WHOLE + 1)
        require_small(file.path, len(text))
    else:
        text = file.text
    try:
        records, lines = _of_document(text) or _of_lines(text)
    except json.JSONDecodeError as error:
        raise DataError(f"{file}, line {error.lineno}: it is not valid: {error.msg}.") from error
    except RecursionError as error:
        raise DataError(f"{file} is nested too deeply to be a manifest.") from error
    if set(map(type, records)) - {dict}:
        line = next(n for n, x in zip(lines, records, strict=True) if not isinstance(x, dict))
        raise DataError(
            f"{file}, line {line}: it is not valid: expected an object for a recording."
        )
    return records, lines


def _of_document(text: str) -> tuple[list[Any], list[int]] | None:
    """Walk a list or an object by id, since `json.loads` would lose the lines and a repeated id."""
    decode = json.JSONDecoder().raw_decode
    at = _skip(text, 0)
    whole, stop = decode(text, at) if at < len(text) else (None, at)
    by_id = isinstance(whole, dict) and all(isinstance(x, dict) for x in whole.values())
    if not (by_id or isinstance(whole, list)) or text[stop:].strip():
        return None
    records, lines, line, counted = [], [], 1, 0
    at = _skip(text, at + 1)
    while at < stop - 1:
        line += text.count("\n", counted, at)
        counted = at
        record, end = decode(text, at)
        if by_id:
            fields, end = decode(text, _skip(text, end))
            record = {**fields, "id": record}
        records.append(record)
        lines.append(line)
        at = _skip(text, end)
    return records, lines


def _skip(text: str, at: int) -> int:
    return match.start() if (match := _NEXT.search(text, at)) else len(text)


def _of_lines(text: str) -> tuple[list[Any], list[int]]:
    """Parse all lines in one call, which takes half the time. If that fails, find the line at fault."""
    texts = text.split("\n")
    lines = list(compress(count(1), map(str.strip, texts)))
    with suppress(json.JSONDecodeError):
        records = json.loads(f"[{','.join(filter(str.strip, texts))}]")
        if len(records) == len(lines):
            return records, lines
    try:
        return [json.loads(texts[line - 1]) for line in lines], lines
    except json.JSONDecodeError as error:
        error.lineno = texts.index(error.doc) + 1
        raise


def with_roles(
    cells: Cells,
    place: str,
    lines: Any,
    given: Columns | None,
    unit: str | None,
    separator: str = "",
) -> Manifest:
    """Give columns their roles, as the user says or by their usual names.

    `place` is such as ``"train.csv, line"``.
    """
    cells = _flattened(cells)
    names, number = _role_names(cells, given or {}, place.rpartition(",")[0])
    manifest = Manifest({"line": np.asarray(lines), "place": objects([place] * len(lines))})
    for role in names.keys() - {*TIMES, "recording_id"}:
        manifest.roles[role] = _texts(cells[names[role]])
    if "channel" in names:
        _number_channels(manifest)
    for role in names.keys() & {*TIMES}:
        manifest.roles[role] = _numbers(manifest, cells[names[role]], names[role], separator)
    _to_seconds(manifest, names, unit)
    if number is not None:
        manifest.roles["number"] = _texts(cells[number])
    source = names.pop("recording_id", None)
    manifest.others = {
        name: _typed(x, separator) for name, x in cells.items() if name not in names.values()
    }
    if source is not None:
        manifest.others["recording_id"] = _texts(cells[source])
    for role in (role for role in ("label", "text", "speaker") if role in names):
        _unpack_lists(manifest, role, cells[names[role]])
    return manifest


def _unpack_lists(manifest: Manifest, role: str, column: np.ndarray) -> None:
    """Take a list of one for its value. Only of speakers can a row have several."""
    if role == "label":
        column = objects(map(_spelled_list, column))
    if _LISTS.isdisjoint(map(type, column)):
        return
    several = {}
    for row, cell in enumerate(column):
        if type(cell) in _LISTS:
            values = tuple(dict.fromkeys(filter(None, _texts(objects(cell)))))
            manifest[role][row] = values[0] if len(values) == 1 else None
            if len(values) > 1:
                several[row] = values
    if role != "speaker":
        mend = f"Keep one, or leave the column out with columns={{{role!r}: None}}."
        manifest.refuse(
            several, lambda x: f"it has several {role}s ({listing(several[x])}). {mend}"
        )
    elif several:
        manifest.others["speakers"] = objects(map(several.get, range(len(manifest))))


def _spelled_list(cell: object) -> object:
    """Return the list that a cell spells, as pandas saves one, or else the cell."""
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError, TypeError, SyntaxError, MemoryError):
            return ast.literal_eval(cell)
    return cell


def _channel(text: str | None) -> int | None:
    """Return the channel that a number from 0, or a side of a call, stands for."""
    number = whole_number(text or "")
    return _SIDES.get((text or "").upper()) if number is None or number < 0 else number


def _number_channels(manifest: Manifest) -> None:
    written = manifest["channel"]
    numbers = {text: _channel(text) for text in set(written)}
    manifest.roles["channel"] = objects(map(numbers.get, written))
    odd = np.flatnonzero([text is not None and numbers[text] is None for text in written])
    mend = "Give a number from 0, A or B, or leave the column out with columns={'channel': None}."
    manifest.refuse(odd, lambda row: f"its channel is {written[row]!r}. {mend}")


def _flattened(cells: Cells) -> Cells:
    """Spread a column such as ``"wav": {"file": ..., "start": ...}`` over several."""
    names = list(cells)
    for name in (names[i] for i in SCHEMA.named(names, "path")):
        if all(isinstance(value, dict) for value in cells[name]):
            inner = {key: objects(x.get(key) for x in cells[name]) for key in cells[name][0]}
            cells = cells | {name: inner.pop("file", inner.get("path", cells[name]))} | inner
    return cells


def _role_names(cells: Cells, given: Columns, source: str) -> tuple[dict[str, str], str | None]:
    """Return the column of each role, and the one that numbers the labels if there is one."""
    found, number = {}, None
    folded = {name.strip().casefold(): name for name in cells}
    for role, column in given.items():
        one_of("Each key of columns=", role, SCHEMA.names)
        if isinstance(column, int) and 0 <= column < len(cells):
            found[role] = list(cells)[column]
        elif str(column).strip().casefold() in folded:
            found[role] = folded[str(column).strip().casefold()]
        elif column is not None:
            raise DataError(f"{source} has no column {column!r}. It has {listing(cells, 20)}.")
    for role in (role for role in SCHEMA.names if role not in given):
        spare = [name for name in cells if name not in found.values()]
        names = _candidates(cells, spare, role, found)
        if role == "label" and len(names) == 2:
            names.sort(key=lambda name: is_number(str(cells[name][0])))
            if _numbers_of(cells[names[1]], cells[names[0]]):
                number = names.pop()
        if len(names) > 1 or (role == "path" and not names):
            raise DataError(
                f"{source}: it is not clear which column holds the {role}. Say so with "
                f"columns={{{role!r}: ...}}, and one of {listing(map(repr, names or cells), 20)}."
            )
        if names:
            found[role] = names[0]
    return found, number


def _candidates(cells: Cells, spare: list[str], role: str, found: dict[str, str]) -> list[str]:
    """Return the columns that could fill a role, and differ."""
    names = [spare[i] for i in SCHEMA.named(spare, role)]
    if role == "path":
        sounds = [name for name in spare if any(map(is_sound, cells[name][:10]))]
        names = [name for name in names if name in sounds] or sounds or names
    elif role in ("start", "end") and "slice" in words(found.get("path", "")):
        return []  # UrbanSound8K's are places in the recording that the slice was cut from
    elif role == "label" and "text" in found:  # a transcript is no class
        names = [
            name for name in names if (_texts(cells[name]) != _texts(cells[found["text"]])).any()
        ]
    elif role == "split":
        names = [x for x in names if any(kind_of_split(y or "") for y in set(_texts(cells[x])))]
    elif role == "channel":  # and not one of radio, say
        names = [x for x in names if any(_channel(y) is not None for y in set(_texts(cells[x])))]
    if len(names) < 2:
        return names
    texts = {name: _texts(cells[name]) for name in names}
    first, *others = [name for name in names if any(texts[name])] or names
    return [first, *(name for name in others if (texts[name] != texts[first]).any())]


def _numbers_of(numbers: np.ndarray, names: np.ndarray) -> bool:
    """Whether one column gives a whole number to each name in another."""
    pairs = dict(distinct := set(zip(_texts(numbers), _texts(names), strict=True)))
    one_to_one = len(distinct) == len(pairs) == len(set(pairs.values()))
    return one_to_one and all((x or "0").isdecimal() for x in pairs)


def _texts(column: np.ndarray) -> np.ndarray:
    """Return values as text, and blanks as None."""
    if set(map(type, column)) != {str}:
        column = objects(map(_text, column))
    column = objects(map(str.strip, column))
    return np.where(column.astype(bool), column, None)  # type: ignore[call-overload]


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value)


def _numbers(manifest: Manifest, column: np.ndarray, name: str, separator: str) -> np.ndarray:
    """Return numbers as a spreadsheet may spell them, and blanks as NaN."""
    with suppress(ValueError, TypeError, OverflowError):
        return column.astype(float)
    texts = objects(map(_text, column))
    source: Any = manifest["place"][0].rpartition(",")[0]
    table = Table(File(source), separator, texts[:, None], np.ones(len(texts)), manifest["line"])
    blank = np.isin(texts, ["", "null", "None", "NA", "nan", "NaN"])
    values = np.full(len(texts), np.nan)
    try:
        values[~blank] = table.where(~blank).numbers(0, repr(name))
    except DataError as error:
        raise DataError(str(error).replace(" (column 1)", "")) from error
    return values


def _to_seconds(manifest: Manifest, names: dict[str, str], unit: str | None) -> None:
    """Convert times by the unit in their column's name, or by ``unit=``. Samples wait for their file."""
    times = np.r_[manifest["start"], manifest["end"]]
    is_speechbrain = [names.get(x, "").lower() for x in ("path", "end")] == ["wav", "stop"]
    if unit is None and is_speechbrain and not (times % 1 > 0).any():
        unit = "samples"
        manifest["end"][manifest["end"] == manifest["start"]] = np.nan  # to the file's end
    for role in names.keys() & {*TIMES}:
        last = words(names[role])[-1:] or [""]
        named = [each for each, pattern in UNITS.items() if re.fullmatch(pattern, last[0])]
        usual = "s" if role == "duration" and "end" in names else unit or "s"
        if factor := FACTORS[named[0] if named else usual]:
            manifest.roles[role] = manifest[role] / factor
        else:
            manifest[f"{role} in samples"][:] = True


def _typed(column: np.ndarray, separator: str) -> np.ndarray:
    """Return a column of text as numbers, if it spells them and no leading zero would be lost."""
    if len(column) and isinstance(column[0], str):
        with suppress(ValueError, TypeError):
            spelled = column
            if separator == ";" and is_number(column[0]):  # where commas are decimal marks
                spelled = objects(cell.replace(",", ".") for cell in column)
            numbers = np.where(column == "", "nan", spelled).astype(float)
            if not any(re.match(r"0\d|.*_|\d{16}", str(cell)) for cell in set(column)):
                return (numbers if (numbers % 1).any() else numbers.astype(int)).astype(object)
    return column
