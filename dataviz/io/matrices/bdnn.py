"""The bDNN toolkit's .bin files: column-major values, with their shape in a spec file."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.features.cochleagram import BLOCKS
from dataviz.io.files import read_text, reading
from dataviz.io.matrices.base import Stored, raw
from dataviz.io.pairing import named_as_labels
from dataviz.io.table import Row, read_table

DESCRIPTION = "dataviz.json"
_SPEC = "frames,dims[,type] such as 648,768,float32"
_TYPES = {"float32": "<f4", "single": "<f4", "float": "<f4", "float64": "<f8", "double": "<f8"}
_TYPES |= {"uint8": "u1", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}


def is_spec(path: Path) -> bool:
    """Whether a file is named like a spec file."""
    return re.search(r"(^|_)spec(_\d+)?\.txt$", path.name, re.IGNORECASE) is not None


def spec_of(path: Path) -> Path:
    """Return where the spec file of a .bin belongs: a_spec_001.txt for a_001.bin."""
    return path.with_name(re.sub(r"(_\d+)?$", r"_spec\1.txt", path.stem, count=1))


def read(path: Path) -> dict[str, Stored]:
    """Read a .bin file's shape. Labels need no spec file."""
    size, spec = path.stat().st_size, spec_of(path)
    if not spec.exists():
        name = spec.name.casefold()
        spec = next((p for p in path.parent.iterdir() if p.name.casefold() == name), spec)
    if spec.exists():
        frames, dims, dtype = _read_spec(spec)
    elif named_as_labels(path):
        return read_vector(path)
    else:
        raise DataError(f"{path} has no spec file. Put its {_SPEC} in {spec.name}.")
    if frames * dims * dtype.itemsize != size:
        raise DataError(
            f"{path} has {size:,} bytes, but {spec.name} says {frames} × {dims} {dtype.name}, "
            f"which is {frames * dims * dtype.itemsize:,}. One of them is cut short or out of date."
        )
    data = raw(path, 0, (frames, dims), dtype, by_column=True)
    if dims == 768 and "mrcg" in path.stem.casefold():
        return {"": Stored(data, name="MRCG dims", blocks=BLOCKS)}
    return {"": Stored(data)}


def read_vector(path: Path) -> dict[str, Stored]:
    """Read a .bin file of float32 labels that has no spec file."""
    count, rest = divmod(path.stat().st_size, 4)
    if rest:
        raise DataError(
            f"{path} is not whole float32 values. Give its type in {spec_of(path).name}."
        )
    return {"": Stored(raw(path, 0, (count,), np.dtype("<f4"), by_column=False))}


def read_description(folder: Path) -> tuple[dict[str, Any], list[str]]:
    """Return what `write_corpus` noted of the features, and the class names."""
    if not (path := folder / DESCRIPTION).is_file():
        return {}, []
    with reading(path, "a corpus's description"):
        noted = json.loads(read_text(path))
        return {
            "grid": noted["grid"] and FrameGrid(**noted["grid"]),
            "name": str(noted["name"]),
            "unit": str(noted["unit"]),
            "blocks": tuple(map(str, noted["blocks"])),
            "frequencies": noted["frequencies"] and np.array(noted["frequencies"], float),
        }, list(map(str, noted["classes"]))


def _fits(row: Row) -> bool:
    return len(row) in (2, 3) and all(re.fullmatch(r"[0-9]{1,15}([.,]0+)?", c) for c in row[:2])


def _is_header(row: Row) -> bool:
    return len(row) in (2, 3) and row[0].casefold() in ("frames", "rows")


def _read_spec(spec: Path) -> tuple[int, int, np.dtype]:
    table = read_table(spec, _fits, _SPEC, is_header=_is_header)
    if len(table.rows) != 1:
        raise DataError(f"{spec} must hold one line: {_SPEC}.")
    table.require([_fits(table.rows[0])], f"expected {_SPEC}.")
    name = table.column(2)[0].casefold().strip("'") or "float32"
    table.require([name in _TYPES], f"the type must be one of {', '.join(_TYPES)}.")
    frames, dims = (int(re.split("[.,]", cell)[0]) for cell in table.rows[0][:2])
    table.require([dims > 0], "a frame needs at least one dimension.")
    return frames, dims, np.dtype(_TYPES[name])
