"""The one bounded memory cache, and arrays that are read on demand."""

import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

T = TypeVar("T")

BOUND = int(float(os.environ.get("DATAVIZ_CACHE_MB", 1000)) * 1e6)
_OVERHEAD = 1000  # bytes that an entry costs beyond its array
_entries: LRUCache = LRUCache(BOUND, lambda value: getattr(value, "nbytes", 0) + _OVERHEAD)
_lock = threading.Lock()

if hasattr(os, "register_at_fork"):  # a forked worker must not inherit a held lock
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def peek(key: Hashable) -> Any:
    """Return the cached value, or None."""
    with _lock:
        try:
            return _entries[key]
        except KeyError:
            return None


def cached(key: Hashable, make: Callable[[], T]) -> T:
    """Return the cached value, making it if need be. Cached arrays are read-only."""
    value = peek(key)
    if value is None:
        value = make()
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        if _entries.getsizeof(value) <= BOUND:
            with _lock:
                value = _entries.setdefault(key, value)
    return value


@dataclass(frozen=True, eq=False)
class LazyArray:
    """An array of known shape whose rows come from ``read(start, stop)``."""

    shape: tuple[int, ...]
    read: Callable[[int, int], np.ndarray]

    @classmethod
    def whole(cls, shape: tuple[int, ...], load: Callable[[], np.ndarray]) -> "LazyArray":
        """Wrap a source that can only be loaded in one piece."""
        return cls(shape, partial(_part_of_whole, load))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        if stop <= start:
            return np.empty((0, *self.shape[1:]), np.float32)
        return self.read(start, stop)


Array = np.ndarray | LazyArray


def _part_of_whole(load: Callable[[], np.ndarray], start: int, stop: int) -> np.ndarray:
    return cached(load, load)[start:stop]


def loaded(array: Array) -> np.ndarray:
    """Return all of an array, through the cache if it is lazy."""
    return array if isinstance(array, np.ndarray) else cached(array, lambda: array[:])


def part(array: Array, start: int, stop: int) -> Array:
    """Return some rows of an array without reading them."""
    if isinstance(array, np.ndarray):
        return array[start:stop]
    read = partial(_shifted, array.read, start) if start else array.read
    return LazyArray((stop - start, *array.shape[1:]), read)


def _shifted(read: Callable[[int, int], np.ndarray], by: int, start: int, stop: int) -> np.ndarray:
    return read(start + by, stop + by)
