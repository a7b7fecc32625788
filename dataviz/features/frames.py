"""What all feature functions share: the default grid, and computing in blocks on demand."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.lazy import Array, LazyArray, is_whole
from dataviz.core.signals import Audio
from dataviz.core.work import run

_TASK = 2048  # frames that are worth a thread
_usual_grid = cache(FrameGrid.from_seconds)  # one for all recordings of a rate


def grid_for(audio: Audio, grid: FrameGrid | None) -> FrameGrid:
    """Return the grid, by default 25 ms every 10 ms, if it suits the audio."""
    if not isinstance(audio, Audio):
        hint = "its .audio" if hasattr(audio, "audio") else "dv.Audio(samples, rate)"
        raise DataError(f"Expected Audio, not {type(audio).__name__}. Use {hint}.")
    if grid is None:
        return _usual_grid(audio.rate)
    if not isinstance(grid, FrameGrid):
        raise DataError(
            f"grid must be a FrameGrid, not {grid!r}. Name other settings, as in bands=80."
        )
    if grid.rate != audio.rate:
        raise DataError(
            f"The grid is for {grid.rate} Hz but the audio is at {audio.rate} Hz. "
            f"Use FrameGrid.from_seconds({audio.rate})."
        )
    return grid


def computed(
    source: Array, shape: tuple[int, int], fill: Callable[[int, np.ndarray], None]
) -> Array:
    """Make the matrix that ``fill(first_frame, out)`` writes; lazily if its source is lazy."""
    lazy = LazyArray(shape, partial(_compute, fill, shape[1]), is_whole(source))
    return lazy if isinstance(source, LazyArray) else lazy[:]


def _compute(
    fill: Callable[[int, np.ndarray], None], dims: int, start: int, stop: int
) -> np.ndarray:
    out = np.empty((stop - start, dims), np.float32)
    size = -(-len(out) // -(-len(out) // _TASK))  # even shares
    list(run(lambda at: fill(start + at, out[at : at + size]), range(0, len(out), size)))
    return out
