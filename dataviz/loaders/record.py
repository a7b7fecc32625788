"""What a loader has delivered: a few numbers for each row, and a bounded sample of its batches."""

import copy
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError
from dataviz.core.stretches import Stretches
from dataviz.core.wording import Described, counted
from dataviz.loaders.arrays import Contents
from dataviz.loaders.measures import ROW, measure, traced_rows
from dataviz.loaders.roles import Roles, find_roles
from dataviz.loaders.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

    from dataviz.loaders.matching import Tracer

MOST_ROWS = 2_000_000
SAMPLE_BYTES = 24_000_000
MOST_LABELS = 4_000_000  # steps
Place = tuple[int, int]  # epoch and batch


def place_in_words(epoch: int, batch: int, row: int) -> str:
    """Name a row. The first epoch goes without saying."""
    place = f"batch {batch}, row {row}"
    return f"epoch {epoch}, {place}" if epoch else place


@dataclass(frozen=True)
class Promises:
    """What a loader says of itself, as far as it does."""

    batches: int | None = None
    rows: int | None = None  # in an epoch
    dataset: int | None = None  # in the data set, of which an epoch may be a rank's share
    workers: int = 0
    shuffles: bool = False
    with_replacement: bool = False

    @classmethod
    def of(cls, loader: Any) -> Promises:
        """Ask a loader, its sampler and its data set, under the names that PyTorch uses."""
        batches, dataset = length(loader), getattr(loader, "dataset", None)
        sampler = getattr(getattr(loader, "batch_sampler", None), "sampler", None)
        sampler = getattr(loader, "sampler", None) if sampler is None else sampler
        is_batched = getattr(loader, "batch_sampler", None) is not None
        rows = (
            (length(sampler) or length(dataset))
            if is_batched
            else getattr(sampler, "num_cuts", None)
        )
        shuffles = getattr(sampler, "shuffle", "Random" in type(sampler).__name__) is True
        replaces = getattr(sampler, "replacement", False) is True
        size = length(dataset) if is_batched else None
        return cls(batches, rows, size, getattr(loader, "num_workers", 0), shuffles, replaces)


def length(thing: Any) -> int | None:
    """Return the length of something that may have none, or refuse to say."""
    try:
        return len(thing)
    except TypeError, NotImplementedError, ValueError:
        return None


class FedLabels(NamedTuple):
    """The classes in time of a traced row: one for every `stride` of its steps."""

    row: np.void  # a ROW
    classes: np.ndarray
    stride: int

    @classmethod
    def of(cls, rows: Rows, row: np.void) -> FedLabels:
        """Take them from a batch. Of a class for each sample, one for each frame is enough."""
        classes, stride = rows.labels(row["row"]), rows.roles.stride
        every = max(160 // stride, 1) if rows.roles.kind == "samples" else 1
        return cls(row, classes[every // 2 :: every].copy(), stride * every)

    @property
    def recording(self) -> int:
        """Its number in the source."""
        return int(self.row["recording"])

    @property
    def start(self) -> float:
        """Where the first class starts on the source's clock."""
        return float(self.row["start"])

    @property
    def step(self) -> float:
        """How long each class lasts."""
        return (float(self.row["end"]) - self.start) / int(self.row["length"]) * self.stride


@dataclass
class Pass:
    """One epoch, as far as it has been seen."""

    batches: int = 0
    rows: int = 0
    is_whole: bool = False


@dataclass(repr=False)
class Record(Described):
    """The record that `watch` keeps. It pickles, and those of several ranks `merge`.

    Attributes
    ----------
    roles : Roles or None
        What was taken for what, once there has been a batch.
    passes : list of Pass
    sample : dict
        Batches spread over the first epoch, by epoch and batch.
    odd : dict
        The place and the batch of the first with some fault, by its name.
    labels : list of FedLabels
        Those of the first epoch.
    """

    options: Mapping[str, Any]
    promises: Promises
    roles: Roles | None = None
    passes: list[Pass] = field(default_factory=list)
    sample: dict[Place, Rows] = field(default_factory=dict)
    odd: dict[str, tuple[Place, Rows]] = field(default_factory=dict)
    class_counts: Counter[int] = field(default_factory=Counter)
    said: list[str] = field(default_factory=list)  # of the first batch's arrays
    notes: list[str] = field(default_factory=list)
    faults: dict[str, tuple[Place, str]] = field(default_factory=dict)  # the first of each kind
    labels: list[FedLabels] = field(default_factory=list)
    _label_steps: int = 0
    _tracer: Tracer | None = None
    _parts: list[np.ndarray] = field(default_factory=list)
    _count: int = 0
    _every: int = 1  # the sample has one in so many batches
    _levels: tuple[float, float] = (np.inf, 0.0)

    @property
    def source(self) -> Corpus | None:
        """The corpus that rows are traced to."""
        return self.options.get("source")

    def has_source_of(self, other: Record) -> bool:
        """Whether both are traced to the same recordings, which may have been read twice."""
        ours, theirs = self.source, other.source
        if ours is None or theirs is None:
            return False
        if ours is theirs:
            return True
        if ours.names != theirs.names:
            return False
        return np.array_equal(ours[0].features.data[:99], theirs[0].features.data[:99])

    def begin(self) -> None:
        """Start an epoch."""
        if not self.passes or self.passes[-1].batches:
            self.passes.append(Pass())

    def add(self, batch: object, epoch: int) -> tuple[Rows, Contents]:
        """Take note of the next batch of an epoch."""
        current, contents = self.passes[epoch], Contents.of(batch)
        if self.roles is None:
            roles = find_roles(batch, self.options)
            if self.source is not None:
                from dataviz.loaders.matching import Tracer  # it imports SciPy

                self._tracer = Tracer(self.source, roles)
            self.roles, self.said = roles, roles.facts(contents)
        rows, place = Rows.of(contents, self.roles), (epoch, current.batches)
        if len(rows) and rows.inputs.size and self._count < MOST_ROWS:
            if self._tracer is not None:
                rows.places.extend(self._tracer.trace(list(map(rows.values, range(len(rows))))))
            found = measure(rows)
            found["epoch"], found["batch"] = place
            self._parts.append(found)
            self._count += len(found)
            self._keep_if_odd(place, rows, contents, found)
            if not any(each.is_whole for each in self.passes):
                self._count_classes(rows)
                self._keep_labels(rows, found)
                self._keep_if_due(place, rows, contents)
        current.rows += len(rows)
        return rows, contents

    def _count_classes(self, rows: Rows) -> None:
        if rows.targets is not None and rows.classes:
            labels = rows.targets
            if rows.roles.labels == "frame":
                steps = np.minimum(np.arange(labels.shape[1]) * rows.roles.stride, rows.width - 1)
                labels = labels[rows.real[:, steps]]
            self.class_counts.update(dict(enumerate(np.bincount(labels[labels >= 0]).tolist())))

    def _keep_labels(self, rows: Rows, found: np.ndarray) -> None:
        if rows.roles.labels == "frame" and self._label_steps < MOST_LABELS:
            for row in traced_rows(found):
                self.labels.append(FedLabels.of(rows, row))
                self._label_steps += len(self.labels[-1].classes)

    def _keep_if_due(self, place: Place, rows: Rows, contents: Contents) -> None:
        """Keep every so many batches, and halve their number whenever they take too much room."""
        size = rows.inputs.nbytes
        if place[1] == 0:
            self.sample = {}  # of a pass that was only a glance
            self._every = 1 + (self.promises.batches or 0) * size // SAMPLE_BYTES
        if place[1] % self._every == 0:
            self.sample = self.sample | {place: rows.kept(contents)}
        is_full = (
            len(self.sample) > 200
            or sum(x.inputs.nbytes for x in self.sample.values()) > SAMPLE_BYTES + size
        )
        if is_full and len(self.sample) > 2:
            self._every *= 2
            self.sample = {at: x for at, x in self.sample.items() if at[1] % self._every == 0}

    def _keep_if_odd(self, place: Place, rows: Rows, contents: Contents, found: np.ndarray) -> None:
        """Keep a batch that a finding may have to show, since it may be the only one of its kind."""
        names = []
        if "non-finite" not in self.odd and not np.isfinite(found["mean"]).all():
            names.append("non-finite")
        levels = np.hypot(found["mean"], found["std"])[found["seen"] > 0]
        if len(levels) and np.isfinite(levels).all():
            low, high = self._levels
            if np.isfinite(low):
                names += ["quiet"] if levels.min() < low / 30 else []
                names += ["loud"] if levels.max() > high * 30 else []
            self._levels = min(low, levels.min()), max(high, levels.max())
        if names:
            self.odd = self.odd | dict.fromkeys(names, (place, rows.kept(contents)))

    @property
    def table(self) -> np.ndarray:
        """A ROW for each row that was recorded, in order."""
        parts = list(self._parts)
        return np.concatenate(parts) if parts else np.zeros(0, ROW)

    @property
    def kept(self) -> dict[Place, Rows]:
        """All batches that can still be shown."""
        return dict(sorted((dict(self.odd.values()) | self.sample).items()))

    def snapshot(self) -> Record:
        """Return the record as it is now, which later batches leave alone."""
        passes = [replace(each) for each in self.passes]
        shallow = {
            name: copy.copy(getattr(self, name))
            for name in ("class_counts", "notes", "faults", "labels", "_parts")
        }
        return replace(self, passes=passes, **shallow)

    def merge(self, other: Record) -> Record:
        """Return the record of two ranks together. In each epoch, the other's batches follow ours."""
        if self.roles != other.roles:
            raise DataError("These records are of loaders whose batches differ in their arrays.")
        if (self.source or other.source) and not self.has_source_of(other):
            raise DataError("These records are traced to different sources.")
        ours, theirs, merged = self.table, other.table, self.snapshot()
        merged.passes += [Pass(is_whole=True) for _ in other.passes[len(merged.passes) :]]
        firsts = np.array([each.batches for each in merged.passes] + [0])
        theirs["batch"] += firsts[theirs["epoch"]]
        theirs["rank"] += ours["rank"].max(initial=0) + 1
        for own, added in zip(merged.passes, other.passes, strict=False):
            own.batches, own.rows = own.batches + added.batches, own.rows + added.rows
            own.is_whole &= added.is_whole
        both = np.concatenate([ours, theirs])
        merged._parts, merged._count = [both[np.argsort(both["epoch"], kind="stable")]], len(both)
        moved = {name: ((e, b + int(firsts[e])), x) for name, ((e, b), x) in other.odd.items()}
        merged.odd, merged.faults = moved | self.odd, other.faults | self.faults
        for labels in other.labels:
            row = labels.row.copy()
            row["batch"] += firsts[row["epoch"]]
            merged.labels.append(labels._replace(row=row))
        merged.class_counts.update(other.class_counts)
        counts = self.promises.rows, other.promises.rows
        merged.promises = replace(
            self.promises, batches=None, rows=sum(filter(None, counts)) if all(counts) else None
        )
        return merged

    def rows(self) -> pd.DataFrame:
        """Return a row for each that was delivered: its place in the loader and in any source."""
        import pandas as pd

        table = self.table
        frame = pd.DataFrame({name: table[name] for name in ("epoch", "batch", "row", "length")})
        if self.source is not None:
            numbers, ends = table["recording"], self.source.ends[table["recording"]]
            frame["recording"] = np.array([*self.source.names, None], object)[numbers]
            for name in ("start", "end"):
                times = table[name].astype(float).round(4).clip(0, ends)
                frame[name] = np.where(numbers < 0, np.nan, times)
        return frame

    def fed(self, *others: Record) -> Stretches:
        """Return the stretches of the source that its rows, and those of others, were traced to."""
        if self.source is None:
            raise DataError("This loader is not traced to its files. Give source=corpus.")
        table = np.concatenate([record.table for record in (self, *others)])
        fed = Stretches.of_rows(self.source, table)
        have_ended = all(any(x.is_whole for x in record.passes) for record in (self, *others))
        is_complete = have_ended and len(fed.recording) == len(table)
        return fed if is_complete else replace(fed, gap="in no traced row")

    def coverage(self) -> Coverage:
        """Return the account of the last whole epoch or, if there is none, of the longest."""
        table = self.table
        epochs = np.unique(table["epoch"]).tolist()
        if not epochs:
            raise DataError("The loader has not delivered a row yet. Iterate over it first.")
        number = max(
            epochs,
            key=lambda k: (
                self.passes[k].is_whole,
                self.passes[k].is_whole or self.passes[k].rows,
                k,
            ),
        )
        rows, seen = table[table["epoch"] == number], self.passes[number]
        keys = rows["key"][~rows["plain"]]
        repeated = len(keys) - len(np.unique(keys))
        total = self.promises.rows or seen.rows - repeated
        dropped = max(total - seen.rows + repeated, 0) if seen.is_whole else 0
        slots = int(rows["width"].sum(dtype=int))
        return Coverage(
            "row",
            total=total,
            delivered=seen.rows - repeated,
            dropped=dropped,
            batches=seen.batches,
            empty=0,
            padded=slots - int(rows["length"].sum(dtype=int)),
            slots=slots,
            reasons={"never delivered": dropped},
            repeated=repeated,
        )

    def facts(self) -> list[str]:
        """Say how much has been seen."""
        passes = [each for each in self.passes if each.batches]
        whole = sum(each.is_whole for each in passes)
        batches, rows = sum(x.batches for x in passes), sum(x.rows for x in passes)
        epochs = [counted(whole, "whole epoch")] if whole else []
        if whole < len(passes):
            epochs.append(f"part of {counted(len(passes) - whole, 'epoch')}")
        facts = [
            " and ".join(epochs) or "no epoch",
            counted(batches, "batch"),
            counted(rows, "row"),
        ]
        return (
            [*facts, f"the first {self._count:,} recorded"] if self._count >= MOST_ROWS else facts
        )
