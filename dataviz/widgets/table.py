"""A table that sorts, filters and pages in the kernel, so its length does not matter."""

import operator
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import anywidget
import ipywidgets as w
import numpy as np
import traitlets

from dataviz.core.wording import natural
from dataviz.stats.inventory import Formats
from dataviz.widgets.controls import Controls, bar, line, visible, width
from dataviz.widgets.surface import asset

if TYPE_CHECKING:
    import pandas as pd

_PAGE = 8
_ANY = "any text", -1
_CONDITION = r"(<=|>=|!=|<|>|=|)\s*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)\s*(%?)"
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}


class _Page(anywidget.AnyWidget):
    _esm = asset("table.js")
    page: Any = traitlets.Dict().tag(sync=True)


class _Rows:
    """A DataFrame's columns by number. What sorts or filters one is worked out once."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        self.order = cache(self._order)
        self._texts = cache(self._casefolded)

    def _order(self, column: int, descending: bool) -> np.ndarray:
        """Return the rows in the order of a column, with its empty cells last."""
        if column < 0:
            return np.arange(len(self.frame))
        cells = self.frame.iloc[:, column].reset_index(drop=True)
        if not self.numeric[column] and cells.dtype != "category":
            cells = cells.astype(str)
            in_order = sorted(cells.dropna().unique().tolist(), key=natural)
            cells = cells.map({text: rank for rank, text in enumerate(in_order)})
        return cells.sort_values(ascending=not descending, kind="stable").index.to_numpy()

    def _casefolded(self, column: int) -> list[str]:
        if column >= 0:
            cells = self.frame.iloc[:, column].astype(str).fillna("")
            return [text.casefold() for text in cells.tolist()]
        columns = [self._texts(k) for k, numeric in enumerate(self.numeric) if not numeric]
        return [" ".join(cells) for cells in zip(*columns, strict=True)]

    def matching(self, column: int, text: str) -> np.ndarray:
        """Return which rows have all of some words or, in numbers, meet conditions such as ``>3``."""
        kept = np.ones(len(self.frame), bool)
        if column < 0 or not self.numeric[column]:
            for word in text.casefold().split():
                kept &= [word in cell for cell in self._texts(column)]
            return kept
        values = self.frame.iloc[:, column].to_numpy(float, na_value=np.nan)
        text = text.replace("−", "-")
        for sign, number, percent in re.findall(_CONDITION, text):
            kept &= _TESTS.get(sign, operator.eq)(values, float(number) / (100 if percent else 1))
        has_other_words = re.search(r"\w", re.sub(_CONDITION, "", text))
        return kept & (not has_other_words)


class Table(w.VBox):
    """Shows a DataFrame, and calls ``choose(label)`` with the index of a row that is clicked."""

    def __init__(self, controls: Controls, choose: Callable[[Any], None]) -> None:
        self._rows: _Rows | None = None
        self._formats: Formats = {}
        self._sort, self._descending, self._first, self._chosen = -1, False, 0, None
        self._controls, self._choose, self._view, self._count = controls, choose, _Page(), line()
        self._view.on_msg(lambda _, event, __: controls.guard(lambda: self._receive(event)))
        self._column = w.Dropdown(options=[_ANY], description="filter", **width(170))
        self._filter = w.Text(**width(200))
        for control in (self._column, self._filter):
            controls.on(control, lambda _: self._arrange())
        back = controls.button("‹", lambda: self._turn(-_PAGE), "Previous page")
        ahead = controls.button("›", lambda: self._turn(_PAGE), "Next page")
        self._bar = bar(self._column, self._filter, back, ahead, self._count)
        super().__init__([self._bar, self._view])

    def show(self, frame: pd.DataFrame, formats: Formats, chosen: Any = None) -> None:
        """Set the rows, and what spells the cells of some columns."""
        self._formats, self._chosen = formats, chosen
        if self._rows is None or frame is not self._rows.frame:
            if self._rows is None or list(frame) != list(self._rows.frame):
                self._sort = -1
                options = _ANY, *((str(name), number) for number, name in enumerate(frame))
                self._controls.set(self._column, options=options, value=-1)
            self._rows = _Rows(frame)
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
        assert self._rows is not None
        column = self._column.value
        is_numeric = column >= 0 and self._rows.numeric[column]
        self._filter.placeholder = "such as 3, or >1 <=2.5" if is_numeric else "words"
        order = self._rows.order(self._sort, self._descending)
        self._order = order[self._rows.matching(column, self._filter.value)[order]]
        self._first = first
        self._turn(0)

    def _turn(self, by: int) -> None:
        assert self._rows is not None
        total = len(self._order)
        self._first = max(min(self._first + by, (total - 1) // _PAGE * _PAGE), 0)
        page = self._rows.frame.iloc[self._order[self._first : self._first + _PAGE]]
        first, last = self._first + bool(total), self._first + len(page)
        self._count.value = f"{first:,}–{last:,} of {total:,}"
        columns = [self._spelled(name, cells) for name, cells in page.items()]
        self._view.page = {
            "columns": list(map(str, page)),
            "numeric": self._rows.numeric,
            "rows": [list(row) for row in zip(*columns, strict=True)],
            "ids": page.index.tolist(),
            "chosen": self._chosen,
            "sort": self._sort,
            "descending": self._descending,
        }

    def _spelled(self, name: Any, cells: pd.Series) -> list[str]:
        spell = self._formats.get(name, str)
        return [
            "–" if is_empty else spell(x) for x, is_empty in zip(cells, cells.isna(), strict=True)
        ]
