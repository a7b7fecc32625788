"""The checks of a corpus."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np

from dataviz.analysis.checks import classes, duplicates, lag, mismatch, values
from dataviz.analysis.checks.survey import Profiles, Survey, frame_number, survey
from dataviz.analysis.findings import Findings, grouped
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import percent


def check(
    corpus: Corpus, against: Corpus | None, normalizer: Normalizer | None, executor: Executor | None
) -> Findings:
    """Run all checks."""
    ours = survey(corpus, executor)
    finite = ours.profiles.where(np.isfinite(ours.profiles.variances).all(axis=1))
    finite = finite.with_finite_level()
    scrambled = _scrambled(finite) if corpus.extractor is None else []
    found = [*_noted(corpus, ours.failures), *scrambled]
    notes: list[str] = []
    if corpus.classes and not scrambled:
        sounding = lag.sounding_classes(corpus)
        swaps = mismatch.check(finite, sounding)
        swapped = [name for swap in swaps for name in (swap.recording, swap.example)]
        timing, notes = lag.check(corpus, finite.where(~np.isin(finite.names, swapped)), sounding)
        found += swaps + timing
    found += [*classes.spellings(corpus.classes), *classes.overlaps(corpus)]
    found += values.balance(corpus.class_counts, corpus.classes, "frame")
    found += [*_silence(corpus, finite), *_clipping(corpus, ours.profiles), *_outliers(finite)]
    found += values.non_finite("features", ours.non_finite)
    theirs = None if against is None else survey(against, executor)
    found += duplicates.of_recordings(ours.profiles, theirs.profiles if theirs else None)
    if against is not None:
        found += duplicates.of_origins(corpus, against)
    if ours.summary.count:
        found += values.basics("features", ours.summary)
        if normalizer is not None:
            stds = np.sqrt(finite.variances).mean(axis=0) if len(finite.names) > 1 else None
            found += values.normalization("features", ours.summary, normalizer.of("features"), stds)
        if against is not None and theirs is not None:
            found += _between(corpus, ours, finite, against, theirs)
    return Findings.ranked(found, notes)


def _noted(corpus: Corpus, failures: list[Finding]) -> Iterator[Finding]:
    found = [note for note in corpus.notes + failures if note.is_problem]
    said = {note.recording for note in found if note.kind == "unlabelled"}
    message = "Batches leave it out. Add or rename its labels; an empty file means no events."
    for recording in corpus:
        if corpus.classes and recording.annotation is None and recording.name not in said:
            found.append(Finding("unlabelled", "warning", recording.name, message))
    yield from (note for note in found if note.severity == "error")  # each file that is left out
    yield from grouped(note for note in found if note.severity != "error")
    if not corpus.classes:
        yield Finding(
            "unlabelled",
            "info",
            "",
            "No labels were found. If there are some, name them with labels=.",
        )


def _scrambled(profiles: Profiles) -> list[Finding]:
    message = (
        "Its values are far smoother in the other memory order, so it was written by rows and read "
        "by columns, or the reverse. A .bin file must be column-major: write x.tobytes('F')."
    )
    odd = np.flatnonzero(profiles.scrambled < 0.65)
    return grouped(
        [
            Finding(
                "scrambled",
                "error",
                profiles.names[i],
                message,
                1 / max(profiles.scrambled[i], 1e-3),
            )
            for i in odd
        ]
    )


def _silence(corpus: Corpus, profiles: Profiles) -> list[Finding]:
    lowest = profiles.level == np.repeat(
        np.minimum.reduceat(profiles.level, profiles.starts), profiles.frames
    )
    found, counts = [], np.add.reduceat(lowest, profiles.starts, dtype=int)
    for i in np.flatnonzero(counts >= 10):
        floor = lowest[profiles.starts[i] :][: profiles.frames[i]]
        starts, stops = np.flatnonzero(np.diff(floor, prepend=False, append=False)).reshape(-1, 2).T
        if (longest := (stops - starts).max()) >= 10:
            message = (
                f"{counts[i]:,} frames ({percent(floor.mean())}) are digital silence, {longest:,} "
                "in a row. They sit at the logarithm's floor, distort the statistics and are "
                "trivial to classify. Trim them, or add faint noise."
            )
            name = profiles.names[i]
            frame = frame_number(corpus[name], starts[(stops - starts).argmax()])
            found.append(Finding("digital_silence", "warning", name, message, counts[i], frame))
    return grouped(found)


def _clipping(corpus: Corpus, profiles: Profiles) -> list[Finding]:
    found = []
    for i in np.flatnonzero(profiles.clipped[:, 0]):
        name, (count, frame) = profiles.names[i], profiles.clipped[i]
        recording = corpus[name]
        samples = len(recording.audio or [0]) * profiles.frames[i] / len(recording.features)
        if (share := count / samples) >= 0.001:
            message = (
                f"{percent(share)} of its samples are clipped, which spreads energy over all "
                "bands. The gain was too high: export it again lower."
            )
            found.append(Finding("clipping", "warning", name, message, share, int(frame)))
    return grouped(found)


def _outliers(profiles: Profiles) -> list[Finding]:
    profiles = profiles.where(profiles.frames >= 20)
    if len(profiles.names) < 5:
        return []
    means, stds = profiles.means, np.sqrt(profiles.variances)
    sample = slice(None, None, 1 + len(means) // 200)
    typical = np.median(stds[sample], axis=0)
    if not (live := typical > 0).any():
        return []
    distances = np.sqrt(
        (((means - np.median(means[sample], axis=0))[:, live] / typical[live]) ** 2).mean(axis=1)
    )
    ratios = (stds[:, live] / typical[live]).mean(axis=1)
    found = []
    for i in np.flatnonzero(
        (distances > max(2.5, 4 * np.median(distances))) | (ratios > 6) | (ratios < 1 / 8)
    ):
        message = (
            f"Its mean lies {distances[i]:.1f} σ from the typical recording's (most lie "
            f"{np.median(distances):.1f}), with {ratios[i]:.2g} times the spread. Likely cause: "
            "another gain, channel or pipeline. Prepare it like the rest, or leave it out."
        )
        found.append(
            Finding("outlier_recording", "warning", profiles.names[i], message, float(distances[i]))
        )
    return grouped(found)


def _between(
    corpus: Corpus, ours: Survey, finite: Profiles, against: Corpus, theirs: Survey
) -> Iterator[Finding]:
    one, other = corpus[0].features, against[0].features
    if one.grid and other.grid and str(one.grid) != str(other.grid):
        message = (
            f"This split has frames of {one.grid} and the other of {other.grid}. Compute both "
            "alike."
        )
        yield Finding("split_shift", "error", "", message)
    if not theirs.summary.count:
        return
    chance: np.ndarray | float = 1.0
    if len(finite.names) > 2:  # recordings, not frames, are the independent draws
        between = np.std(finite.means, axis=0, ddof=1) / np.maximum(ours.summary.std, 1e-30)
        chance = between * np.sqrt(1 / len(finite.names) + 1 / max(len(theirs.profiles.names), 1))
    yield from values.shift("features", ours.summary, theirs.summary, chance)
    counts = [dict(zip(c.classes, c.class_counts.tolist(), strict=True)) for c in (corpus, against)]
    yield from values.class_shift(*counts)
