"""What is still known of a batch's rows after the user's functions have changed it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError


def applied(function: Callable[..., Any], batch: Batch, *arguments: Any) -> Any:
    """Return what a function makes of a batch. A dict becomes a batch that traces its own rows."""
    before = dict(batch)
    trace, about = batch.trace, batch.about
    changed = function(batch, *arguments)
    if changed is None:  # it was changed in place
        changed = batch
    if not isinstance(changed, Mapping):
        return changed
    if changed.get("mask") is not before.get("mask") and "ignored" in about:
        about = {key: value for key, value in about.items() if key != "ignored"}
    follow = _cells if about["kind"] == "block" else _rows
    return Batch(changed, partial(follow, trace, before, dict(changed)), about)


def _cells(trace: Callable[[], dict[str, Any]], before: dict, after: dict) -> dict[str, Any]:
    """Return the source of the targets that a block still has."""
    old, source = before["mask"], trace()
    new = np.asarray(after.get("mask", old))
    if (
        new.shape != old.shape
        or np.shape(after.get("targets", old)) != old.shape
        or new[~old].any()
    ):
        raise DataError(
            "The transform has moved this block's cells, so they cannot be traced. Use "
            "batches.untransformed(index).source."
        )
    kept = new[source["row"], source["column"]] != 0
    return {name: column[kept] for name, column in source.items()}


def _rows(trace: Callable[[], dict[str, Any]], before: dict, after: dict) -> dict[str, Any]:
    """Return the source of rows that are recognized by their values, or are as many as before."""
    old = before.get("inputs", next(iter(before.values())))
    new = after.get("inputs", next(iter(after.values()), ()))
    if new is old:
        return trace()
    if (places := _places(old, new)) is not None:
        return {name: column[places] for name, column in trace().items()}
    if np.shape(new)[:1] == old.shape[:1] or np.prod(np.shape(new)) == old.size:
        return trace()
    raise DataError(
        f"The transform turned inputs of shape {old.shape} into {tuple(np.shape(new))}, and their "
        "rows cannot be recognized. Use batches.untransformed(index).source."
    )


def _places(old: np.ndarray, new: Any) -> list[int] | None:
    """Return which old row each new one is, if each is a view of one or equals exactly one."""
    if not isinstance(new, np.ndarray) or not new.ndim or new.shape[1:] != old.shape[1:]:
        return None
    if np.may_share_memory(old, new):
        old_keys, new_keys = ([row.ctypes.data for row in rows[:, None]] for rows in (old, new))
    else:
        old_keys, new_keys = ([row.tobytes() for row in rows] for rows in (old, new))
    known: dict[Any, int] = {}
    for place, key in enumerate(old_keys):
        known[key] = -1 if key in known else place
    places = [known.get(key, -1) for key in new_keys]
    if -1 not in places:
        return places
    if len(new) == len(old) and any(found not in (-1, own) for own, found in enumerate(places)):
        raise DataError(
            "The transform has moved rows, and some cannot be told apart. Use "
            "batches.untransformed(index).source."
        )
    return None
