"""FeatureViewer: one recording as in an audio editor."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import ipywidgets as w
import numpy as np

from dataviz.code import Code, changed
from dataviz.core.errors import DataError
from dataviz.core.wording import dots, duration
from dataviz.io.corpus import read_corpus
from dataviz.plot.artists import ColourBar
from dataviz.plot.curves import Overview
from dataviz.plot.lanes import row_count
from dataviz.plot.readout import label_at, readout, selected
from dataviz.plot.roc import RocPicture
from dataviz.plot.sheet import Sheet
from dataviz.plot.style import COLOURMAPS
from dataviz.plot.timeline import Timeline, View, spectrogram
from dataviz.stats import inventory
from dataviz.widgets.controls import bar, visible, width
from dataviz.widgets.page import Frame
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs
from dataviz.widgets.table import Table
from dataviz.widgets.timeline import TimelinePage

_HINT = "Drag: pan · + −: zoom · shift-drag: select · {}n p: labels · [ ]: recordings · 0: all"
_LONGEST_PLAY = 300  # seconds
_NOTCHES = 200  # of the threshold's slider
_ROC = 160  # pixels


class _Pictures(NamedTuple):
    overview: Overview
    timeline: Timeline
    roc: RocPicture | None


class FeatureViewer(TimelinePage[_Pictures]):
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
        controls, change = self.controls, self.session.change
        self._keys |= {
            " ": self.play,
            "n": partial(self._to_label, 1),
            "p": partial(self._to_label, -1),
            "Escape": partial(change, selection=None, lane=None, frame=None),
        }
        self._sound = bar(
            controls.button("Play", self.play, "Play the selection or the span (space)", "play"),
            controls.button(
                "", partial(self.surface.send, {"type": "stop"}), "Stop (space)", "stop"
            ),
        )
        maps = [("colours", ""), *((name.replace("gray_r", "grey"), name) for name in COLOURMAPS)]
        top = bar(
            *self._chooser(),
            controls.toggle("Table", "show_table", "Sort and filter the recordings"),
            self._sound,
            controls.choice("", "normalized", [("raw", False), ("normalized", True)], 105),
            controls.choice("", "colours", maps, 90),
            controls.checkbox("shade labels", "shade"),
        )
        self._table = Table(controls, lambda place: change(recording=place))
        # The slider counts notches, since a browser rounds a slider's value and sends that back.
        self._notch = w.IntSlider(max=_NOTCHES, readout=False, **width(190))
        controls.on(self._notch, lambda notch: change(threshold=self._thresholds()[notch]))
        self._disagreement, self._selected = self._line(), self._line()
        self._scoring = bar(
            controls.bind(
                w.FloatText(description="threshold", step=0.01, **width(160)), "threshold"
            ),
            self._notch,
            controls.button("‹", partial(self._to_error, -1), "The one before"),
            controls.button("Worst disagreements ›", partial(self._to_error, 1), "Worst first"),
        )
        return [top, self._table, self._scoring, self._disagreement], [self._selected]

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows."""
        yield from super().needs()
        if self.session.view.normalized:
            yield from self.session.for_normalizer()
        if self.session.view.show_table:
            yield self.session.measuring()

    def _thresholds(self) -> list[float]:
        assert self.session.view.scores is not None
        steps = np.linspace(*self.session.view.scores.range, _NOTCHES + 1)
        return [float(f"{step:.4g}") for step in steps]

    def _update_controls(self) -> None:
        super()._update_controls()
        session = self.session
        visible(self._sound, session.current.audio is not None)
        visible(self._scoring, session.scores)
        visible(self._table, session.view.show_table)
        if session.scores:
            distances = np.abs(np.subtract(self._thresholds(), session.threshold))
            self.controls.set(self._notch, value=int(distances.argmin()))
        if session.view.show_table:
            source, levels = (
                session.source(session.split),
                session.results.value(session.measuring()),
            )
            table = session.memo(
                "table", (source, levels is None), lambda: inventory.table(source(), levels)
            )
            _, size, *shares, level = table.columns
            formats: dict[str, Callable[[float], str]] = dict.fromkeys(shares, "{:.1%}".format)
            formats |= {
                size: duration if size == "length" else "{:,}".format,
                level: "{:.1f}".format,
            }
            self._table.show(table, formats, session.recording)

    def _shape(self) -> tuple[object, int]:
        session, corpus = self.session, self.session.base

        def rows() -> int:  # of the busiest of a few recordings, so the height holds still
            labels = [
                corpus[place].labels for place in range(0, len(corpus), 1 + len(corpus) // 12)
            ]
            return max(0 if each is None else row_count(each.tiers) for each in labels)

        height = 170 if session.only_labels else 410
        height += 19 * min(session.memo("rows", corpus, rows), 12)
        if session.current.features.blocks:
            height += 110
        return bool(session.scores), height + (_ROC + 85 if session.scores else 0)

    def _add_pictures(self, sheet: Sheet) -> _Pictures:
        bottom = sheet.height - (_ROC if self.session.scores else 0)
        return _Pictures(
            sheet.add(partial(Overview, inset=ColourBar.ROOM), 4, 30),
            sheet.add(Timeline, 44, bottom - 86),
            sheet.add(RocPicture, bottom + 8, 110) if self.session.scores else None,
        )

    def _view(self) -> View:
        session, view = self.session, self.session.view
        return View(
            session.current,
            session.span,
            session.scale_with(session.features),
            normalizer=session.normalizer if view.normalized else None,
            colours=view.colours,
            shade=view.shade,
            scores=session.scores.get(session.recording_name) if session.scores else None,
            threshold=session.threshold,
            taps=None if view.frame is None else (view.frame, session.context.offsets),
            estimate=True,
        )

    def _update(self, pictures: _Pictures) -> Frame:
        session, view, selection = self.session, self._view(), self.session.view.selection
        pictures.overview.update(view.recording, view.span)
        pictures.timeline.update(view)
        if pictures.roc and session.scores:
            pictures.roc.update(session.scores.roc, session.threshold)
            self._texts[self._disagreement] = self._describe_disagreement()
        elif session.view.scores:
            self._texts[self._disagreement] = "The scores are for other recordings or other frames."
        if selection is not None:
            phrases = [*selected(view.recording, selection, session.view.lane), "Esc clears"]
            self._texts[self._selected] = f"<b>Selected</b> · {dots(phrases)}"
        hint = _HINT.format("" if view.recording.audio is None else "space: play · ")
        if session.view.normalized and view.normalizer is None:
            cause = (
                "no normalizer is chosen"
                if session.normalization == "none"
                else "the normalizer is not ready"
            )
            hint = f"Raw values: {cause}."
        return self._frame(hint, pictures.timeline) | {"selection": selection, "selects": True}

    def _point(self, kind: str, region: str, x: float, y: float) -> list[str]:
        view = self._view()
        if kind == "click":
            lane, span = label_at(view, region, x, y) or (self.session.view.lane, None)
            self.session.change(selection=span, lane=lane)
            return []
        phrases = readout(view.recording, x, y if region == "features" else None, view.normalizer)
        frame = view.recording.features.clock.seconds_to_frames(x)
        if view.scores is not None and 0 <= frame < len(view.scores):
            phrases.append(f"score {view.scores[frame]:.3g}")
        return phrases

    def play(self) -> None:
        """Play the selection, or else the span on screen, at its true level."""
        session = self.session
        audio, span = session.current.audio, session.view.selection or session.span
        if audio is None:
            raise DataError(f"{session.recording_name} has no audio.")
        if span[1] - span[0] < 0.02:  # a point or a frame is heard with what is around it
            span = (max(span[0] - 0.25, 0), span[1] + 0.25)
        if span[1] - span[0] > _LONGEST_PLAY:
            raise DataError(f"Select at most {duration(_LONGEST_PLAY)} to play.")
        samples = np.nan_to_num(audio.cut(span), posinf=0, neginf=0)
        if (peak := np.abs(samples).max()) > 1:
            samples = samples / peak
            session.error = (
                f"Played at a gain of {-20 * np.log10(peak):.1f} dB, since its peak is {peak:.4g}."
            )
            session.draw()
        message = {"type": "audio", "rate": audio.rate, "start": span[0]}
        self.surface.send(message, [samples.tobytes()])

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
        ends = session.current.features.clock.seconds_to_frames(
            np.add(session.view.selection or -1, session.hop / 2)
        )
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
        name, span = session.recording_name, tuple(round(time, 6) for time in session.span)
        if session.only_labels:
            reading = changed(read_corpus, session.opened.options)
            path = Code(script.literal(reading.pop("path"), "labels"))
            script.define(
                "viewer",
                script.call("dv.FeatureViewer", path, **reading, recording=name, span=span),
            )
            return
        corpus, normalizer = script.data(session.split), view.normalized and script.normalizer()
        options: dict[str, object] = {
            "span": span,
            "colours": view.colours or None,
            "shade": view.shade,
        }
        options |= {"normalizer": normalizer} if normalizer else {"scale": corpus}
        if view.scores and session.scores and name in session.scores:
            scores = f"{script.borrow(view.scores.given, 'scores')}[{view.scores.key(name)!r}]"
            options |= {"scores": Code(scores), "threshold": session.threshold}
        recording = Code(f"{corpus}[{name!r}]")
        script.add(script.call("dv.plot.spectrogram", recording, **changed(spectrogram, options)))
