"""The shared state of the apps on a speech corpus."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from dataviz.analysis.scores import Scores
from dataviz.batches.context import ContextBatches
from dataviz.core.context import Context, as_context
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.extraction import Extractor
from dataviz.core.grid import Span
from dataviz.core.normalizer import Normalizer
from dataviz.core.recording import Recording
from dataviz.io.corpus import CorpusReader, read_corpus
from dataviz.io.inventory import account
from dataviz.io.recordings import labels_alone
from dataviz.plot.scale import Scale, sampled, scale_of
from dataviz.plot.timeline import checked_span
from dataviz.widgets.session import Session

_AT_ONCE, _PREVIEW = 300, 24  # recordings
_OF_ALL_RECORDINGS = (
    "class_imbalance",
    "constant_dimension",
    "normalizer_mismatch",
    "similar_classes",
    "split_shift",
)
_WHOLE, _FIRST = 3100, 1000  # frames: a longer recording opens on its start


class SpeechSession(Session):
    """Adds the recording on screen, the features and a model's scores."""

    BATCHER = ContextBatches
    READER = read_corpus
    NOUN = "corpus"

    recording: int = 0
    span: Span | None = None
    selection: Span | None = None
    frame: int | None = None  # the centre that the taps are drawn about
    normalized: bool = False
    colours: str = ""
    shade: bool = False
    features: Extractor | None = None
    scores: Scores | None = None
    threshold: float = 0.5

    def __init__(self, title: str, splits: dict[str, Corpus]) -> None:
        super().__init__(title, splits)
        self.options["context"] = Context.bdnn()
        self._part_with = lru_cache(32)(_part_with)
        self.normalization = self.normalizations()[0]

    @classmethod
    def open(cls, title: str, path: Path, join: bool, options: dict[str, Any]) -> "SpeechSession":
        """Open a folder. Of a large one, show the first recordings while the rest are opened."""
        options.setdefault("errors", "skip")
        reader = CorpusReader(path, **options)
        if not reader.layout.entries:
            recordings, faults = labels_alone(reader.layout.items["labels"], reader.unit)
            problems = account(f for f in reader.layout.files.values() if f.reason)[0]
            if not recordings:
                raise faults[0]
            return cls.of_labels(title, recordings, [e.finding for e in faults] + problems)
        large, failures = len(reader.layout.entries) > _AT_ONCE, list[Finding]()
        session = cls(
            title,
            cls.read(
                reader.splits(_PREVIEW if large else None), join, options.get("like"), failures
            ),
        )
        session.failures = failures
        if large:
            session.complete = lambda: cls.read(reader.splits(), join, options.get("like"), [])
        return session

    @classmethod
    def of_labels(
        cls, title: str, recordings: list[Recording], faults: list[Finding]
    ) -> "SpeechSession":
        """Show labels that have no audio and no features."""
        notes = [assumed("no audio and no features were found, so only labels are shown"), *faults]
        session = cls(title, {"": Corpus(recordings, tier="*", notes=notes)})
        session.only = "Recordings"
        return session

    def _take_in(self, splits: dict[str, Corpus]) -> None:
        name = self.current.name
        super()._take_in(splits)
        self.recording = self.base.index(name) if name in self.base else 0

    def _checked(self, settings: dict[str, Any]) -> dict[str, Any]:
        settings = super()._checked(settings)
        corpus = self.splits[settings.get("split", self.split)]
        if corpus is not self.base:
            settings = {"recording": 0, "span": None, "index": 0, "scores": None} | settings
        if "recording" in settings:
            settings["recording"] = corpus.index(settings["recording"])
            if settings["recording"] != self.recording or corpus is not self.base:
                settings = {"span": None, "selection": None, "frame": None} | settings
        if settings.get("span") is not None:
            settings["span"] = checked_span(settings["span"])
        if "context" in settings:
            settings["context"] = as_context(settings["context"])
        if settings.get("scores") is not None:
            if self.complete:  # scores name recordings that may not be open yet
                self._take_in(self.complete())
            settings["scores"] = Scores(
                self.data_of(settings.get("split", self.split)), settings["scores"]
            )
        if settings.get("features") is not None:
            corpus[[self.recording]].with_features(settings["features"])  # refuses what cannot be
            settings |= {"scores": None, "frame": None}  # they belong to the old frames
            if self.normalization in ("stored", "given"):
                settings["normalization"] = "recomputed"
        return settings

    @property
    def extractor(self) -> Any:
        """What computes the features on screen from the audio, if anything does."""
        return self.features or self.base.extractor

    @property
    def base(self) -> Corpus:
        """The split on screen, with the features that it came with."""
        return self.splits[self.split]

    def data_of(self, split: str) -> Corpus:
        """Return a split with the chosen features."""
        corpus, features = self.splits[split], self.features
        if features is None:
            return corpus
        return self.memo(
            ("data", split), (corpus, features), lambda: corpus.with_features(features)
        )

    def recording_with(self, features: Extractor | None) -> Recording:
        """Return the recording on screen under a choice of features."""
        return (
            self.base[self.recording]
            if features is None
            else self._part_with(self.base, (self.recording,), features)[0]
        )

    def scale_with(self, features: Extractor | None) -> Scale:
        """Return the colour scale under a choice of features, the same for the whole split."""
        return scale_of(
            self.base
            if features is None
            else self._part_with(self.base, sampled(self.base), features)
        )

    @property
    def current(self) -> Recording:
        """The recording on screen."""
        return self.recording_with(self.features)

    @property
    def scale(self) -> Scale:
        """The colour scale of the raw features."""
        return self.scale_with(self.features)

    @property
    def shown(self) -> Span:
        """The span on screen, kept within the recording."""
        clock, end = self.current.features.clock, self.current.end
        if self.span is None:
            whole = len(self.current.features) <= _WHOLE
            return 0.0, (end or 1.0) if whole else _FIRST * clock.hop / clock.rate
        length = min(max(self.span[1] - self.span[0], self.shortest), end or 1.0)
        if self.span[0] >= 0 and self.span[1] <= end and length == self.span[1] - self.span[0]:
            return self.span
        start = max(min(self.span[0], end - length), 0.0)
        return start, start + length

    @property
    def shortest(self) -> float:
        """The length of the shortest span."""
        clock = self.current.features.clock
        return 2 * clock.hop / clock.rate

    def go_to(self, recording: int | str, start: float, end: float, **settings: Any) -> None:
        """Show a stretch of a recording, selected and with room around it."""
        clock = self.base[recording].features.clock
        room = max(end - start, 100 * clock.hop / clock.rate)
        self.change(
            recording=recording, span=(start - room, end + room), selection=(start, end), **settings
        )

    def show(self, finding: Finding) -> None:
        """Open the place of a finding."""
        name = finding.recording or finding.example
        if finding.kind in _OF_ALL_RECORDINGS:
            super().show(finding)
        elif name not in self.base:
            raise DataError(
                "There is nothing to show for this one: it concerns files that are not open."
            )
        elif finding.frame is None:
            self.change(recording=name, span=None, tab="Recordings")
        else:
            times = self.data[name].features.clock.frames_to_seconds(
                [finding.frame - 0.5, finding.frame + 0.5]
            )
            self.go_to(name, *times.tolist(), tab="Recordings")

    @property
    def stored(self) -> Normalizer | None:
        """The normalizer that came with the training files, while the features are theirs."""
        return self.splits[self.training].stored if self.features is None else None

    def facts(self) -> list[str]:
        """Return the phrases of the header."""
        count, length, _, *shares = super().facts()
        return (
            [count, length] if self.only else [count, length, self.current.features.kind, *shares]
        )

    def notes(self) -> list[Any]:
        """Return what was assumed or went wrong in reading."""
        reading = self.base.recipe.reading if self.base.recipe else {"features": ""}
        unasked = self.features is None and reading["features"] is None
        is_log_mel = unasked and self.current.features.name == "log-mel bands"
        default = [assumed("features are log-mel, computed from the audio")] if is_log_mel else []
        return [*super().notes(), *default]


def _part_with(corpus: Corpus, places: tuple[int, ...], features: Extractor) -> Corpus:
    """Return a few recordings with other features, without waiting for all the others."""
    return corpus[list(places)].with_features(features)
