"""Large working arrays: in memory while the bound has room, and otherwise in the cache folder."""

import getpass
import os
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np
import platformdirs

from dataviz.core import cache
from dataviz.core.errors import DataError

_BLOCK = 1 << 18  # values
_SMALL = 1 << 20  # bytes that are never worth a file


def folders() -> list[Path]:
    """Return the places where the cache folder may be, the preferred one first."""
    if chosen := os.environ.get("DATAVIZ_CACHE_DIR"):
        return [Path(chosen).expanduser()]
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    temporary = Path(tempfile.gettempdir(), f"dataviz-{user}")
    return [platformdirs.user_cache_path("dataviz"), temporary]


def folder() -> Path:
    """Return the cache folder, made if need be. Without a writable home it is a temporary one."""
    *preferred, last = folders()
    for path in preferred:
        with suppress(OSError):
            path.mkdir(0o700, parents=True, exist_ok=True)
            if os.access(path, os.W_OK):
                return path
    with writing(last):
        last.mkdir(0o700, parents=True, exist_ok=True)
        if preferred and hasattr(os, "getuid") and last.lstat().st_uid != os.getuid():
            raise PermissionError("it belongs to another user")
    return last


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write in the cache folder into an error that says what to do."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise DataError(
            f"{path} cannot be written: {cause}. Point DATAVIZ_CACHE_DIR elsewhere."
        ) from error


def disk_room(size: int) -> float:
    """Return what the disk cache's bound leaves beside a file of this size, or refuse the file."""
    bound = cache.size_setting("DATAVIZ_DISK_CACHE_GB", 50) * 1e9
    if size > bound:
        raise DataError(
            f"These batches take {size / 1e9:.3g} GB or more in {folder()}, over the bound of "
            f"{bound / 1e9:.3g} GB. Raise DATAVIZ_DISK_CACHE_GB, or use less data."
        )
    return bound - size


def blocks(values: np.ndarray) -> Iterator[slice]:
    """Cut an array's rows into at least one part, each small enough to copy."""
    rows = max(_BLOCK // max(values[:1].size, 1), 1)
    return (slice(at, at + rows) for at in range(0, max(len(values), 1), rows))


def stored(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Return arrays of one type end to end, without ever holding more than there is room for."""
    parts, held, size = iter(parts), deque[np.ndarray](), 0
    for part in parts:
        held.append(part)
        size += part.nbytes
        if size > max(cache.room(), _SMALL) and part.dtype != object:
            return _mapped(chain(_drained(held), parts), part[:0].copy())
    out, at = np.empty((sum(map(len, held)), *held[0].shape[1:]), held[0].dtype), 0
    for part in _drained(held):
        out[at : at + len(part)] = part
        at += len(part)
    return cache.reserve(out)


def _drained(held: deque[np.ndarray]) -> Iterator[np.ndarray]:
    while held:
        yield held.popleft()


def _mapped(parts: Iterable[np.ndarray], like: np.ndarray) -> np.ndarray:
    """Write to a file that has no name, and so lasts just as long as the array that maps it."""
    place = folder()
    with writing(place), tempfile.TemporaryFile(dir=place) as file:
        for part in parts:
            disk_room(file.tell() + part.nbytes)
            file.write(np.ascontiguousarray(part, like.dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, like.dtype, "r")).reshape(-1, *like.shape[1:])
