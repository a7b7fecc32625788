"""A sparse matrix of ratings, with each rating assigned to a split."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from dataviz.core.errors import DataError, Finding, one_of, warn
from dataviz.core.recipe import Traced
from dataviz.core.seeding import random_split
from dataviz.core.signals import numeric
from dataviz.core.wording import Described, between, counted, natural, percent

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_matrix

SPLITS = ("train", "valid", "test", "unused")
MAX_SIDE = 100_000_000


def split_number(name: str) -> int:
    """Return a split's place in SPLITS, under any of its usual names."""
    return SPLITS.index(
        one_of("split", {"val": "valid", "validation": "valid"}.get(name, name), SPLITS[:3])
    )


class Ratings(Described, Traced):
    """Ratings that users gave to items. All are training data until `split` is called.

    Parameters
    ----------
    users, items : array_like
        The ids, which may be text, for each rating. A repeated pair keeps its last value.
    values : array_like
        The ratings. Zero and negative ones are ratings like any other.
    shape : (int, int), optional
        With a shape, the ids are taken as row and column numbers.

    Attributes
    ----------
    rows, columns, values, parts : ndarray
        For each rating its row, its column, its value and the number of its split.
    user_ids, item_ids : ndarray
        The id of each row and of each column.

    Examples
    --------
    >>> ratings = Ratings(["ann", "bob", "bob"], ["07", "07", "9"], [4, 0, 5])
    >>> ratings.shape, ratings.count
    ((2, 2), 3)
    """

    def __init__(
        self, users: Any, items: Any, values: Any, shape: tuple[int, int] | None = None
    ) -> None:
        values = numeric(values, "Ratings").astype(float)
        if not len(users) == len(items) == len(values) > 0:
            raise DataError(
                f"Each rating needs a user and an item, but there are {len(users)} users, "
                f"{len(items)} items and {len(values)} ratings."
            )
        if not np.isfinite(values).all():
            raise DataError(f"Rating {np.argmin(np.isfinite(values))} is not finite. Leave it out.")
        rows, self.user_ids = _numbered(users, shape and shape[0])
        columns, self.item_ids = _numbered(items, shape and shape[1])
        self.shape = len(self.user_ids), len(self.item_ids)
        cells = rows.astype(np.int64) * self.shape[1] + columns
        order = np.argsort(cells)
        cells = cells[order]
        firsts = np.flatnonzero(np.diff(cells, prepend=-1))
        self.values = values[np.maximum.reduceat(order, firsts)]  # the last of each pair
        self.rows, self.columns = np.array(np.divmod(cells[firsts], self.shape[1]), np.int32)
        self.parts = np.zeros(self.count, np.int8)
        self.training: Ratings | None = None  # if these are held-out ratings that were read apart
        self.notes: list[Finding] = []
        if repeats := len(cells) - self.count:
            first = order[np.argmin(np.diff(cells))]
            pair = f"user {self.user_ids[rows[first]]}, item {self.item_ids[columns[first]]}"
            message = f"{counted(repeats, 'repeated pair')}, such as {pair}: the last value is kept"
            self.notes.append(Finding("duplicate", "warning", "", f"{message}.", repeats))
        warn(self.notes)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (self.recipe.run, ()) if self.recipe else super().__reduce_ex__(protocol)

    @property
    def count(self) -> int:
        """The number of ratings in all splits."""
        return len(self.values)

    def __len__(self) -> int:
        return self.count

    @property
    def splits(self) -> dict[str, int]:
        """The number of ratings in each split that has any."""
        counts = (int(np.count_nonzero(self.parts == number)) for number in range(len(SPLITS)))
        return {name: count for name, count in zip(SPLITS, counts, strict=True) if count}

    @property
    def cells(self) -> np.ndarray:
        """Each rating's place in the flattened matrix, in rising order."""
        return self.rows.astype(np.int64) * self.shape[1] + self.columns

    def among(self, split: str | None = None) -> np.ndarray:
        """Return which ratings belong to a split: by default training, or all that were read apart."""
        if split is None and self.training is not None:
            return np.ones(self.count, bool)
        return self.parts == split_number(split or "train")

    def split(self, valid: float = 0.1, test: float = 0.0, seed: int = 0) -> Ratings:
        """Return these ratings with seeded shares of the training part held out.

        Parameters
        ----------
        valid, test : float
            The shares to move to each split.
        seed : int
        """
        if self.training is not None:
            raise DataError("These ratings are held out already. Split the training part.")
        ratings, train = copy.copy(self), self.among("train")
        ratings.parts = self.parts.copy()
        ratings.parts[train] = random_split(int(train.sum()), seed, valid=valid, test=test)
        ratings.recipe = self._then(Ratings.split, valid=valid, test=test, seed=seed)
        return ratings

    def only(self, split: str) -> Ratings:
        """Return one held-out split alone, with these as its training part."""
        part, keep = copy.copy(self), self.among(split)
        part.rows, part.columns = self.rows[keep], self.columns[keep]
        part.values, part.parts = self.values[keep], self.parts[keep]
        part.training = self
        return part

    @classmethod
    def join(cls, parts: list[Ratings]) -> Ratings:
        """Return the ratings of several parts as one training part."""
        if len(parts) == 1:
            return parts[0]
        frames = [part.to_frame() for part in parts if part.training not in parts]
        users, items, values = (
            np.concatenate([frame[name] for frame in frames]) for name in ("user", "item", "rating")
        )
        joined = cls(users, items, values)
        joined.notes += dict.fromkeys(note for part in parts for note in part.notes)
        return joined

    def numbered_like(self, train: Ratings, split: str = "valid") -> Ratings:
        """Return these ratings as a held-out split of others, with their rows and columns.

        Parameters
        ----------
        train : Ratings
            The training part. A rating of a user or item that it lacks is left out, with a note.
        split : {"valid", "test"}
            The split that they become.

        Examples
        --------
        >>> train = Ratings(["ann", "bob"], ["x", "y"], [4, 5])
        >>> Ratings(["bob"], ["x"], [3]).numbered_like(train).matrix().toarray().tolist()
        [[0.0, 0.0], [3.0, 0.0]]
        """
        if not isinstance(train, Ratings):
            raise DataError(f"like= must be Ratings, not {type(train).__name__}.")
        if (self.training or self).values is (train.training or train).values:
            return self
        rows = places_among(train.user_ids, self.user_ids)[self.rows]
        columns = places_among(train.item_ids, self.item_ids)[self.columns]
        known = (rows >= 0) & (columns >= 0)
        if not known.any():
            raise DataError("The training part has the user and the item of none of these ratings.")
        held = Ratings(rows[known], columns[known], self.values[known], train.shape)
        held.user_ids, held.item_ids = train.user_ids, train.item_ids
        held.parts[:], held.training = split_number(split), train.training or train
        held.notes = list(self.notes)
        if lost := self.count - held.count:
            first = np.argmin(known)
            message = (
                f"{counted(lost, 'rating')} left out, whose user or item is not in the training "
                f"part, such as user {self.user_ids[self.rows[first]]}, item "
                f"{self.item_ids[self.columns[first]]}. A model has no row or column for those."
            )
            held.notes.append(Finding("no_training_rating", "warning", "", message, lost))
        held.recipe = self._then(Ratings.numbered_like, train=train, split=split)
        return held

    def matrix(self, split: str | None = None) -> csr_matrix:
        """Return a split, by default the first, as a SciPy matrix. A rating of 0 is a stored zero."""
        from scipy.sparse import csr_matrix

        chosen = self.among(split)
        # The ratings are kept in row order.
        firsts = np.searchsorted(self.rows[chosen], np.arange(self.shape[0] + 1))
        return csr_matrix(
            (self.values[chosen].astype(np.float32), self.columns[chosen], firsts), self.shape
        )

    def training_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the number of training ratings of each user, and of each item."""
        if self.training is not None:
            return self.training.training_counts()
        train = self.among("train")
        users = np.bincount(self.rows[train], minlength=self.shape[0])
        return users, np.bincount(self.columns[train], minlength=self.shape[1])

    def to_frame(self) -> pd.DataFrame:
        """Return a row a rating: user, item, rating and split."""
        import pandas as pd

        ids = {"user": self.user_ids[self.rows], "item": self.item_ids[self.columns]}
        return pd.DataFrame(ids | {"rating": self.values, "split": np.array(SPLITS)[self.parts]})

    def facts(self) -> list[str]:
        """Return the size, the range and the splits."""
        users, items = self.shape
        return [
            f"{counted(users, 'user')} × {counted(items, 'item')}",
            f"{counted(self.count, 'rating')} of {between(self.values)}",
            f"{percent(self.count / users / items)} filled",
            ", ".join(f"{count:,} {name}" for name, count in self.splits.items()),
        ]


def places_among(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Return the number that each of their ids has among ours, or -1."""
    numbers = {str(name): number for number, name in enumerate(ours.tolist())}
    return np.array([numbers.get(str(name), -1) for name in theirs.tolist()])


def _numbered(ids: Any, size: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each id's number, and the id of each number, in natural order."""
    if size is not None:
        numbers = numeric(ids, "Row and column numbers")
        if size > MAX_SIDE:
            raise DataError(f"A side of {size:,} is over the limit of {MAX_SIDE:,} users or items.")
        if numbers.dtype.kind == "f" or numbers.min() < 0 or numbers.max() >= size:
            raise DataError(f"Row and column numbers must be whole, from 0 and below {size:,}.")
        return numbers.astype(np.int32), np.arange(size)
    import pandas as pd

    codes, found = pd.factorize(
        ids if isinstance(ids, pd.Series | pd.Categorical) else np.asarray(ids)
    )
    if codes.min() < 0:
        raise DataError(f"Rating {codes.argmin()} has no user or no item.")
    found = np.asarray(found)
    order = _natural_order(found)
    return np.argsort(order).astype(np.int32)[codes], found[order]


def _natural_order(ids: np.ndarray) -> np.ndarray:
    """Return the order of numbers or texts. That of digits alone needs no `natural`, which is slow."""
    if ids.dtype.kind in "iuf":
        return np.argsort(ids)
    names = list(map(str, ids))
    if all(name.isascii() and name.isdecimal() and len(name) < 19 for name in names):
        return np.lexsort((names, list(map(int, names))))
    return np.array(sorted(range(len(names)), key=lambda i: natural(names[i])))
