"""The values that a loader delivers: whether they are finite, at one level, and stay there."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dataviz.analysis.checks import values
from dataviz.analysis.checks.loader.evidence import Evidence, named, outlines
from dataviz.core.errors import Finding
from dataviz.core.wording import counted, listing, percent
from dataviz.loaders.record import place_in_words

_SCALE = (
    "Likely cause: float samples divided by 32768, or integer ones that were not. Scale each "
    "format once."
)
_CAUSES = {
    "reused_buffer": "This batch changed when the next was fetched. Likely cause: a generator "
    "that refills one array. Whatever fetches ahead or keeps batches gets wrong ones. Yield a copy.",
}


def faults(seen: Evidence) -> Iterator[Finding]:
    """Report what was noticed while the batches passed, and NaN and infinity."""
    for kind, ((epoch, batch), message) in seen.record.faults.items():
        place = place_in_words(epoch, batch, 0)
        yield Finding(
            kind, "error", place, message or _CAUSES[kind], epoch=epoch, batch=batch, row=0
        )
    if "non-finite" in seen.record.odd:
        (epoch, batch), rows = seen.record.odd["non-finite"]
        name, bad = "inputs", ~np.isfinite(rows.inputs)
        if not bad.any() and rows.targets is not None:
            name, bad = "targets", ~np.isfinite(rows.targets).reshape(len(rows), -1, 1)
        count = int(np.count_nonzero(~np.isfinite(seen.table["mean"])))
        for row, frame, dim in np.argwhere(bad)[:1].tolist():
            where = values.NonFinite(
                place_in_words(epoch, batch, row), int(bad[row].sum()), frame, dim
            )
            (found,) = values.non_finite(name, [where])
            more = f" {counted(count, 'row')} in all are like it." if count > 1 else ""
            yield replace(found, message=found.message + more, epoch=epoch, batch=batch, row=row)


def constant_dimensions(seen: Evidence) -> Iterator[Finding]:
    """Find dimensions that have one value in all batches that were kept."""
    if seen.kind == "features" and seen.summary["inputs"].count >= 30:
        # A mask that a whole batch shares may hit the same band in each of a few batches.
        may_be_masks = len(seen.record.sample) < 20 and len(np.unique(seen.table["bands"])) > 2
        for found in values.basics("inputs", seen.summary["inputs"]):
            is_masked = may_be_masks and seen.table["bands"].all()
            yield replace(found, severity="info") if is_masked else found


def odd_level(seen: Evidence) -> Iterator[Finding]:
    """Find sound at the scale of another sample format, in some rows or in all."""
    rows = seen.first[~seen.first["plain"] & np.isfinite(seen.first["mean"])]
    if seen.kind == "tokens" or not len(rows):
        return
    if found := _two_levels(seen, rows):
        yield found
        return
    peak = float(np.median(rows["motion"]))
    if seen.kind == "samples" and (np.percentile(rows["motion"], 90) < 1e-3 or peak > 100):
        message = f"The samples peak near {peak:.2g}, where float sound peaks between 0.01 and 1. {_SCALE}"
        row = seen.example(
            rows[np.argsort(np.abs(np.log(rows["motion"] / peak)))[: 1 + len(rows) // 2]]
        )
        is_int = next(iter(seen.record.sample.values())).inputs.dtype.kind != "f"
        yield seen.finding("odd_level", "info" if is_int else "warning", row, message, peak)


def _two_levels(seen: Evidence, rows: np.ndarray) -> Finding | None:
    """Find two groups of rows far apart: by a factor or, of logarithms, in their mean."""
    if seen.is_linear:
        split = _gap(
            20 * np.log10(np.hypot(rows["mean"], rows["std"])),
            35,
            65 if seen.kind == "samples" else 82,
        )
        # One loud cough sets a row's powers that far off.
        if split is None or (
            seen.kind == "features"
            and min(split[0].sum(), (~split[0]).sum()) < 3
            and split[1] < 150
        ):
            return None
        apart, liveliness = (
            f"a factor of {10 ** (split[1] / 20):,.0f} apart",
            rows["motion"] / rows["std"],
        )
    else:
        spread = float(np.percentile(rows["std"], 90))
        split = _gap(rows["mean"], 0.8 * spread, 2 * spread)
        if split is None or rows["width"].min() == 1:
            return None
        apart, liveliness = f"{split[1]:.3g} apart in their mean", rows["motion"]
    low = split[0]
    # Silence is far from the rest too, but it is even, and speech is not.
    least = 5.5 if seen.kind == "samples" else 0.4 * np.median(liveliness[~low])
    is_speech = np.median(liveliness[low]) > least
    fewer = ~low if is_speech and low.mean() > 0.5 else low
    message = (
        f"The rows fall into two groups, {apart}: {percent(fewer.mean())} are like this one, and "
        f"the rest like {named(seen.example(rows[~fewer]))}. "
    )
    if not is_speech:
        message += "The quiet ones may be silence, or have sunk to a floor. "
    severity = "warning" if is_speech else "info"
    return seen.finding(
        "odd_level", severity, seen.example(rows[fewer]), message + _SCALE, split[1]
    )


def _gap(levels: np.ndarray, empty: float, apart: float) -> tuple[np.ndarray, float] | None:
    """Return which levels lie below their widest gap, and the groups' distance, if both are so wide."""
    ordered = np.sort(levels)
    if len(ordered) < 2 or (steps := np.diff(ordered)).max() <= empty:
        return None
    low = levels <= ordered[steps.argmax()]
    distance = float(np.median(levels[~low]) - np.median(levels[low]))
    return (low, distance) if distance > apart else None


def drifting_rows(seen: Evidence) -> Iterator[Finding]:
    """Find statistics that move one way from epoch to epoch, by more than augmentation would."""
    epochs = [x[np.isfinite(x["mean"])] for x in seen.epochs if seen.is_whole(x)]
    if seen.kind == "tokens" or len(epochs) < 2 or min(map(len, epochs)) < 8:
        return
    first, last = epochs[0], epochs[-1]
    if np.isin(last["key"], first["key"]).mean() > 0.5 or len(np.unique(first["batch"])) < 3:
        return
    for field, name in (("masked", "masked share"), ("mean", "mean"), ("std", "std")):
        means = np.array([epoch[field].mean(dtype=float) for epoch in epochs])
        change, unit = means[-1] - means[0], 1 if field == "masked" else np.median(first["std"])
        is_steady = np.mean(np.sign(np.diff(means)) == np.sign(change)) > 0.9
        least = 7 if len(epochs) < 4 else 3
        if is_steady and abs(change) > 1e-3 * unit and _evidence(first, last, field) > least:
            message = (
                f"The rows' {name} moves from epoch to epoch: "
                f"{listing((f'{mean:.4g}' for mean in means), 6)}. Likely cause: a transform writes "
                "into the stored data, so its effect adds up. Copy each row before changing it."
            )
            yield seen.finding("drifting_rows", "warning", seen.example(last), message, change)
            return


def _evidence(first: np.ndarray, last: np.ndarray, field: str) -> float:
    """Return how many standard errors a statistic has moved, by the sharpest of three views."""
    before, after = first[field].astype(float), last[field].astype(float)
    error = np.hypot(_standard_error(before, first), _standard_error(after, last))
    views = [(after.mean() - before.mean(), error)]

    # Rows that can be recognized are held against themselves.
    distinct = [
        np.unique(outlines(x), return_index=True, return_counts=True) for x in (first, last)
    ]
    ours, theirs = (places[counts == 1] for _, places, counts in distinct)
    _, i, j = np.intersect1d(outlines(first[ours]), outlines(last[theirs]), return_indices=True)
    if len(i) >= 12:
        moves = after[theirs[j]] - before[ours[i]]
        errors = _standard_error(moves, first[ours[i]]), _standard_error(moves, last[theirs[j]])
        views.append((moves.mean(), np.hypot(*errors)))

    # A shift or a factor that is the same for all rows moves all quantiles alike.
    low, high = (np.quantile(values, np.linspace(0.05, 0.95, 19)) for values in (before, after))
    for moves in (high - low, (high - low) / np.maximum(np.abs(low), 1e-30)):
        views.append((moves.mean(), 2 * moves.std()))
    return max(abs(move) / max(error, 1e-30) for move, error in views)


def _standard_error(values: np.ndarray, rows: np.ndarray) -> float:
    """Return that of a mean over rows. Those of one batch may share their augmentation."""
    batch = np.unique(rows["batch"], return_inverse=True)[1]
    sums = np.bincount(batch, values - values.mean())
    between = np.sqrt(np.sum(sums**2) * len(sums) / max(len(sums) - 1, 1)) / len(rows)
    return float(max(between, values.std(ddof=1) / np.sqrt(len(rows))))
