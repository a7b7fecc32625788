"""What every reader of timed labels returns, and labels that are class numbers in arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dataviz.core.classes import class_numbers
from dataviz.core.errors import DataError, assumed, check_int, one_of
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import UNNAMED, Labels, Tier
from dataviz.core.wording import listing
from dataviz.io.files import File
from dataviz.io.matrices.base import Stored, pick
from dataviz.io.table import Table

UNITS = {"s": 1.0, "ms": 1e3, "100ns": 1e7, "samples": None}
_SIDES = {"L": "A", "LEFT": "A", "R": "B", "RIGHT": "B"}


@dataclass(frozen=True)
class LabelFile:
    """A file's tiers for each recording that it names, or under "" if it names none."""

    file: File
    recordings: dict[str, tuple[Tier, ...]]
    unit: str = "s"
    rate: int | None = None  # of a format that counts samples, when there is no audio
    doubt: DataError | None = None  # why it may cover several recordings, though it names none

    def labels(self, recording: str, unit: str | None, rate: int | None) -> Labels:
        """Return one recording's labels in seconds."""
        path, notes = self.file.path, list(self.file.notes)
        if not (unit or self.unit):
            raise DataError(
                f"{path}: its times do not fit its format's unit. "
                f"Say which they are in: unit= one of {listing(map(repr, UNITS))}."
            )
        if unit is None and self.unit == "100ns":
            notes.append(assumed("whole-number times in .lab files are HTK's units of 100 ns"))
        factor = UNITS[one_of("unit", unit or self.unit, UNITS)] or rate or self.rate
        if factor is None:
            raise DataError(f"{path}: times in samples need rate=, such as rate=16000.")
        tiers = self.recordings.get(recording, ())
        if factor != 1:
            factor = check_int("rate", int(factor))
            tiers = tuple(replace(t, start=t.start / factor, end=t.end / factor) for t in tiers)
        return Labels(tiers, notes=tuple(notes))


def intervals(
    table: Table,
    start: np.ndarray,
    end: np.ndarray,
    texts: Sequence[str] | np.ndarray,
    recording: int | None = None,
    channel: int | None = None,
    *,
    tier: str | np.ndarray = UNNAMED,
    hertz: np.ndarray | None = None,
) -> dict[str, tuple[Tier, ...]]:
    """Check a table's times, and sort its rows into tiers by the columns of recording and channel."""
    cause = "it ends before it starts. Mend the times, or name the columns with columns=."
    table.require(end >= start, cause)
    recordings = [""] * len(table) if recording is None else table.column(recording)
    names = [tier] * len(table) if isinstance(tier, str) else tier
    groups: dict[tuple[str, str], list[int]] = {}
    for row in _of_channel(table, channel):
        groups.setdefault((recordings[row], names[row]), []).append(row)
    found: dict[str, tuple[Tier, ...]] = dict.fromkeys(recordings, ())
    for (key, name), rows in groups.items():
        boxes = hertz[rows] if hertz is not None and np.isfinite(hertz[rows]).any() else None
        own = [texts[row] for row in rows]
        found[key] += (Tier.of(name, start.take(rows), end.take(rows), own, hertz=boxes),)
    return found


def _of_channel(table: Table, place: int | None) -> Iterable[int]:
    """Return the rows of the channel that the user chose: 0 is A, or 1 unless there is a 0."""
    chosen = table.file.channel
    if chosen is None or place is None:
        return range(len(table))
    channels = [_SIDES.get(cell.upper(), cell.upper()) for cell in table.column(place)]
    if set(channels) <= {"1", "NA", "<NA>"} or set(channels) == {"0"}:  # as if there were one
        return range(len(table))
    known = [len(c) == 1 or c.isdecimal() for c in channels]
    table.require(known, "channel= needs channels that are numbers or letters.")
    own = (chr(ord("A") + chosen), str(chosen if "0" in channels else chosen + 1))
    return [row for row, channel in enumerate(channels) if channel in own]


def vector_of(file: File, arrays: dict[str, Stored], key: str | None = None) -> np.ndarray:
    """Return a file's class number for each frame or sample."""
    stored = pick(file.path, arrays, key, vector=True)
    return class_numbers(stored.data[:], f"The labels in {file}")


def runs_of(vector: np.ndarray, rate: int | None = None) -> Labels:
    """Return the runs of class numbers: in seconds or, without a rate, in frames."""
    tier = Tier.of_runs(UNNAMED, vector, FrameGrid(rate or 1, 1, 1))
    return Labels((tier,), unit="s" if rate else "frames")
