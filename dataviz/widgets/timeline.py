"""What the pages that show a recording share."""

import ipywidgets as w

from dataviz.plot.timeline import Timeline
from dataviz.widgets.controls import visible
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.settings import Jobs
from dataviz.widgets.speech import SpeechSession

_LISTED = 500  # recordings in the dropdown at a time


class TimelinePage[Pictures](Page[SpeechSession, Pictures]):
    """A page with one recording on screen, which can be zoomed and panned."""

    SESSION = SpeechSession
    _estimated = False  # whether the picture rests on a sample of a long recording

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows."""
        yield self.session.reading_through()

    def for_figure(self) -> Jobs:
        """Yield the jobs after which the picture is final. It needs no other recordings."""
        for job in self.needs():
            if job != self.session.reading_through() or (self.sheet() and self._estimated):
                yield job

    def _chooser(self) -> list[w.Widget]:
        """Return the controls for the recording and for the tier that targets come from."""
        session, controls = self.session, self.controls
        self._names = controls.choice("", "recording", [], 210)
        self._tiers = controls.choice("targets", "tier", [], 160)
        self._keys |= {"[": lambda: self._step(-1), "]": lambda: self._step(1)}
        self._keys["0"] = lambda: session.change(span=(0, session.current.end or 1))
        back = controls.button("‹", self._keys["["], "Previous recording ([)")
        ahead = controls.button("›", self._keys["]"], "Next recording (])")
        return [back, self._names, ahead, self._tiers]

    def _step(self, by: int) -> None:
        self.session.change(recording=(self.session.recording + by) % len(self.session.base))

    def _update_controls(self) -> None:
        session, names = self.session, self.session.base.names
        first = session.recording // _LISTED * _LISTED
        stop = min(first + _LISTED, len(names))
        options = [(names[place], place) for place in range(first, stop)]
        if first:
            options.insert(0, (f"… {first:,} before these", first - 1))
        if stop < len(names):
            options.append((f"… {len(names) - stop:,} more", stop))
        self.controls.set(self._names, options=tuple(options))
        labels = session.current.labels
        tiers = () if labels is None else tuple(tier.name for tier in labels.tiers)
        self.controls.set(self._tiers, options=tiers)
        visible(self._tiers, len(tiers) > 1 and session.offers("tier") and not session.only_labels)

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
