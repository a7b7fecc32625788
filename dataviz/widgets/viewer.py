"""FeatureViewer: one recording as in an audio editor."""

from functools import partial

import ipywidgets as w
import numpy as np

from dataviz.code import Code, changed
from dataviz.core.errors import DataError
from dataviz.core.wording import dots
from dataviz.io.corpus import read_corpus
from dataviz.plot.curves import Overview
from dataviz.plot.lanes import row_count
from dataviz.plot.picture import Picture
from dataviz.plot.readout import clip_facts, label_at, selected
from dataviz.plot.roc import RocPicture
from dataviz.plot.sheet import Sheet
from dataviz.plot.style import COLOURMAPS
from dataviz.plot.timeline import Timeline, View, spectrogram
from dataviz.stats import inventory
from dataviz.widgets.controls import bar, visible, width
from dataviz.widgets.page import Frame
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.table import Table
from dataviz.widgets.timeline import TimelinePage

_HINT = "Drag: pan · + −: zoom · shift-drag: select · {}n p: labels · [ ]: recordings · 0: all"
_NOTCHES = 200  # of the threshold's slider
_ROC = 160  # pixels


class FeatureViewer(TimelinePage):
    """Waveform, features and labels of one recording at a time, to zoom, pan and play.

    Parameters
    ----------
    data : path, Corpus, Recording, Audio or Features, optional
        By default the demo.
    **settings
        Options of `read_corpus`; ``recording``, by name or number; ``span`` and ``selection``, in
        seconds; ``normalized``, ``colours`` and ``shade``; ``scores``, a model's score for each
        frame, as a dict by recording or a list with an array for each; and ``threshold``, by
        default 0.5, or 0 if there are negative scores.

    Examples
    --------
    >>> viewer = FeatureViewer(recording="lj_01_clean", span=(1, 3))
    >>> viewer.figure.axes[1].get_xlim() == (1, 3)
    True
    >>> viewer.close()
    """

    TITLE = "Recordings"

    @classmethod
    def suits(cls, session: Session) -> bool:
        """Whether this page has something to show of a session. Labels are enough."""
        return session.has_recordings

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        session, controls, change = self.session, self.controls, self.session.change
        self._keys |= {
            " ": self.play,
            "n": partial(self._to_label, 1),
            "p": partial(self._to_label, -1),
            "Escape": partial(change, selection=None, lane=None, frame=None),
        }
        play = controls.button("Play", self.play, "Play the selection or the span (space)", "play")
        stop = partial(self.surface.send, {"type": "stop"})
        sound = bar(play, controls.button("", stop, "Stop (space)", "stop"))
        maps = [("colours", ""), *((name.replace("gray_r", "grey"), name) for name in COLOURMAPS)]
        top = bar(
            *self._chooser(),
            controls.toggle("Table", "show_table", "Sort and filter the recordings"),
            controls.follow(sound, shown=lambda: session.current.audio is not None),
            controls.choice("", "normalized", [("raw", False), ("normalized", True)], 105),
            controls.choice("", "colours", maps, 90),
            controls.checkbox("shade labels", "shade"),
        )
        self._table = Table(controls, lambda place: change(recording=place))
        controls.updates.append(self._fill_table)
        # The slider counts notches, since a browser rounds a slider's value and sends that back.
        notch = w.IntSlider(max=_NOTCHES, readout=False, **width(190))
        controls.on(notch, lambda number: change(threshold=self._thresholds()[number]))
        self._disagreement, self._selected = self._line(), self._line()
        threshold = w.FloatText(description="threshold", step=0.01, **width(160))
        scoring = bar(
            controls.bind(threshold, "threshold"),
            controls.follow(notch, value=self._nearest_notch),
            controls.button("‹", partial(self._to_error, -1), "The one before"),
            controls.button("Worst disagreements ›", partial(self._to_error, 1), "Worst first"),
        )
        controls.follow(scoring, shown=lambda: session.scores)
        self._clip = self._line()
        return [top, self._table, scoring, self._disagreement, self._clip], [self._selected]

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows."""
        session, view = self.session, self.session.view
        fitting = [*session.for_normalizer(), session.fitting_group()] if view.normalized else []
        table = [session.listing(), session.measuring()] if view.show_table else []
        return [session.reading_through(), *fitting, *table]

    def _thresholds(self) -> list[float]:
        scores = self.session.view.scores
        steps = np.linspace(*scores.range, _NOTCHES + 1) if scores else [0]
        return [float(f"{step:.4g}") for step in steps]

    def _nearest_notch(self) -> int:
        return int(np.abs(np.subtract(self._thresholds(), self.session.threshold)).argmin())

    def _fill_table(self) -> None:
        session = self.session
        listed = session.results.value(session.listing()) if session.view.show_table else None
        visible(self._table, listed)
        if listed:
            levels = session.results.value(session.measuring())
            make = partial(inventory.with_levels, session.base, listed[0], levels)
            table = session.memo("table", (session.listing(), levels is None), make)
            self._table.show(table, listed[1], session.recording)

    def _height(self) -> int:
        session, corpus = self.session, self.session.base
        # That of the busiest of a few recordings, so that it holds still.
        labels = (corpus[place].labels for place in range(0, len(corpus), 1 + len(corpus) // 12))
        rows = (0 if each is None else row_count(each.tiers) for each in labels)
        height = 170 if session.only_labels else 410
        height += 19 * min(session.memo("rows", corpus, lambda: max(rows)), 12)
        if session.current.features.blocks:
            height += 110
        return height + (_ROC + 85 if session.scores else 0)

    def _view(self) -> View:
        session, view = self.session, self.session.view
        frame = view.frame if session.reading.rows == "context" else None
        normalizer = session.normalizer or session.results.value(session.fitting_group())
        return View(
            session.current,
            session.span,
            session.scale_with(session.features),
            normalizer=normalizer if view.normalized else None,
            colours=view.colours,
            shade=view.shade,
            scores=session.scores.get(session.recording_name) if session.scores else None,
            threshold=session.threshold,
            taps=None if frame is None else (frame, session.context.offsets),
            estimate=True,
        )

    def _update(self, sheet: Sheet) -> Frame:
        session, view, selection = self.session, self._view(), self.session.view.selection
        bottom = sheet.height - (_ROC if session.scores else 0)
        sheet.add(Overview, 4, 30).update(view.recording, view.span)
        timeline = sheet.add(Timeline, 44, bottom - 86)
        timeline.update(view)
        self._texts[self._clip] = dots(clip_facts(view.recording))
        if session.scores:
            sheet.add(RocPicture, bottom + 8, 110).update(session.scores.roc, session.threshold)
            self._texts[self._disagreement] = self._describe_disagreement()
        elif session.view.scores:
            self._texts[self._disagreement] = "The scores are for other recordings or other frames."
        if selection is not None:
            phrases = [*selected(view.recording, selection, session.view.lane), "Esc clears"]
            self._texts[self._selected] = f"<b>Selected</b> · {dots(phrases)}"
        hint = _HINT.format("" if view.recording.audio is None else "space: play · ")
        if session.view.normalized and view.normalizer is None:
            is_chosen = session.normalization != "none"
            cause = "the normalizer is not ready" if is_chosen else "no normalizer is chosen"
            hint = f"Raw values: {cause}."
        return self._frame(hint, timeline) | {"selection": selection, "selects": True}

    def _press(self, kind: str, picture: Picture, region: str, x: float, y: float) -> None:
        session = self.session
        if kind == "click":
            label = label_at(session.current, session.span, region, x, y)
            lane, span = label or (session.view.lane, None)
            session.change(selection=span, lane=lane)

    def play(self) -> None:
        """Play the selection, or else the span on screen, at its true level."""
        session = self.session
        audio, span = session.current.audio, session.view.selection or session.span
        if audio is None:
            raise DataError(f"{session.recording_name} has no audio.")
        self._play(audio, span)

    def _to_label(self, direction: int) -> None:
        session, (left, right) = self.session, self.session.span
        labels, chosen = session.current.labels, session.view.selection
        if labels is None:
            return
        if chosen is None or chosen[1] < left or chosen[0] > right:
            chosen = (left, -np.inf) if direction > 0 else (right, np.inf)
        tier = labels.tier(session.view.lane or session.current.classes.tier)
        if found := tier.beside(chosen, direction):
            span, length = (left, right), max(right - left, 1.2 * (found[1] - found[0]))
            if found[0] < left or found[1] > right:
                span = (sum(found) - length) / 2, (sum(found) + length) / 2
            session.change(selection=found, span=span, lane=tier.name)

    def _disagreements(self) -> tuple[list[tuple[str, int, int, str]], int | None]:
        """Return the worst runs of misses and false alarms, and the rank of the one selected."""
        session, scores, threshold = self.session, self.session.scores, self.session.threshold
        assert scores is not None
        runs = session.memo("worst", (id(scores), threshold), lambda: scores.worst(threshold))
        times = np.add(session.view.selection or -1, session.hop / 2)
        ends = session.current.features.clock.seconds_to_frames(times)
        places = [run[:3] for run in runs]
        place = (session.recording_name, *np.ravel(ends).tolist())
        return runs, places.index(place) if place in places else None

    def _describe_disagreement(self) -> str:
        if self.session.view.selection is None:
            return ""
        runs, rank = self._disagreements()
        if rank is None:
            return ""
        _, start, stop, kind = runs[rank]
        return dots([f"{rank + 1} of {len(runs)}", f"{kind}, {stop - start:,} frames"])

    def _to_error(self, direction: int) -> None:
        runs, rank = self._disagreements()
        if not runs:
            raise DataError("Scores and labels agree everywhere.")
        self.session.go_to(*runs[0 if rank is None else (rank + direction) % len(runs)][:3])

    def _write(self, script: Script) -> None:
        session, view = self.session, self.session.view
        name = session.recording_name
        if session.only_labels:
            reading = changed(read_corpus, session.opened.options)
            path = Code(script.literal(reading.pop("path"), "labels"))
            call = script.call(
                "dv.FeatureViewer", path, **reading, recording=name, span=self._span()
            )
            script.define("viewer", call)
            return
        corpus, normalizer = script.data(session.split), view.normalized and script.normalizer()
        if view.normalized and session.grouping:
            column = "name" if session.grouping == "recording" else "speaker"
            group = f"{corpus}[{corpus}.table[{column!r}] == {getattr(session.current, column)!r}]"
            normalizer = script.define("normalizer", f"dv.summarize({group}).normalizer()")
        options: dict[str, object] = {"colours": view.colours or None, "shade": view.shade}
        options |= {"normalizer": normalizer} if normalizer else {"scale": corpus}
        if view.scores and session.scores and name in session.scores:
            scores = f"{script.borrow(view.scores.given, 'scores')}[{view.scores.key(name)!r}]"
            options |= {"scores": Code(scores), "threshold": session.threshold}
        self._write_recording(script, **changed(spectrogram, options))
