"""What is still known of a batch's rows after the user's functions have changed it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.core.layout import BlockLayout

_SAMPLE = 64  # values from each end of a row, and from its middle, that it is recognized by
_MEND = "Use batches.untransformed(index).source."


def applied(function: Callable[..., Any], batch: Batch, *arguments: Any) -> Any:
    """Return what a function makes of a batch. A dict becomes a batch that traces its own rows."""
    about, mask = replace(batch.about, changed=True), batch.get("mask")
    follow = _cells(batch) if isinstance(about, BlockLayout) else _rows(batch)
    changed = function(batch, *arguments)
    if changed is None:  # it was changed in place
        changed = batch
    if not isinstance(changed, Mapping):
        return changed
    if changed.get("mask") is not mask:
        about = replace(about, ignored=None)
    return Batch(changed, partial(follow, dict(changed)), about)


def _cells(batch: Batch) -> Callable[[dict], dict[str, Any]]:
    """Return what gives the source of the targets that a block has afterwards."""
    trace, old = batch.trace, np.array(batch.get("mask"), bool)

    def follow(after: dict) -> dict[str, Any]:
        new, source = _array(after.get("mask", old)) != 0, trace()
        shapes = {new.shape, _shape(after.get("targets", old))}
        if shapes != {old.shape} or new[~old].any():
            raise DataError(f"This block's cells were moved, so they cannot be traced. {_MEND}")
        return {name: each[new[source["row"], source["column"]]] for name, each in source.items()}

    return follow


def _rows(batch: Batch) -> Callable[[dict], dict[str, Any]]:
    """Return what gives the source of rows that are recognized, or are as many as before."""
    trace, shape = batch.trace, _shape(_inputs(batch))
    old, lengths = _sample(_inputs(batch)), _array(batch.get("lengths", ())).copy()

    def follow(after: dict) -> dict[str, Any]:
        new, sample = _shape(_inputs(after)), _sample(_inputs(after))
        places = [-1]
        if old is not None and sample is not None and new[1:] == shape[1:]:
            places = _places(old, sample)
        if -1 not in places:
            return {name: column[places] for name, column in trace().items()}
        now = _array(after.get("lengths", lengths))
        resorted = sorted(now.flat) == sorted(lengths.flat) and list(now.flat) != list(lengths.flat)
        moved = resorted or any(found not in (-1, own) for own, found in enumerate(places))
        if not moved and (new[:1] == shape[:1] or math.prod(new) == math.prod(shape)):
            return trace()
        raise DataError(f"These rows were picked or moved, and cannot all be recognized. {_MEND}")

    return follow


def _inputs(batch: Mapping[str, Any]) -> Any:
    return batch.get("inputs", next(iter(batch.values()), ()))


def _shape(values: Any) -> tuple[int, ...]:
    """Return the shape of an array or a tensor, or the length of a list, whose rows may be ragged."""
    return (len(values),) if isinstance(values, list) else tuple(getattr(values, "shape", ()))


def _array(values: Any) -> np.ndarray:
    """Return an array of a tensor too, on whichever device it is."""
    is_tensor = hasattr(values, "tolist") and not isinstance(values, np.ndarray)
    return np.asarray(values.tolist() if is_tensor else values)


def _sample(rows: Any) -> np.ndarray | None:
    """Return a copy of some values of each row, if these are rows of numbers."""
    if not hasattr(rows, "tolist") or not _shape(rows):
        return None
    width = math.prod(rows.shape[1:])
    flat, starts = rows.reshape(len(rows), width), (0, width // 2, max(width - _SAMPLE, 0))
    sample = np.hstack([_array(flat[:, start : start + _SAMPLE]) for start in starts])
    return sample if sample.dtype.kind in "biuf" else None


def _places(old: np.ndarray, new: np.ndarray) -> list[int]:
    """Return which old row each new one equals, or -1 unless there is exactly one."""
    known: dict[bytes, int] = {}
    for place, row in enumerate(old.astype(float)):
        known[row.tobytes()] = -1 if row.tobytes() in known else place
    return [known.get(row.tobytes(), -1) for row in new.astype(float)]
