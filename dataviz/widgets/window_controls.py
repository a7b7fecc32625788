"""The controls that set the features and the context."""

import re
from functools import lru_cache, partial
from typing import Any

import ipywidgets as w

from dataviz.code import changed
from dataviz.core.context import Context
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.recipe import defaults
from dataviz.features import KINDS
from dataviz.features.spectral import SHAPES
from dataviz.widgets.controls import Controls, bar, visible, width
from dataviz.widgets.speech import SpeechSession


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
        self._w = w.IntSlider(19, 1, 150, description="w", **width(270))
        self._u = w.IntSlider(9, 1, 50, description="u", **width(200))
        self._typed = w.Text(description="offsets", continuous_update=False, **width(470))
        self._shown: Context | None = None
        for control in (self._mode, self._w, self._u):
            controls.on(control, partial(self._move, control))
        controls.on(self._typed, self._type)
        self.bar = bar(self._mode, self._w, self._u, self._typed)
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
