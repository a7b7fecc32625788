"""A folder as a table of recordings, each with the files that belong to it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from dataviz.core.classes import as_annotation
from dataviz.core.errors import DataError, Finding, assumed, one_of
from dataviz.core.wording import counted, listing, natural
from dataviz.io import formats
from dataviz.io.files import File, Unrecognized, existing, walk
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Entry, Item, Matcher, attach_labels
from dataviz.io.roles import neighbours, sort_by_role
from dataviz.io.splits import kind_of_split, split_names, split_word


class Layout:
    """The recordings under a path, from listing and pairing its files. No audio is opened.

    Attributes
    ----------
    files : dict
        All files that were seen, by path.
    items : dict
        Those of each role.
    entries : list of Entry
    strays : dict
        Labels with no recording, by name.
    notes : list of Finding
    """

    def __init__(self, options: CorpusOptions) -> None:
        self._options = options
        root, stored, given = options.path, options.features_path, options.labels is not None
        by_key = options.inherited("key") is None
        paths = neighbours(root) if root.is_file() else walk(root)
        files, self.items = sort_by_role(root, paths, options, by_key)
        self.files = {file.path: file for file in files}
        for role in ("audio", "features"):
            if own := [item for item in self.items[role] if item.file.path == root]:
                self._choose(role, own, "another recording than the one that was named")
        if stored is not None:
            self._choose_named("features", stored, by_key)
        if options.chosen_extractor and self.items["audio"]:
            self._choose("features", [], "features= computes other features from the audio")
        if given:
            self._choose_labels(options.labels)

        self.entries = _recordings(self.items["audio"], self.items["features"], stored is not None)
        self.strays, self.notes = dict[str, Item](), list[Finding]()
        if self.entries:
            found = self.items["labels"] + self.items["regions"]
            shared = root.is_file() and not given
            self.strays, self.notes = attach_labels(self.entries, found, given, shared)
            if not any(entry.split for entry in self.entries):
                self.notes += _split_by_labels(self.entries)
        elif not self.items["labels"]:
            _refuse(root, list(self.files.values()))

    def _choose(self, role: str, chosen: list[Item], reason: str) -> None:
        """Keep only the items of a role that the user asked for."""
        kept = {item.file for item in chosen}
        for item in self.items[role]:
            if item.file not in kept:
                item.file.mark("other", reason)
        self.items[role] = chosen

    def _choose_named(self, role: str, path: Path, by_key: bool) -> None:
        """Take a role's items, and those that go with them, from a folder or file that the user named."""
        files, items = sort_by_role(path, walk(path), self._options, by_key)
        faults = [file for file in files if file.role == "unused" and file.reason]
        if not items[role]:
            causes = listing((file.reason for file in faults), 3, " ")
            raise DataError(f"{role}= names no {role} of a known kind. {causes}".strip())
        self.files |= {file.path: file for file in faults}
        for each in (role, "regions") if role == "labels" else (role, "normalizer", "description"):
            if items[each]:
                self._choose(each, items[each], f"{role}= names other files")
                self.files |= {item.file.path: item.file for item in items[each]}

    def _choose_labels(self, labels: Any) -> None:
        for file in self.files.values():
            if formats.seems(file, formats.UNSUPPORTED_LABELS):
                file.mark("other", "labels= names other files")
        if hasattr(labels, "columns"):
            one_of("A column of the labels", "recording", labels.columns)
            labels = dict(list(labels.groupby("recording", observed=True)))
        elif isinstance(labels, list) and self._options.path.is_file():
            labels = {self._options.path.stem: labels}
        if isinstance(labels, Mapping):
            own = Item(File(Path("labels="), role="labels"), (), "")
            given = {str(key): as_annotation(x, f"labels[{key!r}]") for key, x in labels.items()}
            chosen = [own.entry(key, x) for key, x in given.items() if x is not None]
        elif isinstance(labels, str) and "*" in labels:
            chosen = [item for item in self.items["labels"] if item.file.path.match(labels)]
            if not chosen:
                raise DataError(f"No label file is named like labels={labels!r}.")
        else:
            return self._choose_named("labels", existing(labels), by_key=True)
        self._choose("labels", chosen, "labels= names other files")


def _recordings(audio: list[Item], features: list[Item], named: bool) -> list[Entry]:
    """Make a row for each sound file or, if there are more of those, for each set of features."""
    of_audio = len(audio) >= len(features) or (named and len(audio) > 0)
    sources, others = (audio, features) if of_audio else (features, audio)
    sources = sorted(sources, key=lambda item: natural("/".join((*item.folders, item.stem))))
    entries = list(map(Entry, sources, _splits(sources), strict=True))
    for entry in entries:
        entry.source.kind = kind_of_split(entry.split)
    pairs = Matcher(sources).pair(others)
    partners = {found[0]: item for item, found in pairs.items() if len(found) == 1}
    lacking = [source for place, source in enumerate(sources) if place not in partners]
    if named and of_audio and lacking:
        raise DataError(f"features= has no file for {listing(lacking)}.")
    for item in others:
        item.file.reason = (
            f"{item} is not used: {counted(len(audio), 'sound file')} and {len(features):,} of "
            "features do not pair one to one. Move some away, or say which to use: "
            "features='log_mel' computes features, and features=folder names stored ones."
        )
    for place, entry in enumerate(entries):
        partner = None if lacking else partners[place]
        entry.audio = entry.source if of_audio else partner
        entry.features = partner if of_audio else entry.source
        for role, used in (("audio", entry.audio), ("features", entry.features)):
            if used is not None:
                used.use(role, "a recording")
    return entries


def _splits(sources: list[Item]) -> list[str]:
    """Return each recording's split. A file's name marks one only if the file is all of it."""
    paths = [item.file.path for item in sources]
    words = {split_word(path.name)[0] for path in paths if not any(map(str.isdigit, path.stem))}
    one_each = len(words - {""}) == len(paths)
    return split_names(paths, by_file=one_each or all(item.key for item in sources))


def _split_by_labels(entries: list[Entry]) -> list[Finding]:
    """Put recordings in the splits that their labels lie in, as with train.rttm and test.rttm."""
    kinds = {entry: {item.kind for item in entry.labels} - {""} for entry in entries}
    found = set().union(*kinds.values())
    if "train" not in found or len(found) < 2:
        return []
    marked = {item.file.path for entry in entries for item in entry.labels if item.kind}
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
    for entry, own in kinds.items():
        entry.split = next(iter(own), "")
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
