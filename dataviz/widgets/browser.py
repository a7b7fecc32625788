"""BatchBrowser: the batches of an epoch, each row traced to its source."""

from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.plot.batches.epoch import EpochStrip, Shares
from dataviz.plot.sheet import Sheet
from dataviz.widgets import script
from dataviz.widgets.app import App, setting
from dataviz.widgets.controls import bar, dots, line, visible
from dataviz.widgets.panels import panel_for

_STRIP = 52  # pixels


class BatchBrowser(App):
    """Step through the batches of an epoch, and click a row to see where it came from.

    ``browser.batches`` is the batcher on screen, ready to train with.

    Parameters
    ----------
    data : batcher, path or data set, optional
        A batcher is shown with all of its settings. By default the demo.
    **settings
        Options of the reader and of the batcher, and the first value of any attribute below.
    """

    TITLE = "Batches"

    index = setting("index", "The number of the batch on screen.")
    row = setting("row", "The row that is traced.")
    epoch = setting("epoch", "The epoch on screen.")
    batch_size = setting("batch_size", "Rows in a batch.")
    shuffle = setting("shuffle", "Whether the order is shuffled.")
    augmented = setting("augmented", "Whether the batch is shown with the batcher's `augment`.")

    @property
    def batch(self) -> Batch:
        """The batch on screen."""
        return self._settled(lambda: self._fed()[0])

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        controls, session = self.controls, self.session
        self._panel = panel_for(session, controls, self._alone)
        self._slider = controls.bind(w.IntSlider(description="batch").add_class("dv-grow"), "index")
        self._player = controls.bind(w.Play(interval=250, show_repeat=False), "index")
        self._normalization = controls.choice("normalizer", "normalization", [], 185)
        self._account = line()
        self.key_actions = {
            "ArrowLeft": partial(self._step, "index", -1),
            "ArrowRight": partial(self._step, "index", 1),
        }
        self.key_actions |= {
            "ArrowUp": partial(self._step, "row", -1),
            "ArrowDown": partial(self._step, "row", 1),
        }
        self._augmented = controls.checkbox("augmented", "augmented")
        stepping = bar(
            controls.button("‹", self.key_actions["ArrowLeft"], "Previous batch"),
            controls.button("›", self.key_actions["ArrowRight"], "Next batch"),
            self._player,
            self._slider,
            controls.number("epoch", "epoch", 0, 105),
            controls.checkbox("shuffle", "shuffle"),
            self._augmented,
        )
        settings = bar(*self._panel.above, self._normalization)
        return [stepping, settings, self._account], self._panel.below

    def _step(self, name: str, by: int) -> None:
        count = len(self.session.batches) if name == "index" else self._panel.rows(self._batch())
        self.session.change(**{name: (self.session.get(name) + by) % max(count, 1)})

    def _batch(self) -> Batch:
        return self._fed()[1]

    def _fed(self) -> tuple[Any, Batch]:
        """Return what the model gets, and what is drawn: the same, unless a transform reshapes it."""
        session, batches = self.session, self.session.batches
        if not len(batches):
            raise DataError(f"There are no batches: {', '.join(batches.coverage().facts()[1:-1])}.")
        session.index = min(session.index, len(batches) - 1) % len(batches)

        def both() -> tuple[Any, Batch]:
            fed = (batches if session.augmented else batches.unaugmented())[session.index]
            if batches.transform is None and batches.augment is None:
                return fed, fed
            plain = batches.untransformed(session.index)
            alike = isinstance(fed, Batch) and all(
                np.shape(fed.get(k, ())) == v.shape for k, v in plain.items()
            )
            return fed, fed if alike and fed.traceable else plain

        return session.memo("batch", (batches, session.index, session.augmented), both)

    def _shares(self) -> Shares:
        batches = self.session.batches
        return self.session.memo(
            "shares", batches, lambda: self._panel.shares(batches, self._batch())
        )

    def _shape(self) -> tuple[int, ...]:
        return (_STRIP + self._panel.height(),)

    def _pictures(self, sheet: Sheet) -> Any:
        return sheet.add(EpochStrip, 4, 24), self._panel.pictures(sheet, _STRIP)

    def _draw(self, pictures: Any) -> dict[str, Any]:
        (strip, own), session = pictures, self.session
        self.controls.set(self._normalization, options=tuple(session.normalizations()))
        visible(self._normalization, session.normalizes)
        batches = session.batches
        visible(self._augmented, batches.augment is not None)
        for control in (self._slider, self._player):
            self.controls.set(control, max=max(len(batches) - 1, 0))
        facts = session.memo("coverage", batches, batches.coverage).facts()
        waiting = ["raw values until the normalizer is ready"] * (
            session.normalizes and session.fitting
        )
        self._account.value = f"<b>Epoch {session.epoch}</b> · {dots(facts + waiting)}"
        batch = self._batch()
        session.row = max(min(session.row, self._panel.rows(batch) - 1), 0)
        strip.update(self._shares(), session.index)
        self._own = own
        self._panel.draw(own, batch)
        if self._fed()[0] is not batch:
            return {
                "hint": "Shown before the transform or augment, which changes the arrays' shapes or rows."
            }
        return {"hint": f"Click {self._panel.ROW} to trace it · ← →: batch · ↑ ↓: row"}

    def _point(self, kind: str, region: str, x: float, y: float) -> str | None:
        if region != "epoch":
            return self._panel.point(kind, region, x, y, self._own)
        index = min(int(x), len(self.session.batches) - 1)
        if kind != "hover":
            self.session.change(index=index)
        return " · ".join([f"batch {index:,}", *self._shares().describe(index)])

    def _code(self) -> list[str]:
        which = "batches[{}]"
        if self._fed()[0] is not self._batch():
            which = "batches.untransformed({})"
        elif self.session.batches.augment is not None and not self.session.augmented:
            which = "batches.unaugmented()[{}]"
        return [
            *script.batches(self.session),
            f"batch = {which.format(self.session.index)}",
            "dv.plot.batch(batch)",
        ]
