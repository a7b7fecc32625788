"""Blocks that tile a sparse rating matrix."""

from functools import partial
from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.protocol import Augment, Batches, Transform, bounds
from dataviz.batches.tiling import Bands, Tiling
from dataviz.core.batch import Batch
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, check_int, warn
from dataviz.core.layout import BlockLayout
from dataviz.core.ratings import SPLITS, Ratings, split_number
from dataviz.core.seeding import random_state


class BlockBatches(Batches):
    """Blocks that tile the matrix, so that each rating of a split comes exactly once an epoch.

    A batch holds ``rows`` (block rows, all items) and ``columns`` (block columns, all users) of
    the training matrix as it is rated, with 0 for none; ``targets``, the split's ratings in the
    block, scaled to [-1, 1] and 0 for none; and ``mask``, which is true where there is a target.
    Where 0 is a training rating, ``row_mask`` and ``column_mask`` say which cells are rated.
    Held-out ratings never reach ``rows``, ``columns`` or the scale.

    Parameters
    ----------
    ratings : Ratings
    shape : (int, int)
        Users and items in a block. Blocks at the edges are smaller.
    split : {"train", "valid", "test"}
        Where the targets come from. Held-out ratings that were read apart are one split already.
    rating_range : (float, float), optional
        The ratings that become -1 and 1. By default, the least and greatest training rating.
    shuffle : bool, optional
        Whether users and items are dealt to blocks anew each epoch. By default, for training only.
    like : Ratings, optional
        The training part. The data gets its rows and columns, which are matched by name.
    seed, augment, transform, prefetch
        As for `ContextBatches`.

    Examples
    --------
    >>> ratings = Ratings([0, 0, 1], [0, 1, 1], [1, 5, 4])
    >>> BlockBatches(ratings, shape=(2, 2), shuffle=False)[0]["targets"].tolist()
    [[-1.0, 1.0], [0.0, 0.5]]
    """

    def __init__(
        self,
        ratings: Ratings,
        shape: tuple[int, int] = (64, 64),
        split: str = "train",
        *,
        rating_range: tuple[float, float] | None = None,
        shuffle: bool | None = None,
        seed: int = 0,
        like: Ratings | None = None,
        augment: Augment | None = None,
        transform: Transform | None = None,
        prefetch: int = 0,
    ) -> None:
        if not isinstance(ratings, Ratings):
            raise DataError(f"Expected Ratings, not {type(ratings).__name__}. Use dv.read_ratings.")
        if np.shape(shape) != (2,):
            raise DataError(f"shape must be (users, items), not {shape!r}.")
        if like is not None and len(ratings.splits) == 1:  # several bring their own training part
            known, ratings = ratings.notes, ratings.numbered_like(like)
            warn(note for note in ratings.notes if note not in known)
        training = ratings.training or ratings
        if ratings.training is not None:
            split = next(iter(ratings.splits))
        self.ratings = ratings
        self.split = SPLITS[split_number(split)]
        self.shape = check_int("shape", shape[0]), check_int("shape", shape[1])
        if shuffle is None:
            shuffle = self.split == "train"
        super().__init__(ratings, shuffle, seed, augment, transform, prefetch)
        for part, needed in ((training, "train"), (ratings, self.split)):
            if needed not in part.splits:
                raise DataError(
                    f"There are no {needed} ratings. Hold some out with ratings.split()."
                )
        if rating_range is not None and (
            np.shape(rating_range) != (2,) or not np.isfinite(rating_range).all()
        ):
            raise DataError(f"rating_range must be (low, high), not {rating_range!r}.")
        self.rating_range = rating_range
        values = training.values
        trained = training.among("train")
        least = float(values.min(where=trained, initial=np.inf))
        greatest = float(values.max(where=trained, initial=-np.inf))
        low, high = (least, greatest) if rating_range is None else rating_range
        self._range = float(low), float(high)
        if not self._range[0] <= least <= greatest <= self._range[1]:
            raise DataError(f"rating_range {rating_range} must span {least} to {greatest}.")
        self._zero_is_rating = bool((values == 0).any(where=trained))
        self._about = partial(BlockLayout, split=self.split, range=self._range)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        low, high = self._range
        return ((values - (low + high) / 2) / ((high - low) / 2 or 1)).astype(np.float32)

    def _bands(self) -> tuple[int, int]:
        """Return the number of bands of users, which the ranks share evenly, and of items."""
        (users, items), (height, width) = self.ratings.shape, self.shape
        return -(-users // (height * self._world)) * self._world, -(-items // width)

    def _length(self) -> int:
        down, across = self._bands()
        return down * across // self._world

    def _plan(self) -> Tiling:
        return self._arranged(self._make_plan)

    def _make_plan(self) -> Tiling:
        ratings, random = self.ratings, random_state(self.seed, self._epoch)
        bands = []
        for axis, count in enumerate(ratings.shape):
            order = random.permutation(count) if self.shuffle else np.arange(count)
            edges = bounds(count, self.shape[axis], 1 if axis else self._world)
            bands.append(Bands(ratings.training or ratings, axis, order, edges))
        return Tiling.of(ratings, self.split, bands[0], bands[1], self._scaled)

    def _tile(self, place: int) -> tuple[int, int]:
        down, across = self._bands()
        return place % down, (place // down + place % down) % across

    def _batch(self, place: int) -> Batch:
        plan = self._plan()
        row_band, column_band = self._tile(place)
        rows = plan.users.dense(row_band)
        columns = plan.items.dense(column_band)
        part = plan.within(place)
        places = plan.places[part]
        shape = len(rows), len(columns)
        targets = np.zeros(shape, np.float32)
        targets.ravel()[places] = plan.targets[part]
        mask = np.zeros(shape, bool)
        mask.ravel()[places] = True
        arrays = {"rows": rows, "columns": columns, "targets": targets, "mask": mask}
        if self._zero_is_rating:
            arrays["row_mask"] = plan.users.rated(row_band)
            arrays["column_mask"] = plan.items.rated(column_band)
        members = plan.users.members(row_band), plan.items.members(column_band)
        about = self._about(members=members, ids=(self.ratings.user_ids, self.ratings.item_ids))
        return Batch(arrays, partial(self._trace, plan.ratings[part], places, shape[1]), about)

    def _trace(self, numbers: np.ndarray, places: np.ndarray, width: int) -> dict[str, Any]:
        ratings, order = self.ratings, np.argsort(places)
        numbers, (row, column) = numbers[order], np.divmod(places[order], width)
        return {
            "row": row,
            "column": column,
            "user": ratings.user_ids[ratings.rows[numbers]],
            "item": ratings.item_ids[ratings.columns[numbers]],
            "rating": ratings.values[numbers],
        }

    def members(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix rows and the matrix columns that make up a batch's block."""
        plan, (row_band, column_band) = self._plan(), self._tile(self._place(index))
        return plan.users.members(row_band).copy(), plan.items.members(column_band).copy()

    def whole(self) -> Batch:
        """Return the whole matrix as one batch of SciPy sparse matrices."""
        ratings = self.ratings
        rows = (ratings.training or ratings).matrix("train")
        targets = ratings.matrix(self.split)
        mask = targets.copy()
        mask.data = np.ones(mask.nnz, bool)
        targets.data = self._scaled(targets.data)
        numbers = np.flatnonzero(ratings.among(self.split))
        places = ratings.cells[numbers]
        arrays = {"rows": rows, "columns": rows.T.tocsr(), "targets": targets, "mask": mask}
        if self._zero_is_rating:
            rated = rows.astype(bool)
            rated.data[:] = True
            arrays |= {"row_mask": rated, "column_mask": rated.T.tocsr()}
        return Batch(arrays, partial(self._trace, numbers, places, ratings.shape[1]), self._about())

    def target_counts(self) -> np.ndarray:
        """Return the number of targets in each batch."""
        tiles = self._plan().tiles
        return np.bincount(
            tiles[tiles % self._world == self._rank] // self._world, minlength=len(self)
        )

    def _coverage(self) -> Coverage:
        """Return what one epoch delivers. Cells without a target count as padding."""
        plan = self._plan()
        tiles = plan.tiles[plan.tiles % self._world == self._rank]
        users = int(np.diff(plan.users.edges)[self._rank :: self._world].sum())
        cells = users * self.ratings.shape[1]
        return Coverage(
            "rating",
            total=len(plan.tiles),
            delivered=len(tiles),
            dropped=0,
            batches=len(self),
            empty=len(self) - int(np.count_nonzero(np.diff(tiles, prepend=-1))),
            padded=cells - len(tiles),
            slots=cells,
        )

    def _layout(self) -> str:
        return f"{self.split} blocks of {self.shape[0]:,} users × {self.shape[1]:,} items"

    def _identity(self) -> dict[str, Any]:
        ratings = self.ratings
        data = encoding.digest(
            ratings.shape, ratings.rows, ratings.columns, ratings.values, ratings.parts
        )
        return {
            "data": data,
            "shape": list(self.shape),
            "split": self.split,
            "range": list(self._range),
        }
