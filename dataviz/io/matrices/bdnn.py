"""The bDNN toolkit's .bin files: column-major values, with their shape in a spec file."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.errors import DataError, one_of
from dataviz.core.grid import FrameGrid
from dataviz.features.cochleagram import BLOCKS
from dataviz.io.files import File, reading
from dataviz.io.matrices.base import Stored, raw

DESCRIPTION = "dataviz.json"
_SPEC = "frames,dims[,type] such as 648,768,float32"
_SPEC_LINE = re.compile(r"\s*(\d{1,15})[,;\s]+(\d{1,15})(?:[,;\s]+'?([a-zA-Z]\w*)'?)?[,;\s]*")
_TYPES = {"float32": "<f4", "single": "<f4", "float": "<f4", "float64": "<f8", "double": "<f8"}
_TYPES |= {"uint8": "u1", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}


def is_spec(file: File) -> bool:
    """Whether a file has a spec file's name and, unless its .bin file is there, its content."""
    name = re.fullmatch(r"(.*)_spec(_\d+)?\.txt", file.path.name, re.IGNORECASE)
    return name is not None and (
        file.path.with_name(f"{name[1]}{name[2] or ''}.bin").exists() or bool(read_spec(file))
    )


def is_description(file: File) -> bool:
    """Whether a file is the one that `write_corpus` adds to the layout."""
    return file.path.name == DESCRIPTION


def spec_of(path: Path) -> Path:
    """Return where the spec file of a .bin belongs: a_spec_001.txt for a_001.bin."""
    return path.with_name(re.sub(r"(_\d+)?$", r"_spec\1.txt", path.stem, count=1))


def read(file: File) -> dict[str, Stored]:
    """Little-endian and column-major, with its shape in a spec file. Float32 labels need none."""
    path, size, spec = file.path, file.size, spec_of(file.path)
    spec = spec if spec.exists() else spec.with_suffix(".TXT")
    if not spec.exists():
        values = np.frombuffer(file.head, "<f4", len(file.head) // 4)
        if size % 4 or not (np.isfinite(values).all() and (values % 1 == 0).all()):
            raise DataError(f"{path} has no spec file. Put its {_SPEC} in {spec_of(path).name}.")
        return {"": Stored(raw(file, 0, (size // 4,), np.dtype("<f4"), by_column=False))}
    frames, dims, dtype = read_spec(File(spec))
    if frames * dims * dtype.itemsize != size:
        raise DataError(
            f"{path} has {size:,} bytes, but {spec.name} says {frames} × {dims} {dtype.name}, "
            f"which is {frames * dims * dtype.itemsize:,}. One of them is cut short or out of date."
        )
    data = raw(file, 0, (frames, dims), dtype, by_column=True)
    if dims == 768 and "mrcg" in path.stem.casefold():
        return {"": Stored(data, name="MRCG dims", blocks=BLOCKS)}
    return {"": Stored(data)}


def read_description(file: File) -> tuple[dict[str, Any], list[str]]:
    """`dataviz.json`, in which `write_corpus` keeps the grid and the class names."""
    with reading(file.path, "a corpus's description"):
        noted = json.loads(file.text)
        return {
            "grid": noted["grid"] and FrameGrid(**noted["grid"]),
            "name": str(noted["name"]),
            "unit": str(noted["unit"]),
            "blocks": tuple(map(str, noted["blocks"])),
            "frequencies": noted["frequencies"] and np.array(noted["frequencies"], float),
        }, list(map(str, noted["classes"]))


def read_spec(file: File) -> tuple[int, int, np.dtype]:
    """`x_spec_001.txt` holds the `frames,dims[,type]` of `x_001.bin`."""
    line = _SPEC_LINE.fullmatch(file.text)
    if line is None or not int(line[2]):
        raise DataError(f"{file.path} must hold one line: {_SPEC}.")
    name = one_of(f"{file.path}: the type", (line[3] or "float32").lower(), _TYPES)
    return int(line[1]), int(line[2]), np.dtype(_TYPES[name])
