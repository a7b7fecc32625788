"""What the tabs of an app share: the splits, the normalizer and the batcher under its settings."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, ClassVar

from dataviz.analysis.checks import check
from dataviz.analysis.checks.values import worst_fitted
from dataviz.analysis.findings import Findings
from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed, one_of
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.ratings import Ratings
from dataviz.core.recipe import defaults
from dataviz.io.splits import hold_out, kind_of_split
from dataviz.plot.feeds import Feed, feed_of
from dataviz.stats.groups import GROUPINGS
from dataviz.stats.summary import Summary, summarize
from dataviz.widgets.results import Job, Jobs
from dataviz.widgets.settings import Settings
from dataviz.widgets.state import Batching, Reading, View

_SET_BY_THE_APP = ("normalizer", "like", "split")


@dataclass(frozen=True, eq=False)
class Opened[D: Corpus | Examples | Ratings]:
    """Data as it was opened, with the training split first."""

    title: str
    splits: dict[str, D]
    home: str = ""  # the split that the user gave, if that is not the training one
    given: Batches | None = None  # the user's own batcher of it
    options: Mapping[str, object] = field(default_factory=dict)  # of the reader
    failures: list[Finding] = field(default_factory=list)
    rest: Callable[[], Opened[D]] | None = None  # opens it all, if these are the first files
    by_folders: Callable[[], Opened[D]] | None = None  # opens it anew with each folder as a class


class Session[D: Corpus | Examples | Ratings](Settings):
    """Each kind of data adds its own settings."""

    BATCHER: type[Batches]  # ours, that the options are for
    NOUN: ClassVar[str]  # the data's name in generated code
    only_labels = has_recordings = False

    def __init__(self, opened: Opened[D], reading: Reading, view: View) -> None:
        self._first: Opened[D] = opened
        self.reading, self.batching, self.view = reading, Batching(), view
        self.opening: Job[Opened[D]] | None = None  # of the files after the first
        self.saved: tuple[Job[Summary], Normalizer] | None = None  # and what it was fitted on
        self.tabs: list[str] = []
        self.is_shown = False
        given = self.given = opened.given
        self.is_one_epoch = given is not None and given.is_one_epoch
        options = self._default_options()
        if given is not None:
            options = {name: getattr(given, name) for name in options if given.can_be_remade}
            self.batching.epoch = given.position[0]
            for name, value in _choosing(getattr(given, "normalizer", None)).items():
                setattr(self.batching, name, value)
        offered = (view, reading, self.batching) if options else (view,)
        groups = {name: group for group in offered for name in group.trait_names()}
        super().__init__({"epoch": self.batching, **groups}, options)

    def _default_options(self) -> dict[str, Any]:
        """Return the batcher's options that are settings of the app."""
        return {k: value for k, value in defaults(self.BATCHER).items() if k not in _SET_BY_THE_APP}

    def _apply(self, settings: dict[str, Any]) -> None:
        for name in settings:
            if name in self._first.options and not self.offers(name):
                raise DataError(f"{name} is for reading the files. Open them again with {name}=.")
        if "normalizer" in settings:
            others = {name: value for name, value in settings.items() if name != "normalizer"}
            settings = _choosing(settings["normalizer"]) | others
        options = self.options
        self._set(**settings)
        if rest := self.opened.rest:
            share = self.reading.valid, self.reading.valid and self.options["seed"]
            self.opening = Job("Opening the files", share, partial(_open, rest, *share), patience=0)
        names = list(self.splits)  # shaping the data checks the settings for that
        if settings.get("split") not in (None, *names):
            kind = kind_of_split(str(settings["split"]))
            alike = [name for name in names if kind_of_split(name or "train") == kind]
            self._set(split=alike[0] if alike else one_of("split", settings["split"], names))
        if self.tabs:
            one_of("tab", self.view.tab, self.tabs)
        if "normalization" in settings:
            one_of("normalization", settings["normalization"], self.normalizations())
        is_other_batcher = self.options is not options or "rows" in settings
        if is_other_batcher or (self.is_shown and "normalization" in settings):
            # One that does not fit the data may be opened, to see in the findings how it differs.
            is_known = self.is_shown and self.normalization != "recomputed"
            normalizer = self.normalizer if is_known else Normalizer(0, 1)
            tried = self.batcher_type(self._sample(), **self.arguments(self.home, normalizer))
            self._set(**{name: getattr(tried, name) for name in options})

    def _sample(self) -> D:
        """Return a little of the data, for a batcher to check its options on."""
        return self.splits[self.home]

    # The data

    @cached_property
    def opened(self) -> Opened[D]:
        """All of the data or, until that is open, its first files."""
        return self.results.value(self.opening) or self._first

    @cached_property
    def splits(self) -> dict[str, D]:
        """The splits, with any part held out, and with the features that they came with."""
        return self._held_out(self.opened.splits)

    def _held_out(self, splits: dict[str, D]) -> dict[str, D]:
        if not self.reading.valid:
            return splits
        arguments = splits, self.reading.valid, self.options["seed"], bool(self.opened.rest)
        return self.memo("held", arguments, lambda: hold_out(*arguments))

    @cached_property
    def training(self) -> str:
        """The split that statistics are fitted on."""
        return next(iter(self.splits))

    @cached_property
    def home(self) -> str:
        """The split that the user gave. It is judged with its batcher, and the others as data."""
        return self._first.home or self.training

    @cached_property
    def split(self) -> str:
        """The name of the split on screen."""
        chosen = self.view.split
        return chosen if chosen is not None and chosen in self.splits else self.home

    @cached_property
    def base(self) -> D:
        """The split on screen, with the features that it came with."""
        return self.splits[self.split]

    def other_splits(self) -> list[str]:
        """Return the splits that hold other data than the one on screen."""
        return [name for name, data in self.splits.items() if data is not self.base]

    def source(self, split: str) -> Callable[[], D]:
        """Return what gives a split with the chosen features. It stays the same while they do."""
        data: Any = self.splits[split]
        features = self.reading.features
        make = (lambda: data) if features is None else partial(data.with_features, features)
        return self.memo(("source", split), (data, features), lambda: cache(make))

    def facts(self) -> list[str]:
        """Return the phrases of the header."""
        size, *rest = self.memo("facts", self.base, self.base.facts)
        return [f"the first {size}" if self.opened.rest else size, *rest]

    def notes(self) -> list[Finding]:
        """Return what was assumed or went wrong in reading."""
        errors = [x.error for x in self.results.having("failed") if x.job == self.opening]
        notes = [error.finding for error in errors if isinstance(error, DataError)]
        if self.reading.valid and self.opened.rest:
            notes.append(assumed("nothing is held out until all files are open"))
        return [*notes, *self.opened.failures, *self.base.notes]

    # The normalizer and the batcher

    def _normalizers(self) -> dict[str, Normalizer | None]:
        """Return the normalizers that need no fitting."""
        job, saved = self.saved or (None, None)
        fits = job == self.summarizing(self.training)
        return {"given": self.batching.normalizer, "saved": saved if fits else None}

    def normalizations(self) -> list[str]:
        """Return the choices of normalizer."""
        ready = [name for name, found in self._normalizers().items() if found is not None]
        return [*ready, "recomputed", "none"]

    @cached_property
    def normalization(self) -> str:
        """The choice in effect. One that no longer fits the data gives way to a recomputed one."""
        choices = self.normalizations()
        chosen = self.batching.normalization or choices[0]
        return chosen if chosen in choices else "recomputed"

    @cached_property
    def normalizer(self) -> Normalizer | None:
        """The chosen normalizer; None also while it is being fitted."""
        if self.normalization == "recomputed":
            return self.results.value(self.fitting())
        return self._normalizers().get(self.normalization)

    @cached_property
    def normalizes(self) -> bool:
        """Whether the batcher takes a normalizer for this data."""
        return bool(self.options)

    @property
    def grouping(self) -> str | None:
        """The word "recording" or "speaker", if each of these gets a normalizer of its own."""
        return self.normalization if self.normalization in GROUPINGS else None

    @property
    def batcher_type(self) -> type[Batches]:
        """The class that batchers are made of: the user's, if theirs is of the kind on screen."""
        return type(self.given) if isinstance(self.given, self.BATCHER) else self.BATCHER

    def arguments(self, split: str, normalizer: object) -> dict[str, Any]:
        """Return the arguments of a split's batcher, after the data."""
        arguments = self.options | ({"normalizer": normalizer} if self.normalizes else {})
        return arguments if split in (self.home, self.training) else arguments | {"augment": None}

    def is_as_given(self, split: str) -> bool:
        """Whether a split's batcher is the user's own object, since nothing about it has changed."""
        if self.given is None or not self.options:
            return self.given is not None
        refitted = self.normalizes and self.normalization == "recomputed"
        if refitted or self.reading.features or self.splits[split] is not self.given.data:
            return False
        if not isinstance(self.given, self.BATCHER):
            return False
        arguments = self.arguments(split, self.grouping or self.normalizer)
        return all(getattr(self.given, name) == value for name, value in arguments.items())

    @cached_property
    def batches(self) -> Batches | None:
        """The batcher as it is set, from the epoch on screen on, once it is prepared."""
        whole, epoch = self.results.value(self.preparing()), self.batching.epoch
        if whole is None or (whole.position[0], whole.is_one_epoch) == (epoch, self.is_one_epoch):
            return whole
        move = whole.epoch if self.is_one_epoch else whole.from_epoch
        return self.memo("batches", (whole, epoch), lambda: move(epoch))

    @cached_property
    def feed(self) -> Feed | None:
        """What the Batches tab shows, once the epoch is counted."""
        return self.results.value(self.counting())

    # What else is on screen

    @cached_property
    def index(self) -> int:
        """The batch on screen."""
        feed = self.feed
        return self.view.index if feed is None else feed.nearest(self.view.index)

    @cached_property
    def summary(self) -> Summary | None:
        """That of the split on screen, once it is made."""
        return self.results.value(self.summarizing(self.split))

    @property
    def findings(self) -> Findings | None:
        """What `check` finds, once it has run."""
        return self.results.value(self.checking())

    @cached_property
    def field(self) -> str | None:
        """The field on screen: the chosen one, or the one that is fed, or the first."""
        if not (summary := self.summary):
            return self.view.field
        wanted = (self.view.field, self.options.get("inputs"), *summary)
        return next(name for name in wanted if isinstance(name, str) and name in summary)

    @cached_property
    def field_normalizer(self) -> Normalizer | None:
        """The chosen normalizer's part for the field on screen, if it has one."""
        if not self.normalizer or not self.summary:
            return None
        try:
            part = self.normalizer.of(str(self.field))
            part.require(self.summary[str(self.field)].dims)
        except DataError:
            return None
        return part

    @cached_property
    def worst_dims(self) -> list[int]:
        """The dimensions that the normalizer fits worst, unless it fits them all."""
        if not self.summary or not self.field_normalizer:
            return []
        return worst_fitted(self.summary[str(self.field)], self.field_normalizer)

    @cached_property
    def dim(self) -> int:
        """The dimension on screen: the chosen one, or the one that the normalizer fits worst."""
        chosen = next(iter(self.worst_dims), 0) if self.view.dim is None else self.view.dim
        return min(chosen, self.summary[str(self.field)].dims - 1) if self.summary else chosen

    def show(self, finding: Finding) -> None:
        """Open the place of a finding."""
        tab = "Batches" if finding.field is None else "Normalization"
        self.change(
            tab=tab if tab in self.tabs else self.tabs[0],
            split=finding.split or self.split,
            overlay="splits" if finding.kind == "split_shift" else "classes",
            field=finding.field,
            dim=finding.dimension,
        )

    # The jobs. Each is None as long as there is nothing to make it from.

    def summarizing(self, split: str) -> Job[Summary]:
        """Return the job that summarizes a split."""
        source = self.source(split)
        return Job(f"Summarizing {split}".strip(), (source,), lambda: summarize(source()))

    def summarizing_fed(self, split: str) -> Job[Summary] | None:
        """Return the job that summarizes a split under the normalizers of its `grouping`."""
        source, grouping = self.source(split), self.grouping
        if grouping is None:
            return None
        name = f"Normalizing by {grouping}"
        return Job(name, (source,), lambda: summarize(source(), normalizer=grouping))

    def fitting(self) -> Job[Normalizer] | None:
        """Return the job that makes a normalizer of the training split's summary."""
        job = self.summarizing(self.training)
        summary = self.results.value(job)
        return None if summary is None else Job("Fitting", (job,), summary.normalizer)

    def preparing(self) -> Job[Batches] | None:
        """Return the job that makes the batcher. It has raw values until the normalizer is fitted."""
        return self._batcher(self.split, self.grouping or self.normalizer)

    def _batcher(self, split: str, normalizer: Normalizer | str | None) -> Job[Batches]:
        source, given, kind = self.source(split), self.given, self.batcher_type
        if given is not None and self.is_as_given(split):
            return Job("Preparing the batches", (given,), lambda: given)
        arguments = self.arguments(split, normalizer)
        shard = (0, 1) if given is None else given.position[1:]

        def work() -> Batches:
            return kind(source(), **arguments).shard(*shard)

        return Job("Preparing the batches", (source, kind, arguments), work, patience=1)

    def counting(self) -> Job[Feed] | None:
        """Return the job that takes the account of an epoch."""
        batches = self.batches
        if batches is None:
            return None
        return Job("Counting the epoch", (batches,), partial(feed_of, batches), patience=1)

    def checking(self) -> Job[Findings] | None:
        """Return the job that checks every split, and the normalizer and the batcher in use."""
        if self.opened.rest:
            return None
        sources = {name: self.source(name) for name in self.splits}
        home, batcher = self.home, self._batcher(self.home, self.grouping)
        normalizer = self._normalizers().get(self.normalization)  # a recomputed one fits

        def work() -> Findings:
            splits: dict[str, object] = {name: source() for name, source in sources.items()}
            with suppress(DataError):  # the findings will say why there can be no batches
                splits[home] = batcher.work()
            return check(splits, normalizer=normalizer)

        return Job("Checking", (sources, normalizer, self._judged(batcher)), work)

    def _judged(self, batcher: Job[Batches]) -> object:
        """Return what the findings depend on, of the batcher."""
        return batcher

    def jobs(self) -> Jobs:
        """Return every job that is about the present settings."""
        jobs: list[Job[Any] | None] = [
            self.opening,
            self.fitting(),
            self.preparing(),
            self.counting(),
            self.checking(),
        ]
        for split in self.splits:
            jobs += [self.summarizing(split), self.summarizing_fed(split)]
        return jobs

    def for_normalizer(self) -> Jobs:
        """Return what it takes to have the normalizer."""
        is_fitted = self.normalization == "recomputed"
        return [self.summarizing(self.training), self.fitting()] if is_fitted else []

    def for_batches(self) -> Jobs:
        """Return what it takes to have the batcher."""
        if self.only_labels:
            raise DataError("There are no batches, since no audio and no features were found.")
        return [*(self.for_normalizer() if self.normalizes else []), self.preparing()]


def _choosing(normalizer: object) -> dict[str, object]:
    """Return the settings that put a batcher's ``normalizer=`` to use."""
    if isinstance(normalizer, str) and normalizer in GROUPINGS:
        return {"normalization": normalizer}
    return {"normalization": "none" if normalizer is None else "given", "normalizer": normalizer}


def _open(rest: Callable[[], Opened], valid: float | str | None, seed: Any) -> Opened:
    """Open all files. A part that was asked for meanwhile and cannot be held out fails this."""
    opened = rest()
    if valid:
        hold_out(opened.splits, valid, seed)
    return opened
