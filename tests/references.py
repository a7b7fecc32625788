"""Slow, plain versions of computations, for tests and benchmarks to compare with."""

import numpy as np
from scipy import ndimage, signal
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from dataviz.features.cochleagram import _filters


def mrcg(samples):
    """MRCG by FFT convolution. Only the filters' poles and gains are the package's."""
    x = (1000 * samples / np.sqrt(np.mean(np.square(samples, dtype=float)))).astype(np.float32)
    (poles, gains), k = _filters(), np.arange(1, 2049)
    filters = (gains[:, None] * k**3 * poles[:, None] ** k).real.astype(np.float32)
    y = signal.oaconvolve(x[None], filters, axes=1)[:, : len(x) // 160 * 160]
    halves = np.square(y).reshape(64, -1, 80).sum(axis=2, dtype=float)
    c1, c2 = (np.log10(signal.lfilter(np.ones(n), 1, halves)[:, 1::2].T) for n in (5, 40))
    static = np.hstack(
        [c1, c2, *(ndimage.uniform_filter(c1, n, mode="constant") for n in (11, 23))]
    )

    def delta(values, h):
        return ndimage.correlate1d(values, np.arange(-h, h + 1.0), axis=0, mode="nearest")

    return np.hstack([static, delta(static, 4), delta(delta(static, 2), 2)])


def probe_auc(corpus, offsets, folds):
    """The probe by stacking and scikit-learn, given each recording's fold."""
    x = np.concatenate(
        [np.hstack([np.roll(r.features.values, -k, axis=0) for k in offsets]) for r in corpus]
    )
    labels, fold = np.concatenate([r.frame_labels for r in corpus]), np.repeat(folds, corpus.frames)
    y = np.eye(len(corpus.classes), dtype=np.float32)[labels][:, int(len(corpus.classes) == 2) :]
    scores = np.empty(y.shape)
    for held in (fold == each for each in np.unique(fold)):
        train, known = x[~held], y[~held]
        mean, std = train.mean(axis=0), train.std(axis=0)
        train -= mean
        train /= std
        ridge = Ridge(alpha=0.01 * len(train), solver="cholesky").fit(train, known)
        fitted = ridge.predict(train).reshape(known.shape)
        middle = (
            (fitted * known).sum(0) / known.sum(0)
            + (fitted * (1 - known)).sum(0) / (1 - known).sum(0)
        ) / 2
        scores[held] = ridge.predict((x[held] - mean) / std).reshape(-1, y.shape[1]) - middle
    return roc_auc_score(y, scores)
