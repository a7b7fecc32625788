"""Rating blocks in BatchBrowser."""

from functools import partial
from typing import Any

import ipywidgets as w

from dataviz.core.batch import Batch
from dataviz.core.wording import counted, listing
from dataviz.plot.batches.block import BlockPicture, CountPicture
from dataviz.plot.batches.epoch import TargetCounts
from dataviz.plot.sheet import Sheet
from dataviz.widgets.controls import dots, line, width
from dataviz.widgets.panels.base import Panel
from dataviz.widgets.ratings import RatingsSession


class BlockPanel(Panel):
    """Shows BlockBatches."""

    session: RatingsSession

    def _build(self) -> None:
        def box(text: str, pixels: int) -> w.BoundedIntText:
            made = w.BoundedIntText(1, min=1, max=10**8, description=text, **width(pixels))
            return self.controls.on(
                made, lambda _: self.session.change(shape=tuple(b.value for b in self._shape))
            )

        self._shape = [box("users in a block", 185), box("items", 125)]
        self._cost, self._trace, self._cold = line(), line(), line()
        self.above, self.below = [*self._shape, self._cost], [self._trace, self._cold]

    def height(self) -> int:
        """Return the pictures' height in pixels."""
        return 535

    def pictures(self, sheet: Sheet, top: int) -> Any:
        """Add the block, and the counts of ratings per user and per item."""
        halves = (("user", (0, 0.5)), ("item", (0.48, 0.96)))
        counts = [
            sheet.add(partial(CountPicture, noun=noun), top + 412, 80, part)
            for noun, part in halves
        ]
        return sheet.add(BlockPicture, top + 6, 335), counts

    def shares(self, batches: Any, batch: Batch) -> TargetCounts:
        """Return each batch's number of targets."""
        self._counts = batches.target_counts()
        return TargetCounts(self._counts)

    def draw(self, pictures: Any, batch: Batch) -> None:
        """Show a batch and the session's row."""
        (block, histograms), session, ratings = pictures, self.session, self.session.data
        for control, size in zip(self._shape, session.batches.shape, strict=True):
            self.controls.set(control, value=size)
        block.update(batch, None, session.row if self.rows(batch) else None)
        counts = session.memo("counts", ratings, ratings.training_counts)
        for histogram, each in zip(histograms, counts, strict=True):
            histogram.update(each)
        megabytes = sum(array.nbytes for array in batch.values()) / 1e6
        each = self._counts
        spread = f"{each.min():,} to {each.max():,} targets, {each.mean():,.1f} on average"
        self._cost.value = dots([f"{megabytes:.3g} MB a batch", spread])
        cold = ratings.item_ids[counts[1] == 0]
        self._cold.value = dots(
            [f"Items with no training rating: {listing(cold, 12)}"] * bool(len(cold))
        )
        if self.rows(batch):
            user = session.batches.members(session.index)[0][session.row]
            facts = [f"user {ratings.user_ids[user]}", counted(counts[0][user], "training rating")]
            self._trace.value = f"<b>Row {session.row}</b> · " + dots(
                [*facts, counted(batch["mask"][session.row].sum(), "target")]
            )
