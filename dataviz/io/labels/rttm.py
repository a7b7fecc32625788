"""RTTM: speaker turns of one or many recordings."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dataviz.core.labels import Tier
from dataviz.io.labels.base import LabelFile, intervals
from dataviz.io.table import Row, is_number, read_table

_ROW = "SPEAKER, recording, channel, start, duration, <NA>, <NA>, speaker, <NA>"
_TYPES = {"SPEAKER", "SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX"}
_TYPES |= {"NON-SPEECH", "FILLER", "EDIT", "IP", "SU", "CB", "A/P"}


def _fits(row: Row) -> bool:
    return row[0].upper() in _TYPES and len(row) >= 8


def _is_header(row: Row) -> bool:
    return row[0].casefold() == "type" and len(row) >= 8


def _is_figure(cell: str) -> bool:
    return is_number(cell) or cell.strip("<>").upper() in ("NA", "N/A", "")


def read(path: Path) -> LabelFile:
    """Read the SPEAKER rows, in time order."""
    table = read_table(path, _fits, _ROW, is_header=_is_header, comment=";;")
    table = table.where(lambda row: not row[0].startswith("#"))
    table.require([_fits(row) for row in table.rows], f"expected {_ROW}.")
    table = table.where(lambda row: row[0].upper() == "SPEAKER")
    in_place = [
        len(row) <= 10 and not is_number(row[5]) and all(map(_is_figure, row[8:]))
        for row in table.rows
    ]
    table.require(in_place, f"expected {_ROW}. Names must have no spaces.")
    start = table.numbers(3, "the start")
    end = start + table.numbers(4, "the duration")
    turns = intervals(
        table, start, end, table.column(7), table.column(1), tier="speakers", finish=_as_speech
    )
    return LabelFile(path, turns)


def _as_speech(tier: Tier) -> Tier:
    order = np.lexsort((tier.end, tier.start))
    start, end, codes = tier.start[order], tier.end[order], tier.codes[order]
    return replace(
        tier, start=start, end=end, codes=codes, implied=dict.fromkeys(tier.texts, "speech")
    )
