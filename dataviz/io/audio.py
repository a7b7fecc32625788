"""Sound files, through libsndfile, and their resampling."""

import io
import mmap
import os
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import soundfile

from dataviz.core.errors import DataError, check_int
from dataviz.core.lazy import LazyArray
from dataviz.core.recipe import Stamp
from dataviz.core.signals import Audio
from dataviz.core.wording import counted
from dataviz.io.files import File, read_later, reading

SUFFIXES = frozenset(
    ".wav .wave .flac .ogg .oga .opus .mp3 .sph .nist .aif .aiff .aifc .au .snd .caf .w64 .rf64 "
    ".voc .paf .svx .8svx .sf .ircam .pvf .xi .sds .avr .wve".split()
)
MAX_EXPANSION, MAX_RATE = 20_000, 10_000_000
_MAGIC = re.compile(rb"(?s)(RIFF|RF64)....WAVE|fLaC|OggS|NIST_1A|FORM....AIF|ID3[\2-\4]")
_BLOCK, _PROBE = 1 << 18, 4096
_UNKNOWN = 2**63 - 1
_RUN_IN = 48_000  # samples that a lossy decoder needs to settle after a seek
_FAR = 1 << 22  # samples into an MP3, whose decoder finds a place by going through all before it
_MUTING = threading.Lock()
_SLACK = 128  # bytes that a size may overstate, since some writers count the header in
# Five frames in a row, so that a picture in a tag does not pass for sound.
_MP3_FRAMES = re.compile(rb"(\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd])(?>.{20,1800}?\1){4}", re.DOTALL)
# A data chunk with no size, followed by something other than the next chunk.
_UNSIZED = re.compile(rb"data(\0{4}|\xff{4})(?![\w ]{4}...\0|\Z)", re.DOTALL)


class _SoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Keep soundfile from seeking after each read, which fails at a FLAC stream's end."""
        return False

    def skip_to(self, frame: int) -> int:
        """Seek if the codec can, and return the frame reached."""
        if frame <= 0 or not super().seekable():
            return 0
        if self.format != "MP3":
            return self.seek(frame)
        reached = self.seek(frame - 1)
        with _muted():  # mpg123 may complain of the first frame after a seek, which it discards
            return reached + len(self.read(1))


@contextmanager
def _muted() -> Iterator[None]:
    """Drop what C libraries write to the standard error stream."""
    with _MUTING, Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def is_audio(file: File) -> bool:
    """Whether a file is named or starts like a sound file."""
    return file.suffix in SUFFIXES or _MAGIC.match(file.head) is not None


def read(sound: File) -> Audio:
    """Whatever libsndfile reads whole: WAV, FLAC, Ogg Vorbis, Opus, MP3, SPHERE, AIFF and more.

    Refused are files cut short, joined streams, and channels whose mean is silence.
    """
    path, channel = sound.path, sound.channel
    with reading(path, "audio"), _open(path) as file:
        rate, length, channels = file.samplerate, file.frames, file.channels
        if file.format == "MP3" or length == _UNKNOWN:
            length = _true_length(file)
        if length * channels > MAX_EXPANSION * sound.size or rate > MAX_RATE:
            raise DataError(
                f"{path} claims {length:,} samples at {rate:,} Hz in {sound.size:,} bytes. The "
                f"limits are {MAX_EXPANSION:,} samples a byte and {MAX_RATE:,} Hz. Export it again."
            )
        if _cut_short(sound, file):
            raise DataError(
                f"{path} and its header disagree on its length. It was cut short, or never "
                "closed: copy it again."
            )
        if length == file.frames and _stops_early(path, file.format, length):
            raise DataError(
                f"{path} goes on after sample {length:,}, where libsndfile stops: it is several "
                "streams joined, or an MP3 that does not state its length. Convert it: "
                f"ffmpeg -i {path.name} {path.stem}.flac"
            )
        last_seek = length - _last_page_length(path) if file.subtype == "VORBIS" else length
    if channel is not None and check_int("channel", channel, 0) >= channels:
        raise DataError(
            f"{path} has {counted(channels, 'channel')}, so no channel {channel}. They count from 0."
        )
    read_part = read_later(sound, "audio", _read, sound.stamp, last_seek, channel)
    samples = LazyArray((length,), read_part)
    if channel is None and channels > 1:
        samples[length // 2 : length // 2 + _PROBE]  # so that channels that cancel are refused now
    return Audio(samples, rate, channels if channel is None else 1)


def _open(path: Path) -> _SoundFile:
    try:
        file = _SoundFile(path)
    except soundfile.LibsndfileError:
        if re.match(rb"(?s)NIST_1A.*,embedded-", File(path).head[:1024]):
            raise DataError(
                f"{path} is compressed SPHERE (shorten), which libsndfile does not read. "
                f"Convert it: sph2pipe -f wav {path.name} out.wav"
            ) from None
        raise
    if not file.frames and file.format in ("WAV", "WAVEX", "RF64"):
        file.close()
        return _SoundFile(_with_data_size(path))
    return file


def _with_data_size(path: Path) -> mmap.mmap:
    """Map a WAV file that was never closed, and fill in its size. The file stays as it is."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    if chunk := _UNSIZED.search(data):
        size = len(data) - chunk.end()
        if data[:4] == b"RF64":
            struct.pack_into("<Q", data, 28, size)
        else:
            form = ">I" if data[:4] == b"RIFX" else "<I"
            struct.pack_into(form, data, chunk.start(1), size)
    return data


def _cut_short(sound: File, file: _SoundFile) -> bool:
    """Whether libsndfile has quietly made do with less than the file announces."""
    if file.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", sound.head[:1024])
        return count is not None and int(count[1]) > file.frames
    sizes = r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)"
    log = file.extra_info
    for said, held in re.findall(sizes, log) if "should be" in log else ():
        # A writer that streams claims about the most that the field can hold.
        streamed = any(abs(int(said) - 2**bits) < 2**25 for bits in (31, 32, 63))
        if int(said) > int(held) + _SLACK and not streamed:
            return True
    return (not file.frames and sound.size > 10_000) or "lacks an end-of-stream" in log


def _stops_early(path: Path, container: str, length: int) -> bool:
    """Whether sound follows the first Ogg stream, or the length stated or guessed for an MP3."""
    if container == "OGG":
        data = path.read_bytes()
        return data.find(b"OggS\0\2", data.find(b"OggS\0\0")) > 0  # a first page after others
    if container == "MP3" and (first := _MP3_FRAMES.search(data := path.read_bytes())):
        # In memory an MP3 must begin with a frame. Its size is kept, since the guess rests on it.
        stream = io.BytesIO(data[first.start() :] + bytes(first.start()))
        with _SoundFile(stream) as file:
            file.skip_to(min(length, file.frames) - 1)
            file.read(1)
        return _MP3_FRAMES.search(stream.read()) is not None
    return False


def _last_page_length(path: Path) -> int:
    """Count the samples of the last Ogg page, inside which libsndfile's Vorbis seeks go wrong."""
    positions = re.findall(rb"(?s)OggS\0.(.{8})", path.read_bytes())
    before, last = np.frombuffer(b"".join(positions[-2:]), "<i8").tolist()
    return last - before


def _true_length(file: _SoundFile) -> int:
    """Return the length, which an MP3's header may overstate and a stream's may lack."""
    if 0 < file.frames < _UNKNOWN:
        with suppress(soundfile.LibsndfileError):
            if file.skip_to(file.frames - 1) == file.frames - 1 and len(file.read(1)):
                return file.frames
        file.seek(0)
    return sum(map(len, _blocks(file)))


def _blocks(file: _SoundFile) -> Iterator[np.ndarray]:
    while len(block := file.read(_BLOCK, "float32")):
        yield block


@lru_cache(32)
def _kept_open(path: Path, before: Stamp, process: int, thread: int) -> _SoundFile:
    """Return a thread's own decoder of a file, which remembers where the frames lie."""
    return _SoundFile(path)


def _read(
    path: Path, before: Stamp, last_seek: int, channel: int | None, start: int, stop: int
) -> np.ndarray:
    with _open(path) as file:
        run_in = _RUN_IN if file.format in ("MP3", "OGG") else 0
        if file.format == "MP3" and start > _FAR:
            file = _kept_open(path, before, os.getpid(), threading.get_ident())
        first = file.skip_to(min(start, last_seek) - run_in)
        samples = file.read(stop - first, "float32", always_2d=True)
    if first + len(samples) < stop:
        raise DataError(
            f"{path} ends at sample {first + len(samples):,}, before its header says. "
            "It was cut short: copy it again."
        )
    samples = samples[start - first :]
    if channel is not None or samples.shape[1] == 1:
        return np.ascontiguousarray(samples[:, channel or 0])
    # A passage may cancel by chance, so the whole file has the last word.
    if _cancellation(samples) > 0 and _file_cancels(path, before):
        raise DataError(
            f"{path} has channels of opposite polarity, whose mean is silence. "
            "Pick one, as in channel=0."
        )
    return samples.mean(axis=1)


def _cancellation(samples: np.ndarray) -> float:
    """Return how far the energy of the channels' sum is below 2% of their own, less 16-bit noise."""
    own = np.einsum("ij,ij", samples, samples, dtype=float) - samples.size * 2.0**-30
    total = np.einsum("ij->i", samples)
    return 0.02 * own - np.einsum("i,i", total, total, dtype=float)


@lru_cache(1024)
def _file_cancels(path: Path, before: Stamp) -> bool:
    with _open(path) as file:
        return sum(map(_cancellation, _blocks(file))) > 0


def resampled(audio: Audio, rate: int | None) -> Audio:
    """Return audio at another rate, as SciPy's polyphase filter gives it. Parts are read on demand."""
    if rate is None or check_int("rate", rate) == audio.rate:
        return audio
    up, down = Fraction(rate, audio.rate).as_integer_ratio()
    samples = LazyArray((-(-len(audio) * up // down),), partial(_resample, audio, up, down))
    return replace(audio, data=samples, rate=rate)


def _resample(audio: Audio, up: int, down: int, start: int, stop: int) -> np.ndarray:
    from scipy.signal import resample_poly

    margin = 11 // min(up, down) + 1  # periods that the filter reaches
    first, last = start // up - margin, stop // up + 1 + margin
    samples = resample_poly(audio.read(first * down, last * down), up, down)
    return samples[start - first * up : stop - first * up]
