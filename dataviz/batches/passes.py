"""Counting the passes over a batcher, each of which is the next epoch."""

import sys
from multiprocessing.context import get_spawning_popen
from typing import Any

_BEGUN, _LOADING, _FETCHED = range(3)


def loader_call() -> str:
    """Return the name of the function in PyTorch's loader that called the caller, if one did."""
    frame = sys._getframe(2)
    is_loader = frame.f_globals.get("__name__", "").startswith("torch.utils.data.")
    return frame.f_code.co_name if is_loader else ""


class Passes:
    """How many passes have begun, and which of them a DataLoader is in.

    A DataLoader never iterates. Its sampler asks for the length as each pass begins, and then its
    workers ask for batches by index, so the count lies in memory that they share.
    """

    def __init__(self) -> None:
        self._state: Any = [0, 0, True]

    @property
    def begun(self) -> int:
        """How many passes have begun."""
        return int(self._state[_BEGUN])

    def begin(self) -> int:
        """Count a pass, and return its number."""
        self._state[_BEGUN] += 1
        return self.begun - 1

    def measured(self, by: str) -> None:
        """Note that a function of the loader has asked for the length."""
        if isinstance(self._state, list):
            from multiprocessing.sharedctypes import RawArray

            self._state = RawArray("q", self._state)
        if by == "__iter__" and self._state[_FETCHED]:  # a sampler may ask more than once a pass
            self._state[_LOADING], self._state[_FETCHED] = self.begin(), False

    def loading(self) -> int:
        """Return the pass that the loader fetches a batch of."""
        self._state[_FETCHED] = True
        return int(self._state[_LOADING])

    def __getstate__(self) -> dict[str, Any]:
        # Shared memory can only be handed to a process as it starts.
        return {"_state": self._state if get_spawning_popen() else list(self._state)}
