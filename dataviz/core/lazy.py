"""Arrays that are read on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dataviz.core.cache import cached


@dataclass(frozen=True, eq=False)
class LazyArray:
    """An array of known shape whose rows come from ``read(start, stop)``."""

    shape: tuple[int, ...]
    read: Callable[[int, int], np.ndarray]
    whole: bool = False  # whether reading any row takes loading them all

    @classmethod
    def loaded_by(cls, shape: tuple[int, ...], load: Callable[[], np.ndarray]) -> LazyArray:
        """Wrap a source that can only be loaded in one piece."""
        return cls(shape, partial(_part_of_whole, load), whole=True)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        if stop <= start:
            return np.empty((0, *self.shape[1:]), np.float32)
        return self.read(start, stop)


Array = np.ndarray | LazyArray


def is_whole(array: Array) -> bool:
    """Whether an array is lazy, and can only be loaded in one piece."""
    return isinstance(array, LazyArray) and array.whole


def _part_of_whole(load: Callable[[], np.ndarray], start: int, stop: int) -> np.ndarray:
    return cached(load, "all", load)[start:stop]


def loaded(array: Array) -> np.ndarray:
    """Return all of an array, through the cache if it is lazy."""
    return array if isinstance(array, np.ndarray) else cached(array, "all", lambda: array[:])


def part(array: Array, start: int, stop: int) -> Array:
    """Return some rows of an array without reading them."""
    if isinstance(array, np.ndarray):
        return array[start:stop]
    read = partial(_shifted, array.read, start) if start else array.read
    return LazyArray((stop - start, *array.shape[1:]), read, array.whole)


def _shifted(read: Callable[[int, int], np.ndarray], by: int, start: int, stop: int) -> np.ndarray:
    return read(start + by, stop + by)
