"""NIST's formats, whose fields have fixed places and are parted by white space."""

import re
from dataclasses import replace

import numpy as np

from dataviz.core.classes import SPEECH
from dataviz.core.labels import Tier
from dataviz.io.files import File
from dataviz.io.labels.base import LabelFile, intervals
from dataviz.io.table import Table, is_number, split_table

_RTTM = "SPEAKER, recording, channel, start, duration, <NA>, <NA>, speaker, <NA>"
_TYPES = "SPEAKER SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P"


def _fields(file: File, least: int, most: int, row: str) -> Table:
    table = split_table(file, " ", re.sub(r"(?m)^[ \t]*(;;|#).*", "", file.text))
    cause = f"expected {row}, parted by spaces. Names must have no spaces."
    table.require((table.widths >= least) & (table.widths <= most), cause)
    return table


def _is_figure(cell: str) -> bool:
    return is_number(cell) or cell.strip("<>").upper() in ("NA", "N/A", "-", "")


def read_rttm(file: File) -> LabelFile:
    """Only `SPEAKER` rows count. All speakers are the class `speech`, unless `classes=` names them."""
    table = _fields(file, 8, 10, _RTTM)
    kinds = np.array([cell.upper() for cell in table.column(0)], object)
    table.require(np.isin(kinds, _TYPES.split()), f"expected {_RTTM}.")
    table = table.where(kinds == "SPEAKER")
    in_place = [not is_number(row[5]) and all(map(_is_figure, row[8:])) for row in table.cells]
    table.require(in_place, f"expected {_RTTM}. Names must have no spaces.")
    start = table.numbers(3, "the start")
    end = start + table.numbers(4, "the duration")
    turns = intervals(table, start, end, table.column(7), 1, 2, tier="speakers")
    return LabelFile(file, {name: tuple(map(_as_speech, own)) for name, own in turns.items()})


def _as_speech(tier: Tier) -> Tier:
    order = np.lexsort((tier.end, tier.start))
    start, end, codes = tier.start[order], tier.end[order], tier.codes[order]
    implied = dict.fromkeys(tier.texts, SPEECH)
    return replace(tier, start=start, end=end, codes=codes, implied=implied)


def read_ctm(file: File) -> LabelFile:
    """Words with a start and a duration. A row with `*` for its times holds no interval."""
    table = _fields(file, 5, 8, "recording, channel, start, duration and word")
    table = table.where((table.column(2) != "*") & (table.column(3) != "*"))
    cause = "only a confidence may follow the word. Quote words with spaces."
    table.require(list(map(_is_figure, table.column(5))), cause)
    start = table.numbers(2, "the start")
    end = start + table.numbers(3, "the duration")
    return LabelFile(file, intervals(table, start, end, table.column(4), 0, 1, tier="words"))


def read_uem(file: File) -> LabelFile:
    """The stretches that were labelled. All else in those recordings is ignored."""
    table = _fields(file, 4, 4, "recording, channel, start and end")
    start, end = table.numbers(2, "the start"), table.numbers(3, "the end")
    return LabelFile(file, intervals(table, start, end, [""] * len(table), 0, 1))
