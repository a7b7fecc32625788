"""The table of recordings in FeatureViewer."""

from typing import Any

import ipywidgets as w

from dataviz.core.wording import duration
from dataviz.stats import inventory
from dataviz.widgets.controls import Controls, visible
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.table import Table


class RecordingsTable(Table):
    """Opens on request. Levels need a pass over the data, and come when that is done."""

    def __init__(self, session: SpeechSession, controls: Controls) -> None:
        super().__init__(controls, lambda place: session.change(recording=place))
        self._session = session
        toggle = w.ToggleButton(
            description="Table", icon="table", tooltip="Sort and filter the recordings"
        )
        self.toggle = controls.on(toggle, lambda _: session.change())

    def refresh(self) -> None:
        """Show the session's corpus, if the table is open."""
        visible(self, self.toggle.value)
        if not self.toggle.value:
            return
        session, corpus = self._session, self._session.data
        levels = session.jobs.need(
            "levels", corpus, "Measuring levels", lambda: inventory.levels(corpus)
        )
        frame = session.memo(
            "table", (corpus, levels is None), lambda: inventory.table(corpus, levels)
        )
        formats: dict[str, Any] = dict.fromkeys(frame.columns[2:-1], "{:.1%}".format)
        formats[frame.columns[1]] = duration if frame.columns[1] == "length" else "{:,}".format
        formats[frame.columns[-1]] = "{:.1f}".format
        self.show(frame, formats, session.recording)
