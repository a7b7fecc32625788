"""A loader for validation, on its own and beside the one for training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dataviz.analysis.checks import values
from dataviz.analysis.checks.loader.evidence import Evidence, named
from dataviz.core.errors import Finding
from dataviz.core.wording import counted, percent

_CHANCE = 0.25  # of a mean, in σ: rows from few recordings are far from independent


def unstable(seen: Evidence) -> Iterator[Finding]:
    """Find that two passes for validation differ in their values."""
    if len(seen.epochs) < 2:
        return
    first, second = seen.epochs[:2]
    changed = ~np.isin(first["key"], second["key"])
    # Rows that are lost to drop_last are a finding of their own.
    lost = max((seen.promises.rows or 0) - len(first), 0)
    if changed.sum() > lost + 0.05 * len(first) and (
        seen.is_whole(second) or len(second) >= len(first)
    ):
        message = (
            f"{percent(changed.mean())} of the rows for validation have other values on a second "
            "pass, so scores vary by chance. Likely cause: it shares the augmentation or the random "
            "crops of training, or is split off anew each pass. Give it a fixed data set of its own."
        )
        yield seen.finding(
            "unstable_validation", "warning", seen.example(first[changed]), message, changed.mean()
        )


def between(ours: Evidence, theirs: Evidence) -> Iterator[Finding]:
    """Find rows that both splits have, and values or classes that differ between them."""
    rows, held = ours.table[~ours.table["plain"]], theirs.first[~theirs.first["plain"]]
    if (shared := np.isin(held["key"], rows["key"])).any():
        row = ours.example(rows[np.isin(rows["key"], held["key"])])
        twin = held[held["key"] == row["key"]][0]
        message = (
            f"{counted(int(shared.sum()), 'row')} of the other split ({percent(shared.mean())}) are "
            f"also trained on; this one is its {named(twin)}. Likely cause: a shuffle before the data "
            "is split, as before take and skip. Split first, once."
        )
        yield ours.finding("duplicate", "error", row, message, int(shared.sum()))
    if ours.kind == "features" and not ours.is_linear:
        for found in values.shift(
            "inputs", ours.summary["inputs"], theirs.summary["inputs"], _CHANCE
        ):
            # A few loud rows rule a std, and masks or noise move the mean.
            is_sure = (
                abs(found.value) >= (2 if ours.is_augmented else 1)
                and " in class " not in found.message
            )
            yield found if is_sure or found.severity == "error" else replace(found, severity="info")
    elif ours.is_linear and len(rows) and len(held):
        factor = float(np.nanmedian(held["std"]) / np.nanmedian(rows["std"]))
        if abs(np.log10(factor)) > (1.5 if ours.kind == "samples" else 3):
            message = (
                f"The typical row of the other split is {factor:.2g} times ours. Scale both alike."
            )
            yield Finding("split_shift", "warning", "", message, factor)
    if ours.labels in ("clip", "frame") and ours.kind != "tokens":
        counts = [
            {str(k): n for k, n in seen.record.class_counts.items()} for seen in (ours, theirs)
        ]
        for found in values.class_shift(*counts):
            yield (
                found
                if abs(found.value) > 0.4 and len(theirs.first) >= 30
                else replace(found, severity="info")
            )
