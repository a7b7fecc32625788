"""What the apps that show a recording share: stepping among recordings, and the readout."""

from typing import Any

import ipywidgets as w
import numpy as np

from dataviz.core.recording import Recording
from dataviz.core.wording import shorten
from dataviz.plot import pooling
from dataviz.plot.ticks import clock
from dataviz.widgets.app import App, setting
from dataviz.widgets.controls import width
from dataviz.widgets.speech import SpeechSession

_LISTED = 500  # recordings in the dropdown at a time


def readout(
    recording: Recording, time: float, height: float | None, normalizer: Any = None
) -> list[str]:
    """Describe the place under the pointer: time, frame, frequency, value and labels."""
    features, phrases, target = recording.features, [], ""
    if features.grid:
        phrases.append(f"{time:.3f} s" if time < 180 else clock(time, 3, time >= 3600))
    frame = int(features.clock.seconds_to_frames(time))
    if 0 <= frame < len(features):
        phrases.append(f"frame {frame:,}")
        if height is not None and 0 <= (dim := int(np.floor(height))) < features.dims:
            values = features.data[frame : frame + 1][0]
            hertz = (
                "" if features.frequencies is None else f" ({features.frequencies[dim]:,.0f} Hz)"
            )
            phrases += [
                f"dim {dim}{hertz}",
                f"{values[dim]:.4g} {features.unit}".strip().replace("-", "−"),
            ]
            if normalizer is not None:
                phrases.append(f"{normalizer(values)[dim]:+.2f} σ".replace("-", "−"))
        if recording.frame_labels is not None:
            number, names = recording.frame_labels[frame], recording.classes.names
            target = names[number] if number >= 0 else "unlabelled"
            phrases.append(f"target: {shorten(target)}" if number >= 0 else target)
    if recording.labels is None:
        return [*phrases, "unlabelled"]
    texts = recording.labels.at(time) if recording.labels is not recording.targets else []
    return [*phrases, *(shorten(text, 60) for text in texts if text not in ("", target))]


class TimelineApp(App):
    """An app with one recording on screen, which can be zoomed and panned."""

    SESSION = SpeechSession
    session: SpeechSession
    waits = False

    recording = setting("recording", "The number of the recording on screen; a name sets it too.")

    @property
    def span(self) -> tuple[float, float]:
        """The part on screen: in seconds, or in frames if there is no time base."""
        return self.session.shown

    @span.setter
    def span(self, span: tuple[float, float] | None) -> None:
        self.session.change(span=span)

    def _chooser(self) -> list[w.Widget]:
        self._names = self.controls.bind(w.Dropdown(**width(220)), "recording")
        self.key_actions |= {"[": lambda: self._step(-1), "]": lambda: self._step(1)}
        self.key_actions["0"] = lambda: self.session.change(span=(0, self.session.current.end or 1))
        back = self.controls.button("‹", self.key_actions["["], "Previous recording ([)")
        return [
            back,
            self._names,
            self.controls.button("›", self.key_actions["]"], "Next recording (])"),
        ]

    def _step(self, by: int) -> None:
        self.session.change(recording=(self.session.recording + by) % len(self.session.base))

    def _list_recordings(self) -> None:
        first = self.session.recording // _LISTED * _LISTED
        names = self.session.base.names[first : first + _LISTED]
        self.controls.set(
            self._names, options=tuple((name, first + i) for i, name in enumerate(names))
        )

    def _timeline(self, hint: str, timeline: Any) -> dict[str, Any]:
        """Start the pass that a long recording needs, and return what gestures need."""
        session, recording = self.session, self.session.current
        arrays = [
            recording.features.data,
            *([] if recording.audio is None else [recording.audio.data]),
        ]
        if arrays := [array for array in arrays if pooling.needs_pass(array)]:
            what = "Reading the whole recording"
            session.jobs.need("pass", recording, what, lambda: pooling.prepare(*arrays), wait=False)
        if timeline.estimated:
            hint = "Wide views are estimated from a sample until the whole recording has been read."
        return {
            "span": session.shown,
            "lengths": [session.shortest, recording.end or 1],
            "hint": hint,
        }
