"""One notion of splits: which files make each, which is for training, and which the user gets."""

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, one_of
from dataviz.core.examples import Examples
from dataviz.core.ratings import Ratings
from dataviz.core.recipe import Recipe, Stamp, with_recipe
from dataviz.core.wording import listing, natural
from dataviz.io.schema import words

Options = dict[str, Any]

_WORDS = {
    "train": "train(ing)?",
    "valid": "val(id(ation|ate)?)?|dev(el(opment)?)?",
    "test": "(dev)?test(s|ing)?|eval(uat(e|ion))?|h[eo]ldout",
}
_CODES = {"train": "tr|trn", "valid": "cv|dt", "test": "tt|tst|et"}  # of languages too
REST = "rest"  # the data beside held-out splits, where none is named for training


@lru_cache(4096)
def split_word(name: str, codes: bool = False) -> tuple[str, str]:
    """Return the last word of a name that marks a split, and "train", "valid" or "test"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\d+", " ", name)
    name = re.sub(r"(?i)(?<![a-z])no[\W_]?(dev|test)|(?<=h[eo]ld)[\W_](?=out)", "", name)
    for word in reversed(words(name)):
        for kind, pattern in (_CODES if codes else _WORDS).items():
            if match := re.fullmatch(f"({pattern})(set|data|split)?", word):
                return match[1], kind
    return "", ""


def kind_of_split(name: str) -> str:
    """Return "train", "valid" or "test" for the name of a folder or a split, or else nothing."""
    return "train" if name == REST else split_word(name)[1] or split_word(name, codes=True)[1]


def split_names(paths: Sequence[Path], by_file: bool) -> list[str]:
    """Return the split of each file of data, or "" for one that lies in none.

    It is named after a folder or, `by_file`, a word of the file's name. Codes such as "tr" count
    only if they put every file in a split.
    """
    shared = len(common_start([path.parts[:-1] for path in paths]))
    places = [(path.parts[shared:-1], path.name if by_file else "") for path in paths]
    for codes in (True, False):
        marks = {place: split_mark(*place, codes) for place in set(places)}
        kinds = set(map(kind_of_split, marks.values()))
        if not codes or ("" not in kinds and "train" in kinds):
            break
    if len(set(marks.values())) < 2 or kinds <= {"train", ""}:
        return [""] * len(paths)
    return [marks[place] or ("" if "train" in kinds else REST) for place in places]


@lru_cache(4096)
def split_mark(folders: tuple[str, ...], file: str = "", codes: bool = False) -> str:
    """Return the topmost name that marks a split. Held-out data is so inside a training folder too."""
    word = split_word(file)[0] or (split_word(file, codes=True)[0] if codes else "")
    names = (*folders, word)
    marks = [name for name in names if split_word(name)[1] or (codes and kind_of_split(name))]
    held_out = [name for name in marks if split_word(name)[1] in ("valid", "test")]
    return (held_out + marks + [""])[0]


def common_start(folders: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the folders that all of some paths start with."""
    first, last = min(folders, default=()), max(folders, default=())
    differ = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differ, len(first))]


def _rank(name: object) -> int:
    return ["train", "", "valid", "test"].index(kind_of_split(str(name)))


def ordered(names: Iterable[str]) -> list[str]:
    """Return the names of splits with training first, or [""] if there are none."""
    return sorted(set(names) - {""}, key=lambda name: (_rank(name), natural(name))) or [""]


def training_first[T](parts: Mapping[str, T]) -> dict[str, T]:
    """Return the splits that a user has named, with training first."""
    return {name: parts[name] for name in sorted(parts, key=_rank)}


def numbered_alike(parts: Mapping[str, Any]) -> dict[str, Any]:
    """Return some splits, all numbered like the first."""
    (first, train), *others = parts.items()
    return {first: train} | {name: part.numbered_like(train) for name, part in others}


def hold_out(
    parts: Mapping[str, Any], valid: float | str, seed: int, is_preview: bool = False
) -> dict[str, Any]:
    """Split the first of some splits. A preview of its files stands in for both halves."""
    (name, whole), *others = ((name, with_recipe(data)) for name, data in parts.items())
    train, held = (copy.copy(whole), copy.copy(whole)) if is_preview else whole.split(valid, seed)
    for number, half in enumerate((train, held)):
        arguments = {"valid": valid, "seed": seed}
        half.recipe = Recipe(type(whole).split, arguments, whole.recipe, part=number)
    halves = {name or "train": train, "held out" if "valid" in parts else "valid": held}
    return numbered_alike(halves | dict(others))


@dataclass
class Splits[Data: (Corpus, Examples, Ratings)]:
    """The splits under a path, and ``read(names, like)``, which joins some and numbers them."""

    reader: Callable[..., Data]  # the public one
    options: Options  # its arguments
    stamps: Mapping[Path, Stamp]  # of the files that hold the data
    names: list[str]
    read: Callable[[list[str], Data | None], Data]

    def __post_init__(self) -> None:
        self.names = ordered(self.names)
        path = self.options["path"]
        self._title = path.name if isinstance(path, Path) else "The manifest"

    def of_kind(self, kind: str) -> list[str]:
        """Return the splits for training, validation or testing."""
        return [name for name in self.names if (kind_of_split(name) or "train") == kind]

    def pick(self, split: str | None, like: Data | None) -> Data:
        """Read the training split, or the one that the user named, numbered like it."""
        chosen, training = self._named(split), self.of_kind("train")
        if like is None and training and chosen != training and split != "all":
            like = self.read(training, None)
        data = self._read(chosen, like, split)
        if split is None and len(self.names) > len(chosen):
            message = (
                f"{self._title} has splits, and this is the training one ({listing(chosen)}). "
                f"split= picks one of {listing(map(repr, [*self.names, 'all']), 20)}."
            )
            data.notes.append(Finding("other_splits", "info", "", message))
        return data

    def each(self, like: Data | None, failures: list[Finding]) -> dict[str, Data]:
        """Read the training split, and all others that can be read."""
        first = self.of_kind("train") or self.names[:1]
        name = first[0] if len(first) == 1 else "train"
        parts = {name: self._read(first, like, name or None)}
        for other in self.names[len(first) :]:
            try:
                parts[other] = self._read([other], parts[name], other)
            except DataError as error:
                failures.append(error.finding)
        return parts

    def _read(self, names: list[str], like: Data | None, split: str | None) -> Data:
        data = self.read(names, like)
        arguments = {**self.options, "split": split}
        notes = data.notes if like is None else data.notes + like.notes
        if not any(note.severity == "error" for note in notes):
            arguments["errors"] = "raise"
        data.recipe = Recipe(self.reader, arguments, stamps=self.stamps)
        return data

    def _named(self, split: str | None) -> list[str]:
        if split == "all":
            return [*filter(None, self.names), ""]  # and what lies in none
        if split is None and not self.of_kind("train"):
            names = listing(map(repr, [*self.names, "all"]), 20)
            raise DataError(f"{self._title} has no split for training. Give split= one of {names}.")
        exact = [name for name in self.names if name.casefold() == str(split).casefold()]
        word, kind = split_word(str(split or "train"))
        alike = self.of_kind(kind) if word == str(split or "train").casefold() else []
        if kind == "train" and alike:
            return alike
        return exact or alike or [one_of("split", split, [*filter(None, self.names), "all"])]
