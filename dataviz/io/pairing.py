"""Which file belongs to which recording. Only names decide, never the order of files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.wording import listing
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import File, Unrecognized
from dataviz.io.formats import TEXT, passes
from dataviz.io.labels import events
from dataviz.io.splits import common_start, split_word

LABEL_WORDS = frozenset("label labels target targets annotation annotations".split())
# Words that a recording's name may have and its labels' may lack, and the reverse.
_DATA_WORDS = frozenset("feat feats feature features mrcg mfcc fbank mel logmel audio wav".split())
_TIER_WORDS = LABEL_WORDS | set("lab ali vad ref phone phones word words".split())
_RAVEN = re.compile(r"\.(Table\.\d+\.selections|BirdNET\.[\w.]+)$", re.IGNORECASE)


@dataclass(eq=False)
class Item:
    """A file or, in a file for many recordings, the entry under one key.

    Attributes
    ----------
    folders, stem
        Where it lies, and the name that pairs it.
    content : object
        What has been read of it: its arrays by name, a LabelFile, or the user's own labels.
    kind : str
        "train", "valid" or "test" if it lies in such a split.
    """

    file: File
    folders: tuple[str, ...]
    stem: str
    key: str = ""
    content: Any = None
    kind: str = ""

    @classmethod
    def of_file(cls, file: File, root: Path) -> Item:
        """Return a whole file that lies below a root."""
        return cls(file, file.path.parts[len(root.parts) : -1], _RAVEN.sub("", file.path.stem))

    def entry(self, key: str, content: Any, folders: tuple[str, ...] = ()) -> Item:
        """Return the entry under a key such as ``audio/street/b099.wav``."""
        above = re.split(r"[/\\]", key)[:-1]
        return Item(self.file, (*folders, *above), id_stem(key), key, content, self.kind)

    def use(self, role: str, why: str) -> None:
        """Record that its file is used."""
        self.file.mark(role, f"{self.file.format.name}; {why}")

    def __str__(self) -> str:
        return f"{self.file} ({self.key})" if self.key else str(self.file)


@dataclass(eq=False)
class Entry:
    """A row of the table of recordings. `source` is the audio or the features that it is named after."""

    source: Item
    split: str = ""
    audio: Item | None = None
    features: Item | None = None
    labels: list[Item] = field(default_factory=list)
    regions: list[Item] = field(default_factory=list)

    @property
    def files(self) -> list[File]:
        """All files that it draws on."""
        items = (self.audio, self.features, *self.labels, *self.regions)
        return [item.file for item in items if item is not None]


def names_of(entries: list[Entry], among: list[Entry]) -> list[str]:
    """Name recordings by their path below the folder that holds all of them and of some others."""
    items = [entry.source for entry in entries]
    shared = len(common_start([entry.source.folders for entry in among]))
    names = ["/".join((*item.folders[shared:], item.stem)) for item in items]
    counts = Counter(names)
    for place, item in enumerate(items):
        if counts[names[place]] > 1:
            path = item.file.path
            names[place] += f" in {'/'.join(path.parts[-2:])}" if item.key else path.suffix
    return names


def id_stem(identifier: str) -> str:
    """Return the bare name in an id such as ``audio/street/b099.wav``."""
    name = _exact(re.split(r"[/\\]", identifier)[-1])
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix}".lower() in SUFFIXES else name


def _exact(stem: str) -> str:
    return unicodedata.normalize("NFC", stem)  # macOS stores accents apart from their letters


def _bare(stem: str, without: frozenset[str] = _DATA_WORDS) -> str:
    words = re.split(r"[_.\- ]", _exact(stem).casefold())
    return "_".join(word for word in words if word not in without)


def _unlabelled(stem: str) -> str:
    return _bare(stem, LABEL_WORDS)


def _number(stem: str) -> str:
    return match[1] if (match := re.search(r"_0*(\d+)$", stem)) else ""


class Matcher:
    """Finds recordings by name, then by name without words like "label", then .bin files by number."""

    def __init__(self, recordings: list[Item]) -> None:
        self._recordings = recordings
        self._folders = {folder for item in recordings for folder in item.folders}
        self._kinds = {item.kind for item in recordings} - {""}
        self._keys: list[Callable[[str], str]] = [_exact, _unlabelled, _bare]
        if all(item.file.suffix == ".bin" for item in recordings):
            self._keys.append(_number)
        self._indexes: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def pair(self, items: Iterable[Item]) -> dict[Item, list[int]]:
        """Return the recordings that each item may belong to, by their places."""
        found: dict[Item, list[int]] = {item: [] for item in items}
        for key in self._keys:
            taken = {i for own in found.values() for i in own} if key is _number else set()
            for item in [item for item, own in found.items() if not own]:
                found[item] = [i for i in self._find(key, item) if i not in taken]
        return found

    def _find(self, key: Callable[[str], str], item: Item) -> list[int]:
        if key not in self._indexes:
            index = self._indexes[key] = {}
            for i, recording in enumerate(self._recordings):
                index.setdefault(key(recording.stem), []).append(i)
            index.pop("", None)
        wanted = _bare(item.stem, _DATA_WORDS | _TIER_WORDS) if key is _bare else key(item.stem)
        # labels/ann/a.txt may go with wav/ann/a.wav, but never with wav/bob/a.wav.
        needed, fitting = self._folders.intersection(item.folders), {}
        for i in self._indexes[key].get(wanted, ()):
            other = self._recordings[i]
            same_split = item.kind not in self._kinds or other.kind == item.kind
            if (same_split or other.folders == item.folders) and needed.issubset(other.folders):
                fitting[i] = other.folders
        beside = [i for i, folders in fitting.items() if folders == item.folders]
        beside = beside or [i for i, folders in fitting.items() if {*folders} == needed]
        return beside or list(fitting)


def attach_labels(
    entries: list[Entry], items: list[Item], given: bool, shared: bool
) -> tuple[dict[str, Item], list[Finding]]:
    """Give each item to its recording. Return those that have none, by name, and notes.

    Files that the user has `given`, or that are `shared` with the neighbours of a single file, may
    serve others too.
    """
    matcher = Matcher([entry.source for entry in entries])
    by_name = matcher.pair(item for item in items if not item.key)
    keyed, unnamed = [item for item in items if item.key], []
    for item in [item for item, found in by_name.items() if not found]:
        del by_name[item]
        inside = _entries_of(item, matcher, asked=given and len(items) == 1)
        if inside is None:
            unnamed.append(item)
        else:
            keyed += inside
    if given and len(entries) == len(unnamed) == 1 and not by_name:  # one file for one file
        by_name[unnamed.pop()] = [0]

    # A recording's own files give the first tiers, and a .txt file the last of those.
    own = sorted(by_name, key=lambda item: (item.file.suffix == ".txt", item.file.path))
    pairs = {item: by_name[item] for item in own} | matcher.pair(keyed)
    notes: list[Finding] = []
    for item in (item for item, found in pairs.items() if len(found) == 1):
        entry, name = entries[pairs[item][0]], item.file.path.name
        role = "regions" if item.file.format.role == "regions" else "labels"
        getattr(entry, role).append(item)
        item.use(role, "it names recordings" if item.key else f"for {entry.source.stem}")
        if not notes and not item.key and id_stem(item.stem) != id_stem(entry.source.stem):
            notes = [assumed(f"names pair in part, such as {name} with {entry.source.stem}")]
    lists = {item.file.path.with_suffix(""): item for e in entries for item in e.labels if item.key}
    for entry in (entry for entry in entries if entry.regions and not entry.labels):
        # It was labelled, says all.uem, and had no event to put in all.rttm.
        if twin := lists.get(entry.regions[0].file.path.with_suffix("")):
            entry.labels.append(twin.entry(entry.regions[0].key, twin.content))
    strays = [item for item, found in pairs.items() if not found] + unnamed
    notes += _report(strays, [e.source for e in entries if not e.labels], given, shared)
    for item, found in pairs.items():
        if len(found) > 1 and _is_prose(item):
            item.file.mark("other", "text, not labels")
        elif len(found) > 1:
            names = listing(names_of([entries[i] for i in found], entries))
            mend = "Put it in a folder named like theirs."
            item.file.mark("unused", f"{item} could belong to any of {names}. {mend}")
    return {} if shared else {x.key or x.stem: x for x in strays}, notes


def _entries_of(item: Item, matcher: Matcher, asked: bool) -> list[Item] | None:
    """Open labels that are named after no recording. Return their entries, or None if they name none."""
    if item.content is not None:  # an array
        return None
    try:
        item.content = labels = item.file.read()
        if labels.doubt is not None:
            raise labels.doubt
    except DataError as error:
        if asked or item.file.suffix not in TEXT.split() or _is_meant(item, matcher, error):
            item.file.mark("unused", str(error))
        else:
            item.file.mark("other", f"not labels: {error}")
        return []
    if "" in labels.recordings:
        return None
    if not labels.recordings:
        item.file.mark("other", "it holds no labels, and is named after no recording")
    item.kind = item.kind or split_word(item.file.path.name)[1]
    return [item.entry(key, labels, item.folders) for key in labels.recordings]


def _is_prose(item: Item) -> bool:
    return item.file.suffix in (".txt", ".lab") and not passes(events.SCHEMA.test, item.file)


def _is_meant(item: Item, matcher: Matcher, error: DataError) -> bool:
    """Whether a table that failed to read has a header of times, or times for these recordings."""
    if isinstance(error, Unrecognized) or b"\0\0" in item.file.head:
        return False
    _, headed, share = events.SCHEMA.survey(item.file)
    cells = re.split(r"[\s,;|\"]+", item.file.text.strip().rpartition("\n")[2])
    named = matcher.pair(item.entry(cell, None) for cell in cells if not cell.isdecimal())
    return headed or (share >= 0.5 and any(named.values()))


def _report(strays: list[Item], bare: list[Item], given: bool, shared: bool) -> list[Finding]:
    """Leave a file of labels with no recording unused, unless it may well serve other recordings."""
    spare = []
    for item in strays:
        if item.file.role != "unused":
            spare.append(item.key)
        elif shared or (given and (item.key or not bare)):
            item.file.mark("other", "it belongs to no recording here")
            spare.append(item.key or item.file.path.name)
        else:
            lacking = f", and these have no labels: {listing(bare, 3)}" if bare else ""
            mend = "Rename or remove it, or name the labels to use with labels=."
            item.file.reason = f"{item.file.path} has no recording of its name{lacking}. {mend}"
    if spare and not shared:
        return [assumed(f"labels with no recording here: {listing(dict.fromkeys(spare))}")]
    return []
