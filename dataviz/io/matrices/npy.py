"""NumPy's .npy and .npz files. Pickled objects in them are never loaded."""

import io
import math
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from dataviz.core.errors import DataError
from dataviz.io.files import File, reading
from dataviz.io.matrices.base import Stored, numeric_arrays, packed, raw, require_plausible


def header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Return the shape, whether it is column-major, and the type."""
    start = io.BytesIO(file.read(10_020))  # NumPy would read as much as a damaged header claims
    first = npy_format.read_magic(start) == (1, 0)
    found = (npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0)(start)
    file.seek(start.tell())
    return found


def read_npy(file: File) -> dict[str, Stored]:
    """One numeric array. Pickled objects are never loaded."""
    with reading(file.path, "a NumPy array"), file.path.open("rb") as stream:
        shape, by_column, dtype = header(stream)
        offset = stream.tell()
    if dtype.kind not in "biuf":
        raise DataError(f"{file} holds {dtype.name}, not real numbers. Save a numeric array.")
    if min(shape, default=0) < 0 or offset + math.prod(shape) * dtype.itemsize > file.size:
        raise DataError(f"{file} is cut short: its header claims shape {shape}. Copy it again.")
    if 0 in shape:
        require_plausible(file, shape)  # its size vouches for none of its other axes
    if len(shape) > 2:  # a batch of one, as a network's front end gives
        shape = tuple(n for n in shape if n != 1)
    data = raw(file, offset, shape or (1,), dtype, by_column)
    return {"": Stored(data, raw(file, offset, data.shape[::-1], dtype, not by_column))}


def read_npz(file: File) -> dict[str, Stored]:
    """Numeric arrays by name. `key=` picks one of several, and one called `y` or `labels` holds labels."""
    return numeric_arrays(variables(file))


def variables(file: File) -> dict[str, Stored | str]:
    """List an archive's arrays, with their type for those that are not of real numbers."""
    found = dict[str, Stored | str]()
    with reading(file.path, "a NumPy archive"), zipfile.ZipFile(file.path) as archive:
        for member in archive.infolist():
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                shape, _, dtype = header(stream)
            if dtype.kind not in "biuf":
                found[key] = dtype.name if dtype.kind in "cO" else "char"
            elif math.prod(shape) * dtype.itemsize > member.file_size:
                raise DataError(f"{file}: {member.filename} is shorter than its shape {shape}.")
            else:
                found[key] = packed(file, shape, partial(_member, file.path, key))
    return found


def _member(path: Path, key: str) -> np.ndarray:
    with np.load(path, allow_pickle=False) as archive:
        return archive[key]
