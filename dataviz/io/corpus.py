"""Opening the recordings of a folder."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from dataviz.core.classes import ClassSpec
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed, warn
from dataviz.core.extraction import Extractor
from dataviz.core.grid import FrameGrid
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import Stamp, stamp
from dataviz.core.recording import Recording
from dataviz.io import inventory
from dataviz.io.files import Columns, File, PathLike, existing
from dataviz.io.layout import Layout
from dataviz.io.matrices import bdnn
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Entry
from dataviz.io.recordings import Opener
from dataviz.io.single import read_normalizer
from dataviz.io.splits import Splits
from dataviz.stats.summary import summarize


def read_corpus(
    path: PathLike,
    *,
    split: str | None = None,
    like: Corpus | None = None,
    labels: PathLike | Mapping[str, Any] | None = None,
    features: PathLike | Extractor | None = None,
    grid: FrameGrid | None = None,
    tier: str | None = None,
    classes: ClassSpec = None,
    unit: str | None = None,
    channel: int | None = None,
    rate: int | None = None,
    key: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    errors: str = "raise",
) -> Corpus:
    """Open a folder of recordings, or one recording. Only headers and labels are read now.

    Files pair by name, in subfolders too. ``corpus.files`` says what became of each, and
    ``corpus.notes`` what was assumed.

    Parameters
    ----------
    path : path
        A folder or file of audio or features; see docs/formats.md.
    split : str, optional
        Which split to take where the path has several; by default the training one. Any other
        gets its classes and its normalizer. ``"all"`` joins them.
    like : Corpus, optional
        A training part that was read apart. Its features, tier, classes and normalizer are used.
    labels : path, pattern, dict or DataFrame, optional
        A folder or file of labels, or a pattern such as ``"*.rttm"`` that picks among those under
        `path`. Or your own: a dict by recording of what `Corpus.from_arrays` takes, or a table
        with recording, start, end and label.
    features : str, callable or path, optional
        The name of a function in `dataviz.features`, a function from Audio to Features, or a
        folder of stored features. By default stored features, or else 40 log-mel bands.
    grid : FrameGrid, optional
        The grid to compute features on (by default 25 ms / 10 ms), or that of stored ones.
    tier : str, optional
        The tier that frame labels come from, or a pattern. By default the first that all files have.
    classes : dict or list, optional
        A dict from label texts to class names or numbers, or a list of class names. Other texts
        and unlabelled stretches are class 0, which a list names if it starts with a word such as
        "silence" or "non-speech".
    unit : {"s", "ms", "samples", "100ns"}, optional
        The unit of the label times, where it is not the format's own.
    channel : int, optional
        The channel to take, of the audio and of labels that name channels. By default, all.
    rate : int, optional
        Resample all audio to this rate. By default nothing is resampled.
    key : str, optional
        The array to take from feature files that hold several.
    columns : dict, optional
        The name, or number from 0, of a label table's column for "start", "end", "duration",
        "label", "recording", "tier" or "channel". None says that there is no such column.
    encoding : str, optional
        The code page of text files that are not Unicode, such as ``"gbk"``.
    errors : {"raise", "skip"}
        Whether data that cannot be used stops the call, all named in one error, or is left out
        with a warning.

    Returns
    -------
    Corpus

    Raises
    ------
    DataError
        If a file looks like data and cannot be used, or can be read in two ways.

    Examples
    --------
    >>> import dataviz as dv
    >>> train = dv.read_corpus(dv.demo.path("speech"), split="train")
    >>> dv.read_corpus(dv.demo.path("speech/valid"), like=train).classes
    ('none', 'speech')
    """
    options = labels, features, grid, tier, classes, unit, channel, rate, key, columns, encoding
    corpus = CorpusReader(existing(path), like, *options, errors).splits().pick(split, like)
    warn(corpus.notes)
    return corpus


class CorpusReader(CorpusOptions):
    """The steps of `read_corpus`, which an app takes apart to show its first picture early."""

    @cached_property
    def layout(self) -> Layout:
        """The files, listed and paired."""
        return Layout(self)

    @cached_property
    def _stamps(self) -> dict[Path, Stamp]:
        """The state of each file that features or frames come from."""
        paths = {file.path for entry in self.layout.entries for file in entry.files}
        for item in (entry.features for entry in self.layout.entries if entry.features):
            paths.update(stored.archive for stored in item.content.values() if stored.archive)
        return {path: stamp(path) for path in sorted(filter(os.path.exists, paths), key=str)}

    def splits(self, first: int | None = None) -> Splits[Corpus]:
        """Return the splits, each with all of its recordings or only so many good ones."""
        if not self.layout.entries:
            raise DataError(
                f"{self.path} has labels but no audio and no features. Name both: labels=."
            )
        names = [entry.split for entry in self.layout.entries]
        options = {each.name: getattr(self, each.name) for each in fields(self)}
        return Splits(read_corpus, options, self._stamps, names, partial(self._read, first))

    def _read(self, first: int | None, splits: list[str], like: Corpus | None) -> Corpus:
        entries = [entry for entry in self.layout.entries if entry.split in splits]
        described, noted_classes = self._description(entries)
        tier = self.tier or (like and like.numbering.tier) or None
        opened, failed = Opener(self, self.layout.entries, described).open_all(entries, tier, first)
        rows = self._inventory(splits, opened, failed)
        problems, notes = inventory.account(rows)
        explained = {problem.message for problem in failed.values()}
        problems = [*failed.values(), *(p for p in problems if p.message not in explained)]
        inventory.require_none(self.path, problems, self.errors, left=bool(opened))

        notes = [*problems, *self.layout.notes, *notes, *self._unlabelled(opened)]
        stored = self._stored_normalizer(entries, notes) if like is None else None
        classes = (noted_classes or None) if self.classes is None or like else self.classes
        corpus = Corpus(
            opened.values(), tier=self.tier, classes=classes, like=like, voice=True, notes=notes
        )
        corpus.inventory = [(str(file), file.role, file.reason) for file in rows]
        if all(entry.features is None for entry in entries):
            corpus.extractor = self.extractor
        if like is None:
            corpus.stored = stored
            corpus.refit = _fitted if self.layout.items["normalizer"] else None
        else:
            corpus.require_features_of(like)
        return corpus

    def _description(self, entries: list[Entry]) -> tuple[dict[str, Any], list[str]]:
        """Return what `write_corpus` noted of these recordings' features, and their classes."""
        found = []
        for file in (item.file for item in self.layout.items["description"]):
            paths = (entry.features.file.path for entry in entries if entry.features)
            if bdnn.is_description(file) and any(file.path.parent in p.parents for p in paths):
                found.append(file.read())
        if len(set(map(repr, found))) > 1:
            raise DataError(
                f"The folders in {self.path} differ in features or classes. Read each alone."
            )
        return found[0] if found else ({}, [])

    def _inventory(
        self, splits: list[str], opened: dict[Entry, Recording], failed: dict[Entry, Finding]
    ) -> list[File]:
        """Return all files, each with its role when these splits are read."""
        changed: dict[File, tuple[str, str]] = {}
        in_use = {file for entry in opened for file in entry.files}
        folders = {}  # that hold the recordings of other splits
        for entry in self.layout.entries:
            if entry in failed:
                role, reason = "unused", failed[entry].message
            elif entry.split in splits:
                continue
            elif entry.split:
                role, reason = "other split", f"split={entry.split!r} reads it"
                folders[entry.source.file.path.parent] = role, reason
            else:
                role, reason = "unused", f"{entry.source} lies in no split. Move it into one."
            changed |= {file: (role, reason) for file in entry.files if file not in in_use}
        for entry in opened:
            folders.pop(entry.source.file.path.parent, None)
        rows = []
        for file in self.layout.files.values():
            role, reason = changed.get(file, (file.role, file.reason))
            if file.role == "unused":  # it is for the split that it lies in to report
                role, reason = folders.get(file.path.parent, (role, reason))
            rows.append(File(file.path, role=role, reason=reason))
        return rows

    def _unlabelled(self, opened: dict[Entry, Recording]) -> list[Finding]:
        """Name the recordings with no labels, where others have some or some labels have none."""
        bare = [recording for recording in opened.values() if recording.annotation is None]
        strays, found = self.layout.strays, []
        if len(bare) == len(opened) and not strays:
            return []
        for count, recording in enumerate(bare):
            message = "unlabelled, so batches leave it out. An empty label file means no events."
            candidates = strays if count < 20 else {}
            for near in difflib.get_close_matches(recording.name, candidates, 1, 0.7):
                message += f" The nearest unused name is {near!r} in {strays[near].file.path.name}."
            found.append(Finding("unlabelled", "warning", recording.name, message))
        return found

    def _stored_normalizer(self, entries: list[Entry], notes: list[Finding]) -> Normalizer | None:
        """Return the statistics that are stored for just these recordings and their features."""
        items = self.layout.items["normalizer"]
        if split := entries[0].split:  # any other may have seen held-out data
            items = [item for item in items if split in item.folders]
        items = [item for item in items if "global_mean" in item.content] or items
        customized = self.chosen_extractor or self.grid or self.rate
        if len(items) == 1 and not (entries[0].features is None and customized):
            try:
                normalizer = read_normalizer(items[0].file.path)
                notes.append(assumed(f"stored normalizer: {items[0].file.path.name}"))
                return normalizer
            except DataError as error:
                by_speaker = items[0].file.suffix in (".ark", ".scp")  # usual in Kaldi, so no fault
                notes.append(assumed(str(error)) if by_speaker else error.finding)
        if self.layout.items["normalizer"]:
            notes.append(assumed("no stored normalizer is for just this data, so one is fitted"))
        return None


def _fitted(corpus: Corpus) -> Normalizer:
    return summarize(corpus).normalizer()
