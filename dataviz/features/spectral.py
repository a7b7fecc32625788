"""Power spectra and mel bands, in decibels."""

import math
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dataviz.core.errors import Finding, check_int, one_of
from dataviz.core.grid import FrameGrid
from dataviz.core.lazy import Array
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import counted, listing
from dataviz.features.frames import computed, grid_for

FLOOR = 1e-10  # -100 dB keeps digital silence finite
_BLOCK = 1 << 19  # samples at a time: fewer would have the threads queue for the interpreter's lock
_STACK = 64  # frames in one matrix product
_MEL_STEP = np.log(6.4) / 27  # of the log frequency, above 1 kHz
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
    _, centres, notes = _mel_bank(grid.rate, size, check_int("bands", bands))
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
        check_int("bands", bands, check_int("coefficients", coefficients)),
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
    return grid, grid.window if fft_size is None else check_int("fft_size", fft_size, grid.window)


def _fill(
    audio: Audio,
    grid: FrameGrid,
    shape: str,
    size: int,
    bands: int | None,
    first: int,
    out: np.ndarray,
) -> None:
    start, last = grid.frames_to_samples([first, first + len(out) - 1]).tolist()
    frames = sliding_window_view(audio.read(start, last + grid.window), grid.window)[:: grid.hop]
    window = _window(shape, grid.window)
    step = _STACK * max(_BLOCK // (_STACK * size), 1)
    for at in range(0, len(out), step):
        squares, power = _squares(frames[at : at + step], window, size), out[at : at + step]
        if bands is None:
            np.add(squares[:, 0::2], squares[:, 1::2], out=power)
        else:
            _mel_power(squares, _mel_bank(grid.rate, size, bands)[0], power)
    np.log(np.clip(out, FLOOR, np.inf, out=out), out=out)
    out *= 10 / math.log(10)


def _squares(frames: np.ndarray, window: np.ndarray, size: int) -> np.ndarray:
    """Return the squared real and imaginary part of each bin, side by side."""
    from scipy.fft import rfft

    spectra = rfft(np.einsum("ij,j->ij", frames, window), size)
    parts = spectra.view(spectra.real.dtype)
    return np.square(parts, out=parts)


def _mel_power(squares: np.ndarray, bank: list, out: np.ndarray) -> None:
    """Multiply in stacks: few calls, yet products too small for BLAS to take other cores."""
    stacked = len(out) - len(out) % _STACK
    for rows, height in ((slice(stacked), _STACK), (slice(stacked, None), len(out) - stacked)):
        if len(out[rows]):
            stacks = squares[rows].reshape(-1, height, squares.shape[1])
            mel = out[rows].reshape(-1, height, out.shape[1])
            for columns, bands, weights in bank:
                np.matmul(stacks[..., columns], weights, out=mel[..., bands])


@cache
def _window(shape: str, size: int) -> np.ndarray:
    phase = 2 * np.pi * np.arange(size) / size
    terms = [(-1) ** k * weight * np.cos(k * phase) for k, weight in enumerate(SHAPES[shape])]
    return np.sum(terms, axis=0).astype(np.float32)


@cache
def _bins(rate: int, size: int) -> np.ndarray:
    return np.fft.rfftfreq(size, 1 / rate)


def hz_to_mel(hz: np.ndarray | float) -> np.ndarray:
    """Return frequencies on Slaney's scale: linear up to 1 kHz, which is 15 mel, then logarithmic."""
    return np.where(hz > 1000, 15 + np.log(np.maximum(hz, 1000) / 1000) / _MEL_STEP, hz * 0.015)


@cache
def _mel_bank(rate: int, size: int, bands: int) -> tuple[list, np.ndarray, tuple[Finding, ...]]:
    """Return the weights in blocks, the centres in Hz, and a note on empty bands."""
    mels = np.linspace(0, hz_to_mel(rate / 2), bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(_MEL_STEP * (mels - 15)))
    low, centre, high, bins = edges[:-2], edges[1:-1], edges[2:], _bins(rate, size)[:, None]
    triangles = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
    weights = (np.maximum(triangles, 0) * 2 / (high - low)).astype(np.float32)
    empty = np.flatnonzero(~weights.any(axis=0))
    note = (
        f"{counted(len(empty), 'empty mel band')} ({listing(empty, 12)}): "
        "use fewer bands or a longer window"
    )
    weights = np.repeat(weights, 2, axis=0)  # for the real and the imaginary part
    blocks = []  # most weights are zero
    for some in (slice(first, first + 8) for first in range(0, bands, 8)):
        used = np.flatnonzero(weights[:, some].any(axis=1)).tolist() or [0]
        rows = slice(used[0], used[-1] + 1)
        blocks.append((rows, some, weights[rows, some].copy()))
    notes = (Finding("assumed", "info", "", note, dimension=int(empty[0])),) if len(empty) else ()
    return blocks, centre, notes
