"""Which file belongs to which recording. Only names decide, never the order of files."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from dataviz.io.audio import SUFFIXES

T = TypeVar("T")

_LABEL_WORDS = {"label", "labels", "target", "targets", "annotation", "annotations"}
# Words that a recording's name may have and its labels' may lack, and the reverse.
_DATA_WORDS = {
    "feat",
    "feats",
    "feature",
    "features",
    "mrcg",
    "mfcc",
    "fbank",
    "mel",
    "logmel",
    "audio",
    "wav",
}
_TIER_WORDS = _LABEL_WORDS | {"lab", "ali", "vad", "ref", "phone", "phones", "word", "words"}
_RAVEN = re.compile(r"\.Table\.\d+\.selections$", re.IGNORECASE)


def _words(stem: str) -> list[str]:
    return re.split(r"[_.\- ]", stem.casefold())


def named_as_labels(path: Path) -> bool:
    """Whether a file or its folder is called labels."""
    return (
        not _LABEL_WORDS.isdisjoint(_words(path.stem))
        or path.parent.name.casefold() in _LABEL_WORDS
    )


def id_stem(identifier: str) -> str:
    """Return the bare name in an id such as ``audio/street/b099.wav``."""
    return Place.of_id(identifier).stem


@dataclass(frozen=True)
class Place:
    """A name and the folders above it."""

    folders: tuple[str, ...]
    stem: str

    @classmethod
    def of_file(cls, path: Path, root: Path) -> "Place":
        """Return the place of a file below a root."""
        return cls(path.parts[len(root.parts) : -1], _RAVEN.sub("", path.stem))

    @classmethod
    def of_id(cls, identifier: str, folders: tuple[str, ...] = ()) -> "Place":
        """Return the place that an id names, in a file that lies in those folders."""
        *above, name = re.split(r"[/\\]", identifier)
        stem, dot, suffix = name.rpartition(".")
        return cls((*folders, *above), stem if f"{dot}{suffix}".lower() in SUFFIXES else name)


def _exact(stem: str) -> str:
    return unicodedata.normalize("NFC", stem)  # macOS stores accents apart from their letters


def _bare(stem: str, without: set[str] = _DATA_WORDS) -> str:
    return "_".join(word for word in _words(_exact(stem)) if word not in without)


def _unlabelled(stem: str) -> str:
    return _bare(stem, _LABEL_WORDS)


def _number(stem: str) -> str:
    return match[1] if (match := re.search(r"_0*(\d+)$", stem)) else ""


@dataclass
class Pairing(Generic[T]):
    """Items sorted by the index of their recording; those with none; those with several."""

    matched: dict[int, list[T]] = field(default_factory=dict)
    orphans: list[T] = field(default_factory=list)
    ambiguous: list[tuple[T, list[int]]] = field(default_factory=list)


class Matcher:
    """Finds recordings by name, then by name without words like "label", then by number."""

    def __init__(self, recordings: list[Place], by_number: bool) -> None:
        self._recordings = recordings
        self._folders = {folder for place in recordings for folder in place.folders}
        self._keys = [_exact, _unlabelled, _bare] + [_number] * by_number
        self._indexes: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def pair(self, items: Iterable[tuple[Place, T]]) -> Pairing[T]:
        """Give each item to its recording."""
        pairing: Pairing[T] = Pairing()
        left = list(items)
        for key in self._keys:
            taken = set(pairing.matched) if key is _number else set()
            trying, left = left, []
            for place, item in trying:
                found = [i for i in self._find(key, place) if i not in taken]
                if len(found) == 1:
                    pairing.matched.setdefault(found[0], []).append(item)
                elif found:
                    pairing.ambiguous.append((item, found))
                else:
                    left.append((place, item))
        pairing.orphans = [item for _, item in left]
        return pairing

    def _find(self, key: Callable[[str], str], place: Place) -> list[int]:
        if key not in self._indexes:
            index = self._indexes[key] = {}
            for i, recording in enumerate(self._recordings):
                index.setdefault(key(recording.stem), []).append(i)
            index.pop("", None)
        # labels/ann/a.txt may go with wav/ann/a.wav, but never with wav/bob/a.wav.
        wanted = _bare(place.stem, _DATA_WORDS | _TIER_WORDS) if key is _bare else key(place.stem)
        needed = self._folders.intersection(place.folders)
        named = ((i, self._recordings[i].folders) for i in self._indexes[key].get(wanted, ()))
        fitting = {i: folders for i, folders in named if needed.issubset(folders)}
        beside = [i for i, folders in fitting.items() if folders == place.folders]
        beside = beside or [i for i, folders in fitting.items() if {*folders} == needed]
        return beside or list(fitting)
