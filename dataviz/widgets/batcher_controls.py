"""The controls for each batcher's options, as bars above and below the picture of a batch."""

import ipywidgets as w

from dataviz.plot.feeds import SequenceFeed
from dataviz.widgets.controls import Controls, bar, visible, width
from dataviz.widgets.examples import ExamplesSession
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.window_controls import ContextControls

type Bars = tuple[list[w.Widget], list[w.Widget]]

_CUTS = [("as padded", None), ("end", "end"), ("front", "front")]
_SHARES = [("none", None), *((f"{share:.0%}", share) for share in (0.05, 0.1, 0.2, 0.3))]


def batcher_controls(session: Session, controls: Controls) -> Bars:
    """Return the bars. A batcher that cannot be made anew gets none."""
    if not session.options:
        return [], []
    normalizer = controls.choice("normalizer", "normalization", session.normalizations, 185)
    controls.follow(normalizer, shown=lambda: session.normalizes)
    if isinstance(session, SpeechSession):
        return _for_speech(session, controls, normalizer)
    if isinstance(session, ExamplesSession):
        return _for_examples(session, controls, normalizer)
    return _for_ratings(session, controls)


def _for_speech(session: SpeechSession, controls: Controls, normalizer: w.Widget) -> Bars:
    size = controls.number("batch size", "batch_size", 1, 145)
    targets = controls.choice("targets", "targets", ["centre", "taps"], 135)
    edges = controls.choice("edges", "edges", ["zero", "repeat", "drop"], 130)
    return [bar(size, targets, edges, normalizer), ContextControls(session, controls).bar], []


def _for_examples(session: ExamplesSession, controls: Controls, normalizer: w.Widget) -> Bars:
    def longest() -> int:
        feed = session.feed
        return feed.longest if isinstance(feed, SequenceFeed) else length.max

    def limit() -> int | None:
        return session.options["max_length"]

    fields = session.base.fields
    named = [("none", None), *zip(fields, fields, strict=True)]
    inputs = controls.choice("inputs", "inputs", session.numeric_fields, 175)
    targets = controls.choice("targets", "targets", named, 175)
    for chooser in (inputs, targets):
        visible(chooser, not set(fields) <= {"inputs", "targets"})
    length = w.IntSlider(1, 1, description="maximum length").add_class("dv-grow")
    controls.on(length, lambda steps: session.change(max_length=steps))
    controls.follow(length, max=lambda: max(longest(), limit() or 2))
    controls.follow(length, value=lambda: limit() or longest())
    unlimited = w.Checkbox(description="no limit", indent=False)
    controls.on(unlimited, lambda on: session.change(max_length=None if on else length.value))
    controls.follow(unlimited, value=lambda: limit() is None)
    cut = controls.choice("cut", "cut", _CUTS, 135)
    size = controls.number("batch size", "batch_size", 1, 135)
    pad = controls.choice("pad", "pad", ["end", "front"], 100)
    sort = controls.checkbox("by length", "by_length", "Put examples of similar length together")
    return [bar(size, inputs, targets, pad, sort, normalizer)], [bar(length, unlimited, cut)]


def _for_ratings(session: Session, controls: Controls) -> Bars:
    users = w.BoundedIntText(1, min=1, max=10**8, description="users in a block", **width(185))
    items = w.BoundedIntText(1, min=1, max=10**8, description="items", **width(125))
    controls.follow(users, value=lambda: session.options["shape"][0])
    controls.follow(items, value=lambda: session.options["shape"][1])
    for side in (users, items):
        controls.on(side, lambda _: session.change(shape=(users.value, items.value)))
    return [bar(users, items, controls.choice("hold out", "valid", _SHARES, 140))], []
