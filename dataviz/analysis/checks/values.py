"""Checks on statistics, which serve every kind of data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dataviz.core.errors import Finding
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import counted, listing, percent, shorten
from dataviz.stats.field import FieldSummary

_MOST_ROWS = 20


@dataclass(frozen=True)
class NonFinite:
    """How many values of a recording or example are NaN or infinite, and where the first is."""

    where: str
    count: int
    frame: int
    dimension: int
    file: str = ""  # that holds the example


def non_finite(name: str, parts: Iterable[NonFinite]) -> Iterator[Finding]:
    """Give a finding for each file, or else for each example, until they are too many to read."""
    joined: dict[str, NonFinite] = {}
    for part in parts:
        key = part.file or part.where
        if key in joined:
            part = replace(joined[key], count=joined[key].count + part.count)
        joined[key] = part
    cause = "Likely cause: a logarithm of 0 or a division by 0. Add a floor."
    for part in list(joined.values())[:_MOST_ROWS]:
        within = f" in {part.file}" if part.file else ""
        message = (
            f"NaN or infinity in {counted(part.count, 'value')} of {name}{within}, the first at "
            f"frame {part.frame:,}, dimension {part.dimension}. {cause}"
        )
        yield Finding(
            "non_finite", "error", part.where, message, part.count, part.frame, part.dimension, name
        )
    if rest := list(joined)[_MOST_ROWS:]:
        total = sum(joined[key].count for key in rest)
        message = (
            f"NaN or infinity in {counted(total, 'more value')} of {name}, in "
            f"{listing(rest, _MOST_ROWS)}. {cause}"
        )
        yield Finding("non_finite", "error", "", message, total, field=name)


def basics(name: str, field: FieldSummary) -> Iterator[Finding]:
    """Find dimensions that never change."""
    if len(dims := field.constant) and field.count > 1:
        which = (
            name
            if field.scalar
            else f"{counted(len(dims), 'dimension')} of {name} ({listing(dims, 8)})"
        )
        message = (
            f"{which}: always the same value. It carries nothing, and code that divides by its "
            "std gets NaN. Leave it out."
        )
        if field.unit == "dB":
            message += " An empty mel band does this: use fewer bands."
        severity = "info" if field.integral else "warning"
        yield Finding(
            "constant_dimension", severity, "", message, len(dims), None, int(dims[0]), name
        )


def heavy_tails(name: str, field: FieldSummary) -> Iterator[Finding]:
    """Find the dimensions whose std comes mostly from their outermost values, worst first."""
    if field.integral or field.count < 200:
        return
    counts, edges = field.histograms()
    mean, std = field.moments()
    with np.errstate(all="ignore"):
        z = ((edges[:, 1:] + edges[:, :-1]) / 2 - mean[:, None]) / std[:, None]
        shares = np.nan_to_num((counts * z**2 * (np.abs(z) > 5)).sum(axis=1) / field.count)
    for dim in np.argsort(-shares)[: np.count_nonzero(shares > 0.25)].tolist():
        far = float(np.abs(z[dim][counts[dim] > 0]).max())
        message = (
            f"{name} has a heavy tail: values beyond 5 σ, out to {far:.0f} σ, make "
            f"{percent(min(shares[dim], 1))} of its variance, so a mean and std describe it "
            "badly. Take its logarithm, or clip it."
        )
        yield Finding("heavy_tails", "warning", "", message, far, None, dim, name)


def balance(counts: np.ndarray, classes: Sequence[str], noun: str) -> Iterator[Finding]:
    """Find one class that swamps the others or, among few, one that all but lacks."""
    if not counts.sum():
        return
    shares, hint = (
        counts / counts.sum(),
        "Weigh the loss or resample, and do not judge by accuracy.",
    )
    rare = [k for k in np.argsort(shares) if shares[k] < 0.01 and (k or noun != "frame")]
    if shares.max() >= 0.9:
        k, severity = int(shares.argmax()), "warning" if shares.max() >= 0.95 else "info"
    elif rare and len(classes) <= 10:
        k, severity = rare[0], "warning"
    else:
        return
    message = f"{percent(shares[k])} of the {noun}s are {shorten(classes[k])!r}. {hint}"
    yield Finding("class_imbalance", severity, "", message, shares[k])


def misfit(field: FieldSummary, normalizer: Normalizer | None) -> np.ndarray:
    """Return how far each normalized dimension is from mean 0 and std 1, in σ or in factors of e."""
    mean, std = field.moments(normalizer)
    return np.nan_to_num(np.maximum(np.abs(mean), np.abs(np.log(np.where(std > 0, std, 1)))))


def worst_fitted(field: FieldSummary, normalizer: Normalizer) -> list[int]:
    """Return the 20 dimensions that a normalizer fits worst, or none if it fits them all."""
    off = misfit(field, normalizer)
    return np.argsort(-off, kind="stable")[:20].tolist() if off.max() > 0.005 else []


def normalization(
    name: str, field: FieldSummary, normalizer: Normalizer, file_stds: np.ndarray | None = None
) -> Iterator[Finding]:
    """Say how the normalizer fails to give this data mean 0 and std 1."""
    hint = "Recompute it on the training split: dv.summarize(data).normalizer()."
    found = partial(Finding, "normalizer_mismatch", field=name)
    if np.ndim(normalizer.mean) and len(normalizer.mean) != field.dims:
        message = (
            f"The normalizer has {len(normalizer.mean)} dimensions but {name} has {field.dims}. "
            f"It was made for other features. {hint}"
        )
        yield found("error", "", message, len(normalizer.mean))
        return
    (_, std), (raw_mean, raw_std), off = (
        field.moments(normalizer),
        field.moments(),
        misfit(field, normalizer),
    )
    if not (live := raw_std > 0).any():
        return
    shifts, ratios, stored = (
        (raw_mean - normalizer.mean)[live],
        std[live],
        np.broadcast_to(normalizer.scale, field.dims)[live],
    )
    shift, ratio, value = float(np.median(shifts)), float(np.median(ratios)), float(off.max())
    severity = "error" if np.median(off[live]) > 0.7 else "warning"
    if (
        file_stds is not None
        and np.allclose(stored, file_stds[live], rtol=0.02)
        and ratios.max() > 1.05
    ):
        value = float(1 - 1 / ratios.max())
        cause = (
            "Its std is the mean of per-file stds, which leaves out the spread between files and "
            f"is up to {percent(value)} too low."
        )
    elif np.median(off[live]) < 0.25 and off.max() < 0.7:  # what a held-out split may show
        return
    elif np.allclose(stored, raw_std[live] ** 2, rtol=0.05):
        cause = "It holds variances where stds belong."
    elif np.allclose(ratios, ratio, rtol=0.2) and abs(np.log(ratio)) > 0.4:
        value, cause = (
            ratio,
            f"The data is at a uniform scale of {ratio:.5g} times the stored one, as from another "
            "unit or sample format.",
        )
    elif np.median(np.abs(shifts - shift)) < 0.15 * abs(shift):
        gain = (
            f": a gain of {10 ** (shift / 20):.4g} on the audio"
            if field.unit == "dB" and abs(shift) < 600
            else ""
        )
        value, cause = (
            shift,
            f"The data shows a uniform shift of {shift:+.4g} {field.unit}".strip()
            + f"{gain}, as between integer and float samples.",
        )
    else:
        cause = f"It was made for other data or settings; dimension {off.argmax()} is furthest off."
    message = f"The normalizer leaves {name} with {' and '.join(field.ranges(normalizer))}. {cause} {hint}"
    yield found(severity, "", message, value, dimension=int(off.argmax()))


def shift(
    name: str, ours: FieldSummary, theirs: FieldSummary, chance: np.ndarray | float
) -> Iterator[Finding]:
    """Find where another split's values lie elsewhere. `chance` is the standard error of that, in σ."""
    found = partial(Finding, "split_shift", field=name)
    if ours.dims != theirs.dims:
        yield found(
            "error",
            "",
            f"{name} has {ours.dims} dimensions here and {theirs.dims} in the other split. "
            "Compute both alike.",
            theirs.dims,
        )
        return
    pairs = {"": (ours, theirs)} | {
        f" in class {shorten(k)!r}": (part, theirs.by_class[k])
        for k, part in ours.by_class.items()
        if k in theirs.by_class and min(part.count, theirs.by_class[k].count) >= 100
    }
    scale = np.where(ours.moments()[1] > 0, ours.moments()[1], np.nan)
    for within, (one, other) in pairs.items():
        (mean, std), (other_mean, other_std) = one.moments(), other.moments()
        with np.errstate(all="ignore"):
            moved, ratio = (
                np.nan_to_num((other_mean - mean) / scale),
                np.nan_to_num(other_std / std, nan=1, posinf=1),
            )
        needed = np.clip(4 * chance, 0.3, 1) * (1.5 if within else 1)
        spread = (np.abs(np.log(np.maximum(ratio, 1e-9))) > np.log(2.5)) & (other.count >= 100)
        if (dims := np.flatnonzero((np.abs(moved) > needed) | spread)).size:
            worst = int(dims[np.abs(moved[dims]).argmax()])
            which = (
                "" if ours.scalar else f" in {counted(len(dims), 'dimension')} ({listing(dims)})"
            )
            message = (
                f"In the other split, the values of {name}{within} differ{which}: the mean by up to "
                f"{moved[worst]:+.2f} σ, with {ratio[worst]:.2f} times the std. Likely cause: "
                "other conditions or preprocessing. Prepare both alike, or split anew."
            )
            yield found("warning", "", message, moved[worst], dimension=worst)
            return


def class_shift(ours: dict[str, int], theirs: dict[str, int]) -> Iterator[Finding]:
    """Find a class whose share differs by a quarter of all data, or that only the other split has."""
    totals = [sum(counts.values()) for counts in (ours, theirs)]
    if min(totals) < 30:
        return
    shares = {k: (ours.get(k, 0) / totals[0], theirs.get(k, 0) / totals[1]) for k in ours | theirs}
    unseen = [k for k, (one, other) in shares.items() if not one and other >= 0.01]
    name = max(
        unseen or shares,
        key=lambda k: round(abs(shares[k][1] - shares[k][0]), 9) + 1e-10 * (k != "none"),
    )
    if unseen or abs(shares[name][1] - shares[name][0]) > 0.25:
        message = (
            f"Class {shorten(name)!r} makes {percent(shares[name][0])} of this split and "
            f"{percent(shares[name][1])} of the other. Split anew, by class."
        )
        yield Finding("split_shift", "warning", "", message, shares[name][1] - shares[name][0])
