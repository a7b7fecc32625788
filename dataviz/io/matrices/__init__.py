"""Stored arrays: a file for each format, and the way from an array to features."""

from functools import partial
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError, assumed
from dataviz.core.grid import FrameGrid
from dataviz.core.lazy import Array, LazyArray, is_whole
from dataviz.core.recording import SLACK
from dataviz.core.signals import Features, floats
from dataviz.core.wording import counted, listing
from dataviz.io.matrices.base import Stored


def pick(path: Path, arrays: dict[str, Stored], key: str | None, vector: bool) -> Stored:
    """Return the array of that name, or the only one that could be labels, or features."""
    if key is not None:
        if key not in arrays:
            raise DataError(f"{path} has no array {key!r}. It has {listing(map(repr, arrays))}.")
        return arrays[key]
    sized = [name for name, array in arrays.items() if np.prod(array.data.shape) != 1]
    names = [name for name in sized if arrays[name].is_vector == vector] or sized or list(arrays)
    if len(names) != 1:
        mend = f"Pick one: {'recording' if vector else 'key'}={names[0]!r}." if names else ""
        raise DataError(
            f"{path} holds {counted(len(names), 'numeric array')} ({listing(names)}). {mend}"
        )
    found = arrays[names[0]]
    if found.beside and found.is_vector and not vector:
        raise DataError(
            f"{path}: {listing(found.beside)} is not a plain matrix of real numbers. Save it as "
            f"one, or take the vector beside it with key={names[0]!r}."
        )
    return found


def as_features(
    path: Path, stored: Stored, grid: FrameGrid | None = None, frames: int | None = None
) -> Features:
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
    shape = (len(data), *(data.shape[1:] or [1]))
    values = LazyArray(shape, partial(_floats, data), is_whole(data))
    return Features(
        values,
        grid or stored.grid,
        name=stored.name,
        blocks=stored.blocks,
        notes=tuple(map(assumed, notes)),
    )


def _floats(data: Array, start: int, stop: int) -> np.ndarray:
    return floats(data[start:stop]).reshape(stop - start, -1)
