"""Opening the recordings of a folder."""

import difflib
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from dataviz.core.classes import ClassSpec
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed, one_of, refused, warn
from dataviz.core.extraction import Extraction, Extractor
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import Stamp, stamp
from dataviz.core.recording import Recording
from dataviz.core.wording import listing
from dataviz.core.work import progress
from dataviz.features import KINDS
from dataviz.io import inventory
from dataviz.io.files import Columns, File, PathLike, existing
from dataviz.io.labels.base import UNITS
from dataviz.io.layout import Layout, find_recordings
from dataviz.io.matrices import bdnn
from dataviz.io.pairing import Entry, id_stem, names_of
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


@dataclass(frozen=True)
class CorpusReader:
    """The steps of `read_corpus`, which an app takes apart to show its first picture early."""

    path: Path
    like: Corpus | None = None
    labels: Any = None
    features: PathLike | Extractor | None = None
    grid: FrameGrid | None = None
    tier: str | None = None
    classes: ClassSpec = None
    unit: str | None = None
    channel: int | None = None
    rate: int | None = None
    key: str | None = None
    columns: Columns | None = None
    encoding: str | None = None
    errors: str = "raise"

    def __post_init__(self) -> None:
        one_of("errors", self.errors, ("raise", "skip"))
        one_of("unit", self.unit or "s", UNITS)
        if not isinstance(self.grid, FrameGrid | None):
            raise DataError(f"grid must be a dv.FrameGrid(rate, window, hop), not {self.grid!r}.")
        if self.like is not None and (not isinstance(self.like, Corpus) or self.classes):
            raise DataError("like= must be a Corpus, which brings its own classes=.")

    def _option(self, name: str) -> Any:
        """Return an option that shapes the features, or else that of the corpus to be like."""
        own = getattr(self, name)
        recipe = self.like and self.like.recipe
        return recipe.reading[name] if own is None and recipe else own

    @cached_property
    def _asked_for(self) -> Extractor | None:
        """The feature function that the user chose, if any."""
        if self.features is None and self.like is not None:
            return self.like.extractor
        named = KINDS.get(self.features) if isinstance(self.features, str) else None
        return self.features if callable(self.features) else named

    @cached_property
    def _extractor(self) -> Extractor:
        extractor: Any = self._asked_for or KINDS["log_mel"]
        return partial(extractor, grid=self.grid) if self.grid else extractor

    @cached_property
    def layout(self) -> Layout:
        """The files, listed and paired."""
        stored: Any = None if self._asked_for else self.features
        if isinstance(stored, str) and not Path(stored).expanduser().exists():
            raise DataError(f"features={stored!r} is no folder and none of {listing(KINDS)}.")
        labels = self.labels
        if hasattr(labels, "columns"):
            one_of("A column of the labels", "recording", labels.columns)
            labels = dict(list(labels.groupby("recording", observed=True)))
        elif isinstance(labels, list) and self.path.is_file():
            labels = {self.path.stem: labels}
        return find_recordings(
            self.path,
            labels,
            stored and existing(stored),
            compute=self._asked_for is not None,
            by_key=self._option("key") is None,
            encoding=self.encoding,
            columns=self.columns,
            channel=self._option("channel"),
        )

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
        names = Splits.ordered(entry.split for entry in self.layout.entries)
        options = {each.name: getattr(self, each.name) for each in fields(self)}
        return Splits(read_corpus, options, self._stamps, names, partial(self._read, first))

    def _read(self, first: int | None, splits: list[str], like: Corpus | None) -> Corpus:
        entries = [entry for entry in self.layout.entries if entry.split in splits]
        described, classes = self._description(entries)
        opened, failed = self._open(entries, described, like, first)
        rows = self._inventory(splits, opened, failed)
        problems, notes = inventory.account(rows)
        explained = {problem.message for problem in failed.values()}
        problems = [*failed.values(), *(p for p in problems if p.message not in explained)]
        inventory.require_none(self.path, problems, self.errors, left=bool(opened))

        notes = [*problems, *self.layout.notes, *notes, *self._unlabelled(opened)]
        stored = self._stored_normalizer(entries, notes) if like is None else None
        corpus = Corpus(
            opened.values(),
            tier=self.tier,
            classes=classes or None if self.classes is None or like else self.classes,
            like=like,
            voice=True,
            notes=notes,
        )
        corpus.inventory = [(str(file.path), file.role, file.reason) for file in rows]
        if like is None:
            corpus.stored = stored
            corpus.refit = _fitted if self.layout.items["normalizer"] else None
        if all(entry.features is None for entry in entries):
            corpus.extractor = self._extractor
        if like is not None:
            corpus.require_features_of(like)
        return corpus

    def _description(self, entries: list[Entry]) -> tuple[dict[str, Any], list[str]]:
        """Return what `write_corpus` noted of these recordings' features, and their classes."""
        found = []
        for file in (item.file for item in self.layout.items["description"]):
            paths = (entry.features.file.path for entry in entries if entry.features)
            if bdnn.is_description(file) and any(file.path.parent in p.parents for p in paths):
                found.append(bdnn.read_description(file))
        if len(set(map(repr, found))) > 1:
            raise DataError(
                f"The folders in {self.path} differ in features or classes. Read each alone."
            )
        return found[0] if found else ({}, [])

    def _open(
        self,
        entries: list[Entry],
        described: dict[str, Any],
        like: Corpus | None,
        first: int | None,
    ) -> tuple[dict[Entry, Recording], dict[Entry, Finding]]:
        """Return the recordings that open, and what is wrong with each of the others."""
        opener = Opener(
            Extraction(self._extractor),
            self._asked_for is not None,
            self._option("grid"),
            self._option("key"),
            self.unit,
            self._option("channel"),
            self._option("rate"),
            described,
            {id_stem(entry.source.stem) for entry in self.layout.entries},
            any(len(entry.labels) > 1 for entry in self.layout.entries),
        )
        opened, failed = {}, {}
        named = zip(names_of(entries, entries), entries, strict=True)
        for name, entry in progress(named, len(entries), "Opening files"):
            try:
                opened[entry] = opener(name, entry)
            except DataError as error:
                failed[entry] = replace(error.finding, recording=name)
            if len(opened) == first:
                break
        tier = self.tier or (like and like.numbering.tier) or None
        failed |= _odd_widths(opened) | _lacking_tier(opened, tier)
        return {entry: opened[entry] for entry in opened if entry not in failed}, failed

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
            for near in (
                difflib.get_close_matches(recording.name, strays, 1, 0.7) if count < 20 else ()
            ):
                message += f" The nearest unused name is {near!r} in {strays[near].file.path.name}."
            found.append(Finding("unlabelled", "warning", recording.name, message))
        return found

    def _stored_normalizer(self, entries: list[Entry], notes: list[Finding]) -> Normalizer | None:
        """Return the statistics that are stored for just these recordings and their features."""
        items = self.layout.items["normalizer"]
        if split := entries[0].split:  # any other may have seen held-out data
            items = [item for item in items if split in item.folders]
        items = [item for item in items if "global_mean" in item.content] or items
        computed = entries[0].features is None and (self._asked_for or self.grid or self.rate)
        if len(items) == 1 and not computed:
            try:
                normalizer = read_normalizer(items[0].file.path)
                notes.append(assumed(f"stored normalizer: {items[0].file.path.name}"))
                return normalizer
            except DataError as error:
                # Statistics by speaker are usual in Kaldi, and no fault.
                notes.append(
                    assumed(str(error))
                    if items[0].file.suffix in (".ark", ".scp")
                    else error.finding
                )
        if self.layout.items["normalizer"]:
            notes.append(assumed("no stored normalizer is for just this data, so one is fitted"))
        return None


def _fitted(corpus: Corpus) -> Normalizer:
    return summarize(corpus).normalizer()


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
