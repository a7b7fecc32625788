"""A table of frames in the cache folder, for more than fits in memory or for several processes.

One process at a time fills it. A block counts only once its rows are on the disk.
"""

import os
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

import numpy as np

from dataviz.core import storage

_PAGE = 4096


def remove(name: str) -> None:
    """Delete a table, if there is one. Whoever has it open keeps it until they are done."""
    for folder in storage.folders():
        for suffix in ("frames", "lock"):
            with suppress(OSError):
                (folder / f"{name}.{suffix}").unlink()


def _make_room(path: Path, size: int) -> None:
    """Delete the tables that were used longest ago until one of this size fits."""
    room, others = storage.disk_room(size), []
    for other in set(path.parent.glob("*.frames")) - {path}:
        with suppress(FileNotFoundError):  # another process is clearing up too
            others.append((other.stat().st_mtime, other.stat().st_size, other))
    for _, used, other in sorted(others, reverse=True):
        if (room := room - used) < 0:
            remove(other.stem)


class DiskTable:
    """`rows` and each block's state, mapped for reading; `write` and `mark` change them."""

    def __init__(self, name: str, shape: tuple[int, int], blocks: int) -> None:
        self._path = storage.folder() / f"{name}.frames"
        self._start = (blocks // _PAGE + 1) * _PAGE  # of the rows, after the states
        self._lock = Lock()
        size = self._start + 4 * shape[0] * shape[1]
        with storage.writing(self._path):
            _make_room(self._path, size)
            if not self._path.exists() and shutil.disk_usage(self._path.parent).free < size:
                raise OSError(f"the disk has no room for {size / 1e9:.3g} GB")
            self._path.touch(0o600)
            self._file = self._path.open("r+b", buffering=0)
            weakref.finalize(self, self._file.close)
            self._file.truncate(size)
            data = np.asarray(np.memmap(self._file, np.uint8, "r", shape=size))
        self.states = data[:blocks]
        self.rows = data[self._start :].view(np.float32).reshape(shape)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep others from filling the table meanwhile, so that no file is read twice."""
        from filelock import FileLock

        lock = FileLock(self._path.with_suffix(".lock"), mode=0o600)
        with storage.writing(self._path):
            lock.acquire(poll_interval=0.002)
        try:
            yield
        finally:
            lock.release()

    def _put(self, data: bytes | memoryview, at: int) -> None:
        with storage.writing(self._path):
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

    def mark(self, blocks: list[int], states: list[int]) -> None:
        """Record that the rows of these blocks have been written."""
        with storage.writing(self._path):
            os.fsync(self._file.fileno())
        for block, state in zip(blocks, states, strict=True):
            self._put(bytes([state]), block)
