"""From label texts to class numbers, and from intervals to a class a frame."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dataviz.core.column import ranges
from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels, Tier, is_timed
from dataviz.core.signals import numeric
from dataviz.core.wording import listing, natural

MAX_CLASSES = 1_000_000
IGNORED = -100  # the label of what has none, as PyTorch's losses take it
NONE = "none"
QUIET = frozenset(
    "sil silence pau pause h# epi <sil> <p:> nonspeech non-speech non_speech no_speech noenergy".split()
)
_REST = QUIET | {NONE, "noise", "background", "no speech", "not speech"}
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


class _Names(tuple[str, ...]):
    """Class names that remember which texts led to them, so that they can number another corpus."""

    of_text: Mapping[str, str] = {}


@dataclass(frozen=True)
class Classes:
    """A corpus-wide numbering: the tier that targets come from, and each text's class."""

    names: tuple[str, ...] = ()
    numbers: Mapping[str, int] = field(default_factory=dict)
    tier: str | None = None
    vocabulary: tuple[str, ...] = ()


def number_classes(
    tiers: Sequence[Tier], highest: int, spec: ClassSpec
) -> tuple[tuple[str, ...], dict[str, int], list[Finding]]:
    """Return class names, each text's number, and notes. `highest` is that of any frame array."""
    if not isinstance(spec, Mapping | list | tuple | None):
        raise DataError(f"classes must be a list of names or a dict, not {spec!r}.")
    wanted = {text: tier.implied.get(text, text.strip()) for tier in tiers for text in tier.texts}
    if spec is None and wanted and wanted.keys() <= {"0", "1"}:
        wanted = {text: int(text) for text in wanted}
    wanted |= {text: name for text, name in getattr(spec, "of_text", {}).items() if text in wanted}
    fixed = [n for n in wanted.values() if isinstance(n, int)]
    highest = max([highest, *fixed])
    texts = [text for text, value in wanted.items() if isinstance(value, str)]
    unused = []
    if isinstance(spec, Mapping):
        spec = {str(text): value for text, value in spec.items()}
        if highest >= 0:
            raise DataError("These labels are class numbers already. Name them with a list.")
        names = _names_of_mapping(spec)
        wanted = {text: spec.get(text, spec.get(str(own), "")) for text, own in wanted.items()}
    elif spec is not None:
        # By its name alone, since two splits must be numbered alike whichever labels they have.
        from_zero = highest >= 0 or any(str(name).casefold() in _REST for name in spec[:1])
        names = [*([] if from_zero else [NONE]), *map(str, spec)]
        if not from_zero and spec and spec[0] not in {*wanted, *wanted.values()}:
            unused = [assumed(f"no label is {spec[0]!r}, yet it is class 1; class 0 is {NONE!r}")]
        if len(names) <= highest or len(set(names)) < len(names):
            raise DataError(f"classes needs a name of its own for each class 0 to {highest}.")
        wanted = {text: text if text in spec else own for text, own in wanted.items()}
    else:
        names = [str(n) for n in range(highest + 1)] or [NONE] * bool(tiers)
        names += sorted({str(wanted[text]) for text in texts} - set(names), key=natural)

    index: dict[int | str, int] = {name: n for n, name in enumerate(names)}
    if isinstance(spec, Mapping):
        index.pop("", None)
    found = {t: index.get(v) if isinstance(v, str) else int(v) for t, v in wanted.items()}
    missed = [repr(text) for text, number in found.items() if number is None]
    if missed and len(missed) == len(found):
        raise DataError(f"classes names none of the labels, which are {listing(missed, 10)}.")
    notes = [assumed(f"not in classes, so class 0: {listing(missed)}")] if missed else []
    named = _Names(names)
    if isinstance(spec, Mapping):
        named.of_text = {text: v if isinstance(v, str) else names[v] for text, v in spec.items()}
    return named, {text: number or 0 for text, number in found.items()}, notes + unused


def _names_of_mapping(spec: Mapping[str, int | str]) -> list[str]:
    if all(isinstance(value, str) for value in spec.values()):
        return list(dict.fromkeys([NONE, *map(str, spec.values())]))
    if not all(isinstance(n, numbers.Integral) and 0 <= n < MAX_CLASSES for n in spec.values()):
        raise DataError("classes must map texts either all to names or all to numbers from 0.")
    texts: dict[int, list[str]] = {}
    for text, number in spec.items():
        texts.setdefault(int(number), []).append(text)
    return [NONE, *("+".join(texts.get(n, [str(n)])) for n in range(1, max(texts) + 1))]


def frame_classes(tier: Tier, numbers: Mapping[str, int], grid: FrameGrid, count: int) -> Any:
    """Give each frame that is at least half labelled the class that covers most of it, else 0."""
    classes = np.array([numbers[text] for text in tier.texts], np.int64)[tier.codes]
    low, high = grid.offset, int(grid.frames_to_samples(count)) + grid.window
    start, end = (
        grid.seconds_to_samples(np.clip(times, low / grid.rate, high / grid.rate)) - low
        for times in (tier.start, tier.end)
    )
    keep = (classes != 0) & (end > start)
    result = np.zeros(count, np.int32)
    if not keep.any() or not count:
        return result
    start, end, classes = start[keep], end[keep], classes[keep]
    frames = np.arange(count) * grid.hop
    labelled = 2 * _covered(*_union(start, end), frames, grid.window) >= grid.window
    if classes.min() == classes.max():
        result[labelled] = classes[0]
        return result

    # Each class gets a stretch of its own on one long axis, so one pass serves them all.
    stretch, lowest = high - low + grid.window, classes.min()
    start, end = _union(start + (classes - lowest) * stretch, end + (classes - lowest) * stretch)
    first = np.maximum((start % stretch - grid.window) // grid.hop + 1, 0)
    touched = np.maximum(np.minimum(-(-(end % stretch) // grid.hop), count) - first, 0)
    frame = ranges(first, touched)
    owner = np.repeat(start // stretch, touched)
    cover = _covered(start, end, owner * stretch + frames[frame], grid.window)
    best = np.zeros(count, np.int64)
    top = 2 * MAX_CLASSES
    np.maximum.at(best, frame, cover * top + (top - 1 - owner))  # a tie goes to the lower class
    result[labelled] = (top - 1 - best % top + lowest)[labelled]
    return result


def _union(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(start, kind="stable")
    start, end = start[order], np.maximum.accumulate(end[order])
    apart = start[1:] > end[:-1]
    return start[np.r_[True, apart]], end[np.r_[apart, True]]


def _covered(start: np.ndarray, end: np.ndarray, at: np.ndarray, window: int) -> np.ndarray:
    """Count the samples of each window that disjoint, sorted intervals cover."""
    before = np.cumsum(end - start) - (end - start)

    def up_to(samples: np.ndarray) -> np.ndarray:
        i = np.maximum(np.searchsorted(start, samples, "right") - 1, 0)
        return before[i] + np.clip(samples - start[i], 0, end[i] - start[i])

    return up_to(at + window) - up_to(at)
