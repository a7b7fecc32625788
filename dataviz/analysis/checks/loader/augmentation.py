"""Whether the masks of an augmentation such as SpecAugment are drawn afresh."""

from collections.abc import Iterator

import numpy as np

from dataviz.analysis.checks.loader.evidence import Evidence, named
from dataviz.core.errors import Finding
from dataviz.core.wording import percent

_SHARED = (
    "Likely cause: the workers share one seed. Seed each, from torch.initial_seed() in "
    "worker_init_fn, or draw with torch."
)
_RESTARTED = (
    "Likely cause: the workers start each epoch from the same seed. Seed them from "
    "torch.initial_seed(), or draw with torch."
)


def frozen(seen: Evidence) -> Iterator[Finding]:
    """Find masks that recur on other rows, or that stay on their rows from epoch to epoch."""
    if found := _frozen(seen, "bands") or _frozen(seen, "times"):
        yield found


def _frozen(seen: Evidence, field: str) -> Finding | None:
    masked = seen.first[seen.first[field] != 0]
    if len(masked) < max(0.25 * len(seen.first), 8):
        return None
    counts = np.unique(masked[field], return_counts=True)[1]
    if len(counts) == 1 and field == "times":
        message = (
            "Every row has the same steps masked. Likely cause: a generator that is seeded for "
            "each row. Seed it once."
        )
        return seen.finding("frozen_augmentation", "warning", seen.example(masked), message, 1)
    chance = float(np.sum((counts / len(masked)) ** 2))
    found = _recurring(seen, field, seen.first, 1, chance, _SHARED)
    if found or len(seen.epochs) < 2:
        return found
    later = seen.epochs[1]
    found, again = _recurring(seen, field, later, 0, chance, _RESTARTED), later[later[field] != 0]
    if found or len(counts) < 5 or not len(again):
        return found
    if (share := np.isin(again["key"], masked["key"]).mean()) <= 0.8:
        return None
    message = (
        f"{percent(share)} of the masked rows come back in the next epoch with the very same masks. "
        "Likely cause: a cache after the augmentation, or a seed for each row. Augment after caching."
    )
    may_be_silence = len(again) <= (0.8 if field == "times" else 0.4) * len(later)
    severity = "info" if may_be_silence else "warning"
    return seen.finding("frozen_augmentation", severity, seen.example(masked), message, share)


def _recurring(
    seen: Evidence, field: str, rows: np.ndarray, batches_on: int, chance: float, cause: str
) -> Finding | None:
    """Compare each row with the one at its place in the first epoch, so many batches earlier."""
    from scipy.special import bdtrc

    def places(table: np.ndarray, shift: int) -> np.ndarray:
        return (table["batch"].astype(np.int64) + shift) << 24 | table["row"]

    _, ours, theirs = np.intersect1d(
        places(seen.first, batches_on), places(rows, 0), return_indices=True
    )
    one, other = seen.first[ours], rows[theirs]
    pairs = np.flatnonzero((one[field] != 0) & (other[field] != 0) & (one["key"] != other["key"]))
    # One mask for a whole batch is one draw.
    draws = one["batch"][pairs].astype(np.int64) << 32 | one[field][pairs]
    pairs = pairs[np.sort(np.unique(draws, return_index=True)[1])]
    same = pairs[one[field][pairs] == other[field][pairs]]
    if len(same) < max(4, 0.3 * len(pairs), 3 * chance * len(pairs)):
        return None
    if bdtrc(len(same) - 1, len(pairs), chance) > 1e-5:
        return None
    shown, twins = (other[same], one[same]) if batches_on else (one[same], other[same])
    row = seen.example(shown)
    twin, what = twins[shown == row][0], "bands" if field == "bands" else "steps"
    message = (
        f"{percent(len(same) / len(pairs))} of the rows have the same {what} masked as another row "
        f"at their place, where chance gives {percent(chance)}; this one as {named(twin)}. {cause}"
    )
    return seen.finding("frozen_augmentation", "warning", row, message, len(same) / len(pairs))
