"""What a batcher has prepared, and keeps for as long as it lives."""

import os
import uuid
import weakref
from collections.abc import Callable, Hashable
from multiprocessing.context import get_spawning_popen
from typing import Any

from dataviz.batches import disk


class Workspace:
    """One value under each name. It pickles empty.

    Attributes
    ----------
    token : str
        Names what only the process that made it, and that one's workers, may share on disk.
    """

    def __init__(self) -> None:
        self._values: dict[str, tuple[Hashable, Any]] = {}
        self._maker, self.token = os.getpid(), uuid.uuid4().hex
        weakref.finalize(self, _clear_up, self._maker, self.token)

    @property
    def in_worker(self) -> bool:
        """Whether this is a worker of the process that made it."""
        return os.getpid() != self._maker

    def get[T](self, name: str, make: Callable[[], T], key: Hashable = None) -> T:
        """Return the value under a name, made anew if it was made for another key."""
        held = self._values.get(name)
        if held is not None and held[0] == key:
            return held[1]
        del held
        self._values.pop(name, None)  # so that the new one can take its room
        value = make()
        self._values[name] = key, value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        # Any other pickle may be loaded after the user's code has changed.
        shared = {"_maker": self._maker, "token": self.token} if get_spawning_popen() else None
        return Workspace, (), shared


def _clear_up(maker: int, token: str) -> None:
    if os.getpid() == maker:
        disk.remove(token)
