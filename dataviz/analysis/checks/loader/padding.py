"""Whether lengths, masks, targets and statistics agree with the padding."""

from collections.abc import Iterator

import numpy as np

from dataviz.analysis.checks.loader.evidence import Evidence
from dataviz.core.errors import Finding
from dataviz.core.wording import percent
from dataviz.loaders.shapes import SLACK

_LEAK = 5  # frames by which sound reaches into padding that was added before the features
_WHISPER = 3000  # frames that its models take, whatever the length of the sound


def sense(seen: Evidence) -> list[str]:
    """Say which value of the mask was taken to mark the real steps."""
    masked = [
        rows for rows in seen.record.sample.values() if rows.mask is not None and rows.mask.size
    ]
    telling = [rows for rows in masked if not rows.real.all()] or masked
    return [
        f"The mask is {'true on real steps' if rows.sense else 'true on padding'}."
        for rows in telling[:1]
    ]


def mask_mismatch(seen: Evidence) -> Iterator[Finding]:
    """Find lengths or a mask that disagree with where the inputs turn constant."""
    roles, rows = seen.record.roles, seen.first[seen.first["seen"] > 0]
    if not roles or not len(rows) or rows["claimed"][0] < 0:
        return
    what = "The mask" if roles.mask else "Its length"
    claimed, found, width = rows["claimed"], rows["seen"], rows["width"]
    padded, excess = found < width, claimed - found
    severity = "error"
    sample = seen.record.sample.values()
    has_other_width = any(x.mask is not None and x.mask.shape[1] != x.width for x in sample)
    leak = _LEAK if seen.kind == "features" else 0
    if (claimed > width + SLACK).any():
        bad = claimed > width + SLACK
        cause = (
            "Likely cause: lengths in samples beside features in frames. Divide them by the hop."
        )
    elif has_other_width or (claimed > width).any():
        bad = claimed >= np.minimum(width, claimed.max())
        cause = (
            "The mask or the lengths are for another number of steps than the inputs have. Count "
            "the frames of the features themselves."
        )
    elif (claimed == width).all() and padded.sum() >= max(3, 0.25 * len(rows)):
        bad = padded
        cause = (
            "No row is said to have any padding. Likely cause: the mask or the lengths were "
            "taken after padding. Take them before."
        )
    elif padded.sum() < 3:
        return
    elif (
        0 < np.median(excess[padded]) <= SLACK
        and np.mean(excess[padded] > 0) > 0.6
        and seen.kind != "samples"
    ):
        bad, severity = padded & (excess > 0), "warning"
        cause = (
            "Likely cause: a length that is rounded up, or <= for <. Count the frames of the "
            "features themselves."
        )
    elif np.mean(-excess[padded] > leak) > 0.3 and np.mean(excess[padded] == 0) < 0.3:
        bad = padded & (-excess > leak)
        cause = (
            "Real steps are masked. Likely cause: lengths in another order or unit than the "
            "rows. Sort and count them together."
        )
    else:
        return
    row = seen.example(rows[bad])
    message = (
        f"{what} gives this row {row['claimed']:,} steps, but it has {row['seen']:,} before its "
        f"padding and {row['width']:,} in all; {percent(bad.mean())} of the rows are like it. {cause}"
    )
    yield seen.finding(
        "mask_mismatch",
        severity,
        row,
        message,
        row["claimed"] - row["seen"],
        frame=int(row["seen"]) - 1,
    )


def as_class(seen: Evidence) -> Iterator[Finding]:
    """Find real classes as the targets of padding."""
    if seen.labels != "frame":
        return
    rows = seen.first
    padding, is_told = rows["width"] - rows["length"], bool(rows["claimed"][0] >= 0)
    padded = padding > (0.01 * rows["width"] if seen.kind == "samples" else SLACK)
    bad = padded & (rows["labelled"] - rows["length"] > 0.9 * padding - 2)
    # Without lengths, a constant tail in a few rows may be a mask of SpecAugment's, or silence.
    fewest = 2 if is_told else max(2, 0.25 * len(rows))
    if bad.sum() < max(fewest, 0.8 * padded.sum()):
        return
    fills = set[int]()
    for batch in seen.record.sample.values():
        assert batch.targets is not None
        fills.update(batch.targets[~batch.real[:, -1], -1].tolist())
    if seen.kind != "tokens" and not any(seen.record.class_counts[fill] for fill in fills):
        return  # such as 255, which no real step has
    share = padding[bad].sum() / rows["width"].sum()
    message = f"The targets under the padding are a real class, which makes {percent(share)} of all targets. "
    if is_told:
        message += "That does no harm if the loss is weighed by the mask or the lengths."
    else:
        message += (
            "With no mask and no lengths, the model is trained on padding. Pad targets with -100."
        )
    yield seen.finding(
        "padding_as_class",
        "info" if is_told else "warning",
        seen.example(rows[bad]),
        message,
        share,
    )


def in_statistics(seen: Evidence) -> Iterator[Finding]:
    """Find rows that were normalized together with their padding."""
    rows = seen.first[~seen.first["plain"] & np.isfinite(seen.first["mean"])]
    share = 1 - rows["length"] / rows["width"]
    padded = share > 0.1
    if seen.kind == "tokens" or padded.sum() < 4:
        return
    mean, std = rows["mean"].astype(float), rows["std"].astype(float)
    follows = max(abs(_correlation(share, mean)), abs(_correlation(share, std)))
    # Or else: full rows are centred, and the others are the further off the more they are padded.
    full = share < 0.02
    are_centred = len(rows) >= 12 and full.any() and np.median(np.abs(mean / std)[full]) < 0.02
    low, middle, high = np.percentile(std, [10, 50, 90])
    are_off = np.median(np.abs(mean / std)[padded]) > 0.03 or high - low > 0.05 * middle
    are_scaled = are_centred and abs(np.median(std[full]) - 1) < 0.01
    least = max(0.4, 4 / np.sqrt(len(rows))) if are_scaled else 0.8
    follow_it = are_centred and are_off and follows > least
    if not follow_it and not _normalized_with_padding(rows, padded):
        return
    row = seen.example(rows[padded][np.argsort(-share[padded], kind="stable")])
    message = (
        f"A row's mean or std follows its share of padding (|r| = {follows:.2f}): this one is "
        f"{percent(1 - row['length'] / row['width'])} padding, and its real steps have mean "
        f"{row['mean']:.2f} and std {row['std']:.2f}. Likely cause: normalization after padding. "
        "Normalize before, or over the real steps alone."
    )
    yield seen.finding("padding_in_statistics", "warning", row, message, follows)


def _normalized_with_padding(rows: np.ndarray, padded: np.ndarray) -> bool:
    """Whether padded rows, or their batches, have mean 0 or std 1 only if the padding counts."""
    mean, std = rows["padded_mean"].astype(float), rows["padded_std"].astype(float)
    batch = np.unique(rows["batch"], return_inverse=True)[1]
    sizes = np.bincount(batch)
    batch_mean = (np.bincount(batch, mean) / sizes)[batch]
    batch_power = (np.bincount(batch, std**2 + mean**2) / sizes)[batch]
    is_shifted = np.abs(mean - rows["mean"]) > 0.03 * std
    for centre, power in ((mean, std**2), (batch_mean, batch_power)):
        is_centred, is_scaled = np.abs(centre) < 0.01 * std, np.abs(power - 1) < 0.02
        if np.mean((is_centred & (is_shifted | is_scaled))[padded]) > 0.8:
            return True
    return False


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    scale = one.std() * other.std()
    return float(np.mean((one - one.mean()) * (other - other.mean())) / scale) if scale > 0 else 0.0


def cost(seen: Evidence) -> Iterator[Finding]:
    """Find rows that are cut at the batch's width, and batches that are mostly padding."""
    rows = seen.first[seen.first["seen"] > 0]
    widest = int(rows["width"].max(initial=0))
    if widest < 2:
        return
    lengths = np.minimum(rows["length"], rows["seen"])
    full, near = lengths >= widest - 1, (lengths < widest - 1) & (lengths >= 0.9 * widest)
    if (
        full.sum() >= max(3, 0.05 * len(rows), 2 * near.sum())
        and np.mean(lengths < 0.9 * widest) >= 0.1
    ):
        # Crops of any length are often meant. With a whole transcript they never are.
        has_transcripts = seen.labels == "token" and seen.kind != "tokens"
        is_sure = has_transcripts or (widest == _WHISPER and not seen.is_augmented)
        message = (
            f"{percent(full.mean())} of the rows fill all {widest:,} steps with signal, beside rows "
            "that are padded. Likely cause: longer ones are cut there. Unless that is meant, split "
            "them, or leave them out with their targets."
        )
        yield seen.finding(
            "truncation",
            "warning" if is_sure else "info",
            seen.example(rows[full]),
            message,
            full.mean(),
        )
    if (share := 1 - rows["length"].sum() / rows["width"].sum()) > 0.7:
        message = (
            f"{percent(share)} of all steps are padding, which costs time. Batch rows of like "
            "length together, and pad to the longest of them."
        )
        row = seen.example(rows[np.argsort(rows["length"], kind="stable")])
        yield seen.finding(
            "padding", "info" if widest == _WHISPER else "warning", row, message, share
        )
