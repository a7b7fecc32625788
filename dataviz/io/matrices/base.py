"""What every reader of stored arrays returns, and the way from there to features."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError, assumed
from dataviz.core.grid import FrameGrid
from dataviz.core.lazy import Array, LazyArray, is_whole
from dataviz.core.recording import SLACK
from dataviz.core.signals import Features, floats, numeric
from dataviz.core.wording import counted, listing
from dataviz.io.files import File, read_later

Shape = tuple[int, ...]
MAX_VALUES = 2_000_000_000  # in an array that has to be unpacked whole
MAX_EXPANSION = 1100  # a little over what deflate can reach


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


def raw(file: File, offset: int, shape: Shape, dtype: np.dtype, by_column: bool) -> LazyArray:
    """Describe uncompressed values in a file, so that any frames can be read alone."""
    return LazyArray(shape, read_later(file, "an array", _read, offset, shape, dtype, by_column))


def _read(
    path: Path, offset: int, shape: Shape, dtype: np.dtype, by_column: bool, start: int, stop: int
) -> np.ndarray:
    # Plain reads: page faults cost more, and mapped pages would count against the process.
    out = np.empty((stop - start, *shape[1:]), dtype, order="F" if by_column else "C")
    pieces = [(start * out[0].size, out.ravel("K"))]
    if by_column and stop - start < shape[0]:
        columns = out.ravel("K").reshape(out[0].size, -1)
        pieces = [(start + number * shape[0], column) for number, column in enumerate(columns)]
    with io.BufferedReader(io.FileIO(path), 1) as file:  # a bare read may stop at 2 GB
        for place, part in pieces:
            file.seek(offset + place * dtype.itemsize)
            if file.readinto(part.data) != part.nbytes:
                raise DataError(f"{path} is cut short. Copy it again.")
    return out.astype(dtype.newbyteorder("="), copy=False)


def require_plausible(file: File, shape: Shape) -> None:
    """Refuse a compressed array that claims more than its file could expand to."""
    most = min(max(MAX_EXPANSION * file.size, 1_000_000), MAX_VALUES)
    if min(shape, default=0) < 0 or max(math.prod(shape), *shape, 0) > most:
        raise DataError(
            f"{file} claims an array of shape {shape}, over the limit of {MAX_EXPANSION:,} values "
            f"a byte or {MAX_VALUES:,} in all. If that is true, save it as .npy, which has no limit."
        )


def packed(file: File, shape: Shape, load: Callable[[], np.ndarray]) -> Stored:
    """Describe an array that can only be loaded whole."""
    require_plausible(file, shape)
    shape = (tuple(n for n in shape if n != 1) if len(shape) > 2 else shape) or (1,)
    unpack = read_later(file, "an array", _unpack, shape, load)
    return Stored(
        LazyArray.loaded_by(shape, partial(unpack, False)),
        LazyArray.loaded_by(shape[::-1], partial(unpack, True)),
    )


def _unpack(path: Path, shape: Shape, load: Callable, transpose: bool) -> np.ndarray:
    values = numeric(load(), str(path)).reshape(shape)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return values.T if transpose else values


def converted(data: Array, convert: Callable, shape: Shape | None = None) -> LazyArray:
    """Describe an array whose rows are converted as they are read, maybe to another shape."""
    return LazyArray(shape or data.shape, partial(_convert, data, convert), is_whole(data))


def _convert(data: Array, convert: Callable, start: int, stop: int) -> np.ndarray:
    return convert(data[start:stop])


def numeric_arrays(variables: dict[str, Stored | str]) -> dict[str, Stored]:
    """Return the arrays among a file's variables, of which the others are given by their type."""
    beside = tuple(name for name, x in variables.items() if isinstance(x, str) and x != "char")
    return {k: replace(x, beside=beside) for k, x in variables.items() if isinstance(x, Stored)}


def pick(path: Path, arrays: dict[str, Stored], key: str | None, vector: bool) -> Stored:
    """Return the array of that name, or the only one that could be labels, or features."""
    if key is not None:
        if key not in arrays:
            raise DataError(f"{path} has no array {key!r}. It has {listing(map(repr, arrays))}.")
        return arrays[key]
    sized = [name for name, array in arrays.items() if math.prod(array.data.shape) != 1]
    names = [name for name in sized if arrays[name].is_vector == vector] or sized or list(arrays)
    if len(names) != 1:
        hint = f"Pick one: {'recording' if vector else 'key'}={names[0]!r}." if names else ""
        raise DataError(
            f"{path} holds {counted(len(names), 'numeric array')} ({listing(names)}). {hint}"
        )
    found = arrays[names[0]]
    if found.beside and found.is_vector and not vector:
        raise DataError(
            f"{path}: {listing(found.beside)} is not a plain matrix of real numbers. Save it as "
            f"one, or take the vector beside it with key={names[0]!r}."
        )
    return found


def as_features(path: Path, stored: Stored, frames: int | None = None) -> Features:
    """Turn a stored array into features, with its frames first or as `frames` requires."""
    data, notes = stored.data, stored.notes
    if len(data.shape) > 2 or not all(data.shape[1:]):
        raise DataError(f"{path} has shape {data.shape}, but features are (frames, dims).")
    if stored.transposed is not None and len(data.shape) == 2:
        off = [abs(n - frames) for n in data.shape] if frames is not None else [0, 0]
        if off[1] < off[0] and off[1] <= SLACK:
            data, notes = stored.transposed, ("matrices stored as dims × frames are transposed",)
        elif frames is None and data.shape[0] == 1 < data.shape[1]:
            data, notes = stored.transposed, ("a single row is taken as one value a frame",)
        elif frames is None or off[0] == off[1]:
            notes = ("matrices are taken as frames × dims",)
    values = converted(data, _as_frames, (len(data), *(data.shape[1:] or [1])))
    assumptions = tuple(map(assumed, notes))
    return Features(values, stored.grid, name=stored.name, blocks=stored.blocks, notes=assumptions)


def _as_frames(rows: np.ndarray) -> np.ndarray:
    return floats(rows).reshape(len(rows), -1)
