"""NormalizationViewer: the data before and after its normalizer."""

from pathlib import Path

import ipywidgets as w
import numpy as np

from dataviz.code import changed, dict_of
from dataviz.core.errors import DataError
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import dots, listing
from dataviz.io.normalizers import format_of, write_normalizer
from dataviz.io.single import read_normalizer
from dataviz.plot.distributions import Histograms, histograms
from dataviz.plot.picture import Picture
from dataviz.plot.sheet import Sheet
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import Summary
from dataviz.widgets.controls import bar, line, visible, width
from dataviz.widgets.page import Frame, Page
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session


class NormalizationViewer(Page[Session]):
    """Histograms of each dimension, raw and normalized, against a unit Gaussian.

    Parameters
    ----------
    data : path, data set or batcher, optional
        By default the demo.
    **settings
        Options of the reader; ``normalizer``, a Normalizer, a path, "recording" or "speaker", by
        default the stored one or else a recomputed one;
        ``field`` and ``dim``, by default the one that is furthest off;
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
        session, controls = self.session, self.controls
        self._keys = {"ArrowLeft": lambda: self._step(-1), "ArrowRight": lambda: self._step(1)}
        normalizer = controls.choice("normalizer", "normalization", session.normalizations, 185)
        fields = controls.choice(
            "field", "field", self._fields, 200, shown=lambda: self._fields()[1:]
        )
        dims = w.IntSlider(description="dimension").add_class("dv-grow")
        controls.bind(dims, "dim", max=self._last_dim, shown=self._last_dim)
        overlay = controls.choice(
            "overlay", "overlay", self._overlays, 145, shown=session.other_splits
        )
        log = controls.checkbox("log density", "log_density", "Shows rare values")
        worst = controls.choice("furthest off", "dim", self._worst, 300, shown=self._worst)
        self._verdict, self._comparison = self._line(), self._line()
        default = "normalizer.mat" if self.session.NOUN == "corpus" else "normalizer.ini"
        self._path = w.Text(default, description="file (.mat, .npz or .ini)", **width(340))
        tip = "An .ini file is updated and keeps its other lines; no other file is overwritten"
        save = controls.button("Save recomputed", self._save, tip, "save")
        self._said: tuple[object, str] = (None, "")  # of which statistics, and what came of saving
        above = [bar(normalizer, fields, dims, overlay, log), self._verdict]
        outcome = controls.follow(line().add_class("dv-grow"), value=self._outcome)
        saving = bar(self._path, save, outcome)
        visible(saving, self.session.NOUN != "loader")  # only a sample of it is summarized
        return above, [bar(worst, self._comparison), saving]

    def _others(self) -> list[str]:
        """Return the splits that are drawn over this one."""
        return self.session.other_splits() if self.session.view.overlay == "splits" else []

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows, or saves."""
        session = self.session
        splits = [session.split, session.training, *self._others()]
        fed = map(session.summarizing_fed, [session.split, *self._others()])
        return [*map(session.summarizing, splits), *session.for_normalizer(), *fed]

    def _summary(self) -> Summary:
        if not (summary := self._done(self.session.summary)):
            raise DataError("This data has no numeric field.")
        return summary

    def _field(self) -> FieldSummary:
        return self._summary()[str(self.session.field)]

    def _step(self, by: int) -> None:
        self.session.change(dim=(self.session.dim + by) % self._field().dims)

    def _fields(self) -> list[str]:
        return list(self.session.summary or ())

    def _last_dim(self) -> int:
        return self._field().dims - 1 if self.session.summary else self.session.dim

    def _overlays(self) -> list[tuple[str, str]]:
        has_classes = self.session.summary and self._field().by_class
        return [("classes" if has_classes else "none", "classes"), ("splits", "splits")]

    def _worst(self) -> list[tuple[str, int]]:
        if not self.session.summary or self._field().dims == 1:
            return []
        mean, std = self._field().moments(self.session.field_normalizer)
        return [(f"{d}: mean {mean[d]:+.2f}, std {std[d]:.2f}", d) for d in self.session.worst_dims]

    def _summaries(self, split: str) -> tuple[Summary | None, Summary | None]:
        """Return that of a split's raw values, and the one that the normalized side is drawn from."""
        session = self.session
        raw = session.summarizing(split)
        return session.results.value(raw), session.results.value(
            session.summarizing_fed(split) or raw
        )

    def _height(self) -> int:
        return 480 if self._field().dims > 1 or len(self._summary()) > 1 else 300

    def _update(self, sheet: Sheet) -> Frame:
        session, field, dim = self.session, self._field(), self.session.dim
        normalizer = session.field_normalizer
        _, fed = self._summaries(session.split)
        pairs = {name: self._summaries(name) for name in self._others()}
        others = {name: (raw, own) for name, (raw, own) in pairs.items() if raw and own}
        whole = self._done(fed) if session.grouping else normalizer and session.normalizer
        picture = sheet.add(Histograms, 2, sheet.height - 44)
        picture.update(
            self._summary(), str(session.field), whole, dim, session.view.log_density, others
        )
        phrases = [field.facts()[0], f"raw: {', '.join(field.ranges())}"]
        if isinstance(whole, Summary):
            ranges = whole[str(session.field)].ranges(Normalizer(0, 1))
            phrases.append(f"normalized by {session.grouping}: {', '.join(ranges)}")
        elif normalizer is not None:
            phrases.append(f"normalized: {', '.join(field.ranges(normalizer))}")
        elif session.normalizer is not None:
            misfits = f"has nothing for the {field.dims} dims of {session.field}"
            phrases.append(f"the {session.normalization} normalizer {misfits}")
        self._texts[self._verdict] = dots([*phrases, *field.notes])
        if normalizer is not None and session.worst_dims:
            used = [np.broadcast_to(x, field.dims)[dim] for x in (normalizer.mean, normalizer.std)]
            own = [x[dim] for x in field.moments()]
            moments = {f"{session.normalization} normalizer": used, "this data": own}
            self._texts[self._comparison] = dots(
                f"{name}: mean {mean:.5g}, std {std:.5g}" for name, (mean, std) in moments.items()
            )
        hint = "Click a column of the lower pictures to pick its dimension"
        return {"hint": hint if field.dims > 1 else ""}

    def _press(self, kind: str, picture: Picture, region: str, x: float, y: float) -> None:
        if not region.startswith("field "):
            self.session.change(dim=min(int(x), self._field().dims - 1))
        elif kind == "click":
            self.session.change(field=region.removeprefix("field "))

    def _outcome(self) -> str:
        fitted_on, text = self._said
        return text if fitted_on == self.session.summarizing(self.session.training) else ""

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
        text = f"{'Updated' if path.exists() else 'Wrote'} {path}"
        chosen = summary.floats() or summary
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
        summary = script.summary(session.split)
        lacking = session.normalizer and not session.field_normalizer
        several = session.summary is None or len(session.summary) > 1
        field = session.field if several else None
        options = {"dim": session.dim, "field": field, "log": session.view.log_density}
        others: dict[str, str] = {name: script.summary(name) for name in self._others()}
        normalizer = None if lacking else script.normalizer()
        if session.grouping:
            normalizer = script.fed_summary(session.split)
            others = {name: f"({raw}, {script.fed_summary(name)})" for name, raw in others.items()}
        if others:
            options["against"] = dict_of(others)
        given = changed(histograms, options)
        script.add(script.call("dv.plot.histograms", summary, normalizer, **given))
