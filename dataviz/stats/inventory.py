"""A row of figures for each recording. Ignored frames count only towards its length."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.pieces import Piece, tasks
from dataviz.core.wording import duration, shorten
from dataviz.core.work import progress, run

if TYPE_CHECKING:
    import pandas as pd

type Formats = dict[str, Callable[[Any], str]]  # what spells the cells of some columns

_MOST_CLASSES = 6


def levels(corpus: Corpus) -> np.ndarray:
    """Return each recording's RMS level in dB re full scale or, without audio, its mean value."""
    sums = np.zeros((len(corpus), 2))
    for parts in run(_sums, tasks(corpus), "Measuring levels"):
        for name, total, count in parts:
            sums[corpus.index(name)] += total, count
    with np.errstate(divide="ignore", invalid="ignore"):
        means = sums[:, 0] / sums[:, 1]
        return means if corpus[0].audio is None else 10 * np.log10(means)


def _sums(pieces: list[Piece]) -> list[tuple[str, float, int]]:
    found = []
    for piece in pieces:
        values = np.square(piece.audio[:]) if len(piece.audio) else piece.values()
        if (ignored := piece.ignored()).any():
            frames = np.arange(len(values)) * len(ignored) // len(values)  # of each sample or row
            values = values[~ignored[frames]]
        found.append((piece.name, float(values.sum(dtype=float)), values.size))
    return found


def table(corpus: Corpus) -> tuple[pd.DataFrame, Formats]:
    """Return the columns of `Corpus.table` that say something, and the shares of some classes."""
    frame = corpus.table.reset_index(drop=True)
    if corpus[0].features.grid is None:
        frame.insert(1, "frames", corpus.frames)
    if not frame["start"].any():
        frame = frame.drop(columns="start")
    frame = frame.dropna(axis="columns", how="all")
    shares = {} if corpus.numbering.clips else _class_shares(corpus)
    files = [name for name in ("start", "path") if name in frame]  # long, and of least interest
    frame = frame.drop(columns=files).assign(**shares).join(frame[files])
    formats: Formats = dict.fromkeys(frame, _cell) | dict.fromkeys(shares, "{:.1%}".format)
    formats[_level_name(corpus)] = "{:.1f}".format
    return frame, formats | {"duration": duration, "path": _end_of, "name": str}


def with_levels(corpus: Corpus, frame: pd.DataFrame, measured: np.ndarray | None) -> pd.DataFrame:
    """Return the table with a last column for `levels`, which is empty until they are known."""
    return frame.assign(**{_level_name(corpus): np.nan if measured is None else measured})


def _level_name(corpus: Corpus) -> str:
    return "mean value" if corpus[0].audio is None else "level (dBFS)"


def _class_shares(corpus: Corpus) -> dict[str, np.ndarray]:
    classes = np.sort(np.argsort(-corpus.class_counts, kind="stable")[:_MOST_CLASSES])
    shares = np.full((len(corpus), len(classes)), np.nan)
    for row, recording in zip(shares, progress(corpus, len(corpus), "Listing"), strict=True):
        if (labels := recording.frame_labels) is None:
            continue
        counts = np.bincount(labels[labels >= 0], minlength=len(corpus.classes))
        if counts.any():
            row[:] = counts[classes] / counts.sum()
    names = [f"{k}: {shorten(corpus.classes[k], 14)}" for k in classes]
    return dict(zip(names, shares.T, strict=True))


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else shorten(str(value))


def _end_of(path: str) -> str:
    return path if len(path) <= 24 else f"…{path[-23:]}"
