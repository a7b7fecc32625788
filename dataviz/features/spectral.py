"""Power spectra and mel bands, in decibels."""

import math
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dataviz.core.errors import Finding, one_of, whole
from dataviz.core.grid import FrameGrid
from dataviz.core.lazy import Array
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import counted, listing
from dataviz.features.frames import computed, grid_for

FLOOR = 1e-10  # -100 dB keeps digital silence finite
_BLOCK = 1 << 20  # samples at a time: fewer would have the threads queue for the interpreter's lock
_STACK = 128  # frames in one matrix product
# Each window shape is a sum of cosines with these weights.
SHAPES = {
    "hann": (0.5, 0.5),
    "hamming": (0.54, 0.46),
    "blackman": (0.42, 0.5, 0.08),
    "boxcar": (1,),
}


def spectrogram(
    audio: Audio, grid: FrameGrid | None = None, *, shape: str = "hann", fft_size: int | None = None
) -> Features:
    """Compute the power spectrum of each frame, in dB.

    Parameters
    ----------
    audio : Audio
    grid : FrameGrid, optional
        By default 25 ms every 10 ms.
    shape : {"hann", "hamming", "blackman", "boxcar"}
        The window, in its periodic form.
    fft_size : int, optional
        Pad each frame to this length. It changes neither the frames nor their times.

    Returns
    -------
    Features
        ``fft_size // 2 + 1`` bins a frame.

    Examples
    --------
    >>> spectrogram(Audio(np.zeros(16000), 16000)).values.shape
    (98, 201)
    """
    grid, size = _settings(audio, grid, shape, fft_size)
    fill = partial(_fill, audio, grid, shape, size, None)
    data = computed(audio.data, (grid.count(len(audio)), size // 2 + 1), fill)
    return Features(data, grid, name="spectrum bins", unit="dB", frequencies=_bins(grid.rate, size))


def log_mel(
    audio: Audio,
    grid: FrameGrid | None = None,
    bands: int = 40,
    *,
    shape: str = "hann",
    fft_size: int | None = None,
) -> Features:
    """Compute the power in mel bands, in dB, on Slaney's scale with bands of equal area.

    Parameters
    ----------
    audio, grid, shape, fft_size
        As for `spectrogram`.
    bands : int
        How many bands lie between 0 Hz and half the rate.

    Returns
    -------
    Features
        Its notes name any band that is too narrow to hold a bin.

    Examples
    --------
    >>> log_mel(Audio(np.zeros(16000), 16000), bands=80).values.shape
    (98, 80)
    """
    grid, size = _settings(audio, grid, shape, fft_size)
    _, centres, notes = _mel_bank(grid.rate, size, whole("bands", bands))
    fill = partial(_fill, audio, grid, shape, size, bands)
    data = computed(audio.data, (grid.count(len(audio)), bands), fill)
    return Features(data, grid, name="log-mel bands", unit="dB", frequencies=centres, notes=notes)


def mfcc(
    audio: Audio,
    grid: FrameGrid | None = None,
    coefficients: int = 13,
    *,
    bands: int = 40,
    shape: str = "hann",
    fft_size: int | None = None,
) -> Features:
    """Compute mel cepstra: the orthonormal cosine transform of `log_mel`, with no liftering.

    Parameters
    ----------
    audio, grid, bands, shape, fft_size
        As for `log_mel`.
    coefficients : int
        How many to keep, from c0 on.

    Returns
    -------
    Features

    Examples
    --------
    >>> mfcc(Audio(np.zeros(16000), 16000)).values.shape
    (98, 13)
    """
    mel = log_mel(
        audio,
        grid,
        whole("bands", bands, whole("coefficients", coefficients)),
        shape=shape,
        fft_size=fft_size,
    )
    data = computed(mel.data, (len(mel), coefficients), partial(_cepstra, mel.data))
    return Features(data, mel.grid, name="MFCCs", notes=mel.notes)


def _cepstra(mel: Array, first: int, out: np.ndarray) -> None:
    from scipy.fft import dct

    out[:] = dct(mel[first : first + len(out)], norm="ortho")[:, : out.shape[1]]


def _settings(
    audio: Audio, grid: FrameGrid | None, shape: str, fft_size: int | None
) -> tuple[FrameGrid, int]:
    grid = grid_for(audio, grid)
    one_of("shape", shape, SHAPES)
    return grid, grid.window if fft_size is None else whole("fft_size", fft_size, grid.window)


def _fill(
    audio: Audio,
    grid: FrameGrid,
    shape: str,
    size: int,
    bands: int | None,
    first: int,
    out: np.ndarray,
) -> None:
    from scipy.fft import rfft

    start, last = grid.frames_to_samples([first, first + len(out) - 1]).tolist()
    frames = sliding_window_view(audio.read(start, last + grid.window), grid.window)[:: grid.hop]
    window, step = _window(shape, grid.window), max(1, _BLOCK // size)
    count, height = len(out), min(len(out), _STACK)
    stacks = np.empty((-(-count // height), height, size // 2 + 1), np.float32)
    power, padding = np.split(stacks.reshape(-1, size // 2 + 1), [count])
    for at in range(0, count, step):
        part = slice(at, at + step)
        np.abs(rfft(np.einsum("ij,j->ij", frames[part], window), size), out=power[part])
    power *= power
    if bands is not None:
        padding[:] = 0
        power = _mel_power(stacks, _mel_bank(grid.rate, size, bands)[0], bands)[:count]
    np.log(np.clip(power, FLOOR, np.inf, out=out), out=out)
    out *= 10 / math.log(10)


def _mel_power(stacks: np.ndarray, bank: list, bands: int) -> np.ndarray:
    """Multiply in stacks: few calls, yet products too small for BLAS to take other cores."""
    mel = np.empty((*stacks.shape[:2], bands), np.float32)
    for bins, some, weights in bank:
        np.matmul(stacks[..., bins], weights, out=mel[..., some])
    return mel.reshape(-1, bands)


@cache
def _window(shape: str, size: int) -> np.ndarray:
    phase = 2 * np.pi * np.arange(size) / size
    terms = [(-1) ** k * weight * np.cos(k * phase) for k, weight in enumerate(SHAPES[shape])]
    return np.sum(terms, axis=0).astype(np.float32)


@cache
def _bins(rate: int, size: int) -> np.ndarray:
    return np.fft.rfftfreq(size, 1 / rate)


@cache
def _mel_bank(rate: int, size: int, bands: int) -> tuple[list, np.ndarray, tuple[Finding, ...]]:
    """Return the weights in blocks, the centres in Hz, and a note on empty bands."""
    step, top = np.log(6.4) / 27, rate / 2  # linear up to 1 kHz, which is 15 mel, then logarithmic
    mels = np.linspace(0, 15 + np.log(top / 1000) / step if top > 1000 else top * 0.015, bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))
    low, centre, high, bins = edges[:-2], edges[1:-1], edges[2:], _bins(rate, size)[:, None]
    triangles = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
    weights = (np.maximum(triangles, 0) * 2 / (high - low)).astype(np.float32)
    empty = np.flatnonzero(~weights.any(axis=0))
    note = (
        f"{counted(len(empty), 'empty mel band')} ({listing(empty, 12)}): "
        "use fewer bands or a longer window"
    )
    blocks = []  # most weights are zero
    for some in (slice(first, first + 8) for first in range(0, bands, 8)):
        used = np.flatnonzero(weights[:, some].any(axis=1)).tolist() or [0]
        rows = slice(used[0], used[-1] + 1)
        blocks.append((rows, some, weights[rows, some].copy()))
    notes = (Finding("assumed", "info", "", note, dimension=int(empty[0])),) if len(empty) else ()
    return blocks, centre, notes
