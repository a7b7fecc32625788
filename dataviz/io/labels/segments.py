"""Segment lists of speech toolkits: the four kinds of .lab, TIMIT and CTM."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from dataviz.core.labels import Labels, Tier
from dataviz.io.files import read_text
from dataviz.io.labels import events
from dataviz.io.labels.base import LabelFile, intervals
from dataviz.io.table import Row, is_number, read_table

_CTM = "recording, channel, start, duration and word"


def _timed(row: Row) -> bool:
    return len(row) > 1 and is_number(row[0]) and is_number(row[1])


def read_lab(path: Path) -> LabelFile:
    """Tell ESPS, HTK, seconds and Audacity's form apart by their content."""
    text = read_text(path)
    if mark := re.search(r"(?m)^#[ \t]*$", text):
        table = read_table(
            path,
            _timed,
            "end, colour and label",
            text="\n" * text.count("\n", 0, mark.end()) + text[mark.end() :],
        )
        if all(c.lstrip("-").isdigit() for c in table.column(1)) and not all(
            map(str.isdigit, table.column(0))
        ):
            end = table.numbers(0, "the end")
            parting = re.search(
                r"(?m)^separator (\S)", text[: mark.start()]
            )  # further fields follow it
            texts = [
                " ".join(row[2:]).split(parting[1] if parting else "\n")[0].strip()
                for row in table.rows
            ]
            return LabelFile(path, intervals(table, np.r_[0, end][:-1], end, texts))
    if re.search(r"(?m)^\W*\d{5,}(\.0*)?\s|^\W*\d+\W+\d{5,}\b(?![.,]\d*[1-9])", text):
        table = read_table(
            path, _timed, "start, end and label", is_header=events.is_header, text=text
        )
        if not table.header and all(
            re.fullmatch(r"\d+", cell) for row in table.rows for cell in row[:2]
        ):
            start, end = table.numbers(0, "the start"), table.numbers(1, "the end")
            if end.max(initial=0) >= 10_000:  # hours, if these were whole seconds
                htk = np.median((end - start)[end > start].tolist() or end.max()) >= 50_000  # 5 ms
                notes = ("whole-number times in .lab files are HTK's units of 100 ns",)
                return LabelFile(
                    path,
                    intervals(table, start, end, table.column(2)),
                    "100ns" * bool(htk),
                    notes=notes,
                )
    return events.read(path, text)


def read_timit(path: Path) -> LabelFile:
    """Read start and end in samples, at the audio's rate or else at 16 kHz."""
    file = events.read(path)
    tier = path.suffix[1:].lower()
    recordings = {
        key: tuple(replace(t, name=tier) for t in tiers) for key, tiers in file.recordings.items()
    }
    if all(
        (t.start % 1 == 0).all() and (t.end % 1 == 0).all()
        for tiers in recordings.values()
        for t in tiers
    ):
        return replace(file, recordings=recordings, unit="samples", rate=16000)
    return replace(
        file, recordings=recordings, notes=(f"fractional times in .{tier} files are seconds",)
    )


def read_text_table(path: Path) -> LabelFile:
    """Read a table of events. Beside a .phn file, a .txt file is TIMIT's sentence."""
    timit = any(path.with_suffix(suffix).exists() for suffix in (".phn", ".PHN"))
    return read_timit(path) if timit else events.read(path)


def _fits_ctm(row: Row) -> bool:
    return (
        len(row) >= 5
        and all(cell == "*" or is_number(cell) for cell in row[2:4])
        and row[0][:2] not in (";;", "")
    )


def channel_first(labels: Labels, channel: int) -> Labels:
    """Put the tier of an audio channel first, if the tiers are the channels of a CTM file."""
    tiers = {tier.name: tier for tier in labels.tiers}
    if not tiers or not all(re.fullmatch(r"channel ([A-Za-z]|\d+)", name) for name in tiers):
        return labels
    first = min(tiers).removeprefix("channel ")
    if first.isdigit():
        name = f"channel {channel + (first != '0')}"
    else:
        name = f"channel {chr(ord('A' if first.isupper() else 'a') + channel)}"
    own = tiers.pop(name) if name in tiers else Tier.of(name, [], [], [])  # nobody spoke there
    return replace(labels, tiers=(own, *tiers.values()))


def read_ctm(path: Path) -> LabelFile:
    """Read words with a start and a duration. A recording's channels become its tiers."""
    table = read_table(path, _fits_ctm, _CTM, is_header=events.is_header, comment=";;")
    table.require([_fits_ctm(row) for row in table.rows], f"expected {_CTM}.")
    table = table.where(lambda row: "*" not in row[2:4])
    in_place = [
        len(row) == 5 or is_number(row[5]) or row[5].strip("<>") in ("NA", "-")
        for row in table.rows
    ]
    table.require(
        in_place,
        "only a confidence may follow the word. Quote words with spaces, and decimal commas.",
    )
    start, channels = table.numbers(2, "the start"), table.column(1)
    end = start + table.numbers(3, "the duration")
    tier = [f"channel {channel}" for channel in channels] if len(set(channels)) > 1 else "words"
    found = intervals(table, start, end, table.column(4), table.column(0), tier=tier)
    return LabelFile(
        path, {key: tuple(sorted(tiers, key=lambda t: t.name)) for key, tiers in found.items()}
    )
