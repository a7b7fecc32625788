"""NormalizationViewer: the data before and after its normalizer."""

from pathlib import Path

import ipywidgets as w
import numpy as np

from dataviz.analysis.checks.values import misfit
from dataviz.code import changed, dict_of
from dataviz.core.errors import DataError
from dataviz.core.wording import dots, listing
from dataviz.io.normalizers import format_of, write_normalizer
from dataviz.io.single import read_normalizer
from dataviz.plot.distributions import Histograms, histograms
from dataviz.plot.sheet import Sheet
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import Summary
from dataviz.widgets.controls import bar, visible, width
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs


class NormalizationViewer(Page[Session, Histograms]):
    """Histograms of each dimension, raw and normalized, against a unit Gaussian.

    Parameters
    ----------
    data : path, data set or batcher, optional
        By default the demo.
    **settings
        Options of the reader; ``normalizer``, a Normalizer or a path, by default the stored one or
        else a recomputed one; ``field`` and ``dim``, by default the one that is furthest off;
        ``log_density``; and ``overlay``, "classes" or "splits".

    Examples
    --------
    >>> viewer = NormalizationViewer(dim=10)
    >>> viewer.normalizer.mean.shape
    (40,)
    >>> viewer.close()
    """

    TITLE = "Normalization"

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        controls = self.controls
        self._keys = {"ArrowLeft": lambda: self._step(-1), "ArrowRight": lambda: self._step(1)}
        self._normalization = controls.choice("normalizer", "normalization", [], 185)
        self._fields = controls.choice("field", "field", [], 200)
        self._dims = controls.bind(w.IntSlider(description="dimension").add_class("dv-grow"), "dim")
        self._overlay = controls.choice("overlay", "overlay", [], 145)
        log = controls.checkbox("log density", "log_density", "Shows rare values")
        self._worst = controls.choice("furthest off", "dim", [], 300)
        self._verdict, self._comparison, self._outcome = self._line(), self._line(), self._line()
        default = "normalizer.mat" if self.session.NOUN == "corpus" else "normalizer.ini"
        self._path = w.Text(default, description="file (.mat, .npz or .ini)", **width(340))
        tip = "An .ini file is updated and keeps its other lines; no other file is overwritten"
        save = controls.button("Save recomputed", self._save, tip, "save")
        self._said: tuple[object, str] = (None, "")  # of which statistics, and what came of saving
        above = [
            bar(self._normalization, self._fields, self._dims, self._overlay, log),
            self._verdict,
        ]
        saving = bar(self._path, save, self._outcome.add_class("dv-grow"))
        visible(saving, self.session.NOUN != "loader")  # only a sample of it is summarized
        return above, [bar(self._worst, self._comparison), saving]

    def _others(self) -> list[str]:
        """Return the splits that are drawn over this one."""
        return self.session.other_splits() if self.session.view.overlay == "splits" else []

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows, or saves."""
        session = self.session
        yield from map(session.summarizing, [session.split, session.training, *self._others()])
        yield from session.for_normalizer()

    def _summary(self) -> Summary:
        if not (summary := self._done(self.session.summary)):
            raise DataError("This data has no numeric field.")
        return summary

    def _field(self) -> FieldSummary:
        return self._summary()[str(self.session.field)]

    def _step(self, by: int) -> None:
        self.session.change(dim=(self.session.dim + by) % self._field().dims)

    def _ranked(self) -> list[int]:
        """Return the dimensions that the normalizer fits worst, unless it fits them all."""
        normalizer = self.session.field_normalizer
        off = misfit(self._field(), normalizer) if normalizer else np.zeros(1)
        return np.argsort(-off, kind="stable")[:20].tolist() if off.max() > 0.005 else []

    def _update_controls(self) -> None:
        session, controls = self.session, self.controls
        summary = session.summary or Summary({})
        field = self._field() if summary else None
        controls.set(self._normalization, options=tuple(session.normalizations()))
        controls.set(self._fields, options=tuple(summary))
        controls.set(self._dims, max=field.dims - 1 if field else session.dim)
        plain = "classes" if field and field.by_class else "none"
        controls.set(self._overlay, options=((plain, "classes"), ("splits", "splits")))
        worst = []
        if field and field.dims > 1:
            mean, std = field.moments(session.field_normalizer)
            worst = [(f"{d}: mean {mean[d]:+.2f}, std {std[d]:.2f}", d) for d in self._ranked()]
        controls.set(self._worst, options=tuple(worst))
        visible(self._fields, len(summary) > 1)
        visible(self._dims, field and field.dims > 1)
        visible(self._overlay, session.other_splits())
        visible(self._worst, worst)
        if self._said[0] == session.summarizing(session.training):
            self._texts[self._outcome] = self._said[1]

    def _shape(self) -> tuple[object, int]:
        return None, 480 if self._field().dims > 1 or len(self._summary()) > 1 else 300

    def _add_pictures(self, sheet: Sheet) -> Histograms:
        return sheet.add(Histograms, 2, sheet.height - 44)

    def _update(self, picture: Histograms) -> Frame:
        session, field, dim = self.session, self._field(), self.session.dim
        normalizer = session.field_normalizer
        summaries = {
            name: session.results.value(session.summarizing(name)) for name in self._others()
        }
        others = {name: summary for name, summary in summaries.items() if summary}
        whole = normalizer and session.normalizer
        picture.update(
            self._summary(), str(session.field), whole, dim, session.view.log_density, others
        )
        phrases = [field.facts()[0], f"raw: {', '.join(field.ranges())}"]
        if normalizer is not None:
            phrases.append(f"normalized: {', '.join(field.ranges(normalizer))}")
        elif session.normalizer is not None:
            misfits = f"has nothing for the {field.dims} dims of {session.field}"
            phrases.append(f"the {session.normalization} normalizer {misfits}")
        self._texts[self._verdict] = dots([*phrases, *field.notes])
        if normalizer is not None and self._ranked():
            used = [np.broadcast_to(x, field.dims)[dim] for x in (normalizer.mean, normalizer.std)]
            own = [x[dim] for x in field.moments()]
            pairs = {f"{session.normalization} normalizer": used, "this data": own}
            self._texts[self._comparison] = dots(
                f"{name}: mean {mean:.5g}, std {std:.5g}" for name, (mean, std) in pairs.items()
            )
        hint = "Click a column of the lower pictures to pick its dimension"
        return {"hint": hint if field.dims > 1 else ""}

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        session, field = self.session, self._field()
        if region.startswith("field "):
            if kind == "click":
                session.change(field=region.removeprefix("field "))
            return [f"{region}: click to enlarge"]
        dim = min(int(x), field.dims - 1)
        if kind != "hover":
            session.change(dim=dim)
        mean, std = field.moments(session.field_normalizer if region == "normalized" else None)
        return [f"dimension {dim}", f"mean {np.round(mean[dim], 6):.4g}", f"std {std[dim]:.4g}"]

    def _save(self) -> None:
        fitted_on = self.session.summarizing(self.session.training)
        try:
            self._said = fitted_on, dots([self._write_file(Path(self._path.value).expanduser())])
        except DataError as error:  # beside the button, since the app's top may be out of sight
            self._said = fitted_on, f'<span class="dv-fault">{dots([error])}</span>'
        self.session.change()

    def _write_file(self, path: Path) -> str:
        """Write the recomputed normalizer, and put the file to use."""
        session, job = self.session, self.session.summarizing(self.session.training)
        if session.opened.rest:
            raise DataError("Only the first files are open.")
        if (summary := session.results.value(job)) is None:
            raise DataError("The statistics are not ready yet.")
        if format_of(path) != ".ini" and path.exists():
            raise DataError(f"{path} exists. Type another name.")
        text, chosen = (
            f"{'Updated' if path.exists() else 'Wrote'} {path}",
            summary.floats() or summary,
        )
        write_normalizer(path, chosen.normalizer())
        if session.offers("normalization"):
            session.saved = job, read_normalizer(path.absolute())
            session.change(normalization="saved")
        if len(summary) > 1:
            text += f" with {listing(chosen, 8)}"
        if session.other_splits():
            text += f", fitted on {session.training}"
        return f"{text}. Integer fields are left out." if len(chosen) < len(summary) else f"{text}."

    def _write(self, script: Script) -> None:
        session = self.session
        summary, lacking = (
            script.summary(session.split),
            session.normalizer and not session.field_normalizer,
        )
        several = session.summary is None or len(session.summary) > 1
        options = {
            "dim": session.dim,
            "field": session.field if several else None,
            "log": session.view.log_density,
        }
        if others := {name: script.summary(name) for name in self._others()}:
            options["against"] = dict_of(others)
        normalizer = None if lacking else script.normalizer()
        script.add(
            script.call("dv.plot.histograms", summary, normalizer, **changed(histograms, options))
        )
