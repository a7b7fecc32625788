"""Whether a loader's targets belong to their rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dataviz.analysis.checks import lag, values
from dataviz.analysis.checks.loader.evidence import Evidence, named
from dataviz.analysis.checks.survey import survey
from dataviz.batches.captured import as_corpus
from dataviz.core.errors import Finding
from dataviz.core.wording import percent
from dataviz.loaders.record import place_in_words
from dataviz.loaders.rows import Rows

_MOST_STEPS = 400  # that levels and labels are compared at
_CAUSE = (
    "Likely cause: inputs and targets are shuffled or sorted apart. Reorder them with one index."
)


def balance(seen: Evidence) -> Iterator[Finding]:
    """Find one class that swamps the others. A rare one may just not have come yet."""
    counts = seen.record.class_counts
    if counts and (seen.kind != "tokens" or seen.labels == "clip"):
        numbers = sorted(number for number, count in counts.items() if count)
        noun = "frame" if seen.labels == "frame" else "row"
        for found in values.balance(
            np.array([counts[k] for k in numbers]), list(map(str, numbers)), noun
        ):
            is_sure = found.value > 0.5 and len(seen.first) >= 30
            yield found if is_sure else replace(found, severity="info")


def timing(seen: Evidence) -> tuple[list[Finding], list[str]]:
    """Judge the timing of labels in the batches that were kept, as that of a corpus is judged."""
    sample = {place: rows for place, rows in seen.record.sample.items() if rows.classes}
    if seen.labels != "frame" or seen.kind == "tokens" or not sample:
        return [], []
    corpus = as_corpus(sample)
    profiles = survey(corpus, None).profiles.with_finite_level()
    if not len(profiles.names):
        return [], []
    found, notes = lag.check(corpus, profiles, lag.sounding_classes(corpus))
    places = {
        place_in_words(*place, row): (*place, row)
        for place, rows in sample.items()
        for row in range(len(rows))
    }
    placed = []
    for finding in (finding for finding in found if not finding.recording):  # a row is too short
        epoch, batch, row = places[finding.example]
        placed.append(
            replace(finding, recording=finding.example, epoch=epoch, batch=batch, row=row)
        )
    return placed, notes


def mismatch(seen: Evidence, by_fit: bool) -> Iterator[Finding]:
    """Find targets that belong to other rows, by the first of three signs that shows."""
    if seen.labels is not None:
        found = _changed(seen) or _other_lengths(seen) or (_fit_others(seen) if by_fit else None)
        yield from [found] if found else []


def _changed(seen: Evidence) -> Finding | None:
    """Find rows whose targets are others in the next epoch."""
    if len(seen.epochs) < 2:
        return None
    one, other = (epoch[~epoch["plain"]] for epoch in seen.epochs[:2])
    _, ours, theirs = np.intersect1d(one["key"], other["key"], return_indices=True)
    differ = one["label_key"][ours] != other["label_key"][theirs]
    if differ.sum() < max(3, 0.05 * len(ours)):
        return None
    row = seen.example(one[np.sort(ours[differ])])
    twin = other[other["key"] == row["key"]][0]
    message = (
        f"{percent(differ.mean())} of the rows have other targets in the next epoch, this one as "
        f"{named(twin)}. {_CAUSE}"
    )
    # Transcripts may be tokenized at random, and numbers smoothed at random.
    severity = "error" if seen.labels in ("clip", "frame") else "warning"
    return seen.finding("label_mismatch", severity, row, message, differ.mean())


def _other_lengths(seen: Evidence) -> Finding | None:
    """Find labels in time that end elsewhere than their rows, earlier and later alike."""
    rows = seen.first[(seen.first["labelled"] > 0) & (seen.first["seen"] > 0)]
    if seen.kind == "tokens" or not len(rows):
        return None
    slack = 5 + 0.03 * rows["width"]
    early, late = (
        rows["labelled"] < rows["seen"] - slack,
        rows["labelled"] > np.maximum(rows["seen"], rows["length"]) + slack,
    )
    if min(early.sum(), late.sum()) < max(2, 0.15 * len(rows)):
        return None
    row = seen.example(rows[early | late])
    message = (
        f"This row has {row['seen']:,} steps, but labels for {row['labelled']:,}; "
        f"{percent(np.mean(early | late))} of the rows are like it. {_CAUSE}"
    )
    return seen.finding("label_mismatch", "error", row, message, np.mean(early | late))


def _standardized(curves: np.ndarray, real: np.ndarray) -> np.ndarray:
    counts = np.maximum(real.sum(axis=1, keepdims=True), 1)
    centred = np.where(real, curves - np.sum(curves, axis=1, where=real, keepdims=True) / counts, 0)
    return np.nan_to_num(
        centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    )


@np.errstate(invalid="ignore")  # non-finite values are a finding of their own
def _curves(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's level and where it is labelled, both with mean 0 and length 1."""
    steps = np.arange(0, rows.width, 1 + rows.width // _MOST_STEPS)
    level, labels = rows.level, rows.labels_at(steps)
    if rows.roles.kind == "samples":
        level = np.log(np.add.reduceat(np.square(level, dtype=float), steps, axis=1) + 1e-12)
    else:
        level = level[:, steps]
    return _standardized(level, rows.real[:, steps]), _standardized(labels > 0, labels >= 0)


def _fit_others(seen: Evidence) -> Finding | None:
    """Find labels in time that follow the level of another row of their batch, and not their own.

    Some row fits any labels by chance. The rows of the batch before show how well.
    """
    if seen.labels != "frame" or seen.kind == "tokens":
        return None
    gains, owns, cases = [], [], []
    curves = {place: _curves(rows) for place, rows in seen.record.sample.items()}
    before = [*curves.values()][-1:] + [*curves.values()][:-1]
    for (place, (levels, labels)), (strangers, _) in zip(curves.items(), before, strict=True):
        strangers = strangers if len(curves) > 1 else levels[:, ::-1]
        width = min(labels.shape[1], strangers.shape[1])
        fits, chance = labels @ levels.T, labels[:, :width] @ strangers[:, :width].T
        for row in np.flatnonzero(labels.any(axis=1)).tolist():
            others = np.delete(fits[row], row)
            if len(others):
                gains.append(others.max() - chance[row, : len(others)].max())
                owns.append((fits[row, row], others.max()))
                cases.append(
                    (fits[row].max() - fits[row, row], *place, row, int(fits[row].argmax()))
                )
    if len(gains) < 12:
        return None
    own, best = np.median(owns, axis=0)
    if lag.t_statistic(np.array(gains)) < 3.5 or own > 0.5 * best or best < 0.4:
        return None
    _, epoch, batch, row, other = max(cases)
    message = (
        f"The labels follow the level of other rows of their batch (r = {best:.2f}) and not that of "
        f"their own (r = {own:.2f}); this row's fit row {other}. {_CAUSE}"
    )
    return seen.finding(
        "label_mismatch",
        "warning",
        {"epoch": epoch, "batch": batch, "row": row},
        message,
        best - own,
    )
