"""The shared state of the apps on ratings."""

from pathlib import Path
from typing import Any

from dataviz.batches.block import BlockBatches
from dataviz.core.errors import DataError
from dataviz.core.ratings import SPLITS, Ratings
from dataviz.io.ratings import read_ratings
from dataviz.widgets.session import Session


class RatingsSession(Session):
    """All splits are one matrix here; the split on screen is where the targets come from."""

    BATCHER = BlockBatches
    READER = read_ratings
    NOUN = "ratings"

    def __init__(self, title: str, splits: dict[str, Ratings]) -> None:
        if len(splits) > 1:
            raise DataError("One Ratings holds all splits. Make them with ratings.split().")
        ratings = next(iter(splits.values()))
        super().__init__(
            title, {name: ratings for name in SPLITS[:3] if name in {*ratings.splits, "train"}}
        )
        del self.options["split"]
        self.options["shuffle"] = True

    @classmethod
    def open(cls, title: str, path: Path, options: dict[str, Any]) -> "RatingsSession":
        """Open a table or a folder of matrices."""
        return cls(title, {"": read_ratings(path, **options)})

    @property
    def normalizes(self) -> bool:
        """Targets are scaled by the rating range instead."""
        return False

    def batcher_options(self) -> dict[str, Any]:
        """Return the arguments of the batcher, after the data."""
        return self.options | {"split": self.split}
