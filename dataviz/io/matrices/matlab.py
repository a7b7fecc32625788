"""MATLAB's .mat files."""

from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import scipy

from dataviz.core.errors import DataError
from dataviz.core.lazy import LazyArray
from dataviz.io.files import File, read_later, reading
from dataviz.io.matrices.base import Stored, numeric_arrays, packed, require_plausible

_NUMERIC = set("double single logical int8 int16 int32 int64 uint8 uint16 uint32 uint64".split())
_OBJECT_DATA = "__function_workspace__"  # SciPy's name for the bytes behind tables and strings


def read(file: File) -> dict[str, Stored]:
    """Versions 4, 5 and 7.3; the last needs `pip install h5py`. `key=` picks one of several arrays."""
    return numeric_arrays(variables(file))


def variables(source: File) -> dict[str, Stored | str]:
    """List all variables, with their class for those that are not numeric."""
    path = source.path
    with reading(path, "a MATLAB file"):
        if scipy.io.matlab.matfile_version(path)[0] == 2:
            return _read_hdf5(source)
        try:
            listed = scipy.io.whosmat(path)
        except TypeError:  # it fails on an object, such as a table, which has no shape
            with path.open("rb") as file:
                listed = [_whos(*variable) for variable in scipy.io.matlab.varmats_from_mat(file)]
    return {
        name: packed(source, shape, partial(_load, path, name)) if kind in _NUMERIC else kind
        for name, shape, kind in listed
        if name != _OBJECT_DATA
    }


def _whos(name: str, file: IO[bytes]) -> tuple[str, tuple[int, ...], str]:
    try:
        return scipy.io.whosmat(file)[0]
    except TypeError:
        return "a table or other object", (), "object"


def _load(path: Path, name: str) -> np.ndarray:
    return scipy.io.loadmat(path, variable_names=[name])[name]


def _read_hdf5(source: File) -> dict[str, Stored | str]:
    """Version 7.3 is HDF5, with each array stored transposed."""
    try:
        import h5py
    except ImportError:
        raise DataError("To read MATLAB 7.3 files, run: pip install h5py") from None
    with h5py.File(source.path, "r") as file:
        found: dict[str, Stored | str] = dict.fromkeys(file, "object")
        for name in file:
            item = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue  # nothing that leads to other files is followed
            kind = np.bytes_(item.attrs.get("MATLAB_class", b"double")).decode()
            if kind not in _NUMERIC or item.ndim < 2:
                continue
            require_plausible(source, item.shape)
            part = read_later(source, "a MATLAB file", _part, name)
            upright = partial(part, True)
            if item.ndim == 2 and item.dtype.kind in "biuf":
                transposed = LazyArray(item.shape, partial(part, False))
                found[name] = Stored(LazyArray(item.shape[::-1], upright), transposed)
            else:  # listed as in older versions, so that no other variable is taken for it
                found[name] = packed(source, item.shape[::-1], partial(upright, 0, item.shape[1]))
    return found


def _part(path: Path, name: str, upright: bool, start: int, stop: int) -> np.ndarray:
    import h5py

    with h5py.File(path, "r") as file:
        return file[name][:, start:stop].T if upright else file[name][start:stop]
