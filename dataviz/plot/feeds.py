"""Sources of batches for the Batches tab, and what each can add beneath a batch."""

import html
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dataviz.batches.block import BlockBatches
from dataviz.batches.context import ContextBatches
from dataviz.batches.protocol import Batches
from dataviz.batches.sequence import SequenceBatches
from dataviz.core.batch import Batch
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.pieces import as_steps
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio
from dataviz.core.stretches import Stretches
from dataviz.core.wording import counted, dots, listing, percent
from dataviz.plot.batches.block import CountPicture
from dataviz.plot.batches.context import PatchPicture
from dataviz.plot.batches.epoch import Shares, TargetCounts
from dataviz.plot.batches.parts import ignored_cells
from dataviz.plot.batches.sequence import LengthPicture
from dataviz.plot.readout import clip_facts, frames_in_words, readout
from dataviz.plot.scale import ScaleSource, scale_for
from dataviz.plot.sheet import Sheet
from dataviz.plot.stretches import fed_by
from dataviz.plot.timeline import Timeline, View, span_about, span_around

_MOST_WORDS, _MOST_CUT = 400, 40  # that are spelled out of a row, and of what is cut off it


class Fed(NamedTuple):
    """What the model gets, and what is drawn of it: the same, unless that cannot be drawn."""

    given: Any
    drawn: Batch


class Feed(ABC):
    """A source of batches. It has to hand out a batch; the tab shows whatever else it offers."""

    DETAILS = 0  # the height of its own pictures, in pixels
    count: int | None = None
    facts: tuple[str, ...] = ()
    shares: Shares | None = None
    scale: ScaleSource | None = None

    @abstractmethod
    def batch(self, index: int, augmented: bool) -> Fed:
        """Return a batch of the epoch."""

    def nearest(self, index: int) -> int:
        """Return the batch to show for an index, which may count from the end."""
        return min(index, self.count - 1) % self.count if self.count else max(index, 0)

    @property
    def fed(self) -> Stretches:
        """How often each moment of the recordings is fed."""
        raise DataError("These rows have no places in recordings.")

    @property
    def extent(self) -> list[str]:
        """What `fed` covers, in phrases."""
        return ["one epoch"]

    def stretch(self, batch: Batch, row: int) -> Stretch | None:
        """Return the frames that a row is made of, if it has a place in a recording."""
        return None

    def sound(self, row: int) -> Audio | None:
        """Return a row that is itself sound."""
        return None

    def describe(self, batch: Batch, row: int) -> str:
        """Return HTML that says where a row came from."""
        return ""

    def draw_details(self, sheet: Sheet, top: int, batch: Batch, row: int) -> None:
        """Put its own pictures on a sheet."""
        return None


class _BatcherFeed(Feed):
    def __init__(self, batches: Batches) -> None:
        self._batches, self.coverage = batches, batches.coverage()
        self.count, self.facts = len(batches), tuple(self.coverage.facts())

    def batch(self, index: int, augmented: bool) -> Fed:
        batches = self._batches
        if not self.count:
            raise DataError(f"There are no batches: {', '.join(self.facts[1:-1])}.")
        fed = (batches if augmented else batches.unaugmented())[index]
        if not batches.own_steps:
            return Fed(fed, fed)
        plain = batches.untransformed(index)
        if not isinstance(fed, Batch):
            return Fed(fed, plain)
        alike = all(np.shape(fed.get(name, ())) == array.shape for name, array in plain.items())
        return Fed(fed, fed if alike and fed.traceable else plain)


class Stretch(NamedTuple):
    """The frames of a recording that a row is made of, and the centre of its taps if it has any."""

    recording: Recording
    first: int
    stop: int
    centre: int | None = None


class CorpusFeed(_BatcherFeed):
    """Batches whose rows can be found in their recordings."""

    DETAILS = 240

    def __init__(self, batches: ContextBatches | SequenceBatches) -> None:
        super().__init__(batches)
        self._corpus = self.scale = batches.corpus
        self._traced: tuple[Batch | None, dict[str, Any]] = None, {}
        shares = batches.class_shares()
        self.shares = Shares(
            shares, self._corpus.classes[: shares.shape[1]], self._corpus.numbering.clips
        )

    def place(self, batch: Batch, row: int) -> tuple[Recording, int]:
        """Return the recording and the frame of a row."""
        if self._traced[0] is not batch:
            self._traced = batch, batch.trace()
        source = self._traced[1]
        return self._corpus[source["recording"][row]], int(source["frame"][row])

    @cached_property
    def fed(self) -> Stretches:
        """How often each moment of the recordings is fed."""
        return fed_by(self._batches)


class ChunkFeed(CorpusFeed):
    """Beneath the batch, one row in its recording. Whole recordings also get their lengths."""

    def __init__(self, batches: SequenceBatches) -> None:
        super().__init__(batches)
        self.batches, self.longest = batches, int(batches.lengths.max(initial=1))

    @property
    def costs(self) -> list[str]:
        """What the length of the rows costs, in phrases."""
        account = self.coverage
        phrases = [f"{percent(account.padded_share)} padding"]
        if account.labels:
            phrases.append(
                f"{account.cut_labels:,} of {counted(account.labels, 'label')} cut in two"
            )
        if self.batches.max_length:
            phrases.append(
                f"{account.cut:,} of {counted(account.sequences, 'recording')} cut short"
            )
        return phrases

    def stretch(self, batch: Batch, row: int) -> Stretch:
        """Return the frames that a row is made of."""
        recording, first = self.place(batch, row)
        return Stretch(recording, first, first + int(batch["lengths"][row]))

    def describe(self, batch: Batch, row: int) -> str:
        """Return HTML that says where a row came from."""
        recording, first, stop, _ = self.stretch(batch, row)
        padding = np.shape(batch["mask"])[1] - (stop - first)
        padded = f"{counted(padding, 'frame')} of padding" if padding else "no padding"
        frames = frames_in_words(recording, first, stop)
        return dots([recording.name, *frames, padded, *clip_facts(recording)])

    def draw_details(self, sheet: Sheet, top: int, batch: Batch, row: int) -> None:
        """Show a row's source."""
        (recording, first, stop, _), batches = self.stretch(batch, row), self.batches
        is_whole = stop - first == len(recording.features)
        span = span_around(recording, first - (stop - first), stop + (stop - first))
        chunk = None if is_whole else (first, stop)
        view = View(recording, span, self._corpus, chunk=chunk, compact=True)
        source = sheet.add(Timeline, top + 62, 138, (0, 1 if batches.chunk else 0.6), name="source")
        source.update(view, "its recording" if is_whole else "in its recording, framed")
        if not batches.chunk:
            lengths = sheet.add(
                LengthPicture, top + 62, 138, (0.56, 1), names=("frames", "recordings")
            )
            lengths.update(batches.lengths, batches.max_length, batches.padding, "")


class ContextFeed(CorpusFeed):
    """Beneath the batch, one row in its recording and as the model gets it."""

    def __init__(self, batches: ContextBatches) -> None:
        super().__init__(batches)
        self._context = batches.context

    def stretch(self, batch: Batch, row: int) -> Stretch:
        """Return the frames from a row's first tap to its last."""
        recording, frame = self.place(batch, row)
        return Stretch(
            recording, frame - self._context.back, frame + self._context.ahead + 1, frame
        )

    def describe(self, batch: Batch, row: int) -> str:
        """Return HTML that says where a row came from."""
        recording, frame = self.place(batch, row)
        offsets, mask = np.array(self._context.offsets), np.asarray(batch["mask"])
        ignored = ignored_cells(batch, mask)[row]
        phrases = [
            recording.name,
            *readout(recording, recording.features.clock.frames_to_seconds(frame)),
        ]
        if len(padded := offsets[~mask[row] & ~ignored]):
            phrases.append(f"padding at taps {listing(padded, 8)}")
        else:
            phrases.append(f"{counted(len(offsets), 'tap')}, no padding")
        if ignored.any():
            phrases.append(f"unlabelled at taps {listing(offsets[ignored], 8)}")
        return dots(phrases)

    def draw_details(self, sheet: Sheet, top: int, batch: Batch, row: int) -> None:
        """Show a row's source and its patch."""
        context = self._context
        recording, frame = self.place(batch, row)
        span = span_about(recording, frame, max(context.back, context.ahead))
        view = View(recording, span, self._corpus, taps=(frame, context.offsets), compact=True)
        source = sheet.add(Timeline, top + 62, 138, (0, 0.72), name="source")
        source.update(view, "in its recording, with the taps marked")
        sheet.add(PatchPicture, top + 62, 138, (0.70, 1)).update(batch, self._corpus, row)


class SequenceFeed(_BatcherFeed):
    """Beneath the batch, the lengths of all examples and what the maximum length costs."""

    DETAILS = 185

    def __init__(self, batches: SequenceBatches) -> None:
        super().__init__(batches)
        self.batches, self.shares = batches, Shares(batches.class_shares(), batches.classes)
        self.longest = int(batches.lengths.max(initial=1))
        if isinstance(batches.inputs, str):
            values, ignored = (
                as_steps(batches.examples[batches.inputs]).values,
                batches.ignored_steps(),
            )
            labelled = values if ignored is None or ignored.all() else values[~ignored]
            self.scale = scale_for(labelled.reshape(len(labelled), -1)) if len(labelled) else None

    def describe(self, batch: Batch, row: int) -> str:
        """Return HTML that says where a row came from and, of a text, which words are kept."""
        source = {name: column[row] for name, column in batch.trace().items()}
        phrases, kept = [f"example {source['example']:,}"], int(batch["lengths"][row])
        if source["file"]:
            name = source["file"].replace("\\", "/").rpartition("/")[2]
            phrases.append(f"{name}, record {source['record']}")
        cut = f", cut to {kept:,}" if kept < source["length"] else ""
        text = dots([*phrases, counted(source["length"], "step") + cut])
        if not batch.about.vocabulary:
            return text
        ids = self.batches.examples["inputs"][source["example"]]
        first = len(ids) - kept if (self.batches.cut or self.batches.pad) == "front" else 0
        start, stop = max(first - _MOST_CUT, 0), first + min(kept + _MOST_CUT, _MOST_WORDS)
        words = ["…"] if start else []
        for step, number in enumerate(ids[start:stop], start):
            word = html.escape(batch.about.vocabulary[number])
            if number == batch.about.unknown:
                word = f'<span class="dv-fault">{word}</span>'
            words.append(f"<b>{word}</b>" if first <= step < first + kept else f"<s>{word}</s>")
        return f"{text}<br>{' '.join(words)}{' …' if stop < len(ids) else ''}"

    def draw_details(self, sheet: Sheet, top: int, batch: Batch, row: int) -> None:
        """Show what the maximum length cuts and pads."""
        cut, padded = percent(self.coverage.cut_share), percent(self.coverage.padded_share)
        cost = f"{cut} of examples cut short, {padded} padding in inputs"
        sheet.add(LengthPicture, top + 65, 78).update(
            self.batches.lengths,
            self.batches.max_length,
            f"{self.batches.padding}: {cost}",
            self.batches.padding,
        )


class BlockFeed(_BatcherFeed):
    """Beneath the block, the training ratings per user and per item."""

    DETAILS = 200

    def __init__(self, batches: BlockBatches) -> None:
        super().__init__(batches)
        targets, ratings = batches.target_counts(), batches.ratings
        self.shares, self._counts = TargetCounts(targets), ratings.training_counts()
        megabytes = sum(array.nbytes for array in batches.untransformed(0).values()) / 1e6
        spread = f"{targets.min():,} to {targets.max():,} targets, {targets.mean():,.1f} on average"
        self.facts += (f"{megabytes:.3g} MB a batch", spread)
        if len(cold := ratings.item_ids[self._counts[1] == 0]):
            self.facts += (f"items with no training rating: {listing(cold, 12)}",)

    def describe(self, batch: Batch, row: int) -> str:
        """Return HTML that names a row's user."""
        user = batch.about.members[0][row]
        trained = counted(self._counts[0][user], "training rating")
        targets = counted(batch["mask"][row].sum(), "target")
        return dots([f"user {batch.about.ids[0][user]}", trained, targets])

    def draw_details(self, sheet: Sheet, top: int, batch: Batch, row: int) -> None:
        """Show the counts."""
        sheet.add(CountPicture, top + 77, 80, (0, 0.5), noun="user").update(self._counts[0])
        sheet.add(CountPicture, top + 77, 80, (0.48, 0.96), noun="item").update(self._counts[1])


def feed_of(batches: Batches) -> Feed:
    """Take the account of a batcher's epoch."""
    if isinstance(batches, ContextBatches):
        return ContextFeed(batches)
    if isinstance(batches, SequenceBatches):
        return ChunkFeed(batches) if isinstance(batches.data, Corpus) else SequenceFeed(batches)
    assert isinstance(batches, BlockBatches)
    return BlockFeed(batches)
