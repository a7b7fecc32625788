"""A resumable position in the endless run of epochs."""

import copy
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError, check_int
from dataviz.core.wording import counted, listing

if TYPE_CHECKING:
    from dataviz.batches.protocol import Batches

STATE_VERSION = 2
_FEATURES = "feature_values"  # which version 1 lacks, and random features have none of


class Cursor(Iterator[Batch]):
    """A position in the endless run of epochs. Get one from ``batches.cursor()``.

    Attributes
    ----------
    epochs_completed : int
        Rises as soon as an epoch's last batch has been handed out.
    index : int
        The next batch of the current epoch.
    """

    def __init__(
        self, batches: Batches, settings: dict[str, Any], state: Mapping[str, Any] | None
    ) -> None:
        if not len(batches):
            raise DataError("There are no batches to step through: the data is empty.")
        self._batches, self._settings = batches, settings
        self.reset()
        if state is not None:
            self._resume(state)

    def reset(self) -> None:
        """Go back to the first batch of the first epoch."""
        self._first = self._batches.position[0]
        self.epochs_completed = 0
        self.index = 0
        self._rest: Iterator[Batch] | None = None

    def __next__(self) -> Batch:
        rest = self._rest
        self._rest = None  # after an error, the same batch is tried again
        if rest is None:
            rest = self._batches.epoch(self._first + self.epochs_completed).starting_at(self.index)
        batch = next(rest)
        done, self.index = divmod(self.index + 1, len(self._batches))
        self.epochs_completed += done
        self._rest = None if done else rest
        return batch

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rest": None}

    def state(self) -> dict[str, Any]:
        """Return the position as plain JSON data."""
        position = {
            "first_epoch": self._first,
            "epochs": self.epochs_completed,
            "index": self.index,
        }
        return {"version": STATE_VERSION, **position, "settings": copy.deepcopy(self._settings)}

    def _resume(self, state: Mapping[str, Any]) -> None:
        if (
            not isinstance(state, Mapping)
            or state.keys() != self.state().keys()
            or not isinstance(state["settings"], Mapping)
        ):
            raise DataError("This is not a cursor's state. Pass what cursor.state() returned.")
        if state["version"] not in (1, STATE_VERSION):
            raise DataError(f"This state has format {state['version']!r}. Upgrade the package.")
        saved, now = state["settings"], self._settings
        changed = [k for k in now if k != _FEATURES and not _same(saved.get(k), now[k], 1e-6)]
        details = [f"{k} was {saved.get(k)} and is {now[k]}" for k in changed]
        values = saved.get(_FEATURES), now.get(_FEATURES)
        if not details and all(values) and not _same(*values, 1e-4):
            details = ["the features have other values, so their function or its settings differ"]
        if details:
            raise DataError(f"This state was saved for other batches: {listing(details, 5, '; ')}.")
        self._first = check_int("The state's first_epoch", state["first_epoch"], 0)
        self.epochs_completed = check_int("The state's epochs", state["epochs"], 0)
        self.index = check_int("The state's index", state["index"], 0)
        if self.index >= len(self._batches):
            raise DataError(f"The state's index {self.index} is past the end of an epoch.")

    def __repr__(self) -> str:
        done = counted(self.epochs_completed, "epoch")
        return f"<Cursor: {done} completed · next is batch {self.index} of {len(self._batches)}>"


def _same(saved: Any, now: Any, tolerance: float) -> bool:
    if isinstance(now, list) and isinstance(saved, list):
        return len(saved) == len(now) and all(
            map(partial(_same, tolerance=tolerance), saved, now, strict=True)
        )
    if isinstance(now, float) and isinstance(saved, float):  # last bits vary between machines
        return bool(np.isclose(saved, now, rtol=tolerance, atol=1e-9, equal_nan=True))
    return bool(saved == now)
