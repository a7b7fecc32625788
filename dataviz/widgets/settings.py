"""Changing an app's settings, and running the jobs that they call for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from traitlets import HasTraits

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.core.work import exiting
from dataviz.widgets.results import Jobs, Results


class Settings(ABC):
    """Only `change` sets anything, and only `start` and `finish` start work. All else reads.

    A subclass's cached properties hold until a setting changes or a job ends.
    """

    def __init__(self, groups: dict[str, HasTraits], options: dict[str, Any]) -> None:
        self._groups = groups  # the one that declares each setting
        self.options = options  # the batcher's, which it declares and checks itself
        self.draw: Callable[[], None] = lambda: None
        self.draw_progress: Callable[[], None] = lambda: None
        self.results = Results(lambda: self.draw_progress(), self._draw_result)
        self.lock = self.results.lock  # callbacks, cells and jobs each run on their own thread
        self.error = ""  # what came of the user's last action, until the next
        self._drawings = 0  # that are waiting for a job
        self._memo: dict[Hashable, tuple[object, Any]] = {}

    @abstractmethod
    def jobs(self) -> Jobs:
        """Return every job that is about the present settings."""

    def offers(self, name: str) -> bool:
        """Whether `change` takes a setting."""
        return name in self.options or name in self._groups

    def get(self, name: str) -> Any:
        """Return a setting as it is in effect. Where the data has a say, a property gives that."""
        if name in self.options:
            return self.options[name]
        return getattr(self if hasattr(type(self), name) else self._groups[name], name)

    def change(self, **settings: Any) -> None:
        """Change some settings and draw, or refuse them all."""
        with self.lock:
            attributes = dict(vars(self))
            traits = {name: getattr(group, name) for name, group in self._groups.items()}
            try:
                self._apply(settings)
            except BaseException:
                vars(self).update(attributes)
                self._set(**traits)
                raise
            self.error = ""
            self.draw()

    @abstractmethod
    def _apply(self, settings: dict[str, Any]) -> None:
        """Set some settings, and raise if the data does not take them."""

    def _set(self, **settings: Any) -> None:
        """Set some settings, and forget all that was derived."""
        for name, value in settings.items():
            if name in self.options:
                self.options = self.options | {name: value}
            elif name in self._groups:
                setattr(self._groups[name], name, value)
            else:
                known = listing([*self.options, *self._groups], 50)
                raise DataError(f"There is no setting {name!r}. There are {known}.")
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def memo[T](self, slot: Hashable, key: object, make: Callable[[], T]) -> T:
        """Return what was made for this key last time, or make it now."""
        if slot not in self._memo or self._memo[slot][0] != key:
            self._memo[slot] = key, make()
        return self._memo[slot][1]

    def start(self, needs: Callable[[], Jobs]) -> None:
        """Stop what is out of date, start what a picture needs, and wait a little for it."""
        self.results.keep(self.jobs())
        for result in map(self.results.start, filter(None, needs())):
            if result.job.patience and not result.due.is_set():
                self._drawings += 1
                try:
                    self.results.wait(result, result.job.patience)
                finally:
                    self._drawings -= 1
                    self.lock.notify_all()
                return self.start(needs)

    def finish(self, needs: Callable[[], Jobs]) -> None:
        """Wait for some jobs, and raise the error of one that fails or is stopped."""
        for result in map(self.results.start, filter(None, needs())):
            if result.status == "pending":
                self.draw_progress()
                self.results.wait(result)
                return self.finish(needs)
            if result.status != "done":
                raise result.error

    def wait(self) -> None:
        """Wait for all jobs, and for the picture of their results."""
        while self.lock.wait_for(lambda: not self._drawings) and self.results.having("pending"):
            self.results.wait(self.results.having("pending")[0])

    def _draw_result(self) -> None:
        self._set()
        if not self._drawings and not exiting():  # one that waits will show it
            self.draw()

    def clear(self) -> None:
        """Stop all work and drawing, and let go of what was made."""
        self.draw = self.draw_progress = lambda: None
        self.results.keep([])
        self._memo.clear()
        self._set()
