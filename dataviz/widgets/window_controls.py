"""The controls that set the features, and the frames that make a row."""

import re
from functools import lru_cache, partial
from typing import Any

import ipywidgets as w

from dataviz.code import changed
from dataviz.core.context import Context
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.recipe import defaults
from dataviz.core.wording import dots
from dataviz.features import KINDS
from dataviz.features.spectral import SHAPES
from dataviz.plot.feeds import ChunkFeed, SequenceFeed
from dataviz.widgets.controls import Controls, bar, line, visible, width
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession
from dataviz.widgets.state import ROWS

_LONGEST_CHUNK = 1000  # frames that the slider reaches


class GridControls:
    """Kind, window, hop, shape and bands. Each shows only where it has an effect."""

    def __init__(self, session: SpeechSession, controls: Controls) -> None:
        self._session, self._controls = session, controls
        self._parts = {
            "kind": w.Dropdown(options=list(KINDS.items()), **width(115)),
            "window": w.IntSlider(25, 2, 128, description="window (ms)", **width(235)),
            "hop": w.IntSlider(10, 1, 50, description="hop (ms)", **width(195)),
            "bands": w.IntSlider(40, 13, 256, description="bands", **width(185)),
            "shape": w.Dropdown(options=list(SHAPES), tooltip="Window shape", **width(100)),
        }
        for name, part in self._parts.items():
            controls.on(part, partial(self._change, name))
        self.bar = bar(*self._parts.values())
        controls.updates.append(self._refresh)

    def settings(self) -> dict[str, Any]:
        """Return the feature function in use as "kind", and what can be set of it."""
        if self._session.extractor is None:
            return {}
        function = partial(self._session.extractor)
        return _defaults(function.func) | function.keywords | {"kind": function.func}

    def _change(self, name: str, value: Any) -> None:
        settings, grid = self.settings() | {name: value}, self._session.current.features.clock
        if name in ("window", "hop"):
            seconds = {"window": grid.window / grid.rate, "hop": grid.hop / grid.rate}
            seconds[name] = value / 1e3
            settings["grid"] = FrameGrid.from_seconds(grid.rate, centred=grid.centred, **seconds)
        function = settings["kind"]
        kept = {key: settings[key] for key in _defaults(function) if key in settings}
        self._session.change(features=partial(function, **changed(function, kept)))

    def _refresh(self) -> None:
        """Show the features as they are set."""
        values = {"kind": None} | self.settings()
        recording = self._session.current
        grid = recording.features.clock
        if "grid" in values:
            values["window"] = round(1e3 * grid.window / grid.rate)
            values["hop"] = round(1e3 * grid.hop / grid.rate)
        own = () if values["kind"] in KINDS.values() else (("as given", values["kind"]),)
        self._controls.set(self._parts["kind"], options=(*own, *KINDS.items()))
        visible(self.bar, recording.audio is not None)
        for name, part in self._parts.items():
            self._controls.set(part, shown=name in values, value=values.get(name, part.value))


@lru_cache(8)
def _defaults(function: Any) -> dict[str, Any]:
    """Return the options of a feature function. MRCG is defined on one grid."""
    return {} if function is KINDS["mrcg"] else defaults(function)


class ContextControls:
    """A bDNN, dense, causal or typed context. The slider for w moves in steps that keep it symmetric."""

    def __init__(self, session: SpeechSession, controls: Controls) -> None:
        self._session, self._controls = session, controls
        modes = ["bDNN", "dense", "causal", "typed"]
        self._mode = w.Dropdown(options=modes, description="context", **width(150))
        self._w = w.IntSlider(19, 1, 150, description="w", **width(220))
        self._u = w.IntSlider(9, 1, 50, description="u", **width(170))
        self._typed = w.Text(description="offsets", continuous_update=False, **width(330))
        self._shown: Context | None = None
        for control in (self._mode, self._w, self._u):
            controls.on(control, partial(self._move, control))
        controls.on(self._typed, self._type)
        self.parts = [self._mode, self._w, self._u, self._typed]
        controls.updates.append(self._refresh)

    def _context(self, reach: int, step: int) -> Context:
        if self._mode.value == "dense":
            return Context(range(-reach, reach + 1))
        if self._mode.value == "causal":
            return Context(k for k in Context.bdnn(reach, step).offsets if k <= 0)
        return Context.bdnn(reach, step) if self._mode.value == "bDNN" else self._session.context

    def _move(self, control: w.Widget, _: object) -> None:
        reach, step = self._w.value, self._u.value
        if control is not self._w and self._mode.value != "dense":
            reach = 1 + step * min(max(round((reach - 1) / step), 1), (self._w.max - 1) // step)
        self._controls.set(self._w, value=reach)
        self._session.change(context=self._context(reach, step))

    def _type(self, text: str) -> None:
        words = re.sub(r"[\[\](),;]", " ", text.replace("−", "-")).split()
        if strays := [word for word in words if not re.fullmatch(r"[-+]?[0-9]{1,9}", word)]:
            raise DataError(f"{strays[0]!r} is not an offset. Type whole numbers, such as -4 -2 0.")
        self._session.change(context=Context(map(int, words)))

    def _refresh(self) -> None:
        """Show the context as it is set, whoever set it."""
        context, controls = self._session.context, self._controls
        if not self._session.offers("context"):
            for part in self.parts:
                visible(part, False)
            return
        visible(self._mode, True)
        if context.wu and (self._mode.value != "typed" or context is not self._shown):
            controls.set(self._mode, value="bDNN")
            controls.set(self._w, max=max(150, context.wu[0]), value=context.wu[0])
            controls.set(self._u, max=max(50, context.wu[1]), value=context.wu[1])
        elif context != self._context(self._w.value, self._u.value):
            controls.set(self._mode, value="typed")
        self._shown, mode = context, self._mode.value
        is_off_step = mode == "dense" or (self._w.value - 1) % self._u.value
        controls.set(self._w, shown=mode != "typed", step=1 if is_off_step else self._u.value)
        controls.set(self._u, shown=mode in ("bDNN", "causal"))
        controls.set(self._typed, shown=mode == "typed", value=" ".join(map(str, context.offsets)))


def row_controls(session: SpeechSession, controls: Controls) -> w.HBox:
    """Return the choice of what a row is, and beside it the controls and the cost of that kind."""

    def kinds() -> list[tuple[str, str]]:
        return [(ROWS[kind], kind) for kind in session.kinds_of_row()]

    def cost() -> str:
        return dots(session.feed.costs) if isinstance(session.feed, ChunkFeed) else ""

    # Its width is fixed, so that no slider moves while it is held.
    costs = line().add_class("dv-cost")
    return bar(
        controls.choice("", "rows", kinds, 140),
        *ContextControls(session, controls).parts,
        *_chunk_controls(session, controls),
        *length_controls(session, controls),
        controls.follow(costs, value=cost, shown=lambda: not session.offers("context")),
    )


def _chunk_controls(session: Session, controls: Controls) -> list[w.Widget]:
    """Return sliders for a chunk's length and stride. The stride follows while the two are equal."""
    chunk = w.IntSlider(1, 1, description="chunk", tooltip="Frames in a row", **width(245))
    stride = w.IntSlider(1, 1, description="stride", tooltip="Frames between starts", **width(245))

    def change(length: int, step: int | None) -> None:
        session.change(chunk=length, stride=step if step and step < length else None)

    def update() -> None:
        length = session.options.get("chunk")
        step = session.options.get("stride") or length
        if length and step:
            controls.set(chunk, max=max(_LONGEST_CHUNK, length), value=length)
            controls.set(stride, max=max(length, step), value=step)
        for slider in (chunk, stride):
            visible(slider, length)

    controls.on(chunk, lambda length: change(length, session.options["stride"]))
    controls.on(stride, lambda step: change(chunk.value, step))
    controls.updates.append(update)
    return [chunk, stride]


def length_controls(session: Session, controls: Controls) -> list[w.Widget]:
    """Return the controls for the maximum length of whole sequences."""
    length = w.IntSlider(1, 1, description="maximum length").add_class("dv-grow")
    unlimited = w.Checkbox(description="no limit", indent=False)

    def update() -> None:
        limit, feed = session.options.get("max_length"), session.feed
        is_offered = session.offers("max_length") and not session.options.get("chunk")
        controls.set(unlimited, shown=is_offered, value=limit is None)
        visible(length, is_offered)
        if is_offered and isinstance(feed, SequenceFeed | ChunkFeed):
            controls.set(length, max=max(feed.longest, limit or 2), value=limit or feed.longest)

    controls.on(length, lambda steps: session.change(max_length=steps))
    controls.on(unlimited, lambda on: session.change(max_length=None if on else length.value))
    controls.updates.append(update)
    return [length, unlimited]
