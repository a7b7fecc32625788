"""Passing a loader's batches on while taking note of them."""

import re
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, whole
from dataviz.core.grid import FrameGrid
from dataviz.core.work import progress
from dataviz.loaders.arrays import Contents, is_array, leaves, members, to_numpy
from dataviz.loaders.record import Promises, Record
from dataviz.loaders.roles import OPTIONS, Key, has_usual_names
from dataviz.loaders.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

LIMIT = 1000  # batches of an epoch that are read of a loader without a length
_REUSE_CHECKS = 4  # batches at the start of an epoch


def is_batch(thing: object) -> bool:
    """Whether something is one batch, and not an iterable of batches."""
    if is_array(thing):
        return True
    if isinstance(thing, list) and len(thing) != 2 and all(map(is_array, thing)):
        return len({(x.dtype, len(x.shape)) for x in thing}) > 1  # or else each is a batch
    if isinstance(thing, list):
        return any(map(is_array, thing)) or (
            0 < len(thing) <= 4 and len({type(x) for x in thing} - {type(None)}) > 1
        )
    if isinstance(thing, Mapping | tuple) or not isinstance(thing, Iterable):
        return members(thing) is not None and any(is_array(x) for _, x in leaves(thing))
    return hasattr(thing, "batch_keys")  # SpeechBrain's, which iterates over its parts


def are_splits(thing: object) -> bool:
    """Whether something is a dict of data sets, loaders or batches, and not itself one batch."""
    if not isinstance(thing, Mapping) or not thing:
        return False
    if has_usual_names(thing) or any(map(is_array, thing.values())):
        return False
    has_parts = any(isinstance(part, tuple | Mapping) for part in thing.values())
    return not has_parts or any(
        re.search("train|val|dev|test", str(key).casefold()) for key in thing
    )


def as_loader(thing: Any) -> Iterable[Any]:
    """Return an iterable of batches, or refuse what is neither that nor a batch."""
    if is_batch(thing):
        return [thing]
    if isinstance(thing, Mapping | tuple):
        Contents.of(thing)  # says what it holds
    is_text = isinstance(thing, str | bytes | Mapping)
    if is_text or not isinstance(thing, Iterable):
        mend = "Give an iterable of batches, or what dv.read_corpus or another reader returns."
        if hasattr(thing, "__getitem__") and not is_text:
            mend = "Put it in a DataLoader."
        raise DataError(
            f"{type(thing).__name__} is not a data set of dataviz, a loader or a batch. {mend}"
        )
    return thing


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

    def __iter__(self) -> "Epoch":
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
        except DataError as error:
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

    def rows(self) -> "pd.DataFrame":
        """Return a row for each that was delivered: its epoch, batch, row and length."""
        return self.record.rows()

    def merge(self, other: "Watched | Record") -> Record:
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
    >>> loader = watch([{"mel": np.ones((4, 100, 40)), "lengths": np.array([100, 90, 80, 70])}])
    >>> for batch in loader:
    ...     pass
    >>> loader.rows()["length"].tolist()
    [100, 90, 80, 70]
    """
    values = inputs, targets, lengths, mask, layout, grid, rate
    return Watched(loader, {k: v for k, v in zip(OPTIONS, values, strict=True) if v is not None})


class Reader:
    """Reads a loader on our own account, one epoch after another, into a record of its own."""

    def __init__(self, loader: Any, options: Mapping[str, Any], limit: int | None = None) -> None:
        if isinstance(loader, Watched):
            loader, options = loader.loader, {**loader.record.options, **options}
        watched = Watched(loader, options)
        self.loader, self.record = watched.loader, watched.record
        known = self.record.promises.batches
        self.limit = (
            whole("limit", limit) if limit is not None else LIMIT if known is None else None
        )
        self.is_once = isinstance(self.loader, Iterator) or is_batch(loader)
        if isinstance(self.loader, Iterator):
            self.record.notes.append(
                "A generator can be read only once, and what is read here is used up."
            )

    def _iterator(self, epoch: int) -> Iterator[Any]:
        loader: Any = self.loader
        if hasattr(loader, "is_one_epoch"):  # ours, whose count of passes is left alone
            return iter(loader.epoch(loader.position[0] + (0 if loader.is_one_epoch else epoch)))
        for name in ("", "sampler", "batch_sampler", "batch_sampler.sampler", "dataset"):
            part = loader
            for step in filter(None, name.split(".")):
                part = getattr(part, step, None)
            if callable(getattr(part, "set_epoch", None)):
                part.set_epoch(epoch)
                note = f"{name or 'loader'}.set_epoch was called here, as your training loop must."
                self.record.notes += [] if note in self.record.notes else [note]
                break
        return iter(loader)

    def read(self, epochs: int) -> Iterator[tuple[Rows, Contents]]:
        """Yield each batch of some epochs. It is only valid until the next is fetched."""
        for number in range(1 if self.is_once else epochs):
            epoch = Epoch(self._iterator(number), self.record, strict=True)
            for count, _held in enumerate(epoch, 1):
                assert epoch.last is not None
                yield epoch.last
                if count == self.limit and not self.record.passes[-1].is_whole:
                    note = f"Reading stopped after {count:,} batches of an epoch; limit= sets that."
                    self.record.notes += [] if note in self.record.notes else [note]
                    break
            if self.record.roles is None:
                raise DataError(
                    "The loader gave no batch. If it is a generator, it has been used up."
                )

    def total(self, epochs: int) -> int:
        """Return how many batches `read` yields, at most."""
        counts = filter(None, (self.limit, self.record.promises.batches))
        return min(counts, default=0) * (1 if self.is_once else epochs)


def recorded(loader: object) -> Record | None:
    """Return what `watch` has seen of a loader so far, if anything."""
    record = loader.record if isinstance(loader, Watched) else loader
    if not isinstance(record, Record) or (record.roles is None and record is not loader):
        return None
    if record.roles is None:
        raise DataError("This record is empty. Iterate over its loader first.")
    return record.snapshot()


def record_of(loader: Any, options: Mapping[str, Any], epochs: int, limit: int | None) -> Record:
    """Return what a loader was seen to deliver or, if nothing yet, read it. An interrupt ends that."""
    if record := recorded(loader):
        return record
    reader = Reader(loader, options, limit)
    try:
        for _ in progress(reader.read(epochs), max(reader.total(epochs), 1), "Reading batches"):
            pass
    except KeyboardInterrupt:
        if reader.record.roles is None:
            raise
        reader.record.notes.append("Reading was interrupted.")
    return reader.record.snapshot()
