"""The shared state of the apps on ratings."""

from typing import Any

from dataviz.batches.block import BlockBatches
from dataviz.core.ratings import SPLITS, Ratings
from dataviz.io.datasets import read_ratings
from dataviz.widgets.session import Session


class RatingsSession(Session):
    """The split on screen is where the targets come from. Several may be one Ratings."""

    BATCHER = BlockBatches
    READER = read_ratings
    NOUN = "ratings"

    def __init__(self, title: str, splits: dict[str, Ratings]) -> None:
        (name, train), *others = splits.items()
        inner = [each for each in SPLITS[:3] if each in train.splits]
        own = dict.fromkeys(inner, train) if len(inner) > 1 or not others else {name: train}
        super().__init__(title, own | {k: v for k, v in others if k not in own})
        del self.options["split"]
        self.options["shuffle"] = True

    @property
    def normalizes(self) -> bool:
        """Targets are scaled by the rating range instead."""
        return False

    def batcher_options(self) -> dict[str, Any]:
        """Return the arguments of the batcher, after the data."""
        return self.options | {"split": self.split if self.split in self.data.splits else "train"}
