"""The multi-resolution cochleagram (MRCG) of the bDNN toolkit."""

from functools import cache, partial

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.signals import Audio, Features
from dataviz.features.dynamic import slope
from dataviz.features.frames import computed, grid_for
from dataviz.features.spectral import FLOOR

GRID = FrameGrid(16000, 400, 160, offset=-240)  # frame m ends at sample 160 * (m + 1)
BLOCKS = tuple(f"{order}C{n}" for order in ("", "Δ", "ΔΔ") for n in (1, 2, 3, 4))
_HALO = 15  # frames that the 23 × 23 mean and the deltas reach
_STRIP = 128  # frames that stay in the processor's cache, and are too few for BLAS to share out
_RUN_IN = 19 + 16  # frames of the long window, and for the filters to forget their start
# The equal-loudness contour of BS 3383 from 50 Hz to 8 kHz: Hz, then its A, 1000 B and T.
_LOUDNESS = (
    "50 63 80 100 125 160 200 250 315 400 500 630 800 1000 1250 1600 2000 2500 3150 4000 5000 "
    "6300 8000",
    "1.724 1.579 1.512 1.466 1.426 1.394 1.372 1.344 1.304 1.256 1.203 1.135 1.062 1 0.967 0.943 "
    "0.932 0.933 0.937 0.952 0.974 1.027 1.135",
    "3.83 2.86 2.59 2.57 2.56 2.55 2.54 2.48 2.29 2.01 1.62 1.11 0.52 0 -0.39 -0.67 -0.92 -1.05 "
    "-1.04 -0.88 -0.55 0 0.89",
    "41.7 35.5 29.8 25.1 20.7 16.8 13.8 11.2 8.9 7.2 6 5 4.4 4.2 3.7 2.6 1 -1.2 -3.6 -3.9 -1.1 6.6 "
    "15.3",
)


def mrcg(audio: Audio, grid: FrameGrid | None = None) -> Features:
    """Compute MRCG (Chen, Wang and Wang, 2014) as the bDNN toolkit's MATLAB code does.

    Four cochleagrams of 64 gammatone channels (over 25 ms, over 200 ms, and the first under two
    square means), then their deltas and double deltas. The level of the audio does not matter.

    Parameters
    ----------
    audio : Audio
        At 16 kHz.
    grid : FrameGrid, optional
        MRCG has one grid, 25 ms / 10 ms with an offset of -240 samples; any other is refused.

    Returns
    -------
    Features
        768 dimensions for each 160 samples.

    Examples
    --------
    >>> mrcg(Audio(np.ones(1600), 16000)).values.shape
    (10, 768)
    """
    if grid_for(audio, None).rate != GRID.rate or grid not in (None, GRID):
        raise DataError(
            f"MRCG is defined for 16000 Hz on {GRID!r} only, not for {audio.rate} Hz"
            + (f" on {grid!r}." if grid else ". Resample with rate=16000.")
        )
    data = computed(audio.data, (GRID.count(len(audio)), 768), partial(_fill, audio))
    return Features(data, GRID, name="MRCG dims", blocks=BLOCKS)


@cache
def _filters() -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's pole and gain."""
    erbs = np.linspace(np.log10(1 + 0.00437 * 50), np.log10(1 + 0.00437 * 8000), 64)
    centres = (10**erbs - 1) / 0.00437
    decay = 2 * np.pi * 1.019 * 24.7 * 10**erbs / GRID.rate
    hertz, *table = (np.array(row.split(), float) for row in _LOUDNESS)
    a, b, threshold = (np.interp(centres, hertz, row) for row in table)
    loudness = 4.2 + a * (60 - threshold) / (1 + b / 1000 * (60 - threshold))
    poles = np.exp(2j * np.pi * centres / GRID.rate - decay)
    gains = 10 ** (loudness / 20 - 3) / 3 * decay**4
    return poles, gains


@cache
def _box(size: int) -> np.ndarray:
    """Return the matrix that sums neighbouring channels and divides by the whole square."""
    near = np.abs(np.arange(64)[:, None] - np.arange(64)) <= size // 2
    return (near / size**2).astype(np.float32)


def _fill(audio: Audio, first: int, out: np.ndarray) -> None:
    from dataviz.features.kernels import correlate, gammatone_energies

    start, stop = max(first - _HALO, 0), min(first + len(out) + _HALO, GRID.count(len(audio)))
    samples = audio.read((start - _RUN_IN) * GRID.hop, stop * GRID.hop)
    samples = samples * np.float32(1000 / (audio.rms or 1))
    samples += np.float32(1e-9)  # in digital silence the filters would sink into slow subnormals
    halves = gammatone_energies(samples, *_filters(), GRID.hop // 2)
    short = correlate(halves, np.ones(5, np.float32), -4, False)[1::2]
    long = correlate(halves[::2] + halves[1::2], np.ones(20, np.float32), -19, False)
    c1, c2 = (np.log10(np.maximum(energy[_RUN_IN:], FLOOR)) for energy in (short, long))
    sums = {n: correlate(c1, np.ones(n, np.float32), -(n // 2), False) for n in (11, 23)}
    for at in range(0, len(out), _STRIP):
        target, centre = out[at : at + _STRIP], first - start + at
        lead = min(centre, 4)
        rows = slice(centre - lead, centre + _STRIP + 4)
        static = np.hstack([c1[rows], c2[rows], *(sums[n][rows] @ _box(n) for n in sums)])
        parts = static, slope(static, 4), slope(slope(static, 2), 2)
        np.concatenate([part[lead : lead + len(target)] for part in parts], axis=1, out=target)
