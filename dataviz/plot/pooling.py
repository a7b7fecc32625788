"""Reducing long data to a picture's width. Each column keeps its peak, so no click is lost."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dataviz.core import cache
from dataviz.core.lazy import Array, LazyArray
from dataviz.core.work import run

_PYRAMID_BYTES = 220_000_000
_PROBES = 48
_PRINT_WIDTH = 1400  # pooled to twice as many columns, which fill a page's width at 300 dpi


@dataclass(frozen=True)
class Pooled:
    """Columns of `step` rows each, from row `start`. Audio has two values: peak and -trough."""

    values: np.ndarray
    start: int
    step: float
    estimated: bool = False

    @property
    def nbytes(self) -> int:
        """What it costs in the cache."""
        return self.values.nbytes

    @property
    def edges(self) -> np.ndarray:
        """The first row of each column, and the end of the last."""
        return self.start + np.arange(len(self.values) + 1) * self.step

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Return which columns hold any of the rows that a mask marks."""
        edges = self.edges.astype(int)
        return np.logical_or.reduceat(rows[: edges[-1]], edges[:-1])


@dataclass(frozen=True)
class _Pyramid:
    levels: dict[int, np.ndarray]  # by step
    nbytes: int


def _quick(data: Array) -> int:
    """Return how many rows can be read, or computed, within one step of a widget."""
    return 3_000_000 if len(data.shape) == 1 else min(16_000, 32 + 8_000_000 // data.shape[1])


def needs_pass(data: Array) -> bool:
    """Whether wide views of the data are estimates until `prepare` has run."""
    return len(data) > _quick(data) and cache.peek(data, "pyramid") is None


def prepare(*arrays: Array) -> list[object]:
    """Make one pass over each long array, after which any view of it is exact and quick."""
    return [cache.cached(data, "pyramid", partial(_pyramid, data)) for data in arrays]


def _pyramid(data: Array) -> _Pyramid:
    step = 128 if len(data.shape) == 1 else 4
    most = min(_PYRAMID_BYTES, max(cache.bound() // 4, 100_000))
    while 4.6 * len(data) / step * (data.shape[1:] or [2])[0] > most:
        step *= 2
    levels = {step: _read(data, 0, len(data), step, "Reading the whole recording")}
    while len(levels[step]) > 4000:
        levels[8 * step] = peaks(levels[step], 8)
        step *= 8
    return _Pyramid(levels, sum(x.nbytes for x in levels.values()))


def pool(data: Array, start: int, stop: int, width: int, estimate: bool = False) -> Pooled:
    """Return a range of rows in a few columns for each of `width` pixels.

    With `estimate`, a range that would take long is sampled instead.
    """
    step, rows = max((stop - start) // (2 * width), 1), stop - start
    pyramid: Any = cache.peek(data, "pyramid") if len(data) > _quick(data) else None
    fitting = [s for s in pyramid.levels if s <= step or rows > _quick(data)] if pyramid else []
    if fitting:
        base = max([s for s in fitting if s <= step] or fitting[:1])
        step = max(step // base, 1) * base
        start -= start % step
        values = peaks(pyramid.levels[base][start // base : -(-stop // base)], step // base)
        return Pooled(values, start, step)
    if estimate and rows > _quick(data):
        return cache.cached(data, ("estimate", start, stop), partial(_estimate, data, start, stop))
    start -= start % step  # whole steps keep the columns steady while panning
    size = _quick(data) // 32
    if isinstance(data, LazyArray) and 0 < stop - start <= 8 * size:  # a pan reuses most of these
        blocks = [_block(data, at, size) for at in range(start - start % size, stop, size)]
        return Pooled(
            peaks(np.concatenate(blocks)[start % size :][: stop - start], step), start, step
        )
    return Pooled(_read(data, start, stop, step), start, step)


class KeptPool:
    """`pool` for a static plot, which is laid out several times and should read its data once."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[Array, int, int, Pooled]] = {}

    def __call__(self, data: Array, start: int, stop: int, width: int, estimate: bool) -> Pooled:
        """Return the last columns of this data, unless they are other rows or too few."""
        if id(data) in self._kept:
            _, first, last, pooled = self._kept[id(data)]
            if (first, last) == (start, stop) and len(pooled.values) >= min(width, stop - start):
                return pooled
        pooled = pool(data, start, stop, max(width, _PRINT_WIDTH), estimate)
        self._kept[id(data)] = data, start, stop, pooled
        return pooled


def _block(data: LazyArray, at: int, size: int) -> np.ndarray:
    if data.whole:
        return data[at : at + size]
    return cache.cached(data, ("block", at), lambda: data[at : at + size])


def _estimate(data: Array, start: int, stop: int) -> Pooled:
    length = 2000 if len(data.shape) == 1 else 8
    places = np.linspace(start, stop - length, _PROBES).astype(int).tolist()
    values = np.concatenate([peaks(data[at : at + length], length) for at in places])
    return Pooled(values, start, (stop - start) / _PROBES, estimated=True)


def _read(data: Array, start: int, stop: int, step: int, what: str = "") -> np.ndarray:
    chunk = max(_quick(data) // 2 // step, 1) * step
    out = np.empty((-(-(stop - start) // step), *(data.shape[1:] or [2])), np.float32)
    starts = range(start, stop, chunk)
    parts = run(partial(_read_part, data, chunk, stop, step), starts, what)
    for at, part in zip(starts, parts, strict=True):
        out[(at - start) // step :][: len(part)] = part
    return out


def _read_part(data: Array, chunk: int, stop: int, step: int, at: int) -> np.ndarray:
    return peaks(data[at : min(at + chunk, stop)], step)


def peaks(values: np.ndarray, step: int) -> np.ndarray:
    """Return the greatest of each `step` rows; for a vector, also the least, negated."""
    if values.ndim == 1:
        starts = np.arange(0, len(values), step)
        pair = [np.maximum.reduceat(values, starts), -np.minimum.reduceat(values, starts)]
        return np.column_stack(pair)
    if step > 64 and values.flags.c_contiguous:
        whole = len(values) // step * step
        full = values[:whole].reshape(-1, step, values.shape[1]).max(axis=1)
        return full if whole == len(values) else np.vstack([full, values[whole:].max(axis=0)])
    if step > 64:
        return np.maximum.reduceat(values, np.arange(0, len(values), step))
    if step == 1:
        return values
    out = values[::step].copy("K")
    for k in range(1, step):
        np.maximum(out[: len(values[k::step])], values[k::step], out=out[: len(values[k::step])])
    return out


def peaks_between(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return, for cells with these fractional edges, the greatest row that each one holds."""
    if len(edges) > 1 and edges[-1] - edges[0] <= len(edges) - 1:
        return values.take(((edges[:-1] + edges[1:]) / 2).astype(int), axis=0, mode="clip")
    cuts = np.rint(edges).astype(int)
    cuts[0], cuts[-1] = np.floor(edges[0]), np.ceil(edges[-1])
    out = values.take(cuts[:-1], axis=0, mode="clip")
    for k in range(1, np.diff(cuts).max(initial=1)):
        rows = np.minimum(cuts[:-1] + k, cuts[1:] - 1)
        np.maximum(out, values.take(rows, axis=0, mode="clip"), out=out)
    return out


def means(values: np.ndarray, most: int, axis: int) -> np.ndarray:
    """Average neighbours along an axis until it is no longer than `most`."""
    if values.shape[axis] <= most:
        return values
    cuts = np.linspace(0, values.shape[axis], most + 1).astype(int)
    sizes = np.diff(cuts).reshape([-1 if a == axis else 1 for a in range(values.ndim)])
    return np.add.reduceat(values, cuts[:-1], axis, np.float32) / sizes
