"""The compiled loops of a summary. Importing this module imports numba."""

from functools import partial
from typing import Any

import numpy as np

from dataviz.core.compiling import jit


@partial(jit, inline="always")
def _with(sums: tuple[float, ...], value: float, pivot: float) -> tuple[float, ...]:
    """Return the count, the two sums about the pivot and the extremes, with a value if it is finite."""
    count, total, squares, least, most = sums
    x: Any = np.float64(value)
    finite = x - x == 0
    x = x if finite else pivot
    count += 1.0 if finite else 0.0
    least, most = x if x < least else least, x if x > most else most
    return count, total + (x - pivot), squares + (x - pivot) * (x - pivot), least, most


@jit
def moments(
    values: np.ndarray,
    rows: np.ndarray,
    count: np.ndarray,
    mean: np.ndarray,
    sum_of_squares: np.ndarray,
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
    total, squares, found = np.zeros(dims), np.zeros(dims), np.zeros(dims)
    least, most = pivot.copy(), pivot.copy()
    blank = np.full((1, dims), np.nan, values.dtype)
    for at in range(0, len(rows), 4):  # four rows at a time spare most loads and stores
        a = values[rows[at]]
        b = values[rows[at + 1]] if at + 1 < len(rows) else blank[0]
        c = values[rows[at + 2]] if at + 2 < len(rows) else blank[0]
        e = values[rows[at + 3]] if at + 3 < len(rows) else blank[0]
        for d in range(dims):
            sums = found[d], total[d], squares[d], least[d], most[d]
            sums = _with(_with(sums, a[d], pivot[d]), b[d], pivot[d])
            sums = _with(_with(sums, c[d], pivot[d]), e[d], pivot[d])
            found[d], total[d], squares[d], least[d], most[d] = sums
    for d in range(dims):
        n = found[d]
        if n:
            count[d], mean[d], low[d], high[d] = n, pivot[d] + total[d] / n, least[d], most[d]
            sum_of_squares[d] = max(squares[d] - total[d] * total[d] / n, 0.0)


@jit
def add_moments(these: tuple[np.ndarray, ...], those: tuple[np.ndarray, ...]) -> None:
    """Add each column's statistics to others, going round the columns of `those`."""
    count, mean, sum_of_squares, low, high = those
    for d in range(len(these[0])):
        to, n = d % len(count), these[0][d]
        if n:
            apart, share = these[1][d] - mean[to], n / (count[to] + n)
            sum_of_squares[to] += these[2][d] + apart * share * count[to] * apart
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
    places = np.empty(128, np.uint32)
    for left in range(0, dims, 128):  # the busy bins of so many columns fit the first-level cache
        n = min(128, dims - left)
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
        shift = min(round(np.log2(out_width[to]) - np.log2(width[d])), 62)
        start, out_start = int(first[d]), int(out_first[to])
        for b in range(bins.shape[1]):
            if bins[d, b]:
                out[to, ((start + b) >> shift) - out_start] += bins[d, b]
