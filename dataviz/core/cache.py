"""The memory bound: a cache of decoded pieces of files, and the room that others take from it."""

import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from cachetools import LRUCache

from dataviz.core.errors import DataError

_OVERHEAD = 1000  # bytes that an entry costs beyond its array
_RESERVABLE = 0.7  # of the bound

_entries: LRUCache = LRUCache(math.inf, lambda value: getattr(value, "nbytes", 0) + _OVERHEAD)
_keys: dict[int, set[Hashable]] = {}  # by the id of their owner
_deleted: deque[int] = deque()  # owners whose entries have yet to go
_reserved: dict[int, int] = {}  # bytes, by the id of an array
_making: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
_lock = threading.Lock()
_brief: ContextVar[list[tuple[int, Hashable]] | None] = ContextVar("brief", default=None)


def _after_fork() -> None:
    _making.clear()  # the threads that held these locks were not copied
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork
    )


def size_setting(name: str, default: float) -> float:
    """Return the number in an environment variable."""
    text = os.environ.get(name) or str(default)
    try:
        size = float(text)
    except ValueError:
        size = math.nan
    if not 0 <= size < math.inf:
        raise DataError(f"{name} is {text!r}. Set it to a number with no unit, such as {default}.")
    return size


def bound() -> int:
    """Return the bytes that the cache and all reserved arrays may take together."""
    return int(size_setting("DATAVIZ_CACHE_MB", 1000) * 1e6)


def room() -> int:
    """Return the bytes that can still be reserved."""
    return int(_RESERVABLE * bound()) - sum(_reserved.copy().values())


def reserve(array: np.ndarray) -> np.ndarray:
    """Count an array against the bound for as long as it lives, and return it."""
    _reserved[id(array)] = array.nbytes
    weakref.finalize(array, _reserved.pop, id(array))
    with _lock:
        _trim()
    return array


def peek(owner: object, key: Hashable) -> Any:
    """Return the cached value, or None."""
    with _lock:
        _drop_deleted()
        return _entries.get((id(owner), key))


def cached[T](owner: object, key: Hashable, make: Callable[[], T]) -> T:
    """Return the cached value, making it once if need be. It goes when its owner does.

    Cached arrays are read-only.
    """
    if (value := peek(owner, key)) is not None:
        return value
    with _lock:
        making = _making.setdefault((id(owner), key), threading.RLock())
    with making:
        if (value := peek(owner, key)) is None:
            value = make()
            _put(owner, key, value)
    return value


@contextmanager
def briefly() -> Iterator[None]:
    """Keep what this thread caches only until the block ends, since the caller stores it itself."""
    added: list[tuple[int, Hashable]] = []
    token = _brief.set(added)
    try:
        yield
    finally:
        _brief.reset(token)
        with _lock:
            for owner, key in added:
                _entries.pop((owner, key), None)
                _keys.get(owner, set()).discard(key)


def _put(owner: object, key: Hashable, value: Any) -> None:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    with _lock:
        if id(owner) not in _keys:
            _keys[id(owner)] = set()
            weakref.finalize(owner, _forget, id(owner)).atexit = False
        _keys[id(owner)].add(key)
        _entries[id(owner), key] = value
        _trim()
    if (added := _brief.get()) is not None:
        added.append((id(owner), key))


def _trim() -> None:
    """Drop what was used longest ago. The newest stays, or a large file would be loaded per read."""
    most = bound() - sum(_reserved.copy().values())
    while _entries.currsize > most and len(_entries) > 1:
        (owner, key), _ = _entries.popitem()
        _keys[owner].discard(key)


def _forget(owner: int) -> None:
    _deleted.append(owner)
    if _lock.acquire(blocking=False):  # the collector may call this from within the lock
        try:
            _drop_deleted()
        finally:
            _lock.release()


def _drop_deleted() -> None:
    while _deleted:
        owner = _deleted.popleft()
        for key in _keys.pop(owner):
            del _entries[owner, key]
