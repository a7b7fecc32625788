"""Counting the passes over a batcher, each of which is the next epoch."""

import os
import sys
import weakref
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import ForkingPickler
from typing import Any

_BEGUN, _LOADING, _FETCHED = range(3)
_everyone: weakref.WeakSet[Passes] = weakref.WeakSet()


def loader_call() -> str:
    """Return the name of the function in PyTorch's loader that called the caller, if one did.

    A subclass or a data set that only passes the call on may lie between them.
    """
    frame = sys._getframe(2)
    while not frame.f_globals.get("__name__", "").startswith("torch.utils.data."):
        if frame.f_code.co_name not in ("__len__", "__getitem__") or frame.f_back is None:
            return ""
        frame = frame.f_back
    return frame.f_code.co_name


class Passes:
    """How many passes have begun, and which of them a DataLoader is in.

    A DataLoader never iterates. Its sampler asks for the length as each pass begins, and then its
    workers ask for batches by index, so the count lies in memory that they share.
    """

    def __init__(self, state: Any = (0, -1, True), process: int = 0) -> None:
        self._state = state if process else list(state)
        self._process = process or os.getpid()
        _everyone.add(self)

    @property
    def begun(self) -> int:
        """How many passes have begun."""
        return int(self._state[_BEGUN])

    def begin(self) -> int:
        """Count a pass, and return its number."""
        self._take_over()
        self._state[_BEGUN] += 1
        return self.begun - 1

    def begin_loading(self) -> None:
        """Count a loader's pass, though its sampler may announce it more than once."""
        self._take_over()
        if self._state[_FETCHED]:
            self._state[_LOADING], self._state[_FETCHED] = self.begin(), False

    def loading(self) -> int | None:
        """Return the pass that the loader fetches a batch of, if it has announced any."""
        self._state[_FETCHED] = True
        return None if self._state[_LOADING] < 0 else int(self._state[_LOADING])

    def _take_over(self) -> None:
        """Count for itself in a process that is no loader's worker, since it begins passes."""
        if self._process != os.getpid():
            self._state, self._process = list(self._state), os.getpid()

    def share(self) -> None:
        """Let the processes that start from now on see the count."""
        self._take_over()
        if isinstance(self._state, list) and "torch" in sys.modules:
            from multiprocessing.sharedctypes import RawArray

            self._state = RawArray("q", self._state)

    def __reduce__(self) -> tuple[Any, ...]:
        if get_spawning_popen() is None:  # shared memory can only be handed over at a start
            return Passes, (list(self._state),)
        self.share()
        # The pickler at work may be older than the shared array's type, and then does not know it.
        return _shared_passes, (bytes(ForkingPickler.dumps(self._state)), self._process)


def _shared_passes(state: bytes, process: int) -> Passes:
    return Passes(ForkingPickler.loads(state), process)


def _share_all() -> None:
    for passes in list(_everyone):
        passes.share()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_share_all)
