"""A table of frames in the user's cache folder, for shuffling more than fits in memory.

The file's name is a digest of everything that its rows depend on, so all who open it would write
the same bytes and need no lock. A chunk counts only once its rows are on the disk.
"""

import hashlib
import io
import os
import pickle
import types
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import platformdirs

from dataviz.core.errors import DataError

_PAGE = 4096


def folder() -> Path:
    """Return the cache folder."""
    return Path(os.environ.get("DATAVIZ_CACHE_DIR") or platformdirs.user_cache_dir("dataviz"))


class _Describer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        own = str(getattr(value, "__module__", "")).partition(".")[0] in (
            "dataviz",
            "numpy",
            "copyreg",
            "builtins",
        )
        if isinstance(value, types.FunctionType) and not own:
            raise pickle.PicklingError("a user's function may have changed since")
        if type(value).__name__ == "Audio":  # without what it has worked out meanwhile
            return tuple, ((value.data, value.rate),)
        return NotImplemented


def _name(recipe: object) -> tuple[str, bool]:
    """Return the file's name, and whether a later run could recognize it."""
    describer = _Describer(file := io.BytesIO(), 5)
    describer.fast = True  # equal recipes give equal bytes, whichever objects they share
    try:
        describer.dump((version("dataviz-notebooks"), recipe))
    except (pickle.PicklingError, TypeError, AttributeError, ValueError):
        return uuid.uuid4().hex, False
    return hashlib.sha256(file.getbuffer()).hexdigest()[:32], True


def _make_room(path: Path, size: int) -> None:
    """Delete the tables that were used longest ago until one of this size fits."""
    bound = float(os.environ.get("DATAVIZ_DISK_CACHE_GB", 50)) * 1e9
    if size > bound:
        raise DataError(
            f"Shuffling this corpus takes {size / 1e9:.3g} GB in {path.parent}, over the bound of "
            f"{bound / 1e9:.3g} GB. Raise DATAVIZ_DISK_CACHE_GB, or use fewer recordings."
        )
    others = []
    for other in set(path.parent.glob("*.frames")) - {path}:
        with suppress(FileNotFoundError):  # another process is clearing up too
            others.append((other.stat().st_mtime, other.stat().st_size, other))
    for _, used, other in sorted(others, reverse=True):
        if (size := size + used) > bound:
            with suppress(OSError):
                other.unlink()  # whoever has it open keeps it until they are done


class DiskTable:
    """`rows` and each chunk's state, mapped for reading; `write` and `mark` change them."""

    def __init__(self, recipe: object, shape: tuple[int, int], chunks: int) -> None:
        name, lasting = _name(recipe)
        self._path, self._start = folder() / f"{name}.frames", (chunks // _PAGE + 1) * _PAGE
        self._lock, size = Lock(), self._start + 4 * shape[0] * shape[1]
        with self._reporting():
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            _make_room(self._path, size)
            self._path.touch(0o600)
            self._file = self._path.open("r+b", buffering=0)
            weakref.finalize(self, self._file.close)
            self._file.truncate(size)
            if not lasting:
                with suppress(OSError):
                    self._path.unlink()
            data = np.asarray(np.memmap(self._file, np.uint8, "r", shape=size))
        self.states, self.rows = data[:chunks], data[self._start :].view(np.float32).reshape(shape)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise DataError(
                f"{self._path} cannot be written: {cause}. Point DATAVIZ_CACHE_DIR elsewhere."
            ) from error

    def _put(self, data: bytes | memoryview, at: int) -> None:
        with self._reporting():
            while len(data):
                if hasattr(os, "pwrite"):  # forked workers share the file's position
                    count = os.pwrite(self._file.fileno(), data, at)
                else:
                    with self._lock:
                        self._file.seek(at)
                        count = self._file.write(data)
                data, at = data[count:], at + count

    def write(self, first: int, values: np.ndarray) -> None:
        """Store rows."""
        self._put(
            np.ascontiguousarray(values).data.cast("B"), self._start + first * self.rows.strides[0]
        )

    def mark(self, chunks: list[int], states: list[int]) -> None:
        """Record that the rows of these chunks have been written."""
        with self._reporting():
            os.fsync(self._file.fileno())
        for chunk, state in zip(chunks, states, strict=True):
            self._put(bytes([state]), chunk)
