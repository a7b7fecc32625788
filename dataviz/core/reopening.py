"""Data sets that were read whole, yet travel to worker processes as a recipe."""

from collections.abc import Callable
from typing import Any, Self


class Reopenable:
    """Pickles as the call that reads it again, if a reader has left one. A copy has none."""

    reopen: Callable[[], Any] | None = None

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), reopen=None)
        return twin

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (self.reopen, ()) if self.reopen else super().__reduce_ex__(protocol)
