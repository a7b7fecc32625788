"""Opening the files of each recording, and checking them against each other."""

from collections import Counter
from dataclasses import replace

import numpy as np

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
from dataviz.io.pairing import LABEL_WORDS, Entry, Item, id_stem, names_of


class Opener:
    """Opens recordings, given all entries under the path and what `write_corpus` noted of them."""

    def __init__(self, options: CorpusOptions, everything: list[Entry], described: dict) -> None:
        self._options, self._described = options, described
        self._extract = Extraction(options.extractor)
        self._stems = {id_stem(entry.source.stem) for entry in everything}
        # Where any recording has several label files, those name their tiers.
        self._several = any(len(entry.labels) > 1 for entry in everything)

    def open_all(
        self, entries: list[Entry], tier: str | None, first: int | None
    ) -> tuple[dict[Entry, Recording], dict[Entry, Finding]]:
        """Return the recordings that open, or the `first` so many, and the fault of each other."""
        opened, failed = {}, {}
        named = zip(names_of(entries, entries), entries, strict=True)
        for name, entry in progress(named, len(entries), "Opening files"):
            try:
                opened[entry] = self._open(name, entry)
            except DataError as error:
                failed[entry] = replace(error.finding, recording=name)
            if len(opened) == first:
                break
        failed |= _odd_widths(opened) | _lacking_tier(opened, tier)
        return {entry: opened[entry] for entry in opened if entry not in failed}, failed

    def _open(self, name: str, entry: Entry) -> Recording:
        original, audio, notes = None, None, list[Finding]()
        if entry.audio is not None:
            original = entry.audio.file.read()
            audio = resampled(original, self._options.inherited("rate"))
            if original.channels > 1:
                notes.append(assumed("channels are averaged; channel= picks one"))
            if audio is not original:
                notes.append(assumed(f"resampled from {original.rate} to {audio.rate} Hz"))
        labels: Labels | np.ndarray | None = _vector(entry)
        if isinstance(labels, np.ndarray) and original and _is_per_sample(labels, original):
            features = self._features(entry, audio, None)
            notes.append(assumed("labels per sample"))
            if extra := len(labels) - len(original):
                counts = f"{listing(entry.labels)} has {len(labels):,} labels for {len(original):,} samples"
                frames = extra / features.clock.hop
                notes.append(Finding("length_mismatch", "info", name, counts, frames))
            tier = runs_of(labels, original.rate).tier()
            labels = Labels((replace(tier, implied={"0": 0, **tier.implied}),))
        elif isinstance(labels, np.ndarray):
            features = self._features(entry, audio, len(labels))
            notes.append(assumed("labels per frame"))
        else:
            features = self._features(entry, audio, None)
            rate = getattr(features.grid, "rate", None) if original is None else original.rate
            labels = self._intervals(entry, original, rate, notes)
        if entry.regions and labels is not None:
            if not isinstance(labels, Labels):
                raise DataError(
                    f"{entry.regions[0]} cannot limit labels per frame. Make the rest -100."
                )
            labels = replace(labels, regions=self._regions(entry, notes))
        source = entry.features or f"{entry.audio} ({len(original or ()):,} samples)"
        path = (entry.audio or entry.source).file.path
        recording = Recording(name, features, labels, audio, path=path, notes=tuple(notes))
        return aligned(recording, str(source), listing(entry.labels))

    def _features(self, entry: Entry, audio: Audio | None, frames: int | None) -> Features:
        item, grid = entry.features, self._options.inherited("grid")
        if item is not None and not self._options.chosen_extractor:
            if frames is None and audio is not None:
                frames = (grid or FrameGrid.from_seconds(audio.rate)).count(len(audio))
            key = None if item.key else self._options.inherited("key")
            stored = pick(item.file.path, item.content, key, vector=False)
            features = replace(as_features(item.file.path, stored, frames), **self._described)
            return _timed_by(replace(features, grid=grid or features.grid), audio, item)
        if audio is None:
            raise DataError(f"{item} is not audio, so features cannot be computed from it.")
        try:
            return self._extract(audio)
        except DataError as error:
            raise DataError(f"{entry.audio}: {error}") from error

    def _intervals(
        self, entry: Entry, audio: Audio | None, rate: int | None, notes: list[Finding]
    ) -> Labels | None:
        """Join the timed label files of a recording as its tiers."""
        tiers, found = list[Tier](), False
        versions: dict[tuple[str, str], tuple[Item, Tier]] = {}
        for item in reversed(entry.labels):  # a file for many recordings keeps its tiers' names
            try:
                labels = self._read(item, entry, audio, rate, notes)
            except Unrecognized as error:
                if item.file.suffix not in (".txt", ".lab"):
                    raise
                item.file.mark("other", f"text, not labels: {error}")
                continue
            own, found = labels.tiers, True
            _require_one_version(item, labels, versions)
            if self._several:
                taken, suffix = {UNNAMED, *(tier.name for tier in tiers)}, item.file.suffix[1:]
                own = own or (labels.tier(),) * (len(entry.labels) > 1)
                own = tuple(replace(t, name=suffix) if t.name in taken else t for t in own)
            tiers[:0] = own
        return Labels(tuple(tiers)) if found else None

    def _regions(self, entry: Entry, notes: list[Finding]) -> np.ndarray:
        """Return the start and end of each stretch that UEM files say was labelled."""
        tiers = [self._read(item, entry, None, None, notes).tier() for item in entry.regions]
        notes.append(assumed("all that lies outside the UEM's regions is ignored"))
        return np.vstack([np.c_[tier.start, tier.end] for tier in tiers])

    def _read(
        self, item: Item, entry: Entry, audio: Audio | None, rate: int | None, notes: list[Finding]
    ) -> Labels:
        """Return what one file, or the user, gives for a recording."""
        if isinstance(item.content, Labels):
            return item.content
        found = item.content or item.file.read()
        unit = None if item in entry.regions else self._options.unit
        labels = found.labels(item.key or self._own_key(item, found, entry, notes), unit, rate)
        notes += labels.notes
        samples = len(audio or ())
        if found.unit == "100ns" and not unit and samples / 2 < labels.end * 1e7 <= 1.01 * samples:
            raise DataError(
                f"{item} ends at the audio's last sample, so its times look like samples, not "
                "HTK's 100 ns. Say which, with unit='samples' or unit='100ns'."
            )
        return labels

    def _own_key(self, item: Item, found: LabelFile, entry: Entry, notes: list[Finding]) -> str:
        """Return the id under which a file that is named after a recording lists it."""
        keys, stem = list(found.recordings) or [""], id_stem(entry.source.stem)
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


def _vector(entry: Entry) -> np.ndarray | None:
    """Return the recording's labels if they are an array, maybe in the file of its features."""
    for item in entry.labels:
        if isinstance(item.content, dict | np.ndarray) and len(entry.labels) > 1:
            raise DataError(
                f"{entry.source} has several label files ({listing(entry.labels)}), and an array "
                "cannot be one tier of several. Pick the ones to use with labels=."
            )
        if isinstance(item.content, np.ndarray):
            return item.content
        if isinstance(item.content, dict):
            return vector_of(item.file, item.content)
    if entry.features is not None and not entry.labels:
        arrays = entry.features.content
        keys = [key for key in arrays if key == "y" or LABEL_WORDS & {*key.lower().split("_")}]
        if len(keys) == 1:
            return vector_of(entry.features.file, arrays, keys[0])
    return None


def _require_one_version(
    item: Item, labels: Labels, versions: dict[tuple[str, str], tuple[Item, Tier]]
) -> None:
    """Refuse two files of one format that differ on one tier, as a reference and a guess do."""
    for tier in (tier for tier in labels.tiers if tier.name != UNNAMED):
        other, known = versions.setdefault((item.file.suffix, tier.name), (item, tier))
        if not (np.array_equal(tier.start, known.start) and np.array_equal(tier.end, known.end)):
            raise DataError(f"{item} and {other} differ on {tier.name!r}. Pick one with labels=.")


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


def _odd_widths(opened: dict[Entry, Recording]) -> dict[Entry, Finding]:
    """Report the recordings that lack the usual number of dimensions."""
    found = {}
    for usual, _ in Counter(r.features.dims for r in opened.values()).most_common(1):
        for entry, recording in opened.items():
            if recording.features.dims != usual:
                message = (
                    f"{entry.source} has {recording.features.dims} dims where others have {usual}. "
                    "Check its sample rate, and that it is stored as frames × dims."
                )
                found[entry] = refused(message, recording.name)
    return found


def _lacking_tier(opened: dict[Entry, Recording], tier: str | None) -> dict[Entry, Finding]:
    """Report the recordings that lack a tier. If all do, the name is at fault and not the files."""
    found, tiered = {}, 0
    for entry, recording in opened.items():
        if isinstance(recording.annotation, Labels) and recording.annotation.tiers:
            tiered += 1
            try:
                recording.annotation.tier(tier)
            except DataError as error:
                found[entry] = refused(f"{recording.name}: {error}", recording.name)
    return found if len(found) < tiered else {}


def bare_recording(name: str, labels: Labels) -> Recording:
    """Return a recording that has labels and no frames."""
    grid = FrameGrid.from_seconds(16000) if labels.unit == "s" else None
    features = Features(np.empty((0, 1)), grid, name="dim")
    # With no targets to make, each text stands for itself, whatever the other files hold.
    labels = replace(labels, tiers=tuple(replace(tier, implied={}) for tier in labels.tiers))
    return Recording(name, features, labels, notes=labels.notes)


def labels_alone(items: list[Item], unit: str | None) -> tuple[list[Recording], list[DataError]]:
    """Return a recording with no frames for each that label files describe, and the faults."""
    recordings, faults = dict[str, Recording](), []
    for item in items:
        try:
            if isinstance(item.content, dict):
                found = {item.key: runs_of(vector_of(item.file, item.content))}
            else:
                file = item.file.read()
                found = {key: file.labels(key, unit, None) for key in file.recordings or [""]}
        except DataError as error:
            faults.append(error)
            continue
        for key, labels in found.items():
            file_name = item.file.path.name
            name = f"{key} in {file_name}" if key in recordings else key or file_name
            recordings[name] = bare_recording(name, labels)
    return list(recordings.values()), faults
