"""A corpus's frames as one normalized, row-major table that fills as it is used.

With it a batch is a single ``take``, which runs at the speed of a copy whatever the order.
"""

import tempfile
from collections.abc import Callable

import numpy as np
import platformdirs

from dataviz.core import cache
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.normalizer import Normalizer
from dataviz.core.work import run

_CHUNK = 1024  # frames filled at a time
_EMPTY, _READY, _NON_FINITE = 0, 1, 2


class FrameStore:
    """Row ``1 + i`` is frame ``i`` of the corpus. Row 0 is zeros, for padding."""

    def __init__(self, corpus: Corpus, normalizer: Normalizer | None) -> None:
        self._corpus, self._normalizer = corpus, normalizer
        self._firsts = np.r_[0, np.cumsum(corpus.frames)] + 1
        chunks = -(-corpus.frames // _CHUNK)
        self._owners = np.repeat(np.arange(len(corpus)), chunks)
        starts = (np.arange(chunks.sum()) - (np.cumsum(chunks) - chunks)[self._owners]) * _CHUNK
        self._edges = np.r_[0, starts + self._firsts[self._owners], self._firsts[-1]]
        self._states = np.r_[_READY, np.full(len(starts), _EMPTY)].astype(np.uint8)
        self._complete = False
        shape = (int(self._firsts[-1]), corpus.dims)
        self.nbytes = 4 * shape[0] * shape[1]
        if self.nbytes <= cache.BOUND // 2:
            self._rows = np.zeros(shape, np.float32)
        else:
            folder = platformdirs.user_cache_dir("dataviz", ensure_exists=True)
            with tempfile.TemporaryFile(dir=folder) as file:
                self._rows, self.nbytes = np.memmap(file, np.float32, "w+", shape=shape), 0

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Return a copy of the given rows, which are all finite."""
        suspect = not self._complete and self._prepare(rows)
        values = np.asarray(self._rows.take(rows, axis=0, mode="clip"))
        if suspect and not np.isfinite(values).all():
            *place, dim = np.argwhere(~np.isfinite(values))[0]
            row = rows[tuple(place)]
            owner = int(np.searchsorted(self._firsts, row, "right")) - 1
            raise DataError(
                f"{self._corpus[owner].name}, frame {row - self._firsts[owner]}, dimension {dim} is "
                f"{self._rows[row, dim]}. Mend it, or leave the recording out."
            )
        return values

    def _prepare(self, rows: np.ndarray) -> bool:
        """Fill the chunks that hold these rows. Return whether any has a non-finite value."""
        chunks = np.searchsorted(self._edges, rows.ravel(), "right") - 1
        missing = chunks[self._states[chunks] == _EMPTY]
        if len(missing):
            list(run(self._fill, np.unique(missing).tolist()))
            self._complete = bool((self._states == _READY).all())
        return bool((self._states[chunks] == _NON_FINITE).any())

    def _fill(self, chunk: int) -> None:
        owner = int(self._owners[chunk - 1])
        first, last = self._edges[chunk : chunk + 2]
        start = first - self._firsts[owner]
        values = self._corpus[owner].features.data[start : start + last - first]
        convert: Callable[..., np.ndarray] = self._normalizer or np.asarray
        with np.errstate(over="ignore", invalid="ignore"):  # reported when a batch meets it
            values = convert(values).astype(np.float32, copy=False)
        self._rows[first:last] = values  # final values only: another thread may be reading
        self._states[chunk] = _READY if np.isfinite(values).all() else _NON_FINITE
