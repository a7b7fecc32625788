"""What every reader of timed labels returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError, assumed, one_of, whole
from dataviz.core.labels import Labels, Tier
from dataviz.io.table import Table

UNITS = {"s": 1.0, "ms": 1e3, "100ns": 1e7, "samples": None}


@dataclass(frozen=True)
class LabelFile:
    """A file's tiers for each recording that it names, or under "" if it names none."""

    path: Path
    recordings: dict[str, tuple[Tier, ...]]
    unit: str = "s"
    rate: int | None = None  # of a format that counts samples, when there is no audio
    notes: tuple[str, ...] = ()

    def labels(self, recording: str, unit: str | None, rate: int | None) -> Labels:
        """Return one recording's labels in seconds."""
        if not (unit or self.unit):
            raise DataError(
                f"{self.path}: its whole-number times are too long for seconds and too short for "
                f"HTK's 100 ns. Say which they are: unit= one of {', '.join(map(repr, UNITS))}."
            )
        notes = () if unit else self.notes
        factor = UNITS[one_of("unit", unit or self.unit, UNITS)] or rate or self.rate
        if factor is None:
            raise DataError(f"{self.path}: times in samples need rate=, such as rate=16000.")
        tiers = self.recordings.get(recording, ())
        if factor != 1:
            factor = whole("rate", int(factor))
            tiers = tuple(replace(t, start=t.start / factor, end=t.end / factor) for t in tiers)
        return Labels(tiers, notes=tuple(map(assumed, notes)))


def intervals(
    table: Table,
    start: np.ndarray,
    end: np.ndarray,
    texts: Sequence[str],
    recordings: Sequence[str] | None = None,
    *,
    tier: str | Sequence[str] = "labels",
    hertz: np.ndarray | None = None,
    finish: Callable[[Tier], Tier] = lambda tier: tier,
) -> dict[str, tuple[Tier, ...]]:
    """Check a table's times, and sort its rows into recordings and tiers."""
    table.require(end >= start, "it ends before it starts. Mend the times, or name the columns.")
    count = len(texts)
    keys = zip(
        recordings or [""] * count, [tier] * count if isinstance(tier, str) else tier, strict=True
    )
    groups: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    found: dict[str, tuple[Tier, ...]] = {}
    for (recording, name), rows in groups.items():
        boxes = hertz[rows] if hertz is not None and np.isfinite(hertz[rows]).any() else None
        made = Tier.of(name, start[rows], end[rows], [texts[row] for row in rows], hertz=boxes)
        found[recording] = (*found.get(recording, ()), finish(made))
    return found
