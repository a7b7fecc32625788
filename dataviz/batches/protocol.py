"""What all batchers share: order, epochs, shards, the cursor and the epoch's account."""

import copy
import inspect
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.cache import cached
from dataviz.core.errors import DataError, whole
from dataviz.core.wording import Described, counted, listing, percent

STATE_VERSION = 1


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
        How many batches there are, and how many of them have no rows.
    padded, slots : int
        How many places in the inputs are padding, out of how many.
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

    def facts(self) -> list[str]:
        """Return the account in short phrases."""
        empty = f" ({self.empty} empty)" if self.empty else ""
        return [
            counted(self.batches, "batch") + empty,
            f"{self.delivered:,} of {counted(self.total, self.unit)}, each once",
            *([] if self.dropped else ["none dropped"]),
            *(f"{count:,} {reason}" for reason, count in self.reasons.items() if count),
            f"{percent(self.padded / max(self.slots, 1))} padding",
        ]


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


def random_state(*key: int) -> np.random.RandomState:
    """Return the generator for a key. NumPy never changes RandomState's stream."""
    return np.random.RandomState(np.random.MT19937(np.random.SeedSequence(list(key))))


class Batches(Described, ABC):
    """The batches of one epoch, as a sequence.

    A batch is a pure function of the data, the settings, the seed, the epoch and its index. A
    batcher says how many items it has and makes a batch of given items; the rest is here.
    """

    def __init__(self, data: Any, count: int, batch_size: int, shuffle: bool, seed: int) -> None:
        self.data = data
        self.batch_size = whole("batch_size", batch_size)
        self.shuffle, self.seed = bool(shuffle), whole("seed", seed, 0)
        self._count, self._epoch, self._rank, self._world = count, 0, 0, 1
        self._bounds = bounds(count, self.batch_size, 1)

    @abstractmethod
    def _make(self, items: np.ndarray) -> Batch:
        """Return the batch of these items."""

    @abstractmethod
    def _identity(self) -> dict[str, Any]:
        """Return, as JSON, the settings and a digest of the data that decide the batches."""

    @abstractmethod
    def coverage(self) -> Coverage:
        """Return what one epoch delivers, repeats, drops and pads."""

    def _order(self) -> np.ndarray | None:
        """Return the epoch's order of the items, or None for their own order."""
        if not self.shuffle:
            return None

        def shuffled() -> np.ndarray:
            order = np.arange(self._count, dtype=np.int32 if self._count < 2**31 else np.int64)
            random_state(self.seed, self._epoch).shuffle(order)
            return order

        return cached(("order", self._count, self.seed, self._epoch), shuffled)

    def _items(self, index: int) -> np.ndarray:
        place = index * self._world + self._rank
        start, stop, order = self._bounds[place], self._bounds[place + 1], self._order()
        return np.arange(start, stop) if order is None else order[start:stop].astype(np.int64)

    def _sizes(self) -> np.ndarray:
        """Return the number of items in each of this shard's batches."""
        return np.diff(self._bounds)[self._rank :: self._world]

    def _all_items(self) -> np.ndarray:
        """Return the items of all of this shard's batches, in order."""
        order = self._order()
        order = np.arange(self._count) if order is None else order
        if self._world == 1:
            return order
        mine = np.arange(len(self._bounds) - 1) % self._world == self._rank
        return order[np.repeat(mine, np.diff(self._bounds))]

    def _shares(self, labels: np.ndarray, classes: int) -> np.ndarray:
        """Return each batch's share of each class, given the labels of `_all_items`."""
        sizes = self._sizes()
        cells = (np.repeat(np.arange(len(sizes)) * classes, sizes) + labels)[labels >= 0]
        counts = np.bincount(cells, minlength=len(sizes) * classes).reshape(len(sizes), classes)
        return counts / np.maximum(sizes, 1)[:, None]

    def __len__(self) -> int:
        return (len(self._bounds) - 1) // self._world

    def __getitem__(self, index: int) -> Batch:
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no batch {index}: an epoch has {len(self)}.")
        return self._make(self._items(index % len(self)))

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def epoch(self, number: int) -> Self:
        """Return the batches of another epoch. This object stays as it is."""
        view = copy.copy(self)
        view._epoch = whole("epoch", number, 0)
        return view

    def shard(self, rank: int, world_size: int) -> Self:
        """Return one process's share of each epoch.

        All ranks get the same number of batches and no item twice; the last batches are smaller.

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
        view._bounds = bounds(self._count, self.batch_size, world_size)
        return view

    def settings(self) -> dict[str, Any]:
        """Return the arguments, after the data, that this batcher was made with."""
        names = list(inspect.signature(type(self)).parameters)[1:]
        return {name: getattr(self, name) for name in names}

    @property
    def position(self) -> tuple[int, int, int]:
        """The epoch, the rank and the world size."""
        return self._epoch, self._rank, self._world

    def cursor(self, state: Mapping[str, Any] | None = None) -> "Cursor":
        """Return an endless iterator over epochs, new or resumed from ``cursor.state()``."""
        return Cursor(self, state)

    def facts(self) -> list[str]:
        """Return the order and the epoch's account."""
        order = f"shuffled (seed {self.seed}, epoch {self._epoch})" if self.shuffle else "in order"
        shard = [f"shard {self._rank} of {self._world}"] if self._world > 1 else []
        return [order, *shard, *self.coverage().facts()]


class Cursor(Iterator[Batch]):
    """A position in the endless run of epochs. Get one from ``batches.cursor()``.

    Attributes
    ----------
    epochs_completed : int
        Rises as soon as an epoch's last batch has been handed out.
    index : int
        The next batch of the current epoch.
    """

    def __init__(self, batches: Batches, state: Mapping[str, Any] | None = None) -> None:
        if not len(batches):
            raise DataError("There are no batches to step through: the data is empty.")
        self._batches = batches
        self._settings = {
            "kind": type(batches).__name__,
            "batch_size": batches.batch_size,
            "shuffle": batches.shuffle,
            "seed": batches.seed,
            "shard": [batches._rank, batches._world],
            **batches._identity(),
        }
        self.reset()
        if state is not None:
            self._resume(state)

    def reset(self) -> None:
        """Go back to the first batch of the first epoch."""
        self._first, self.epochs_completed, self.index = self._batches._epoch, 0, 0

    def __next__(self) -> Batch:
        batch = self._batches.epoch(self._first + self.epochs_completed)[self.index]
        done, self.index = divmod(self.index + 1, len(self._batches))
        self.epochs_completed += done
        return batch

    def state(self) -> dict[str, Any]:
        """Return the position as plain JSON data."""
        position = {
            "first_epoch": self._first,
            "epochs": self.epochs_completed,
            "index": self.index,
        }
        return {"version": STATE_VERSION, **position, "settings": copy.deepcopy(self._settings)}

    def _resume(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping) or state.keys() != self.state().keys():
            raise DataError("This is not a cursor's state. Pass what cursor.state() returned.")
        if state["version"] != STATE_VERSION:
            raise DataError(f"This state has format {state['version']!r}. Upgrade the package.")
        saved = state["settings"]
        if changed := [k for k, now in self._settings.items() if not _same(saved.get(k), now)]:
            details = (f"{k} was {saved.get(k)} and is {self._settings[k]}" for k in changed)
            raise DataError(f"This state was saved for other batches: {listing(details, 5, '; ')}.")
        self._first, self.epochs_completed, self.index = (
            whole(f"The state's {key}", state[key], 0) for key in ("first_epoch", "epochs", "index")
        )
        if self.index >= len(self._batches):
            raise DataError(f"The state's index {self.index} is past the end of an epoch.")

    def __repr__(self) -> str:
        done = counted(self.epochs_completed, "epoch")
        return f"<Cursor: {done} completed · next is batch {self.index} of {len(self._batches)}>"


def _same(saved: Any, now: Any) -> bool:
    if isinstance(now, list) and isinstance(saved, list):
        return len(saved) == len(now) and all(map(_same, saved, now))
    if isinstance(now, float) and isinstance(saved, float):  # last bits vary between machines
        return bool(np.isclose(saved, now, rtol=1e-6, atol=1e-9, equal_nan=True))
    return bool(saved == now)
