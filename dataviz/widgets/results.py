"""Work in the background. Each result is kept with the settings that made it, and a status."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from dataviz.core.errors import DataError
from dataviz.core.work import Threads, exiting, reporting_to

type Status = Literal["pending", "done", "failed", "stopped"]
type Jobs = Sequence[Job[Any] | None]  # in order: each may depend on the results of those before

_HEAD_START = 1.0  # seconds that the picture gets before work that nobody waits for takes the cores


@dataclass(frozen=True)
class Job[T]:
    """Some work, and all that its result depends on. Making one starts nothing."""

    name: str  # as the progress bar shows it
    settings: tuple[object, ...]
    work: Callable[[], T] = field(compare=False)
    patience: float = 0.2  # seconds that a picture waits for it, sooner than be drawn twice


class Result[T]:
    """A job that has been started."""

    def __init__(self, job: Job[T]) -> None:
        self.job = job
        self.status: Status = "pending"
        self.value: T | None = None
        self.error: Exception = DataError(f"{job.name} was stopped. Press Start again.")
        self.progress = job.name, 0.0
        self.due = threading.Event()  # set once somebody waits for it


class _Stopped(Exception):
    pass


class Results:
    """The results of an app. They change only under `lock`, which the caller holds.

    Waiting lets go of the lock, so the settings may have changed afterwards.
    """

    def __init__(self, on_progress: Callable[[], None], on_end: Callable[[], None]) -> None:
        self.lock = threading.Condition()
        self._on_progress, self._on_end = on_progress, on_end
        self._results: list[Result[Any]] = []
        self._reported = 0.0

    def find[T](self, job: Job[T] | None) -> Result[T] | None:
        """Return a job's result, if it has been started."""
        return next((result for result in self._results if result.job == job), None)

    def value[T](self, job: Job[T] | None) -> T | None:
        """Return what a job made, if it is done."""
        result = self.find(job)
        return None if result is None else result.value

    def failures(self, jobs: Jobs) -> list[Exception]:
        """Return why some jobs will give nothing: they have failed or been stopped."""
        return [result.error for result in self.having("failed", "stopped") if result.job in jobs]

    def having(self, *statuses: Status) -> list[Result[Any]]:
        """Return the results with some status."""
        return [result for result in self._results if result.status in statuses]

    def start[T](self, job: Job[T]) -> Result[T]:
        """Return a job's result, which is started if there is none."""
        result = self.find(job)
        if result is None:
            result = Result(job)
            self._results.append(result)
            Threads(1).submit(self._run, result)
        return result

    def wait(self, result: Result[Any], seconds: float | None = None) -> None:
        """Wait until a result is no longer pending."""
        result.due.set()
        self.lock.wait_for(lambda: result.status != "pending", seconds)

    def stop(self, result: Result[Any]) -> None:
        """Give up on a result, if it is pending. The work ends when it next reports."""
        if result.status == "pending":
            result.status = "stopped"
            result.due.set()
            self.lock.notify_all()

    def keep(self, jobs: Jobs) -> None:
        """Stop and forget the results of all other jobs."""
        for result in [result for result in self._results if result.job not in jobs]:
            self.stop(result)
            self._results.remove(result)

    def _run(self, result: Result[Any]) -> None:
        result.due.wait(_HEAD_START)
        try:
            with reporting_to(partial(self._report, result)):
                self._report(result, *result.progress)
                outcome: tuple[Status, Any, Exception] = "done", result.job.work(), result.error
        except Exception as error:  # shown wherever the result is wanted
            outcome = "failed", None, error
        with self.lock:
            if result.status == "pending":
                result.status, result.value, result.error = outcome
                self.lock.notify_all()
                self._on_end()

    def _report(self, result: Result[Any], what: str, share: float) -> None:
        if result.status == "stopped" or exiting():
            raise _Stopped
        result.progress = what, share
        if time.monotonic() - self._reported > 0.25 and self.lock.acquire(blocking=False):
            try:
                self._reported = time.monotonic()
                self._on_progress()
            finally:
                self.lock.release()
