"""Cutting and padding the sequences of one field."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dataviz.core.storage import blocks, stored


@dataclass(frozen=True)
class Padding:
    """The options of `SequenceBatches` that decide the shape of a batch."""

    limit: int | None  # the most steps that a row keeps
    fixed: bool  # whether all batches have one width, and not that of their longest row
    pad: str
    cut: str
    value: float
    layout: str
    target_layout: str

    def widest(self, lengths: np.ndarray) -> int:
        """Return the greatest width that a batch of these sequences can have."""
        return self.limit or int(lengths.max(initial=1))


def batch_widths(lengths: np.ndarray, sizes: np.ndarray, width: int | None) -> np.ndarray:
    """Return the width of each batch: a fixed one, or that of its longest sequence."""
    widths = np.full(len(sizes), width or 1)
    if width is None:
        np.maximum.at(widths, np.repeat(np.arange(len(sizes)), sizes), lengths)
    return widths


@dataclass(frozen=True, eq=False)
class Padder:
    """Sequences laid out so that any of them, padded, is one window of a flat array."""

    windows: np.ndarray  # (position, widest, dims...)
    starts: np.ndarray  # of each sequence's window
    lengths: np.ndarray
    masks: np.ndarray  # by length, as (widest + 1, widest)
    bits: np.ndarray  # the same, as integers of all ones or zeros
    front: bool
    finite: bool

    @classmethod
    def of(
        cls, lengths: np.ndarray, parts: Iterable[np.ndarray], widest: int, padding: Padding
    ) -> Padder:
        """Prepare sequences whose final values come a part at a time."""
        parts = iter(parts)
        first = next(parts)
        margin = np.zeros((widest, *first.shape[1:]), first.dtype)  # so that every window fits
        flat = stored(chain([margin, first], parts, [margin]))
        windows = np.moveaxis(sliding_window_view(flat, widest, axis=0), -1, 1)
        finite = all(np.isfinite(flat[part]).all() for part in blocks(flat))

        kept = np.minimum(lengths, widest)
        stops = widest + np.cumsum(lengths)
        starts = stops - (kept if padding.cut == "front" else lengths)
        front = padding.pad == "front"
        if front:
            starts -= widest - kept
        ones = np.dtype(f"i{first.itemsize}").type(-1)
        masks = _by_length(widest, np.True_, front)
        return cls(windows, starts, kept, masks, _by_length(widest, ones, front), front, finite)

    def __call__(
        self, items: np.ndarray, width: int | None, value: float
    ) -> tuple[np.ndarray, ...]:
        """Return values, mask and lengths, `width` steps wide or as wide as the longest."""
        lengths = self.lengths[items]
        width = int(lengths.max(initial=1)) if width is None else width
        part = slice(-width, None) if self.front else slice(width)
        rows = self.windows[self.starts[items], part]
        mask = self.masks[lengths, part]
        if value or rows.ndim > 2:
            rows[~mask] = value
        else:  # several times quicker than assigning through the mask
            bits = self.bits[lengths, part]
            np.bitwise_and(rows.view(bits.dtype), bits, out=rows.view(bits.dtype))
        return rows, mask, lengths


def _by_length(widest: int, on: np.generic, front: bool) -> np.ndarray:
    """Return a row for each length from 0, with `on` at the real steps and 0 at the padding."""
    ramp = np.repeat([on, np.zeros_like(on)], widest)
    if front:
        return sliding_window_view(ramp[::-1].copy(), widest)
    return sliding_window_view(ramp, widest)[::-1]


def laid_out(values: np.ndarray, layout: str) -> np.ndarray:
    """Turn (rows, time[, dims]) into a layout."""
    if values.ndim < 3 or layout == "time_first":
        return values
    if layout == "flat":
        return values.reshape(len(values), values.shape[1] * values.shape[2])
    return np.ascontiguousarray(values.transpose(0, 2, 1))
