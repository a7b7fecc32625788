"""Tables of events: Audacity label tracks, Raven and DCASE tables, and spreadsheets."""

import re

import numpy as np

from dataviz.core.errors import DataError, assumed
from dataviz.core.labels import UNNAMED
from dataviz.io.files import File, Unrecognized
from dataviz.io.labels.base import LabelFile, intervals
from dataviz.io.schema import OTHER_UNITS, UNITS, Schema, column_key, which_column, words
from dataviz.io.table import Row, Table, is_number

SUFFIXES = ".txt .csv .tsv .ann .seg .label .labels"
_NAMES = {
    "start": ("start", "begin|onset|from|[tx]min|tstart|starts|beginning|t0|beg|in"),
    "end": ("end", "stop|offset|to|[tx]max|tend|ends|finish|t1|out"),
    "duration": ("duration|dur", "length|delta|len"),
    "label": (
        "(event)?labels?",
        "annotation|class(name)?|commonname",
        "species|event(type)?|text|word|phone|speaker|transcript(ion)?|category|calltype|tag|name",
        "description|type|value",
    ),
    "recording": (
        "beginfile",
        "(begin|audio|sound|wav)?(file|path|filepath|filename)(id)?",
        "(recording|audio|wav|clip|utt|utterance|video)(id|name)?|uri|ytid|segmentid",
    ),
    "tier": ("tier",),
    "channel": ("channel",),
    "low": ("lowfreq(uency)?|low|fmin|minf(req)?|freqlow",),
    "high": ("highfreq(uency)?|high|fmax|maxf(req)?|freqhigh",),
    "selection": ("selection",),
    "offset": ("fileoffset",),
}
# Columns that describe an event, and so name no recording.
_MEASURES = re.compile(
    r"view|index|.*(freq|power|entropy|amp|energy|date|clock|confidence|score|prob).*|(begin|end).+"
)
_NOTES = "(comment|note|remark)s?|annotator|scene(label)?|scientific.*|species.*"
_REMARKS = re.compile("|".join([*_NAMES["label"], _NOTES]))
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,3}")


def _times_at(row: Row) -> int | None:
    """Return where the times are in ``[recording [scene]] start end [label]``."""
    places = range(min(len(row) - 1, 3))
    return next((at for at in places if is_number(row[at]) and is_number(row[at + 1])), None)


SCHEMA = Schema(
    "start, end (or a column named duration) and label",
    lambda row: _times_at(row) is not None,
    _NAMES,
    (("start",), ("end", "duration")),
)


def read(file: File) -> LabelFile:
    """Audacity, Raven, DCASE and spreadsheets.

    A header names start, end or duration, and maybe label, recording, tier and channel, with their
    units. Without one: `[recording [scene]] start end [label]`.
    """
    whole = SCHEMA.read(file)
    table = whole.where(whole.column(0) != "\\")  # Audacity's frequencies, under their label
    has_bands = len(table) < len(whole)
    if not len(table) and not table.header:
        return LabelFile(file, {})
    placed = {"start", "end", "duration"} & {*(file.columns or ())}
    at = SCHEMA.columns(table, None if table.header or placed else _by_place(table))
    doubt = _by_elimination(table, at) if table.header else None

    listed = []
    if "recording" in at:
        listed = table.column(at["recording"]).tolist()
        table.require(list(map(bool, listed)), "the recording is blank.")
        times = [table.column(at[role]) for role in ("start", "end", "duration") if role in at]
        table = table.where(np.array(times, bool).any(axis=0))  # the rest have no event
    if "selection" in at:  # Raven repeats a selection for each view; the fullest row counts
        keys = list(zip(table.column(at["selection"]), table.column(at["start"]), strict=True))
        fullest = {keys[row]: row for row in np.argsort(table.widths, kind="stable")}
        table = table.where(sorted(fullest.values()))

    start, end, unit = _times(table, at)
    tier = table.column(at["tier"]) if "tier" in at else UNNAMED
    hertz = _audacity_bands(table, whole) if has_bands else _hertz(table, at)
    places = at.get("recording"), at.get("channel")
    found = intervals(table, start, end, _texts(table, at), *places, tier=tier, hertz=hertz)
    return LabelFile(file, dict.fromkeys(listed, ()) | found, unit, doubt=doubt)


def _by_place(table: Table) -> dict[str, int]:
    """Return the columns of a table with no header, or refuse one that could be read otherwise."""
    places = (_times_at(table.row(number)) for number in range(len(table)))
    at = next((at for at in places if at is not None), 0)
    numeric = list(map(is_number, table.column(at + 2).tolist()))
    ask = "Add a header such as start,end,label, or give columns={'start': ..., 'end': ...}"
    cause = f"more than two numbers could be the times. {ask}, and quote any decimal commas."
    table.require(np.logical_not(numeric) | (table.widths <= at + 3), cause)
    if len(table) > 1 and table.row(0)[:3] == ["0", "1", "2"] and not any(numeric[1:]):
        raise table.fail(0, "this looks like pandas' numbers for columns. Name them, or delete it.")
    if all(numeric) and all(map(str.isdecimal, table.column(at))):
        first, second, third = (table.numbers(at + i, "each time") for i in range(3))
        as_audacity = table.separator != "," and not (third % 1).any()
        if (third >= second).all() and not (as_audacity and (first[1:] >= second[:-1]).all()):
            raise table.fail(0, cause)
    if table.separator == " " and len(table) == 1 and table.cells[0, at].isdecimal():
        if at > 0 and not _names_files(table, 0):
            raise Unrecognized(str(table.fail(0, f"this is a sentence. If it is a label: {ask}.")))
        if table.widths[0] > 3 and table.cells[0, 1].isdecimal() and "\t" not in table.file.text:
            raise table.fail(0, f"this could be a label, or a sentence that starts so. {ask}.")
    if at == 1 and table.widths.max() == 3 and not _names_files(table, 0):
        return {"label": 0, "start": 1, "end": 2}
    return {"start": at, "end": at + 1, "label": at + 2} | ({"recording": 0} if at else {})


def _names_files(table: Table, place: int) -> bool:
    return all(map(_FILE_NAME.fullmatch, table.column(place)))


def _by_elimination(table: Table, at: dict[str, int]) -> DataError | None:
    """Give the labels the only column left. Return the question if one may name recordings."""
    header, given = table.header or [], table.file.columns or {}
    spare, worded = [], []
    for place, name in enumerate(header):
        cells = set(table.column(place)) - {""}
        measured = _MEASURES.fullmatch(column_key(name)) or name.endswith(")")
        if name and cells and place not in at.values() and not measured:
            if not all(map(is_number, cells)):
                worded.append(place)
            if place in worded or all(map(str.isdecimal, cells)):
                spare.append(place)
    if "label" not in at and "label" not in given and spare:
        if len(worded) != 1 or _names_files(table, worded[0]):
            raise which_column(table, "label", spare)
        at["label"] = worded[0]
        table.file.notes.append(assumed(f"labels are taken from the column {header[worded[0]]!r}"))
    if "recording" in at or "recording" in given:
        return None
    unknown = []
    for place in spare:
        key, texts = column_key(header[place]), set(table.column(place))
        may_be_ids = key == "name" or not _REMARKS.fullmatch(key)
        if place != at.get("label") and may_be_ids and len(texts) > 1 and "" not in texts:
            unknown.append(place)
    return which_column(table, "recording", unknown) if unknown else None


def _times(table: Table, at: dict[str, int]) -> tuple[np.ndarray, np.ndarray, str]:
    path, until = table.file.path, "end" if "end" in at else "duration"
    units = {_unit(table, at[role]) for role in ("start", until)} - {""}
    if len(units) > 1:
        raise DataError(f"{path}: start and {until} are in {' and '.join(units)}. Use one unit.")
    start, end = table.numbers(at["start"], "the start"), table.numbers(at[until], f"the {until}")
    if until == "duration":
        end += start
    if "recording" in at and "offset" in at:  # Raven's times run on from file to file
        offset = table.numbers(at["offset"], "the file offset")
        start, end = offset, offset + (end - start)
    elif "recording" in at and "selection" in at and len(set(table.column(at["recording"]))) > 1:
        raise DataError(
            f"{path}: Raven's times run on from file to file. Export it with the measurement File "
            "Offset. If they are each file's own, name them as 'start' and 'offset' in columns=."
        )
    return start, end, units.pop() if units else "s"


def _unit(table: Table, place: int) -> str:
    name = "".join((table.header or [])[place : place + 1])
    if any(":" in cell for cell in table.column(place)[:5]):
        return "s"
    for word in words(name)[1:]:
        if re.fullmatch(OTHER_UNITS, word):
            raise DataError(f"{table.file.path}: column {name!r} is in {word}. Use seconds.")
        for unit, spellings in UNITS.items():
            if re.fullmatch(spellings, word) and not {"ss", "mm"} & {*words(name)}:
                return unit
    return ""


def _texts(table: Table, at: dict[str, int]) -> list[str]:
    if "label" not in at:
        return [""] * len(table)
    is_last = at["label"] == (len(table.header) - 1 if table.header else max(at.values()))
    if is_last and table.separator in ", " and "label" not in (table.file.columns or ()):
        return table.rest(at["label"])
    return table.column(at["label"]).tolist()


def _audacity_bands(table: Table, whole: Table) -> np.ndarray:
    bands = whole.where(whole.column(0) == "\\")
    owners = np.searchsorted(table.lines, bands.lines) - 1
    bands.require(np.diff(owners, prepend=-1) > 0, "a frequency line must follow its label.")
    hertz = np.full((len(table), 2), np.nan)
    hertz[owners] = _hertz(bands, {"low": 1, "high": 2})
    return hertz


def _hertz(table: Table, at: dict[str, int]) -> np.ndarray | None:
    if "low" not in at or "high" not in at:
        return None
    hertz = np.column_stack([table.numbers(at[s], "the frequency", "-1") for s in ("low", "high")])
    if table.header and "khz" in words(table.header[at["low"]]):
        hertz *= 1000
    return np.where(hertz < 0, np.nan, hertz)
