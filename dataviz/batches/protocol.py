"""What all batchers share: order, epochs, shards, the cursor and the epoch's account."""

import copy
import inspect
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from dataviz.batches.cursor import Cursor
from dataviz.batches.passes import Passes, loader_call
from dataviz.batches.tracing import applied
from dataviz.batches.workspace import Workspace
from dataviz.core.batch import Batch
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, check_bool, check_int
from dataviz.core.seeding import random_state
from dataviz.core.wording import Described
from dataviz.core.work import Threads, ahead

Transform = Callable[[Batch], Mapping[str, Any] | None]
Augment = Callable[[Batch, np.random.Generator], Mapping[str, Any] | None]

_AUGMENTING = 2  # keeps its random numbers apart from those of the orders


@lru_cache(16)
def bounds(count: int, size: int, world: int) -> np.ndarray:
    """Cut items into batches whose number is a multiple of `world`.

    Batches are full but for the last round, or two if a rank would go empty, which share the rest.
    """
    batches = -(-count // (size * world)) * world
    full = max(batches - world, 0)
    if count - full * size < world:
        full = max(full - world, 0)
    small = batches - full
    size_of_small, larger = divmod(count - full * size, max(small, 1))
    sizes = np.repeat([size, size_of_small + 1, size_of_small], [full, larger, small - larger])
    return np.r_[0, np.cumsum(sizes)].astype(np.int64)


class Batches(Described, ABC):
    """The batches of an epoch, as a sequence. Each pass over it is the next epoch.

    A batch is a pure function of the data, the settings, the seed, the epoch and its index. A
    batcher says how many there are and makes the one at a given place; the rest is here.
    """

    def __init__(
        self,
        data: Any,
        shuffle: bool,
        seed: int,
        augment: Augment | None,
        transform: Transform | None,
        prefetch: int,
    ) -> None:
        for name, function in (("augment", augment), ("transform", transform)):
            if function is not None and not callable(function):
                raise DataError(f"{name} must be a function, not {function!r}.")
        self.data = data
        self.shuffle = check_bool("shuffle", shuffle)
        self.seed = check_int("seed", seed, 0)
        self.augment = augment
        self.transform = transform
        self.prefetch = check_int("prefetch", prefetch, 0)
        self._epoch = 0
        self._rank = 0
        self._world = 1
        self._work = Workspace()  # shared with its epochs and shards
        self._arrangement: tuple[Hashable, Any] | None = None
        self._passes: Passes | None = Passes()  # none if the epoch is fixed
        self._shard_passes: dict[tuple[int, int], Passes] = {}  # shard() may be called each epoch

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_arrangement": None}

    @abstractmethod
    def _length(self) -> int:
        """Return the number of batches in this shard."""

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
    def _coverage(self) -> Coverage:
        """Return the account of the batches as they are made."""

    def coverage(self) -> Coverage:
        """Return what one epoch delivers, repeats, drops and pads, before any function of yours."""
        return replace(self._coverage(), before=self.own_steps)

    @property
    def own_steps(self) -> str:
        """The user's code that batches go through, in words."""
        names = [name for name in ("augment", "transform") if getattr(self, name) is not None]
        return " and ".join(names if type(self) is self._our_class else ["subclass", *names])

    @property
    def _our_class(self) -> type[Batches]:
        return next(kind for kind in type(self).__mro__ if kind.__module__.startswith("dataviz."))

    def plain(self) -> Batches:
        """Return these batches without any code of yours: no augment, transform or subclass."""
        view = copy.copy(self)
        view.__class__ = self._our_class
        view.augment = view.transform = None
        return view

    def _arranged[T](self, make: Callable[[], T]) -> T:
        """Return the order of this epoch, which is made once however its batches are reached."""
        key = self._epoch if self.shuffle else None, self._world
        if self._arrangement is None or self._arrangement[0] != key:
            self._arrangement = key, self._work.get("arrangement", make, key)
        return self._arrangement[1]

    def _place(self, index: int) -> int:
        index, count = operator.index(index), self._length()
        if not -count <= index < count:
            raise IndexError(f"There is no batch {index}: an epoch has {count}.")
        return index % count * self._world + self._rank

    def untransformed(self, index: int) -> Batch:
        """Return a batch as it is before `augment` and `transform`."""
        return self._batch(self._place(index))

    def _delivered(self, index: int) -> Batch:
        place = self._place(index)
        batch = self._batch(place)
        if self.augment is not None:
            rng = np.random.default_rng([self.seed, self._epoch, _AUGMENTING, place])
            batch = applied(self.augment, batch, rng)
            if not isinstance(batch, Batch):
                raise DataError(
                    f"augment must return a dict of arrays, not {type(batch).__name__}."
                )
        return batch if self.transform is None else applied(self.transform, batch)

    def __len__(self) -> int:
        if self._passes and loader_call() == "__iter__":
            self._passes.begin_loading()
        return self._length()

    def __getitem__(self, index: int) -> Batch:
        if self._passes and loader_call():
            if (done := self._passes.loading()) is not None:
                return self.epoch(self._epoch + done)._delivered(index)
            if self.shuffle or self.augment:
                raise DataError(
                    "This loader does not tell the batcher when a pass begins, so it would repeat "
                    "one epoch. Give it batches.epoch(n), anew for each n."
                )
        return self._delivered(index)

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so that an iterator that is made and never used costs no epoch.
        done = self._passes.begin() if self._passes else 0
        yield from self.epoch(self._epoch + done).starting_at(0)

    def starting_at(self, index: int) -> Iterator[Batch]:
        """Yield the rest of the epoch, from the background if `prefetch` is set."""
        rest = range(index, self._length())
        if self.prefetch:
            return ahead(self.__getitem__, rest, Threads(1), self.prefetch)
        return map(self.__getitem__, rest)

    def epoch(self, number: int) -> Self:
        """Return the batches of one epoch, the same on every pass. This object stays as it is."""
        view = copy.copy(self)
        view._epoch = check_int("epoch", number, 0)
        view._passes = None
        return view

    def from_epoch(self, number: int) -> Self:
        """Return these batches with that epoch as their first pass, to go on with a training."""
        view = self.epoch(number)
        view._passes = Passes()
        view._shard_passes = {}
        return view

    def unaugmented(self) -> Self:
        """Return the batches that indexing gives, without `augment`."""
        view = self.epoch(self._epoch)
        view.augment = None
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
        view._rank = check_int("rank", rank, 0)
        view._world = check_int("world_size", world_size, rank + 1)
        if self._passes and view._world > 1:
            view._passes = self._shard_passes.setdefault((view._rank, view._world), Passes())
        return view

    @property
    def is_one_epoch(self) -> bool:
        """Whether every pass gives the same batches, as after `epoch`."""
        return self._passes is None

    @property
    def has_own_iteration(self) -> bool:
        """Whether a subclass iterates in its own way, so that indexing may not give its batches."""
        return type(self).__iter__ is not Batches.__iter__

    @property
    def can_be_remade(self) -> bool:
        """Whether its class takes `settings`. A subclass with arguments of its own may not."""
        return type(self).__init__ is self._our_class.__init__

    def settings(self) -> dict[str, Any]:
        """Return the arguments, after the data, under which other data is fed alike.

        Among them is ``like``, so that its classes, words or ids get the numbers that they have here.
        ``augment`` is not, since it is for training only.
        """
        parameters = list(inspect.signature(type(self)).parameters)[1:]
        names = [name for name in parameters if name != "augment"]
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
        coming = self._epoch + (self._passes.begun if self._passes else 0)
        epoch = f"epoch {coming}" + (" is next" if coming > self._epoch else "")
        order = f"shuffled (seed {self.seed}, {epoch})" if self.shuffle else "in order"
        shard = [f"shard {self._rank} of {self._world}"] if self._world > 1 else []
        return [self._layout(), order, *shard, *self.epoch(coming).coverage().facts()]


class ItemBatches(Batches):
    """Batches that deal out numbered items, so many at a time."""

    def __init__(self, data: Any, count: int, batch_size: int, *shared: Any) -> None:
        super().__init__(data, *shared)
        self._count = count
        self.batch_size = check_int("batch_size", batch_size)

    def _length(self) -> int:
        return -(-self._count // (self.batch_size * self._world))

    def _bounds(self) -> np.ndarray:
        return bounds(self._count, self.batch_size, self._world)

    def _order(self) -> np.ndarray | None:
        """Return the epoch's order of the items, or None for their own order."""
        return self._arranged(self._make_order)

    def _make_order(self) -> np.ndarray | None:
        if not self.shuffle:
            return None
        order = np.arange(self._count, dtype=np.int32 if self._count < 2**31 else np.int64)
        random_state(self.seed, self._epoch).shuffle(order)
        return order

    def _items(self, first: int, last: int) -> np.ndarray:
        """Return the items of the batches from one place to another, both included."""
        edges = self._bounds()
        start, stop = edges.item(first), edges.item(last + 1)
        order = self._order()
        return np.arange(start, stop) if order is None else order[start:stop].astype(np.int64)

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
