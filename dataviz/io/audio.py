"""Sound files, through libsndfile."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from dataviz.core.cache import LazyArray
from dataviz.core.errors import DataError, whole
from dataviz.core.signals import Audio
from dataviz.core.wording import counted
from dataviz.io.files import PathLike, existing, first_bytes, reading, require_unchanged, stamp
from dataviz.io.resampling import resampled
from dataviz.io.unknown import refusal, seems

SUFFIXES = frozenset(
    ".wav .wave .flac .ogg .oga .opus .mp3 .sph .nist .aif .aiff .aifc .au .snd .caf .w64 .rf64 "
    ".voc .paf .svx .8svx .sf .ircam .pvf .xi .sds .avr .wve".split()
)
MAX_EXPANSION, MAX_RATE = 20_000, 10_000_000
_BLOCK = 1 << 20
_UNKNOWN = 2**63 - 1
_RUN_IN = 48_000  # samples that a lossy decoder needs to settle after a seek


def read_audio(path: PathLike, *, channel: int | None = None, rate: int | None = None) -> Audio:
    """Read a sound file.

    Parameters
    ----------
    path : path
        Any file that libsndfile reads: WAV, FLAC, Ogg, Opus, MP3, SPHERE and more.
    channel : int, optional
        The channel to take, counted from 0. By default, the mean of all.
    rate : int, optional
        Resample to this rate. By default the file's own is kept.

    Returns
    -------
    Audio
    """
    audio = resampled(open_audio(existing(path), channel), rate)
    return Audio(audio.data[:], audio.rate, audio.channels)


def open_audio(path: Path, channel: int | None = None) -> Audio:
    """Read a sound file's header, and leave the samples for later."""
    if path.is_dir() or (path.suffix.lower() not in SUFFIXES and seems(path)):
        raise refusal(
            path, "audio", ["WAV", "FLAC", "Ogg", "Opus", "MP3", "SPHERE", "AIFF and others"]
        )
    with reading(path, "audio"), soundfile.SoundFile(path) as file:
        rate, length, channels, before = file.samplerate, file.frames, file.channels, stamp(path)
        if file.format == "MP3" or length == _UNKNOWN:
            length = _true_length(file)
        if length * channels > MAX_EXPANSION * before[0] or rate > MAX_RATE:
            raise DataError(
                f"{path} claims {length:,} samples at {rate:,} Hz in {before[0]:,} bytes. The "
                f"limits are {MAX_EXPANSION:,} samples a byte and {MAX_RATE:,} Hz. Export it "
                "again."
            )
        if _cut_short(path, file):
            raise DataError(
                f"{path} and its header disagree on its length. It was cut short, or never "
                "closed: copy it again."
            )
    if channel is not None and whole("channel", channel, 0) >= channels:
        raise DataError(f"{path} has {counted(channels, 'channel')}, so no channel {channel}.")
    samples = LazyArray((length,), partial(_read, path, before, channel))
    return Audio(samples, rate, channels if channel is None else 1)


def _cut_short(path: Path, file: soundfile.SoundFile) -> bool:
    """Whether libsndfile has quietly made do with less than the file announces."""
    if file.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", first_bytes(path, 1024))
        return count is not None and int(count[1]) > file.frames * file.channels
    sizes = re.findall(
        r"(?:data|SSND|Data Size|riff) *: (\d+) \(should be (\d+)\)", file.extra_info
    )
    unended = "lacks an end-of-stream" in file.extra_info
    empty = not file.frames and path.stat().st_size > 10_000
    return (
        unended or empty or any(int(held) + 8 < int(said) < 0x7F000000 for said, held in sizes)
    )  # a stream claims the maximum


def _true_length(file: soundfile.SoundFile) -> int:
    """Return the length, which an MP3's header may overstate and a stream's may lack."""
    if 0 < file.frames < _UNKNOWN:
        with suppress(soundfile.LibsndfileError):
            if file.seek(file.frames - 1) == file.frames - 1 and len(file.read(1)):
                return file.frames
        file.seek(0)
    length = 0
    while count := len(file.read(_BLOCK, "float32")):
        length += count
    return length


def _read(
    path: Path, before: tuple[int, int], channel: int | None, start: int, stop: int
) -> np.ndarray:
    with reading(path, "audio"), soundfile.SoundFile(path) as file:
        require_unchanged(path, before)
        lead = min(start, _RUN_IN * (file.format in ("MP3", "OGG"))) if file.seekable() else start
        if start > lead:
            file.seek(start - lead)
        samples = file.read(stop - start + lead, "float32", always_2d=True)[lead:]
    if len(samples) < stop - start:
        raise DataError(
            f"{path} ends at sample {start + len(samples):,}, before its header says. "
            "It was cut short: copy it again."
        )
    if channel is None and samples.shape[1] > 1:
        return samples.mean(axis=1)
    return np.ascontiguousarray(samples[:, channel or 0])
