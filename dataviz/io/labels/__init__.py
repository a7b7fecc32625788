"""Labels: a file for each family of formats, and class numbers in arrays."""

from pathlib import Path

import numpy as np

from dataviz.core.classes import class_numbers
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import UNNAMED, Labels, Tier
from dataviz.io import matrices
from dataviz.io.matrices.base import Stored


def vector_of(path: Path, arrays: dict[str, Stored], key: str | None = None) -> np.ndarray:
    """Return a file's class number for each frame or sample."""
    stored = matrices.pick(path, arrays, key, vector=True)
    return class_numbers(stored.data[:], f"The labels in {path}")


def runs_of(vector: np.ndarray, rate: int | None = None) -> Labels:
    """Return the runs of class numbers: in seconds or, without a rate, in frames."""
    tier = Tier.of_runs(UNNAMED, vector, FrameGrid(rate or 1, 1, 1))
    return Labels((tier,), unit="s" if rate else "frames")
