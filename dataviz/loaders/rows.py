"""A loader's batch in one form: (rows, time, dims), with where each row's padding lies."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from dataviz.core.classes import IGNORED
from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.loaders import shapes
from dataviz.loaders.arrays import Contents
from dataviz.loaders.roles import Roles

MOST_CLASSES = 1000  # more are words


class Origin(NamedTuple):
    """Where a row lies in a source, on the clock of its recording."""

    recording: int
    start: float
    end: float
    silence: float  # how long the recording is digital silence from there on


UNTRACED = Origin(-1, 0, 0, 0)


@cache
def _weights(dims: int) -> np.ndarray:
    """Return weights that give about the mean, but tell steps of equal means apart."""
    weights = 1 + 0.01 * np.random.RandomState(0).standard_normal(dims)
    return (weights / weights.sum()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch. Its arrays are the loader's own until `kept` copies them.

    Attributes
    ----------
    inputs : ndarray
        Shape (rows, time, dims).
    targets : ndarray or None
        Class numbers, (rows,) or (rows, time); or other numbers, as they came.
    lengths, mask : ndarray or None
        As the loader gave them.
    texts : dict
        Ids and the like, for each row.
    places : list of Origin
        One for each row, if there is a source.
    """

    roles: Roles
    inputs: np.ndarray
    targets: np.ndarray | None
    lengths: np.ndarray | None
    mask: np.ndarray | None
    texts: dict[str, list[str]] = field(default_factory=dict)
    places: list[Origin] = field(default_factory=list)

    @classmethod
    def of(cls, contents: Contents, roles: Roles) -> Rows:
        """Read a batch under some roles."""
        names = (roles.inputs, roles.targets, roles.lengths, roles.mask)
        if lacking := [name for name in names if name and name not in contents.arrays]:
            found = listing(contents.structure(), 20, "; ")
            raise DataError(
                f"This batch lacks {lacking[0]}, which the first had. It holds {found}."
            )
        inputs = shapes.time_first(contents.arrays[roles.inputs], roles.layout)
        rows, steps, dims = inputs.shape
        if dims != roles.dims:
            raise DataError(
                f"The steps of this batch have {dims:,} dims, and those of the first "
                f"{roles.dims:,}. If time is that axis, give layout=."
            )
        others = [
            shapes.rows_first(np.atleast_1d(contents.arrays[name]), rows, roles.layout)
            if name
            else None
            for name in names[1:]
        ]
        if any(array is not None and len(array) != rows for array in others):
            found = listing(contents.structure(), 20, "; ")
            raise DataError(f"The arrays of this batch disagree on the number of rows: {found}.")
        targets, lengths, mask = others
        if targets is not None and roles.labels != "value" and not np.isfinite(targets).all():
            raise DataError(f"{roles.targets} holds classes, but also NaN or infinity.")
        if targets is not None and roles.labels == "clip" and targets.size > rows:
            targets = targets.reshape(rows, -1).argmax(axis=1)
        elif targets is not None and roles.labels != "value":
            numbers = shapes.class_numbers(targets, steps).astype(np.int64)
            targets = (
                numbers.reshape(rows)
                if roles.labels == "clip"
                else numbers.reshape(rows, numbers.size // max(rows, 1))
            )
        if lengths is not None:
            lengths = lengths.reshape(rows, -1)[:, 0] if rows else lengths.ravel()
            if (lengths < 0).any():
                raise DataError(
                    f"{roles.lengths} is taken for the lengths, but holds {lengths.min()}."
                )
            is_share = lengths.dtype.kind == "f" and lengths.max(initial=0) <= 1
            lengths = np.rint(lengths * steps if is_share else lengths).astype(np.int64)
        return cls(
            roles,
            inputs,
            targets,
            lengths,
            None if mask is None else shapes.steps_of(mask, steps) != 0,
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def kept(self, contents: Contents) -> Rows:
        """Return a copy that owns its arrays, with the lists beside them."""
        arrays = (self.inputs, self.targets, self.lengths, self.mask)
        inputs, targets, lengths, mask = (None if x is None else x.copy() for x in arrays)
        assert inputs is not None
        return replace(
            self,
            inputs=inputs,
            targets=targets,
            lengths=lengths,
            mask=mask,
            texts=contents.texts(len(self)),
        )

    @property
    def width(self) -> int:
        """The number of steps, padding included."""
        return self.inputs.shape[1]

    @cached_property
    def level(self) -> np.ndarray:
        """About the mean of each step, shape (rows, time). Equal levels are equal steps."""
        if self.inputs.shape[2] == 1:
            return self.inputs[..., 0]
        return np.einsum("btd,d->bt", self.inputs, _weights(self.inputs.shape[2]))

    @cached_property
    def seen(self) -> np.ndarray:
        """Each row's steps before its constant tail. A last step that is flat is a tail too."""
        if self.width < 2:
            return np.full(len(self), self.width)
        tail, last = shapes.repeats(self.level), self.inputs[:, -1]
        if last.shape[1] > 1:
            is_lone_padding = (last == last[:, :1]).all(axis=1)
        else:  # one sample or token says nothing, unless others are padded with it
            is_lone_padding = np.isin(last[:, 0], last[tail > 1, 0])
        return self.width - np.where((tail > 1) | is_lone_padding, tail, 0)

    @cached_property
    def sense(self) -> bool:
        """The value that the mask has on real steps."""
        assert self.mask is not None
        first, last = self.mask[:, 0], self.mask[:, -1]
        if (first != first[0]).any():  # padding at the front, or a row that is all padding
            return bool(last[0]) if (last == last[0]).all() else bool(first.mean() > 0.5)
        level = self.level
        is_at_front = (
            (last != first).all()
            and (level[:, 0] == level[:, 1]).all()
            and (self.seen == self.width).all()
        )
        return bool(last[0] if is_at_front else first[0])

    @cached_property
    def claimed(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Where the loader says that each row starts and stops, which may be past its end."""
        if self.mask is not None and self.mask.size:
            real = self.mask == self.sense
            stops = np.where(real.any(axis=1), real.shape[1] - real[:, ::-1].argmax(axis=1), 0)
            return real.argmax(axis=1), stops
        return None if self.lengths is None else (np.zeros(len(self), int), self.lengths)

    @cached_property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each row starts and stops: as claimed if that can be, or else as seen."""
        if self.claimed is None or self.claimed[1].max(initial=0) > self.width + shapes.SLACK:
            return np.zeros(len(self), int), np.where(self.seen == 0, self.width, self.seen)
        return self.claimed[0], np.clip(self.claimed[1], 0, self.width)

    @cached_property
    def real(self) -> np.ndarray:
        """Which steps are not padding, shape (rows, time)."""
        starts, stops = self.extent
        steps = np.arange(self.width, dtype=np.int32)
        return (steps >= starts[:, None]) & (steps < stops[:, None])

    def values(self, row: int) -> np.ndarray:
        """Return a row without its padding, shape (time, dims)."""
        starts, stops = self.extent
        return self.inputs[row, starts[row] : stops[row]]

    def labels_at(self, steps: np.ndarray) -> np.ndarray:
        """Return each row's class at some steps, shape (rows, steps), and negative where it has none."""
        if (
            self.targets is None
            or self.roles.labels not in ("clip", "frame")
            or not self.targets.size
        ):
            return np.full((len(self), len(steps)), IGNORED)
        if self.roles.labels == "clip":
            return np.repeat(self.targets[:, None], len(steps), axis=1)
        return self.targets[:, np.minimum(steps // self.roles.stride, self.targets.shape[1] - 1)]

    def is_traced(self, row: int) -> bool:
        """Whether a row has a place in a source."""
        return bool(self.places) and self.places[row].recording >= 0

    def labels(self, row: int) -> np.ndarray:
        """Return a row's classes in time, without the padding."""
        starts, stops = self.extent
        assert self.targets is not None
        stride = self.roles.stride
        labels = self.targets[row, starts[row] // stride : stops[row] // stride]
        lacking = (stops[row] - starts[row]) // stride - len(labels)
        return np.pad(labels.astype(np.int32), (0, max(lacking, 0)), constant_values=IGNORED)

    @property
    def classes(self) -> tuple[str, ...]:
        """Names for the class numbers of this batch, unless they are too many to be classes."""
        if self.targets is None or self.roles.labels not in ("clip", "frame"):
            return ()
        count = max(int(self.targets.max(initial=0)) + 1, 2)
        return tuple(map(str, range(count))) if count <= MOST_CLASSES else ()
