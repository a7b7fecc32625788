"""A ridge classifier for many contexts at once, from lagged products that they all share.

Taps past the end of a unit wrap round to its start. Every frame then looks like an inner one,
so padding tells nothing about position, and the product of two taps depends only on their lag.
That fails in a unit with ignored frames, so its labelled rows are stacked for each context.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dataviz.core.work import progress

PENALTY = 0.01  # for each training frame, on standardized inputs
MAX_CLASSES = 20
_Sums = tuple[np.ndarray, np.ndarray, np.ndarray]  # of rows, their products, and those with targets


@dataclass(frozen=True)
class Result:
    """A pooled AUC, and each unit's share of its deviation, from which errors and pairs follow."""

    auc: float
    influence: np.ndarray

    @property
    def error(self) -> float:
        """The standard error, with units as the independent draws."""
        return float(np.sqrt(len(self.influence) * np.var(self.influence, ddof=1)))

    def __sub__(self, other: Result) -> Result:
        return Result(self.auc - other.auc, self.influence - other.influence)


class Probe:
    """Holds the sums of each fold. `scores` then costs one small solve for each fold."""

    def __init__(
        self,
        units: list[tuple[np.ndarray, np.ndarray]],
        folds: Sequence[int],
        contexts: Sequence[Sequence[int]],
    ) -> None:
        self.labels = np.concatenate([labels for _, labels in units])
        self.edges = np.r_[0, np.cumsum([len(labels) for _, labels in units])]
        present, counts = np.unique(self.labels[self.labels >= 0], return_counts=True)
        self.present = len(present)
        self.classes = (
            present[1:]
            if len(present) == 2
            else np.sort(present[np.argsort(-counts)[:MAX_CLASSES]])
        )
        self.folds = np.unique(folds, return_inverse=True)[1]
        self._offsets = sorted({0, *(k for offsets in contexts for k in offsets)})
        self._lags = sorted(
            {0, *(abs(a - b) for offsets in contexts for a in offsets for b in offsets)}
        )
        self._margin = max(self._lags[-1], -self._offsets[0], self._offsets[-1])
        # Any shift and scale cancel when each fold standardizes; these only keep float32 accurate.
        known = (values[labels >= 0] for values, labels in units)
        sample = np.concatenate([values[:: 1 + len(values) // 50] for values in known])
        shift, scale = (
            sample.mean(axis=0),
            np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1),
        )
        self._wrapped = [
            ((values - shift) / scale)
            .astype(np.float32)
            .take(np.arange(-self._margin, len(values) + self._margin), axis=0, mode="wrap")
            for values, _ in units
        ]
        self._gapped = [unit for unit, (_, labels) in enumerate(units) if (labels < 0).any()]
        self._sum_up()

    def _tap(self, unit: int, offset: int) -> np.ndarray:
        """Return a unit's frames at an offset, as a view."""
        return self._wrapped[unit][self._margin + offset :][
            : self.edges[unit + 1] - self.edges[unit]
        ]

    def _targets(self, unit: int) -> tuple[np.ndarray, np.ndarray]:
        """Return which of a unit's frames are labelled, and their classes, one-hot."""
        labels = self.labels[self.edges[unit] : self.edges[unit + 1]]
        known = labels >= 0
        return known, (labels[known, None] == self.classes).astype(np.float32)

    def _sum_up(self) -> None:
        folds, dims, classes = self.folds.max() + 1, self._wrapped[0].shape[1], len(self.classes)
        self._counts, self._sums = np.zeros(folds), np.zeros((folds, dims))
        self._positives = np.zeros((folds, classes))
        self._products = {lag: np.zeros((folds, dims, dims)) for lag in self._lags}
        self._crosses = {offset: np.zeros((folds, dims, classes)) for offset in self._offsets}
        for unit, fold in progress(
            enumerate(self.folds), len(self.folds), "Summing lagged products"
        ):
            x, (_, y) = self._tap(unit, 0), self._targets(unit)
            self._counts[fold] += len(y)
            self._positives[fold] += y.sum(axis=0)
            if unit in self._gapped:
                continue
            self._sums[fold] += x.sum(axis=0, dtype=float)
            for lag, products in self._products.items():
                products[fold] += x.T @ self._tap(unit, lag)
            for offset, crosses in self._crosses.items():
                crosses[fold] += self._tap(unit, offset).T @ y

    def _stacked_sums(self, offsets: Sequence[int]) -> dict[int, _Sums]:
        """Return each fold's sums over the labelled rows of its units with ignored frames."""
        found: dict[int, _Sums] = {}
        for unit in self._gapped:
            known, y = self._targets(unit)
            x = np.hstack([self._tap(unit, offset)[known] for offset in offsets])
            sums, products, crosses = found.get(self.folds[unit], (0, 0, 0))
            found[self.folds[unit]] = (
                sums + x.sum(axis=0, dtype=float),
                products + x.T @ x,
                crosses + x.T @ y,
            )
        return found

    def _fit(
        self, offsets: Sequence[int], held_out: int, stacked: dict[int, _Sums]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return weights (taps, dims, classes) and a bias, from the other folds alone."""
        from scipy.linalg import cho_factor, cho_solve

        train = np.arange(len(self._counts)) != held_out
        count = self._counts[train].sum()
        prior = self._positives[train].sum(axis=0) / count
        lags = {0, *(abs(a - b) for a in offsets for b in offsets)}
        blocks = {lag: self._products[lag][train].sum(axis=0) / count for lag in lags}
        mean = np.tile(self._sums[train].sum(axis=0) / count, len(offsets))
        gram = np.block(
            [[blocks[b - a] if b >= a else blocks[a - b].T for b in offsets] for a in offsets]
        )
        cross = np.vstack([self._crosses[k][train].sum(axis=0) / count for k in offsets])
        for fold, (sums, products, crosses) in stacked.items():
            if fold != held_out:
                mean += sums / count
                gram += products / count
                cross += crosses / count
        gram -= np.outer(mean, mean)
        cross -= np.outer(mean, prior)
        variance = np.diag(gram)
        gram[np.diag_indices_from(gram)] += PENALTY * np.where(variance > 1e-6, variance, 1)
        weights = cho_solve(cho_factor(gram, overwrite_a=True, check_finite=False), cross)
        # Zero lies midway between the two sides' mean scores. The usual intercept is the training
        # folds' class share, which runs against the held-out fold's and would bias a pooled AUC.
        gap = (weights * cross).sum(axis=0) / np.maximum(prior * (1 - prior), 1e-12)
        bias = -mean @ weights - gap * (0.5 - prior)
        return weights.reshape(len(offsets), -1, len(prior)).astype(np.float32), bias

    def scores(self, offsets: Sequence[int]) -> np.ndarray:
        """Return each frame's score for each class, from a fit that did not see its fold."""
        stacked = self._stacked_sums(offsets)
        fits = [self._fit(offsets, fold, stacked) for fold in range(len(self._counts))]
        out = np.empty((len(self.labels), len(self.classes)), np.float32)
        for unit, fold in enumerate(self.folds):
            (weights, bias), part = fits[fold], out[self.edges[unit] : self.edges[unit + 1]]
            part[:] = bias
            for offset, projected in zip(offsets, self._wrapped[unit] @ weights, strict=True):
                part += projected[self._margin + offset :][: len(part)]
        out[self.labels < 0] = 0  # undecided, so that smoothing takes nothing from them
        return out

    def smoothed(self, scores: np.ndarray, width: int) -> np.ndarray:
        """Return the moving average of scores within each unit."""
        from scipy.ndimage import uniform_filter1d

        parts = np.split(scores, self.edges[1:-1])
        return np.concatenate(
            [uniform_filter1d(part, width, axis=0, mode="wrap") for part in parts]
        )

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        """The frames that have a label, and their units."""
        frames = np.flatnonzero(self.labels >= 0)
        return frames, np.searchsorted(self.edges, frames, "right") - 1

    def judge(self, scores: np.ndarray) -> Result:
        """Return the AUC over all held-out frames, averaged over the classes."""
        (frames, units), results = self._scored, []
        for column, label in zip(scores.T, self.classes, strict=True):
            results.append(
                _auc(column[frames], self.labels[frames] == label, units, len(self.folds))
            )
        return Result(
            float(np.mean([r.auc for r in results])),
            np.mean([r.influence for r in results], axis=0),
        )


def _auc(scores: np.ndarray, positive: np.ndarray, units: np.ndarray, count: int) -> Result:
    """Return the AUC with DeLong's placements summed over each unit."""
    levels = np.unique(scores, return_inverse=True)[1]
    shares = [
        np.bincount(levels[side], minlength=levels.max() + 1) / side.sum()
        for side in (positive, ~positive)
    ]
    above, below = 1 - np.cumsum(shares[0]) + shares[0] / 2, np.cumsum(shares[1]) - shares[1] / 2
    auc = float(shares[0] @ below)
    deviations = np.where(
        positive,
        ((below - auc) / positive.sum())[levels],
        ((above - auc) / (~positive).sum())[levels],
    )
    return Result(auc, np.bincount(units, deviations, count))
