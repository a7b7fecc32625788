"""BatchBrowser: the batches of an epoch, each row traced to its source."""

from functools import partial
from typing import Any, NamedTuple

import ipywidgets as w

from dataviz.batches.protocol import Batches
from dataviz.core.batch import Batch
from dataviz.core.wording import dots
from dataviz.plot.batches import PICTURES
from dataviz.plot.batches.epoch import EpochStrip
from dataviz.plot.batches.parts import BatchPicture
from dataviz.plot.feeds import ContextFeed, Fed, Feed
from dataviz.plot.sheet import Sheet
from dataviz.widgets.batcher_controls import BatcherControls
from dataviz.widgets.controls import bar, visible
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs
from dataviz.widgets.speech import SpeechSession

_STRIP = 52  # pixels


class _Pictures(NamedTuple):
    strip: EpochStrip | None
    batch: BatchPicture
    details: object  # the feed's own


class BatchBrowser(Page[Session, _Pictures]):
    """Step through the batches of an epoch, and click a row to see where it came from.

    ``browser.batches`` is the batcher on screen, ready to train with.

    Parameters
    ----------
    data : batcher, path or data set, optional
        A batcher is shown as it is. By default the demo.
    **settings
        Options of the reader and of the batcher; ``epoch``, ``index`` and ``row`` of what is on
        screen; and ``augmented``, whether that is shown with the batcher's ``augment``.

    Examples
    --------
    >>> browser = BatchBrowser(batch_size=100, index=2)
    >>> int(browser.batch.source["frame"][0])
    200
    >>> browser.close()
    """

    TITLE = "Batches"

    @property
    def batch(self) -> Batch:
        """The batch on screen."""
        return self._when(lambda: self._fed().given, self.for_figure)

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        controls = self.controls
        self._keys = {
            "ArrowLeft": partial(self._step, -1),
            "ArrowRight": partial(self._step, 1),
            "ArrowUp": partial(self._step_row, -1),
            "ArrowDown": partial(self._step_row, 1),
        }
        self._slider = controls.bind(w.IntSlider(description="batch").add_class("dv-grow"), "index")
        self._player = controls.bind(w.Play(interval=250, show_repeat=False), "index")
        self._augmented = controls.checkbox("augmented", "augmented")
        stepping = bar(
            controls.button("‹", self._keys["ArrowLeft"], "Previous batch"),
            controls.button("›", self._keys["ArrowRight"], "Next batch"),
            self._player,
            self._slider,
            controls.number("epoch", "epoch", 0, 105),
            controls.checkbox("shuffle", "shuffle"),
            self._augmented,
        )
        self._options = BatcherControls(self.session, controls)
        self._account, self._trace = self._line(), self._line().add_class("dv-grow")
        opener = controls.button("Open in viewer", self._open_row, "Show this row in its recording")
        visible(opener, "Recordings" in self.session.tabs)
        above = [stepping, *self._options.above, self._account]
        return above, [*self._options.below, bar(self._trace, opener)]

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows."""
        yield from self.session.for_batches()
        yield self.session.counting()

    def _feed(self) -> Feed:
        return self._done(self.session.feed)

    def _fed(self) -> Fed:
        feed, index, augmented = key = self._feed(), self.session.index, self.session.view.augmented
        return self.session.memo("batch", key, lambda: feed.batch(index, augmented))

    def _rows(self) -> int:
        return len(self._fed().drawn["mask"])

    def _row(self) -> int | None:
        return min(self.session.view.row, self._rows() - 1) if self._rows() else None

    def _step(self, by: int) -> None:
        index, count = self.session.index + by, self._feed().count
        self.session.change(index=index % count if count else max(index, 0))

    def _step_row(self, by: int) -> None:
        self.session.change(row=((self._row() or 0) + by) % max(self._rows(), 1))

    def _open_row(self) -> None:
        session, feed, row = self.session, self._feed(), self._row()
        if isinstance(session, SpeechSession) and isinstance(feed, ContextFeed) and row is not None:
            recording, frame = feed.place(self._fed().drawn, row)
            first, last = frame - session.context.back, frame + session.context.ahead
            session.go_to(recording.name, first, last + 1, frame=frame)
        elif row is not None:
            session.change(tab="Recordings", recording=row)

    def _update_controls(self) -> None:
        session, feed = self.session, self.session.feed
        self._options.refresh()
        visible(self._augmented, isinstance(session.batches, Batches) and session.batches.augment)
        last = feed.count - 1 if feed and feed.count else session.index + 20
        for control in (self._slider, self._player):
            self.controls.set(control, max=max(last, 0))

    def _kind(self) -> type[BatchPicture]:
        return PICTURES[type(self._fed().drawn.about)]

    def _shape(self) -> tuple[object, int]:
        feed, kind = self._feed(), self._kind()
        top = 0 if feed.shares is None else _STRIP
        return (type(feed), kind, self._rows() > 0), top + kind.HEIGHT + feed.DETAILS

    def _add_pictures(self, sheet: Sheet) -> _Pictures:
        feed, kind = self._feed(), self._kind()
        strip = None if feed.shares is None else sheet.add(EpochStrip, 4, 24)
        top = 0 if strip is None else _STRIP
        details = feed.add_details(sheet, top + kind.HEIGHT) if self._rows() else None
        return _Pictures(strip, sheet.add(kind, top, kind.HEIGHT), details)

    def _update(self, pictures: _Pictures) -> Frame:
        session, feed, row = self.session, self._feed(), self._row()
        given, batch = self._fed()
        facts = list(feed.facts)
        if session.normalizes and session.normalization == "recomputed" and not session.normalizer:
            facts.append("raw values until the normalizer is ready")
        self._texts[self._account] = f"<b>Epoch {session.epoch}</b> · {dots(facts)}"
        if pictures.strip and feed.shares:
            pictures.strip.update(feed.shares, session.index)
        pictures.batch.update(batch, feed.scale, row)
        if row is None:
            self._texts[self._trace] = "This batch has no rows."
        else:
            feed.draw_details(pictures.details, batch, row)
            self._texts[self._trace] = f"<b>Row {row}</b> · {feed.describe(batch, row)}"
        if given is not batch:
            return {"hint": "Shown before the transform or augment, which changes shapes or rows."}
        return {"hint": f"Click {pictures.batch.ROW} to trace it · ← →: batch · ↑ ↓: row"}

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        (strip, picture, details), row = self._held()[1], self._row()
        settings: dict[str, Any] = {}
        if strip and region in strip.regions:
            phrases, settings["index"] = strip.readout(x), strip.index_at(x)
        elif row is None:
            return []
        elif region in picture.regions:
            phrases, under = picture.readout(region, x, y), picture.row_at(region, x, y)
            settings["row"] = row if under is None else under
        else:
            phrases = self._feed().readout(details, picture.batch, row, region, x, y)
        if region == "lengths" and self.session.offers("max_length"):
            settings["max_length"] = max(round(x), 1)
        if kind != "hover" and settings:
            self.session.change(**settings)
        if kind == "click" and region == "source" and "Recordings" in self.session.tabs:
            self._open_row()
        return phrases

    def _write(self, script: Script) -> None:
        session = self.session
        batches, index = script.batches(session.split), session.index
        which = f"{batches}[{index}]"
        fed = self._fed() if session.feed and session.feed.count else None
        if fed and fed.given is not fed.drawn:
            which = f"{batches}.untransformed({index})"
        elif not session.view.augmented:
            which = f"{batches}.unaugmented()[{index}]"
        script.add(f"dv.plot.batch({script.define('batch', which)})")
