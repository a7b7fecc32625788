"""Whether the masks of an augmentation such as SpecAugment are drawn afresh."""

from collections.abc import Iterator

import numpy as np

from dataviz.analysis.checks.loader.evidence import Evidence, named
from dataviz.core.errors import Finding
from dataviz.core.wording import percent


def frozen(seen: Evidence) -> Iterator[Finding]:
    """Find masks that recur on other rows, or that stay on their rows from epoch to epoch."""
    first, later = seen.first, seen.epochs[1] if len(seen.epochs) > 1 else seen.first[:0]
    for field in ("bands", "times"):
        masks, counts = np.unique(first[field][first[field] != 0], return_counts=True)
        if counts.sum() < max(0.25 * len(first), 8):
            continue
        if len(masks) == 1 and field == "times":
            message = (
                "Every row has the same steps masked. Likely cause: a generator that is seeded "
                "for each row. Seed it once."
            )
            yield seen.finding(
                "frozen_augmentation", "warning", seen.example(first[first[field] != 0]), message, 1
            )
            return
        chance = float(np.sum((counts / counts.sum()) ** 2))
        causes = (
            (
                first,
                1,
                "Likely cause: the workers share one seed. Seed each, from "
                "torch.initial_seed() in worker_init_fn, or draw with torch.",
            ),
            (
                later,
                0,
                "Likely cause: the workers start each epoch from the same seed. Seed them "
                "from torch.initial_seed(), or draw with torch.",
            ),
        )
        for rows, batches_on, cause in causes:
            if found := _recurring(seen, field, rows, batches_on, chance, cause):
                yield found
                return
        if len(masks) >= 5 and len(later):
            masked = later[later[field] != 0]
            if len(masked) and (share := np.isin(masked["key"], first["key"]).mean()) > 0.8:
                message = (
                    f"{percent(share)} of the masked rows come back in the next epoch with "
                    "the very same masks. "
                    "Likely cause: a cache after the augmentation, or a seed for each row. "
                    "Augment after caching."
                )
                # Repeated steps alone may be digital silence.
                is_proven = field == "bands" or len(masked) > 0.8 * len(later)
                row = seen.example(first[first[field] != 0])
                yield seen.finding(
                    "frozen_augmentation", "warning" if is_proven else "info", row, message, share
                )
                return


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
    if (
        len(same) < max(4, 0.3 * len(pairs), 3 * chance * len(pairs))
        or bdtrc(len(same) - 1, len(pairs), chance) > 1e-5
    ):
        return None
    row = seen.example(other[same] if batches_on else one[same])
    at = same[((other if batches_on else one)[same] == row).argmax()]
    twin, what = (one if batches_on else other)[at], "bands" if field == "bands" else "steps"
    message = (
        f"{percent(len(same) / len(pairs))} of the rows have the same {what} masked as another row "
        f"at their place, where chance gives {percent(chance)}; this one as {named(twin)}. {cause}"
    )
    return seen.finding("frozen_augmentation", "warning", row, message, len(same) / len(pairs))
