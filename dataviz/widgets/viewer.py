"""FeatureViewer: one recording as in an audio editor."""

from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.wording import duration
from dataviz.plot.artists import ColourBar
from dataviz.plot.curves import Overview
from dataviz.plot.lanes import row_count
from dataviz.plot.roc import RocPicture
from dataviz.plot.sheet import Sheet
from dataviz.plot.style import COLOURMAPS
from dataviz.plot.timeline import Timeline, View, spectrogram
from dataviz.widgets import code, script
from dataviz.widgets.app import setting
from dataviz.widgets.code import Code
from dataviz.widgets.controls import bar, dots, line, visible, width
from dataviz.widgets.recordings import RecordingsTable
from dataviz.widgets.timeline import TimelineApp, readout

_HINT = (
    "Drag to pan · click, then wheel or + − to zoom · {}"
    "n p: next, previous label · [ ]: recording · 0: all"
)
_LONGEST_PLAY = 300  # seconds


class FeatureViewer(TimelineApp):
    """Waveform, features and labels of one recording at a time, to zoom, pan and play.

    Parameters
    ----------
    data : path, Corpus, Recording, Audio or Features, optional
        By default the demo.
    **settings
        Options of `read_corpus`, and the first value of any attribute below. ``scores`` is a
        model's score for each frame: a dict by recording name, or a list with an array for each.
    """

    TITLE = "Recordings"

    selection = setting("selection", "The selected span, which is what plays.")
    normalized = setting("normalized", "Whether normalized values are shown.")
    scores = setting("scores", "A model's score for each frame, by recording.")
    threshold = setting("threshold", "The score from which a frame counts as detected.")

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        controls, session = self.controls, self.session
        self.key_actions |= {
            " ": self.play,
            "n": partial(self._to_label, 1),
            "p": partial(self._to_label, -1),
        }
        self._play = controls.button(
            "Play", self.play, "Play the selection or the span (space)", "play"
        )
        self._stop = controls.button(
            "", lambda: self.surface.send({"type": "stop"}), "Stop (space)", "stop"
        )
        maps = [("colours", ""), *((name.replace("gray_r", "grey"), name) for name in COLOURMAPS)]
        self._table = RecordingsTable(session, controls)
        top = bar(
            *self._chooser(),
            self._table.toggle,
            self._play,
            self._stop,
            controls.choice("", "normalized", [("raw", False), ("normalized", True)], 105),
            controls.choice("", "colours", maps, 90),
            controls.checkbox("shade labels", "shade"),
        )
        self._threshold = w.FloatSlider(description="threshold", **width(330))
        self._disagreement = line()
        self._rank: tuple[object, int] = (None, -1)
        self._scoring = bar(
            controls.bind(self._threshold, "threshold"),
            controls.button("‹", partial(self._to_error, -1), "The one before"),
            controls.button(
                "Worst disagreements ›",
                partial(self._to_error, 1),
                "Across the corpus, worst first",
            ),
            self._disagreement,
        )
        return [top, self._table, self._scoring], []

    def _shape(self) -> tuple[int, ...]:
        session = self.session

        def rows() -> int:  # of the busiest of a few recordings, so the height holds still
            labels = (
                recording.labels for recording in session.base[:: 1 + len(session.base) // 12]
            )
            return max(row_count(x.tiers) if x is not None else 0 for x in labels)

        scored = session.scores is not None
        tall = 110 * bool(session.current.features.blocks) + 19 * min(
            session.memo("rows", session.base, rows), 12
        )
        return (170 if session.only else 410) + tall + 245 * scored, scored

    def _pictures(self, sheet: Sheet) -> Any:
        roc = 160 * (self.session.scores is not None)
        overview = sheet.add(partial(Overview, inset=ColourBar.ROOM), 4, 30)
        timeline = sheet.add(Timeline, 44, sheet.height - 86 - roc)
        return (
            overview,
            timeline,
            sheet.add(RocPicture, sheet.height - roc + 8, 110) if roc else None,
        )

    def _view(self) -> View:
        session, recording = self.session, self.session.current
        return View(
            recording,
            session.shown,
            session.scale,
            normalizer=session.normalizer if session.normalized else None,
            colours=session.colours,
            shade=session.shade,
            scores=None if session.scores is None else session.scores.get(recording.name),
            threshold=session.threshold,
            estimate=True,
        )

    def _draw(self, pictures: Any) -> dict[str, Any]:
        (overview, timeline, roc), session = pictures, self.session
        view, heard = self._view(), session.current.audio is not None
        visible(self._play, heard)
        visible(self._stop, heard)
        visible(self._scoring, session.scores is not None)
        self._table.refresh()
        self._list_recordings()
        overview.update(view.recording, view.span)
        timeline.update(view)
        if session.scores is not None:
            low, high = session.scores.range
            self.controls.set(
                self._threshold, min=low, max=high, step=10 ** np.floor(np.log10(high - low) - 2)
            )
            roc.update(session.scores.roc, session.threshold)
        frame = self._timeline(
            _HINT.format("shift-drag: select · space: play · " * heard), timeline
        )
        if session.normalized and view.normalizer is None:
            frame["hint"] = "Raw values: " + (
                "the normalizer is not ready." if session.fitting else "no normalizer is chosen."
            )
        return frame | {"selection": session.selection, "selects": True}

    def _point(self, kind: str, region: str, x: float, y: float) -> str | None:
        view = self._view()
        if kind == "click":
            labels = view.recording.labels if region == "lanes" else None
            self.session.change(selection=None if labels is None else labels.under(x, y))
            return None
        phrases = readout(view.recording, x, y if region == "features" else None, view.normalizer)
        frame = view.recording.features.clock.seconds_to_frames(x)
        if view.scores is not None and 0 <= frame < len(view.scores):
            phrases.append(f"score {view.scores[frame]:.3g}")
        return " · ".join(phrases)

    def play(self) -> None:
        """Play the selection, or else the span on screen, at its true level."""
        audio, span = self.session.current.audio, self.session.selection or self.session.shown
        if audio is None:
            raise DataError(f"{self.session.current.name} has no audio.")
        if span[1] - span[0] < 0.02:  # a point or a frame is heard with what is around it
            span = (max(span[0] - 0.25, 0), span[1] + 0.25)
        if span[1] - span[0] > _LONGEST_PLAY:
            raise DataError(f"Select at most {duration(_LONGEST_PLAY)} to play.")
        samples = np.nan_to_num(audio.cut(span), posinf=0, neginf=0)
        if (peak := np.abs(samples).max()) > 1:
            samples = samples / peak
            self._show_error(
                f"Played at a gain of {-20 * np.log10(peak):.1f} dB, since its peak is {peak:.4g}."
            )
        self.surface.send(
            {"type": "audio", "rate": audio.rate, "start": span[0]}, [samples.tobytes()]
        )

    def _to_label(self, direction: int) -> None:
        session, (left, right) = self.session, self.session.shown
        labels, chosen = session.current.labels, session.selection
        if chosen is None or chosen[1] < left or chosen[0] > right:
            chosen = (left, -np.inf) if direction > 0 else (right, np.inf)
        found = labels and labels.tier(session.current.classes.tier).beside(chosen, direction)
        if found:
            length = max(right - left, 1.2 * (found[1] - found[0]))
            moved = ((sum(found) - length) / 2, (sum(found) + length) / 2)
            session.change(
                selection=found,
                span=(left, right) if left <= found[0] <= found[1] <= right else moved,
            )

    def _to_error(self, direction: int) -> None:
        session, scores = self.session, self.session.scores
        assert scores is not None
        key = (id(scores), session.threshold)
        runs = session.memo("worst", key, lambda: scores.worst(session.threshold))
        if not runs:
            self._disagreement.value = "Scores and labels agree everywhere."
            return
        rank = (self._rank[1] + direction) % len(runs) if self._rank[0] == key else 0
        self._rank, (name, start, stop, kind) = (key, rank), runs[rank]
        self._disagreement.value = dots(
            [f"{rank + 1} of {len(runs)}", f"{kind}, {stop - start:,} frames"]
        )
        times = session.data[name].features.clock.frames_to_seconds([start - 0.5, stop - 0.5])
        session.go_to(name, *times.tolist())

    def _code(self) -> list[str]:
        view, session = self._view(), self.session
        options: dict[str, Any] = {
            "span": tuple(round(t, 6) for t in view.span),
            "colours": view.colours or None,
            "shade": view.shade,
        }
        options |= (
            {"scale": Code("corpus")}
            if view.normalizer is None
            else {"normalizer": Code("normalizer")}
        )
        if session.scores is not None and view.scores is not None:
            given, name = session.scores.given, view.recording.name
            key = name if isinstance(given, dict) else session.recording
            options |= {
                "scores": Code(f"{code.variable(given, 'scores')}[{key!r}]"),
                "threshold": view.threshold,
            }
        drawn = code.call(
            "dv.plot.spectrogram",
            Code(f"corpus[{view.recording.name!r}]"),
            **code.changed(spectrogram, options),
        )
        return [*(script.normalizer(session) if view.normalizer else []), drawn]
