"""Opening the recordings of a folder or a manifest."""

import copy
import difflib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dataviz.core.classes import ClassSpec
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, assumed, warn
from dataviz.core.extraction import Extractor
from dataviz.core.grid import FrameGrid
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import Stamps
from dataviz.core.recording import Recording
from dataviz.core.wording import natural
from dataviz.io import inventory
from dataviz.io.files import Columns, File, PathLike, existing
from dataviz.io.folder import Folder
from dataviz.io.manifests import finding, opening
from dataviz.io.manifests.manifest import Manifest
from dataviz.io.matrices import bdnn
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Row
from dataviz.io.recordings import Opener, labels_in, only_labels
from dataviz.io.single import read_normalizer
from dataviz.io.splits import Splits
from dataviz.stats.summary import summarize

if TYPE_CHECKING:
    import pandas as pd

type Source = PathLike | pd.DataFrame | Iterable[PathLike]


def read_corpus(
    path: Source,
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
    root: PathLike | None = None,
) -> Corpus:
    """Open a folder of recordings, a manifest or one recording. Only headers and labels are read now.

    Files pair by name, in subfolders too. ``corpus.files`` says what became of each, and
    ``corpus.notes`` what was assumed.

    Parameters
    ----------
    path : path, DataFrame or list
        A folder or file of audio or features; or a manifest, which may be a DataFrame or a list of
        paths too. See docs/formats.md.
    split : str, optional
        Which split to take where the path has several; by default the training one. Any other
        gets its classes and its normalizer. ``"all"`` joins them.
    like : Corpus, optional
        A training part that was read apart. Its features, tier, classes and normalizer are used.
    labels : path, pattern, dict or DataFrame, optional
        A folder or file of labels, or a pattern such as ``"*.rttm"`` that picks among those under
        `path`. Or your own: a dict by recording of what `Corpus.from_arrays` takes, or a table
        with recording, start, end and label. ``"folders"`` makes each folder a class of clips.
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
        The unit of the times in labels or in a manifest, where it is not the format's own.
    channel : int, optional
        The channel to take, of the audio and of labels that name channels. By default, all.
    rate : int, optional
        Resample all audio to this rate. By default nothing is resampled.
    key : str, optional
        The array to take from feature files that hold several.
    columns : dict, optional
        The name, or number from 0, of a label table's column for "start", "end", "duration",
        "label", "recording", "tier" or "channel"; or of a manifest's for "path", "name", "start",
        "end", "duration", "label", "text", "speaker", "channel" or "split". None says that there
        is none.
    encoding : str, optional
        The code page of text files that are not Unicode, such as ``"gbk"``.
    errors : {"raise", "skip"}
        Whether data that cannot be used stops the call, all named in one error, or is left out
        with a warning.
    root : path, optional
        The folder that a manifest's paths start from.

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
    if isinstance(path, Iterator):  # Path.glob's order differs between machines
        path = sorted(path, key=lambda each: natural(str(each)))
    elif getattr(path, "ndim", 0) == 1:  # a Series
        path = list(cast(Iterable[PathLike], path))
    in_memory = isinstance(path, list | tuple) or hasattr(path, "columns")
    source = copy.copy(path) if in_memory else existing(cast(PathLike, path))
    reader = CorpusReader(source, like, *options, errors, root and existing(root))
    corpus = reader.splits().pick(split, like)
    warn(corpus.notes)
    return corpus


class CorpusReader(CorpusOptions):
    """The steps of `read_corpus`, which an app takes apart to show its first picture early."""

    @cached_property
    def folder(self) -> Folder:
        """The files, listed and paired."""
        return Folder(self)

    @cached_property
    def manifest(self) -> Manifest | None:
        """What lists the recordings, if anything does."""
        return finding.manifest_of(self)

    @property
    def count(self) -> int:
        """The number of recordings in all splits."""
        return len(self.folder.rows if self.manifest is None else self.manifest)

    def splits(self, first: int | None = None) -> Splits[Corpus]:
        """Return the splits, each with all of its recordings or only so many good ones."""
        if self.manifest is not None:
            paths_listed = dict.fromkeys(filter(None, self.manifest["path"]))
            stamped = Stamps(self.manifest.sources, paths_listed)
            read = partial(opening.read, self, self.manifest, first)
            names = list(set(self.manifest["split"]))
            return Splits(read_corpus, self.arguments(), stamped, names, read)
        if self.root is not None:
            raise DataError(f"{self.path} is no manifest and holds none, so root= does not apply.")
        rows = self.folder.rows
        if not rows:
            raise DataError(f"{self.path} has labels but no audio or features. Name both: labels=.")
        files = {item.file for row in rows for item in row.items}
        arrays = (x for row in rows if row.features for x in row.features.content.values())
        files.update(map(File, {stored.archive for stored in arrays if stored.archive}))
        stamps = {x.path: x.stamp for x in sorted(files, key=str) if x.path.exists()}
        names = [row.split for row in rows]
        return Splits(read_corpus, self.arguments(), stamps, names, partial(self._read, first))

    def labels_alone(self) -> Corpus:
        """Return the labels under a path that has no audio and no features."""
        found, faults = {}, []
        for item in self.folder.items("labels"):
            name = item.file.path.name
            try:
                for key, labels in labels_in(item, self.unit).items():
                    found[f"{key} in {name}" if key in found else key or name] = labels
            except DataError as error:
                faults.append(error)
        if not found:
            raise faults[0]
        files = [file for file in self.folder.files if file.role == "unused" and file.reason]
        problems = inventory.account(self.path, files, [error.finding for error in faults], "skip")
        return only_labels(found, problems)

    def _read(self, first: int | None, splits: list[str], like: Corpus | None) -> Corpus:
        rows = [row for row in self.folder.rows if row.split in splits]
        described, noted_classes = self._description(rows)
        tier = self.tier or (like and like.numbering.tier) or None
        opened, failed = Opener(self, self.folder.rows, described).open_all(rows, tier, first)
        files = self._files(splits, failed)
        notes = inventory.account(self.path, files, [*failed.values()], self.errors, bool(opened))
        notes += self.folder.notes + self._unlabelled(opened)
        stored = self._stored_normalizer(rows, notes) if like is None else None
        classes = (noted_classes or None) if self.classes is None or like else self.classes
        corpus = Corpus(opened, tier=self.tier, classes=classes, like=like, voice=True, notes=notes)
        corpus.inventory = [(str(file), file.role, file.reason) for file in files]
        if rows[0].features is None:
            corpus.extractor = self.extractor
        if like is None:
            corpus.stored = stored
            corpus.refit = _fitted if self.folder.items("normalizer") else None
        else:
            corpus.require_features_of(like)
        return corpus

    def _description(self, rows: list[Row]) -> tuple[dict[str, Any], list[str]]:
        """Return what `write_corpus` noted of these recordings' features, and their classes."""
        folders = {file.path.parent for file in {x.features.file for x in rows if x.features}}
        above = folders.union(*(folder.parents for folder in folders))
        files = [item.file for item in self.folder.items("description")]
        found = [x.read() for x in files if bdnn.is_description(x) and x.path.parent in above]
        if len(set(map(repr, found))) > 1:
            raise DataError(
                f"{self.path} has folders that differ in features or classes. Read each alone."
            )
        return found[0] if found else ({}, [])

    def _files(self, splits: list[str], failed: dict[Row, Finding]) -> list[File]:
        """Return all files, each with its role when these splits are read."""
        verdicts: dict[File | Path, tuple[str, str] | None] = {}  # None for what is read
        # The rows that are read come last, since they may share a file or a folder with others.
        for row in sorted(self.folder.rows, key=lambda x: x.split in splits and x not in failed):
            verdict = None
            if row in failed:
                verdict = "unused", failed[row].message
            elif row.split and row.split not in splits:
                verdict = "other split", f"split={row.split!r} reads it"
            elif row.split not in splits:
                verdict = "unused", f"{row.source} lies in no split. Move it into one."
            verdicts |= {item.file: verdict for item in row.items}
            if row.split and row not in failed:
                verdicts[row.source.file.path.parent] = verdict
        files = []
        for file in self.folder.files:  # one that is unused is for its folder's split to report
            verdict = verdicts.get(file.path.parent if file.role == "unused" else file)
            role, reason = verdict or (file.role, file.reason)
            files.append(File(file.path, role=role, reason=reason))
        return files

    def _unlabelled(self, recordings: list[Recording]) -> list[Finding]:
        """Name the recordings with no labels, where others have some or some labels have none."""
        bare = [recording.name for recording in recordings if recording.annotation is None]
        strays = {item.key or item.stem: item.file.path.name for item in self.folder.strays}
        if len(bare) == len(recordings) and not strays:
            return []
        found = []
        for count, name in enumerate(bare):
            message = "unlabelled, so batches leave it out. An empty label file means no events."
            for near in difflib.get_close_matches(name, strays if count < 20 else {}, 1, 0.7):
                message += f" The nearest unused name is {near!r} in {strays[near]}."
            found.append(Finding("unlabelled", "warning", name, message))
        return found

    def _stored_normalizer(self, rows: list[Row], notes: list[Finding]) -> Normalizer | None:
        """Return the statistics that are stored for just these recordings and their features."""
        items = self.folder.items("normalizer")
        if split := rows[0].split:  # any other may have seen held-out data
            items = [item for item in items if split in item.folders]
        items = [item for item in items if "global_mean" in item.content] or items
        customized = self.chosen_extractor or self.grid or self.rate
        if len(items) == 1 and not (rows[0].features is None and customized):
            try:
                normalizer = read_normalizer(items[0].file.path)
                notes.append(assumed(f"stored normalizer: {items[0].file.path.name}"))
                return normalizer
            except DataError as error:
                by_speaker = items[0].file.suffix in (".ark", ".scp")  # usual in Kaldi, so no fault
                notes.append(assumed(str(error)) if by_speaker else error.finding)
        if self.folder.items("normalizer"):
            notes.append(assumed("no stored normalizer is for just this data, so one is fitted"))
        return None


def _fitted(corpus: Corpus) -> Normalizer:
    return summarize(corpus).normalizer()
