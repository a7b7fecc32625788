"""The sessions on examples and on ratings."""

from functools import cached_property
from typing import Any

from dataviz.batches.block import BlockBatches
from dataviz.batches.sequence import SequenceBatches
from dataviz.core.errors import DataError
from dataviz.core.examples import Examples
from dataviz.core.ratings import SPLITS, Ratings
from dataviz.core.recipe import with_recipe
from dataviz.widgets.session import Opened, Session
from dataviz.widgets.state import RatingsReading, Reading, View


class ExamplesSession(Session[Examples]):
    """Adds a choice of fields."""

    BATCHER = SequenceBatches
    NOUN = "examples"

    def __init__(self, opened: Opened[Examples]) -> None:
        super().__init__(opened, Reading(), View())
        if self.given is None and "inputs" not in self.base:
            self.options["inputs"] = next(iter(self.numeric_fields()), "inputs")
        if self.given is None and "targets" not in self.base:
            self.options["targets"] = None

    def _default_options(self) -> dict[str, Any]:
        options = super()._default_options()
        return {
            k: value for k, value in options.items() if k not in ("chunk", "stride", "multi_hot")
        }

    def _sample(self) -> Examples:
        examples = super()._sample()
        return examples.only(examples.preview).take(slice(8))

    def numeric_fields(self) -> list[str]:
        """Return the fields that can be inputs, floats first."""
        kinds = {name: self.base.kind(name).kind for name in self.base.fields}
        numeric = [name for name, kind in kinds.items() if kind in "biuf"]
        return sorted(numeric, key=lambda name: kinds[name] != "f")

    @cached_property
    def normalizes(self) -> bool:
        """Integers are most often ids, so only a normalizer that the user gave applies to them."""
        fed = self.options.get("inputs")
        if not isinstance(fed, str):
            return bool(self.options)
        is_float = fed in self.base and self.base.kind(fed).kind == "f"
        return is_float or self.normalization == "given"


class RatingsSession(Session[Ratings]):
    """The split on screen is where the targets come from. Several may be one Ratings."""

    BATCHER = BlockBatches
    NOUN = "ratings"
    normalizes = False  # targets are scaled by the rating range instead
    reading: RatingsReading

    def __init__(self, opened: Opened[Ratings]) -> None:
        super().__init__(opened, RatingsReading(), View())

    def _default_options(self) -> dict[str, Any]:
        return super()._default_options() | {"shuffle": True}

    @cached_property
    def splits(self) -> dict[str, Ratings]:
        """The splits within the training part, and those that were read apart."""
        shares: tuple[Any, float] = self.reading.valid or 0.0, self.reading.test or 0.0

        def split() -> dict[str, Ratings]:
            (name, train), *others = self.opened.splits.items()
            for held, share in zip(("valid", "test"), shares, strict=True):
                if share and (held in train.splits or held in self.opened.splits):
                    raise DataError(f"These ratings have a {held} split already.")
            if any(shares):
                train = with_recipe(train).split(*shares, self.options["seed"])
                others = [(key, with_recipe(part).numbered_like(train)) for key, part in others]
            inner = [each for each in SPLITS[:3] if each in train.splits]
            own = dict.fromkeys(inner, train) if len(inner) > 1 or not others else {name: train}
            return own | {key: part for key, part in others if key not in own}

        return self.memo("splits", (shares, any(shares) and self.options["seed"]), split)

    @cached_property
    def home(self) -> str:
        """The split that the user's batcher takes its targets from, or else the training one."""
        return self.given.split if isinstance(self.given, BlockBatches) else self.training

    def arguments(self, split: str, normalizer: object) -> dict[str, Any]:
        """Return the arguments of a split's batcher, after the data."""
        within = split if split in self.splits[split].splits else "train"
        return super().arguments(split, normalizer) | {"split": within}
