"""A corpus: recordings that share their feature dimensions and class numbers."""

import copy
import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from dataviz.core.classes import (
    IGNORED,
    Annotations,
    Classes,
    ClassSpec,
    as_annotation,
    renumbered,
    unknown_classes,
)
from dataviz.core.errors import DataError, Finding, warn
from dataviz.core.extraction import Extraction, Extractor
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import Traced
from dataviz.core.recording import Recording, aligned
from dataviz.core.seeding import linked, random_split, random_state
from dataviz.core.signals import Features
from dataviz.core.wording import Described, counted, duration, listing, natural, percent, shorten

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("name", "path", "start", "duration", "label", "text", "speaker")


class Corpus(Described, Traced):
    """Recordings in a manifest's order, or else by name. From `read_corpus` or `Corpus.from_arrays`.

    ``corpus[0]`` and ``corpus["name"]`` give a Recording. A slice or a list of either gives a
    smaller corpus with the same class numbers.

    Attributes
    ----------
    classes : tuple of str
        The name of each class number.
    stored : Normalizer or None
        The statistics stored with the files, if they describe the training part and no more.

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> len(corpus), corpus.classes
    (9, ('none', 'speech'))
    >>> corpus[corpus.table["name"].str.endswith("clean")].names
    ('john_06_clean', 'lj_01_clean')
    """

    def __init__(
        self,
        recordings: Iterable[Recording],
        *,
        tier: str | None = None,
        classes: ClassSpec = None,
        like: Corpus | None = None,
        voice: bool = False,
        notes: Iterable[Finding] = (),
        columns: dict[str, np.ndarray] | None = None,
        open_row: Callable[[str], Recording] | None = None,
    ) -> None:
        opened = list(recordings)
        if columns is None:
            opened.sort(key=lambda recording: natural(recording.name))
            columns = _columns_of(opened)
        _check_members(opened)
        self._columns = columns  # of `table`, which tell of a recording without opening it
        self._open = _named(opened)  # all with labels in time are among them
        self._open_row = open_row  # opens each other one, by name, when it is first asked for
        self._all_compared = open_row is None
        self._sample = [] if open_row is None else opened  # what reading could warn of
        self._notes = list(notes)
        self.inventory: Sequence[tuple[str, str, str]] = []  # the rows of `files`
        self.stored: Normalizer | None = None
        self.refit: Callable[[Corpus], Normalizer] | None = None  # stands in for a stored one
        self.training: Corpus | None = None  # the other corpus that this one is numbered like
        self.extractor: Extractor | None = None  # what computes its features from its audio
        self.numbering = Classes()
        if like is None or classes is not None:
            self._number(self._fit(tier, classes, voice))
        if like is not None:
            self._follow(like, tier)

    def _opened(self) -> list[Recording]:
        """Return the recordings that are open, in a list that no other thread adds to."""
        return list(self._open.values())

    def _recording(self, place: int) -> Recording:
        name = self._columns["name"][place]
        if name not in self._open:
            assert self._open_row is not None
            recording = replace(self._open_row(name), classes=self.numbering)
            self._columns["duration"][place] = recording.seconds
            self._open[name] = recording
        return self._open[name]

    def _annotations(self) -> Annotations:
        return {r.name: r.annotation for r in self._opened() if r.annotation is not None}

    def _clip_texts(self) -> set[str]:
        return set(self._columns["label"]) - {None}

    def _fit(self, tier: str | None, given: ClassSpec, voice: bool = False) -> Classes:
        if labels := self._clip_texts():
            return Classes.of_clips(labels, given)
        return Classes.fit(self._annotations(), tier, given, voice)

    def _number(self, numbering: Classes) -> None:
        for recording in self._opened():
            if recording.annotation is not None and numbering.clips != (
                recording.label is not None
            ):
                raise DataError(
                    f"Labels of whole clips and labels in time cannot share classes, as those of "
                    f"{recording.name} would. Keep to one kind."
                )
        if numbering.clips:
            self.numbering, self._class_notes = numbering.applied_to_clips(self._clip_texts())
        else:
            self.numbering, self._class_notes = numbering.applied(self._annotations())
        self.classes = numbering.names
        self._open = _named(replace(x, classes=self.numbering) for x in self._opened())

    def _follow(self, train: Corpus, tier: str | None = None) -> None:
        """Take the classes and the normalizer of a training part."""
        if not isinstance(train, Corpus):
            raise DataError(f"like= must be a Corpus, not {type(train).__name__}.")
        if train.classes:
            lacking = self._rename_arrays(train.numbering)
            self._number(replace(train.numbering, tier=tier or train.numbering.tier))
            if lacking:
                self._class_notes.append(unknown_classes(lacking))
        else:  # there is no numbering to keep to
            self._number(self._fit(tier, None))
        self.training, self.stored, self.refit = train.training or train, train.stored, train.refit

    def _rename_arrays(self, numbering: Classes) -> set[str]:
        """Give arrays of labels the numbers that their class names have elsewhere. Return the rest."""
        names, lacking = self.numbering.names, set[str]()
        if self.numbering.given is None or names == numbering.names:
            return lacking
        known = {names[0]: 0, **numbering.numbers}  # class 0 goes by many names
        for recording in self._opened():
            if isinstance(recording.annotation, np.ndarray):
                labels, own = renumbered(np.asarray(recording.frame_labels), names, known)
                self._open[recording.name] = replace(recording, annotation=labels)
                lacking.update(own)
        return lacking

    @classmethod
    def from_arrays(
        cls,
        features: Sequence[Any] | Mapping[str, Any],
        labels: Sequence[Any] | Mapping[str, Any] | None = None,
        grid: FrameGrid | None = None,
        *,
        tier: str | None = None,
        classes: ClassSpec = None,
        like: Corpus | None = None,
    ) -> Corpus:
        """Make a corpus of arrays in memory, without copying them.

        After changing them in place, make a new batcher.

        Parameters
        ----------
        features : list or dict of array_like or Features
            Shape (frames, dims) each. A dict's keys name the recordings.
        labels : list or dict, optional
            For each recording a class number a frame; or rows of (start, end, label), a
            DataFrame or Labels; or None if it is unlabelled.
        grid : FrameGrid, optional
            The time base of the features.
        tier, classes, like
            As for `read_corpus`.

        Examples
        --------
        >>> Corpus.from_arrays([np.zeros((3, 2))], [[0, 1, 1]])[0].frame_labels.tolist()
        [0, 1, 1]
        """
        if (
            isinstance(features, Features)
            or not hasattr(features, "__len__")
            or getattr(features, "ndim", 0) == 2
        ):
            raise DataError("features must be a list with a matrix for each recording: [x].")
        matrices = _by_name(features, map(str, range(len(features))), "features")
        annotations = {} if labels is None else _by_name(labels, matrices, "labels")
        if strays := annotations.keys() - matrices.keys():
            raise DataError(f"There are labels but no features for {listing(sorted(strays))}.")
        recordings = [
            _of_arrays(name, matrix, annotations.get(name), grid)
            for name, matrix in matrices.items()
        ]
        corpus = cls(recordings, tier=tier, classes=classes, like=like)
        warn(corpus.notes)
        return corpus

    def __len__(self) -> int:
        return len(self._columns["name"])

    def __iter__(self) -> Iterator[Recording]:
        yield from map(self._recording, range(len(self)))
        if not self._all_compared:  # only now are all open
            _check_members(self._opened())
            self._all_compared = True
            self.notes = [*self._all_notes(), *(n for n in self.notes if n.kind == "other_splits")]

    def __contains__(self, name: object) -> bool:
        return name in (self._opened() if isinstance(name, Recording) else self._places)

    @overload
    def __getitem__(self, key: int | str) -> Recording: ...
    @overload
    def __getitem__(self, key: slice | list[Any] | np.ndarray | pd.Series) -> Corpus: ...
    def __getitem__(self, key: Any) -> Recording | Corpus:
        if not isinstance(key, slice) and not np.ndim(key):
            return self._recording(self.index(key))
        if not isinstance(key, slice) and np.asarray(key).dtype == bool:
            if len(key) != len(self):
                raise IndexError(f"There are {len(key):,} conditions for {len(self):,} recordings.")
            key = self._meeting(key)
        places = range(len(self))[key] if isinstance(key, slice) else map(self.index, key)
        part = self._part(sorted(set(places)))
        part.recipe = self._then(Corpus.__getitem__, key=list(part.names))
        return part

    def _meeting(self, condition: Any) -> np.ndarray:
        """Return the places where a condition holds. A Series goes by its index, as in pandas."""
        if not hasattr(condition, "reindex"):
            return np.flatnonzero(condition)
        for index in (range(len(self)), self.names):
            if set(condition.index) == set(index):
                return np.flatnonzero(condition.reindex(index))
        raise IndexError(
            "The condition's index is neither that of corpus.table nor the recordings' names. "
            "If it is in the corpus's order, give condition.to_numpy()."
        )

    def _part(self, places: list[int] | np.ndarray) -> Corpus:
        if not len(places):
            raise DataError("A corpus needs at least one recording.")
        columns = {name: column[places] for name, column in self._columns.items()}
        part = self._with([self._open[x] for x in columns["name"] if x in self._open], columns)
        if self.training is None and len(part) < len(self):
            part.stored = None  # it describes the other recordings too
        return part

    def split(self, valid: float | str = 0.1, seed: int = 0) -> tuple[Corpus, Corpus]:
        """Hold out whole recordings. Both parts get the classes and normalizer of the first.

        A share keeps each speaker, and the excerpts of each file, on one side, and so may be rough.

        Parameters
        ----------
        valid : float or str
            The share of the recordings to hold out, or a pattern of their names such as ``"dev*"``.
        seed : int
            Which recordings make up a share.

        Returns
        -------
        train, valid : Corpus

        Examples
        --------
        >>> corpus = Corpus.from_arrays({"dev0": [[1]], "trn0": [[2]], "trn1": [[3]]})
        >>> [part.names for part in corpus.split("dev*")]
        [('trn0', 'trn1'), ('dev0',)]
        """
        if isinstance(valid, str):
            held = np.array([fnmatchcase(name, valid) for name in self.names])
        else:
            held = self._held_out(valid, seed)
        if held.all() or not held.any():
            raise DataError(
                f"valid={valid!r} holds out {'all' if held.any() else 'none'} of "
                f"{listing(self.names)}. Each part needs a recording."
            )
        train, rest = (self._part(np.flatnonzero(held == i)) for i in (0, 1))
        for number, part in enumerate((train, rest)):
            part.recipe = self._then(Corpus.split, number, valid=valid, seed=seed)
        if self.training is None:
            if self.numbering.given is None and train._annotations():
                tier, voice = self.numbering.tier, self.numbering.voice
                train._number(train._fit(tier, None, voice))
            rest._follow(train)
        return train, rest

    def _held_out(self, share: float, seed: int) -> np.ndarray:
        """Choose whole groups of recordings that share a speaker or a file, as near a share as can be."""
        wanted = np.count_nonzero(random_split(len(self), seed, valid=share))
        groups = linked(list(self.origins.values()))
        sizes = np.bincount(groups)
        if len(sizes) == 1 < len(self):
            raise DataError(
                "These recordings all hang together by speaker or by file, so no share can be held "
                "out. Choose by name or by corpus.table, or read with columns={'speaker': None}."
            )
        order = np.argsort(-random_state(seed).permutation(len(sizes)))
        if wanted in (0, len(self)):
            return np.full(len(self), wanted > 0)
        count = 1 + np.abs(np.cumsum(sizes[order[:-1]]) - wanted).argmin()
        return np.isin(groups, order[:count])

    @property
    def origins(self) -> dict[str, list[tuple[str, ...]]]:
        """Each recording's speakers and sound file, if any: what two splits should not share."""
        nothing = np.full(len(self), None)
        files = self._columns["path"] if self[0].audio is not None else nothing
        columns = {
            "speaker": self._columns["speaker"],
            "file": files,
            "source recording": self._columns.get("recording_id", files),
        }
        origins: dict[str, list[tuple[str, ...]]] = {
            what: [(x,) if x else () for x in cells] for what, cells in columns.items()
        }
        for place, several in enumerate(self._columns.get("speakers", nothing)):
            if isinstance(several, tuple | list):  # a manifest's own column may count them
                origins["speaker"][place] += tuple(map(str, several))
        return origins

    def numbered_like(self, train: Corpus) -> Corpus:
        """Return this corpus with the class numbers of another, which are matched by name.

        Parameters
        ----------
        train : Corpus
            The training part. A label whose class it lacks is ignored.

        Examples
        --------
        >>> train = Corpus.from_arrays([[[0.0]]], [[0]], classes=["none", "cat", "dog"])
        >>> valid = Corpus.from_arrays([[[0.0]]], [[1]], classes=["none", "dog"])
        >>> valid.numbered_like(train)[0].frame_labels.tolist()
        [2]
        """
        if isinstance(train, Corpus) and (not self.classes or self.classes == train.classes):
            return self
        corpus = self._with(self._opened())
        corpus._follow(train)
        corpus.recipe = self._then(Corpus.numbered_like, train=train)
        return corpus

    def with_tier(self, tier_name: str) -> Corpus:
        """Return this corpus with its targets from another tier of its labels.

        Parameters
        ----------
        tier_name : str
            As ``tier=`` of `read_corpus`. Held-out data gets the classes of its training part there.

        Examples
        --------
        >>> import pandas as pd
        >>> labels = pd.DataFrame({"start": 0, "end": 1, "label": ["a", "at"], "tier": ["phone", "word"]})
        >>> corpus = Corpus.from_arrays([np.zeros((99, 2))], [labels], FrameGrid(16000, 400, 160))
        >>> corpus.with_tier("word").classes
        ('none', 'at')
        """
        timed = any(isinstance(labels, Labels) for labels in self._annotations().values())
        if self.numbering.clips or not timed:
            raise DataError("This corpus has no labelled intervals, and so no tiers.")
        corpus = self._with(list(self))
        if self.training is None:
            corpus._number(Classes.fit(self._annotations(), tier_name, self.numbering.given))
        else:
            corpus._follow(self.training.with_tier(tier_name))
        corpus.recipe = self._then(Corpus.with_tier, tier_name=tier_name)
        return corpus

    def require_features_of(self, train: Corpus) -> None:
        """Refuse features whose dimensions mean something else than those of a training part."""
        ours, theirs = self[0].features, train[0].features
        computed = self.extractor is not None and train.extractor is not None
        if ours.dims != theirs.dims or (
            computed and (ours.name, ours.grid) != (theirs.name, theirs.grid)
        ):
            kinds = [f"{x.kind} at {x.clock.rate} Hz" for x in (ours, theirs)]
            raise DataError(
                f"These recordings have {kinds[0]}, but the training part has {kinds[1]}. Read them "
                "with like=train, and at its rate=."
            )

    def index(self, key: int | str) -> int:
        """Return the place of a recording given by name or number."""
        if not isinstance(key, str):
            if not -len(self) <= key < len(self):
                raise IndexError(f"There is no recording {key} among {len(self)}.")
            return range(len(self))[key]
        if key not in self._places:
            near = difflib.get_close_matches(key, self.names, 3) or self.names
            hint = (
                f"corpus.split({key!r}) takes a pattern" if "*" in key else f"Try {listing(near)}"
            )
            raise KeyError(f"There is no recording {key!r}. {hint}.")
        return self._places[key]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each recording."""
        return tuple(self._columns["name"])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def frames(self) -> np.ndarray:
        """The number of frames in each recording."""
        return np.array([len(recording.features) for recording in self], np.int64)

    @cached_property
    def ends(self) -> np.ndarray:
        """Where each recording ends: in seconds, or in frames if there is no time base."""
        return np.array([recording.end for recording in self])

    @cached_property
    def dims(self) -> int:
        """Values in a frame."""
        return self[0].features.dims

    @cached_property
    def normalizer(self) -> Normalizer | None:
        """The normalizer of the training part, if the files came with one. Nothing applies it unasked.

        It is the stored one, unless that covers other recordings or features. Then it is fitted.
        """
        if self.stored is not None or self.refit is None:
            return self.stored
        return self.refit(self) if self.training is None else self.training.normalizer

    @property
    def files(self) -> pd.DataFrame:
        """A row for every file under the path that was read: its path, its role, and the reason."""
        import pandas as pd

        return pd.DataFrame(self.inventory, columns=["path", "role", "reason"])

    @property
    def table(self) -> pd.DataFrame:
        """A row a recording: name, path, start, duration, label, text, speaker, and what else a manifest has.

        Times are in seconds. Index the corpus with a condition on it to get those recordings.

        Examples
        --------
        >>> import dataviz as dv
        >>> corpus = dv.read_corpus(dv.demo.path("speech/valid"))
        >>> corpus[corpus.table["name"].str.contains("clean")].names
        ('cori_10_clean',)
        """
        import pandas as pd

        for place in np.flatnonzero(np.isnan(self._columns["duration"])).tolist():
            self._recording(place)  # the manifest does not say, so its file has to
        columns = {name: self._columns[name] for name in COLUMNS} | self._columns
        return pd.DataFrame(columns).infer_objects()

    @property
    def clip_labels(self) -> np.ndarray | None:
        """The class number of each recording, negative where it has none; or None without such labels."""
        if not self.numbering.clips:
            return None
        numbers = self.numbering.numbers
        return np.array([numbers.get(label, IGNORED) for label in self._columns["label"]], np.int64)

    @cached_property
    def class_counts(self) -> np.ndarray:
        """The number of labelled frames in each class."""
        counts = np.zeros(len(self.classes), np.int64)
        for recording in self:
            if (labels := recording.frame_labels) is not None:
                counts += np.bincount(labels[labels >= 0], minlength=len(counts))
        return counts

    @cached_property
    def notes(self) -> list[Finding]:
        """What was assumed, mended or skipped in reading, each said once."""
        return self._all_notes()

    def _all_notes(self) -> list[Finding]:
        notes = [*self._notes, *self._class_notes, *_notes_of(self._opened())]
        return list({str(note): note for note in notes}.values())

    def late_notes(self) -> list[Finding]:
        """Open the rest of a long manifest, and return the problems that reading it could not tell."""
        if not self._sample:
            return []
        said = set(map(str, _notes_of(self._sample)))
        # A part is held against the sample too, since all of it may be at another rate.
        recordings = _named([*self._sample, *self])
        notes = _notes_of(list(recordings.values()))
        return [note for note in notes if note.is_problem and str(note) not in said]

    def with_features(self, extractor: Extractor) -> Corpus:
        """Return this corpus with features computed anew from its audio.

        Parameters
        ----------
        extractor : callable
            From Audio to Features, such as ``partial(dv.features.log_mel, bands=80)``.
        """
        recordings, extract = [], Extraction(extractor)
        for recording in self:
            if recording.audio is None:
                raise DataError(f"{recording.name} has no audio to compute features from.")
            features = extract(recording.audio)
            if isinstance(recording.annotation, np.ndarray):
                if features.grid != recording.features.grid:
                    raise DataError(
                        f"The labels of {recording.name} are given per frame, so they hold only "
                        f"for the grid {recording.features.grid}. Use intervals to change it."
                    )
                recording = aligned(replace(recording, features=features), "its audio", "its array")
            else:
                recording = replace(recording, features=features)
            recordings.append(recording)
        _check_members(recordings)
        corpus = self._with(recordings)
        corpus.extractor = extractor
        if self.training is not None:
            corpus.refit = None  # the training part has other features
        corpus.stored = None  # it described the old features
        corpus.recipe = self._then(Corpus.with_features, extractor=extractor)
        return corpus

    def _with(
        self, recordings: Sequence[Recording], columns: dict[str, np.ndarray] | None = None
    ) -> Corpus:
        corpus = copy.copy(self)
        for name, member in vars(Corpus).items():
            if isinstance(member, cached_property):  # it was worked out for other recordings
                vars(corpus).pop(name, None)
        corpus._open = _named(recordings)
        corpus._columns = columns or self._columns
        corpus._notes = [n for n in self._notes if n.recording in corpus or n.recording not in self]
        return corpus

    def count_with(self, column: str) -> int:
        """Return how many recordings have a "label", a "text" or a "speaker". None is opened for it."""
        return sum(cell is not None for cell in self._columns[column])

    def facts(self) -> list[str]:
        """Return the size, the kind of features and the share of each class."""
        seconds = self._columns["duration"].sum()
        facts = [counted(len(self), "recording"), self[0].features.kind]
        if not np.isnan(seconds):
            facts.insert(1, duration(seconds))
        elif len(self._open) == len(self):
            facts.insert(1, counted(self.frames.sum(), "frame"))
        if not self.classes:
            return [*facts, "no labels"]
        if len(self.classes) > 4 or self.numbering.clips:
            return [*facts, counted(len(self.classes), "class")]
        shares = self.class_counts / max(self.class_counts.sum(), 1)
        names = [f"class {name}" if name.isdigit() else shorten(name, 20) for name in self.classes]
        return facts + [f"{percent(s)} {name}" for s, name in zip(shares, names, strict=True)][1:]


def _named(recordings: Iterable[Recording]) -> dict[str, Recording]:
    return {recording.name: recording for recording in recordings}


def _notes_of(recordings: list[Recording]) -> list[Finding]:
    """Return what was noted of each recording, and where their sample rates differ."""
    notes = [note for recording in recordings for note in recording.notes]
    notes += [note for recording in recordings for note in recording.features.notes]
    rates = Counter(r.audio.rate for r in recordings if r.audio is not None).most_common()
    for rate, count in rates[1:]:
        names = [r.name for r in recordings if r.audio is not None and r.audio.rate == rate]
        message = (
            f"mixed sample rates: {counted(count, 'recording')} at {rate} Hz "
            f"({listing(names, 3)}) beside {rates[0][1]:,} at {rates[0][0]} Hz. Nothing was "
            "resampled, so their dimensions differ in meaning. Read them with rate=."
        )
        notes.append(Finding("mixed_rates", "warning", names[0], message, rate))
    return notes


def _columns_of(recordings: list[Recording]) -> dict[str, np.ndarray]:
    columns = {}
    for name in ("name", "label", "text", "speaker"):
        columns[name] = np.array([getattr(recording, name) for recording in recordings], object)
    columns["path"] = np.array([r.path and str(r.path) for r in recordings], object)
    columns["start"] = np.array([r.start for r in recordings], float)
    columns["duration"] = np.array([r.seconds for r in recordings], float)
    return columns


def _by_name(items: Any, names: Iterable[str], what: str) -> dict[str, Any]:
    if isinstance(items, Mapping):
        return {str(name): item for name, item in items.items()}
    names = list(names)
    if len(items) != len(names):
        raise DataError(f"{what} has {len(items)} entries for {counted(len(names), 'recording')}.")
    return dict(zip(names, items, strict=True))


def _of_arrays(name: str, matrix: Any, labels: Any, grid: FrameGrid | None) -> Recording:
    try:
        features = matrix if isinstance(matrix, Features) else Features(matrix)
        labels = as_annotation(labels) if len(features) or np.size(labels) else np.zeros(0, int)
    except DataError as error:
        raise DataError(f"Recording {name}: {error}") from error
    recording = Recording(name, replace(features, grid=grid or features.grid), labels)
    return aligned(recording, f"features[{name}]", f"labels[{name}]")


def _check_members(recordings: list[Recording]) -> None:
    if not recordings:
        raise DataError("A corpus needs at least one recording.")
    if twins := [name for name, count in Counter(r.name for r in recordings).items() if count > 1]:
        raise DataError(f"Several recordings are called {listing(twins)}. Rename them.")
    dims = Counter(recording.features.dims for recording in recordings).most_common(1)[0][0]
    if odd := [f"{r.name} has {r.features.dims}" for r in recordings if r.features.dims != dims]:
        raise DataError(
            f"Most recordings have {dims} dims, but {listing(odd)}. Are they transposed?"
        )
