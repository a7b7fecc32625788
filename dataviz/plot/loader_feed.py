"""Anybody's loader as a source of batches for the app."""

from functools import cached_property

from dataviz.batches.captured import as_batch, as_placed
from dataviz.core.batch import Batch
from dataviz.core.corpus import Corpus
from dataviz.core.signals import Audio
from dataviz.core.stretches import Stretches
from dataviz.core.wording import counted, dots, percent
from dataviz.loaders.record import Record
from dataviz.loaders.rows import Rows
from dataviz.plot.feeds import Fed, Feed, Stretch
from dataviz.plot.scale import Scale
from dataviz.plot.sheet import Sheet
from dataviz.plot.timeline import Timeline, View

_ROW = 133  # pixels


class LoaderFeed(Feed):
    """A batch and, beneath it, one of its rows at full height, above its place in any source."""

    def __init__(
        self, rows: Rows, recordings: Corpus, records: list[Record], count: int | None, scale: Scale
    ) -> None:
        self._rows, self._recordings, self._batch = rows, recordings, as_batch(rows)
        # The others are of splits with the same source: what one leaves out, another may feed.
        (self._record, *self._others), self._scale = records, scale
        self.count, self.scale = count, scale
        self.facts = _facts(rows)
        self._has_picture = rows.roles.kind != "tokens" and rows.width > 1
        pictures = self._has_picture + (self._record.source is not None)
        self.DETAILS = 45 + (_ROW + 57) * pictures

    @cached_property
    def fed(self) -> Stretches:
        """What has been traced so far."""
        return self._record.fed(*self._others)

    @property
    def extent(self) -> list[str]:
        """What `fed` covers, in phrases."""
        rows = sum(x.rows for record in (self._record, *self._others) for x in record.passes)
        together = [f"{len(self._others) + 1} splits together"] if self._others else []
        traced = f"{len(self.fed.recording):,} of {counted(rows, 'row')} traced"
        return [*together, self._record.facts()[0], traced]

    def batch(self, index: int, augmented: bool) -> Fed:
        """Return the batch."""
        return Fed(self._batch, self._batch)

    def stretch(self, batch: Batch, row: int) -> Stretch | None:
        """Return the frames of the source that a row was traced to."""
        if self._record.source is None or not self._rows.is_traced(row):
            return None
        number, start, end, _ = self._rows.places[row]
        recording = self._record.source[number]
        return Stretch(recording, *recording.frames_between(start, end))

    def sound(self, row: int) -> Audio | None:
        """Return a row of samples as it is fed, if its rate is given or follows from its place."""
        rows, rate = self._rows, self._rows.roles.rate
        if rows.roles.kind != "samples":
            return None
        if rate is None and rows.is_traced(row):
            _, start, end, _ = rows.places[row]
            rate = round(len(rows.values(row)) / (end - start))
        return Audio(rows.values(row)[:, 0], rate) if rate else None

    def describe(self, batch: Batch, row: int) -> str:
        """Return HTML with a row's place, length and class, and the ids and texts that came with it."""
        rows, phrases = self._rows, []
        if stretch := self.stretch(batch, row):
            _, start, end, _ = rows.places[row]
            unit = "s" if stretch.recording.features.grid else "frames"
            phrases += [stretch.recording.name, f"{max(start, 0):.2f} to {end:.2f} {unit}"]
        elif self._record.source is not None:
            phrases.append("untraced")
        if rows.width > 1:
            phrases.append(f"{len(rows.values(row)):,} of {rows.width:,} steps")
        if rows.targets is not None and rows.targets.ndim == 1:
            phrases.append(f"target {rows.targets[row]:g}")
        return dots([*phrases, *(f"{name}: {texts[row]}" for name, texts in rows.texts.items())])

    def draw_details(self, sheet: Sheet, top: int, batch: Batch, row: int) -> None:
        """Show a row, and the same stretch of its recording."""
        if not self._has_picture:
            return
        recording, source = self._recordings[row], self._record.source
        span, title = (0.0, recording.end or 1), f"row {row}, without its padding"
        if source is not None and self._rows.is_traced(row):
            number, start, end, _ = self._rows.places[row]
            below = sheet.add(Timeline, top + 62 + _ROW + 57, _ROW, name="source")
            view = View(source[number], (start, end), source, compact=True)
            below.update(view, f"{source.names[number]}, with the labels of its file")
            if source[number].features.grid:
                recording, span = as_placed(self._rows, row, recording), (start, end)
            title = f"row {row}, as it is fed"
        elif source is not None:
            title = (
                f"row {row} is untraced: it is from elsewhere, silent, short, mixed or stretched"
            )
        above = sheet.add(Timeline, top + 62, _ROW, name="row" if source else "source")
        above.update(View(recording, span, self._scale, compact=True), title)


def _facts(rows: Rows) -> tuple[str, ...]:
    kind, dims = rows.roles.kind, rows.inputs.shape[2]
    steps = counted(rows.width, {"samples": "sample", "tokens": "token"}.get(kind, "step"))
    size = f"{steps} × {dims:,} dims" if dims > 1 else steps
    facts = [f"{counted(len(rows), 'row')} of {size}", f"{percent(1 - rows.real.mean())} padding"]
    if kind == "samples":
        can_play = rows.roles.rate or rows.places
        facts.append("shown as log-mel bands" + ("" if can_play else "; rate= lets it play"))
    return tuple(facts)
