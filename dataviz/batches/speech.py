"""A corpus as both speech batchers feed it: its frames, their targets, and the way back to them.

A frame goes by its row in the store: row ``1 + i`` is frame ``i`` of the corpus, and row 0 is padding.
"""

from typing import Any

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.store import frames_of
from dataviz.batches.workspace import Workspace
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, check_bool
from dataviz.core.framing import frames_by_class
from dataviz.core.labels import Labels
from dataviz.core.normalizer import Normalizer
from dataviz.core.recording import Recording
from dataviz.core.wording import counted, listing
from dataviz.stats.groups import GROUPINGS, group_names

Spans = tuple[np.ndarray, np.ndarray, np.ndarray]  # recording, first frame, frame past the last


class FedCorpus:
    """A corpus, and the options that decide its values and targets.

    Attributes
    ----------
    corpus : Corpus
        Numbered like the training part.
    classes : tuple of str
        Those of the targets. There are none if no targets are fed.
    used : ndarray
        Which recordings are fed. Beside labelled ones, the unlabelled are not.
    firsts : ndarray
        The row of each recording's first frame, and the row past the last recording.
    notes : list of Finding
        What the batcher warns of.
    """

    def __init__(
        self,
        corpus: Corpus,
        like: Corpus | None,
        normalizer: Normalizer | str | None,
        one_hot: bool,
        multi_hot: bool,
        with_targets: bool = True,
    ) -> None:
        self.notes = corpus.late_notes()
        if like is not None:
            given, corpus = corpus, corpus.numbered_like(like)
            if normalizer is not None:
                corpus.require_features_of(like)
            if corpus is not given:
                self.notes += [note for note in corpus.notes if note.kind == "unknown_class"]
        if isinstance(normalizer, str):
            if normalizer not in GROUPINGS:
                raise DataError(
                    f"normalizer must be 'recording', 'speaker' or a Normalizer, not {normalizer!r}. "
                    "dv.read_normalizer reads one from a file."
                )
            group_names(corpus, normalizer)  # refuses a corpus without speakers now
        elif normalizer is not None:
            encoding.require_normalizer(normalizer).of("features").require(corpus.dims)
        if multi_hot and one_hot:
            raise DataError("Give one_hot or multi_hot, not both.")
        if multi_hot and not corpus.classes and like is None:
            raise DataError("multi_hot needs labels, and this corpus has none. Give it labels=.")

        self.corpus = corpus
        self.normalizer = normalizer
        self.one_hot = check_bool("one_hot", one_hot)
        self.multi_hot = check_bool("multi_hot", multi_hot)
        self.firsts = np.r_[0, np.cumsum(corpus.frames)] + 1
        labelled = np.array([recording.annotation is not None for recording in corpus])
        self.classes = corpus.classes if with_targets and labelled.any() else ()
        self.used = labelled if self.classes else np.ones(len(corpus), bool)
        if names := [corpus.names[number] for number in np.flatnonzero(~self.used)]:
            message = f"{counted(len(names), 'unlabelled recording')} left out: {listing(names)}."
            self.notes.append(Finding("unlabelled", "warning", "", message))
        self._work = Workspace()
        self.ignored_frames = int(np.count_nonzero(self.labels() < 0))

    def labels(self) -> np.ndarray:
        """Return the class of each row. It is 0 for padding and in unlabelled recordings."""
        return self._work.get("labels", self._joined_labels)

    def _joined_labels(self) -> np.ndarray:
        parts = [np.zeros(1, np.int8)]
        for recording, frames in zip(self.corpus, self.corpus.frames, strict=True):
            labels = recording.frame_labels
            parts.append(np.zeros(frames, np.int8) if labels is None else labels)
        labels = np.concatenate(parts)
        return labels.astype(np.min_scalar_type(min(labels.min(), -len(self.corpus.classes), -1)))

    def inputs(self, rows: np.ndarray, shuffled: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the frames in some rows and, if the corpus has ignored frames, which of them are."""
        ignored = self.labels()[rows] < 0 if self.ignored_frames else None
        store = frames_of(self.corpus, self.normalizer, shuffled, self._work)
        return store.take(rows, ignored), ignored

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """Return the classes in some rows. If one-hot, padding and ignored frames are all zeros."""
        if self.multi_hot:
            numbers, sets = self._work.get("class sets", self._class_sets)
            return sets.take(numbers[rows], axis=0).astype(np.float32)
        labels = self.labels().take(rows).astype(np.int64)
        if self.one_hot:
            return encoding.one_hot(np.where(rows > 0, labels, -1), len(self.classes))
        return labels

    def _class_sets(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a number for each row's set of classes, and a table of which classes each set has.

        Few sets occur, so this takes far less room than a flag for each frame and class.
        """
        known: dict[tuple[int, ...], int] = {(): 0}
        numbers = np.zeros(self.firsts[-1], np.int32)
        for owner in np.flatnonzero(self.used).tolist():
            sets, lengths = _runs_of_class_sets(self.corpus[owner])
            own = [known.setdefault(each, len(known)) for each in sets]
            numbers[self.firsts[owner] : self.firsts[owner + 1]] = np.repeat(own, lengths)
        table = np.zeros((len(known), len(self.classes)), bool)
        for classes, number in known.items():
            table[number, list(classes)] = True
        return numbers.astype(np.min_scalar_type(len(known))), table

    def runs(self, values: np.ndarray) -> np.ndarray:
        """Return the rows at which a value a row or the recording changes, and the end."""
        return np.union1d(self.firsts, np.flatnonzero(values[1:] != values[:-1]) + 1)

    def owners(self, rows: np.ndarray) -> np.ndarray:
        """Return the recording that each row belongs to."""
        return self.firsts.searchsorted(rows, "right") - 1

    def about(self) -> dict[str, Any]:
        """Return what the layout of any batch of this corpus says."""
        return {
            "classes": self.classes,
            "one_hot": self.one_hot or self.multi_hot,
            "multi_hot": self.multi_hot,
            "clips": self.corpus.numbering.clips,
            "normalized": self.normalizer is not None,
            "unit": self.corpus[0].features.unit,
        }

    def trace(self, rows: np.ndarray) -> dict[str, Any]:
        """Return the recording, the frame and the time of some rows."""
        owners = self.owners(rows)
        frames = rows - self.firsts[owners]
        distinct, places = np.unique(owners, return_inverse=True)
        recordings = [self.corpus[int(owner)] for owner in distinct]
        grids, times = [r.features.grid for r in recordings], np.full(len(frames), np.nan)
        for grid in filter(None, set(grids)):
            own = np.array([other == grid for other in grids])[places]
            times[own] = grid.frames_to_seconds(frames[own])
        names = np.array([recording.name for recording in recordings], object)[places]
        return {"recording": names, "frame": frames, "time": times}

    def identity(self) -> dict[str, Any]:
        """Return, as JSON, what tells these frames and targets from others."""
        corpus, normalizer = self.corpus, self.normalizer
        probes: list[object] = []
        for place in np.unique(np.linspace(0, len(corpus) - 1, 8).astype(int)):
            recording = corpus[int(place)]
            # Stored values are the same on every machine; computed features may differ in a bit.
            data = recording.features.data if recording.audio is None else recording.audio.data
            probes.append(np.round(data[len(data) // 2 : len(data) // 2 + 64], 4))
        if isinstance(normalizer, str):
            probes.append(group_names(corpus, normalizer))
        return {
            "data": encoding.digest(corpus.names, corpus.frames, self.labels(), *probes),
            "features": corpus[0].features.kind,
            "feature_values": self._feature_values(),
            "normalizer": normalizer
            if isinstance(normalizer, str)
            else encoding.outline(normalizer),
            "one_hot": self.one_hot,
            # None is also what a state says that was saved without these keys.
            "multi_hot": self.multi_hot or None,
            "ignored_frames": self.ignored_frames or None,
        }

    def _feature_values(self) -> list[float] | None:
        """Return a few numbers that tell feature settings apart; none if the features are random."""
        recording = self.corpus[int(np.argmax(self.corpus.frames > 0))]
        outline = encoding.outline_of_frames(recording.features.data)
        if self.corpus.extractor is not None and recording.audio is not None:
            again = encoding.outline_of_frames(self.corpus.extractor(recording.audio).data)
            if not np.allclose(outline, again, rtol=1e-6):
                return None
        return outline


def _runs_of_class_sets(recording: Recording) -> tuple[list[tuple[int, ...]], np.ndarray]:
    """Return the classes of each run of like frames in a labelled recording, and its length.

    A frame has its own class, and any other that covers half of it. An ignored frame has none.
    """
    labels = np.asarray(recording.frame_labels)
    covered = {}
    if isinstance(recording.annotation, Labels) and recording.label is None:
        numbering, clock = recording.classes, recording.features.clock
        tier = recording.annotation.tier(numbering.tier)
        covered = frames_by_class(tier, numbering.numbers, clock, len(labels))
    begins = np.ones(len(labels), bool)
    begins[1:] = labels[1:] != labels[:-1]
    for frames in covered.values():
        begins[1:] |= frames[1:] != frames[:-1]
    starts = np.flatnonzero(begins)
    sets = []
    for start, label in zip(starts.tolist(), labels[starts].tolist(), strict=True):
        others = [number for number, frames in covered.items() if frames[start]]
        sets.append(tuple(sorted({label, *others})) if label >= 0 else ())
    return sets, np.diff(starts, append=len(labels))
