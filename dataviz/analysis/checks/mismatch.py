"""Whether two recordings have each other's labels.

Labels fit a recording as far as they mark its louder frames. Some other labels fit any hard
recording by chance, so a swap is raised only if it mends two of the few recordings that fit badly.
"""

import math
from collections.abc import Iterator

import numpy as np

from dataviz.analysis.checks.survey import Profiles
from dataviz.core.errors import Finding

_MOST_RECORDINGS, _MOST_FRAMES = 200, 12_000
_LEAST_FRAMES = 200  # shorter clips have too few boundaries to tell their labels apart


def check(profiles: Profiles, sounding: np.ndarray) -> list[Finding]:
    """Return a finding for each swapped pair. `sounding` says which classes are the loud ones."""
    labelled = profiles.labels[profiles.starts] >= 0
    profiles = profiles.where(labelled & (profiles.frames >= _LEAST_FRAMES))
    if len(profiles.names) < 3:
        return []
    if len(profiles.names) > _MOST_RECORDINGS:
        profiles = _worst(profiles, sounding[profiles.labels])
    fits = _fits(profiles, sounding[profiles.labels])
    own = np.diag(fits)
    found = []
    for a, b in _swaps(fits):
        one, other = profiles.names[[a, b]]
        message = (
            f"The labels of {one} and {other} seem swapped. Their agreement with the level is "
            f"{own[a]:.2f} and {own[b]:.2f}, but would be {fits[a, b]:.2f} and {fits[b, a]:.2f} "
            "with each other's. Likely cause: files were misnamed. Listen, and swap them back."
        )
        gain = float(fits[a, b] + fits[b, a] - own[a] - own[b]) / 2
        found.append(Finding("label_mismatch", "warning", one, message, gain, example=other))
    return found


def _worst(profiles: Profiles, on: np.ndarray) -> Profiles:
    """Keep the recordings whose level correlates least with their labels."""
    level, share = profiles.centred(), profiles.mean(on)
    scale = np.sqrt(profiles.mean(level**2) * share * (1 - share))
    correlations = profiles.mean(level * on) / np.where(scale > 0, scale, np.inf)
    return profiles.where(correlations.argsort().argsort() < _MOST_RECORDINGS)


def _fits(profiles: Profiles, on: np.ndarray) -> np.ndarray:
    """Return how well each recording (row) agrees with each one's labels, from -1 to 1."""
    from scipy.ndimage import grey_closing, uniform_filter1d

    lengths = np.minimum(profiles.frames, _MOST_FRAMES)
    heights, signs = np.zeros((2, len(lengths), lengths.max()), np.float32)
    for i, (start, length) in enumerate(zip(profiles.starts, lengths, strict=True)):
        level = uniform_filter1d(profiles.level[start : start + length], 21)
        floor = np.sort(level)[length // 20]
        heights[i, :length] = grey_closing(level, 31) - floor  # labels bridge short pauses
        signs[i, :length] = np.where(on[start : start + length], 1, -1)
    # Loud is a third of the way up to the peak, or to the usual peak if that is lower.
    peaks = heights.max(axis=1, keepdims=True)
    thresholds = np.maximum(np.minimum(peaks, np.median(peaks)) / 3, 1e-20)
    loud = np.clip(heights / thresholds - 1, -1, 1) * np.abs(signs)
    fits = loud @ signs.T / np.maximum(np.abs(loud) @ np.abs(signs.T), 1e-20)
    comparable = 2 * np.minimum.outer(lengths, lengths) >= np.maximum.outer(lengths, lengths)
    return np.where(comparable, fits, -1)


def _swaps(fits: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the pairs that a swap mends, where luck is unlikely to do as much."""
    gains = fits - np.diag(fits)[:, None]
    partners = (gains + gains.T).argmax(axis=1).tolist()
    pairs = []
    for a, b in enumerate(partners):
        fit, gain = fits[[a, b], [b, a]], gains[[a, b], [b, a]]
        mended = fit.min() > 0.2 and fit.mean() > 0.4 and gain.min() > 0.1 and gain.mean() > 0.25
        if a < b and partners[b] == a and mended:
            pairs.append((a, b))
    shortfalls = np.delete(gains.max(axis=1), np.array(pairs, int).ravel())
    for a, b in pairs:
        others = np.count_nonzero(shortfalls > min(gains[a, b], gains[b, a]) / 2)  # that fit badly
        as_good = [
            np.sum(fits[i] >= fits[i, j]) / np.sum(fits[i] > -1) for i, j in ((a, b), (b, a))
        ]
        lucky_pairs = math.comb(others + 2, 2) * math.prod(as_good)
        # Three recordings can do no better than 1 in 9, which suffices if no misfit is left.
        if lucky_pairs < (0.01 if others else 0.12):
            yield a, b
