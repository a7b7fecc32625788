"""The arguments of `read_corpus`, and what follows from them."""

from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from dataviz.core.classes import ClassSpec
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, one_of
from dataviz.core.extraction import Extractor
from dataviz.core.grid import FrameGrid
from dataviz.core.wording import listing
from dataviz.features import KINDS
from dataviz.io.files import Columns, PathLike, existing, walk
from dataviz.io.labels.base import UNITS


@dataclass(frozen=True)
class CorpusOptions:
    """The arguments of `read_corpus` that hold for all splits."""

    path: Any  # a Path, or a manifest in memory
    like: Corpus | None = None
    labels: Any = None
    features: PathLike | Extractor | None = None
    grid: FrameGrid | None = None
    tier: str | None = None
    classes: ClassSpec = None
    unit: str | None = None
    channel: int | None = None
    rate: int | None = None
    key: str | None = None
    columns: Columns | None = None
    encoding: str | None = None
    errors: str = "raise"
    root: PathLike | None = None

    def __post_init__(self) -> None:
        one_of("errors", self.errors, ("raise", "skip"))
        one_of("unit", self.unit or "s", UNITS)
        if not isinstance(self.grid, FrameGrid | None):
            raise DataError(f"grid must be a dv.FrameGrid(rate, window, hop), not {self.grid!r}.")
        if self.like is not None and (not isinstance(self.like, Corpus) or self.classes):
            raise DataError("like= must be a Corpus, which brings its own classes=.")

    @cached_property
    def paths(self) -> list[Path]:
        """All files under the path."""
        return walk(self.path)

    def arguments(self) -> dict[str, Any]:
        """Return the options by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def inherited(self, name: str) -> Any:
        """Return an option that shapes the features, or else that of the corpus to be like."""
        own = getattr(self, name)
        recipe = self.like and self.like.recipe
        return recipe.reading.get(name) if own is None and recipe else own

    @cached_property
    def chosen_extractor(self) -> Extractor | None:
        """The feature function that the user chose, if any. Stored features give way to it."""
        if self.features is None and self.like is not None:
            return self.like.extractor
        named = KINDS.get(self.features) if isinstance(self.features, str) else None
        return self.features if callable(self.features) else named

    @cached_property
    def extractor(self) -> Extractor:
        """What computes the features of recordings that have no stored ones."""
        extractor: Any = self.chosen_extractor or KINDS["log_mel"]
        return partial(extractor, grid=self.grid) if self.grid else extractor

    @cached_property
    def features_path(self) -> Path | None:
        """Where the user says that stored features are."""
        path: Any = None if self.chosen_extractor else self.features
        if isinstance(path, str) and not Path(path).expanduser().exists():
            raise DataError(f"features={path!r} is no folder and none of {listing(KINDS)}.")
        return path and existing(path)
