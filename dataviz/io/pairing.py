"""Which file belongs to which recording. Only names decide, never the order of files."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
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
PROSE = (".txt", ".lab")  # suffixes of labels that a transcript may have too
Index = dict[tuple[str, str], set[int]]  # the places of recordings, by name and by a folder above
_RAVEN = re.compile(r"\.(Table\.\d+\.selections|BirdNET\.[\w.]+)$", re.IGNORECASE)


@dataclass(eq=False)
class Item:
    """A file or, in a file for many recordings, the entry under one key.

    Attributes
    ----------
    role : str
        "audio", "features", "labels", "regions", "normalizer" or "description".
    folders, stem
        Where it lies, and the name that pairs it.
    content : object
        What has been read of it: its Audio, its arrays by name, a LabelFile, or the user's own labels.
    kind : str
        "train", "valid" or "test" if it lies in such a split.
    """

    file: File
    role: str
    folders: tuple[str, ...]
    stem: str
    key: str = ""
    content: Any = None
    kind: str = ""

    @classmethod
    def of_file(cls, file: File, root: Path) -> Item:
        """Return a whole file that lies below a root."""
        folders = file.path.parts[len(root.parts) : -1]
        return cls(file, file.format.role, folders, _RAVEN.sub("", file.path.stem))

    def entry(self, key: str, content: Any, folders: tuple[str, ...] = ()) -> Item:
        """Return the entry under a key such as ``audio/street/b099.wav``."""
        above = (*folders, *key.replace("\\", "/").split("/")[:-1])
        return Item(self.file, self.role, above, id_stem(key), key, content, self.kind)

    def read(self) -> Any:
        """Return its content, reading the file if that has not been done."""
        if self.content is None:
            self.content = self.file.read()
        return self.content

    def __str__(self) -> str:
        return f"{self.file} ({self.key})" if self.key else str(self.file)


@dataclass(eq=False)
class Row:
    """A recording in the table of a corpus: what it is made of, and its split."""

    source: Item  # what it is named after: its audio or, without that, its features
    split: str = ""
    features: Item | None = None
    labels: list[Item] = field(default_factory=list)
    regions: list[Item] = field(default_factory=list)

    @property
    def items(self) -> list[Item]:
        """All that it draws on."""
        return [self.source, *filter(None, [self.features]), *self.labels, *self.regions]


def names_of(rows: list[Row]) -> list[str]:
    """Name recordings by their path below the folder that holds all of them."""
    items = [row.source for row in rows]
    shared = len(common_start([item.folders for item in items]))
    names = ["/".join((*item.folders[shared:], item.stem)) for item in items]
    counts = Counter(names)
    for place, item in enumerate(items):
        if counts[names[place]] > 1:
            path = item.file.path
            names[place] += f" in {'/'.join(path.parts[-2:])}" if item.key else path.suffix
    return names


def id_stem(identifier: str) -> str:
    """Return the bare name in an id such as ``audio/street/b099.wav``."""
    name = _exact(identifier.replace("\\", "/").rpartition("/")[2])
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix}".lower() in SUFFIXES else name


def _exact(stem: str) -> str:
    return unicodedata.normalize("NFC", stem)  # macOS stores accents apart from their letters


def _without(unwanted: frozenset[str], stem: str) -> str:
    words = re.split(r"[_.\- ]", _exact(stem).casefold())
    return "_".join(word for word in words if word not in unwanted)


def _number(stem: str) -> str:
    return match[1] if (match := re.search(r"_0*(\d+)$", stem)) else ""


# What must be equal of a recording's name and of an item's, from the strictest on.
_KEYS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (_exact, _exact),
    (partial(_without, LABEL_WORDS), partial(_without, LABEL_WORDS)),
    (partial(_without, _DATA_WORDS), partial(_without, _DATA_WORDS | _TIER_WORDS)),
]


class Matcher:
    """Finds recordings by name, then by name without words like "label", then .bin files by number."""

    def __init__(self, recordings: list[Item]) -> None:
        self._recordings = recordings
        self._folders = {folder for item in recordings for folder in item.folders}
        self._kinds = {item.kind for item in recordings} - {""}
        self._keys = list(_KEYS)
        if all(item.file.suffix == ".bin" for item in recordings):
            self._keys.append((_number, _number))
        self._index = cache(self._make_index)

    def pair(self, items: Iterable[Item]) -> dict[Item, list[int]]:
        """Return the recordings that each item may belong to, by their places."""
        found: dict[Item, list[int]] = {item: [] for item in items}
        for theirs, key in self._keys:
            taken = {i for own in found.values() for i in own} if key is _number else set()
            for item in [item for item, own in found.items() if not own and key(item.stem)]:
                places = self._find(item, key(item.stem), self._index(theirs))
                found[item] = [i for i in places if i not in taken]
        return found

    def _make_index(self, key: Callable[[str], str]) -> Index:
        index: Index = defaultdict(set)
        for i, recording in enumerate(self._recordings):
            for folder in ("", *recording.folders):
                index[key(recording.stem), folder].add(i)
        return index

    def _find(self, item: Item, name: str, index: Index) -> list[int]:
        # labels/ann/a.txt may go with wav/ann/a.wav, but never with wav/bob/a.wav.
        needed = self._folders.intersection(item.folders)
        within = sorted((index[name, folder] for folder in ("", *needed)), key=len)
        others = {i: self._recordings[i] for i in sorted(set.intersection(*within))}
        beside = [i for i, other in others.items() if other.folders == item.folders]
        fitting = [i for i in others if item.kind not in self._kinds or others[i].kind == item.kind]
        return beside or [i for i in fitting if {*others[i].folders} == needed] or fitting


def attach_labels(
    rows: list[Row], items: list[Item], given: bool, shared: bool
) -> tuple[list[Item], list[Finding]]:
    """Give each item to its recording. Return those that have none, and notes.

    Files that the user has `given`, or that are `shared` with the neighbours of a single file, may
    serve others too.
    """
    matcher = Matcher([row.source for row in rows])
    # A recording's own files give the first tiers, and a .txt file the last of those.
    whole = sorted((x for x in items if not x.key), key=lambda x: x.file.suffix == ".txt")
    pairs = matcher.pair(whole)
    keyed = [item for item in items if item.key]
    for item in [item for item, found in pairs.items() if not found]:
        inside = _entries_of(item, matcher, asked=given and len(items) == 1)
        if inside is not None:
            keyed += inside
            del pairs[item]
    if given and len(rows) == len(pairs) == 1:  # one file for one file
        pairs = {item: [0] for item in pairs}
    pairs |= matcher.pair(keyed)

    notes: list[Finding] = []
    for item, found in pairs.items():
        if len(found) == 1:
            row = rows[found[0]]
            (row.regions if item.role == "regions" else row.labels).append(item)
            stem, name = row.source.stem, item.file.path.name
            item.file.use(item.role, "it names recordings" if item.key else f"for {stem}")
            if not notes and not item.key and id_stem(item.stem) != id_stem(stem):
                notes = [assumed(f"names pair in part, such as {name} with {stem}")]
    lists = {x.file.path.with_suffix(""): x for x in keyed if pairs[x] and x.role == "labels"}
    for row in (row for row in rows if row.regions):
        # It was labelled, says all.uem, and had no event to put in all.rttm.
        if not row.labels and (twin := lists.get(row.regions[0].file.path.with_suffix(""))):
            row.labels.append(twin.entry(row.regions[0].key, twin.content))
    strays = [item for item, found in pairs.items() if not found]
    notes += _report(strays, [row.source for row in rows if not row.labels], given, shared)
    for item in (item for item in pairs if len(pairs[item]) > 1):
        if item.file.suffix in PROSE and not passes(events.SCHEMA.test, item.file):
            item.file.mark("other", "text, not labels")
        else:
            names = listing(names_of([rows[i] for i in pairs[item]]))
            hint = "Put it in a folder named like theirs."
            item.file.mark("unused", f"{item} could belong to any of {names}. {hint}")
    return [] if shared else strays, notes


def _entries_of(item: Item, matcher: Matcher, asked: bool) -> list[Item] | None:
    """Open labels that are named after no recording. Return their entries, or None if they name none."""
    if item.content is not None:  # an array
        return None
    try:
        labels = item.read()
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
            hint = "Rename or remove it, or name the labels to use with labels=."
            item.file.reason = f"{item.file.path} has no recording of its name{lacking}. {hint}"
    if spare and not shared:
        return [assumed(f"labels with no recording here: {listing(dict.fromkeys(spare))}")]
    return []
