"""Opening the files of each recording, and checking them against each other."""

from contextlib import suppress
from dataclasses import replace
from statistics import mode

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed, refused
from dataviz.core.extraction import Extraction
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import UNNAMED, Labels, Tier
from dataviz.core.recording import SLACK, Recording, aligned, require_spanning
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import listing
from dataviz.core.work import progress
from dataviz.io.audio import resampled
from dataviz.io.files import Unrecognized
from dataviz.io.labels import events
from dataviz.io.labels.base import LabelFile, runs_of, vector_of
from dataviz.io.matrices.base import as_features, pick
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import LABEL_WORDS, PROSE, Item, Row, id_stem, names_of

_RUN = 64  # rows whose files are read together
Clock = Audio | FrameGrid | None  # what times in samples are counted on


class Opener:
    """Opens recordings, given all rows under the path and what `write_corpus` noted of them."""

    def __init__(self, options: CorpusOptions, everything: list[Row], described: dict) -> None:
        self._options, self._described = options, described
        self._extract = Extraction(options.extractor)
        self._stems = {id_stem(row.source.stem) for row in everything}
        # Where any recording has several label files, those name their tiers.
        self._several = any(len(row.labels) > 1 for row in everything)

    def open_all(
        self, rows: list[Row], tier: str | None, first: int | None
    ) -> tuple[list[Recording], dict[Row, Finding]]:
        """Return the recordings that open, or the `first` so many, and the fault of each other."""
        opened, failed = {}, {}
        names = dict(zip(rows, names_of(rows), strict=True))
        for place, row in enumerate(progress(rows, len(rows), "Opening files")):
            if place % _RUN == 0:
                _read_ahead(rows[place : place + _RUN][:first])
            try:
                opened[row] = self.open(names[row], row)
            except DataError as error:
                failed[row] = replace(error.finding, recording=names[row])
            if len(opened) == first:
                break
        failed |= {row: refused(cause, names[row]) for row, cause in misfits(opened, tier).items()}
        return [opened[row] for row in opened if row not in failed], failed

    def open(self, name: str, row: Row) -> Recording:
        """Return one recording."""
        original, audio, notes = None, None, list[Finding]()
        if row.source.role == "audio":
            original = row.source.read()
            audio = resampled(original, self._options.inherited("rate"))
            if original.channels > 1:
                notes.append(assumed("channels are averaged; channel= picks one"))
            if audio is not original:
                notes.append(assumed(f"resampled from {original.rate} to {audio.rate} Hz"))
        labels: Labels | np.ndarray | None
        labels = vector = _vector(row)
        label_files = listing(row.labels)
        per_sample = vector is not None and original and _is_per_sample(vector, original)
        features = self._features(row, audio, None if vector is None or per_sample else len(vector))
        if vector is None:
            labels = self._intervals(row, features.grid if original is None else original, notes)
        elif original and per_sample:
            notes.append(assumed("labels per sample"))
            if extra := len(vector) - len(original):
                counts = f"{label_files} has {len(vector):,} labels for {len(original):,} samples"
                frames = extra / features.clock.hop
                notes.append(Finding("length_mismatch", "info", name, counts, frames))
            tier = runs_of(vector, original.rate).tier()
            labels = Labels((replace(tier, implied={"0": 0, **tier.implied}),))
        else:
            notes.append(assumed("labels per frame"))
        if row.regions and isinstance(labels, np.ndarray):
            raise DataError(f"{row.regions[0]} cannot limit labels per frame. Make the rest -100.")
        if row.regions and isinstance(labels, Labels):
            tiers = [self._read(item, row, None, notes).tier() for item in row.regions]
            labels = replace(labels, regions=np.vstack([np.c_[t.start, t.end] for t in tiers]))
            notes.append(assumed("all that lies outside the UEM's regions is ignored"))
        source = row.features or f"{row.source} ({len(original or ()):,} samples)"
        path = row.source.file.path
        recording = Recording(name, features, labels, audio, path=path, notes=tuple(notes))
        return aligned(recording, str(source), label_files)

    def _features(self, row: Row, audio: Audio | None, frames: int | None) -> Features:
        item, grid = row.features, self._options.inherited("grid")
        if item is not None and not self._options.chosen_extractor:
            if frames is None and audio is not None:
                frames = (grid or FrameGrid.from_seconds(audio.rate)).count(len(audio))
            key = None if item.key else self._options.inherited("key")
            stored = pick(item.file.path, item.content, key, vector=False)
            features = replace(as_features(item.file.path, stored, frames), **self._described)
            return _timed_by(replace(features, grid=grid) if grid else features, audio, item)
        if audio is None:
            raise DataError(f"{item} is not audio, so features cannot be computed from it.")
        try:
            return self._extract(audio)
        except DataError as error:
            raise DataError(f"{row.source}: {error}") from error

    def _intervals(self, row: Row, clock: Clock, notes: list[Finding]) -> Labels | None:
        """Join the timed label files of a recording as its tiers."""
        found = {}
        for item in row.labels:
            try:
                found[item] = self._read(item, row, clock, notes)
            except Unrecognized as error:
                if item.file.suffix not in PROSE:
                    raise
                item.file.mark("other", f"text, not labels: {error}")
        _require_one_version(found)
        tiers: list[Tier] = []
        for item, labels in reversed(found.items()):  # a file for many keeps its tiers' names
            own = labels.tiers
            if self._several:
                taken, suffix = {UNNAMED, *(tier.name for tier in tiers)}, item.file.suffix[1:]
                own = own or (labels.tier(),) * (len(row.labels) > 1)
                own = tuple(replace(t, name=suffix) if t.name in taken else t for t in own)
            tiers[:0] = own
        return Labels(tuple(tiers)) if found else None

    def _read(self, item: Item, row: Row, clock: Clock, notes: list[Finding]) -> Labels:
        """Return what one file, or the user, gives for a recording."""
        if isinstance(found := item.read(), Labels):
            return found
        unit = None if item.role == "regions" else self._options.unit
        key = item.key or self._own_key(item, found, row, notes)
        labels = found.labels(key, unit, None if clock is None else clock.rate)
        notes += labels.notes
        samples = len(clock) if isinstance(clock, Audio) else 0
        if found.unit == "100ns" and not unit and samples / 2 < labels.end * 1e7 <= 1.01 * samples:
            raise DataError(
                f"{item} ends at the audio's last sample, so its times look like samples, not "
                "HTK's 100 ns. Say which, with unit='samples' or unit='100ns'."
            )
        return labels

    def _own_key(self, item: Item, found: LabelFile, row: Row, notes: list[Finding]) -> str:
        """Return the id under which a file that is named after a recording lists it."""
        keys, stem = list(found.recordings) or [""], id_stem(row.source.stem)
        own = [key for key in keys if id_stem(key) in ("", stem)]
        if len(own) == 1:
            return own[0]
        cause = f"{item} is named after {stem} but lists {listing(keys)}."
        if item.file.format.read is events.read:
            raise DataError(
                f"{cause} If those are no recordings, say columns={{'recording': None}}."
            )
        if len(keys) > 1 or id_stem(keys[0]) in self._stems:
            raise DataError(cause)
        name = item.file.path.name
        notes.append(assumed(f"{name} is taken by its name, though it lists {keys[0]!r}"))
        return keys[0]


def _read_ahead(rows: list[Row]) -> None:
    """Do each step of reading for several rows in a run, so that its code stays in the CPU's cache."""
    with suppress(DataError):  # it is met again when its row is opened
        for item in (x for row in rows for x in row.labels if x.content is None):
            item.file.text  # noqa: B018 (the file keeps it)
        for item in [row.source for row in rows] + [x for row in rows for x in row.labels]:
            item.read()


def _vector(row: Row) -> np.ndarray | None:
    """Return the recording's labels if they are an array, maybe in the file of its features."""
    if len(row.labels) > 1 and any(isinstance(x.content, dict | np.ndarray) for x in row.labels):
        raise DataError(
            f"{row.source} has several label files ({listing(row.labels)}), and an array "
            "cannot be one tier of several. Pick the ones to use with labels=."
        )
    for item in row.labels:
        if isinstance(item.content, dict):
            return vector_of(item.file, item.content)
        if isinstance(item.content, np.ndarray):
            return item.content
    if row.features is not None and not row.labels:
        arrays = row.features.content
        keys = [key for key in arrays if key == "y" or LABEL_WORDS & {*key.lower().split("_")}]
        if len(keys) == 1:
            return vector_of(row.features.file, arrays, keys[0])
    return None


def _require_one_version(found: dict[Item, Labels]) -> None:
    """Refuse two files of one format that differ on one tier, as a reference and a guess do."""
    first: dict[tuple[str, str], tuple[Item, Tier]] = {}
    for item, labels in found.items():
        for tier in (tier for tier in labels.tiers if tier.name != UNNAMED):
            other, known = first.setdefault((item.file.suffix, tier.name), (item, tier))
            if not np.array_equal([tier.start, tier.end], [known.start, known.end]):
                raise DataError(
                    f"{other} and {item} differ on {tier.name!r}. Pick one with labels=."
                )


def _is_per_sample(vector: np.ndarray, audio: Audio) -> bool:
    """Whether the lengths differ by no more than a few frames of 10 ms."""
    return abs(len(vector) - len(audio)) <= min(SLACK * audio.rate / 100, len(audio) / 2)


def _timed_by(features: Features, audio: Audio | None, source: Item) -> Features:
    """Give stored features the usual grid, if the audio beside them bears it out."""
    if audio is None:
        return features
    if features.grid is not None:
        require_spanning(features, audio, str(source))
        return features
    grid = FrameGrid.from_seconds(audio.rate)
    centred = replace(grid, offset=-(grid.window // 2))
    grid = centred if centred.count(len(audio)) == len(features) else grid
    if abs(grid.count(len(audio)) - len(features)) > SLACK:
        raise DataError(
            f"{source} has {len(features):,} frames for {audio.duration:.3f} s of audio, "
            "which is no hop of 10 ms. Give their grid=, or features='log_mel' to compute others."
        )
    note = f"stored features are taken as {'centred ' * grid.centred}{grid}, which fits the audio"
    return replace(features, grid=grid, notes=(*features.notes, assumed(note)))


def misfits(opened: dict[Row, Recording], tier: str | None) -> dict[Row, str]:
    """Return the fault of each recording that lacks the tier, or the usual number of dimensions."""
    found = {}
    annotations = {row: recording.annotation for row, recording in opened.items()}
    tiered = {row: x for row, x in annotations.items() if isinstance(x, Labels) and x.tiers}
    for row, labels in tiered.items():
        try:
            labels.tier(tier)
        except DataError as error:
            found[row] = f"{opened[row].name}: {error}"
    if len(found) == len(tiered):  # the tier's name is at fault, and not the files
        found.clear()
    dims = {row: recording.features.dims for row, recording in opened.items()}
    usual = mode(dims.values() or [0])
    for row in (row for row in dims if dims[row] != usual):
        found[row] = (
            f"{row.source} has {dims[row]} dims where others have {usual}. "
            "Check its sample rate, and that it is stored as frames × dims."
        )
    return found


def only_labels(found: dict[str, Labels], faults: list[Finding]) -> Corpus:
    """Return a corpus of recordings that have labels and no frames."""
    recordings = []
    for name, labels in found.items():
        grid = FrameGrid.from_seconds(16000) if labels.unit == "s" else None
        features = Features(np.empty((0, 1)), grid, name="dim")
        # With no targets to make, each text stands for itself, whatever the other files hold.
        labels = replace(labels, tiers=tuple(replace(tier, implied={}) for tier in labels.tiers))
        recordings.append(Recording(name, features, labels, notes=labels.notes))
    notes = [assumed("no audio and no features were found, so only labels are shown"), *faults]
    return Corpus(recordings, tier="*", notes=notes)


def labels_in(item: Item, unit: str | None) -> dict[str, Labels]:
    """Return the labels of each recording that an item describes, with no audio to go by."""
    found = item.read()
    if isinstance(found, dict):
        return {item.key: runs_of(vector_of(item.file, found))}
    return {key: found.labels(key, unit, None) for key in found.recordings or [""]}
