"""Segment lists of speech toolkits: the four kinds of .lab, and TIMIT's."""

import re

import numpy as np

from dataviz.io.files import File
from dataviz.io.labels import events
from dataviz.io.labels.base import LabelFile, intervals
from dataviz.io.table import split_table

_ESPS = re.compile(r"(?m)^#[ \t]*\n(?=\s*\d+\.\d*\s+-?\d+\s)")  # then an end time and a colour
_LONG_TIME = re.compile(r"(?m)^\W*\d{5,}\s|^\W*\d+\W+\d{5,}\b(?![.,]\d)")


def read_lab(file: File) -> LabelFile:
    """ESPS if a `#` line precedes end times.

    HTK's 100 ns if times are whole and most segments then last 5 ms or more. Otherwise seconds.
    """
    if mark := _ESPS.search(file.text):
        return _read_esps(file, mark.end())
    if _LONG_TIME.search(file.text):
        table = events.SCHEMA.read(file)
        if not table.header and all(cell.isdecimal() for cell in table.cells[:, :2].flat):
            start, end = table.numbers(0, "the start"), table.numbers(1, "the end")
            lengths = (end - start)[end > start]
            htk = np.median(lengths if len(lengths) else end) >= 50_000
            found = intervals(table, start, end, table.column(2))
            return LabelFile(file, found, "100ns" if htk else "")
    return events.read(file)


def _read_esps(file: File, body: int) -> LabelFile:
    header = file.text[:body]
    table = split_table(file, " ", "\n" * header.count("\n") + file.text[body:])
    end, texts = table.numbers(0, "the end"), table.rest(2)
    if parting := re.search(r"(?m)^separator (\S)", header):  # further fields follow it
        texts = [text.split(parting[1])[0].strip() for text in texts]
    return LabelFile(file, intervals(table, np.r_[0, end][:-1], end, texts))


def is_timit(file: File) -> bool:
    """Whether a file is one of TIMIT's, as a .txt file is that has a .phn file beside it."""
    phones = (file.path.with_suffix(suffix) for suffix in (".phn", ".PHN"))
    return file.suffix != ".txt" or any(path.exists() for path in phones)


def read_timit(file: File) -> LabelFile:
    """Start and end in samples: at the audio's rate, or at 16 kHz without audio."""
    table = events.SCHEMA.read(file)
    start, end = table.numbers(0, "the start"), table.numbers(1, "the end")
    tiers = intervals(table, start, end, table.rest(2), tier=file.suffix[1:])
    in_samples = not (start % 1).any() and not (end % 1).any()
    return LabelFile(file, tiers, "samples" if in_samples else "", rate=16000)
