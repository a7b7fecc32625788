"""The one clock: conversions among samples, seconds and frames."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dataviz.core.errors import DataError, check_int

Span = tuple[float, float]


@dataclass(frozen=True)
class FrameGrid:
    """Where the frames of a signal lie, in whole samples.

    Frame ``k`` covers ``[offset + k*hop, offset + k*hop + window)`` and is drawn at its centre.

    Parameters
    ----------
    rate : int
        Samples a second.
    window, hop : int
        Length of a frame, and distance between frames, in samples.
    offset : int
        First sample of frame 0. ``-(window // 2)`` gives centred frames, as in librosa.

    Examples
    --------
    >>> FrameGrid(rate=16000, window=400, hop=160).count(16000)
    98
    >>> FrameGrid.from_seconds(16000, 0.025, 0.010, centred=True).count(16000)
    101
    """

    rate: int
    window: int
    hop: int
    offset: int = 0

    def __post_init__(self) -> None:
        for name in ("window", "hop"):
            if isinstance(value := getattr(self, name), float) and 0 < value < 1:
                raise DataError(
                    f"{name} is in samples, and {value} looks like seconds. "
                    "Use FrameGrid.from_seconds."
                )
        for name, least in (("rate", 1), ("window", 1), ("hop", 1), ("offset", -math.inf)):
            object.__setattr__(self, name, check_int(name, getattr(self, name), least))

    @classmethod
    def from_seconds(
        cls, rate: int, window: float = 0.025, hop: float = 0.010, *, centred: bool = False
    ) -> FrameGrid:
        """Make the grid whose window and hop are the nearest whole numbers of samples.

        Parameters
        ----------
        rate : int
            Samples a second.
        window, hop : float
            In seconds.
        centred : bool
            Centre frame ``k`` on sample ``k * hop`` instead of starting it there.
        """
        if max(window, hop) > 10:
            raise DataError(
                f"window and hop are in seconds, and {window} and {hop} look like milliseconds. "
                "For frames of over 10 s, or to give samples, use FrameGrid(rate, window, hop)."
            )
        size = round(window * rate)
        return cls(rate, size, round(hop * rate), -(size // 2) if centred else 0)

    @property
    def centred(self) -> bool:
        """Whether frame 0 is centred on sample 0."""
        return self.offset == -(self.window // 2) != 0

    def count(self, samples: int) -> int:
        """Return how many frames a signal has. Only centred frames run past its end."""
        room = samples - self.offset * (2 if self.centred else 1) - self.window
        return max(0, room // self.hop + 1) if samples else 0

    def frames_to_samples(self, frames: ArrayLike) -> Any:
        """Return the first sample of each frame."""
        return self.offset + np.asarray(frames, np.int64) * self.hop

    def frames_to_seconds(self, frames: ArrayLike) -> Any:
        """Return the time of each frame's centre. Frame ``k - 0.5`` is the left edge of ``k``."""
        return (self.offset + np.asarray(frames, float) * self.hop + self.window / 2) / self.rate

    def seconds_to_samples(self, seconds: ArrayLike) -> Any:
        """Return the nearest sample to each time."""
        # Rounding twice keeps float noise from deciding a tie.
        return np.floor(np.round(np.asarray(seconds, float) * self.rate, 4) + 0.5).astype(np.int64)

    def seconds_to_frames(self, seconds: ArrayLike) -> Any:
        """Return the frame whose centre is nearest to each time."""
        position = np.asarray(seconds, float) * self.rate - self.offset - self.window / 2
        return np.floor(np.round(position / self.hop, 6) + 0.5).astype(np.int64)

    def span_to_samples(self, span: Span) -> tuple[int, int]:
        """Return a span's first sample and the one past it. Equal spans get equal counts."""
        start, length = self.seconds_to_samples([span[0], span[1] - span[0]])
        return int(start), int(start + length)

    def span_to_frames(self, span: Span, frames: int) -> tuple[int, int]:
        """Return the half-open range of frames, out of so many, that show in a span."""
        first, last = self.seconds_to_frames(span)
        return int(np.clip(first, 0, frames)), int(np.clip(last + 1, 0, frames))

    def __str__(self) -> str:
        rounded = (float(f"{1000 * size / self.rate:.3g}") for size in (self.window, self.hop))
        return "{:g} ms / {:g} ms".format(*rounded)


FRAMES = FrameGrid(rate=1, window=1, hop=1)  # the clock of data with no time base
