"""Work that an app waits for without holding up its first picture."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent import futures
from typing import Any

from dataviz.core.work import Threads, exiting, reporting_to

_PATIENCE = 0.2  # seconds: quicker work is simply waited for
_HEAD_START = 1.0  # seconds that the picture gets before work that nobody waits for takes the cores


class _Stopped(Exception):
    pass


class _Job:
    def __init__(self, jobs: "Jobs", key: Hashable, what: str, work: Callable[[], Any]) -> None:
        self.jobs, self.key, self.what, self.work = jobs, key, what, work
        self.result: Any = None
        self.error: Exception | None = None
        self.share, self.stopped, self.done = 0.0, False, threading.Event()
        self.due = threading.Event()
        self._reported = time.monotonic()
        # It ends after `done`, when the result has been shown.
        self.future = Threads(1).submit(self._run)

    def _run(self) -> None:
        self.due.wait(_HEAD_START)
        try:
            with reporting_to(self._report):
                self._report(self.what, 0)
                self.result = self.work()
        except _Stopped:
            pass
        except Exception as error:  # shown in the app that asks for the result
            self.error = error
        self.done.set()
        if not self.stopped and not exiting():
            self.jobs.on_done()

    def _report(self, what: str, share: float) -> None:
        if self.stopped or exiting():
            raise _Stopped
        self.what, self.share = what, share
        if time.monotonic() - self._reported > 0.25:
            self._reported = time.monotonic()
            self.jobs.on_progress()


class Jobs:
    """One background job in each named slot. Asking a slot for something new stops the old job."""

    def __init__(self, on_progress: Callable[[], None], on_done: Callable[[], None]) -> None:
        self.on_progress, self.on_done = on_progress, on_done
        self._slots: dict[Hashable, _Job] = {}

    def need(
        self, slot: Hashable, key: Hashable, what: str, work: Callable[[], Any], wait: bool = True
    ) -> Any:
        """Return the result of the work, or None while it runs or if it was stopped."""
        job = self._slots.get(slot)
        if job is None or job.key != key:
            if job is not None:
                job.stopped = True
            job = self._slots[slot] = _Job(self, key, what, work)
        if wait and not job.due.is_set():
            job.due.set()
            job.done.wait(_PATIENCE)
        if job.error is not None:
            raise job.error
        return job.result

    def running(self) -> list[tuple[str, float]]:
        """Return what is under way, and how far it has come."""
        jobs = list(self._slots.values())
        return [(job.what, job.share) for job in jobs if not job.done.is_set() and not job.stopped]

    def stopped(self) -> list[str]:
        """Return what the user stopped before it was done."""
        return [job.what for slot, job in list(self._slots.items()) if self.gave_up(slot)]

    def gave_up(self, slot: Hashable) -> bool:
        """Whether the user stopped a slot's work before it was done."""
        job = self._slots.get(slot)
        return job is not None and job.stopped and job.result is None

    def stop(self) -> None:
        """Stop all that is under way."""
        for job in list(self._slots.values()):
            job.stopped = not job.done.is_set() or job.stopped
            job.due.set()

    def forget_stopped(self) -> None:
        """Let stopped work start again when it is next asked for."""
        self._slots = {slot: job for slot, job in self._slots.items() if not self.gave_up(slot)}

    def wait(self, seconds: float | None = None, without: tuple[str, ...] = ()) -> None:
        """Wait for the jobs in all slots but some, and for those that their results lead to."""
        end = None if seconds is None else time.monotonic() + seconds
        while alive := [
            job
            for slot, job in list(self._slots.items())
            if not job.future.done() and slot not in without
        ]:
            if end is not None and time.monotonic() >= end:
                return
            alive[0].due.set()
            futures.wait([alive[0].future], None if end is None else end - time.monotonic())
