"""Timed labels: the table from a file's kind to its reader."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dataviz.core.classes import class_numbers
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels, Tier
from dataviz.core.wording import counted, listing
from dataviz.io import matrices
from dataviz.io.files import PathLike, existing
from dataviz.io.labels import events, rttm, segments, textgrid
from dataviz.io.labels.base import LabelFile
from dataviz.io.matrices import bdnn
from dataviz.io.matrices.base import Stored
from dataviz.io.pairing import id_stem
from dataviz.io.unknown import refusal

READERS: dict[str, Callable[[Path], LabelFile]] = {
    ".rttm": rttm.read,
    ".textgrid": textgrid.read,
    ".lab": segments.read_lab,
    ".phn": segments.read_timit,
    ".wrd": segments.read_timit,
    ".ctm": segments.read_ctm,
    ".txt": segments.read_text_table,
    ".csv": events.read,
    ".tsv": events.read,
    ".ann": events.read,
}
AMBIGUOUS = (".txt", ".csv", ".tsv", ".lab", ".ann")  # suffixes that other things have too


def read_label_file(path: Path) -> LabelFile:
    """Read all recordings of a label file."""
    if path.suffix.lower() not in READERS or path.is_dir():
        raise refusal(path, "labels", [*READERS, ".mat", ".npy", ".bin", ".ark"])
    return READERS[path.suffix.lower()](path)


def read_vector(path: Path, key: str | None = None, stored: Stored | None = None) -> np.ndarray:
    """Read a class number for each frame or sample."""
    if stored is None:
        bare = path.suffix.lower() == ".bin" and not bdnn.spec_of(path).exists()
        arrays = bdnn.read_vector(path) if bare else matrices.read_arrays(path)
        stored = matrices.pick(path, arrays, key, vector=True)
    return class_numbers(stored.data[:], f"The labels in {path}" + f" ({key})" * bool(key))


def runs_of(vector: np.ndarray, rate: int | None = None) -> Labels:
    """Return the runs of class numbers: in seconds or, without a rate, in frames."""
    tier = Tier.of_runs("labels", vector, FrameGrid(rate or 1, 1, 1))
    return Labels((tier,), unit="s" if rate else "frames")


def read_labels(
    path: PathLike,
    *,
    unit: str | None = None,
    rate: int | None = None,
    recording: str | None = None,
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

    Returns
    -------
    Labels
        With times in seconds.
    """
    path = existing(path)
    if path.suffix.lower() in matrices.READERS:
        return runs_of(read_vector(path, recording), rate)
    file = read_label_file(path)
    names = list(file.recordings)
    if recording is not None and names not in ([], [""]):
        names = [n for n in names if n == recording] or [
            n for n in names if id_stem(n) == recording
        ]
        if not names:
            known = listing(file.recordings)
            raise DataError(f"{file.path} has no recording {recording!r}. It has {known}.")
    if len(names) > 1:
        raise DataError(
            f"{file.path} covers {counted(len(names), 'recording')} ({listing(names)}). "
            f"Pick one, such as recording={names[0]!r}."
        )
    return file.labels(names[0] if names else "", unit, rate)
