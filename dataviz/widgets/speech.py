"""The session on a speech corpus."""

from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from dataviz.analysis.scores import GivenScores, Scores
from dataviz.analysis.sweep import Sweep, sweep_context, sweep_grid
from dataviz.batches.context import ContextBatches
from dataviz.batches.protocol import Batches
from dataviz.batches.sequence import SequenceBatches
from dataviz.core.context import Context
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed, one_of
from dataviz.core.extraction import Extractor
from dataviz.core.grid import Span
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import with_recipe
from dataviz.core.recording import Recording
from dataviz.io.splits import numbered_alike
from dataviz.plot import pooling
from dataviz.plot.scale import Scale, sampled, scale_of
from dataviz.stats import inventory
from dataviz.stats.groups import GROUPINGS, GroupNormalizers
from dataviz.widgets.results import Job, Jobs
from dataviz.widgets.session import Opened, Session
from dataviz.widgets.state import ROWS, SpeechReading, SpeechView

_WHOLE, _FIRST = 3100, 1000  # frames: a longer recording opens on its start
_CHUNK = 200  # frames, until the user chooses
_FOR_EXAMPLES = ("inputs", "target_length", "normalize_targets")
_FOR_ALL_ROWS = ("shuffle", "seed", "one_hot", "multi_hot", "augment", "transform", "prefetch")


class SpeechSession(Session[Corpus]):
    """Adds the tier, the features, the recording on screen, a model's scores and a sweep."""

    NOUN = "corpus"
    has_recordings = True
    reading: SpeechReading
    view: SpeechView

    def __init__(self, opened: Opened[Corpus]) -> None:
        # The options of the other kinds of row, as they were left.
        self._options_of: dict[str, dict[str, Any]] = {}
        super().__init__(opened, SpeechReading(rows=_first_rows(opened)), SpeechView())
        self._part_with = lru_cache(32)(_part_with)
        self.only_labels = not any(len(recording.features) for recording in self.base)
        self._given_for = self._kind_of_features()

    @property
    def BATCHER(self) -> type[Batches]:  # type: ignore[override]
        """The batcher that makes the chosen kind of row."""
        return ContextBatches if self.reading.rows == "context" else SequenceBatches

    @property
    def has_places(self) -> bool:
        """Whether there are rows, with places in the recordings."""
        return not self.only_labels

    def _default_options(self) -> dict[str, Any]:
        options = {k: x for k, x in super()._default_options().items() if k not in _FOR_EXAMPLES}
        own: dict[str, Any] = {"context": {"context": Context.bdnn()}, "chunks": {"chunk": _CHUNK}}
        return options | own.get(self.reading.rows, {})

    @property
    def may_label_by_folders(self) -> bool:
        """Whether the recordings have no labels and lie in several folders."""
        return self._first.by_folders is not None

    def kinds_of_row(self) -> list[str]:
        """Return the choices of ``rows``. The user's subclass of one batcher never gives way to another."""
        if self.given is None or type(self.given) in (ContextBatches, SequenceBatches):
            return list(ROWS)
        return ["context"] if isinstance(self.given, ContextBatches) else ["chunks", "recordings"]

    def _choose_rows(self, settings: dict[str, Any]) -> None:
        """Take up the options of the kind of row that some settings name, or are for."""
        before = rows = self.reading.rows
        if "context" in settings:
            rows = "context"
        elif settings.get("chunk") is not None or settings.get("stride") is not None:
            rows = "chunks"
        elif "chunk" in settings:
            rows = "recordings"
        if settings.get("rows", rows) != rows and settings.keys() & {"context", "chunk"}:
            raise DataError(f"rows={settings['rows']!r} does not go with this context= or chunk=.")
        rows = one_of("rows", settings.get("rows", rows), self.kinds_of_row())
        if rows != before:
            shared = {name: self.options[name] for name in _FOR_ALL_ROWS}
            self._options_of = self._options_of | {before: self.options}
            self._set(rows=rows, index=0, row=0, frame=None)
            self.options = (self._options_of.get(rows) or self._default_options()) | shared
            settings["rows"] = rows

    def change(self, **settings: Any) -> None:
        """Change some settings, after waiting for any files that they name."""
        with self.lock:
            wanted = settings.get("recording", 0)
            if "scores" in settings or not (wanted in self.base or wanted in range(len(self.base))):
                self.finish(lambda: [self.opening])
            super().change(**settings)

    def _apply(self, settings: dict[str, Any]) -> None:
        rest = dict(settings)
        if self._first.by_folders and str(rest.get("labels")) == "folders":
            del rest["labels"]
            self._first, self.opening = self._first.by_folders(), None
            self._set(recording=None, scores=None)
            rest.setdefault("rows", "recordings")
        shown, swept = (self.split, self.recording_name), self.comparing()
        recording, scores = rest.pop("recording", None), rest.pop("scores", None)
        if self.options:
            self._choose_rows(rest)
        is_grouping = isinstance(rest.get("normalizer"), str) and rest["normalizer"] in GROUPINGS
        if "normalizer" in rest and not is_grouping:  # it is for the features that come with it
            self._set(**{name: rest[name] for name in rest.keys() & {"features"}})
            self._given_for = self._kind_of_features()
        super()._apply(rest)
        if recording is not None:
            self._set(recording=self.base[recording].name)
        self.recording_with(None)  # refuses one of a manifest that cannot be opened
        if (self.split, self.recording_name) != shown:
            stale = {"span", "selection", "lane", "frame"} - settings.keys()
            self._set(**dict.fromkeys(filter(self.offers, stale)))
        if "features" in settings:
            self.recording_with(self.features)  # refuses what cannot be computed
            self._set(frame=settings.get("frame"))
        if scores is not None:
            others = [self.source(name)() for name in self.other_splits()]
            scores = GivenScores(scores, self.source(self.split)(), others)
        if "scores" in settings:
            self._set(scores=scores)
        if "comparison" not in settings and self.comparing() != swept:
            self._set(comparison=None)

    def _sample(self) -> Corpus:
        return self._part_with(self.base, (self.recording,), self.features)

    def _kind_of_features(self) -> tuple[object, ...]:
        features = self._part_with(self.splits[self.training], (0,), self.features)[0].features
        return features.name, features.dims, features.grid

    @cached_property
    def splits(self) -> dict[str, Corpus]:
        """The splits with the chosen tier, and with any part held out."""
        opened, tier = self.opened.splits, self.reading.tier or ""

        def with_tier() -> dict[str, Corpus]:
            return numbered_alike({k: with_recipe(x).with_tier(tier) for k, x in opened.items()})

        return self._held_out(self.memo("tier", (opened, tier), with_tier) if tier else opened)

    @cached_property
    def tier(self) -> str | None:
        """The tier that targets come from."""
        return self.base.numbering.tier

    @cached_property
    def features(self) -> Extractor | None:
        """What computes other features than those that the corpus came with."""
        return self.reading.features

    @cached_property
    def extractor(self) -> Extractor | None:
        """What computes the features on screen from the audio, if anything does."""
        return self.features or self.base.extractor

    @cached_property
    def context(self) -> Context:
        """The offsets of the batcher's taps or, where it has none, of the probe's."""
        if self.reading.rows != "context":
            return Context.bdnn()
        return self.options["context"] if self.options else vars(self.given)["context"]

    def _normalizers(self) -> dict[str, Normalizer | None]:
        train = self.splits[self.training]
        is_as_wide = train.stored and np.size(train.stored.mean) in (1, train.dims)
        fits = is_as_wide and self.features is None
        found = super()._normalizers() | {"stored": train.stored if fits else None}
        if found["given"] and self._given_for != self._kind_of_features():
            found["given"] = None
        return found

    def normalizations(self) -> list[str]:
        """Return the choices of normalizer."""
        *fixed, none = super().normalizations()
        complete = (split.count_with("speaker") == len(split) for split in self.splits.values())
        has_speakers = self.memo("speakers", self.splits, lambda: all(complete))
        return [*fixed, "recording", *(["speaker"] if has_speakers else []), none]

    def facts(self) -> list[str]:
        """Return the phrases of the header."""
        facts = super().facts()
        if self.only_labels:
            return facts[:2]
        first, shown = self.base[0].features.kind, self.current.features.kind
        return [shown if fact == first else fact for fact in facts]

    def notes(self) -> list[Finding]:
        """Return what was assumed or went wrong in reading."""
        notes, unasked = super().notes(), self.opened.options.get("features", "") is None
        if self.features is None and unasked and self.base.extractor is not None:
            notes.append(assumed("features are log-mel, computed from the audio"))
        if self.features is None and self.base.stored and "stored" not in self.normalizations():
            notes.append(assumed("the stored normalizer has other dimensions, and is not used"))
        return notes

    # The recording on screen

    @cached_property
    def recording_name(self) -> str:
        """The chosen recording if this split has it, or else the first."""
        chosen = self.view.recording
        return chosen if chosen is not None and chosen in self.base else self.base.names[0]

    @cached_property
    def recording(self) -> int:
        """The number of the recording on screen."""
        return self.base.index(self.recording_name)

    def recording_with(self, features: Extractor | None) -> Recording:
        """Return the recording on screen under a choice of features."""
        if features is None:
            return self.base[self.recording]
        return self._part_with(self.base, (self.recording,), features)[0]

    def scale_with(self, features: Extractor | None) -> Scale:
        """Return the colour scale under a choice of features, the same for the whole split."""
        if features is None:
            return scale_of(self.base)
        return scale_of(self._part_with(self.base, sampled(self.base), features))

    @cached_property
    def current(self) -> Recording:
        """The recording on screen."""
        return self.recording_with(self.features)

    @cached_property
    def span(self) -> Span:
        """The span on screen, kept within the recording."""
        chosen, end = self.view.span, self.current.end or 1.0
        if chosen is None:
            return 0.0, end if len(self.current.features) <= _WHOLE else _FIRST * self.hop
        length = min(max(chosen[1] - chosen[0], 2 * self.hop), end)
        if chosen[0] >= 0 and chosen[1] <= end and length == chosen[1] - chosen[0]:
            return chosen
        start = max(min(chosen[0], end - length), 0.0)
        return start, start + length

    @cached_property
    def hop(self) -> float:
        """The time from one frame to the next."""
        clock = self.current.features.clock
        return clock.hop / clock.rate

    @cached_property
    def scores(self) -> Scores | None:
        """Those of the split on screen, if it has any and its frames are still theirs."""
        given, source = self.view.scores, self.source(self.split)
        if given is None:
            return None
        return self.memo("scores", (given, source), lambda: given.of(source()))

    @cached_property
    def threshold(self) -> float:
        """The score from which a frame counts as detected: by default 0.5, or 0 for logits."""
        if self.view.threshold is not None:
            return self.view.threshold
        return 0.0 if self.view.scores and self.view.scores.range[0] < 0 else 0.5

    def go_to(self, name: str, first: int, stop: int, **settings: Any) -> None:
        """Show some frames of a recording, selected and with room around them."""
        clock = self.source(settings.get("split", self.split))()[name].features.clock
        start, end = clock.frames_to_seconds([first - 0.5, stop - 0.5]).tolist()
        room = max(end - start, 100 * clock.hop / clock.rate)
        span, selection = (start - room, end + room), (max(start, 0.0), end)
        self.change(recording=name, span=span, selection=selection, tab="Recordings", **settings)

    def show(self, finding: Finding) -> None:
        """Open the place of a finding."""
        name, split = finding.recording or finding.example, finding.split or self.split
        if not name:
            super().show(finding)
        elif name not in self.splits[split]:
            raise DataError("There is nothing to show: this concerns files that are not open.")
        elif finding.frame is None:
            self.change(split=split, recording=name, span=None, tab="Recordings")
        else:
            self.go_to(name, finding.frame, finding.frame + 1, split=split)

    # The jobs

    def _judged(self, batcher: Job[Batches]) -> object:
        if self.reading.rows != "context":
            return batcher  # what it cuts and pads is judged
        has_own_steps = self.options.get("augment") or self.options.get("transform")
        if has_own_steps or self.batcher_type is not self.BATCHER:
            return batcher
        return self.options.get("multi_hot")

    def comparing(self) -> Job[Sweep] | None:
        """Return the job of the sweep that was asked for."""
        if self.view.comparison is None:
            return None
        contexts, snr = self.view.comparison
        source, context = self.source(self.split), self.context
        if contexts is not None:
            work = partial(sweep_context, contexts=contexts, snr=snr)
            return Job("Comparing", (source, contexts, snr), lambda: work(source()))
        # A sweep of the grids holds whichever of them is adopted.
        features: Any = partial(self.extractor or sweep_grid)
        kind = features.func, features.args, features.keywords | {"grid": None}
        work = partial(sweep_grid, context=context, snr=snr)
        return Job("Comparing", (self.base, kind, context, snr), lambda: work(source()))

    def fitting_group(self) -> Job[Normalizer] | None:
        """Return the job that fits the normalizer of the recording on screen, under a `grouping`."""
        if self.grouping is None:
            return None
        source, by, shown = self.source(self.split), self.grouping, self.base[self.recording]

        def work() -> Normalizer:
            corpus = source()
            return GroupNormalizers(corpus, by).of(corpus.index(shown.name))

        return Job("Fitting", (source, by, shown.speaker if by == "speaker" else shown.name), work)

    def listing(self) -> Job[tuple[Any, inventory.Formats]]:
        """Return the job that makes the table of recordings."""
        source = self.source(self.split)
        return Job("Listing", (source,), lambda: inventory.table(source()))

    def measuring(self) -> Job[Any]:
        """Return the job that measures the level of each recording."""
        source = self.source(self.split)
        return Job("Measuring levels", (source,), lambda: inventory.levels(source()))

    def reading_through(self) -> Job[Any] | None:
        """Return the job after which any view of a long recording is exact and quick."""
        recording = self.current
        signals = [recording.features] + ([] if recording.audio is None else [recording.audio])
        long = (signal.data for signal in signals if pooling.needs_pass(signal.data))
        arrays = self.memo("long", recording, lambda: list(long))
        work = partial(pooling.prepare, *arrays)
        return Job("Reading the whole recording", (recording,), work, 0) if arrays else None

    def jobs(self) -> Jobs:
        """Return every job that is about the present settings."""
        of_viewer = [self.listing(), self.measuring(), self.reading_through(), self.fitting_group()]
        return [*super().jobs(), self.comparing(), *of_viewer]


def _first_rows(opened: Opened[Corpus]) -> str:
    """Return the kind of row of the user's batcher, or else the one that suits the labels."""
    if isinstance(opened.given, SequenceBatches):
        return "chunks" if opened.given.chunk else "recordings"
    train = next(iter(opened.splits.values()))
    is_for_clips = train.numbering.clips or train.count_with("text")
    return "recordings" if is_for_clips and opened.given is None else "context"


def _part_with(corpus: Corpus, places: tuple[int, ...], features: Extractor | None) -> Corpus:
    """Return a few recordings with other features, without waiting for all the others."""
    part = corpus[list(places)]
    return part if features is None else part.with_features(features)
