"""Classes that are spelled in two ways, or that claim the same frames."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dataviz.core.column import ranges
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.labels import Labels
from dataviz.core.recording import Recording
from dataviz.core.wording import counted, listing


def spellings(classes: Sequence[str]) -> Iterator[Finding]:
    """Find names that differ only in case, spaces or Unicode form."""
    has_letters = any(len(name) == 1 and name.isalpha() for name in classes)
    groups = defaultdict(list)
    for name in classes:
        key = "".join(unicodedata.normalize("NFC", name).split())
        is_word = re.search(r"[^\W\d_]{3}", key)
        if is_word or not has_letters:  # among letters and phones, t_s is not t_S
            key = unicodedata.normalize("NFKC", key).casefold()
        groups[key].append(name)
    if alike := [names for names in groups.values() if len(names) > 1]:
        which = listing((" and ".join(map(repr, names)) for names in alike), separator="; ")
        message = (
            f"Some classes differ only in case, spaces or Unicode form: {which}. Likely cause: one "
            "class was typed in several ways. Spell it alike in all labels."
        )
        yield Finding("similar_classes", "warning", "", message, len(alike))


def overlaps(corpus: Corpus) -> Iterator[Finding]:
    """Count the frames of which several classes each cover more than half."""
    found = {r.name: frames for r in corpus if len(frames := _contested(r))}
    if found:
        total = sum(map(len, found.values()))
        worst = max(found, key=lambda name: len(found[name]))
        message = (
            f"Several classes cover {counted(total, 'frame')} in "
            f"{counted(len(found), 'recording')}, {len(found[worst]):,} of them here. Events "
            "overlap, but a frame's target is one class, so the others are lost there. Merge "
            "them with classes=, or batch them with multi_hot=True."
        )
        yield Finding("overlapping_labels", "info", worst, message, total, int(found[worst][0]))


def _contested(recording: Recording) -> np.ndarray:
    """Return the frames that have several classes, other than class 0."""
    none = np.zeros(0, int)
    if not isinstance(recording.annotation, Labels):
        return none
    tier = recording.annotation.tier(recording.classes.tier)
    numbers = [recording.classes.numbers[text] for text in tier.texts]
    present = {number for number in numbers if number > 0}
    order = np.argsort(tier.start)
    start, end = tier.start[order], tier.end[order]
    if len(present) < 2 or (start[1:] >= end[:-1]).all():
        return none
    grid, labels = recording.features.clock, np.asarray(recording.frame_labels)
    classes = np.array(numbers)[tier.codes[order]]
    start, end = grid.seconds_to_samples([start, end])
    frames = grid.frames_to_samples(np.arange(len(labels)))
    claims = np.zeros(len(labels), int)
    for number in present:
        own = (classes == number) & (end > start)
        if own.any():
            claims[_mostly_covered(start[own], end[own], frames, grid.window)] += 1
    return np.flatnonzero((claims > 1) & (labels >= 0))


def _mostly_covered(
    start: np.ndarray, end: np.ndarray, frames: np.ndarray, window: int
) -> np.ndarray:
    """Return the frames that sorted intervals cover more than half of. All are in samples."""
    end = np.maximum.accumulate(end)
    apart = start[1:] > end[:-1]
    start, end = start[np.r_[True, apart]], end[np.r_[apart, True]]
    first = np.searchsorted(frames, start - window, "right")
    counts = np.searchsorted(frames, end) - first
    touched = ranges(first, counts)
    low = np.maximum(frames[touched], np.repeat(start, counts))
    high = np.minimum(frames[touched] + window, np.repeat(end, counts))
    return np.flatnonzero(2 * np.bincount(touched, high - low) > window)
