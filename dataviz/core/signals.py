"""Audio and Features: values that carry their time base."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dataviz.core.errors import DataError, Finding, check_int
from dataviz.core.grid import FRAMES, FrameGrid, Span
from dataviz.core.lazy import Array, LazyArray, loaded
from dataviz.core.wording import Described, counted, duration


def numeric(values: Any, what: str) -> np.ndarray:
    """Return real numbers as an array, or refuse them."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"{what} must be an array of numbers, with rows of one length.") from error
    if array.dtype.kind not in "biuf":
        raise DataError(f"{what} must hold real numbers, not {array.dtype.name}.")
    return array


def floats(array: np.ndarray) -> np.ndarray:
    """Return native float32 where that loses nothing, else float64."""
    return array.astype(np.promote_types(array.dtype, np.float32).newbyteorder("="), copy=False)


def _full_scale(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.name in ("int16", "int32"):
        return samples.astype(np.float32) / np.float32(-np.iinfo(samples.dtype).min)
    if samples.dtype.kind in "iu" and np.abs(samples).max(initial=0) > 1:
        raise DataError(f"The full scale of {samples.dtype} samples is unknown. Divide by it.")
    return samples.astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False, repr=False)
class Audio(Described):
    """One channel of sound.

    Parameters
    ----------
    data : array_like
        The samples, with full scale at 1. Those of type int16 or int32 are scaled to that.
    rate : int
        Samples a second.
    channels : int
        How many channels were averaged into this one.

    Examples
    --------
    >>> audio = Audio(np.zeros(8000), rate=16000)
    >>> audio.duration, audio.samples.shape
    (0.5, (8000,))
    """

    data: Array
    rate: int
    channels: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", check_int("rate", self.rate))
        if not isinstance(self.data, LazyArray):
            data = _full_scale(numeric(self.data, "Audio"))
            if data.ndim != 1:
                raise DataError(f"Audio must have one axis, not {data.shape}. Pick a channel.")
            object.__setattr__(self, "data", data)

    def __len__(self) -> int:
        return len(self.data)

    @property
    def samples(self) -> np.ndarray:
        """All samples, as float32."""
        return loaded(self.data)

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self) / self.rate

    @cached_property
    def rms(self) -> float:
        """The root mean square of all samples."""
        parts = (self.data[at : at + (1 << 16)] for at in range(0, len(self), 1 << 16))
        return math.sqrt(
            sum(float(np.einsum("i,i", x, x, dtype=float)) for x in parts) / max(len(self), 1)
        )

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return a range of samples, with zeros beyond either end."""
        inside = self.data[max(start, 0) : max(stop, 0)]
        if len(inside) == stop - start:
            return inside
        before = min(max(-start, 0), stop - start)
        return np.pad(inside, (before, stop - start - before - len(inside)))

    def cut(self, span: Span) -> np.ndarray:
        """Return the samples of a span in seconds."""
        return self.read(*FrameGrid(self.rate, 1, 1).span_to_samples(span))

    def facts(self) -> list[str]:
        """Return the length and the rate."""
        mixed = [f"mean of {self.channels} channels"] if self.channels > 1 else []
        return [duration(self.duration), f"{self.rate:,} Hz", *mixed]


@dataclass(frozen=True, eq=False, repr=False)
class Features(Described):
    """A matrix of frames by dimensions.

    Parameters
    ----------
    data : array_like
        Shape (frames, dims).
    grid : FrameGrid, optional
        The time base. Without one, time is counted in frames.
    name : str
        What the dimensions are, such as ``"log-mel bands"``.
    unit : str
        The unit of the values, if all dimensions share one.
    frequencies : ndarray, optional
        Each dimension's centre in Hz.
    blocks : tuple of str
        Names of equally high blocks of dimensions that are stacked here.
    notes : tuple of Finding
        What was assumed in reading or computing the values.

    Examples
    --------
    >>> features = Features(np.zeros((98, 13)), FrameGrid(16000, 400, 160), name="MFCCs")
    >>> len(features), features.dims
    (98, 13)
    """

    data: Array
    grid: FrameGrid | None = None
    _: KW_ONLY
    name: str = "dims"
    unit: str = ""
    frequencies: np.ndarray | None = None
    blocks: tuple[str, ...] = ()
    notes: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.data, LazyArray):
            object.__setattr__(self, "data", floats(numeric(self.data, "Features")))
        if len(self.data.shape) != 2 or not self.dims:
            raise DataError(f"Features must have shape (frames, dims), not {self.data.shape}.")
        if not isinstance(self.grid, FrameGrid | None):
            raise DataError(f"grid must be a FrameGrid, not {self.grid!r}.")

    def __len__(self) -> int:
        return len(self.data)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    @property
    def dims(self) -> int:
        """Values in a frame."""
        return self.data.shape[1]

    @property
    def block_dims(self) -> int:
        """Dimensions in each stacked block, or all of them if there are no blocks."""
        return self.dims // max(len(self.blocks), 1)

    @property
    def values(self) -> np.ndarray:
        """The whole matrix. ``data[start:stop]`` reads only those frames."""
        return loaded(self.data)

    @property
    def clock(self) -> FrameGrid:
        """The grid or, without one, a grid whose unit of time is the frame."""
        return self.grid or FRAMES

    @property
    def end(self) -> float:
        """Where the last frame ends on the clock."""
        last = self.clock.frames_to_samples(len(self) - 1) + self.clock.window
        return float(last / self.clock.rate) if len(self) else 0.0

    @property
    def kind(self) -> str:
        """The dimensions and the grid, in words."""
        return f"{self.dims} {self.name}, {self.grid or 'no time base'}"

    def facts(self) -> list[str]:
        """Return the length and the kind."""
        return [counted(len(self), "frame"), self.kind]
