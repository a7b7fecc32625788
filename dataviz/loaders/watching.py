"""Passing a loader's batches on while taking note of them."""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dataviz.core.corpus import Corpus
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.loaders.arrays import Contents, is_array, leaves, to_numpy
from dataviz.loaders.kinds import as_loader
from dataviz.loaders.record import Promises, Record
from dataviz.loaders.roles import OPTIONS, Key
from dataviz.loaders.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

_REUSE_CHECKS = 4  # batches at the start of an epoch


class Epoch:
    """An iterator over one pass, which notes each batch in a record.

    It keeps no batch alive. Unless it is `strict`, a batch after the first that cannot be read is
    only noted, so that a training goes on.
    """

    def __init__(self, batches: Iterator[Any], record: Record, strict: bool) -> None:
        self._batches, self._record, self._strict = batches, record, strict
        self._before: weakref.ref[Any] | None = None  # the inputs of the last batch
        self.last: tuple[Rows, Contents] | None = None  # if strict
        record.begin()
        self._number, self._pass = len(record.passes) - 1, record.passes[-1]

    def __iter__(self) -> Epoch:
        return self

    def __next__(self) -> Any:
        record, index = self._record, self._pass.batches
        before = self._probe()
        try:
            batch = next(self._batches)
        except StopIteration:
            self._pass.is_whole = True
            raise
        except Exception as error:
            error.add_note(f"The loader raised this for batch {index} of epoch {self._number}.")
            raise
        after = self._probe()
        if before is not None and after is not None and before != after:
            record.faults.setdefault("reused_buffer", ((self._number, index - 1), ""))
        try:
            self._note(batch, index)
        except Exception as error:
            if self._strict or record.roles is None:
                vars(error)["batch"] = batch  # a generator will not give it again
                error.add_note(f"This is batch {index} of epoch {self._number}.")
                raise
            record.faults.setdefault("unreadable", ((self._number, index), str(error)))
        self._pass.batches += 1
        self._pass.is_whole = self._pass.batches == record.promises.batches
        return batch

    def _note(self, batch: object, index: int) -> None:
        seen = self._record.add(batch, self._number)
        self.last, self._before = seen if self._strict else None, None
        if index < _REUSE_CHECKS:
            with suppress(TypeError):  # not all arrays take a weak reference
                self._before = weakref.ref(dict(leaves(batch))[seen[0].roles.inputs])

    def _probe(self) -> bytes | None:
        """Return some values of the last batch, if the user still holds it."""
        inputs = self._before and self._before()
        if inputs is None or not is_array(inputs):
            return None
        values = to_numpy(inputs)
        return values.flat[:: 1 + values.size // 1000].tobytes()


class Watched:
    """What `watch` returns: the loader, with all of its attributes, and a record.

    Attributes
    ----------
    record : Record
        It pickles without the loader, and `check` and `explore` take it too.
    """

    def __init__(self, loader: Any, options: Mapping[str, Any]) -> None:
        if strays := options.keys() - set(OPTIONS):
            raise DataError(
                f"{min(strays)}= does not apply to a loader. There are {', '.join(OPTIONS)}."
            )
        if not isinstance(source := options.get("source"), Corpus | None):
            raise DataError(
                f"source= must be a Corpus, not {type(source).__name__}. Use dv.read_corpus."
            )
        self.loader = as_loader(loader)
        self.record = Record(dict(options), Promises.of(self.loader))
        self._running: Epoch | None = None  # if the loader is its own iterator

    def __iter__(self) -> Epoch:
        if not isinstance(self.loader, Iterator):
            return Epoch(iter(self.loader), self.record, strict=False)
        self._running = self._running or Epoch(self.loader, self.record, strict=False)
        return self._running

    def __next__(self) -> Any:
        if not isinstance(self.loader, Iterator):
            raise TypeError(f"{type(self.loader).__name__!r} object is not an iterator")
        return next(iter(self))

    def __len__(self) -> int:
        return len(self.loader)  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "loader" not in vars(self):
            raise AttributeError(name)
        return getattr(self.loader, name)

    def __repr__(self) -> str:
        return f"<Watched {type(self.loader).__name__}: {' · '.join(self.record.facts())}>"

    def rows(self) -> pd.DataFrame:
        """Return a row for each that was delivered: its epoch, batch, row and length.

        With a source it also has the recording, start and end, which are missing where a row is
        untraced. Times are in seconds, or in frames if the source has no time base.
        """
        return self.record.rows()

    def merge(self, other: Watched | Record) -> Record:
        """Return the record of this rank and another together."""
        return self.record.merge(other.record if isinstance(other, Watched) else other)

    def coverage(self) -> Coverage:
        """Return what the last whole epoch delivered, repeated, dropped and padded."""
        return self.record.coverage()


def watch(
    loader: Iterable[Any],
    *,
    inputs: Key = None,
    targets: Key = None,
    lengths: Key = None,
    mask: Key = None,
    layout: str | None = None,
    grid: FrameGrid | None = None,
    rate: int | None = None,
    source: Corpus | None = None,
) -> Watched:
    """Pass a loader's batches on to a training loop, and keep a record of them.

    The loop gets the very same objects, in the same order. `check` and `explore` then judge the
    epochs that it ran. docs/loaders.md says how the roles are found, and what is kept.

    Parameters
    ----------
    loader : iterable of batches
        A PyTorch DataLoader, a ``tf.data`` data set, a generator or a list.
    inputs, targets, lengths, mask : str or int, optional
        The key or the position of the array with that role, if the batch leaves a doubt. Keys of
        nested parts are joined with dots. False says that there is none.
    layout : {"time_first", "time_last", "time_major", "flat"}, optional
        Inputs are (rows, time, dims), (rows, dims, time), (time, rows, dims), or have no time.
    grid : FrameGrid, optional
        The time base of features, to show seconds.
    rate : int, optional
        The sample rate of raw sound, to show seconds and to play it.
    source : Corpus, optional
        The recordings that the rows come from. Each row is then found in them by its content.

    Returns
    -------
    Watched
        It has the loader's length and attributes, and ``rows()``, ``coverage()`` and ``record``.

    Raises
    ------
    DataError
        At the first batch, if it can be read in two ways. It names the option that picks one.

    Examples
    --------
    >>> import numpy as np
    >>> loader = watch([{"mel": np.ones((4, 100, 40)), "lengths": np.array([100, 90, 80, 70])}])
    >>> for batch in loader:
    ...     pass
    >>> loader.rows()["length"].tolist()
    [100, 90, 80, 70]
    """
    values = inputs, targets, lengths, mask, layout, grid, rate, source
    return Watched(loader, {k: v for k, v in zip(OPTIONS, values, strict=True) if v is not None})
