"""Reading a loader on our own account, as `check`, `summarize` and the app do."""

from collections.abc import Iterator, Mapping
from typing import Any

from dataviz.core.errors import DataError, check_int
from dataviz.core.work import progress
from dataviz.loaders.arrays import Contents
from dataviz.loaders.kinds import is_batch
from dataviz.loaders.record import Record
from dataviz.loaders.rows import Rows
from dataviz.loaders.watching import Epoch, Watched

LIMIT = 1000  # batches of an epoch that are read of a loader without a length


class Reader:
    """Reads a loader on our own account, one epoch after another, into a record of its own."""

    def __init__(self, loader: Any, options: Mapping[str, Any], limit: int | None = None) -> None:
        if isinstance(loader, Watched):
            loader, options = loader.loader, {**loader.record.options, **options}
        watched = Watched(loader, options)
        self.loader, self.record = watched.loader, watched.record
        self.limit = None if limit is None else check_int("limit", limit)
        if limit is None and self.record.promises.batches is None:
            self.limit = LIMIT
        self.is_once = isinstance(self.loader, Iterator) or is_batch(loader)
        if isinstance(self.loader, Iterator):
            self._say("A generator can be read only once, and what is read here is used up.")

    def _say(self, note: str) -> None:
        if note not in self.record.notes:
            self.record.notes.append(note)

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
                self._say(
                    f"{name or 'loader'}.set_epoch was called here, as your training loop must."
                )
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
                    self._say(
                        f"Reading stopped after {count:,} batches of an epoch; limit= sets that."
                    )
                    break
            if self.record.roles is None:
                raise DataError(
                    "The loader gave no batch. If it is a generator, it has been used up."
                )
            if not self.record.passes[-1].batches:
                return  # it wraps something that could be read only once

    def total(self, epochs: int) -> int:
        """Return how many batches `read` yields, at most."""
        counts = filter(None, (self.limit, self.record.promises.batches))
        return min(counts, default=0) * (1 if self.is_once else epochs)


def recorded(loader: object, options: Mapping[str, Any]) -> Record | None:
    """Return what `watch` has seen of a loader so far, if anything."""
    record = loader.record if isinstance(loader, Watched) else loader
    if not isinstance(record, Record) or (record.roles is None and record is not loader):
        return None
    if record.roles is None:
        raise DataError("This record is empty. Iterate over its loader first.")
    if other := [name for name, value in options.items() if record.options.get(name) != value]:
        raise DataError(f"This loader is recorded already. Give {other[0]}= to dv.watch.")
    return record.snapshot()


def record_of(loader: Any, options: Mapping[str, Any], epochs: int, limit: int | None) -> Record:
    """Return what a loader was seen to deliver or, if nothing yet, read it. An interrupt ends that."""
    if record := recorded(loader, options):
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
