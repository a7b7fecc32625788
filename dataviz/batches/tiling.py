"""One epoch's tiling of a rating matrix, worked out in parts that keep within the memory bound."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataviz.core import cache
from dataviz.core.ratings import Ratings, split_number
from dataviz.core.storage import blocks, stored

_SORTING = 128  # bytes of the bound for each rating that is sorted at once


def _sorted_by(
    key: Callable[[Any], np.ndarray], limit: int, ratings: Ratings, split: str
) -> np.ndarray:
    """Return the numbers of a split's ratings, in the order of a key that is below a limit."""
    rounds = -(-len(ratings) // max(cache.bound() // _SORTING, 100_000))

    def part(low: int, high: int) -> np.ndarray:
        numbers, keys = [], []
        for rows in blocks(ratings.parts):
            own = key(rows)
            kept = (ratings.parts[rows] == split_number(split)) & (own >= low) & (own < high)
            numbers.append(np.flatnonzero(kept) + rows.start)
            keys.append(own[kept].astype(np.min_scalar_type(limit)))  # short keys sort quickly
        return np.concatenate(numbers)[np.argsort(np.concatenate(keys), kind="stable")]

    return stored(part(limit * n // rounds, limit * (n + 1) // rounds) for n in range(rounds))


def _each(function: Callable[[np.ndarray], np.ndarray], numbers: np.ndarray) -> np.ndarray:
    return stored(function(numbers[rows]) for rows in blocks(numbers))


class Bands:
    """An epoch's users, or items, in bands, with their training ratings ready to scatter."""

    def __init__(self, train: Ratings, axis: int, order: np.ndarray, edges: np.ndarray) -> None:
        self.order, self.edges, self.width = order, edges, train.shape[1 - axis]
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        self.band = np.repeat(np.arange(len(edges) - 1), np.diff(edges))[ranks]  # of each member
        self.place = ranks - edges[self.band]  # in its band

        own, other = (train.columns, train.rows) if axis else (train.rows, train.columns)
        numbers = _sorted_by(lambda n: self.band.take(own[n]), len(edges), train, "train")
        sizes = sum(
            np.bincount(self.band.take(own[numbers[rows]]), minlength=len(edges) - 1)
            for rows in blocks(numbers)
        )
        self._firsts = np.r_[0, np.cumsum(sizes)].tolist()  # where each band's ratings start
        starts = self.place * self.width
        self._places = _each(lambda n: starts.take(own[n]) + other[n], numbers)
        self._values = _each(lambda n: train.values[n].astype(np.float32), numbers)

    def members(self, band: int) -> np.ndarray:
        """Return the matrix rows, or columns, of a band."""
        return self.order[self.edges[band] : self.edges[band + 1]]

    def dense(self, band: int) -> np.ndarray:
        """Return a band's training ratings, with 0 for none."""
        out = np.zeros((len(self.members(band)), self.width), np.float32)
        part = slice(self._firsts[band], self._firsts[band + 1])
        out.ravel()[self._places[part]] = self._values[part]
        return out

    def rated(self, band: int) -> np.ndarray:
        """Return which cells of `dense` are ratings."""
        out = np.zeros((len(self.members(band)), self.width), bool)
        out.ravel()[self._places[self._firsts[band] : self._firsts[band + 1]]] = True
        return out


@dataclass(frozen=True)
class Tiling:
    """The bands of one epoch, and a split's ratings sorted by tile."""

    users: Bands
    items: Bands
    tiles: np.ndarray
    places: np.ndarray  # of each rating in its tile
    ratings: np.ndarray  # its number among all ratings
    targets: np.ndarray

    @classmethod
    def of(
        cls, ratings: Ratings, split: str, users: Bands, items: Bands, scale: Callable[..., Any]
    ) -> Tiling:
        """Deal a split's ratings to the tiles, with `scale` giving their targets."""
        down, across = len(users.edges) - 1, len(items.edges) - 1
        # Tiles go down diagonals, so that neighbouring batches share neither users nor items.
        by_user, by_item = users.band - users.band % across * down, items.band * down
        widths = np.diff(items.edges)[items.band]

        def tile(numbers: Any) -> np.ndarray:
            tiles = by_user.take(ratings.rows[numbers]) + by_item.take(ratings.columns[numbers])
            return tiles + (tiles < 0) * (down * across)

        def place(numbers: np.ndarray) -> np.ndarray:
            row, column = users.place.take(ratings.rows[numbers]), ratings.columns[numbers]
            return row * widths.take(column) + items.place.take(column)

        numbers = _sorted_by(tile, down * across, ratings, split)
        targets = _each(lambda n: scale(ratings.values[n]), numbers)
        return cls(users, items, _each(tile, numbers), _each(place, numbers), numbers, targets)

    def within(self, tile: int) -> slice:
        """Return where a tile's ratings lie."""
        return slice(self.tiles.searchsorted(tile), self.tiles.searchsorted(tile + 1))
