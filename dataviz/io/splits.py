"""One notion of splits: which files make each, which is for training, and which the user gets."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, one_of
from dataviz.core.examples import Examples
from dataviz.core.ratings import Ratings
from dataviz.core.wording import listing, natural
from dataviz.io.files import reopener
from dataviz.io.schema import words

Options = dict[str, Any]
Data = TypeVar("Data", Corpus, Examples, Ratings)

_WORDS = {
    "train": "train(ing)?",
    "valid": "val(id(ation|ate)?)?|dev(el(opment)?)?",
    "test": "test(ing)?|eval(uat(e|ion))?|h[eo]ldout",
}
_SHORT = {
    "tr": "train",
    "trn": "train",
    "cv": "valid",
    "dt": "valid",
    "tt": "test",
    "tst": "test",
    "et": "test",
}
REST = "rest"  # the data beside held-out splits, where none is named for training


@lru_cache(4096)
def split_word(name: str) -> tuple[str, str]:
    """Return the last word of a name that marks a split, and "train", "valid" or "test"."""
    for word in reversed(words(re.sub(r"\d+", " ", name))):
        for kind, pattern in _WORDS.items():
            if match := re.fullmatch(f"({pattern})(set|data|split)?", word):
                return match[1], kind
    return "", ""


def kind_of_split(name: str) -> str:
    """Return "train", "valid" or "test" for the name of a folder or a split, or else nothing."""
    return "train" if name == REST else _SHORT.get(name.casefold()) or split_word(name)[1]


def split_names(paths: Sequence[Path], by_file: bool) -> list[str]:
    """Return the split of each file of data, or "" for one that lies in none.

    It is named after the topmost such folder among those that differ or, `by_file`, the file.
    """
    folders = [path.parts[:-1] for path in paths]
    shared = len(common_start(folders))
    marks = {own: next(filter(kind_of_split, own[shared:]), "") for own in set(folders)}
    names = [marks[own] for own in folders]
    if by_file:
        names = [name or split_word(path.name)[0] for name, path in zip(names, paths, strict=True)]
    distinct = set(names)
    kinds = {kind_of_split(name) for name in distinct}
    short = {name for name in distinct if name.casefold() in _SHORT}  # also codes of languages
    if short and (len(short) < len(distinct) or "train" not in kinds):
        names = ["" if name in short else name for name in names]
        kinds = {kind_of_split(name) for name in set(names)}
    if len(set(names)) < 2 or kinds <= {"train", ""}:
        return [""] * len(paths)
    return names if "train" in kinds else [name or REST for name in names]


def common_start(folders: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the folders that all of some paths start with."""
    first, last = min(folders, default=()), max(folders, default=())
    differ = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differ, len(first))]


@dataclass
class Splits(Generic[Data]):
    """The splits under a path, and ``read(names, like)``, which joins some and numbers them."""

    options: Options  # the arguments of the public reader
    names: list[str]
    read: Callable[[list[str], Data | None], Data]
    reader: Callable[..., Data] | None = (
        None  # to read them again, if they are to travel as that call
    )

    @staticmethod
    def ordered(names: Iterable[str]) -> list[str]:
        """Return the names of splits with training first, or [""] if there are none."""
        kinds = list(_WORDS)
        named = set(names) - {""}
        return sorted(named, key=lambda n: (kinds.index(kind_of_split(n)), natural(n))) or [""]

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
                f"{self.options['path']} has splits, and this is the training one ({listing(chosen)}). "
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
        data.origin = {**self.options, "split": split}
        if not any(note.severity == "error" for note in data.notes):
            data.origin["errors"] = "raise"
        if self.reader is not None and not isinstance(data, Corpus):
            data.reopen = reopener(self.reader, **data.origin)
        return data

    def _named(self, split: str | None) -> list[str]:
        if split == "all":
            return [*filter(None, self.names), ""]  # and what lies in none
        if split is None and not self.of_kind("train"):
            names = listing(map(repr, [*self.names, "all"]), 20)
            raise DataError(
                f"{self.options['path']} has no split for training. Give split= one of {names}."
            )
        exact = [name for name in self.names if name.casefold() == str(split).casefold()]
        word, kind = split_word(str(split or "train"))
        alike = self.of_kind(kind) if word == str(split or "train").casefold() else []
        if kind == "train" and alike:
            return alike
        return exact or alike or [one_of("split", split, [*filter(None, self.names), "all"])]
