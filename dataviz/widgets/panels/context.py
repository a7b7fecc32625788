"""Context rows in BatchBrowser: the batch, and one row in its recording."""

from functools import partial
from typing import Any

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.recording import Recording
from dataviz.core.wording import counted, listing
from dataviz.plot.batches.context import ContextPicture, PatchPicture
from dataviz.plot.batches.parts import ignored_cells
from dataviz.plot.sheet import Sheet
from dataviz.plot.timeline import Timeline, View, span_about
from dataviz.widgets.controls import bar, dots, line, visible
from dataviz.widgets.panels.base import Panel
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.timeline import readout


class ContextPanel(Panel):
    """Shows ContextBatches."""

    ROW = "a column, which is one row of the batch,"
    session: SpeechSession

    def _build(self) -> None:
        controls = self.controls
        self.above = [
            controls.number("batch size", "batch_size", 1, 145),
            controls.choice("targets", "targets", ["centre", "taps"], 135),
            controls.choice("edges", "edges", ["zero", "repeat", "drop"], 130),
        ]
        self._trace = line().add_class("dv-grow")
        opener = controls.button(
            "Open in viewer", self._open, "Show this frame in the Recordings tab"
        )
        visible(opener, not self.alone)
        self.below = [bar(self._trace, opener)]

    def height(self) -> int:
        """Return the pictures' height in pixels."""
        return 530

    def pictures(self, sheet: Sheet, top: int) -> Any:
        """Add the batch and, beneath it, the row's source and patch."""
        return (
            sheet.add(ContextPicture, top, 290),
            sheet.add(partial(Timeline, name="source"), top + 352, 138, (0, 0.72)),
            sheet.add(PatchPicture, top + 352, 138, (0.70, 1)),
        )

    def _source(self, batch: Batch, row: int) -> tuple[Recording, int]:
        columns = self.session.memo("trace", id(batch), lambda: (batch.trace(), batch))[0]
        return self.session.data[columns["recording"][row]], int(columns["frame"][row])

    def draw(self, pictures: Any, batch: Batch) -> None:
        """Show a batch and the session's row."""
        (whole, source, patch), session = pictures, self.session
        row, context, rows = session.row, session.get("context"), self.rows(batch)
        whole.update(batch, session.scale, row if rows else None)
        source.show(bool(rows))
        patch.show(bool(rows))
        if not rows:
            self._trace.value = "This batch has no rows."
            return
        recording, frame = self._source(batch, row)
        span = span_about(recording, frame, max(context.back, context.ahead))
        source.update(
            View(recording, span, session.scale, taps=(frame, context.offsets), compact=True),
            "in its recording, with the taps marked",
        )
        patch.update(batch, session.scale, row)
        offsets, mask = np.array(context.offsets), np.asarray(batch["mask"])
        ignored = ignored_cells(batch, mask)[row]
        padded = offsets[~mask[row] & ~ignored]
        padding = (
            f"padding at taps {listing(padded, 8)}"
            if len(padded)
            else f"{counted(len(context), 'tap')}, no padding"
        )
        place = readout(recording, recording.features.clock.frames_to_seconds(frame), None)
        phrases = [recording.name, *place, padding]
        if ignored.any():
            phrases.append(f"unlabelled at taps {listing(offsets[ignored], 8)}")
        self._trace.value = f"<b>Row {row}</b> · {dots(phrases)}"

    def point(self, kind: str, region: str, x: float, y: float, pictures: Any) -> str | None:
        """Trace the row under the pointer."""
        if region == "patch":
            return " · ".join(pictures[2].readout(x, y))
        if region == "source":
            if kind == "click" and not self.alone:
                self._open()
            return " · ".join(readout(self._source(pictures[0].batch, self.session.row)[0], x, y))
        return super().point(kind, region, x, y, pictures)

    def _open(self) -> None:
        session = self.session
        recording, frame = self._source(session.batches.untransformed(session.index), session.row)
        context = session.get("context")
        ends = [frame - context.back - 0.5, frame + context.ahead + 0.5]
        start, end = np.clip(
            recording.features.clock.frames_to_seconds(ends), 0, recording.end
        ).tolist()
        session.go_to(recording.name, start, end, frame=frame, tab="Recordings")
