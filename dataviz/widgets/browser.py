"""BatchBrowser: the batches of an epoch, each row traced to its source."""

from functools import partial

import ipywidgets as w

from dataviz.batches.protocol import Batches
from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.core.wording import dots
from dataviz.plot.batches import PICTURES
from dataviz.plot.batches.epoch import EpochStrip
from dataviz.plot.batches.parts import BatchPicture
from dataviz.plot.feeds import Fed, Feed, Stretch
from dataviz.plot.picture import Picture
from dataviz.plot.sheet import Sheet
from dataviz.widgets.batcher_controls import batcher_controls
from dataviz.widgets.controls import bar, visible
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession

_STRIP = 52  # pixels


class BatchBrowser(Page[Session]):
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
        return self._when(lambda: self._fed().given, self.needs)

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        controls = self.controls
        self._keys = {
            "ArrowLeft": partial(self._step, -1),
            "ArrowRight": partial(self._step, 1),
            "ArrowUp": partial(self._step_row, -1),
            "ArrowDown": partial(self._step_row, 1),
        }
        slider = w.IntSlider(description="batch").add_class("dv-grow")
        augmented = controls.checkbox("augmented", "augmented", shown=self._is_augmented)
        stepping = bar(
            controls.button("‹", self._keys["ArrowLeft"], "Previous batch"),
            controls.button("›", self._keys["ArrowRight"], "Next batch"),
            controls.bind(w.Play(interval=250, show_repeat=False), "index", max=self._last),
            controls.bind(slider, "index", max=self._last),
            controls.number("epoch", "epoch", 0, 105),
            controls.checkbox("shuffle", "shuffle"),
            augmented,
        )
        above, below = batcher_controls(self.session, controls)
        self._account, self._trace = self._line(), self._line().add_class("dv-grow")
        opener = controls.button("Open in viewer", self._open_row, "Show this row in its recording")
        visible(opener, "Recordings" in self.session.tabs)
        self._players = [
            controls.button("Row", self._play_row, "Play this row as it is fed", "play"),
            controls.button("File", self._play_file, "Play its place in the file (space)", "play"),
        ]
        self._keys[" "] = self._play_file
        return [stepping, *above, self._account], [*below, bar(self._trace, *self._players, opener)]

    def _is_augmented(self) -> bool:
        return isinstance(self.session.batches, Batches) and bool(self.session.batches.augment)

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows."""
        return [*self.session.for_batches(), self.session.counting()]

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
        session, stretch = self.session, self._stretch()
        if not isinstance(session, SpeechSession) or not self._rows():
            return
        if stretch is not None:
            centre = {"frame": stretch.centre} if session.offers("frame") else {}
            session.go_to(stretch.recording.name, stretch.first, stretch.stop, **centre)
        elif session.has_places:
            raise DataError("This row is untraced, so there is no place to open.")
        else:
            session.change(tab="Recordings", recording=self._row())

    def _stretch(self) -> Stretch | None:
        row = self._row()
        return None if row is None else self._feed().stretch(self._fed().drawn, row)

    def _play_row(self) -> None:
        if sound := self._feed().sound(self._row() or 0):
            self._play(sound, (0, sound.duration))

    def _play_file(self) -> None:
        if (stretch := self._stretch()) and (audio := stretch.recording.audio):
            edges = [stretch.first - 0.5, stretch.stop - 0.5]
            start, end = stretch.recording.features.clock.frames_to_seconds(edges)
            self._play(audio, (start, end))

    def _last(self) -> int:
        """Return the last batch that can be stepped to. A loader need not say how many it has."""
        feed = self.session.feed
        return feed.count - 1 if feed and feed.count else max(self.session.index + 20, 0)

    def _kind(self) -> type[BatchPicture]:
        return PICTURES[type(self._fed().drawn.about)]

    def _height(self) -> int:
        feed = self._feed()
        return (0 if feed.shares is None else _STRIP) + self._kind().HEIGHT + feed.DETAILS

    def _update(self, sheet: Sheet) -> Frame:
        session, feed, kind, row = self.session, self._feed(), self._kind(), self._row()
        given, batch = self._fed()
        facts = list(feed.facts)
        if session.normalizes and session.normalization == "recomputed" and not session.normalizer:
            facts.append("raw values until the normalizer is ready")
        self._texts[self._account] = f"<b>Epoch {session.get('epoch')}</b> · {dots(facts)}"
        if feed.shares:
            sheet.add(EpochStrip, 4, 24).update(feed.shares, session.index)
        details = sheet.height - feed.DETAILS
        sheet.add(kind, details - kind.HEIGHT, kind.HEIGHT).update(batch, feed.scale, row)
        if row is None:
            self._texts[self._trace] = "This batch has no rows."
        else:
            feed.draw_details(sheet, details, batch, row)
            self._texts[self._trace] = f"<b>Row {row}</b> · {feed.describe(batch, row)}"
        stretch = self._stretch()
        visible(self._players[0], row is not None and feed.sound(row))
        visible(self._players[1], stretch and stretch.recording.audio)
        if given is not batch:
            return {"hint": "Shown before the transform or augment, which changes shapes or rows."}
        hint = f"Click {kind.ROW} to trace it · ← →: batch · ↑ ↓: row"
        return {"hint": hint, "sound": [session.split, session.index, row]}

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        return super()._point(kind, region, x, y) if self._rows() or region == "epoch" else []

    def _press(self, kind: str, picture: Picture, region: str, x: float, y: float) -> None:
        if isinstance(picture, EpochStrip):
            self.session.change(index=picture.index_at(x))
        elif (
            isinstance(picture, BatchPicture) and (row := picture.row_at(region, x, y)) is not None
        ):
            self.session.change(row=row)
        elif region == "lengths" and self.session.offers("max_length"):
            self.session.change(max_length=max(round(x), 1))
        elif kind == "click" and region in ("row", "source") and "Recordings" in self.session.tabs:
            self._open_row()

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
