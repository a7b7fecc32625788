"""Opening the files of one recording."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.corpus import Extractor, extract
from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels
from dataviz.core.recording import SLACK, Recording, aligned, require_spanning
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import listing
from dataviz.io import labels as label_files
from dataviz.io import matrices
from dataviz.io.audio import open_audio
from dataviz.io.labels.base import LabelFile
from dataviz.io.labels.segments import channel_first
from dataviz.io.layout import Entry
from dataviz.io.matrices.base import Stored
from dataviz.io.pairing import id_stem, named_as_labels
from dataviz.io.resampling import resampled
from dataviz.io.roles import Part
from dataviz.io.table import Unrecognized


@dataclass(frozen=True)
class Opener:
    """The options of `read_corpus` that concern a single recording."""

    extractor: Extractor
    computes: bool  # whether the user asked for computed features
    grid: FrameGrid | None
    key: str | None
    unit: str | None
    channel: int | None
    rate: int | None
    described: dict[str, Any]  # what write_corpus noted of stored features

    def __call__(self, entry: Entry) -> Recording:
        """Read a recording's headers and labels, and check them against each other."""
        original = None if entry.audio is None else open_audio(entry.audio, self.channel)
        audio, notes = None if original is None else resampled(original, self.rate), []
        if original is not None and original.channels > 1:
            notes.append(assumed("channels are averaged; channel= picks one"))
        if original is not None and audio is not original:
            notes.append(assumed(f"resampled from {original.rate} to {self.rate} Hz"))
        vector = _vector(entry)
        per_sample = (
            original is not None and vector is not None and _is_per_sample(vector, original)
        )
        features = self._features(
            entry, audio, None if vector is None or per_sample else len(vector)
        )
        annotation: Labels | np.ndarray | None = vector
        if vector is None:
            annotation = self._timed(
                entry,
                getattr(features.grid if original is None else original, "rate", None),
                len(original or ()),
                notes,
            )
        elif original is not None and per_sample:
            tier = label_files.runs_of(vector, original.rate).tier()
            annotation = Labels((replace(tier, implied={"0": 0, **tier.implied}),))
            notes.append(assumed("labels per sample"))
            if len(vector) != len(original):
                counts = (
                    f"{entry.labels[0]} has {len(vector):,} labels for {len(original):,} samples"
                )
                notes.append(
                    Finding(
                        "length_mismatch",
                        "info",
                        entry.name,
                        counts,
                        (len(vector) - len(original)) / features.clock.hop,
                    )
                )
        else:
            notes.append(assumed("labels per frame"))
        source = entry.features or f"{entry.audio} ({len(original or ()):,} samples)"
        recording = Recording(entry.name, features, annotation, audio, notes=tuple(notes))
        return aligned(recording, str(source), listing(entry.labels))

    def _features(self, entry: Entry, audio: Audio | None, frames: int | None) -> Features:
        if (part := entry.features) is not None and not self.computes:
            if frames is None and audio is not None:
                frames = (self.grid or FrameGrid.from_seconds(audio.rate)).count(len(audio))
            stored = part.content
            if not isinstance(stored, Stored):
                stored = matrices.pick(
                    part.path, matrices.read_arrays(part.path), self.key, vector=False
                )
            features = replace(
                matrices.as_features(part.path, stored, None, frames), **self.described
            )
            return _timed_by(replace(features, grid=self.grid or features.grid), audio, part)
        if audio is None:
            raise DataError(
                f"{entry.features} is not audio, so features cannot be computed from it."
            )
        try:
            return extract(self.extractor, audio)
        except DataError as error:
            raise DataError(f"{entry.audio}: {error}") from error

    def _timed(
        self, entry: Entry, rate: int | None, samples: int, notes: list[Finding]
    ) -> Labels | None:
        """Join the timed label files of a recording as its tiers."""
        found: list[tuple[Part, Labels]] = []
        for part in entry.labels:
            try:
                content = (
                    label_files.read_label_file(part.path) if part.content is None else part.content
                )
            except Unrecognized as error:
                if (
                    error.has_numbers
                    or named_as_labels(part.path)
                    or part.path.suffix.lower() not in (".txt", ".lab")
                ):
                    raise
                notes.append(
                    assumed(f"{part.path.suffix} files with no times in them are not read")
                )
                continue
            if isinstance(content, LabelFile):
                key, guessed = (
                    part.key or _own_key(content, entry),
                    content.unit == "100ns" and not self.unit,
                )
                if key and not part.key and id_stem(key) != id_stem(entry.name):
                    notes.append(
                        assumed(f"{part.path.name} is taken by its name, though it lists {key!r}")
                    )
                content = content.labels(key, self.unit, rate)
                if guessed and 0.5 * samples < content.end * 1e7 <= 1.01 * samples:
                    raise DataError(
                        f"{part.path} ends at the audio's last sample, so its times look like "
                        "samples, not HTK's 100 ns. Say which, with unit='samples' or "
                        "unit='100ns'."
                    )
            assert isinstance(content, Labels)
            if self.channel is not None:
                content = channel_first(content, self.channel)
            notes += content.notes
            found.append((part, content))
        if entry.labels and not found:
            notes.append(
                Finding(
                    "unlabelled",
                    "warning",
                    entry.name,
                    f"unlabelled: {entry.labels[0]} has no times",
                )
            )
        if len(found) < 2:
            return found[0][1] if found else None
        tiers = (
            replace(tier, name=part.path.suffix[1:].lower()) if tier.name == "labels" else tier
            for part, labels in found
            for tier in labels.tiers or [labels.tier()]
        )
        return Labels(tuple(tiers))


def _vector(entry: Entry) -> np.ndarray | None:
    """Return the recording's labels if they are an array, maybe in the file of its features."""
    if (
        not entry.labels
        and (own := entry.features)
        and not own.key
        and own.path.suffix in (".npz", ".mat")
    ):
        keys = [
            key
            for key in matrices.read_arrays(own.path)
            if key == "y" or named_as_labels(Path(key))
        ]
        return label_files.read_vector(own.path, keys[0]) if len(keys) == 1 else None
    for part in entry.labels:
        if part.path.suffix.lower() in label_files.READERS or isinstance(part.content, Labels):
            continue
        if len(entry.labels) > 1:
            raise DataError(
                f"{entry.name} has several label files ({listing(entry.labels)}), and an array "
                "cannot be one tier of several. Pick the ones to use with labels=."
            )
        if isinstance(part.content, np.ndarray):
            return part.content
        return label_files.read_vector(part.path, part.key, part.content)  # type: ignore[arg-type]
    return None


def _is_per_sample(vector: np.ndarray, audio: Audio) -> bool:
    """Whether the lengths differ by no more than a few frames of 10 ms."""
    return abs(len(vector) - len(audio)) <= min(SLACK * audio.rate / 100, len(audio) / 2)


def _timed_by(features: Features, audio: Audio | None, source: Part) -> Features:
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


def _own_key(file: LabelFile, entry: Entry) -> str:
    """Return the id under which a file named after a recording lists it."""
    keys = list(file.recordings) or [""]
    if len(keys) > 1:
        keys = [key for key in keys if id_stem(key) == id_stem(entry.name)]
    if len(keys) != 1:
        raise DataError(
            f"{file.path} is named after {entry.name} but lists {listing(file.recordings)}."
        )
    return keys[0]


def bare_recording(name: str, labels: Labels) -> Recording:
    """Return a recording that has labels and no frames."""
    grid = FrameGrid.from_seconds(16000) if labels.unit == "s" else None
    return Recording(name, Features(np.empty((0, 1)), grid, name="dim"), labels)


def labels_alone(parts: list[Part], unit: str | None) -> tuple[list[Recording], list[Finding]]:
    """Return a recording with no frames for each that label files describe, and the faults."""
    recordings, faults = dict[str, Recording](), []
    for part in parts:
        try:
            if part.path.suffix.lower() in label_files.READERS:
                file = label_files.read_label_file(part.path)
                found = {key: file.labels(key, unit, None) for key in file.recordings or [""]}
            else:
                vector = label_files.read_vector(part.path, part.key, part.content)  # type: ignore[arg-type]
                found = {part.key or "": label_files.runs_of(vector)}
        except DataError as error:
            faults.append(error.finding)
            continue
        for key, labels in found.items():
            name = f"{key} in {part.path.name}" if key in recordings else key or part.path.name
            recordings[name] = bare_recording(name, labels)
    return list(recordings.values()), faults
