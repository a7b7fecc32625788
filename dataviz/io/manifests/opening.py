"""From a manifest to a corpus, whose recordings are opened when they are first asked for."""

import math
import os
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dataviz.core.corpus import COLUMNS, Corpus
from dataviz.core.errors import DataError, Finding, assumed, refused
from dataviz.core.labels import Labels
from dataviz.core.lazy import part
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio
from dataviz.core.wording import counted, listing
from dataviz.core.work import progress
from dataviz.io import formats, inventory
from dataviz.io.files import File, existing, is_hidden
from dataviz.io.folder import own_labels
from dataviz.io.manifests.manifest import Manifest, objects
from dataviz.io.manifests.records import is_sound
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Item, Row, attach_labels
from dataviz.io.recordings import Opener, misfits

SAMPLE = 200  # recordings that are opened at once, spread over the manifest
_UNLISTED = "no manifest lists it"
_ROUNDING = 0.051  # seconds by which a time that was rounded to tenths may be off


def read(
    options: CorpusOptions,
    whole: Manifest,
    first: int | None,
    splits: list[str],
    like: Corpus | None,
) -> Corpus:
    """Open the rows of some splits, or only the `first` so many that have a file."""
    rows = np.flatnonzero(objects(map({*splits, ""}.__contains__, whole["split"])))
    manifest = whole.take(rows)
    _name(manifest)
    if first is not None:
        manifest = manifest.take(np.argsort(manifest["fault"].astype(bool), stable=True)[:first])
    listed = _Listed(options, manifest)
    files, notes = listed.attach(options)
    opened = listed.open_now(options.tier or (like and like.numbering.tier) or None)

    bad = manifest["fault"].astype(bool)
    problems = [listed.problem(row) for row in np.flatnonzero(bad).tolist()]
    title = options.path if isinstance(options.path, Path) else "The manifest"
    notes += manifest.notes + inventory.account(
        title, files, problems, options.errors, bool(opened)
    )
    columns = listed.columns()
    for row, recording in opened.items():
        columns["duration"][row] = recording.seconds
    seen = _files(options, whole, manifest, files)
    if left := [Path(x[0]).name for x in seen if x[2] == _UNLISTED and is_sound(x[0])]:
        notes.append(assumed(f"{counted(len(left), 'sound file')} not listed: {listing(left, 3)}"))
    classes = options.classes
    if classes is None and like is None and manifest["number"].any():
        numbers = set(zip(manifest["number"], manifest["label"], strict=True))
        classes = [x[1] for x in sorted((int(n), label) for n, label in numbers if n and label)]
    columns = {name: column[~bad] for name, column in columns.items()}
    corpus = Corpus(
        opened.values(),
        tier=options.tier,
        classes=classes,
        like=like,
        notes=notes,
        columns=columns,
        open_row=listed.open if len(opened) < len(columns["name"]) else None,
    )
    corpus.inventory = seen
    if corpus[0].audio is not None and (options.chosen_extractor or not manifest["features"].any()):
        corpus.extractor = options.extractor
    if like is not None:
        corpus.require_features_of(like)
    return corpus


def _label_items(labels: str | os.PathLike, options: CorpusOptions) -> list[Item]:
    """Return the labels under a path, or those that fit a pattern under the manifest's root."""
    path, pattern = Path(labels), "*"
    if isinstance(labels, str) and "*" in labels:
        home = options.path if isinstance(options.path, Path) else Path.cwd()
        home = Path(options.root or (home if home.is_dir() else home.parent))
        pattern = labels
        path = home / next(folder for folder in path.parents if "*" not in str(folder))
    _, items = inventory.items_of(existing(path), replace(options, columns=None))
    return [x for x in items if x.role in ("labels", "regions") and x.file.path.match(pattern)]


def _name(manifest: Manifest) -> None:
    """Name the rows that have no id after their file, and give each repeated name a fault."""
    names, paths, start = manifest["name"], manifest["path"], manifest["start"]
    if len(rows := np.flatnonzero(~names.astype(bool) & paths.astype(bool))):
        files = list(dict.fromkeys(paths[rows]))
        stems = [path.rpartition(os.sep)[2].rsplit(".", 1)[0] for path in files]
        if len(set(stems)) < len(files):
            shared = len(os.path.commonpath(files).rstrip(os.sep)) + 1
            stems = [path[shared:].replace(os.sep, "/") for path in files]
            bare = [stem.rsplit(".", 1)[0] for stem in stems]
            stems = bare if len(set(bare)) == len(bare) else stems
        names[rows] = objects(map(dict(zip(files, stems, strict=True)).get, paths[rows]))
        if len(files) < len(rows):  # excerpts or channels of one file
            cut = rows[~np.isnan(start[rows])]
            times = {time: f"@{time:.10g}" for time in set(start[cut].tolist())}
            names[cut] += objects(map(times.get, start[cut].tolist()))
            if len(set(channels := manifest["channel"][rows])) > 1:
                names[rows] += objects("" if x is None else f"#{x}" for x in channels)
    named = np.flatnonzero(names)
    if len(set(names[named])) == len(named):
        return
    pairs = list(zip(manifest["split"][named], names[named], strict=True))
    if len(set(pairs)) == len(pairs):  # each split has its own ids
        names[named] = [f"{split}/{name}" for split, name in pairs]
    firsts: dict[str, int] = {}
    for row, name in enumerate(names):
        if name and (known := firsts.setdefault(name, row)) != row:
            cause = f"{name} is repeated from {manifest.where(known)}."
            manifest["fault"][row] = f"{cause} Remove one, or give each row an id of its own."


class _Listed:
    """Opens the rows of a manifest."""

    def __init__(self, options: CorpusOptions, manifest: Manifest) -> None:
        self._manifest = manifest
        self._options = replace(options, path=None, labels=None)  # it travels to workers
        self._opener = Opener(self._options, [], {})
        self._sounds: dict[tuple[str, int | None], Audio] = {}
        self._labelled: dict[int, Row] = {}  # the rows, if labels= was paired with them
        self._files: dict[int, Row] = {}  # of excerpts that have no id, and so their file's labels
        self._labels: dict[Row, Labels | None] = {}  # of those files

    def attach(self, options: CorpusOptions) -> tuple[list[File], list[Finding]]:
        """Pair ``labels=`` with the rows by name. Return its files, and notes."""
        labels, manifest = options.labels, self._manifest
        if options.features_path is not None:
            raise DataError("With a manifest, features= takes a function. List stored ones in it.")
        if labels is None or (isinstance(labels, str) and labels == "folders"):
            return [], []
        if isinstance(labels, str | os.PathLike):
            items = _label_items(labels, options)
            files = list(dict.fromkeys(item.file for item in items))
        else:
            files, items = [], own_labels(labels)
        if not items:
            raise DataError("labels= names no labels of a known kind.")
        self._labelled = {row: self._row(row) for row in np.flatnonzero(manifest["name"]).tolist()}
        files_of: dict[str, Row] = {}
        for number, row in self._labelled.items():
            row.labels.clear()
            name = re.split("[@#]", manifest["name"][number])[0]
            is_excerpt = not np.isnan([manifest["start"][number], manifest["end"][number]]).all()
            is_file_name = name.rpartition("/")[2] == row.source.file.path.stem
            if is_excerpt and is_file_name and row.source.role == "audio":
                whole = Row(replace(row.source, stem=row.source.file.path.stem))
                self._files[number] = files_of.setdefault(name, whole)
        rows = [row for number, row in self._labelled.items() if number not in self._files]
        rows += files_of.values()
        notes = attach_labels(rows, items, given=True, shared=False)[1]
        self._opener = Opener(self._options, rows, {})
        manifest.set_labels_aside()
        return files, notes

    def open_now(self, tier: str | None) -> dict[int, Recording]:
        """Open a sample, or all that the classes or ``errors="skip"`` need, and record their faults."""
        manifest = self._manifest
        good = np.flatnonzero(~manifest["fault"].astype(bool))
        timed = self._labelled or "intervals" in manifest.roles
        if len(good) > SAMPLE and self._options.errors == "raise" and not timed:
            sample = good[np.linspace(0, len(good) - 1, SAMPLE, dtype=int)]
            good = np.union1d(sample, good[self._doubtful(good)])
        opened, rows = {}, {}
        for row in progress(good.tolist(), len(good), "Opening files"):
            try:
                pair = self._labelled.get(row) or self._row(row)
                opened[pair] = self._open(row, pair)
                rows[pair] = row
            except DataError as error:
                manifest["fault"][row] = str(error)
        for pair, cause in misfits(opened, tier).items():
            manifest["fault"][rows.pop(pair)] = cause
        return {row: opened[pair] for pair, row in rows.items()}

    def _doubtful(self, rows: np.ndarray) -> np.ndarray:
        """Return which rows do not fit their files, among those files that excerpts are cut from."""
        manifest = self._manifest
        paths = manifest["path"][rows]
        lengths, rates = {}, {}
        for path in dict.fromkeys(filter(None, paths[manifest["start"][rows] > 0])):
            try:
                sound = self._sound(path, self._options.inherited("channel"))
                lengths[path], rates[path] = sound.duration, sound.rate
            except DataError:
                lengths[path] = -1.0
        length = objects(map(lengths.get, paths)).astype(float)
        start, end = self._span(rows, objects(map(rates.get, paths)).astype(float))
        return (start < 0) | (start >= end) | (start >= length) | (end > length + _ROUNDING)

    def _span(
        self, rows: np.ndarray | int, rate: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and the end of rows in seconds, or NaN where they do not say."""
        manifest = self._manifest
        start, end, duration = (
            manifest[role][rows] / np.where(manifest[f"{role} in samples"][rows], rate, 1)
            for role in ("start", "end", "duration")
        )
        start = np.where(np.isnan(start) & ~np.isnan(end), 0, start)
        return start, np.where(np.isnan(end), start + duration, end)

    def problem(self, row: int) -> Finding:
        """Return a row's fault, with its place."""
        manifest = self._manifest
        return refused(
            f"{manifest.where(row)}: {manifest['fault'][row]}", manifest["name"][row] or ""
        )

    @cached_property
    def _rows(self) -> dict[str, int]:
        good = np.flatnonzero(~self._manifest["fault"].astype(bool))
        return dict(zip(self._manifest["name"][good], good.tolist(), strict=True))

    def open(self, name: str) -> Recording:
        """Return a recording that was left for later."""
        row = self._rows[name]
        try:
            return self._open(row, self._row(row))
        except DataError as error:
            cause = f'{self._manifest.where(row)}: {error} errors="skip" opens the rest.'
            raise DataError(cause) from error

    def _row(self, row: int) -> Row:
        """Return what a row is made of, under its name."""
        name, path, stored, intervals = (
            self._manifest[role][row] for role in ("name", "path", "features", "intervals")
        )
        *folders, stem = name.split("/")
        source = Item(
            File(Path(path or getattr(stored, "archive", ""))), "audio", (*folders,), stem
        )
        found = Row(source)
        if stored is not None:
            found.features = replace(source, role="features", key=name, content={"": stored})
        elif source.file.suffix == ".npy":
            found.features = replace(source, role="features")
        if found.features and (path is None or stored is None):
            found.source = found.features
        if intervals is not None:
            found.labels.append(replace(source, role="labels", content=intervals))
        return found

    def _open(self, row: int, pair: Row) -> Recording:
        manifest, source = self._manifest, pair.source
        name, notes = manifest["name"][row], []
        start = 0.0 if math.isnan(manifest["start"][row]) else manifest["start"][row]
        if source.role == "audio":
            channel = self._options.inherited("channel")
            sound = self._sound(
                str(source.file), manifest["channel"][row] if channel is None else channel
            )
            start, source.content = self._excerpt(row, sound)
            stated = np.nan if manifest["duration in samples"][row] else manifest["duration"][row]
            slack = 0.5 if stated % 1 == 0 else 0.1  # for rounding, and for a codec's padding
            if source.content is sound and abs(stated - sound.duration) > slack:
                message = (
                    f"{manifest.where(row)} says {stated:g} s, but all {sound.duration:g} s of its "
                    "file are used. A start of 0 would cut it."
                )
                notes.append(Finding("length_mismatch", "warning", name, message))
        elif source.content is None:
            if start:
                raise DataError(f"{source} holds features, from which no excerpt can be cut.")
            source.content = formats.identified(source.file, "arrays").read()
        recording = self._opener.open(name, pair)
        if row in self._files and (labels := self._labels_of(self._files[row], sound)) is not None:
            recording = replace(recording, annotation=labels.within(start, start + recording.end))
        if manifest["end in samples"][row] and not (len(recording.features) or self._options.unit):
            raise DataError(
                f"taken as samples, {manifest['start'][row]:g} to {manifest['end'][row]:g} is too "
                "short for a frame. Say what the times are, with unit='s' or unit='samples'."
            )
        own = {role: manifest[role][row] for role in ("label", "text", "speaker")}
        return replace(recording, **own, start=float(start), notes=(*recording.notes, *notes))

    def _labels_of(self, file: Row, sound: Audio) -> Labels | None:
        if file not in self._labels:
            file.source.content = sound
            whole = self._opener.open(file.source.stem, file)
            if isinstance(whole.annotation, np.ndarray):
                raise DataError(
                    f"the labels of {file.source} are an array, from which no excerpt is cut. "
                    "Give intervals, or give each row an id and labels of its own."
                )
            self._labels[file] = whole.annotation
        return self._labels[file]

    def _sound(self, path: str, channel: int | None) -> Audio:
        if (path, channel) not in self._sounds:
            file = formats.identified(File(Path(path), channel=channel), "audio")
            self._sounds[path, channel] = file.read()
        return self._sounds[path, channel]

    def _excerpt(self, row: int, sound: Audio) -> tuple[float, Audio]:
        """Return where a row starts in its file, and its sound."""
        if all(math.isnan(self._manifest[role][row]) for role in ("start", "end")):
            return 0.0, sound
        start, end = map(float, self._span(row, sound.rate))
        end = sound.duration if np.isnan(end) else end
        span = f"it runs from {start:.10g} to {end:.10g} s"
        if start >= sound.duration or end > sound.duration + _ROUNDING:
            raise DataError(
                f"{span}, past the end of {self._manifest['path'][row]} at {sound.duration:.6g} s. "
                "Mend the times, or give their unit=."
            )
        if not 0 <= start < end:
            raise DataError(f"{span}, but must start from 0 on and end later.")
        first, last = round(start * sound.rate), min(round(end * sound.rate), len(sound))
        return start, replace(sound, data=part(sound.data, first, last))

    def columns(self) -> dict[str, np.ndarray]:
        """Return the columns of ``corpus.table``, with NaN for a duration that only a file can tell."""
        manifest, rows = self._manifest, np.arange(len(self._manifest))
        rates = {path: sound.rate for (path, _), sound in self._sounds.items()}
        rate = objects(map(rates.get, manifest["path"])).astype(float)
        start, end = self._span(rows, rate)
        stated = np.where(manifest["duration in samples"], np.nan, manifest["duration"])
        columns = {name: manifest[name] for name in COLUMNS}
        columns["start"] = np.nan_to_num(start)
        columns["duration"] = np.where(np.isnan(start), stated, end - start)
        if set(manifest["channel"]) != {None}:
            columns["channel"] = manifest["channel"]
        for name, column in manifest.others.items():
            is_taken = name in (*columns, "end")  # which would cut, if the table is read again
            columns[f"manifest_{name}" if is_taken else name] = column
        return columns


def _files(
    options: CorpusOptions, whole: Manifest, manifest: Manifest, labels: list[File]
) -> list[tuple[str, str, str]]:
    """Return the rows of ``corpus.files``: all that is listed, and whatever else a folder holds."""
    found = {}
    if isinstance(options.path, Path):
        for path in options.paths:
            hidden = is_hidden(path, options.path)
            found[str(path)] = "other", "hidden" if hidden else _UNLISTED
    if len(manifest) < len(whole):
        for path, split in zip(whole["path"], whole["split"], strict=True):
            found[path] = "other split", f"split={split!r} reads it"
    bad = manifest["fault"].astype(bool)
    for row in np.flatnonzero(bad):
        found[manifest["path"][row]] = "unused", manifest["fault"][row]
    found |= dict.fromkeys(manifest["path"][~bad], ("audio", "the manifest lists it"))
    for path in whole.sources:
        found[str(path)] = (
            "features" if path.suffix == ".ark" else "manifest",
            "it gives recordings",
        )
    found |= {str(file): (file.role, file.reason) for file in labels}
    return [(path, role, reason) for path, (role, reason) in found.items() if path]
