"""The session on anybody's loader. It is only ever read in a call of the user's."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from dataviz.analysis.checks import audit_splits
from dataviz.analysis.findings import Findings
from dataviz.batches.captured import as_corpus
from dataviz.code import Code, Program, dict_of
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.wording import counted
from dataviz.core.work import progress
from dataviz.loaders.history import History
from dataviz.loaders.kinds import is_batch
from dataviz.loaders.record import Place
from dataviz.loaders.rows import Rows
from dataviz.plot.feeds import Feed, LoaderFeed
from dataviz.plot.scale import Scale, scale_of
from dataviz.stats.summary import Summary, summarize_rows
from dataviz.widgets.results import Job
from dataviz.widgets.session import Opened
from dataviz.widgets.settings import Jobs, derived
from dataviz.widgets.speech import SpeechSession

_PATIENCE = 3.0  # seconds that one action in the app reads for
_NOT_OFFERED = (
    "features",
    "tier",
    "valid",
    "normalizer",
    "normalization",
    "frame",
    "scores",
    "pinned",
    "comparison",
)


class LoaderSession(SpeechSession):
    """Its recordings are the rows of the batch on screen."""

    NOUN = "loader"

    def __init__(self, loaders: Mapping[str, Any], roles: dict[str, Any]) -> None:
        self.loaders, self.roles = loaders, roles
        self._histories = {name: History(loader, roles) for name, loader in loaders.items()}
        self._shown = {
            name: next(iter(history.kept.items())) for name, history in self._histories.items()
        }
        first = next(iter(loaders.values()))
        title = "one batch" if is_batch(first) else type(getattr(first, "loader", first)).__name__
        self._corpus = lru_cache(len(loaders) + 1)(_corpus)
        super().__init__(Opened(title, self._corpora(), options=roles))
        self.options = {}
        self._groups = {name: x for name, x in self._groups.items() if name not in _NOT_OFFERED}
        self.only_labels = False
        self._is_asked = not self.can_read_on
        self._scale = scale_of(self.base)  # of the first batch, so that it holds still
        found = self._shown[self.split][1].roles
        self.has_recordings = found.kind != "tokens" and found.layout != "flat"

    def _apply(self, settings: dict[str, Any]) -> None:
        super()._apply(settings)
        if "index" in settings or "epoch" in settings:
            self._move((settings.get("epoch", self.epoch), settings.get("index", self.index)))
        if settings.get("tab") in ("Findings", "Normalization") and not self._is_asked:
            self.read_on()

    def _move(self, wanted: Place) -> None:
        """Read up to a batch, and show it or else the nearest that is kept."""
        history, until = self._histories[self.split], time.monotonic() + _PATIENCE
        while history.is_open and history.position < wanted and time.monotonic() < until:
            history.read()
        kept = history.kept
        places = [place for place in kept if place[0] == wanted[0]] or list(kept)
        before, after = [x for x in places if x <= wanted], [x for x in places if x >= wanted]
        is_forward = wanted >= self._shown[self.split][0]
        place = after[0] if after and (is_forward or not before) else before[-1]
        self._shown[self.split] = place, kept[place]

    def _reading(self) -> Iterator[None]:
        """Read what the audit still lacks, a batch at each step."""
        self._is_asked = True
        while unread := [history for history in self._histories.values() if not history.is_audited]:
            with self.lock:
                min(unread, key=lambda history: history.position[0]).read()
            yield

    @property
    def can_read_on(self) -> bool:
        """Whether the findings cover less than they could."""
        return not all(history.is_audited for history in self._histories.values())

    def read_on(self) -> None:
        """Read for a few seconds, since the app does not answer meanwhile."""
        until = time.monotonic() + _PATIENCE
        for _ in self._reading():
            if time.monotonic() > until:
                break

    def read_all(self) -> None:
        """Read all that the findings need."""
        total = sum(x.total for x in self._histories.values() if not x.is_audited)
        for _ in progress(self._reading(), max(total, 1), "Reading batches"):
            pass
        self.change()

    def _corpora(self) -> dict[str, Corpus]:
        return {name: self._corpus(*shown) for name, shown in self._shown.items()}

    @derived
    def splits(self) -> dict[str, Corpus]:
        """The rows of each loader's batch on screen."""
        return self._corpora()

    @derived
    def epoch(self) -> int:
        """That of the batch on screen."""
        return self._shown[self.split][0][0]

    @derived
    def index(self) -> int:
        """The batch on screen."""
        return self._shown[self.split][0][1]

    @derived
    def batches(self) -> Any:
        """The user's loader."""
        return self.loaders[self.split]

    @derived
    def feed(self) -> Feed:
        """The batch on screen."""
        record, rows = self._histories[self.split].record, self._shown[self.split][1]
        seen = record.passes[self.epoch]
        count = seen.batches if seen.is_whole else record.promises.batches
        return self.memo(
            "feed", (rows, count), lambda: LoaderFeed(rows, self.base, count, self._scale)
        )

    def scale_with(self, features: object) -> Scale:
        """Return the colour scale, which is the same for all batches."""
        return self._scale

    def facts(self) -> list[str]:
        """Return the phrases of the header."""
        return [f"seen so far: {', '.join(self._histories[self.split].record.facts())}"]

    def notes(self) -> list[Finding]:
        """Return what was taken for what."""
        record = self._histories[self.split].record
        texts = [*record.said, *record.notes]
        if self.view.tab == "Normalization":
            kept = sum(map(len, record.sample.values()))
            texts.append(f"the histograms are of {counted(kept, 'row')} that were kept")
        return [assumed(text) for text in texts]

    def normalizations(self) -> list[str]:
        """Return the one choice, since values are shown as they are fed."""
        return ["none"]

    def show(self, finding: Finding) -> None:
        """Open the row of a finding."""
        if finding.batch is None:
            return super(SpeechSession, self).show(finding)
        split = finding.split or self.split
        if (finding.epoch, finding.batch) not in self._histories[split].kept:
            raise DataError(f"The batch is no longer kept: {finding.recording}.")
        self.change(
            tab="Batches", split=split, epoch=finding.epoch, index=finding.batch, row=finding.row
        )

    def summarizing(self, split: str) -> Job[Summary]:
        """Return the job that summarizes the batches that are kept of the first epoch."""
        sample = tuple(self._histories[split].record.sample.values())
        return Job(f"Summarizing {split}".strip(), sample, partial(summarize_rows, sample))

    def checking(self) -> Job[Findings] | None:
        """Return the job that audits what has been read, once the user has asked for that."""
        if not self._is_asked:
            return None
        seen = tuple(history.position for history in self._histories.values())
        records = self.memo(
            "records", seen, lambda: {k: x.record.snapshot() for k, x in self._histories.items()}
        )
        return Job("Checking", seen, partial(audit_splits, records))

    def counting(self) -> None:
        """Return no job, since the feed needs none."""

    def jobs(self) -> list[Job[Any] | None]:
        """Return every job that is about the present settings."""
        return [
            self.checking(),
            self.measuring(),
            self.reading_through(),
            *map(self.summarizing, self.splits),
        ]

    def for_batches(self) -> Jobs:
        """Yield nothing, since the loader is there."""
        yield from ()

    def write(self, script: Program, tab: str) -> None:
        """Write the calls that show or judge the loader as a tab does."""
        names = {name: script.borrow(loader, "loader") for name, loader in self.loaders.items()}
        call: Callable[..., Code] = partial(script.call, **self.roles)
        loader = names[self.split]
        if tab == "Findings":
            script.define(
                "findings", call("dv.check", dict_of(names) if len(names) > 1 else loader)
            )
        elif tab == "Normalization":
            summary = script.define("summary", call("dv.summarize", loader))
            script.add(f"dv.plot.histograms({summary})")
        elif is_batch(self.batches):
            script.add(call("dv.plot.batch", loader))
        else:
            script.add("# This draws the first batch of a new pass, not the one on screen.")
            script.add(call("dv.plot.batch", Code(f"next(iter({loader}))")))


def _corpus(place: Place, rows: Rows) -> Corpus:
    if not len(rows):
        raise DataError(f"Batch {place[1]} has no rows.")
    return as_corpus({(0, place[1]): rows})  # the epoch has a control of its own
