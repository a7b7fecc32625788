"""Timed labels: the table from a file's kind to its reader."""

from collections.abc import Callable
from pathlib import Path

from dataviz.core.errors import DataError
from dataviz.core.labels import Labels
from dataviz.core.wording import counted, listing
from dataviz.io.files import PathLike, existing
from dataviz.io.labels import events, rttm
from dataviz.io.labels.base import LabelFile
from dataviz.io.pairing import id_stem

READERS: dict[str, Callable[[Path], LabelFile]] = {
    ".rttm": rttm.read,
    ".txt": events.read,
    ".csv": events.read,
    ".tsv": events.read,
}


def read_label_file(path: Path) -> LabelFile:
    """Read all recordings of a label file."""
    if path.suffix.lower() not in READERS:
        raise DataError(f"{path} is not a known kind of label file. Known: {listing(READERS, 20)}.")
    return READERS[path.suffix.lower()](path)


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
        The sample rate, for times in samples.
    recording : str, optional
        Which recording to take from a file that covers several.

    Returns
    -------
    Labels
        With times in seconds.
    """
    file = read_label_file(existing(path))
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
