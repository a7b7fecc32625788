"""Making ipywidgets controls, tying them to settings, and closing them."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from dataviz.core.errors import DataError
from dataviz.widgets.settings import Settings


def bar(*children: w.Widget) -> w.HBox:
    """Return a row of controls that wraps when the notebook is narrow."""
    return w.HBox(children).add_class("dv-bar")


def width(pixels: int) -> dict[str, Any]:
    """Return the argument that gives a control its width."""
    return {"layout": {"width": f"{pixels}px"}}


def visible(widget: w.DOMWidget, shown: object) -> None:
    """Show or hide a control."""
    widget.layout.display = None if shown else "none"


def line() -> w.HTML:
    """Return a line of quiet text."""
    return w.HTML().add_class("dv-line")


def explained(error: Exception) -> str:
    """Return what to show of an error."""
    return str(error) if isinstance(error, DataError) else f"{type(error).__name__}: {error}"


def close_all(widget: w.Widget) -> None:
    """Close a widget's children, and the layouts and styles that closing leaves behind."""
    own = [getattr(widget, name, None) for name in ("layout", "style")]
    for part in (*getattr(widget, "children", ()), *own):
        if isinstance(part, w.Widget):
            close_all(part)
    w.Widget.close(widget)


class Controls:
    """Makes controls whose callbacks run under the session's lock and show their errors."""

    def __init__(self, session: Settings) -> None:
        self._session = session
        self.updates: list[Callable[[], None]] = []  # what each drawing does to the controls
        self._syncing = False

    def guard(self, action: Callable[[], str | None]) -> str | None:
        """Do what the user asked for. What goes wrong stays on screen until the next change."""
        with self._session.lock:
            try:
                return action()
            except Exception as error:  # a callback's traceback would be lost in the log
                self._session.error = explained(error)
                self._session.draw()
                return None

    def button(
        self, text: str, action: Callable[[], None], tooltip: str = "", icon: str = ""
    ) -> w.Button:
        """Return a button."""
        button = w.Button(description=text, tooltip=tooltip, icon=icon)
        button.on_click(lambda _: self.guard(action))
        return button

    def on[W: w.Widget](self, control: W, action: Callable[[Any], None]) -> W:
        """Call ``action(value)`` when the user changes a control."""

        def changed(change: dict[str, Any]) -> None:
            with self._session.lock:
                if not self._syncing:
                    self.guard(lambda: action(change["new"]))

        control.observe(changed, "value")
        return control

    def follow[W: w.Widget](self, control: W, **traits: Callable[[], Any]) -> W:
        """Have each drawing `set` some traits of a control to what their functions return."""
        self.updates.append(lambda: self.set(control, **{k: read() for k, read in traits.items()}))
        return control

    def bind[W: w.Widget](self, control: W, setting: str, **traits: Callable[[], Any]) -> W:
        """Tie a control to a setting, both ways. It is hidden while there is no such setting."""

        def update() -> None:
            if self._session.offers(setting):
                values = {"shown": True} | {name: read() for name, read in traits.items()}
                self.set(control, **values, value=self._session.get(setting))
            else:
                visible(control, False)

        self.updates.append(update)
        return self.on(control, lambda value: self._session.change(**{setting: value}))

    def checkbox(self, text: str, setting: str, tooltip: str = "", **traits: Any) -> w.Checkbox:
        """Return a checkbox for a setting."""
        return self.bind(
            w.Checkbox(description=text, indent=False, tooltip=tooltip), setting, **traits
        )

    def toggle(self, text: str, setting: str, tooltip: str) -> w.ToggleButton:
        """Return a button that stays down, with the icon of its name."""
        button = w.ToggleButton(description=text, icon=text.lower(), tooltip=tooltip)
        return self.bind(button, setting)

    def choice(self, text: str, setting: str, options: Any, pixels: int, **traits: Any) -> w.Widget:
        """Return a dropdown for a setting. Its options are a list, or a function that gives one."""
        listed = options if callable(options) else lambda: options
        dropdown = w.Dropdown(description=text, **width(pixels))
        return self.bind(dropdown, setting, options=lambda: tuple(listed()), **traits)

    def number(self, text: str, setting: str, least: int, pixels: int) -> w.BoundedIntText:
        """Return a box for a whole-number setting."""
        box = w.BoundedIntText(least, min=least, max=10**9, description=text, **width(pixels))
        return self.bind(box, setting)

    def set(self, control: w.Widget, **traits: Any) -> None:
        """Change a control without that counting as the user's doing. ``shown`` shows or hides it."""
        before, self._syncing = self._syncing, True
        try:
            for name, value in traits.items():
                if name == "shown":
                    visible(control, value)
                elif name == "value" and isinstance(control, w.Dropdown):
                    values = control._options_values
                    control.index = values.index(value) if value in values else None
                elif getattr(control, name) != value:
                    setattr(control, name, value)
        finally:
            self._syncing = before

    def sync(self) -> None:
        """Make the controls show the session as it is."""
        for update in self.updates:
            update()
