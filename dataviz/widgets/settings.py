"""Changing an app's settings, and running the jobs that they call for."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, cast

from traitlets import HasTraits

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.widgets.results import Job, Results

Jobs = Iterator[Job[Any] | None]  # in order: each may depend on the results of those before


class derived[T]:
    """A property that is worked out once for each drawing, during which nothing changes."""

    def __init__(self, read: Callable[[Any], T]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, session: Settings | None, _: object) -> T:
        if session is None:
            return cast(T, self)
        if session.drawing is None:
            return self._read(session)
        if self not in session.drawing:
            session.drawing[self] = self._read(session)
        return session.drawing[self]


class Settings(ABC):
    """Only `change` sets anything, and only `start` and `finish` start work. All else reads."""

    def __init__(self, groups: dict[str, HasTraits], options: dict[str, Any]) -> None:
        self._groups = groups  # the one that declares each setting
        self.options = options  # the batcher's, which it declares and checks itself
        self.lock = threading.RLock()  # callbacks, cells and jobs each run on their own thread
        self.results = Results(self._report, self.catch_up)
        self.draw: Callable[[], None] = lambda: None
        self.draw_progress: Callable[[], None] = lambda: None
        self.error = ""  # what came of the user's last action, until the next
        self.drawing: dict[object, Any] | None = None  # what has been derived for this drawing
        self._memo: dict[Hashable, tuple[object, Any]] = {}

    @abstractmethod
    def jobs(self) -> list[Job[Any] | None]:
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
        for name in settings:
            if not self.offers(name):
                known = listing([*self.options, *self._groups], 50)
                raise DataError(f"There is no setting {name!r}. There are {known}.")
        with self.lock:
            options = self.options
            before = {name: getattr(group, name) for name, group in self._groups.items()}
            try:
                self._apply(settings)
            except BaseException:
                self.options = options
                for name, value in before.items():
                    setattr(self._groups[name], name, value)
                raise
            self.error = ""
            self.draw()

    def _apply(self, settings: dict[str, Any]) -> None:
        """Set some settings. A subclass adds the checks that take the data."""
        for name, value in settings.items():
            if name in self.options:
                self.options = self.options | {name: value}
            else:
                setattr(self._groups[name], name, value)

    def memo[T](self, slot: Hashable, key: object, make: Callable[[], T]) -> T:
        """Return what was made for this key last time, or make it now."""
        if slot not in self._memo or self._memo[slot][0] != key:
            self._memo[slot] = key, make()
        return self._memo[slot][1]

    def start(self, jobs: Jobs) -> None:
        """Start what a picture needs, and wait a little for it."""
        self.results.undrawn = False
        for job in filter(None, jobs):
            result = self.results.start(job)
            if job.patience and not result.due.is_set():
                self.results.keep(self.jobs())  # so that old work leaves it the cores
                result.wait(job.patience)
            result.collect()

    def finish(self, *needs: Callable[[], Jobs]) -> None:
        """Wait for some jobs, and raise the error of one that fails or is stopped."""
        while True:
            with self.lock:
                self.results.collect()
                results = (self.results.start(job) for need in needs for job in need() if job)
                undone = next((result for result in results if result.status != "done"), None)
                self.draw_progress()
                if undone is None:
                    return
                if undone.status != "pending":
                    raise undone.error
            undone.wait()

    def has(self, *needs: Callable[[], Jobs]) -> bool:
        """Whether some jobs are all done."""
        done = [result.job for result in self.results.having("done")]
        return all(job is None or job in done for need in needs for job in need())

    def catch_up(self) -> None:
        """Draw the results that have come in, if any have."""
        with self.lock:
            self.results.collect()
            if self.results.undrawn:
                self.draw()

    def _report(self) -> None:
        if self.lock.acquire(blocking=False):  # a job that cannot report now will do so later
            try:
                self.draw_progress()
            finally:
                self.lock.release()

    def clear(self) -> None:
        """Stop all work and drawing, and let go of what was made."""
        with self.lock:
            self.draw = self.draw_progress = lambda: None
            self.results.keep([])
            self._memo.clear()
