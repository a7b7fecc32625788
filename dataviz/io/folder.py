"""A folder as a table of recordings, each with the files that belong to it."""

from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from dataviz.core.classes import as_annotation
from dataviz.core.errors import DataError, Finding, assumed, one_of
from dataviz.core.wording import counted, listing, natural
from dataviz.io import formats
from dataviz.io.files import File, Unrecognized, existing
from dataviz.io.inventory import items_of
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Item, Matcher, Row, attach_labels
from dataviz.io.splits import kind_of_split, split_names, split_word


class Folder:
    """The recordings under a path, from listing and pairing its files. No audio is opened.

    Attributes
    ----------
    files : list of File
        All that were seen.
    rows : list of Row
    strays : list of Item
        Labels with no recording.
    notes : list of Finding
    """

    def __init__(self, options: CorpusOptions) -> None:
        self._options = options
        root, stored, given = options.path, options.features_path, options.labels is not None
        self.files, self._items = items_of(root, options)
        if own := [item for item in self.items("audio", "features") if item.file.path == root]:
            self._choose(own[0].role, own, "another recording than the one that was named")
        if stored is not None:
            self._choose_named(stored, "features", "normalizer", "description")
        if options.chosen_extractor and self.items("audio"):
            self._choose("features", [], "features= computes other features from the audio")
        if given:
            self._choose_labels()

        self.rows = _rows(self.items("audio"), self.items("features"), stored is not None)
        self.may_be_classes = False  # whether its folders could be, with labels="folders"
        self.strays, self.notes = list[Item](), list[Finding]()
        if self.rows:
            labels, shared = self.items("labels", "regions"), root.is_file() and not given
            self.strays, self.notes = attach_labels(self.rows, labels, given, shared)
            if not any(row.split for row in self.rows):
                self.notes += _split_by_labels(self.rows)
            folders = {row.source.folders[-1:] for row in self.rows if row.features is None}
            named = [folder for folder in folders if not kind_of_split("".join(folder))]
            self.may_be_classes = len(named) > 1 and not any(row.labels for row in self.rows)
            if self.may_be_classes:
                self.notes.append(assumed("if each folder is a class, say labels='folders'"))
        elif not self.items("labels"):
            _refuse(root, self.files)

    def items(self, *roles: str) -> list[Item]:
        """Return what the files hold of some roles."""
        return [item for item in self._items if item.role in roles]

    def _choose(self, role: str, chosen: list[Item], reason: str) -> None:
        """Keep only the items of a role that the user asked for."""
        kept = {item.file for item in chosen}
        for file in {item.file for item in self.items(role)} - kept:
            file.mark("other", reason)
        self._items = [item for item in self._items if item.role != role] + chosen

    def _choose_named(self, path: Path, *roles: str) -> None:
        """Take the items of a role, and of those that go with it, from a path that the user named."""
        files, items = items_of(path, self._options)
        files = [file for file in files if file.role == "unused" and file.reason]
        if not any(item.role == roles[0] for item in items):
            causes = listing((file.reason for file in files), 3, " ")
            raise DataError(f"{roles[0]}= names no {roles[0]} of a known kind. {causes}".strip())
        for role in roles:
            if chosen := [item for item in items if item.role == role]:
                self._choose(role, chosen, f"{roles[0]}= names other files")
                files += [item.file for item in chosen]
        self.files = list({file.path: file for file in self.files + files}.values())

    def _choose_labels(self) -> None:
        labels = self._options.labels
        for file in self.files:
            if formats.seems(file, formats.UNSUPPORTED_LABELS):
                file.mark("other", "labels= names other files")
        if isinstance(labels, list) and self._options.path.is_file():
            labels = {self._options.path.stem: labels}
        if not isinstance(labels, str | PathLike):
            chosen = own_labels(labels)
        elif isinstance(labels, str) and "*" in labels:
            chosen = [item for item in self.items("labels") if item.file.path.match(labels)]
            if not chosen:
                raise DataError(f"No label file is named like labels={labels!r}.")
        else:
            return self._choose_named(existing(labels), "labels", "regions")
        self._choose("labels", chosen, "labels= names other files")


def own_labels(labels: Any) -> list[Item]:
    """Return the labels that the user gave by recording, as a dict or a DataFrame."""
    if hasattr(labels, "columns"):
        one_of("A column of the labels", "recording", labels.columns)
        labels = dict(list(labels.groupby("recording", observed=True)))
    if not isinstance(labels, Mapping):
        raise DataError(
            f"labels= takes a path, a dict or a DataFrame, not {type(labels).__name__}."
        )
    own = Item(File(Path("labels="), role="labels"), "labels", (), "")
    given = {str(key): as_annotation(x, f"labels[{key!r}]") for key, x in labels.items()}
    return [own.entry(key, x) for key, x in given.items() if x is not None]


def _rows(audio: list[Item], features: list[Item], named: bool) -> list[Row]:
    """Make a row for each sound file or, if there are more of those, for each set of features."""
    sources = audio if len(audio) >= len(features) or (named and audio) else features
    sources = sorted(sources, key=lambda item: natural("/".join((*item.folders, item.stem))))
    rows = list(map(Row, sources, _splits(sources), strict=True))
    for row in rows:
        row.source.kind = kind_of_split(row.split)
    for item in audio + features:
        item.file.reason = (
            f"{item} is not used: {counted(len(audio), 'sound file')} and {len(features):,} of "
            "features do not pair one to one. Move some away, or say which to use: "
            "features='log_mel' computes features, and features=folder names stored ones."
        )
    stored = dict(enumerate(sources))
    if sources and sources[0].role == "audio":
        pairs = Matcher(sources).pair(features)
        stored = {own[0]: item for item, own in pairs.items() if len(own) == 1}
    lacking = [source for place, source in enumerate(sources) if place not in stored]
    if named and lacking:
        raise DataError(f"features= has no file for {listing(lacking)}.")
    for place, row in enumerate(rows):
        row.features = None if lacking else stored[place]
        for item in row.items:
            item.file.use(item.role, "a recording")
    return rows


def _splits(sources: list[Item]) -> list[str]:
    """Return each recording's split. A file's name marks one only if the file is all of it."""
    paths = [item.file.path for item in sources]
    words = {split_word(path.name)[0] for path in paths if not any(map(str.isdigit, path.stem))}
    one_each = len(words - {""}) == len(paths)
    return split_names(paths, by_file=one_each or all(item.key for item in sources))


def _split_by_labels(rows: list[Row]) -> list[Finding]:
    """Put recordings in the splits that their labels lie in, as with train.rttm and test.rttm."""
    kinds = {row: {item.kind for item in row.labels} - {""} for row in rows}
    found = set().union(*kinds.values())
    if "train" not in found or len(found) < 2:
        return []
    marked = {item.file.path for row in rows for item in row.labels if item.kind}
    names = listing(sorted(path.name for path in marked), 4)
    if any(len(own) > 1 for own in kinds.values()):
        raise DataError(
            f"{names} put a recording in several splits. Pick some with labels=, such as 'fold1_*'."
        )
    # A word such as "dev" inside a longer name is too weak a sign on its own.
    sure = (split_word(p.stem)[0] == p.stem.lower() or split_word(p.parent.name)[0] for p in marked)
    if "test" not in found and not all(sure):
        note = f"the recordings of {names} are one corpus; split() or valid= holds some out"
        return [assumed(note)]
    for row, own in kinds.items():
        row.split = next(iter(own), "")
    return []


def _refuse(root: Path, files: list[File]) -> NoReturn:
    if root.is_file():
        formats.identified(File(root), "arrays").read()  # for the cause
    if causes := [file.reason for file in files if file.role == "unused" and file.reason]:
        raise DataError(listing(causes, 20, "\n"))
    kinds = Counter(file.suffix or "no suffix" for file in files)
    found = listing(f"{count} {kind}" for kind, count in kinds.items())
    raise Unrecognized(
        f"{root} holds no audio and no features{found and f', only {found}'}. docs/formats.md "
        "lists what can be read."
    )
