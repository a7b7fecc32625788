"""Making ipywidgets controls, tying them to settings, and closing them."""

import html
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as w

from dataviz.widgets.session import Session


def bar(*children: w.Widget) -> w.HBox:
    """Return a row of controls that wraps when the notebook is narrow."""
    return w.HBox(children).add_class("dv-bar")


def width(pixels: int) -> dict[str, Any]:
    """Return the argument that gives a control its width."""
    return {"layout": {"width": f"{pixels}px"}}


def visible(widget: w.DOMWidget, shown: bool) -> None:
    """Show or hide a control."""
    widget.layout.display = None if shown else "none"


def dots(phrases: Iterable[object]) -> str:
    """Join phrases as HTML in which they stay text."""
    return " · ".join(html.escape(str(phrase)) for phrase in phrases)


def line() -> w.HTML:
    """Return a line of quiet text."""
    return w.HTML().add_class("dv-line")


def close_all(widget: w.Widget) -> None:
    """Close a widget's children, and the layouts and styles that closing leaves behind."""
    for part in (
        *getattr(widget, "children", ()),
        getattr(widget, "layout", None),
        getattr(widget, "style", None),
    ):
        if isinstance(part, w.Widget):
            close_all(part)
    w.Widget.close(widget)


class Controls:
    """Makes controls whose callbacks run under the session's lock and show their errors."""

    def __init__(self, session: Session, guard: Callable[[Callable[[], Any]], Any]) -> None:
        self._session, self.guard = session, guard
        self._bound: list[tuple[Any, str]] = []
        self._syncing = False

    def button(
        self, text: str, action: Callable[[], Any], tooltip: str = "", icon: str = ""
    ) -> w.Button:
        """Return a button."""
        button = w.Button(description=text, tooltip=tooltip, icon=icon)
        button.on_click(lambda _: self.guard(action))
        return button

    def on(self, control: Any, action: Callable[[Any], Any]) -> Any:
        """Call ``action(value)`` when the user changes a control."""

        def changed(change: dict[str, Any]) -> None:
            with self._session.lock:
                if not self._syncing:
                    self.guard(lambda: action(change["new"]))

        control.observe(changed, "value")
        return control

    def bind(self, control: Any, setting: str) -> Any:
        """Tie a control to a setting, both ways."""
        self._bound.append((control, setting))
        return self.on(control, lambda value: self._session.change(**{setting: value}))

    def checkbox(self, text: str, setting: str, tooltip: str = "") -> w.Checkbox:
        """Return a checkbox for a setting."""
        return self.bind(w.Checkbox(description=text, indent=False, tooltip=tooltip), setting)

    def choice(self, text: str, setting: str, options: Any, pixels: int) -> w.Dropdown:
        """Return a dropdown for a setting."""
        return self.bind(w.Dropdown(description=text, options=options, **width(pixels)), setting)

    def number(self, text: str, setting: str, least: int, pixels: int) -> w.BoundedIntText:
        """Return a box for a whole-number setting."""
        box = w.BoundedIntText(least, min=least, max=10**9, description=text, **width(pixels))
        return self.bind(box, setting)

    def set(self, control: Any, **traits: Any) -> None:
        """Change a control without that counting as the user's doing."""
        before, self._syncing = self._syncing, True
        try:
            for name, value in traits.items():
                if getattr(control, name) != value:
                    setattr(control, name, value)
        finally:
            self._syncing = before

    def sync(self) -> None:
        """Make each tied control show its setting."""
        for control, setting in self._bound:
            value = self._session.get(setting)
            if isinstance(control, w.Dropdown) and value not in control._options_values:
                continue
            self.set(control, value=value)
