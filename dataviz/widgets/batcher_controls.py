"""The controls for each batcher's options, as bars above and below the picture of a batch."""

import ipywidgets as w

from dataviz.widgets.controls import Controls, bar, width
from dataviz.widgets.examples import ExamplesSession
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.window_controls import length_controls, row_controls

type Bars = tuple[list[w.Widget], list[w.Widget]]

_CUTS = [("as padded", None), ("end", "end"), ("front", "front")]
_SHARES = [("none", None), *((f"{share:.0%}", share) for share in (0.05, 0.1, 0.2, 0.3))]


def batcher_controls(session: Session, controls: Controls) -> Bars:
    """Return the bars. A batcher that cannot be made anew gets none."""
    if not session.options:
        return [], []
    normalizer = controls.choice(
        "normalizer", "normalization", session.normalizations, 185, shown=lambda: session.normalizes
    )
    if isinstance(session, SpeechSession):
        return _for_speech(session, controls, normalizer)
    if isinstance(session, ExamplesSession):
        return _for_examples(session, controls, normalizer)
    return _for_ratings(session, controls)


def _for_speech(session: SpeechSession, controls: Controls, normalizer: w.Widget) -> Bars:
    def has_taps() -> bool:
        return session.offers("context")

    def can_overlap() -> bool:
        has_several = len(session.base.classes) > 2 and not session.base.numbering.clips
        return has_several or session.options["multi_hot"]

    tip = "Keep every class of a frame where labels overlap"
    options = bar(
        controls.number("batch size", "batch_size", 1, 145),
        controls.choice("targets", "targets", ["centre", "taps"], 135, shown=has_taps),
        controls.choice("edges", "edges", ["zero", "repeat", "drop"], 130),
        *_padding_controls(controls),
        controls.checkbox("multi-hot", "multi_hot", tip, shown=can_overlap),
        normalizer,
    )
    return [row_controls(session, controls), options], []


def _for_examples(session: ExamplesSession, controls: Controls, normalizer: w.Widget) -> Bars:
    def has_choice() -> bool:
        return not set(fields) <= {"inputs", "targets"}

    fields = session.base.fields
    named = [("none", None), *zip(fields, fields, strict=True)]
    options = bar(
        controls.number("batch size", "batch_size", 1, 135),
        controls.choice("inputs", "inputs", session.numeric_fields, 175, shown=has_choice),
        controls.choice("targets", "targets", named, 175, shown=has_choice),
        *_padding_controls(controls),
        normalizer,
    )
    cut = controls.choice("cut", "cut", _CUTS, 135)
    return [options], [bar(*length_controls(session, controls), cut)]


def _padding_controls(controls: Controls) -> list[w.Widget]:
    pad = controls.choice("pad", "pad", ["end", "front"], 100)
    return [pad, controls.checkbox("by length", "by_length", "Put rows of similar length together")]


def _for_ratings(session: Session, controls: Controls) -> Bars:
    users = w.BoundedIntText(1, min=1, max=10**8, description="users in a block", **width(185))
    items = w.BoundedIntText(1, min=1, max=10**8, description="items", **width(125))
    controls.follow(users, value=lambda: session.options["shape"][0])
    controls.follow(items, value=lambda: session.options["shape"][1])
    for side in (users, items):
        controls.on(side, lambda _: session.change(shape=(users.value, items.value)))
    return [bar(users, items, controls.choice("hold out", "valid", _SHARES, 140))], []
