"""Summaries beside NumPy."""

import numpy as np

import dataviz as dv
from benchmarks.harness import close, compare, heading, noise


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
