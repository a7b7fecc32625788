"""The checks of a corpus."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np

from dataviz.analysis.checks import lag, values
from dataviz.analysis.checks.survey import Profiles, Survey, survey
from dataviz.analysis.findings import Findings, grouped
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.normalizer import Normalizer
from dataviz.core.recording import SLACK
from dataviz.core.wording import percent


def check(
    corpus: Corpus, against: Corpus | None, normalizer: Normalizer | None, executor: Executor | None
) -> Findings:
    """Run all checks."""
    ours = survey(corpus, executor)
    finite = ours.profiles.where(np.isfinite(ours.profiles.variances).all(axis=1))
    finite = finite.where(np.logical_and.reduceat(np.isfinite(finite.level), finite.starts))
    scrambled = _scrambled(finite) if corpus.extractor is None else []
    found = [*_noted(corpus, ours.failures), *scrambled]
    timing, notes = ([], []) if scrambled else lag.check(corpus, finite)
    found += timing
    labelled = sum(len(r.features) for r in corpus if r.annotation is not None)
    if (
        corpus.class_counts.sum() > 0.9 * labelled
    ):  # else negative labels are a class in all but name
        found += values.balance(corpus.class_counts, corpus.classes, "frame")
    found += [*_silence(finite), *_clipping(corpus, ours.profiles), *_outliers(finite)]
    if ours.summary.count:
        found += values.basics("features", ours.summary)
        if normalizer is not None:
            stds = np.sqrt(finite.variances).mean(axis=0) if len(finite.names) > 1 else None
            found += values.normalization("features", ours.summary, normalizer.of("features"), stds)
        if against is not None:
            found += _between(corpus, ours, finite, against, survey(against, executor))
    return Findings.ranked(found, notes)


def _noted(corpus: Corpus, failures: list[Finding]) -> Iterator[Finding]:
    found = [note for note in corpus.notes + failures if note.is_problem]
    said = {note.recording for note in found if note.kind == "unlabelled"}
    message = "Batches leave it out. Add or rename its labels; an empty file means no events."
    for recording in corpus:
        if corpus.classes and recording.annotation is None and recording.name not in said:
            found.append(Finding("unlabelled", "warning", recording.name, message))
    yield from grouped(found)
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


def _silence(profiles: Profiles) -> list[Finding]:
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
            found.append(
                Finding(
                    "digital_silence",
                    "warning",
                    profiles.names[i],
                    message,
                    counts[i],
                    int(starts[(stops - starts).argmax()]),
                )
            )
    return grouped(found)


def _clipping(corpus: Corpus, profiles: Profiles) -> list[Finding]:
    found = []
    for i in np.flatnonzero(profiles.clipped[:, 0]):
        name, (count, frame) = profiles.names[i], profiles.clipped[i]
        if (share := count / len(corpus[name].audio or [0])) >= 0.001:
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
    yield from _duplicates(ours.profiles, theirs.profiles)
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
    pairs = zip(corpus.classes, against.classes, strict=False)
    if any(a != b and (a in against.classes or b in corpus.classes) for a, b in pairs):
        yield Finding(
            "split_shift",
            "error",
            "",
            "The splits number their classes differently. Read the second with "
            "classes=train.classes.",
        )


def _duplicates(ours: Profiles, theirs: Profiles) -> list[Finding]:
    """Find recordings of nearly one length whose level moves alike, whatever their gain or codec."""
    shapes: list[dict[int, list[tuple[str, np.ndarray]]]] = [{}, {}]
    for side, profiles in zip(shapes, (ours, theirs), strict=True):
        for name, level in zip(
            profiles.names, np.split(profiles.level, profiles.starts[1:]), strict=False
        ):
            steps = np.nan_to_num(np.diff(level), posinf=0, neginf=0)
            if np.count_nonzero(steps[: -2 * SLACK]) >= 10:
                side.setdefault(len(steps), []).append((name, steps))
    found = []
    for length, own in shapes[0].items():
        if not (
            near := [
                x for n in range(length - SLACK, length + SLACK + 1) for x in shapes[1].get(n, ())
            ]
        ):
            continue
        names, matrix = (
            [name for name, _ in near],
            np.array([steps[: length - SLACK] for _, steps in near]),
        )
        matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
        for name, steps in own:
            if (alike := matrix @ steps[:-SLACK]).max() > 0.999 * np.linalg.norm(steps[:-SLACK]):
                message = (
                    f"It is the same as {names[alike.argmax()]} in the other split, so held-out "
                    "scores will be too good. Remove one."
                )
                found.append(Finding("duplicate", "error", name, message, 1))
    return grouped(sorted(found, key=lambda finding: finding.recording))
