"""The one state that the tabs of an app share."""

import inspect
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from dataviz.analysis.checks import check
from dataviz.analysis.findings import Findings
from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, one_of, whole
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import listing
from dataviz.io.kinds import splits_of
from dataviz.io.single import read_normalizer
from dataviz.io.splits import Splits
from dataviz.stats.summary import Summary, summarize
from dataviz.widgets.jobs import Jobs


class Session:
    """Data and settings, and what follows from them. Each kind of data adds its own.

    Every annotated class attribute is a setting: `change` sets it and redraws what is on screen.
    """

    BATCHER: ClassVar[type[Batches]]
    READER: ClassVar[Callable[..., Any]]
    NOUN: ClassVar[str]  # the data's name in generated code

    split: str = ""
    normalization: str = "recomputed"
    epoch: int = 0
    index: int = 0
    row: int = 0
    augmented: bool = True  # whether the batch on screen is shown with its augmentation
    field: str | None = None
    dim: int = 0
    log_density: bool = False
    overlay: str = "classes"
    tab: str = ""
    screen: tuple[int, float, bool] = (900, 1.0, False)  # width, density, dark

    def __init__(self, title: str, splits: dict[str, Any]) -> None:
        self.title, self.splits = title, _with_training(splits)
        first = next(iter(splits.values()))
        self.split = next(name for name, data in self.splits.items() if data is first)
        self.lock = threading.RLock()  # callbacks, cells and jobs each run on their own thread
        self.listeners: list[Callable[[], None]] = []
        self.progress_listeners: list[Callable[[], None]] = []
        self.jobs = Jobs(self._show_progress, self.change)
        self.given: Normalizer | None = None
        self.saved: tuple[Any, Path] | None = None  # some data, and where its normalizer went
        self.shard = (0, 1)
        self.complete: Callable[[], dict[str, Any]] | None = None  # opens what is not open yet
        self.failures: list[Finding] = []
        self.tabs: list[str] = []
        self.only = ""  # the one tab that this data can fill, if so
        parameters = list(inspect.signature(self.BATCHER).parameters.values())[1:]
        self.options = {
            p.name: p.default for p in parameters if p.name not in ("normalizer", "like")
        }
        self._memo: dict[Hashable, tuple[Any, Any]] = {}

    def settings(self) -> list[str]:
        """Return the names that `change` takes."""
        own = [name for kind in type(self).__mro__ for name in inspect.get_annotations(kind)]
        return [name for name in (*self.options, *own, "normalizer") if name.islower()]

    def get(self, name: str) -> Any:
        """Return a setting, of the app or of its batcher."""
        return self.options[name] if name in self.options else getattr(self, name)

    def change(self, **settings: Any) -> None:
        """Change some settings and redraw. With none, only redraw."""
        with self.lock:
            for name, value in self._checked(settings).items():
                if name in self.options:
                    self.options[name] = value
                else:
                    setattr(self, name, value)
            for listener in list(self.listeners):
                listener()
            self._show_progress()

    def _checked(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Refuse bad settings, and add those that have to follow."""
        known = self.settings()
        if unknown := [name for name in settings if name not in known]:
            raise DataError(f"There is no setting {unknown[0]!r}. There are {listing(known, 40)}.")
        one_of("split", settings.get("split", self.split), self.splits)
        if self.tabs:
            one_of("tab", settings.get("tab", self.tab), self.tabs)
        for name in {"index", "row", "dim", "epoch", "batch_size"} & settings.keys():
            whole(name, settings[name], -np.inf if name == "index" else name == "batch_size")
        if "normalizer" in settings:
            given = settings.pop("normalizer")
            self.given = given if isinstance(given, Normalizer | None) else read_normalizer(given)
            settings["normalization"] = "none" if given is None else "given"
        if "normalization" in settings:
            one_of("normalization", settings["normalization"], self.normalizations())
        return settings

    @classmethod
    def open(cls, title: str, path: Path, join: bool, options: dict[str, Any]) -> "Session":
        """Open the splits under a path, or `join` them."""
        splits, failures = splits_of(path, cls.NOUN, **options), list[Finding]()
        session = cls(title, cls.read(splits, join, options.get("like"), failures))
        session.failures = failures
        return session

    @staticmethod
    def read(splits: Splits[Any], join: bool, like: Any, failures: list[Finding]) -> dict[str, Any]:
        """Read each split, or all as one. Those held out that cannot be read are `failures`."""
        return {"all": splits.pick("all", like)} if join else splits.each(like, failures)

    def start(self) -> None:
        """Draw for the first time, and only then start on any files that are not open yet."""
        self.change()
        self.listeners.insert(0, self._open_rest)
        self._open_rest()
        self._show_progress()

    def _open_rest(self) -> None:
        try:
            if self.complete and (
                splits := self.jobs.need("open", None, "Opening files", self.complete, wait=False)
            ):
                self._take_in(splits)
        except DataError as error:  # what is open stays on screen, and says that it is a part
            self.failures = [error.finding]

    def _take_in(self, splits: dict[str, Any]) -> None:
        self.splits, self.complete = _with_training(splits), None

    def require_done(self) -> None:
        """Refuse to pass off what is left of stopped or failed work as its result."""
        if self.complete:
            cause = (
                "Press Start again."
                if self.jobs.gave_up("open")
                else listing(f.text for f in self.failures)
            )
            raise DataError(f"Only the first files are open. {cause or 'Wait for the rest.'}")
        if self.normalization == "recomputed" and self.jobs.gave_up(("summary", self.training)):
            raise DataError("Fitting the normalizer was stopped. Press Start again.")

    def _show_progress(self) -> None:
        if self.lock.acquire(blocking=False):  # a job that cannot report now will do so later
            try:
                for listener in list(self.progress_listeners):
                    listener()
            finally:
                self.lock.release()

    def adopt(self, batches: Batches) -> None:
        """Take over all settings of a user's batcher."""
        epoch, *shard = batches.position
        self.shard = (shard[0], shard[1])
        settings = batches.settings()
        del settings["like"]  # its data is numbered already
        self.change(**settings, augment=batches.augment, epoch=epoch)

    def memo(self, slot: Hashable, key: Any, make: Callable[[], Any]) -> Any:
        """Return what was made for this key last time, or make it now."""
        with self.lock:
            if slot not in self._memo or self._memo[slot][0] != key:
                self._memo[slot] = key, make()
            return self._memo[slot][1]

    def data_of(self, split: str) -> Any:
        """Return a split as the settings shape it."""
        return self.splits[split]

    @property
    def data(self) -> Any:
        """The split on screen."""
        return self.data_of(self.split)

    @property
    def training(self) -> str:
        """The split that statistics are fitted on."""
        return next(iter(self.splits))

    def facts(self) -> list[str]:
        """Return the phrases of the header."""
        size, *rest = self.memo("facts", self.splits[self.split], self.splits[self.split].facts)
        return [f"the first {size}" if self.complete else size, *rest]

    def notes(self) -> list[Any]:
        """Return what was assumed or went wrong in reading."""
        return [*self.failures, *self.splits[self.split].notes]

    def summary(self, split: str) -> Summary | None:
        """Return a split's summary, or None while it is being made."""
        data = self.data_of(split)
        what = f"Summarizing {split}".strip()
        return self.jobs.need(("summary", split), data, what, lambda: summarize(data))

    def other_splits(self) -> list[str]:
        """Return the splits that hold other data than the one on screen."""
        return [name for name, data in self.splits.items() if data is not self.splits[self.split]]

    def other_split(self) -> str | None:
        """Return the split that this one is checked against."""
        return next(iter(self.other_splits()), None)

    def findings(self, wait: bool = False) -> Findings | None:
        """Return the findings on the split on screen, or None while it is being checked."""
        if self.complete or self.only:
            return None
        split, other, features, given = (
            self.split,
            self.other_split(),
            getattr(self, "features", None),
            self.given,
        )
        key = self.splits[split], features, given

        def work() -> Findings:
            against = None if other is None else self.data_of(other)
            return check(self.data_of(split), against=against, normalizer=given)

        return self.jobs.need("check", key, "Checking", work, wait)

    def show(self, finding: Finding) -> None:
        """Open the place of a finding."""
        tab, place = "Batches", dict[str, Any]()
        if finding.field is not None:
            tab, place = "Normalization", {"field": finding.field, "dim": finding.dimension or 0}
        if finding.kind == "normalizer_mismatch":
            place["normalization"] = self.normalizations()[0]
        overlay = "splits" if finding.kind == "split_shift" and self.other_split() else "classes"
        self.change(tab=tab if tab in self.tabs else self.tabs[0], overlay=overlay, **place)

    def first_field(self, summary: Summary) -> str:
        """Return the field to show until the user picks one."""
        if not summary:
            raise DataError("This data has no numeric field.")
        return next(iter(summary))

    @property
    def stored(self) -> Normalizer | None:
        """The normalizer that came with the files."""
        return None

    def normalizations(self) -> list[str]:
        """Return the choices of normalizer."""
        own = [name for name in ("given", "stored") if getattr(self, name) is not None]
        return [*own, "recomputed", "none"]

    @property
    def normalizer(self) -> Normalizer | None:
        """The chosen normalizer; None also while it is being fitted."""
        if self.normalization != "recomputed":
            return getattr(self, self.normalization, None)
        if (summary := self.summary(self.training)) is None:
            return None
        return self.memo("normalizer", self.data_of(self.training), summary.normalizer)

    @property
    def saved_as(self) -> Path | None:
        """The file that the recomputed normalizer was saved in, while the features are the same."""
        fits = self.saved is not None and self.saved[0] is self.data_of(self.training)
        return self.saved[1] if self.saved and fits else None

    @property
    def fitting(self) -> bool:
        """Whether a normalizer is wanted but not there yet."""
        return self.normalization == "recomputed" and self.normalizer is None

    @property
    def normalizes(self) -> bool:
        """Whether the batcher takes a normalizer for this data."""
        return True

    def batcher_options(self) -> dict[str, Any]:
        """Return the arguments of the batcher, after the data."""
        return self.options | ({"normalizer": self.normalizer} if self.normalizes else {})

    @property
    def batches(self) -> Any:
        """The batcher as it is set, from the epoch on screen on."""
        data, options = self.data, self.batcher_options()
        whole = self.memo("batcher", (data, options), lambda: self.BATCHER(data, **options))
        return self.memo(
            "epoch", (whole, self.epoch), lambda: whole.from_epoch(self.epoch).shard(*self.shard)
        )


def _with_training(splits: dict[str, Any]) -> dict[str, Any]:
    """Put first the part that held-out data is numbered like, so that statistics come from it."""
    first = next(iter(splits.values()))
    is_held_out = isinstance(first, Corpus) or (isinstance(first, Examples) and first.recipe)
    if not is_held_out or first.training is None:
        return splits
    others = {("held out" if key in ("", "train") else key): data for key, data in splits.items()}
    return {"train": first.training} | others
