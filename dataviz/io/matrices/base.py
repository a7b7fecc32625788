"""What every reader of stored arrays returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.lazy import Array, LazyArray
from dataviz.core.recipe import require_unchanged, stamp
from dataviz.core.signals import numeric
from dataviz.io.files import reading

MAX_VALUES = 2_000_000_000  # in an array that has to be unpacked whole
MAX_EXPANSION = 1100  # a little over what deflate can reach
_READ = 1 << 26  # values in one system call


@dataclass(frozen=True)
class Stored:
    """An array in a file. `transposed` is set if the format leaves the orientation open."""

    data: Array
    transposed: Array | None = None
    grid: FrameGrid | None = None
    name: str = "dims"
    blocks: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()  # what else its file holds that could be a matrix, yet is not read
    archive: Path | None = None  # where it lies, if the file that was read only points there

    @property
    def is_vector(self) -> bool:
        """Whether it is a single row or column, as labels are."""
        open_to_turning = self.transposed is not None and self.data.shape[0] == 1
        return len(self.data.shape) == 1 or self.data.shape[1] == 1 or open_to_turning


def raw(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype, by_column: bool
) -> LazyArray:
    """Describe uncompressed values in a file, so that any frames can be read alone."""
    return LazyArray(shape, partial(_read, path, stamp(path), offset, shape, dtype, by_column))


def _read(
    path: Path,
    before: tuple[int, int],
    offset: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    by_column: bool,
    start: int,
    stop: int,
) -> np.ndarray:
    # Plain reads: page faults cost more, and mapped pages would count against the process.
    out = np.empty((stop - start, *shape[1:]), dtype, order="F" if by_column else "C")
    flat, width = out.ravel("K"), out[0].size
    if by_column and stop - start < shape[0]:
        pieces = [(start + d * shape[0], part) for d, part in enumerate(flat.reshape(width, -1))]
    else:
        pieces = [(start * width + at, flat[at : at + _READ]) for at in range(0, flat.size, _READ)]
    with reading(path, "an array"), path.open("rb", buffering=0) as file:
        require_unchanged(path, before)
        for place, part in pieces:
            file.seek(offset + place * dtype.itemsize)
            if file.readinto(part.data) != part.nbytes:
                raise DataError(f"{path} is cut short. Copy it again.")
    return out.astype(dtype.newbyteorder("="), copy=False)


def require_plausible(path: Path, shape: tuple[int, ...]) -> None:
    """Refuse a compressed array that claims more than its file could expand to."""
    most = min(max(MAX_EXPANSION * path.stat().st_size, 1_000_000), MAX_VALUES)
    if min(shape, default=0) < 0 or max(math.prod(shape), *shape, 0) > most:
        raise DataError(
            f"{path} claims an array of shape {shape}, over the limit of {MAX_EXPANSION:,} values "
            f"a byte or {MAX_VALUES:,} in all. If that is true, save it as .npy, which has no "
            "limit."
        )


def packed(path: Path, shape: tuple[int, ...], load: Callable[[], np.ndarray]) -> Stored:
    """Describe an array that can only be loaded whole."""
    require_plausible(path, shape)
    shape = (tuple(n for n in shape if n != 1) if len(shape) > 2 else shape) or (1,)
    unpack = partial(_unpack, path, stamp(path), shape, load)
    return Stored(
        LazyArray.loaded_by(shape, partial(unpack, False)),
        LazyArray.loaded_by(shape[::-1], partial(unpack, True)),
    )


def _unpack(
    path: Path, before: tuple[int, int], shape: tuple[int, ...], load: Callable, transpose: bool
) -> np.ndarray:
    with reading(path, "an array"):
        require_unchanged(path, before)
        values = numeric(load(), str(path)).reshape(shape)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return values.T if transpose else values
