"""Where the frames of speech batches come from.

Row ``1 + i`` is frame ``i`` of the corpus, normalized, and row 0 is zeros, for padding. Frames are
read a block at a time, when a batch first needs them.
"""

import weakref
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from importlib.metadata import version
from itertools import pairwise

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.disk import DiskTable
from dataviz.batches.workspace import Workspace
from dataviz.core import cache, work
from dataviz.core.column import ranges
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.lazy import LazyArray, is_whole
from dataviz.core.normalizer import Normalizer
from dataviz.core.pieces import joined
from dataviz.stats.groups import GroupNormalizers, group_names

_SHARED_COPY = 1 << 21  # bytes from which a batch is worth two threads
_RUN = 2_400_000  # values in one read
_EMPTY, _READY, _NON_FINITE = 0, 1, 2

# Batchers that differ only in their window or batch size hold one table between them.
_in_memory: weakref.WeakValueDictionary[object, FrameTable] = weakref.WeakValueDictionary()


class Frames:
    """Gathers from the corpus's own blocks. It keeps no copy, and suits frames taken in order."""

    def __init__(self, corpus: Corpus, normalizer: Normalizer | str | None) -> None:
        self._corpus, self._normalizer = corpus, normalizer
        if isinstance(normalizer, str):
            self._groups = GroupNormalizers(corpus, normalizer)
        self._firsts = np.r_[0, np.cumsum(corpus.frames)] + 1
        # A power of two would clash in the processor's cache.
        size = 1000 * int(np.clip(500 // corpus.dims, 1, 8))
        blocks = -(-corpus.frames // size)
        self._owners = np.repeat(np.arange(len(corpus)), blocks)  # the recording of each block
        starts = size * ranges(np.zeros_like(blocks), blocks)
        self._edges = np.r_[starts + self._firsts[self._owners], self._firsts[-1]]
        # A run is the blocks of one recording that are read together.
        self._run_rows = size * int(np.clip(_RUN // (size * corpus.dims), 1, 6))
        self._whole = np.array([is_whole(r.features.data) for r in corpus])[self._owners]
        self._runs = np.cumsum(np.where(self._whole, starts, starts % self._run_rows) == 0)

    def take(self, rows: np.ndarray, ignored: np.ndarray | None = None) -> np.ndarray:
        """Return a finite copy of the given rows. `ignored` says which may hold anything."""
        first, last = self._ends(rows)
        if last - first < 2 * rows.size:  # in order: one window holds all taps
            distinct, places = np.r_[0, first : last + 1], np.maximum(rows - (first - 1), 0)
        else:
            distinct, places = np.unique(np.append(0, rows), return_inverse=True)
            places = places[1:].reshape(rows.shape)
        values = np.empty((len(distinct), self._corpus.dims), np.float32)
        values[0] = 0
        for block, part in self._by_block(distinct):
            data = self._corpus[int(self._owners[block])].features.data
            if isinstance(data, np.ndarray) or data.whole:
                raw = self._read(block)
            else:
                raw = cache.cached(self, block, partial(self._row_major, block))
            wanted = distinct[part] - self._edges[block]
            dense = wanted[-1] - wanted[0] < len(wanted)
            picked = raw[wanted[0] : wanted[-1] + 1] if dense else raw[wanted]
            values[part] = _normalized(picked, self._normalizer_of(block, raw))
        taken = _gather(values, places)
        if not np.isfinite(values).all():
            self._make_finite(taken, rows, ignored)
        return taken

    def _ends(self, rows: np.ndarray) -> tuple[int, int]:
        """Return the first and the last of the rows that are not padding."""
        last = int(rows.max(initial=0))
        return max(int(rows.min(initial=last, where=rows > 0)), 1), last

    def _by_block(self, rows: np.ndarray) -> Iterator[tuple[int, slice]]:
        """Yield each block that holds some of the sorted rows, and which of them."""
        numbers = self._edges.searchsorted(rows, "right") - 1  # -1 for padding
        for start, stop in pairwise(np.flatnonzero(np.diff(numbers, prepend=-2, append=-2))):
            if numbers[start] >= 0:
                yield int(numbers[start]), slice(start, stop)

    def _read(self, block: int, count: int = 1) -> np.ndarray:
        owner = int(self._owners[block])
        start, stop = (self._edges[[block, block + count]] - self._firsts[owner]).tolist()
        return self._corpus[owner].features.data[start:stop]

    def _row_major(self, block: int) -> np.ndarray:
        return joined([self._read(block)])

    def _normalizer_of(self, block: int, raw: np.ndarray) -> Normalizer | None:
        """Return the normalizer of a block's recording, of which `raw` has just been read."""
        if isinstance(self._normalizer, str):
            return self._groups.of(int(self._owners[block]), raw)
        return self._normalizer

    def _make_finite(
        self, values: np.ndarray, rows: np.ndarray, ignored: np.ndarray | None
    ) -> None:
        """Set non-finite values to 0 in ignored rows, and refuse them in any other."""
        if ignored is not None:
            values[ignored] = np.nan_to_num(values[ignored], posinf=0, neginf=0)
        if not np.isfinite(values).all():
            *place, dim = where = tuple(np.argwhere(~np.isfinite(values))[0])
            row = rows[tuple(place)]
            owner = int(np.searchsorted(self._firsts, row, "right")) - 1
            raise DataError(
                f"{self._corpus[owner].name}, frame {row - self._firsts[owner]}, dimension {dim} "
                f"is {values[where]}. Mend it, or leave the recording out."
            )


class FrameTable(Frames):
    """Keeps all rows in one table, so that a batch in any order is a single copy.

    With a name, the table is on disk.
    """

    def __init__(self, corpus: Corpus, normalizer: Normalizer | str | None, name: str = "") -> None:
        super().__init__(corpus, normalizer)
        shape = int(self._firsts[-1]), corpus.dims
        self._complete = False  # whether all rows are there, and finite
        self._disk = DiskTable(name, shape, len(self._owners)) if name else None
        if self._disk:
            self._rows, self._states = self._disk.rows, self._disk.states
        else:
            self._rows = cache.reserve(np.zeros(shape, np.float32))
            self._states = np.zeros(len(self._owners), np.uint8)

    @property
    def filled(self) -> bool:
        """Whether it has all rows."""
        return bool(self._states.all())

    def take(self, rows: np.ndarray, ignored: np.ndarray | None = None) -> np.ndarray:
        """Return a finite copy of the given rows. `ignored` says which may hold anything."""
        suspect = not self._complete and self._prepare(rows)
        values = _gather(self._rows, rows)
        if suspect:
            self._make_finite(values, rows, ignored)
        return values

    def _prepare(self, rows: np.ndarray) -> bool:
        """Fill the blocks that hold these rows. Return whether any has a non-finite value."""
        first, last = self._ends(rows)
        in_order = last - first < 2 * rows.size
        if in_order:  # which spares a search for each row
            start, stop = self._edges.searchsorted([first, last], "right").tolist()
            blocks = np.arange(start - 1, stop)
        else:
            blocks = np.unique(self._edges.searchsorted(rows[rows > 0], "right") - 1)
        if not (states := self._states[blocks]).all():
            with suppress(DataError):  # a fault further on is for the batch that meets it
                self._fill(self._ahead(blocks, in_order))
            self._fill(blocks)
            states = self._states[blocks]
        self._complete = bool((self._states == _READY).all())
        return bool((states == _NON_FINITE).any())

    def _ahead(self, blocks: np.ndarray, in_order: bool) -> np.ndarray:
        """Return blocks to fill with these. Long reads are cheaper, but a glance should be quick."""
        filled = np.count_nonzero(self._states)
        if in_order:
            end = self._edges[blocks[-1]] + 6 * work.THREADS * self._run_rows
            stop = min(blocks[-1] + 1 + filled, self._edges[:-1].searchsorted(end))
            return np.arange(blocks[0], stop)
        if 8 * filled < len(self._states):
            return blocks
        return self._in_runs_of(blocks)

    def _in_runs_of(self, blocks: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self._runs, self._runs[blocks]))

    def _fill(self, blocks: np.ndarray) -> None:
        if (whole := blocks[self._whole[blocks]]).size:  # one load gives all blocks of these
            blocks = np.union1d(blocks, self._in_runs_of(whole))
        with self._disk.alone() if self._disk else nullcontext():
            self._fill_missing(blocks[self._states[blocks] == _EMPTY])

    def _fill_missing(self, missing: np.ndarray) -> None:
        if not len(missing):
            return
        apart = (np.diff(missing) > 1) | (np.diff(self._runs[missing]) > 0)
        runs = np.split(missing, np.flatnonzero(apart) + 1)
        share = min(-(-len(runs) // (4 * work.THREADS)), 16)  # short runs are not worth a task each
        tasks = [runs[at : at + share] for at in range(0, len(runs), share)]
        done = work.run(self._fill_runs, tasks, "Preparing frames" if len(missing) > 99 else "")
        states = [state for task in done for state in task]
        if self._disk:
            self._disk.mark(missing.tolist(), states)
        else:
            self._states[missing] = states

    def _fill_runs(self, runs: list[np.ndarray]) -> list[int]:
        """Store runs of blocks, each from one read, and return the blocks' states."""
        states = []
        for run in runs:
            with cache.briefly():
                raw = self._read(run[0], len(run))
                normalizer = self._normalizer_of(run[0], raw)
            edges = self._edges[run[0] : run[-1] + 2].tolist()
            for start, stop in pairwise(edges):
                values = _normalized(raw[start - edges[0] : stop - edges[0]], normalizer)
                if self._disk:
                    self._disk.write(start, values)
                else:
                    self._rows[start:stop] = values  # final values only: others may be reading
                states.append(_READY if np.isfinite(values).all() else _NON_FINITE)
        return states


def _normalized(values: np.ndarray, normalizer: Normalizer | None) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):  # reported when a batch meets it
        return normalizer(values) if normalizer else values.astype(np.float32, copy=False)


def _gather(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if 4 * rows.size * table.shape[1] < _SHARED_COPY:
        return table.take(rows, axis=0, mode="clip")
    values = np.empty((*rows.shape, table.shape[1]), np.float32)
    # One core cannot fill the memory's bandwidth.
    half = len(rows) // 2
    rest = partial(table.take, rows[half:], 0, values[half:], "clip")
    other = work.Threads(1).submit(rest)
    table.take(rows[:half], 0, values[:half], "clip")
    work.result(other, rest)
    return values


def frames_of(
    corpus: Corpus, normalizer: Normalizer | str | None, shuffled: bool, work: Workspace
) -> Frames:
    """Return a batcher's store, which suits the corpus's size and the way that it is read."""
    name = "worker's frames" if work.in_worker else "frames"
    return work.get(name, partial(_chosen, corpus, normalizer, shuffled, work))


def _chosen(
    corpus: Corpus, normalizer: Normalizer | str | None, shuffled: bool, work: Workspace
) -> Frames:
    fits = 4 * corpus.dims * int(corpus.frames.sum()) <= cache.room()
    in_files = all(isinstance(recording.features.data, LazyArray) for recording in corpus)
    # Arrays in memory can change, so a copy of them serves no other batcher.
    key = corpus, normalizer, None if in_files else work.token
    table = _in_memory.get(key)
    if table is not None and (table.filled or not work.in_worker):
        return table
    if work.in_worker or not fits:  # workers come and go, and would each read it all again
        try:
            return FrameTable(corpus, normalizer, _name(corpus, normalizer) or work.token)
        except DataError:
            if in_files and shuffled and not fits:  # any other way is far too slow
                raise
    if not fits:
        return Frames(corpus, normalizer)
    table = _in_memory[key] = FrameTable(corpus, normalizer)
    return table


def _name(corpus: Corpus, normalizer: Normalizer | str | None) -> str | None:
    """Return a digest of all that the rows depend on, if a later run can tell that it is the same."""
    if corpus.recipe is None or (recipe := corpus.recipe.digest()) is None:
        return None
    parts: list[object] = []
    if isinstance(normalizer, str):
        parts = [normalizer, group_names(corpus, normalizer)]
    elif type(normalizer) is Normalizer:
        parts = [np.ravel(normalizer.mean), np.ravel(normalizer.scale)]
    elif normalizer is not None:  # a subclass is the user's code
        return None
    release = version("dataviz-notebooks")
    return encoding.digest(release, recipe, corpus.names, corpus.frames, *parts)
