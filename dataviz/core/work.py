"""All work in the background: one pool of threads, with results in order and progress."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Reporter = Callable[[str, float], None]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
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


def progress(items: Iterable[T], total: int, what: str) -> Iterator[T]:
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


def submit(function: Callable[[], R], after: Future[Any] | None = None) -> Future[R]:
    """Call a function in the background, now or when another call has ended. See `result`."""
    future: Future[R] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    def start(earlier: object = None) -> None:
        try:
            _pool(os.getpid()).submit(call)
        except RuntimeError:  # the interpreter is shutting down, and starts no more threads
            future.cancel()

    if after is None:
        start()
    else:
        after.add_done_callback(start)
    return future


def result(future: Future[R], function: Callable[[], R]) -> R:
    """Return what a submitted function gives. At exit none is started, so it is called here."""
    try:
        return future.result()
    except CancelledError:
        if not exiting():
            raise
        return function()


def ahead(
    function: Callable[[T], R], tasks: Iterable[T], most: int, workers: int | Executor = 1
) -> Generator[R, None, None]:
    """Yield results in task order from so many threads, or an executor, up to `most` in advance."""
    pending: deque[tuple[Future[R], Callable[[], R]]] = deque()
    try:
        for task in tasks:
            call = partial(function, task)
            if isinstance(workers, int):
                future = submit(call, pending[-workers][0] if len(pending) >= workers else None)
            else:
                future = workers.submit(function, task)
            pending.append((future, call))
            if len(pending) > most:
                yield result(*pending.popleft())
        while pending:
            yield result(*pending.popleft())
    finally:
        running = [future for future, _ in reversed(pending) if not future.cancel()]
        if isinstance(workers, int):  # the caller may be about to remove what they write to
            wait(running)


def run(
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
        results = ahead(function, tasks, 128, executor)
    elif threads and len(tasks) > 1 and not _sharing.get():
        results = ahead(partial(_shared, function), tasks, 2 * THREADS, THREADS)
    else:
        results = (function(task) for task in tasks)
    with closing(results):
        yield from progress(results, len(tasks), what) if what else results


def _shared(function: Callable[[T], R], task: T) -> R:
    """Run one of several tasks that keep the cores busy, so that it starts no threads itself."""
    token = _sharing.set(True)
    try:
        return function(task)
    finally:
        _sharing.reset(token)
