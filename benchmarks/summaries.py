"""Summaries beside NumPy."""

from functools import partial

import numpy as np
from makers import noise

import dataviz as dv
from benchmarks.harness import close, compare, heading, row, spell, timed, write_audio, write_bins


def with_numpy(x):
    mean, std, low, high = x.mean(axis=0), x.std(axis=0), x.min(axis=0), x.max(axis=0)
    dims, counts = x.shape[1], np.zeros(x.shape[1] * 128, np.int64)
    step = max(500_000 // dims, 1)
    for at in range(0, len(x), step):  # several times quicker than np.histogram for each column
        bins = ((x[at : at + step] - low) * (127.99 / (high - low))).astype(np.intp)
        bins += np.arange(dims) * 128
        counts += np.bincount(bins.ravel(), minlength=len(counts))
    return mean, std, counts.reshape(dims, -1).sum(axis=1)


def with_dataviz(x):
    field = dv.summarize(dv.Corpus.from_arrays([x]))["features"]
    return field.mean, field.std, field.histograms()[0].sum(axis=1)


def main(folder):
    heading("Mean, std and histograms")
    for frames, dims, goal in (
        (120_000, 768, 5),
        (360_000, 257, None),
        (1_000_000, 13, None),
        (3000, 40, None),
    ):
        x = noise(frames, dims)
        ours, theirs = (lambda x=x: with_dataviz(x)), (lambda x=x: with_numpy(x))
        compare(f"{frames:,} × {dims}", ours, "NumPy", theirs, close(5e-3), goal)
    heading("What checking costs", ("data", "summarize", "check", "ratio", "goal"))
    corpora = {
        "1 h of audio in 360 files": write_audio(folder / "a", 360, 10),
        "20 min of 768 dims in 40 files": write_bins(folder / "b", 40, 3000, 768),
        "1 h of 40 dims in one file": write_bins(folder / "c", 1, 360_000, 40),
        "2,000 files of 200 × 13": write_bins(folder / "d", 2000, 200, 13),
    }
    for what, path in corpora.items():
        corpus = dv.read_corpus(path)
        one, other = (
            np.median([timed(partial(f, corpus)) for _ in range(5)])
            for f in (dv.summarize, dv.check)
        )
        row(
            what,
            spell(one),
            spell(other),
            f"{other / one:.2g}×",
            "at most 3×" + " **missed**" * int(other > 3 * one),
        )
