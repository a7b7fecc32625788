"""The statistics of one field, which merge without a second look at the data."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import Described, between, counted, listing

BINS = 128


@dataclass(frozen=True, eq=False)
class Tally:
    """Each column's count, mean, summed squared deviation, range and histogram.

    Bins are a power of two wide and aligned to multiples of that, so histograms merge exactly.
    """

    rows: int
    count: np.ndarray
    mean: np.ndarray
    sum_of_squares: np.ndarray
    low: np.ndarray
    high: np.ndarray
    bins: np.ndarray

    @classmethod
    def empty(cls, dims: int, rows: int = 0) -> Tally:
        """Return a tally that holds no values yet."""
        zeros, inf = np.zeros((3, dims)), np.full(dims, np.inf)
        return cls(rows, zeros[0], zeros[1], zeros[2], inf, -inf, np.zeros((dims, BINS), np.int64))

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray) -> Tally:
        """Tally some rows of a float matrix."""
        from dataviz.stats import kernels

        values = np.ascontiguousarray(values).view()
        values.flags.writeable = False  # one compiled version then serves all arrays
        tally = cls.empty(values.shape[1], len(rows))
        kernels.moments(values, rows, *tally.moments)
        width, first = tally.binning
        bins = np.zeros((values.shape[1], BINS + 1), np.uint32)
        kind = values.dtype if kernels.fits_float32(width, first) else np.float64
        kernels.count_bins(values, rows, (1 / width).astype(kind), first.astype(kind), bins)
        tally.bins[:] = bins[:, :BINS]
        return tally

    @classmethod
    def of_all(cls, values: np.ndarray) -> Tally:
        """Tally a whole matrix. A narrow one is folded into more columns, which vectorize."""
        dims = values.shape[1]
        folds = max(32 // dims, 1) if len(values) > 20_000 else 1
        rows = len(values) // folds
        wide = cls.of(values[: rows * folds].reshape(rows, folds * dims), np.arange(rows))
        if folds == 1:
            return wide
        rest = cls.of(values, np.arange(rows * folds, len(values)))
        return _pooled([rest, replace(wide, rows=rows * folds)], dims)

    @cached_property
    def binning(self) -> tuple[np.ndarray, np.ndarray]:
        """The narrowest bin width that covers each range, and the number of the first bin."""
        from dataviz.stats import kernels

        return kernels.binning(self.low, self.high, BINS)

    @property
    def moments(self) -> tuple[np.ndarray, ...]:
        """All but the histogram, in the order that the compiled loops take it."""
        return self.count, self.mean, self.sum_of_squares, self.low, self.high

    @property
    def std(self) -> np.ndarray:
        """The population standard deviation, which is 0 without values."""
        return np.sqrt(self.sum_of_squares / np.maximum(self.count, 1))

    def __add__(self, other: Tally) -> Tally:
        return _pooled([self, other], len(self.count))


def _pooled(tallies: list[Tally], dims: int) -> Tally:
    """Return the tally of all rows together. A wider tally is several, side by side."""
    from dataviz.stats import kernels

    tallies = [tally for tally in tallies if tally.rows] or tallies[:1]
    if len(tallies) == 1 and len(tallies[0].count) == dims:
        return tallies[0]
    both = Tally.empty(dims, sum(tally.rows for tally in tallies))
    for tally in tallies:
        kernels.add_moments(tally.moments, both.moments)
    for tally in tallies:
        kernels.add_bins(tally.bins, *tally.binning, both.bins, *both.binning)
    return both


@dataclass(frozen=True, eq=False, repr=False)
class FieldSummary(Described):
    """Statistics of one field: an array with a value a dimension, or a number for plain values.

    NaN and infinity are counted and located, and enter no statistic.

    Attributes
    ----------
    first_non_finite : tuple or None
        The recording or example, the frame and the dimension of the first such value.
    """

    tallies: dict[str | None, Tally]  # by class; None holds the rows that have none
    scalar: bool = False
    unit: str = ""
    first_non_finite: tuple[str, int, int] | None = None
    integral: bool = False  # whether the values are stored as integers

    @cached_property
    def _all(self) -> Tally:
        return reduce(Tally.__add__, self.tallies.values())

    def _each(self, values: np.ndarray) -> Any:
        values = np.where(self._all.count > 0, values, np.nan)
        return values[0] if self.scalar else values

    @property
    def count(self) -> int:
        """The number of frames, or of values."""
        return self._all.rows

    @property
    def dims(self) -> int:
        """The number of dimensions."""
        return len(self._all.count)

    @property
    def mean(self) -> Any:
        """The mean."""
        return self._each(self._all.mean)

    @property
    def std(self) -> Any:
        """The population standard deviation."""
        return self._each(self._all.std)

    @property
    def min(self) -> Any:
        """The least value."""
        return self._each(self._all.low)

    @property
    def max(self) -> Any:
        """The greatest value."""
        return self._each(self._all.high)

    @property
    def non_finite(self) -> np.ndarray:
        """How many values of each dimension are NaN or infinite."""
        return (self.count - self._all.count).astype(np.int64)

    @property
    def constant(self) -> np.ndarray:
        """The dimensions that hold one value only."""
        return np.flatnonzero(self._all.low == self._all.high)

    @cached_property
    def by_class(self) -> dict[str, FieldSummary]:
        """The same statistics for each class."""
        return {
            name: replace(self, tallies={None: tally}, first_non_finite=None)
            for name, tally in self.tallies.items()
            if name is not None and tally.rows
        }

    def histograms(self) -> tuple[np.ndarray, np.ndarray]:
        """Return counts (dims, 128) and edges (dims, 129). Trailing bins may be empty."""
        width, first = self._all.binning
        return self._all.bins, (first[:, None] + np.arange(BINS + 1)) * width[:, None]

    def histogram(self, dim: int = 0, at_least: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return one dimension's counts and edges, in bins at least so wide."""
        width, first = (array[dim] for array in self._all.binning)
        factor = 2.0 ** np.ceil(np.log2(max(at_least / width, 1)) - 1e-6)
        places = np.floor((first + np.arange(BINS)) / factor)
        counts = np.bincount((places - places[0]).astype(int), self._all.bins[dim]).astype(np.int64)
        counts = counts[: len(np.trim_zeros(counts, "b")) or 1]
        return counts, (places[0] + np.arange(len(counts) + 1)) * width * factor

    def merge(self, other: FieldSummary) -> FieldSummary:
        """Return the statistics of both bodies of data together."""
        tallies = dict(self.tallies)
        for name, tally in other.tallies.items():
            tallies[name] = tallies[name] + tally if name in tallies else tally
        first = self.first_non_finite or other.first_non_finite
        return replace(self, tallies=tallies, first_non_finite=first)

    @property
    def notes(self) -> list[str]:
        """Constant dimensions and non-finite values, in words."""
        notes = []
        if len(self.constant):
            which = "" if self.scalar else f" in dimension {listing(self.constant)}"
            notes.append(f"constant{which}")
        if self.first_non_finite:
            name, frame, dim = self.first_non_finite
            count = counted(self.non_finite.sum(), "non-finite value")
            notes.append(f"{count}, the first in {name}, frame {frame}, dimension {dim}")
        return notes

    def moments(self, normalizer: Normalizer | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each dimension's mean and std, as they are after a normalizer."""
        mean, std = np.atleast_1d(self.mean, self.std)
        if normalizer is None:
            return mean, std
        normalizer.require(self.dims)
        return (mean - normalizer.mean) / normalizer.scale, std / normalizer.scale

    def ranges(self, normalizer: Normalizer | None = None) -> list[str]:
        """Return the range of the means and of the stds, in words."""
        mean, std = (x if normalizer is None else x.round(2) + 0 for x in self.moments(normalizer))
        return [f"mean {between(mean)}", f"std {between(std)}"]

    def facts(self) -> list[str]:
        """Return the size, and the mean and std or their ranges."""
        size = counted(self.count, "value") if self.scalar else f"{self.count:,} × {self.dims}"
        return [size, *self.ranges()]
