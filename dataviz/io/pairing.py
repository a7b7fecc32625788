"""Which file belongs to which recording. Only names decide, never the order of files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dataviz.io.audio import SUFFIXES
from dataviz.io.files import File
from dataviz.io.formats import Format
from dataviz.io.splits import common_start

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
    format: Format | None
    folders: tuple[str, ...]
    stem: str
    key: str = ""
    content: Any = None
    kind: str = ""

    @classmethod
    def of_file(cls, file: File, format: Format | None, root: Path) -> "Item":
        """Return a whole file that lies below a root."""
        folders = file.path.parts[len(root.parts) : -1]
        return cls(file, format, folders, _RAVEN.sub("", file.path.stem))

    def entry(self, key: str, content: Any, folders: tuple[str, ...] = ()) -> "Item":
        """Return the entry under a key such as ``audio/street/b099.wav``."""
        above = re.split(r"[/\\]", key)[:-1]
        return Item(
            self.file, self.format, (*folders, *above), id_stem(key), key, content, self.kind
        )

    def read(self, *arguments: Any) -> Any:
        """Call the reader of its format."""
        assert self.format is not None
        return self.format.read(*arguments)

    def use(self, role: str, why: str) -> None:
        """Record that its file is used."""
        if self.format is not None:
            self.file.mark(role, f"{self.format.name}; {why}")

    def __str__(self) -> str:
        return f"{self.file.path} ({self.key})" if self.key else str(self.file.path)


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
        named = {i: self._recordings[i] for i in self._indexes[key].get(wanted, ())}
        if item.kind in self._kinds:
            named = {
                i: other
                for i, other in named.items()
                if other.kind == item.kind or other.folders == item.folders
            }
        # labels/ann/a.txt may go with wav/ann/a.wav, but never with wav/bob/a.wav.
        needed = self._folders.intersection(item.folders)
        fitting = {i: other.folders for i, other in named.items() if needed.issubset(other.folders)}
        beside = [i for i, folders in fitting.items() if folders == item.folders]
        beside = beside or [i for i, folders in fitting.items() if {*folders} == needed]
        return beside or list(fitting)
