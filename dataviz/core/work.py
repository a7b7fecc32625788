"""All work in the background: one pool of threads, with results in order and progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

Reporter = Callable[[str, float], None]

CORES = os.process_cpu_count() or 1
THREADS = min(CORES, 8)
_sharing = ContextVar("sharing", default=False)
_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Send progress to ``reporter(what, share)``, which may raise to stop the work."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def progress[T](items: Iterable[T], total: int, what: str) -> Iterator[T]:
    """Yield the items, and show how far they have come if that takes long."""
    if reporter := _reporter.get():
        for done, item in enumerate(items, 1):
            reporter(what, done / total)
            yield item
    elif total > 2:
        from tqdm import tqdm

        yield from tqdm(items, what, total, leave=False, delay=2)
    else:
        yield from items


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return a process's threads, since a fork copies none. They start as they are needed."""
    return ThreadPoolExecutor(1000, "dataviz")


def exiting() -> bool:
    """Whether the interpreter is shutting down, and waits only for work under way."""
    try:
        _pool(os.getpid()).submit(bool)
    except RuntimeError:
        return True
    return False


class Threads(Executor):
    """So many threads of the pool, which take tasks in order. At exit, those not begun are cancelled."""

    def __init__(self, count: int) -> None:
        self._idle, self._lock = count, threading.Lock()
        self._queue: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def submit[R](self, function: Callable[..., R], /, *args: Any, **options: Any) -> Future[R]:
        """Call a function in the background."""
        future: Future[R] = Future()
        with self._lock:
            try:
                if self._idle:
                    _pool(os.getpid()).submit(self._work)
                    self._idle -= 1
                self._queue.append((future, partial(function, *args, **options)))
            except RuntimeError:  # the interpreter is shutting down
                future.cancel()
        return future

    def _work(self) -> None:
        first = True
        while True:
            with self._lock:
                if not self._queue:
                    self._idle += 1
                    return
                future, call = self._queue.popleft()
            if not first and exiting():
                future.cancel()
            first = False
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)


def result[R](future: Future[R], call: Callable[[], R]) -> R:
    """Return what a submitted call gives. If it is still wanted at exit, it is made here."""
    try:
        return future.result()
    except CancelledError:
        if not exiting():
            raise
        return call()


def ahead[T, R](
    function: Callable[[T], R], tasks: Iterable[T], executor: Executor, most: int
) -> Generator[R]:
    """Yield results in task order, with a bounded number under way."""
    pending: deque[tuple[Future[R], Callable[[], R]]] = deque()
    try:
        for task in tasks:
            pending.append((executor.submit(function, task), partial(function, task)))
            if len(pending) > most:
                yield result(*pending.popleft())
        while pending:
            yield result(*pending.popleft())
    finally:
        running = [future for future, _ in reversed(pending) if not future.cancel()]
        if isinstance(executor, Threads):  # the caller may be about to remove what they write to
            wait(running)


def run[T, R](
    function: Callable[[T], R],
    tasks: Sequence[T],
    what: str = "",
    executor: Executor | None = None,
    threads: bool = True,
) -> Iterator[R]:
    """Yield ``function(task)`` for each task in order, from the executor or else from threads.

    Work that holds the interpreter's lock is quicker without `threads`.
    """
    if executor is not None:
        results = ahead(function, tasks, executor, 128)
    elif threads and len(tasks) > 1 and not _sharing.get():
        results = ahead(partial(_shared, function), tasks, Threads(THREADS), 2 * THREADS)
    else:
        results = (function(task) for task in tasks)
    with closing(results):
        yield from progress(results, len(tasks), what) if what else results


def _shared[T, R](function: Callable[[T], R], task: T) -> R:
    """Run one of several tasks that keep the cores busy, so that it starts no threads itself."""
    token = _sharing.set(True)
    try:
        return function(task)
    finally:
        _sharing.reset(token)
