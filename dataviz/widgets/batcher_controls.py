"""The controls of the Batches tab for each batcher's options."""

import ipywidgets as w

from dataviz.plot.feeds import SequenceFeed
from dataviz.widgets.controls import Controls, bar, visible, width
from dataviz.widgets.examples import ExamplesSession, RatingsSession
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.window_controls import ContextControls

_SHARES = [("none", None), *((f"{share:.0%}", share) for share in (0.05, 0.1, 0.2, 0.3))]


class BatcherControls:
    """Bars above and below the picture. A batcher that cannot be made anew gets none."""

    def __init__(self, session: Session, controls: Controls) -> None:
        self._session, self._controls = session, controls
        self.above: list[w.Widget] = []
        self.below: list[w.Widget] = []
        self._normalization = controls.choice("normalizer", "normalization", [], 185)
        own = []
        if session.options and isinstance(session, SpeechSession):
            own = self._for_speech(session)
        elif session.options and isinstance(session, ExamplesSession):
            own = self._for_examples()
        elif session.options and isinstance(session, RatingsSession):
            own = self._for_ratings()
        self.above.insert(0, bar(*own, self._normalization))

    def _for_speech(self, session: SpeechSession) -> list[w.Widget]:
        controls = self._controls
        self._context = ContextControls(session, controls)
        self.above.append(self._context.bar)
        return [
            controls.number("batch size", "batch_size", 1, 145),
            controls.choice("targets", "targets", ["centre", "taps"], 135),
            controls.choice("edges", "edges", ["zero", "repeat", "drop"], 130),
        ]

    def _for_examples(self) -> list[w.Widget]:
        controls, change = self._controls, self._session.change
        self._inputs = controls.choice("inputs", "inputs", [], 175)
        self._targets = controls.choice("targets", "targets", [], 175)
        self._length = w.IntSlider(1, 1, description="maximum length").add_class("dv-grow")
        self._unlimited = w.Checkbox(description="no limit", indent=False)
        controls.on(self._length, lambda length: change(max_length=length))
        controls.on(
            self._unlimited, lambda on: change(max_length=None if on else self._length.value)
        )
        ends = [("as padded", None), ("end", "end"), ("front", "front")]
        self.below.append(
            bar(self._length, self._unlimited, controls.choice("cut", "cut", ends, 135))
        )
        return [
            controls.number("batch size", "batch_size", 1, 135),
            self._inputs,
            self._targets,
            controls.choice("pad", "pad", ["end", "front"], 100),
            controls.checkbox("by length", "by_length", "Put examples of similar length together"),
        ]

    def _for_ratings(self) -> list[w.Widget]:
        self._sides = [
            w.BoundedIntText(1, min=1, max=10**8, description=text, **width(pixels))
            for text, pixels in (("users in a block", 185), ("items", 125))
        ]
        for side in self._sides:
            self._controls.on(
                side, lambda _: self._session.change(shape=[x.value for x in self._sides])
            )
        return [*self._sides, self._controls.choice("hold out", "valid", _SHARES, 140)]

    def refresh(self) -> None:
        """Give the controls their choices and ranges."""
        session, controls = self._session, self._controls
        controls.set(self._normalization, options=tuple(session.normalizations()))
        visible(self._normalization, session.normalizes)
        if "context" in session.options:
            self._context.refresh()
        if "shape" in session.options:
            for side, size in zip(self._sides, session.options["shape"], strict=True):
                controls.set(side, value=size)
        if isinstance(session, ExamplesSession) and session.options:
            fields, limit, feed = session.base.fields, session.options["max_length"], session.feed
            controls.set(self._inputs, options=tuple(session.numeric_fields()))
            controls.set(self._targets, options=(("none", None), *zip(fields, fields, strict=True)))
            for control in (self._inputs, self._targets):
                visible(control, not set(fields) <= {"inputs", "targets"})
            controls.set(self._unlimited, value=limit is None)
            if isinstance(feed, SequenceFeed):
                longest = int(feed.batches.lengths.max(initial=1))
                controls.set(self._length, max=max(longest, limit or 0, 2), value=limit or longest)
