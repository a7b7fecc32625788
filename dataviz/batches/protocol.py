"""What all batchers share: order, epochs, shards, the cursor and the epoch's account."""

import copy
import inspect
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np

from dataviz.batches.cursor import Cursor
from dataviz.core.batch import Batch
from dataviz.core.cache import cached
from dataviz.core.errors import DataError, whole
from dataviz.core.seeding import random_state
from dataviz.core.wording import Described, counted, percent
from dataviz.core.work import ahead

Transform = Callable[[Batch], Mapping[str, Any] | None]


@dataclass(frozen=True, repr=False)
class Coverage(Described):
    """The account of one epoch, or of one shard's part of it.

    Attributes
    ----------
    unit : str
        What is counted: frames, examples or ratings.
    total : int
        How many the data has.
    delivered, repeated, dropped : int
        How many come, come more than once, and come to no shard at all.
    batches, empty : int
        How many batches there are, and how many of them hold nothing.
    padded, slots : int
        How many places in the inputs are padding, out of how many.
    cut : int
        How many sequences lose steps.
    reasons : dict
        Why something is dropped or cut, and how much.
    """

    unit: str
    total: int
    delivered: int
    dropped: int
    batches: int
    empty: int
    padded: int
    slots: int
    reasons: dict[str, int] = field(default_factory=dict)
    repeated: int = 0
    cut: int = 0

    @property
    def padded_share(self) -> float:
        """The share of the places in the inputs that are padding."""
        return self.padded / max(self.slots, 1)

    @property
    def cut_share(self) -> float:
        """The share of the delivered sequences that lose steps."""
        return self.cut / max(self.delivered, 1)

    def facts(self) -> list[str]:
        """Return the account in short phrases."""
        empty = f" ({self.empty:,} empty)" if self.empty else ""
        return [
            counted(self.batches, "batch") + empty,
            f"{self.delivered:,} of {counted(self.total, self.unit)}, each once",
            *([] if self.dropped else ["none dropped"]),
            *(f"{count:,} {reason}" for reason, count in self.reasons.items() if count),
            f"{percent(self.padded_share)} "
            + ("of cells without a target" if self.unit == "rating" else "padding"),
        ]


@lru_cache(16)
def bounds(count: int, size: int, world: int) -> np.ndarray:
    """Cut items into batches whose number is a multiple of `world`.

    Batches are full but for the last round, or two if a rank would go empty, which share the rest.
    """
    batches = -(-count // (size * world)) * world
    full = max(batches - world, 0)
    if count - full * size < world:
        full = max(full - world, 0)
    tail, rest = max(batches - full, 1), count - full * size
    sizes = np.r_[np.full(full, size), rest // tail + (np.arange(batches - full) < rest % tail)]
    return np.r_[0, np.cumsum(sizes)].astype(np.int64)


class Batches(Described, ABC):
    """The batches of one epoch, as a sequence.

    A batch is a pure function of the data, the settings, the seed, the epoch and its index. A
    batcher says how many there are and makes the one at a given place; the rest is here.
    """

    def __init__(
        self, data: Any, shuffle: bool, seed: int, transform: Transform | None, prefetch: int
    ) -> None:
        self.data, self.shuffle, self.seed = data, bool(shuffle), whole("seed", seed, 0)
        self.transform, self.prefetch = transform, whole("prefetch", prefetch, 0)
        self._epoch, self._rank, self._world = 0, 0, 1

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _batch(self, place: int) -> Batch:
        """Return the batch at a place among those of all ranks."""

    @abstractmethod
    def _identity(self) -> dict[str, Any]:
        """Return, as JSON, the settings and a digest of the data that decide the batches."""

    @abstractmethod
    def _layout(self) -> str:
        """Return the size of a full batch, in words."""

    @abstractmethod
    def coverage(self) -> Coverage:
        """Return what one epoch delivers, repeats, drops and pads."""

    def _place(self, index: int) -> int:
        index, count = operator.index(index), len(self)
        if not -count <= index < count:
            raise IndexError(f"There is no batch {index}: an epoch has {count}.")
        return index % count * self._world + self._rank

    def untransformed(self, index: int) -> Batch:
        """Return a batch as it is before the transform."""
        return self._batch(self._place(index))

    def __getitem__(self, index: int) -> Batch:
        batch = self.untransformed(index)
        if self.transform is None or (changed := self.transform(batch)) is None:
            return batch
        return Batch(changed, batch.trace, batch.about) if isinstance(changed, Mapping) else changed

    def __iter__(self) -> Iterator[Batch]:
        return self.starting_at(0)

    def starting_at(self, index: int) -> Iterator[Batch]:
        """Yield the rest of the epoch, from the background if `prefetch` is set."""
        if not self.prefetch:
            yield from map(self.__getitem__, range(index, len(self)))
            return
        with ThreadPoolExecutor(1) as thread:
            yield from ahead(self.__getitem__, range(index, len(self)), thread, self.prefetch)

    def epoch(self, number: int) -> Self:
        """Return the batches of another epoch. This object stays as it is."""
        view = copy.copy(self)
        view._epoch = whole("epoch", number, 0)
        return view

    def shard(self, rank: int, world_size: int) -> Self:
        """Return one process's share of each epoch.

        All ranks get the same number of batches and nothing twice; the last batches are smaller.

        Parameters
        ----------
        rank : int
            From 0 to ``world_size - 1``.
        world_size : int
            The number of processes.
        """
        if self._world > 1:
            raise DataError("These batches are a shard already. Shard the whole batcher once.")
        view = copy.copy(self)
        view._rank = whole("rank", rank, 0)
        view._world = whole("world_size", world_size, rank + 1)
        return view

    def settings(self) -> dict[str, Any]:
        """Return the arguments, after the data, under which other data is fed alike.

        Among them is ``like``, so that its classes, words or ids get the numbers that they have here.
        """
        names = list(inspect.signature(type(self)).parameters)[1:]
        return {name: self.data if name == "like" else getattr(self, name) for name in names}

    @property
    def position(self) -> tuple[int, int, int]:
        """The epoch, the rank and the world size."""
        return self._epoch, self._rank, self._world

    def cursor(self, state: Mapping[str, Any] | None = None) -> Cursor:
        """Return an endless iterator over epochs, new or resumed from ``cursor.state()``."""
        shared = {"kind": type(self).__name__, "shuffle": self.shuffle, "seed": self.seed}
        size = {"batch_size": getattr(self, "batch_size", None), "shard": [self._rank, self._world]}
        return Cursor(self, shared | size | self._identity(), state)

    def facts(self) -> list[str]:
        """Return the layout, the order and the epoch's account."""
        order = f"shuffled (seed {self.seed}, epoch {self._epoch})" if self.shuffle else "in order"
        shard = [f"shard {self._rank} of {self._world}"] if self._world > 1 else []
        return [self._layout(), order, *shard, *self.coverage().facts()]


class ItemBatches(Batches):
    """Batches that deal out numbered items, so many at a time."""

    def __init__(self, data: Any, count: int, batch_size: int, *shared: Any) -> None:
        super().__init__(data, *shared)
        self._count, self.batch_size = count, whole("batch_size", batch_size)

    @abstractmethod
    def _make(self, items: np.ndarray) -> Batch:
        """Return the batch of these items."""

    def __len__(self) -> int:
        return -(-self._count // (self.batch_size * self._world))

    def _bounds(self) -> np.ndarray:
        return bounds(self._count, self.batch_size, self._world)

    def _order(self) -> np.ndarray | None:
        """Return the epoch's order of the items, or None for their own order."""
        if not self.shuffle:
            return None
        return cached(("order", self._count, self.seed, self._epoch), self._shuffled)

    def _shuffled(self) -> np.ndarray:
        order = np.arange(self._count, dtype=np.int32 if self._count < 2**31 else np.int64)
        random_state(self.seed, self._epoch).shuffle(order)
        return order

    def _batch(self, place: int) -> Batch:
        (start, stop), order = self._bounds()[place : place + 2].tolist(), self._order()
        return self._make(
            np.arange(start, stop) if order is None else order[start:stop].astype(np.int64)
        )

    def _sizes(self) -> np.ndarray:
        """Return the number of items in each of this shard's batches."""
        return np.diff(self._bounds())[self._rank :: self._world]

    def _all_items(self) -> np.ndarray:
        """Return the items of all of this shard's batches, in order."""
        order, sizes = self._order(), np.diff(self._bounds())
        order = np.arange(self._count) if order is None else order
        if self._world == 1:
            return order
        return order[np.repeat(np.arange(len(sizes)) % self._world == self._rank, sizes)]

    def _shares(self, labels: np.ndarray, classes: int) -> np.ndarray:
        """Return each batch's share of each class, given the labels of `_all_items`."""
        sizes = self._sizes()
        cells = (np.repeat(np.arange(len(sizes)) * classes, sizes) + labels)[labels >= 0]
        counts = np.bincount(cells[: len(cells) * bool(classes)], minlength=len(sizes) * classes)
        return counts.reshape(len(sizes), classes) / np.maximum(sizes, 1)[:, None]
