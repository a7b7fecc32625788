"""The controls of WindowTuner that set the features and the context."""

import inspect
import re
from functools import partial
from typing import Any

import ipywidgets as w

from dataviz.core.context import Context
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.features import KINDS
from dataviz.features.spectral import SHAPES
from dataviz.widgets import code
from dataviz.widgets.controls import Controls, bar, visible, width
from dataviz.widgets.speech import SpeechSession


class GridControls:
    """Kind, window, hop, shape and bands. Each shows only where it has an effect."""

    def __init__(self, session: SpeechSession, controls: Controls) -> None:
        self._session, self._controls = session, controls
        self._parts: dict[str, Any] = {
            "kind": w.Dropdown(options=list(KINDS), **width(115)),
            "window": w.IntSlider(25, 2, 128, description="window (ms)", **width(235)),
            "hop": w.IntSlider(10, 1, 50, description="hop (ms)", **width(195)),
            "bands": w.IntSlider(40, 13, 256, description="bands", **width(185)),
            "shape": w.Dropdown(options=list(SHAPES), tooltip="Window shape", **width(100)),
        }
        for name, part in self._parts.items():
            controls.on(part, partial(self._change, name))
        self.bar = bar(*self._parts.values())

    def recipe(self) -> tuple[Any, dict[str, Any]]:
        """Return the feature function in use, and its settings with their defaults."""
        function = self._session.extractor
        given = dict(getattr(function, "keywords", {}))
        function = getattr(function, "func", function)
        if function not in KINDS.values():
            return None, {}
        parameters = list(inspect.signature(function).parameters.values())[1:]
        return function, {p.name: p.default for p in parameters} | given

    def _change(self, name: str, value: Any) -> None:
        (function, settings), grid = self.recipe(), self._session.current.features.clock
        if name == "kind":
            function = KINDS[value]
        elif name in ("window", "hop"):
            seconds = {
                "window": grid.window / grid.rate,
                "hop": grid.hop / grid.rate,
                name: value / 1e3,
            }
            settings["grid"] = FrameGrid.from_seconds(grid.rate, centred=grid.centred, **seconds)
        else:
            settings[name] = value
        self._apply(function, settings)

    def adopt(self, grid: FrameGrid) -> None:
        """Compute the features on another grid."""
        self._session.change(features=partial(self._session.extractor, grid=grid))

    def _apply(self, function: Any, settings: dict[str, Any]) -> None:
        known = inspect.signature(function).parameters if function is not KINDS["mrcg"] else ()
        kept = code.changed(
            function, {name: value for name, value in settings.items() if name in known}
        )
        self._session.change(features=partial(function, **kept))

    def refresh(self) -> None:
        """Show the features as they are set."""
        (function, settings), recording = self.recipe(), self._session.current
        grid, kinds = recording.features.clock, {made: name for name, made in KINDS.items()}
        values: dict[str, Any] = {
            name: settings[name] for name in ("bands", "shape") if name in settings
        }
        if function not in (None, KINDS["mrcg"]):
            values |= {
                "window": round(1e3 * grid.window / grid.rate),
                "hop": round(1e3 * grid.hop / grid.rate),
            }
        values["kind"] = kinds.get(function)
        visible(self.bar, recording.audio is not None)
        for name, part in self._parts.items():
            visible(part, name in values)
            self._controls.set(part, value=values.get(name, part.value))


class ContextControls:
    """A bDNN, dense, causal or typed context. The slider for w moves in steps that keep it symmetric."""

    def __init__(self, session: SpeechSession, controls: Controls) -> None:
        self._session, self._controls = session, controls
        self._mode = w.Dropdown(
            options=["bDNN", "dense", "causal", "typed"], description="context", **width(150)
        )
        self._w = w.IntSlider(19, 1, 150, description="w", **width(300))
        self._u = w.IntSlider(9, 1, 50, description="u", **width(220))
        self._typed = w.Text(description="offsets", continuous_update=False, **width(480))
        for control in (self._mode, self._w, self._u, self._typed):
            controls.on(control, partial(self._change, control))
        self.bar = bar(self._mode, self._w, self._u, self._typed)

    def _context(self, reach: int, step: int) -> Context | None:
        if self._mode.value == "bDNN":
            return Context.bdnn(reach, step)
        if self._mode.value == "dense":
            return Context(range(-reach, reach + 1))
        return (
            Context(k for k in Context.bdnn(reach, step).offsets if k <= 0)
            if self._mode.value == "causal"
            else None
        )

    def _change(self, control: Any, _: object) -> None:
        reach, step = self._w.value, self._u.value
        if control is not self._w and self._mode.value != "dense":
            reach = 1 + step * min(max(round((reach - 1) / step), 1), (self._w.max - 1) // step)
        self._controls.set(self._w, value=reach)
        if control is self._typed:
            words = re.sub(r"[\[\](),;]", " ", self._typed.value.replace("−", "-")).split()
            if strays := [word for word in words if not re.fullmatch(r"[-+]?[0-9]{1,9}", word)]:
                raise DataError(
                    f"{strays[0]!r} is not an offset. Type whole numbers, such as -4 -2 0."
                )
            return self._session.change(context=Context(map(int, words)))
        self._session.change(context=self._context(reach, step) or self._session.get("context"))

    def refresh(self) -> None:
        """Show the context as it is set, whoever set it."""
        context, controls = self._session.get("context"), self._controls
        if context.wu and (
            self._mode.value != "typed" or context is not getattr(self, "_shown", None)
        ):
            controls.set(self._mode, value="bDNN")
            controls.set(self._w, max=max(150, context.wu[0]), value=context.wu[0])
            controls.set(self._u, max=max(50, context.wu[1]), value=context.wu[1])
        elif context != self._context(self._w.value, self._u.value):
            controls.set(self._mode, value="typed")
        self._shown, mode = context, self._mode.value
        controls.set(
            self._w,
            step=1 if mode == "dense" or (self._w.value - 1) % self._u.value else self._u.value,
        )
        controls.set(self._typed, value=" ".join(map(str, context.offsets)))
        visible(self._w, mode != "typed")
        visible(self._u, mode in ("bDNN", "causal"))
        visible(self._typed, mode == "typed")
