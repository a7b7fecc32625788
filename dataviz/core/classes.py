"""From labels to class numbers: fitted on the training part, and applied to any part."""

import numbers
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any

import numpy as np

from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.labels import UNNAMED, Labels, Tier, is_timed
from dataviz.core.signals import numeric
from dataviz.core.wording import listing, natural

MAX_CLASSES = 1_000_000
IGNORED = -100  # the label of what has none, as PyTorch's losses take it
NONE, SPEECH = "none", "speech"
QUIET = frozenset(
    "sil silence pau pause h# epi <sil> <p:> nonspeech non-speech non_speech no_speech noenergy".split()
)
_REST = QUIET | {NONE, "noise", "background", "no speech", "not speech"}
_WHOLE = re.compile(r"\s*([-+]?[0-9]{1,4})([.,]0*)?\s*")
_SIGNED = "labels of -1 and 1 are the classes 0 and 1"
Annotations = Mapping[str, Labels | np.ndarray]  # by recording
ClassSpec = Mapping[str, int | str] | Sequence[str] | None


def class_numbers(values: Any, what: str) -> np.ndarray:
    """Return a row or column of class numbers as a vector of integers, or refuse it."""
    array = numeric(values, what)
    if array.size and array.size not in array.shape:
        raise DataError(
            f"{what} must have one value a frame or sample, not shape {array.shape}. "
            "If they are one-hot, take the argmax."
        )
    array = array.ravel()
    fits = array.size == 0 or -MAX_CLASSES < float(array.min()) <= float(array.max()) < MAX_CLASSES
    if not fits or (array.dtype.kind == "f" and (array != np.rint(array)).any()):
        place = np.flatnonzero((array != np.rint(array)) | (np.abs(array) >= MAX_CLASSES))[0]
        raise DataError(
            f"{what} must be class numbers, but value {place} is {array[place]}. "
            f"Use whole numbers below {MAX_CLASSES:,}."
        )
    return array if array.dtype.kind in "iu" else array.astype(np.int32)


def as_annotation(labels: Any, what: str = "Labels") -> Labels | np.ndarray | None:
    """Return a user's labels as intervals, or as a class number a frame."""
    if isinstance(labels, Labels | None):
        return labels
    return Labels(labels) if is_timed(labels) else class_numbers(labels, what)


def whole_number(text: str) -> int | None:
    """Return the class number that a text such as ``3`` or ``3.0`` spells, if it does."""
    match = _WHOLE.fullmatch(text)
    return int(match[1]) if match else None


def _plain(text: str) -> str:
    """Return a label with a whole number spelled in one way: ``3`` for ``3.0``."""
    number = whole_number(text)
    return text if number is None else str(number)


def renumbered(
    labels: np.ndarray, names: Sequence[str], numbers: Mapping[str, int]
) -> tuple[np.ndarray, list[str]]:
    """Give labels the numbers that their names have elsewhere. Also return the names with none."""
    lookup = np.array([numbers.get(name, IGNORED) for name in names])
    lacking = [names[k] for k in np.unique(labels[labels >= 0]) if names[k] not in numbers]
    return np.where(labels < 0, IGNORED, lookup[np.maximum(labels, 0)]), lacking


def unknown_classes(names: Iterable[str]) -> Finding:
    """Return the finding for labels that the training part lacks."""
    message = (
        f"The training part has no class {listing(map(repr, sorted(names, key=natural)))}, so "
        "these labels are ignored. Give it such data, or name all classes with classes=."
    )
    return Finding("unknown_class", "warning", "", message)


class _Names(tuple[str, ...]):
    """Class names that remember which texts led to them, for ``classes=train.classes``."""

    of_text: Mapping[str, int] = {}
    mapping: Mapping[str, int | str] | None = None  # the user's dict that they came from


@dataclass(frozen=True)
class Classes:
    """How a corpus's labels become class numbers.

    Attributes
    ----------
    names : tuple of str
        The name of each class number.
    numbers : dict
        The class of each label text.
    tier : str or None
        The tier that targets come from.
    vocabulary : tuple of str
        The texts of all tiers, which keep their colours from file to file.
    given : list or dict or None
        What the user gave as ``classes=``.
    numeric : bool
        Whether texts such as "2" are class numbers.
    signed : bool
        Whether -1 is class 0, as among labels of -1 and 1. Otherwise it is ignored.
    voice : bool
        Whether class 1 was called speech, since arrays of labels had no other.
    clips : bool
        Whether each label is for a whole recording. Then there is no class for "none".
    """

    names: tuple[str, ...] = ()
    numbers: Mapping[str, int] = field(default_factory=dict)
    tier: str | None = None
    vocabulary: tuple[str, ...] = ()
    given: ClassSpec = None
    numeric: bool = False
    signed: bool = False
    voice: bool = False
    clips: bool = False

    @classmethod
    def of_clips(cls, labels: Collection[str], given: ClassSpec) -> Classes:
        """Number the labels of whole recordings, or the classes that the user gave."""
        _require_spec(given)
        numeric = _are_numbers(set(map(_plain, labels)), given)
        values = {int(_plain(label)) for label in labels} if numeric else set()
        if given is None and numeric:
            names = [str(number) for number in range(max(0, *values) + 1)]
        elif given is None:
            names = sorted(set(labels), key=natural)
        elif not isinstance(given, Mapping):
            names = list(map(str, given))
        elif all(isinstance(value, str) for value in given.values()):
            names = list(dict.fromkeys(map(str, given.values())))
        else:
            names = _numbered_names(given)
        if len(set(names)) < len(names):
            raise DataError(f"classes needs a name of its own for each class: {listing(names)}.")
        named = _named(names, given)
        numbers = {name: number for number, name in enumerate(names)}
        # A list such as 0, 2, 5 numbers them anew.
        numeric = numeric and all(whole_number(name) in (None, numbers[name]) for name in names)
        signed = numeric and values - {IGNORED} == {-1, 1}
        numbers |= named.of_text
        return cls(named, numbers, None, tuple(names), given, numeric, signed, clips=True)

    def applied_to_clips(self, labels: Collection[str]) -> tuple[Classes, list[Finding]]:
        """Return this numbering with a class for each label of some whole recordings, and notes."""
        numbers, lacking, notes = dict(self.numbers), [], []
        for label in set(labels) - numbers.keys():
            value = whole_number(label) if self.numeric else None
            if _plain(label) in numbers:
                numbers[label] = numbers[_plain(label)]
            elif value is not None and value < len(self.names):
                number = int(self.of_numbers(np.array(value)))
                numbers[label] = IGNORED if number < 0 else number
            else:
                lacking.append(label)
        if lacking:
            notes.append(unknown_classes(lacking))
        if self.signed:
            notes.append(assumed(_SIGNED))
        elif any(numbers.get(label) == IGNORED for label in labels):
            notes.append(assumed("recordings with a negative label are ignored"))
        return replace(self, numbers=numbers), notes

    @classmethod
    def fit(
        cls, annotations: Annotations, tier: str | None, given: ClassSpec, voice: bool = False
    ) -> Classes:
        """Number the classes that some recordings have, or those that the user gave.

        With `voice`, arrays of 0 and 1 are taken for voice activity.
        """
        _require_spec(given)
        tier = _common_tier(annotations) if tier is None else tier
        tiers = _tiers(annotations, tier)
        texts = {text for each in tiers.values() for text in each.texts if text not in each.implied}
        numeric = _are_numbers(texts, given)
        meanings = _meanings(tiers.values(), numeric)
        values = _values(annotations, meanings)
        words = {x for x in meanings.values() if isinstance(x, str)}
        highest = max([0, *values]) if values else -1
        voice = voice and given is None and highest in (0, 1) and not words and not numeric
        if voice:
            names = [NONE, SPEECH]
        elif given is None:
            _require_one_kind(annotations, tiers, numeric)
            names = [str(number) for number in range(highest + 1)]
            if tiers and not names:
                names = [NONE]
            names += sorted(words - {NONE}, key=natural)
        else:
            names = _given_names(given, highest)
        named = _named(names, given)
        by_name = {name: number for number, name in enumerate(names)}
        numbers = {NONE: 0, **by_name, **named.of_text}
        if given is not None and words and numbers.keys().isdisjoint(words | meanings.keys()):
            labels = listing(map(repr, sorted(meanings, key=natural)), 10)
            raise DataError(f"classes names none of the labels, which are {labels}.")
        signed = values - {IGNORED} == {-1, 1}
        return cls(named, numbers, tier, (), given, numeric, signed, voice)

    def applied(self, annotations: Annotations) -> tuple[Classes, list[Finding]]:
        """Return this numbering with a class for each text of some recordings, and notes."""
        tiers = _tiers(annotations, self.tier)
        numbers, lacking = dict(self.numbers), []
        for text, meaning in _meanings(tiers.values(), self.numeric).items():
            if text in self.numbers and (self.given is not None or meaning == text):
                continue
            if isinstance(meaning, int):
                numbers[text] = int(self.of_numbers(np.array(meaning)))
            elif meaning in self.numbers:
                numbers[text] = self.numbers[str(meaning)]
            else:
                numbers[text] = IGNORED if self.given is None else 0
                lacking.append(text)
        notes = self._notes(annotations, tiers, lacking)
        intervals = [labels for labels in annotations.values() if isinstance(labels, Labels)]
        texts = {text for labels in intervals for tier in labels.tiers for text in tier.texts}
        vocabulary = (*self.names[1:], *sorted(texts.difference(self.names)))
        return replace(self, numbers=numbers, vocabulary=vocabulary), notes

    def _notes(
        self, annotations: Annotations, tiers: dict[str, Tier], lacking: list[str]
    ) -> list[Finding]:
        meanings = _meanings(tiers.values(), self.numeric)
        notes, values = [], _values(annotations, meanings)
        unknown = [str(number) for number in values if number >= len(self.names)]
        if self.given is None:
            unknown += lacking
        elif lacking:
            notes.append(assumed(f"not in classes, so class 0: {listing(map(repr, lacking))}"))
        used = {*meanings, *meanings.values()}
        if self.given and self.names[1:] == tuple(self.given) and self.names[1] not in used:
            notes.append(assumed(f"no label is {self.names[1]!r}, yet it is class 1"))
        if unknown:
            notes.append(unknown_classes(unknown))
        if self.voice:
            notes.append(assumed("label 1 is called speech; classes= renames it"))
        if self.signed:
            notes.append(assumed(_SIGNED))
        elif min(values, default=0) < 0:
            notes.append(assumed("frames with a negative label are ignored"))
        if any(isinstance(x, Labels) and len(x.tiers) > 1 for x in annotations.values()):
            names = listing(dict.fromkeys(repr(tier.name) for tier in tiers.values()))
            notes.append(assumed(f"targets come from the tier {names}; tier= picks another"))
        return notes

    def of_numbers(self, labels: np.ndarray) -> np.ndarray:
        """Return the classes of labels that are numbers already."""
        labels = labels.astype(np.int32, copy=False)
        if self.signed:
            labels = np.where(labels == -1, 0, labels)
        if self.names and labels.max(initial=0) >= len(self.names):
            labels = np.where(labels < len(self.names), labels, IGNORED)
        return labels


def _require_spec(given: ClassSpec) -> None:
    if not isinstance(given, Mapping | list | tuple | None):
        raise DataError(f"classes must be a list of names or a dict, not {given!r}.")


def _named(names: list[str], given: ClassSpec) -> _Names:
    named = _Names(names)
    named.of_text = _given_numbers(given, names)
    named.mapping = given if isinstance(given, Mapping) else getattr(given, "mapping", None)
    return named


def _common_tier(annotations: Annotations) -> str | None:
    """Return the first tier that all label files have, or None if each file's only kind will do."""
    tiered = {name: x for name, x in annotations.items() if isinstance(x, Labels) and x.tiers}
    names = [[tier.name for tier in labels.ranked] for labels in tiered.values()]
    for name in names[0] if names else ():
        if all(name in own for own in names):
            return name
    firsts = {labels.tier().name: name for name, labels in tiered.items()}
    firsts.pop(UNNAMED, None)
    if len(firsts) > 1:
        found = listing(f"{name} has {tier!r}" for tier, name in firsts.items())
        raise DataError(
            f"No tier is in all label files: {found}. Name one with tier=, or several with a "
            "pattern; tier='*' takes the first of each file."
        )
    return None


def _tiers(annotations: Annotations, tier: str | None) -> dict[str, Tier]:
    tiers = {}
    for name, labels in annotations.items():
        if isinstance(labels, Labels):
            try:
                tiers[name] = labels.tier(tier)
            except DataError as error:
                raise DataError(f"{name}: {error}") from error
    return tiers


def _values(annotations: Annotations, meanings: dict[str, int | str]) -> set[int]:
    """Return the labels that are numbers, in arrays and as texts."""
    arrays = [labels for labels in annotations.values() if isinstance(labels, np.ndarray)]
    values = {meaning for meaning in meanings.values() if isinstance(meaning, int)}
    if arrays and not any(map(len, arrays)):
        values.add(0)
    for some in batched(filter(len, arrays), 32, strict=False):  # short ones are quicker joined
        labels = np.concatenate(some, dtype=np.int32, casting="unsafe")
        changes = labels[1:][labels[1:] != labels[:-1]]  # far fewer than there are frames
        values.update([int(labels[0])], changes.tolist())
    return values


def _are_numbers(texts: set[str], given: ClassSpec) -> bool:
    """Whether label texts are class numbers, and not names that the user numbers otherwise."""
    if not texts or isinstance(given, Mapping) or None in map(whole_number, texts):
        return False
    return not given or str(given[0]) == "0" or texts.isdisjoint(map(str, given))


def _meanings(tiers: Iterable[Tier], numeric: bool) -> dict[str, int | str]:
    """Return the class name, or the class number, that each text stands for."""
    meanings: dict[str, int | str] = {}
    for tier in tiers:
        for text in set(tier.texts) - meanings.keys():
            number = whole_number(text) if numeric else None
            meanings[text] = tier.implied.get(text, text.strip() if number is None else number)
    return meanings


def _require_one_kind(annotations: Annotations, tiers: dict[str, Tier], numeric: bool) -> None:
    """Refuse labels under which one thing would have a different class from file to file."""
    kinds = {}
    for name in sorted(annotations.keys() - tiers.keys())[:1]:
        kinds["class numbers"] = name
    for name, tier in tiers.items():
        for text, meaning in _meanings([tier], numeric).items():
            if isinstance(meaning, int):
                kinds["class numbers"] = name
            elif meaning == SPEECH != text:
                kinds["speakers, who are all speech"] = name
            elif meaning != NONE:
                kinds["class names" if meaning != SPEECH else SPEECH] = name
    if "class numbers" not in kinds:
        kinds.pop(SPEECH, None)  # it goes with speakers, and with other names
    if len(kinds) > 1:
        found = listing(f"{name} has {kind}" for kind, name in kinds.items())
        raise DataError(
            f"The labels are of several kinds: {found}. Pick one kind with labels= or tier=, or "
            "give them common classes with classes=."
        )


def _given_names(given: Mapping[str, int | str] | Sequence[str], highest: int) -> list[str]:
    """Return the class names for ``classes=``. `highest` is that of labels that are numbers."""
    if not isinstance(given, Mapping):
        names = list(map(str, given))
        # By its name alone, since two splits must be numbered alike whichever labels they have.
        if highest < 0 and not (names and names[0].casefold() in _REST):
            names.insert(0, NONE)
        if len(names) <= highest or len(set(names)) < len(names):
            raise DataError(f"classes needs a name of its own for each class 0 to {highest}.")
        return names
    if highest >= 0:
        raise DataError("These labels are class numbers already. Name them with a list.")
    if all(isinstance(value, str) for value in given.values()):
        return list(dict.fromkeys([NONE, *map(str, given.values())]))
    return [NONE, *_numbered_names(given)[1:]]


def _numbered_names(given: Mapping[str, int | str]) -> list[str]:
    """Name each class after the texts that a dict gives its number."""
    if not all(isinstance(n, numbers.Integral) and 0 <= n < MAX_CLASSES for n in given.values()):
        raise DataError("classes must map texts either all to names or all to numbers from 0.")
    texts: dict[int, list[str]] = {}
    for text, number in given.items():
        texts.setdefault(int(number), []).append(str(text))
    return ["+".join(texts.get(n, [str(n)])) for n in range(max(texts) + 1)]


def _given_numbers(given: ClassSpec, names: list[str]) -> dict[str, int]:
    if not isinstance(given, Mapping):
        return dict(getattr(given, "of_text", {}))
    return {
        str(text): names.index(value) if isinstance(value, str) else int(value)
        for text, value in given.items()
    }
