"""Deltas: how features change from frame to frame."""

from dataclasses import replace
from functools import partial

import numpy as np

from dataviz.core.errors import DataError, check_int
from dataviz.core.lazy import Array
from dataviz.core.signals import Features
from dataviz.features.frames import computed


def slope(values: np.ndarray, reach: int, scale: float = 1) -> np.ndarray:
    """Return ``scale * sum(j * values[t + j])`` for j within the reach, with edges repeated."""
    from dataviz.features import kernels

    weights = (scale * np.arange(-reach, reach + 1)).astype(np.float32)
    return kernels.correlate(np.require(values, np.float32, ["C", "W"]), weights, -reach, True)


def deltas(features: Features, order: int = 2, reach: int = 2) -> Features:
    """Append each dimension's slope over time, and the slope of that.

    Parameters
    ----------
    features : Features
    order : int
        How many times to differentiate.
    reach : int
        Frames on each side of the least-squares fit, as in HTK. Edge frames are repeated.

    Returns
    -------
    Features
        With ``order + 1`` times the dimensions.

    Examples
    --------
    >>> deltas(Features(np.arange(9.0)[:, None]), order=1).values[4].round(3).tolist()
    [4.0, 1.0]
    """
    if not isinstance(features, Features):
        raise DataError(
            f"Expected Features, not {type(features).__name__}. Use dv.Features(values)."
        )
    order, reach = check_int("order", order), check_int("reach", reach)
    shape = len(features), features.dims * (order + 1)
    blocks = tuple("Δ" * n + name for n in range(order + 1) for name in features.blocks or ["x"])
    data = computed(features.data, shape, partial(_fill, features.data, order, reach))
    return replace(
        features,
        data=data,
        name=f"{features.name} and deltas",
        unit="",
        frequencies=None,
        blocks=blocks,
    )


def _fill(data: Array, order: int, reach: int, first: int, out: np.ndarray) -> None:
    start = max(first - order * reach, 0)
    parts = [data[start : first + len(out) + order * reach]]
    for _ in range(order):
        parts.append(slope(parts[-1], reach, 3 / (reach * (reach + 1) * (2 * reach + 1))))
    np.concatenate([part[first - start :][: len(out)] for part in parts], axis=1, out=out)
