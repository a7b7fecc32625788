"""Normalizers in files."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from dataviz.core.errors import DataError
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import listing
from dataviz.io import ini
from dataviz.io.files import File, PathLike, reading
from dataviz.io.matrices import matlab, npy
from dataviz.io.matrices.base import Stored, numeric_arrays
from dataviz.io.writing import atomic

_PREFIXES = ("global", "train", "temp", "")  # the bDNN toolkit's names for the features' statistics
_INI = (".ini", ".cfg", ".conf")


def format_of(path: PathLike) -> str:
    """Return the suffix of the format that a normalizer would be written in."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".mat", ".npz", *_INI):
        raise DataError(f"{path}: a normalizer is written as .mat, .npz or .ini.")
    return ".ini" if suffix in _INI else suffix


def _pairs(arrays: dict[str, Stored]) -> dict[str, tuple[str, str]]:
    """Return the names of the vectors ``X_mean`` and ``X_std`` for each ``X``."""
    vectors = [name for name, array in arrays.items() if array.is_vector]
    pairs = {}
    for name in vectors:
        mean = re.fullmatch(r"(?:(.*)_)?mean", name)
        if mean and (std := name.removesuffix("mean") + "std") in vectors:
            pairs[mean[1] or ""] = name, std
    return pairs


def holds_statistics(arrays: dict[str, Stored]) -> bool:
    """Whether arrays are means and stds beside no matrix, or two rows that could be statistics."""
    if all(array.is_vector for array in arrays.values()):
        return bool(_pairs(arrays))
    first = next(iter(arrays.values())).data
    if len(first.shape) != 2 or len(first) != 2:
        return False
    matrix = first[:]
    is_pair = matrix.shape[1] >= 8 and matrix[1].all()
    return bool((matrix[1] >= 0).all() and (is_pair or (_is_cmvn(matrix) and matrix[1].any())))


def _is_cmvn(matrix: np.ndarray) -> bool:
    return matrix.ndim == 2 and matrix.size > 2 and matrix[0, -1] >= 1 and matrix[1, -1] == 0


def of_arrays(path: Path, arrays: dict[str, Stored]) -> Normalizer:
    """Return the normalizer in a file's arrays."""
    pairs = _pairs(arrays)
    if not pairs and {len(array.data) for array in arrays.values()} == {2}:
        return _read_cmvn(path, arrays)
    if not pairs:
        raise DataError(f"{path} has no global_mean and global_std. It has: {listing(arrays)}.")
    own = [pairs[prefix] for prefix in _PREFIXES if prefix in pairs]
    if own and pairs.keys() <= {*_PREFIXES}:
        pairs = {"features": own[0]}
    with reading(path, "a normalizer"):
        return Normalizer.join(
            Normalizer(np.squeeze(arrays[mean].data[:]), np.squeeze(arrays[std].data[:]), field)
            for field, (mean, std) in pairs.items()
        )


def _read_cmvn(path: Path, arrays: dict[str, Stored]) -> Normalizer:
    """Kaldi's statistics are a row of sums with the count, and a row of summed squares."""
    matrix = next(iter(arrays.values())).data[:].astype(float)
    if len(arrays) > 1 or not _is_cmvn(matrix):
        raise DataError(
            f"{path} is not one set of CMVN statistics: two rows that end in a count and a 0. For "
            "rows of means and stds, use dv.Normalizer(mean, std)."
        )
    sums, squares = matrix
    with np.errstate(all="ignore"):  # Normalizer refuses what is not finite
        mean = sums[:-1] / sums[-1]
        return Normalizer(mean, np.sqrt(np.maximum(squares[:-1] / sums[-1] - mean**2, 0)))


def require_replaceable(path: PathLike, fields: Collection[str] | None = None) -> None:
    """Refuse a file with more than statistics of some fields, unless it is an INI, which is updated."""
    file = Path(path).expanduser()
    if format_of(path) == ".ini" or not file.is_file() or not file.stat().st_size:
        return
    try:
        found = (matlab if format_of(path) == ".mat" else npy).variables(File(file))
    except DataError as error:
        raise DataError(f"{path} is no normalizer and would be lost. Name another file.") from error
    statistics: set[str] = set()
    for prefix, pair in _pairs(numeric_arrays(found)).items():
        if fields is None or prefix in fields or (prefix in _PREFIXES and "features" in fields):
            statistics.update(pair)
    if others := [name for name in found if name not in statistics]:
        raise DataError(f"{path} holds {listing(others)}, which would be lost. Name another file.")


def write_normalizer(path: PathLike, normalizer: Normalizer) -> None:
    """Write a normalizer at full precision. The file is replaced in one step or not at all.

    Parameters
    ----------
    path : path
        Ending in .mat, .npz or .ini. An .ini file is updated: its other lines stay. Any other is
        replaced if it holds statistics of these fields and nothing else. Features are stored as
        ``global_mean`` and ``global_std``, each 1 by dims in a .mat file, and any other field
        ``X`` as ``X_mean`` and ``X_std``.
    normalizer : Normalizer

    Examples
    --------
    >>> import tempfile
    >>> import dataviz as dv
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_normalizer(f"{folder}/norm.npz", dv.Normalizer([1, 2], [3, 4]))
    ...     dv.read_normalizer(f"{folder}/norm.npz").std.tolist()
    [3.0, 4.0]
    """
    if not isinstance(normalizer, Normalizer):
        raise DataError("Give the path, then a Normalizer such as summary.normalizer().")
    require_replaceable(path, normalizer.fields)
    if (suffix := format_of(path)) == ".ini":
        return ini.write(Path(path).expanduser(), normalizer)
    arrays: dict[str, Any] = {}
    for field in normalizer.fields:
        prefix = "global" if normalizer.fields == ("features",) else field
        if suffix == ".mat" and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,57}", prefix):
            raise DataError(f"{path}: MATLAB cannot name a variable after {field!r}. Use .npz.")
        arrays |= {f"{prefix}_mean": normalizer[field].mean, f"{prefix}_std": normalizer[field].std}
    with atomic(path) as draft:
        if suffix == ".mat":
            scipy.io.savemat(draft, arrays, oned_as="row")
        else:
            np.savez(draft, **arrays)
