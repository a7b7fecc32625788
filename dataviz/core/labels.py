"""Labelled intervals and points, in tiers."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dataviz.core.errors import DataError, Finding
from dataviz.core.grid import FrameGrid, Span
from dataviz.core.wording import Described, counted, listing, shorten

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = "labels"  # the tier of a format that has no tiers


@dataclass(frozen=True, eq=False, repr=False)
class Tier(Described):
    """One layer of labels. A point has ``start == end``; a box has finite frequencies."""

    name: str
    start: np.ndarray
    end: np.ndarray
    codes: np.ndarray  # each label's place in `texts`
    texts: tuple[str, ...]
    _: KW_ONLY
    hertz: np.ndarray | None = None  # (labels, 2): low and high
    implied: Mapping[str, int | str] = field(default_factory=dict)  # the format's own classes

    @classmethod
    def of(cls, name: str, start: Any, end: Any, labels: Sequence[str], **more: Any) -> Tier:
        """Make a tier from a text for each label."""
        seen: dict[str, int] = {}
        codes = np.array([seen.setdefault(text, len(seen)) for text in labels], np.intp)
        return cls(name, np.asarray(start, float), np.asarray(end, float), codes, (*seen,), **more)

    @classmethod
    def of_runs(cls, name: str, values: np.ndarray, clock: FrameGrid) -> Tier:
        """Make an interval of each run of one class number other than 0, a value a frame."""
        changes = np.flatnonzero(values[1:] != values[:-1]) + 1
        edges = np.r_[0, changes, len(values)] if len(values) else np.zeros(1, int)
        numbers = values[edges[:-1]].astype(int)
        times, keep = clock.frames_to_seconds(edges - 0.5), numbers != 0
        present, codes = np.unique(numbers[keep], return_inverse=True)
        implied = {str(number): number for number in present.tolist()}
        return cls(name, times[:-1][keep], times[1:][keep], codes, (*implied,), implied=implied)

    def __len__(self) -> int:
        return len(self.start)

    def facts(self) -> list[str]:
        """Return the name, the size and the first texts."""
        texts = listing(map(shorten, self.texts), 4)
        return [f"{self.name}: {counted(len(self), 'label')} ({texts})"]

    def named(self, classes: Sequence[str], signed: bool = False) -> Tier:
        """Replace class numbers by class names, and negative numbers by "unlabelled"."""
        texts, implied = [], dict(self.implied)
        for text in self.texts:
            number = self.implied.get(text)
            if signed and number == -1:
                number = implied[text] = 0
            if isinstance(number, int) and number < 0:
                text = "unlabelled"
                implied[text] = number  # which tells it from a class of that name
            elif isinstance(number, int) and number < len(classes):
                text = classes[number]
            texts.append(text)
        return replace(self, texts=tuple(texts), implied=implied)

    def beside(self, span: Span, direction: int) -> Span | None:
        """Return the label after (1) or before (-1) a span, in order of start and end."""
        start, end = direction * self.start, direction * self.end
        first, last = direction * span[0], direction * span[1]
        later = np.flatnonzero((start > first) | ((start == first) & (end > last)))
        if not len(later):
            return None
        found = later[np.lexsort((end[later], start[later]))[0]]
        return float(self.start[found]), float(self.end[found])

    @cached_property
    def rows(self) -> np.ndarray:
        """A row for each label, such that overlapping labels of different texts lie apart."""
        order = np.argsort(self.start, kind="stable")
        rows = np.zeros(len(self), int)
        slack = 1e-6  # editors write boundaries that overlap by a rounding error
        if not (self.start[order][1:] < np.maximum.accumulate(self.end[order])[:-1] - slack).any():
            return rows
        if len(self.texts) <= MAX_ROWS:
            return np.argsort(np.argsort(self.texts))[self.codes]
        busy = [-np.inf] * MAX_ROWS
        for i, start, end in zip(
            order, self.start[order].tolist(), self.end[order].tolist(), strict=True
        ):
            rows[i] = row = next((r for r, t in enumerate(busy) if t <= start + slack), 0)
            busy[row] = max(busy[row], end)
        return rows


MAX_ROWS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Described):
    """The labels of one recording. `read_labels` gives them, or make them of your own objects.

    Parameters
    ----------
    tiers : list or DataFrame
        Rows of (start, end, label) in seconds, or a table with those columns and maybe ``tier``.
        They become a tuple of Tier, the layers in their order.
    unit : str
        ``"s"``, or ``"frames"`` for frame labels with no time base.
    regions : ndarray, optional
        The start and end of each stretch that was labelled, if not all of the recording was.
    vocabulary : tuple of str
        The texts of the whole corpus, which keep their colours from file to file.
    notes : tuple of Finding
        What was assumed in reading them.

    Examples
    --------
    >>> Labels([(0.5, 1.2, "speech")]).at(1.0)
    ['speech']
    """

    tiers: tuple[Tier, ...]
    _: KW_ONLY
    unit: str = "s"
    regions: np.ndarray | None = None
    vocabulary: tuple[str, ...] = ()
    notes: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.tiers, tuple) or not all(isinstance(t, Tier) for t in self.tiers):
            object.__setattr__(self, "tiers", _tiers_of(self.tiers))
        taken: dict[str, Tier] = {}
        for tier in self.tiers:  # files may repeat a tier's name
            name, copy = tier.name, 1
            while name in taken:
                name = f"{tier.name} ({(copy := copy + 1)})"
            taken[name] = tier if name == tier.name else replace(tier, name=name)
        object.__setattr__(self, "tiers", tuple(taken.values()))

    def __len__(self) -> int:
        return sum(map(len, self.tiers))

    @property
    def end(self) -> float:
        """Where the last label ends."""
        return max((float(tier.end.max()) for tier in self.tiers if len(tier)), default=0.0)

    @property
    def ranked(self) -> list[Tier]:
        """The tiers in their order, but those made of points alone last."""
        if len(self.tiers) == 1:
            return list(self.tiers)
        return sorted(self.tiers, key=lambda t: len(t) > 0 and bool((t.start == t.end).all()))

    def tier(self, name: str | None = None) -> Tier:
        """Return the tier of that name, the first that fits a pattern, or the first of all."""
        for tier in self.tiers:
            if tier.name == name:
                return tier
        for tier in self.ranked:
            if name is None or fnmatchcase(tier.name, name):
                return tier
        if name is None or not self.tiers:
            return Tier.of(UNNAMED, [], [], [])
        names = listing((repr(tier.name) for tier in self.tiers), 10)
        raise DataError(f"There is no tier {name!r}. Give tier= one of {names}.")

    def within(self, start: float, end: float) -> Labels:
        """Return the labels of an excerpt: cut to it, and counted from its start."""
        tiers = []
        for tier in self.tiers:
            kept = (tier.start < end) & ((tier.end > start) | (tier.start == start))
            first, last = np.clip([tier.start[kept], tier.end[kept]], start, end) - start
            hertz = None if tier.hertz is None else tier.hertz[kept]
            tiers.append(replace(tier, start=first, end=last, codes=tier.codes[kept], hertz=hertz))
        regions = None if self.regions is None else self.regions.clip(start, end) - start
        return replace(self, tiers=tuple(tiers), regions=regions)

    def at(self, time: float) -> list[str]:
        """Return the texts of the labels that cover a time."""
        return [
            tier.texts[code]
            for tier in self.tiers
            for code in tier.codes[(tier.start <= time) & (time < tier.end)]
        ]

    def to_frame(self) -> pd.DataFrame:
        """Return a row a label: start, end, label, tier, and low_hz, high_hz if there are boxes."""
        import pandas as pd

        frames = []
        for tier in self.tiers or [self.tier()]:
            texts = np.array(tier.texts, object)[tier.codes]
            columns = {"start": tier.start, "end": tier.end, "label": texts, "tier": tier.name}
            if tier.hertz is not None:
                columns |= {"low_hz": tier.hertz[:, 0], "high_hz": tier.hertz[:, 1]}
            frames.append(pd.DataFrame(columns))
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

    def facts(self) -> list[str]:
        """Return each tier's size and first texts."""
        return [tier.facts()[0] for tier in self.tiers] or ["no labels"]


def is_timed(labels: Any) -> bool:
    """Whether a user's object holds intervals, and not a class number a frame."""
    if isinstance(labels, Labels) or hasattr(labels, "columns"):
        return True
    return isinstance(labels, list | tuple) and all(
        isinstance(row, list | tuple) and len(row) == 3 for row in labels
    )


def _tiers_of(rows: Any) -> tuple[Tier, ...]:
    if isinstance(rows, Labels):
        return rows.tiers
    if hasattr(rows, "columns"):
        table = {str(name).strip().casefold(): rows[name].tolist() for name in rows.columns}
        if not {"start", "label"} <= table.keys() or not {"end", "duration"} & table.keys():
            raise DataError(
                f"Labels need the columns start, end and label, not {listing(table, 10)}."
            )
    else:
        rows = list(rows)
        if rows and all(isinstance(row, Tier) for row in rows):
            return tuple(rows)
        if not is_timed(rows):
            raise DataError("Labels must be rows of (start, end, label), or a DataFrame.")
        table = {name: [row[i] for row in rows] for i, name in enumerate(("start", "end", "label"))}
    try:
        start = np.array(table["start"], float)
        end = (
            np.array(table["end"], float)
            if "end" in table
            else start + np.array(table["duration"], float)
        )
    except (TypeError, ValueError) as error:
        raise DataError(f"The times of labels must be numbers of seconds: {error}.") from error
    if not (good := np.isfinite(start + end) & (end >= start)).all():
        row = int(np.argmin(good))
        raise DataError(
            f"Label {row} runs from {start[row]} to {end[row]}. It must not end before it starts."
        )
    if blank := [row for row, text in enumerate(table["label"]) if text is None or text != text]:
        raise DataError(f"Label {blank[0]} has no text. Give it one, or leave it out.")
    names, texts = (
        np.array(table.get("tier", [UNNAMED] * len(start)), str),
        np.array(table["label"], object),
    )
    hertz = (
        np.array([table["low_hz"], table["high_hz"]], float).T
        if {"low_hz", "high_hz"} <= table.keys()
        else None
    )
    groups = {name: names == name for name in dict.fromkeys(names.tolist())}
    return tuple(
        Tier.of(
            name,
            start[own],
            end[own],
            [*map(str, texts[own])],
            hertz=None if hertz is None else hertz[own],
        )
        for name, own in groups.items()
    )
