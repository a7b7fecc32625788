"""A row of figures for each recording. Ignored frames count only towards its length."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.pieces import Piece, tasks
from dataviz.core.wording import duration, shorten
from dataviz.core.work import run

if TYPE_CHECKING:
    import pandas as pd

type Formats = dict[str, Callable[[float], str]]  # for each column of numbers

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


def table(corpus: Corpus, measured: np.ndarray | None) -> tuple[pd.DataFrame, Formats]:
    """Return name, length, the share of the most frequent classes, and the level if it is known."""
    import pandas as pd

    timed = corpus[0].features.grid is not None
    length = {"length": [r.end for r in corpus]} if timed else {"frames": corpus.frames}
    classes = np.sort(np.argsort(-corpus.class_counts, kind="stable")[:_MOST_CLASSES])
    shares = np.full((len(corpus), len(classes)), np.nan)
    for row, recording in zip(shares, corpus, strict=True):
        if (labels := recording.frame_labels) is None:
            continue
        counts = np.bincount(labels[labels >= 0], minlength=len(corpus.classes))
        if counts.any():
            row[:] = counts[classes] / counts.sum()
    columns = {
        f"{k}: {shorten(corpus.classes[k], 14)}": share
        for k, share in zip(classes, shares.T, strict=True)
    }
    level = "mean value" if corpus[0].audio is None else "level (dBFS)"
    figures = {**length, **columns, level: np.nan if measured is None else measured}
    formats: Formats = {"length": duration, "frames": "{:,}".format, level: "{:.1f}".format}
    formats |= dict.fromkeys(columns, "{:.1%}".format)
    return pd.DataFrame({"name": corpus.names, **figures}), formats
