"""Work in the background. Each result is kept with the settings that made it, and a status."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from dataviz.core.errors import DataError
from dataviz.core.work import Threads, exiting, reporting_to

Status = Literal["pending", "done", "failed", "stopped"]
_HEAD_START = 1.0  # seconds that the picture gets before work that nobody waits for takes the cores


@dataclass(frozen=True)
class Job[T]:
    """Some work, and all that its result depends on. Making one starts nothing."""

    name: str  # as the progress bar shows it
    settings: tuple[object, ...]
    work: Callable[[], T] = field(compare=False)
    patience: float = 0.2  # seconds that a picture waits for it, sooner than be drawn twice


class _Stopped(Exception):
    pass


class Result[T]:
    """A job that has been started. Its outcome only shows once it has been collected."""

    def __init__(self, job: Job[T], on_progress: Callable[[], None]) -> None:
        self.job, self._on_progress = job, on_progress
        self.status: Status = "pending"
        self.value: T | None = None
        self.error: Exception = DataError(f"{job.name} was stopped. Press Start again.")
        self.progress, self._reported = (job.name, 0.0), time.monotonic()
        self.due, self._ended = threading.Event(), threading.Event()
        self._outcome: tuple[Status, T | None, Exception] = ("stopped", None, self.error)

    def run(self, on_end: Callable[[], None]) -> None:
        """Do the work, once it is due."""
        self.due.wait(_HEAD_START)
        try:
            with reporting_to(self._report):
                self._report(*self.progress)
                self._outcome = "done", self.job.work(), self.error
        except _Stopped:
            pass
        except Exception as error:  # shown wherever the result is wanted
            self._outcome = "failed", None, error
        self._ended.set()
        if not exiting():
            on_end()

    def collect(self) -> bool:
        """Take in the outcome, if the work has just ended."""
        if self.status != "pending" or not self._ended.is_set():
            return False
        self.status, self.value, self.error = self._outcome
        return True

    def _report(self, what: str, share: float) -> None:
        if self.status == "stopped" or exiting():
            raise _Stopped
        self.progress = what, share
        if time.monotonic() - self._reported > 0.25:
            self._reported = time.monotonic()
            self._on_progress()

    def wait(self, seconds: float | None = None) -> None:
        """Wait until it is no longer pending."""
        self.due.set()
        self._ended.wait(seconds)

    def stop(self) -> None:
        """Give up on it, if it is pending. The work ends when it next reports."""
        if self.status == "pending":
            self.status = "stopped"
            self.due.set()
            self._ended.set()


class Results:
    """The results of an app. The caller holds the session's lock."""

    def __init__(self, on_progress: Callable[[], None], on_end: Callable[[], None]) -> None:
        self._on_progress, self._on_end = on_progress, on_end
        self._results: list[Result[Any]] = []
        self.undrawn = False  # whether something has ended since the screen was drawn

    def _find[T](self, job: Job[T] | None) -> Result[T] | None:
        return next((result for result in self._results if result.job == job), None)

    def start[T](self, job: Job[T]) -> Result[T]:
        """Return a job's result, which is started if there is none."""
        result = self._find(job)
        if result is None:
            result = Result(job, self._on_progress)
            self._results.append(result)
            Threads(1).submit(result.run, self._on_end)
        return result

    def collect(self) -> None:
        """Take in what has ended. Between two calls, all that is read of the results holds still."""
        for result in self._results:
            self.undrawn |= result.collect()

    def value[T](self, job: Job[T] | None) -> T | None:
        """Return what a job made, if it is done."""
        result = self._find(job)
        return None if result is None else result.value

    def failure(self, job: Job[Any] | None) -> Exception | None:
        """Return why a job will give nothing, if it has failed or been stopped."""
        result = self._find(job)
        return result.error if result and result.status in ("failed", "stopped") else None

    def having(self, *statuses: Status) -> list[Result[Any]]:
        """Return the results with some status."""
        return [result for result in self._results if result.status in statuses]

    def keep(self, jobs: list[Job[Any] | None]) -> None:
        """Stop and forget the results of all other jobs."""
        for result in self._results:
            if result.job not in jobs:
                result.stop()
        self._results = [result for result in self._results if result.job in jobs]
