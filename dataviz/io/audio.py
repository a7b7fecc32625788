"""Sound files, through libsndfile."""

from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from dataviz.core.cache import LazyArray
from dataviz.core.errors import DataError, whole
from dataviz.core.signals import Audio
from dataviz.core.wording import counted
from dataviz.io.files import PathLike, existing, reading, require_unchanged, stamp

SUFFIXES = frozenset(
    ".wav .wave .flac .ogg .oga .opus .mp3 .sph .nist .aif .aiff .aifc .au .snd .caf .w64 .rf64 "
    ".voc .paf .svx .8svx .sf .ircam .pvf .xi .sds .avr .wve".split()
)
_BLOCK = 1 << 20


def read_audio(path: PathLike, *, channel: int | None = None) -> Audio:
    """Read a sound file at its own rate.

    Parameters
    ----------
    path : path
        Any file that libsndfile reads: WAV, FLAC, Ogg, Opus, MP3, SPHERE and more.
    channel : int, optional
        The channel to take, counted from 0. By default, the mean of all.

    Returns
    -------
    Audio
    """
    audio = open_audio(existing(path), channel)
    return Audio(audio.data[:], audio.rate, audio.channels)


def open_audio(path: Path, channel: int | None = None) -> Audio:
    """Read a sound file's header, and leave the samples for later."""
    with reading(path, "audio"), soundfile.SoundFile(path) as file:
        rate, length, channels = file.samplerate, file.frames, file.channels
        if file.format == "MP3":
            length = _true_length(file)
        before = stamp(path)
    if channel is not None and whole("channel", channel, 0) >= channels:
        raise DataError(f"{path} has {counted(channels, 'channel')}, so no channel {channel}.")
    samples = LazyArray((length,), partial(_read, path, before, channel))
    return Audio(samples, rate, channels if channel is None else 1)


def _true_length(file: soundfile.SoundFile) -> int:
    """Count an MP3's samples, since its header may only estimate them."""
    length = 0
    while count := len(file.read(_BLOCK, "float32")):
        length += count
    return length


def _read(
    path: Path, before: tuple[int, int], channel: int | None, start: int, stop: int
) -> np.ndarray:
    with reading(path, "audio"), soundfile.SoundFile(path) as file:
        require_unchanged(path, before)
        if start:
            file.seek(start)
        samples = file.read(stop - start, "float32", always_2d=True)
    if len(samples) < stop - start:
        raise DataError(
            f"{path} ends at sample {start + len(samples):,}, before its header says. "
            "It was cut short: copy it again."
        )
    if channel is None and samples.shape[1] > 1:
        return samples.mean(axis=1)
    return np.ascontiguousarray(samples[:, channel or 0])
