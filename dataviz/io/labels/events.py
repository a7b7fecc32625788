"""Tables of events: Audacity label tracks, Raven and DCASE tables, and spreadsheets."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.io.labels.base import LabelFile, intervals
from dataviz.io.table import Row, Table, is_number, read_table

_ROW = "start, end (or a column named duration) and label"
# The spellings of each column, best first, without spaces, units and the word "time".
_NAMES = {
    "start": "start begin onset from tmin xmin tstart starts beginning t0 beg in",
    "end": "end stop offset to tmax xmax tend ends finish t1 out",
    "duration": "duration dur length delta len",
    "label": "label labels eventlabel annotation class classname species event eventtype text word "
    "phone speaker transcript transcription category calltype tag name description type value",
    "recording": "recording recordingid file filename fileid audio audiofile audiofilename "
    "beginfile beginpath path filepath wav uri clip utterance uttid soundfile",
    "tier": "tier",
    "low": "lowfreq low fmin minfreq lowfrequency freqlow minf",
    "high": "highfreq high fmax maxfreq highfrequency freqhigh maxf",
    "selection": "selection",
    "offset": "fileoffset",
}
_UNITS = {"s": "s|secs?|seconds?", "ms": "ms|msecs?|milliseconds?", "samples": "samples?"}
_UNITS |= {"": "k?hz|mins?|minutes?|hours?|h|frames?|us"}
_UNIT_WORD = re.compile(f"({'|'.join(_UNITS.values())}|time|in|mm|ss|hh)")
_MEASURES = re.compile(r"view|channel|.*(freq|power|entropy|amp|energy|date|clock).*|(begin|end).+")


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", cell).casefold())


def _key(cell: str) -> str:
    words = _words(cell)
    return "".join(words[:1] + [w for w in words[1:] if not _UNIT_WORD.fullmatch(w)]).replace(
        "time", ""
    )


def _columns(header: Row, rows: Sequence[Row] = ()) -> dict[str, int]:
    keys = [_key(cell) for cell in header]
    for place, key in enumerate(keys):  # a blank column gives way to another that has labels
        if (
            rows
            and key in _NAMES["label"].split()
            and not any(any(row[place:][:1]) for row in rows)
        ):
            keys[place] = ""
    places = {
        role: [keys.index(n) for n in names.split() if n in keys] for role, names in _NAMES.items()
    }
    return {role: found[0] for role, found in places.items() if found}


def is_header(row: Row) -> bool:
    """Whether a row names a start, and an end or a duration."""
    if any(map(is_number, row)) or len(row) < 2:
        return False
    found = _columns(row)
    return "start" in found and ("end" in found or "duration" in found)


def _times_at(row: Row) -> int | None:
    return next(
        (i for i in range(len(row) - 1) if is_number(row[i]) and is_number(row[i + 1])), None
    )


def fits(row: Row) -> bool:
    """Whether a row has two times side by side."""
    return _times_at(row) is not None and not row[0].startswith("#")


def read(path: Path, text: str | None = None) -> LabelFile:
    """Read a table by its header or, without one, by the place of its times."""
    table = read_table(path, fits, _ROW, is_header=is_header, text=text)
    return _by_header(table, table.header) if table.header else _by_place(table)


def _by_place(table: Table) -> LabelFile:
    """Read ``[recording [scene]] start end [label]``, with Audacity's frequency lines."""
    bands = table.where(lambda row: row[0] == "\\")
    table = table.where(lambda row: row[0] != "\\")
    first = next(filter(fits, table.rows), None)
    at = (first and _times_at(first)) or 0
    if first and len(first) > at + 3 and is_number(first[at + 2]):
        raise table.fail(
            table.rows.index(first),
            "more than two numbers could be the times. Add a header such as start,end,label, "
            "and quote any decimal commas.",
        )
    quiet = _quiet(table, 0, at) if at else []
    table = table.where(lambda row: len(row) > at)
    if at == 1 and all(len(row) == 3 for row in table.rows) and not _names_files(table):
        texts, recordings = table.column(0), None  # label, start, end
    else:
        joiner = {",": ", ", " ": " "}.get(table.separator)
        texts = [joiner.join(r[at + 2 :]) for r in table.rows] if joiner else table.column(at + 2)
        recordings = table.column(0) if at else None
    start, end = table.numbers(at, "the start"), table.numbers(at + 1, "the end")
    found = intervals(table, start, end, texts, recordings, hertz=_audacity_bands(table, bands))
    return LabelFile(table.path, dict.fromkeys(quiet, ()) | found)


def _names_files(table: Table) -> bool:
    return all(re.search(r"\.[A-Za-z]\w{1,3}$", cell) for cell in table.column(0))


def _quiet(table: Table, recording: int, start: int) -> list[str]:
    """Return the recordings that are listed with no event."""
    blank = table.where(lambda row: not any(row[start : start + 1]))
    return blank.column(recording)


def _audacity_bands(table: Table, bands: Table) -> np.ndarray | None:
    if not bands.rows:
        return None
    owners = np.searchsorted(table.lines, bands.lines) - 1
    bands.require(np.diff(owners, prepend=-1) > 0, "a frequency line must follow its label.")
    hertz = np.full((len(table.rows), 2), np.nan)
    hertz[owners] = _hertz(bands, 1, 2)
    return hertz


def _hertz(table: Table, low: int, high: int) -> np.ndarray:
    hertz = np.column_stack([table.numbers(i, "the frequency", missing=-1) for i in (low, high)])
    return np.where(hertz < 0, np.nan, hertz)


def _by_header(table: Table, header: Row) -> LabelFile:
    at = _columns(header, table.rows)
    table.require(
        [len(row) <= len(header) for row in table.rows] if table.separator in ",;" else [True],
        f"it has more cells than the {len(header)} of the header. Quote cells that hold "
        f"{table.separator!r}, and name every column.",
    )
    quiet = _quiet(table, at["recording"], at["start"]) if "recording" in at else []
    if quiet:
        times = [at[role] for role in ("start", "end", "duration") if role in at]
        table = table.where(lambda row: any(any(row[i : i + 1]) for i in times))
    if "selection" in at:  # Raven repeats a selection for each view
        last = {
            tuple(row[at["selection"] :][:1] + row[at["start"] :][:1]): row
            for row in sorted(table.rows, key=len)
        }
        kept = set(map(id, last.values()))
        table = table.where(lambda row: id(row) in kept)

    until = "end" if "end" in at else "duration"
    unit, other = (_unit(table, header[at[role]]) for role in ("start", until))
    if unit and other and unit != other:
        raise DataError(f"{table.path}: start is in {unit} but {until} in {other}. Use one unit.")
    start, end = table.numbers(at["start"], "the start"), table.numbers(at[until], f"the {until}")
    end = end if until == "end" else start + end
    if "offset" in at and "recording" in at:  # Raven's times run on across the files of a sequence
        offset = table.numbers(at["offset"], "the file offset")
        start, end = offset, offset + (end - start)
    hertz = _hertz(table, at["low"], at["high"]) if "low" in at and "high" in at else None
    if hertz is not None and "khz" in _words(header[at["low"]]):
        hertz *= 1000
    texts, notes = _texts(table, header, at)
    recordings = table.column(at["recording"]) if "recording" in at else None
    table.require([*map(bool, recordings or ())], "the recording is blank.")
    tier = table.column(at["tier"]) if "tier" in at else "labels"
    found = intervals(table, start, end, texts, recordings, tier=tier, hertz=hertz)
    return LabelFile(
        table.path, dict.fromkeys(quiet, ()) | found, unit or other or "s", notes=notes
    )


def _unit(table: Table, name: str) -> str | None:
    if {"ss", "mm", "hh"} & {*_words(name)}:  # as in mm:ss.ms
        return "s"
    for word in _words(name)[1:]:
        for unit, spellings in _UNITS.items():
            if re.fullmatch(spellings, word):
                if not unit and not any(":" in cell for row in table.rows[:5] for cell in row):
                    raise DataError(f"{table.path}: column {name!r} is in {word}. Use seconds.")
                return unit or None
    return None


def _texts(table: Table, header: Row, at: dict[str, int]) -> tuple[list[str], tuple[str, ...]]:
    """Return the label column, which may have any name if it is the only candidate."""
    if "label" in at:
        place = at["label"]
        if table.separator == " " and place == len(header) - 1:
            return [" ".join(row[place:]) for row in table.rows], ()
        return table.column(place), ()
    spare = [
        i
        for i, name in enumerate(header)
        if i not in at.values() and name and not _MEASURES.fullmatch(_key(name))
    ]
    worded = [i for i in spare if any(cell and not is_number(cell) for cell in table.column(i))]
    if len(worded) > 1:
        names = listing(repr(header[i]) for i in worded)
        raise DataError(f"{table.path}: any of {names} could hold the labels. Name one 'label'.")
    for place in worded or spare[-1:]:
        return table.column(place), (f"labels are taken from the column {header[place]!r}",)
    return [""] * len(table.rows), ()
