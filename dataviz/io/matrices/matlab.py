"""MATLAB's .mat files."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy

from dataviz.core.cache import LazyArray
from dataviz.core.errors import DataError
from dataviz.io.files import reading, require_unchanged, stamp
from dataviz.io.matrices.base import Stored, packed, require_plausible

_NUMERIC = {
    "double",
    "single",
    "logical",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
}


def read(path: Path) -> dict[str, Stored]:
    """List the numeric variables."""
    with reading(path, "a MATLAB file"):
        if scipy.io.matlab.matfile_version(path)[0] == 2:
            return _read_hdf5(path)
        variables = scipy.io.whosmat(path)
    return {
        name: packed(path, shape, partial(_variable, path, name))
        for name, shape, kind in variables
        if kind in _NUMERIC
    }


def _read_hdf5(path: Path) -> dict[str, Stored]:
    """Version 7.3 is HDF5, with each matrix stored transposed."""
    try:
        import h5py
    except ImportError:
        raise DataError(
            f"{path} is a MATLAB 7.3 file. To read those, run: pip install h5py"
        ) from None
    found = {}
    with h5py.File(path, "r") as file:
        for name in file:
            item = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue  # nothing that leads to other files is followed
            kind = np.bytes_(item.attrs.get("MATLAB_class", b"double")).decode()
            if kind in _NUMERIC and item.ndim == 2 and item.dtype.kind in "biuf":
                require_plausible(path, item.shape)
                read = partial(_part, path, stamp(path), name)
                found[name] = Stored(
                    LazyArray(item.shape[::-1], partial(read, True)),
                    LazyArray(item.shape, partial(read, False)),
                )
    return found


def _part(
    path: Path, before: tuple[int, int], name: str, upright: bool, start: int, stop: int
) -> np.ndarray:
    import h5py

    with reading(path, "a MATLAB file"), h5py.File(path, "r") as file:
        require_unchanged(path, before)
        return file[name][:, start:stop].T if upright else file[name][start:stop]


def _variable(path: Path, name: str) -> np.ndarray:
    return scipy.io.loadmat(path, variable_names=[name])[name]
