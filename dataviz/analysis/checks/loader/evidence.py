"""A record, arranged for the checks."""

from functools import cached_property
from typing import Any

import numpy as np

from dataviz.core.errors import Finding
from dataviz.loaders.record import Record, place_in_words
from dataviz.stats.summary import Summary, summarize_rows


def named(row: np.void) -> str:
    """Name a row of a record's table."""
    return place_in_words(row["epoch"], row["batch"], row["row"])


def outlines(rows: np.ndarray) -> np.ndarray:
    """Return what augmentation leaves alone of each row: its length and its targets."""
    return rows["label_key"].astype(np.int64) << 31 | rows["length"]


class Evidence:
    """What was recorded of a loader.

    Attributes
    ----------
    table : ndarray
        All rows, as `measures.ROW` describes them.
    epochs : list of ndarray
        Those of each epoch that is worth comparing: a glance at a few batches is not.
    first : ndarray
        Those of the first such epoch.
    """

    def __init__(self, record: Record) -> None:
        self.record, self.table, self.promises = record, record.table, record.promises
        if (np.diff(self.table["epoch"]) < 0).any():  # two passes ran at once
            self.table = self.table[np.argsort(self.table["epoch"], kind="stable")]
        parts = np.split(self.table, np.flatnonzero(np.diff(self.table["epoch"])) + 1)
        longest = max(map(len, parts))
        self.epochs = [part for part in parts if 2 * len(part) >= longest]
        self.first = self.epochs[0]

    def is_whole(self, epoch: np.ndarray) -> bool:
        """Whether an epoch was run to its end, and all of its rows were recorded."""
        seen = self.record.passes[epoch["epoch"][0]]
        return seen.is_whole and seen.rows == len(epoch)

    @property
    def kind(self) -> str:
        """What the inputs are."""
        assert self.record.roles is not None
        return self.record.roles.kind

    @property
    def labels(self) -> str | None:
        """What the targets are, if there are any."""
        roles = self.record.roles
        return roles.labels if roles and roles.targets else None

    @cached_property
    def is_linear(self) -> bool:
        """Whether the inputs are samples, magnitudes or powers, which a few loud rows rule."""
        mean, std = self.first["mean"], self.first["std"]
        return self.kind == "samples" or bool(
            not (mean < 0).any() and np.mean(std > 1.5 * mean) > 0.5
        )

    @cached_property
    def summary(self) -> Summary:
        """The statistics of the batches that were kept."""
        return summarize_rows(self.record.sample.values())

    @cached_property
    def is_augmented(self) -> bool:
        """Whether rows are masked, or come with other values in the next epoch."""
        if np.mean(self.first["masked"] > 0) > 0.3:
            return True
        if len(self.epochs) < 2:
            return False
        return bool(np.isin(self.epochs[1]["key"], self.first["key"]).mean() < 0.5)

    def example(self, rows: np.ndarray) -> np.void:
        """Return the first of some rows that can be shown, or else the very first."""
        kept = [epoch << 32 | batch for epoch, batch in self.record.kept]
        places = rows["epoch"].astype(np.int64) << 32 | rows["batch"]
        return rows[np.isin(places, kept).argmax()]

    def finding(
        self, kind: str, severity: str, row: Any, message: str, value: float, **more: Any
    ) -> Finding:
        """Return a finding about a row of the table."""
        place = {name: int(row[name]) for name in ("epoch", "batch", "row")}
        return Finding(kind, severity, named(row), message, float(value), **place, **more)  # type: ignore[arg-type]
