"""Opening the files of one recording."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.extraction import Extraction
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import UNNAMED, Labels, Tier
from dataviz.core.recording import SLACK, Recording, aligned, require_spanning
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import listing
from dataviz.io import labels as label_files
from dataviz.io import matrices
from dataviz.io.files import Unrecognized
from dataviz.io.labels import events
from dataviz.io.labels.base import LabelFile
from dataviz.io.pairing import LABEL_WORDS, Entry, Item, id_stem
from dataviz.io.resampling import resampled


@dataclass(frozen=True)
class Opener:
    """The options of `read_corpus` that concern a single recording."""

    extract: Extraction
    computes: bool  # whether the user asked for computed features
    grid: FrameGrid | None
    key: str | None
    unit: str | None
    channel: int | None
    rate: int | None
    described: dict[str, Any]  # what write_corpus noted of stored features
    stems: Container[str]  # of all recordings
    several: bool  # whether any recording has several label files, which then name their tiers

    def __call__(self, name: str, entry: Entry) -> Recording:
        """Read a recording's headers and labels, and check them against each other."""
        original, audio, notes = None, None, list[Finding]()
        if entry.audio is not None:
            original = entry.audio.read(entry.audio.file.path, self.channel)
            audio = resampled(original, self.rate)
            if original.channels > 1:
                notes.append(assumed("channels are averaged; channel= picks one"))
            if audio is not original:
                notes.append(assumed(f"resampled from {original.rate} to {self.rate} Hz"))
        labels: Labels | np.ndarray | None = _vector(entry)
        if isinstance(labels, np.ndarray) and original and _is_per_sample(labels, original):
            features = self._features(entry, audio, None)
            notes.append(assumed("labels per sample"))
            if extra := len(labels) - len(original):
                counts = f"{listing(entry.labels)} has {len(labels):,} labels for {len(original):,} samples"
                notes.append(
                    Finding("length_mismatch", "info", name, counts, extra / features.clock.hop)
                )
            tier = label_files.runs_of(labels, original.rate).tier()
            labels = Labels((replace(tier, implied={"0": 0, **tier.implied}),))
        elif isinstance(labels, np.ndarray):
            features = self._features(entry, audio, len(labels))
            notes.append(assumed("labels per frame"))
        else:
            features = self._features(entry, audio, None)
            labels = self._intervals(entry, original, features, notes)
        if entry.regions and labels is not None:
            labels = self._within_regions(entry, labels, features, notes)
        source = entry.features or f"{entry.audio} ({len(original or ()):,} samples)"
        recording = Recording(name, features, labels, audio, notes=tuple(notes))
        return aligned(recording, str(source), listing(entry.labels))

    def _features(self, entry: Entry, audio: Audio | None, frames: int | None) -> Features:
        item = entry.features
        if item is not None and not self.computes:
            if frames is None and audio is not None:
                frames = (self.grid or FrameGrid.from_seconds(audio.rate)).count(len(audio))
            key = None if item.key else self.key
            stored = matrices.pick(item.file.path, item.content, key, vector=False)
            features = matrices.as_features(item.file.path, stored, None, frames)
            features = replace(features, **self.described)
            return _timed_by(replace(features, grid=self.grid or features.grid), audio, item)
        if audio is None:
            raise DataError(f"{item} is not audio, so features cannot be computed from it.")
        try:
            return self.extract(audio)
        except DataError as error:
            raise DataError(f"{entry.audio}: {error}") from error

    def _intervals(
        self, entry: Entry, audio: Audio | None, features: Features, notes: list[Finding]
    ) -> Labels | None:
        """Join the timed label files of a recording as its tiers."""
        tiers, found = list[Tier](), False
        versions: dict[tuple[str, str], tuple[Item, Tier]] = {}
        for item in reversed(entry.labels):  # a file for many recordings keeps its tiers' names
            try:
                labels = self._read(item, entry, audio, features, notes)
            except Unrecognized as error:
                if item.file.suffix not in (".txt", ".lab"):
                    raise
                item.file.mark("other", f"text, not labels: {error}")
                continue
            own, found = labels.tiers, True
            _require_one_version(item, labels, versions)
            if self.several:
                taken, suffix = {UNNAMED, *(tier.name for tier in tiers)}, item.file.suffix[1:]
                own = own or (labels.tier(),) * (len(entry.labels) > 1)
                own = tuple(replace(t, name=suffix) if t.name in taken else t for t in own)
            tiers[:0] = own
        return Labels(tuple(tiers)) if found else None

    def _read(
        self,
        item: Item,
        entry: Entry,
        audio: Audio | None,
        features: Features,
        notes: list[Finding],
    ) -> Labels:
        if isinstance(item.content, Labels):
            return item.content
        file = item.content or item.read(item.file)
        rate = audio.rate if audio is not None else getattr(features.grid, "rate", None)
        labels = file.labels(item.key or self._own_key(item, file, entry, notes), self.unit, rate)
        notes += labels.notes
        samples = len(audio or ())
        if (
            file.unit == "100ns"
            and not self.unit
            and 0.5 * samples < labels.end * 1e7 <= 1.01 * samples
        ):
            raise DataError(
                f"{item} ends at the audio's last sample, so its times look like samples, not "
                "HTK's 100 ns. Say which, with unit='samples' or unit='100ns'."
            )
        return labels

    def _own_key(self, item: Item, file: LabelFile, entry: Entry, notes: list[Finding]) -> str:
        """Return the id under which a file that is named after a recording lists it."""
        keys, stem = list(file.recordings) or [""], id_stem(entry.source.stem)
        own = [key for key in keys if id_stem(key) in ("", stem)]
        if len(own) == 1:
            return own[0]
        is_table = item.format is not None and item.format.read is events.read
        if len(keys) > 1 or is_table or id_stem(keys[0]) in self.stems:
            mend = (
                " If those are no recordings, say columns={'recording': None}." if is_table else ""
            )
            raise DataError(f"{item} is named after {stem} but lists {listing(keys)}.{mend}")
        notes.append(
            assumed(f"{item.file.path.name} is taken by its name, though it lists {keys[0]!r}")
        )
        return keys[0]

    def _within_regions(
        self, entry: Entry, labels: Labels | np.ndarray, features: Features, notes: list[Finding]
    ) -> Labels:
        """Return the labels with the stretches that UEM files say were labelled."""
        if not isinstance(labels, Labels):
            raise DataError(
                f"{entry.regions[0]} cannot limit labels per frame. Make the rest -100."
            )
        seconds = replace(self, unit=None)
        tiers = [seconds._read(item, entry, None, features, notes).tier() for item in entry.regions]
        notes.append(assumed("all that lies outside the UEM's regions is ignored"))
        return replace(labels, regions=np.vstack([np.c_[tier.start, tier.end] for tier in tiers]))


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
            return label_files.vector_of(item.file.path, item.content)
    if entry.features is not None and not entry.labels:
        arrays = entry.features.content
        keys = [key for key in arrays if key == "y" or LABEL_WORDS & {*key.lower().split("_")}]
        if len(keys) == 1:
            return label_files.vector_of(entry.features.file.path, arrays, keys[0])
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
                vector = label_files.vector_of(item.file.path, item.content)
                found = {item.key: label_files.runs_of(vector)}
            else:
                file = item.read(item.file)
                found = {key: file.labels(key, unit, None) for key in file.recordings or [""]}
        except DataError as error:
            faults.append(error)
            continue
        for key, labels in found.items():
            name = (
                f"{key} in {item.file.path.name}"
                if key in recordings
                else key or item.file.path.name
            )
            recordings[name] = bare_recording(name, labels)
    return list(recordings.values()), faults
