"""The part of BatchBrowser that differs among kinds of batch."""

from abc import ABC, abstractmethod
from typing import Any

import ipywidgets as w

from dataviz.core.batch import Batch
from dataviz.plot.batches.epoch import Shares
from dataviz.plot.sheet import Sheet
from dataviz.widgets.controls import Controls


class Panel(ABC):
    """Controls above and below, and the pictures under the epoch's strip."""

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

    def point(self, kind: str, region: str, x: float, y: float, pictures: Any) -> str | None:
        """Answer the pointer."""
        picture = pictures[0]
        if not self.rows(picture.batch):
            return None
        if kind != "hover" and (row := picture.row_at(region, x, y)) is not None:
            self.session.change(row=row)
        return " · ".join(picture.readout(region, x, y))

    def shares(self, batches: Any, batch: Batch) -> Shares:
        """Return what the epoch's strip shows."""
        return Shares(batches.class_shares(), batch.about.classes)

    def rows(self, batch: Batch) -> int:
        """Return how many rows can be traced."""
        return len(batch["mask"])
