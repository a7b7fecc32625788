"""The compiled loops of a summary. Importing this module imports numba."""

import numpy as np

from dataviz.core.compiling import jit


@jit
def moments(
    values: np.ndarray,
    rows: np.ndarray,
    count: np.ndarray,
    mean: np.ndarray,
    spread: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """Fill in each column's statistics over the finite values of the given rows."""
    dims = values.shape[1]
    pivot = np.zeros(dims)  # sums are taken about a value of the data, so nothing cancels
    for d in range(dims):
        for i in rows:
            if np.isfinite(values[i, d]):
                pivot[d] = values[i, d]
                break
    total, squares, missing = np.zeros(dims), np.zeros(dims), np.zeros(dims)
    least, most = pivot.copy(), pivot.copy()
    for i in rows:
        row = values[i]
        for d in range(dims):
            x = np.float64(row[d])
            finite = x - x == 0
            x = x if finite else pivot[d]
            missing[d] += 0.0 if finite else 1.0
            total[d] += x - pivot[d]
            squares[d] += (x - pivot[d]) * (x - pivot[d])
            least[d] = x if x < least[d] else least[d]
            most[d] = x if x > most[d] else most[d]
    for d in range(dims):
        n = len(rows) - missing[d]
        if n:
            count[d], mean[d], low[d], high[d] = n, pivot[d] + total[d] / n, least[d], most[d]
            spread[d] = max(squares[d] - total[d] * total[d] / n, 0.0)


@jit
def add_moments(these: tuple[np.ndarray, ...], those: tuple[np.ndarray, ...]) -> None:
    """Add each column's statistics to others, going round the columns of `those`."""
    count, mean, spread, low, high = those
    for d in range(len(these[0])):
        to, n = d % len(count), these[0][d]
        if n:
            apart, share = these[1][d] - mean[to], n / (count[to] + n)
            spread[to] += these[2][d] + apart * share * count[to] * apart
            mean[to] += apart * share  # exact if constant
            count[to] += n
            low[to], high[to] = min(low[to], these[3][d]), max(high[to], these[4][d])


@jit
def binning(lows: np.ndarray, highs: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the least power of two in which so many bins cover each range, and the first bin."""
    widths, firsts = lows.copy(), lows.copy()
    for d in range(len(lows)):
        low, high = (lows[d], highs[d]) if lows[d] <= highs[d] else (0.0, 0.0)
        least = max(high / bins - low / bins, max(-low, high) * 2.0**-40, 2.0**-200)
        width = 2.0 ** np.ceil(np.log2(least))
        if np.floor(high / width) - np.floor(low / width) >= bins:
            width *= 2
        widths[d], firsts[d] = width, np.floor(low / width)
    return widths, firsts


@jit
def fits_float32(widths: np.ndarray, firsts: np.ndarray) -> bool:
    """Whether float32 is enough to find each value's bin exactly."""
    fits = True
    for d in range(len(widths)):
        fits &= abs(firsts[d]) < 2**23 and 2.0**-100 < widths[d] < 2.0**100
    return fits


@jit
def count_bins(
    values: np.ndarray, rows: np.ndarray, scale: np.ndarray, first: np.ndarray, bins: np.ndarray
) -> None:
    """Add each finite value to bin ``floor(value * scale) - first`` of its column."""
    dims, width = bins.shape
    spare = np.int32(width - 1)  # takes what is not finite
    places = np.empty(64, np.uint32)
    for left in range(0, dims, 64):  # the bins of 64 columns fit the first-level cache
        n = min(64, dims - left)
        scales, firsts = scale[left : left + n], first[left : left + n]
        flat = bins[left : left + n].reshape(-1)
        for i in rows:
            row = values[i, left : left + n]
            for d in range(n):
                place = np.floor(row[d] * scales[d]) - firsts[d]
                inside = np.int32(place) if place - place == 0 else spare
                places[d] = np.int32(inside + np.int32(d) * np.int32(width))
            for d in range(n):
                flat[places[d]] += 1


@jit
def add_bins(
    bins: np.ndarray,
    width: np.ndarray,
    first: np.ndarray,
    out: np.ndarray,
    out_width: np.ndarray,
    out_first: np.ndarray,
) -> None:
    """Add bins to others that are wider by a power of two, going round the columns of `out`."""
    for d in range(len(bins)):
        to = d % len(out)
        ratio = width[d] / out_width[to]
        for b in range(bins.shape[1]):
            if bins[d, b]:
                out[to, int(np.floor((first[d] + b) * ratio) - out_first[to])] += bins[d, b]
