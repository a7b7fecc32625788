"""The session on anybody's loader. It is only ever read in a call of the user's."""

import math
import time
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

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
from dataviz.plot.feeds import Feed
from dataviz.plot.loader_feed import LoaderFeed
from dataviz.plot.scale import Scale, scale_of
from dataviz.stats.summary import Summary, summarize_rows
from dataviz.widgets.results import Job
from dataviz.widgets.session import Opened
from dataviz.widgets.speech import SpeechSession

_PATIENCE = 3.0  # seconds that one action in the app reads for


class LoaderSession(SpeechSession):
    """Its recordings are those of the source or, without one, the rows of the batch on screen."""

    NOUN = "loader"

    def __init__(self, loaders: Mapping[str, Any], roles: dict[str, Any]) -> None:
        self.loaders, self.roles = loaders, roles
        self._histories = {name: History(loader, roles) for name, loader in loaders.items()}
        first = next(iter(loaders.values()))
        title = "one batch" if is_batch(first) else type(getattr(first, "loader", first)).__name__
        self._corpus = lru_cache(len(loaders) + 1)(_corpus)
        super().__init__(Opened(title, self._corpora(), options=roles))
        for name in ("scores", "frame"):  # a row is gone with its batch, and has no taps
            del self._groups[name]
        self.only_labels = False
        self._is_asked = not self.can_read_on
        self._scale = scale_of(self._rows())  # of the first batch, so that it holds still
        found = self.history.rows.roles
        self.has_recordings = found.kind != "tokens" and found.layout != "flat"

    def _default_options(self) -> dict[str, Any]:
        return {}

    def _apply(self, settings: dict[str, Any]) -> None:
        super()._apply(settings)
        if "index" in settings or "epoch" in settings:
            wanted = settings.get("epoch", self.epoch), settings.get("index", self.index)
            self.history.go_to(wanted, _PATIENCE)
        if settings.get("tab") in ("Findings", "Normalization", "Coverage") and not self._is_asked:
            self._read(_PATIENCE)
        self._set()

    @property
    def history(self) -> History:
        """That of the loader on screen."""
        return self._histories[self.split]

    @property
    def can_read_on(self) -> bool:
        """Whether the findings cover less than they could."""
        return not all(history.is_audited for history in self._histories.values())

    def _read(self, seconds: float) -> None:
        """Read what the audit still lacks, for at most so long."""
        self._is_asked = True
        until = time.monotonic() + seconds
        total = sum(x.total for x in self._histories.values() if not x.is_audited)
        steps = iter(lambda: self.can_read_on and time.monotonic() < until, False)
        for _ in (
            progress(steps, max(total, 1), "Reading batches") if seconds == math.inf else steps
        ):
            with self.lock:
                unread = [history for history in self._histories.values() if not history.is_audited]
                min(unread, key=lambda history: history.position[0], default=self.history).read()

    def read_on(self, seconds: float = _PATIENCE) -> None:
        """Read and draw: by default for a few seconds, since the app does not answer meanwhile."""
        self._read(seconds)
        self.change()

    def _corpora(self) -> dict[str, Corpus]:
        histories = self._histories.items()
        return {name: x.record.source or self._corpus(x.place, x.rows) for name, x in histories}

    def _rows(self) -> Corpus:
        return self._corpus(self.history.place, self.history.rows)

    @property
    def has_places(self) -> bool:
        """Whether rows are traced to a source."""
        return any(history.record.source for history in self._histories.values())

    @cached_property
    def splits(self) -> dict[str, Corpus]:
        """Each loader's source, or else the rows of its batch on screen."""
        return self._corpora()

    @property
    def epoch(self) -> int:
        """That of the batch on screen."""
        return self.history.place[0]

    @cached_property
    def index(self) -> int:
        """The batch on screen."""
        return self.history.place[1]

    @cached_property
    def batches(self) -> Any:
        """The user's loader."""
        return self.loaders[self.split]

    @cached_property
    def feed(self) -> Feed:
        """The batch on screen."""
        record, rows = self.history.record, self.history.rows
        seen = record.passes[self.epoch]
        count = seen.batches if seen.is_whole else record.promises.batches
        records = [history.record for history in self._histories.values()]
        others = [each for each in records if each is not record and each.has_source_of(record)]
        make = partial(LoaderFeed, rows, self._rows(), [record, *others], count, self._scale)
        return self.memo("feed", (rows, count, self._positions()), make)

    def _positions(self) -> tuple[Place, ...]:
        return tuple(history.position for history in self._histories.values())

    def scale_with(self, features: Any) -> Scale:
        """Return the colour scale, which is the same for all batches."""
        return super().scale_with(features) if self.history.record.source else self._scale

    def facts(self) -> list[str]:
        """Return the phrases of the header."""
        return [f"seen so far: {', '.join(self.history.record.facts())}"]

    def notes(self) -> list[Finding]:
        """Return what was taken for what."""
        record = self.history.record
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
        if finding.kind == "never_fed":
            self.change(split=finding.split or self.split)
            gaps = self.feed.fed.gaps
            own = gaps.recording == gaps.corpus.index(finding.recording)
            longest = np.argmax((gaps.end - gaps.start) * own)
            recording = gaps.corpus[finding.recording]
            frames = recording.frames_between(gaps.start[longest], gaps.end[longest])
            return self.go_to(recording.name, *frames)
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
        seen = self._positions()
        snapshots = ((name, x.record.snapshot()) for name, x in self._histories.items())
        records = self.memo("records", seen, lambda: dict(snapshots))
        return Job("Checking", seen, partial(audit_splits, records))

    def preparing(self) -> None:
        """Return no job, since the loader is there."""

    def counting(self) -> None:
        """Return no job, since the feed needs none."""

    def write(self, script: Program, tab: str) -> None:
        """Write the calls that show or judge the loader as a tab does."""
        names = {name: script.borrow(loader, "loader") for name, loader in self.loaders.items()}
        call: Callable[..., Code] = partial(script.call, **self.roles)
        loader = names[self.split]
        if tab == "Findings":
            checked = dict_of(names) if len(names) > 1 else loader
            script.define("findings", call("dv.check", checked))
        elif tab == "Normalization":
            summary = script.define("summary", call("dv.summarize", loader))
            script.add(f"dv.plot.histograms({summary})")
        elif tab == "Coverage":
            script.add(call("dv.plot.coverage", loader))
        elif is_batch(self.batches):
            script.add(call("dv.plot.batch", loader))
        else:
            script.add("# This draws the first batch of a new pass, not the one on screen.")
            script.add(call("dv.plot.batch", Code(f"next(iter({loader}))")))


def _corpus(place: Place, rows: Rows) -> Corpus:
    if not len(rows):
        raise DataError(f"Batch {place[1]} has no rows.")
    return as_corpus({(0, place[1]): rows})  # the epoch has a control of its own
