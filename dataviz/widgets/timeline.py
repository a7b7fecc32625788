"""What the pages that show a recording share."""

import ipywidgets as w

from dataviz.code import Code
from dataviz.plot.timeline import Timeline
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.speech import SpeechSession

_LISTED = 500  # recordings in the dropdown at a time


class TimelinePage(Page[SpeechSession]):
    """A page with one recording on screen, which can be zoomed and panned."""

    _estimated = False  # whether the picture rests on a sample of a long recording

    def for_figure(self) -> Jobs:
        """Return the jobs after which the picture is final. It needs no other recordings."""
        long = self.session.reading_through()
        is_exact = long is None or (self.sheet() and not self._estimated)
        return [job for job in self.needs() if job != long or not is_exact]

    def _chooser(self) -> list[w.Widget]:
        """Return the controls for the recording and for the tier that targets come from."""
        session, controls = self.session, self.controls
        names = controls.choice("", "recording", self._names, 210)
        tiers = controls.choice(
            "targets", "tier", self._tiers, 160, shown=lambda: self._tiers()[1:]
        )
        self._keys |= {"[": lambda: self._step(-1), "]": lambda: self._step(1)}
        self._keys["0"] = lambda: session.change(span=(0, session.current.end or 1))
        back = controls.button("‹", self._keys["["], "Previous recording ([)")
        ahead = controls.button("›", self._keys["]"], "Next recording (])")
        return [back, names, ahead, tiers]

    def _step(self, by: int) -> None:
        self.session.change(recording=(self.session.recording + by) % len(self.session.base))

    def _names(self) -> list[tuple[str, int]]:
        session, names = self.session, self.session.base.names
        first = session.recording // _LISTED * _LISTED
        stop = min(first + _LISTED, len(names))
        options = [(names[place], place) for place in range(first, stop)]
        if first:
            options.insert(0, (f"… {first:,} before these", first - 1))
        if stop < len(names):
            options.append((f"… {len(names) - stop:,} more", stop))
        return options

    def _tiers(self) -> list[str]:
        labels = self.session.current.labels
        return [] if labels is None or self.session.only_labels else [x.name for x in labels.tiers]

    def _frame(self, hint: str, timeline: Timeline) -> Frame:
        """Return what gestures need."""
        session, self._estimated = self.session, timeline.estimated
        if timeline.estimated:
            hint = "Wide views are estimated from a sample until the whole recording has been read."
        return {
            "span": session.span,
            "lengths": [2 * session.hop, session.current.end or 1],
            "sound": [session.split, session.recording_name],
            "hint": hint,
        }

    def _span(self) -> tuple[float, ...]:
        return tuple(round(time, 6) for time in self.session.span)

    def _write_recording(self, script: Script, **options: object) -> None:
        session = self.session
        # Until all files are open, it is not known which of them are held out.
        key = 0 if session.reading.valid and session.opened.rest else session.recording_name
        recording = Code(f"{script.data(session.split)}[{key!r}]")
        script.add(script.call("dv.plot.spectrogram", recording, span=self._span(), **options))
