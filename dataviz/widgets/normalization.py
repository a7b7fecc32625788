"""NormalizationViewer: the data before and after its normalizer."""

from typing import Any

import ipywidgets as w
import numpy as np

from dataviz.analysis.checks.values import misfit
from dataviz.plot.distributions import Histograms, histograms
from dataviz.plot.sheet import Sheet
from dataviz.stats.field import FieldSummary
from dataviz.widgets import code, script
from dataviz.widgets.app import App, setting
from dataviz.widgets.code import Code
from dataviz.widgets.controls import bar, dots, line, visible, width
from dataviz.widgets.saving import Saver


class NormalizationViewer(App):
    """Histograms of each dimension, raw and normalized, against a unit Gaussian.

    Parameters
    ----------
    data : path, data set or batcher, optional
        By default the demo.
    **settings
        Options of the reader, ``normalizer`` (a Normalizer or a path), and the first value of any
        attribute below. By default the stored normalizer is shown, or else a recomputed one.
    """

    TITLE = "Normalization"

    dim = setting("dim", "The dimension that is shown on its own.")
    field = setting("field", "The field on screen, of data that has several.")

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        controls = self.controls
        self._normalization = controls.choice("normalizer", "normalization", [], 185)
        self._fields = controls.choice("field", "field", [], 200)
        self._dims = controls.bind(w.IntSlider(description="dimension").add_class("dv-grow"), "dim")
        self._verdict, self._comparison = line(), line()
        self._saver = Saver(self.session, controls)
        self._overlay = controls.choice("overlay", "overlay", ["classes", "splits"], 145)
        worst = w.Dropdown(description="furthest off", **width(300))
        self._worst = controls.on(worst, lambda dim: self.session.change(dim=dim))
        self.key_actions = {
            "ArrowLeft": lambda: self._step(-1),
            "ArrowRight": lambda: self._step(1),
        }
        log = controls.checkbox("log density", "log_density", "Shows rare values")
        above = [
            bar(self._normalization, self._fields, self._dims, self._overlay, log),
            self._verdict,
        ]
        return above, [bar(self._worst, self._comparison), self._saver.bar]

    def _others(self) -> list[str]:
        """Return the splits that are drawn over this one."""
        return self.session.other_splits() if self.session.overlay == "splits" else []

    def _compare(self, field: FieldSummary, normalizer: Any) -> None:
        """Rank the dimensions, and hold the normalizer's figures against the data's."""
        dim = self.session.dim
        off = misfit(field, normalizer) if normalizer is not None else np.zeros(1)
        visible(self._worst, field.dims > 1 and off.max() > 0.005)
        self._comparison.value = ""
        if off.max() > 0.005:
            mean, std = field.moments(normalizer)
            ranked = np.argsort(-off, kind="stable")[:20].tolist()
            options = tuple(
                (f"{d}: mean {mean[d]:+.2f}, std {std[d]:.2f}", d)
                for d in dict.fromkeys([*ranked, dim])
            )
            self.controls.set(self._worst, options=options, value=dim)
            used = (np.broadcast_to(x, field.dims)[dim] for x in (normalizer.mean, normalizer.std))
            pairs = {
                f"{self.session.normalization} normalizer": used,
                "this data": (x[dim] for x in field.moments()),
            }
            self._comparison.value = dots(
                "{}: mean {:.5g}, std {:.5g}".format(name, *pair) for name, pair in pairs.items()
            )

    def _step(self, by: int) -> None:
        self.session.change(dim=(self.session.dim + by) % (self._dims.max + 1))

    def _field(self) -> FieldSummary | None:
        session = self.session
        if (summary := session.summary(session.split)) is None:
            return None
        session.field = session.field if session.field in summary else session.first_field(summary)
        self.controls.set(self._fields, options=tuple(summary))
        return summary[session.field]

    def _normalizer(self) -> Any:
        normalizer = self.session.normalizer
        return normalizer and normalizer.of(self.session.field)

    def _shape(self) -> tuple[int, ...]:
        field = self._field()
        return (480 if field is None or field.dims > 1 or len(self._fields.options) > 1 else 300,)

    def _pictures(self, sheet: Sheet) -> Any:
        return sheet.add(Histograms, 2, sheet.height - 44)

    def _draw(self, picture: Any) -> dict[str, Any]:
        session, field = self.session, self._field()
        self._saver.refresh()
        self.controls.set(self._normalization, options=tuple(session.normalizations()))
        visible(self._fields, len(self._fields.options) > 1)
        visible(self._dims, field is not None and field.dims > 1)
        picture.show(field is not None)
        if field is None:
            self._verdict.value = "The statistics are not ready yet."
            return {}
        session.dim = min(session.dim, field.dims - 1)
        self.controls.set(self._dims, max=field.dims - 1)
        normalizer, summary = self._normalizer(), session.summary(session.split)
        others = {name: found for name in self._others() if (found := session.summary(name))}
        picture.update(
            summary, session.field, session.normalizer, session.dim, session.log_density, others
        )
        plain = "classes" if field.by_class else "none"
        self.controls.set(self._overlay, options=((plain, "classes"), ("splits", "splits")))
        visible(self._overlay, session.other_split() is not None)
        self._compare(field, normalizer)
        after = [] if normalizer is None else [f"normalized: {', '.join(field.ranges(normalizer))}"]
        self._verdict.value = dots(
            [field.facts()[0], f"raw: {', '.join(field.ranges())}", *after, *field.notes]
        )
        return {
            "hint": "Click a column of the lower pictures to pick its dimension" * (field.dims > 1)
        }

    def _point(self, kind: str, region: str, x: float, y: float) -> str | None:
        if (field := self._field()) is None:
            return None
        if region.startswith("field "):
            if kind == "click":
                self.session.change(field=region.removeprefix("field "))
            return f"{region}: click to enlarge"
        dim = min(int(x), field.dims - 1)
        if kind != "hover":
            self.session.change(dim=dim)
        mean, std = field.moments(self._normalizer() if region == "normalized" else None)
        return f"dimension {dim} · mean {np.round(mean[dim], 6):.4g} · std {std[dim]:.4g}"

    def _code(self) -> list[str]:
        session, several = self.session, len(self._fields.options) > 1
        options = {
            "dim": session.dim,
            "field": session.field if several else None,
            "log": session.log_density,
        }
        lines = [script.summary(session, session.split), *script.normalizer(session)]
        for name in self._others():
            lines += [*script.data(session, name), script.summary(session, name)]
        if pairs := [f"{name!r}: {script.name(session, name)}_summary" for name in self._others()]:
            options["against"] = Code(f"{{{', '.join(pairs)}}}")
        return [
            *dict.fromkeys(lines),
            code.call(
                "dv.plot.histograms",
                Code("summary"),
                Code("normalizer"),
                **code.changed(histograms, options),
            ),
        ]
