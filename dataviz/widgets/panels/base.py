"""The part of BatchBrowser that differs among kinds of batch."""

from abc import ABC, abstractmethod
from typing import Any

import ipywidgets as w
import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.wording import percent, shorten
from dataviz.plot.sheet import Sheet
from dataviz.widgets.controls import Controls


class Panel(ABC):
    """Controls above and below, and the pictures under the epoch's strip."""

    FLAG = "one class"  # what the epoch's strip marks
    ROW = "a row"  # how a row of the batch is drawn
    above: list[w.Widget]
    below: list[w.Widget]

    def __init__(self, session: Any, controls: Controls, alone: bool) -> None:
        self.session, self.controls, self.alone = session, controls, alone
        self._build()

    @abstractmethod
    def _build(self) -> None:
        """Make `above` and `below`."""

    @abstractmethod
    def height(self) -> int:
        """Return the pictures' height in pixels."""

    @abstractmethod
    def pictures(self, sheet: Sheet, top: int) -> Any:
        """Add the pictures to a sheet."""

    @abstractmethod
    def draw(self, pictures: Any, batch: Batch) -> None:
        """Show a batch and the session's row."""

    @abstractmethod
    def point(self, kind: str, region: str, x: float, y: float, batch: Batch) -> str | None:
        """Answer the pointer."""

    def shares(self, batches: Any, batch: Batch) -> tuple[np.ndarray, tuple[str, ...]]:
        """Return the (batches, classes) shares of the epoch's strip, and their names."""
        return batches.class_shares(), batch.about["classes"]

    def describe(self, index: int, shares: np.ndarray, names: tuple[str, ...]) -> list[str]:
        """Return the readout for a column of the strip."""
        largest = sorted(zip(shares[index], names, strict=False), reverse=True)[:6]
        return [f"{percent(share)} {shorten(name, 20)}" for share, name in largest if share]

    def rows(self, batch: Batch) -> int:
        """Return how many rows can be traced."""
        return len(batch["mask"])
