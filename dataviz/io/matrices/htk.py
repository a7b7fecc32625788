"""HTK parameter files, plain and compressed."""

import math
import struct
from functools import partial

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.io.files import File, Unrecognized
from dataviz.io.matrices.base import Stored, converted, raw

_COMPRESSED, _CHECKSUM = 0o2000, 0o10000
_KINDS = "WAVEFORM LPC LPREFC LPCEPSTRA LPDELCEP IREFC MFCC FBANK MELSPEC USER DISCRETE PLP".split()


def _header(file: File) -> tuple[int, int, int, int] | None:
    """Return frames, period, bytes a frame and kind, if they agree with the file's size."""
    frames, period, size, kind = struct.unpack(">iihH", file.head[:12].ljust(12, b"\xff"))
    extra = file.size - 12 - frames * size
    plausible = frames >= 0 and period > 0 and size > 0 and kind & 0o77 < len(_KINDS)
    agrees = extra in (0, 2 * bool(kind & _CHECKSUM))
    return (frames, period, size, kind) if plausible and agrees else None


def is_htk(file: File) -> bool:
    """Whether a file's header agrees with its size, which is all that marks the format."""
    return _header(file) is not None


def read(file: File) -> dict[str, Stored]:
    """Plain or compressed, known by a header that agrees with the size.

    The window is not stored, so a frame is taken as one hop.
    """
    if (header := _header(file)) is None:
        counts = (int.from_bytes(file.head[:4], order) for order in ("little", "big"))
        if file.size in (4 * count + 4 for count in counts):
            raise Unrecognized(f"{file} seems to be Sphinx's .mfc, not HTK's. Save it as .npy.")
        raise DataError(
            f"{file} has no HTK header that agrees with its size. It may be cut short, or little-endian."
        )
    frames, period, size, kind = header
    name, compressed = _KINDS[kind & 0o77], bool(kind & _COMPRESSED)
    dtype = np.dtype(">i2" if compressed else ">f4")
    dims, rest = divmod(size, dtype.itemsize)
    if name in ("WAVEFORM", "DISCRETE", "IREFC") or rest or frames < 4 * compressed:
        raise DataError(
            f"{file} holds HTK {name} data of {size} bytes a frame, not features. Convert it with HCopy."
        )
    data = raw(file, 12 + 4 * size * compressed, (frames - 4 * compressed, dims), dtype, False)
    if compressed:
        scale, shift = raw(file, 12, (2, dims), np.dtype(">f4"), False)[:]
        if not (np.isfinite(shift).all() and (np.abs(scale) > 1e-30).all()):
            raise DataError(f"{file} has a damaged table of compression factors. Copy it again.")
        data = converted(data, partial(_expand, scale, shift))
    tick = math.gcd(period, 625)  # 625 units of 100 ns are a sample at 16 kHz
    grid = FrameGrid(10_000_000 // tick, period // tick, period // tick)
    notes = ("HTK files store no window length, so a frame is taken as one hop; grid= sets it",)
    return {"": Stored(data, grid=grid, name=f"HTK {name} dims", notes=notes)}


def _expand(scale: np.ndarray, shift: np.ndarray, codes: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (codes + shift) / scale
