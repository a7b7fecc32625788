"""A table that sorts, filters and pages in the kernel, so its length does not matter."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import anywidget
import ipywidgets as w
import traitlets

from dataviz.core.wording import natural
from dataviz.stats.inventory import Formats
from dataviz.widgets.controls import Controls, bar, line, visible, width
from dataviz.widgets.surface import asset

if TYPE_CHECKING:
    import pandas as pd

_PAGE = 8


class _Page(anywidget.AnyWidget):
    _esm = asset("table.js")
    page: Any = traitlets.Dict().tag(sync=True)


class Table(w.VBox):
    """Shows a DataFrame, and calls ``choose(label)`` with the index of a row that is clicked."""

    def __init__(self, controls: Controls, choose: Callable[[Any], None]) -> None:
        self._frame: Any = None
        self._formats: Formats = {}
        self._sort, self._descending, self._first, self._chosen = -1, False, 0, None
        self._order: Any = None
        self._choose, self._view, self._count = choose, _Page(), line()
        self._view.on_msg(lambda _, event, __: controls.guard(lambda: self._receive(event)))
        self._filter = w.Text(placeholder="filter", **width(220))
        controls.on(self._filter, lambda _: self._arrange())
        back = controls.button("‹", lambda: self._turn(-_PAGE), "Previous page")
        ahead = controls.button("›", lambda: self._turn(_PAGE), "Next page")
        self._bar = bar(self._filter, back, ahead, self._count)
        super().__init__([self._bar, self._view])

    def show(self, frame: pd.DataFrame, formats: Formats, chosen: Any = None) -> None:
        """Set the rows. Columns with a format are numbers, and the others are filtered on."""
        self._formats, self._chosen = formats, chosen
        if frame is not self._frame:
            self._frame = frame
            visible(self._bar, len(frame) > _PAGE or bool(self._filter.value))
            self._arrange(self._first)
        self._turn(0)

    def _receive(self, event: dict[str, Any]) -> None:
        if "choose" in event:
            return self._choose(event["choose"])
        self._descending = event["sort"] == self._sort and not self._descending
        self._sort = event["sort"]
        self._arrange()

    def _arrange(self, first: int = 0) -> None:
        frame, words = self._frame, self._filter.value.casefold().split()
        if words:
            texts = frame.drop(columns=list(self._formats), errors="ignore").astype(str)
            rows = (" ".join(map(str, cells)).casefold() for cells in texts.to_numpy())
            frame = frame.loc[[all(word in row for word in words) for row in rows]]
        if 0 <= self._sort < len(frame.columns):
            name = frame.columns[self._sort]
            key = (lambda texts: texts.map(natural)) if frame[name].dtype == "str" else None
            frame = frame.sort_values(name, ascending=not self._descending, kind="stable", key=key)
        self._order, self._first = frame, first
        self._turn(0)

    def _turn(self, by: int) -> None:
        total = len(self._order)
        self._first = max(min(self._first + by, (total - 1) // _PAGE * _PAGE), 0)
        page = self._order.iloc[self._first : self._first + _PAGE]
        formats = [self._formats.get(name, str) for name in page]
        rows = [zip(formats, cells, strict=True) for cells in page.itertuples(index=False)]
        first, last = self._first + bool(total), self._first + len(page)
        self._count.value = f"{first:,}–{last:,} of {total:,}"
        self._view.page = {
            "columns": list(page),
            "numeric": [name in self._formats for name in page],
            "rows": [["–" if x != x else spell(x) for spell, x in row] for row in rows],
            "ids": page.index.tolist(),
            "chosen": self._chosen,
            "sort": self._sort,
            "descending": self._descending,
        }
