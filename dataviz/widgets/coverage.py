"""The Coverage tab."""

from typing import cast

import ipywidgets as w

from dataviz.core.stretches import Stretches
from dataviz.core.wording import dots
from dataviz.plot.picture import Picture
from dataviz.plot.sheet import Sheet
from dataviz.plot.stretches import CoveragePicture
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession


class CoverageMap(Page[SpeechSession]):
    """How often each moment of each recording is fed. A click opens the place."""

    TITLE = "Coverage"

    @classmethod
    def suits(cls, session: Session) -> bool:
        """Whether the rows have places in recordings."""
        return isinstance(session, SpeechSession) and session.has_places

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        return [], []

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows."""
        return [*self.session.for_batches(), self.session.counting()]

    def _fed(self) -> Stretches:
        return self._done(self.session.feed).fed

    def _height(self) -> int:
        return min(18 * max(len(self._fed().corpus), 3), 520) + 75

    def _update(self, sheet: Sheet) -> Frame:
        feed = self._done(self.session.feed)
        self._texts[self._status] = dots([*feed.extent, *feed.fed.facts()])
        sheet.add(CoveragePicture, 6, sheet.height - 56).update(feed.fed)
        return {"hint": "The worst recordings come first. Click a place to open it."}

    def _press(self, kind: str, picture: Picture, region: str, x: float, y: float) -> None:
        if kind == "click":
            number, start, end, _ = cast(CoveragePicture, picture).place_at(x, y)
            recording = self._fed().corpus[number]
            self.session.go_to(recording.name, *recording.frames_between(start, end))

    def _write(self, script: Script) -> None:
        script.add(f"dv.plot.coverage({script.batches(self.session.split)})")
