"""MATLAB's .mat files."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy

from dataviz.io.files import reading
from dataviz.io.matrices.base import Stored, packed

_NUMERIC = {
    "double",
    "single",
    "logical",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
}


def read(path: Path) -> dict[str, Stored]:
    """List the numeric variables."""
    with reading(path, "a MATLAB file"):
        variables = scipy.io.whosmat(path)
    return {
        name: packed(path, shape, partial(_variable, path, name))
        for name, shape, kind in variables
        if kind in _NUMERIC
    }


def _variable(path: Path, name: str) -> np.ndarray:
    return scipy.io.loadmat(path, variable_names=[name])[name]
