"""Recordings and examples that occur more than once, in one split or in two."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from dataviz.analysis.checks.survey import Profiles
from dataviz.analysis.findings import grouped
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.examples import Examples
from dataviz.core.recording import SLACK
from dataviz.core.wording import counted, listing

_FOLD, _HASHES = 128, 8
_PLANES = np.random.RandomState(0).standard_normal((_FOLD, 32 * _HASHES)).astype(np.float32)
_WEIGHT = "Copies weigh more in training, and leak if the data is split. Keep one of each."
_SHORT = 9  # copies that a short text needs to be worth a word


def of_recordings(ours: Profiles, theirs: Profiles | None) -> list[Finding]:
    """Find recordings of nearly one length whose level moves alike, whatever their gain."""
    names, levels = list(ours.names), ours.split(ours.level)
    if theirs is not None:
        names += list(theirs.names)
        levels += theirs.split(theirs.level)
    within, between = [], []
    for group in _groups(levels):
        here = [names[i] for i in group if i < len(ours.names)]
        there = [names[i] for i in group if i >= len(ours.names)]
        if len(here) > 1:
            message = (
                f"It occurs {len(here):,} times in this split, also as {listing(here[1:], 9)}. "
                f"Likely cause: files were copied or merged twice. {_WEIGHT}"
            )
            within.append(Finding("duplicate", "warning", here[0], message, len(here) - 1))
        if there:
            message = (
                f"It is the same as {there[0]} in the other split, so held-out scores will be too "
                "good. Remove one."
            )
            between += [Finding("duplicate", "error", name, message, 1) for name in here]
    if sum(finding.value for finding in within) == 1:  # one copy hardly changes what is learnt
        within = [replace(within[0], severity="info")]
    return grouped(between + within)


def of_origins(corpus: Corpus, other: Corpus) -> Iterator[Finding]:
    """Name the speakers and the files that lie in both splits."""
    theirs, said = other.origins, set[str]()
    for what, values in corpus.origins.items():
        known = set(chain.from_iterable(theirs[what])) - said
        shared = [value for value in dict.fromkeys(chain.from_iterable(values)) if value in known]
        said.update(shared)
        if shared:
            message = (
                f"The other split shares {counted(len(shared), what)} with this one: "
                f"{listing(shared, 9)}. Held-out scores will be too good for new ones. "
                "corpus.split keeps each on one side."
            )
            kind = "shared_speaker" if what == "speaker" else "shared_file"
            example = corpus.names[[shared[0] in own for own in values].index(True)]
            yield Finding(kind, "warning", "", message, len(shared), example=example)


def _groups(levels: list[np.ndarray]) -> list[list[int]]:
    """Return the places of each set of levels that are copies of each other."""
    by_length = defaultdict(list)
    for i, level in enumerate(levels):
        by_length[len(level)].append(i)
    pairs = []
    for length in by_length:
        near = [i for n in range(length, length + SLACK + 1) for i in by_length.get(n, ())]
        if len(near) > 1 and length > 10 + SLACK:
            # The last frames depend on the framing convention.
            matrix = np.array([levels[i][: length - SLACK] for i in near])
            pairs += np.array(near)[_alike(matrix)].tolist()
    if not pairs:
        return []
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(i for pair in pairs for i in pair)
    for one, other in pairs:
        sets.merge(one, other)
    return sorted(sorted(group) for group in sets.subsets())


def _alike(levels: np.ndarray) -> np.ndarray:
    """Return pairs of rows whose steps correlate. Only rows that share a hash are compared."""
    with np.errstate(all="ignore"):
        steps = np.diff(levels)
        steps[~np.isfinite(steps)] = 0
        hashes = _hashes(steps)
        _, firsts, buckets = np.unique(hashes.ravel(), return_index=True, return_inverse=True)
        pairs = np.c_[firsts[buckets], np.arange(hashes.size)] // _HASHES
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        if not len(pairs):
            return pairs
        pairs = np.unique(pairs, axis=0)
        one, other = steps[pairs.T]
        # One shared jump, as out of digital silence, can make all of a correlation.
        same_signs = _correlations(np.sign(one), np.sign(other)) > 0.6
        moving = np.count_nonzero(one, axis=1) >= 10
        return pairs[(_correlations(one, other) > 0.999) & same_signs & moving]


def _hashes(steps: np.ndarray) -> np.ndarray:
    """Return several numbers a row, which tell on which side of 32 random planes it lies."""
    count, length = steps.shape
    roots = np.zeros((count, length + -length % _FOLD), np.float32)
    roots[:, :length] = np.copysign(np.sqrt(np.abs(steps)), steps)  # so that no one step rules
    sides = roots.reshape(count, -1, _FOLD).sum(axis=1) @ _PLANES > 0
    return np.packbits(sides, axis=1).view(np.uint32) + (np.arange(_HASHES, dtype=np.int64) << 32)


def _correlations(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    one, other = (x - x.mean(axis=1, keepdims=True) for x in (one, other))
    return (one * other).sum(axis=1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)


def of_examples(examples: Examples, against: Examples | None) -> Iterator[Finding]:
    """Find examples with the same inputs or, if they have none, with the same fields."""
    fields = ["inputs"] if "inputs" in examples else list(examples.fields)
    firsts: dict[int, int] = {}
    copies: Counter[int] = Counter()
    needed: dict[int, float] = {}
    for i, (key, parts) in enumerate(_hashed(examples, fields)):
        first = firsts.setdefault(key, i)
        if first != i:
            copies[first] += 1
            if first not in needed:
                needed[first] = _copies_beyond_chance(parts)
    # Where many examples recur, as rows of a few categories do, only long ones count.
    commonplace = len(copies) > 0.2 * len(firsts)
    repeated = {
        first: count
        for first, count in copies.most_common()
        if count >= needed[first] and (needed[first] == 1 or not commonplace)
    }
    if repeated:
        worst, most = next(iter(repeated.items()))
        total = sum(repeated.values())
        message = (
            f"It occurs {most + 1:,} times in this split; {total:,} of "
            f"{counted(len(examples), 'example')} repeat an earlier one. Likely cause: files were "
            f"merged twice, or a class was oversampled. {_WEIGHT}"
        )
        long = [count for first, count in repeated.items() if needed[first] < _SHORT]
        grave = max(long, default=0) >= 4 or sum(long) > 0.02 * len(examples)
        severity = "warning" if grave else "info"
        yield Finding("duplicate", severity, f"example {worst}", message, total)
    if against is None:
        return
    if shared := [firsts[key] for key, _ in _hashed(against, fields) if key in firsts]:
        message = (
            f"{len(shared):,} of the other split's {counted(len(against), 'example')} are in this "
            "one too, so held-out scores will be too good. Remove duplicates before splitting."
        )
        # Short texts recur by chance.
        severity = "error" if len(shared) > 0.02 * len(against) else "warning"
        yield Finding("duplicate", severity, f"example {min(shared)}", message, len(shared))


def _copies_beyond_chance(parts: list[np.ndarray]) -> float:
    """Return how many copies of an example are too many, by how many distinct values it has."""
    values = np.unique(np.concatenate([np.ravel(part) for part in parts] or [np.zeros(0)]))
    if len(values) >= 16:
        return 1
    if len(values) >= 4 or np.count_nonzero(values != np.rint(values)) >= 2:
        return 4
    return _SHORT if len(values) >= 2 else np.inf


def _hashed(examples: Examples, fields: list[str]) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Yield each example's hash and its fields as floats, which are hashes for words and texts."""
    words = np.array([hash(word) for word in examples.vocabulary or ()], float)
    for source in examples.sources:
        for count, columns in examples.chunks(source, fields):
            numeric = []
            for name in (name for name in fields if name in columns):
                column = columns[name]
                if name == "inputs" and len(words):  # each split may have its own ids
                    column = replace(column, values=words[column.values])
                elif not column.numeric:
                    column = replace(column, values=np.vectorize(hash, [float])(column.values))
                numeric.append(column)
            for i in range(count):
                parts = [np.asarray(column[i], float) for column in numeric]
                yield hash(tuple(part.tobytes() for part in parts)), parts
