"""Sequences in BatchBrowser: the padded batch, and what the maximum length costs."""

import html
from typing import Any

import ipywidgets as w

from dataviz.core.batch import Batch
from dataviz.core.pieces import as_steps
from dataviz.core.wording import counted, percent
from dataviz.plot.batches.sequence import LengthPicture, SequencePicture
from dataviz.plot.scale import Scale, scale_for
from dataviz.plot.sheet import Sheet
from dataviz.widgets.controls import bar, dots, line, visible
from dataviz.widgets.examples import ExamplesSession
from dataviz.widgets.panels.base import Panel

_MOST_WORDS = 400


class SequencePanel(Panel):
    """Shows SequenceBatches."""

    session: ExamplesSession

    def _build(self) -> None:
        controls, change = self.controls, self.session.change
        self._inputs = controls.choice("inputs", "inputs", [], 175)
        self._targets = controls.on(
            w.Dropdown(description="targets", layout={"width": "175px"}),
            lambda f: change(targets=f or None),
        )
        self._length = controls.on(
            w.IntSlider(1, 1, description="maximum length").add_class("dv-grow"), self._limit
        )
        self._trace = line()
        self.above = [
            controls.number("batch size", "batch_size", 1, 135),
            self._inputs,
            self._targets,
            controls.choice("pad", "pad", ["end", "front"], 100),
            controls.checkbox("by length", "by_length", "Put examples of similar length together"),
        ]
        self.below = [
            bar(self._length, controls.button("No limit", lambda: change(max_length=None))),
            self._trace,
        ]

    def _limit(self, length: float) -> None:
        self.session.change(max_length=max(round(length), 1))

    def height(self) -> int:
        """Return the pictures' height in pixels."""
        return 570

    def pictures(self, sheet: Sheet, top: int) -> Any:
        """Add the batch and the histogram of lengths."""
        return sheet.add(SequencePicture, top, 385), sheet.add(LengthPicture, top + 450, 78)

    def draw(self, pictures: Any, batch: Batch) -> None:
        """Show a batch and the session's row."""
        (whole, lengths), session, batches = pictures, self.session, self.session.batches
        examples, limit, longest = (
            session.data,
            batches.max_length,
            int(batches.lengths.max(initial=1)),
        )
        self.controls.set(self._inputs, options=tuple(session.numeric_fields()))
        fields = (("none", ""), *zip(examples.fields, examples.fields, strict=True))
        self.controls.set(
            self._targets, options=fields, value=batches.targets if "targets" in batch else ""
        )
        self.controls.set(self._length, max=max(longest, limit or 0, 2), value=limit or longest)
        for control in (self._inputs, self._targets):
            visible(control, not set(examples.fields) <= {"inputs", "targets"})
        scale = session.memo("labelled scale", batches, self._scale)
        whole.update(batch, scale, session.row if self.rows(batch) else None)
        coverage = session.memo("coverage", batches, batches.coverage)
        cut, padded = coverage.cut_share, coverage.padded_share
        lengths.update(
            batches.lengths,
            limit,
            f"{percent(cut)} of examples cut short, {percent(padded)} padding in inputs",
        )
        self._trace.value = self._traced(batch, session.row) if self.rows(batch) else ""

    def _scale(self) -> Scale | None:
        """Return the inputs' colour scale, leaving out the steps whose target is ignored."""
        batches = self.session.batches
        ignored = batches.ignored_steps()
        if ignored is None or ignored.all() or not isinstance(batches.inputs, str):
            return self.session.scale
        values = as_steps(batches.examples[batches.inputs]).values[~ignored]
        return scale_for(values.reshape(len(values), -1))

    def _traced(self, batch: Batch, row: int) -> str:
        source = {name: column[row] for name, column in batch.trace().items()}
        examples, kept = self.session.data, int(batch["lengths"][row])
        place = [
            f"{source['file'].replace(chr(92), '/').rpartition('/')[2]}, record {source['record']}"
        ] * bool(source["file"])
        size = counted(source["length"], "step") + f", cut to {kept:,}" * bool(
            kept < source["length"]
        )
        text = f"<b>Row {row}</b> · " + dots([f"example {source['example']:,}", *place, size])
        if not (examples.vocabulary and batch.about.word_ids):
            return text
        ids = examples["inputs"][source["example"]]
        front = (self.session.get("cut") or self.session.get("pad")) == "front"
        first, words = (len(ids) - kept) * front, []
        for step, (number, word) in enumerate(
            zip(ids[:_MOST_WORDS], examples.words(ids), strict=False)
        ):
            word = (
                f'<span class="dv-fault">{html.escape(word)}</span>'
                if number == examples.unknown
                else html.escape(word)
            )
            words.append(f"<b>{word}</b>" if first <= step < first + kept else f"<s>{word}</s>")
        return f"{text}<br>{' '.join(words)}{' …' * (len(ids) > _MOST_WORDS)}"

    def point(self, kind: str, region: str, x: float, y: float, pictures: Any) -> str | None:
        """Trace the row under the pointer, or move the maximum length."""
        if region == "lengths":
            if kind != "hover":
                self._limit(x)
            return f"click or drag to set the maximum length to {max(round(x), 1):,}"
        return super().point(kind, region, x, y, pictures)
