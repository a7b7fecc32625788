"""Reading one file of labels, features or statistics."""

from dataclasses import replace

import numpy as np

from dataviz.core.errors import DataError, warn
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import Recipe
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import counted, listing
from dataviz.io import normalizers
from dataviz.io.audio import resampled
from dataviz.io.files import Columns, File, PathLike, existing
from dataviz.io.formats import identified
from dataviz.io.labels.base import runs_of, vector_of
from dataviz.io.matrices import bdnn
from dataviz.io.matrices.base import as_features, pick
from dataviz.io.pairing import id_stem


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

    Examples
    --------
    >>> import dataviz as dv
    >>> dv.read_audio(dv.demo.path("speech/train/lj_01_clean.flac")).rate
    16000
    """
    file = identified(File(existing(path), channel=channel), "audio")
    audio = resampled(file.read(), rate)
    return Audio(audio.data[:], audio.rate, audio.channels)


def read_labels(
    path: PathLike,
    *,
    unit: str | None = None,
    rate: int | None = None,
    recording: str | None = None,
    channel: int | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Labels:
    """Read the labels of one recording.

    Parameters
    ----------
    path : path
        A file in one of the formats of docs/formats.md.
    unit : {"s", "ms", "samples", "100ns"}, optional
        The unit of the file's times, where it is not the format's own.
    rate : int, optional
        The sample rate, for times in samples. For an array of class numbers, its values a second;
        without a rate, its runs are given in frames.
    recording : str, optional
        Which recording to take from a file that covers several.
    channel, columns, encoding
        As for `read_corpus`.

    Returns
    -------
    Labels
        With times in seconds.

    Examples
    --------
    >>> import dataviz as dv
    >>> dv.read_labels(dv.demo.path("speech/train/lj_01_clean.txt")).tier().texts
    ('speech',)
    """
    file = identified(File(existing(path), encoding, columns, channel), "labels", "arrays")
    found = file.read()
    if file.format.role == "arrays":
        return runs_of(vector_of(file, found, recording), rate)
    if found.doubt is not None:
        raise found.doubt
    names = list(found.recordings)
    if recording is not None and names not in ([], [""]):
        names = [recording] if recording in names else [n for n in names if id_stem(n) == recording]
        if not names:
            known = listing(found.recordings)
            raise DataError(f"{file.path} has no recording {recording!r}. It has {known}.")
    if len(names) > 1:
        raise DataError(
            f"{file.path} covers {counted(len(names), 'recording')} ({listing(names)}). "
            f"Pick one, such as recording={names[0]!r}."
        )
    warn(file.notes)
    return found.labels(names[0] if names else "", unit, rate)


def read_features(
    path: PathLike, *, key: str | None = None, grid: FrameGrid | None = None
) -> Features:
    """Read a matrix of frames by dimensions.

    Parameters
    ----------
    path : path
        A file in one of the formats of docs/formats.md.
    key : str, optional
        Which array to take from a file that holds several.
    grid : FrameGrid, optional
        The time base, for a file that has none.

    Returns
    -------
    Features

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/a.npy", np.zeros((98, 13)))
    ...     read_features(f"{folder}/a.npy").dims
    13
    """
    file = identified(File(existing(path)), "arrays")
    features = as_features(file.path, pick(file.path, file.read(), key, vector=False))
    description = file.path.with_name(bdnn.DESCRIPTION)
    if file.suffix == ".bin" and description.exists():
        features = replace(features, **bdnn.read_description(File(description))[0])
    values = np.require(features.data[:], requirements="W")
    return replace(features, data=values, grid=grid or features.grid)


def read_normalizer(path: PathLike) -> Normalizer:
    """Read means and standard deviations.

    Parameters
    ----------
    path : path
        A .mat or .npz file with ``global_mean`` and ``global_std``, or with any other pairs
        ``X_mean`` and ``X_std``; or an .ini file with ``mean_X`` and ``std_X`` under
        ``[Normalization]``; or Kaldi's CMVN statistics.

    Returns
    -------
    Normalizer

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.savez(f"{folder}/a.npz", global_mean=[1, 2], global_std=[3, 4])
    ...     read_normalizer(f"{folder}/a.npz").std.tolist()
    [3.0, 4.0]
    """
    file = identified(File(existing(path)), "normalizer", "arrays")
    found = file.read()
    normalizer = normalizers.of_arrays(file.path, found) if file.format.role == "arrays" else found
    normalizer.recipe = Recipe(read_normalizer, {"path": file.path})
    return normalizer
