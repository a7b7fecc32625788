"""Running a list of tasks on an executor, in order, with progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Reporter = Callable[[str, float], None]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(CORES, 8)
_POOL = "dataviz-pool"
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


def ahead(
    function: Callable[[T], R], tasks: Iterable[T], executor: Executor, most: int
) -> Generator[R, None, None]:
    """Yield results in task order, with a bounded number under way."""
    pending: deque[Future[R]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(function, task))
            if len(pending) > most:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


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
    nested = threading.current_thread().name.startswith(_POOL)  # pools would fight over the cores
    with ExitStack() as stack:
        if executor is not None:
            results = stack.enter_context(closing(ahead(function, tasks, executor, 128)))
        elif threads and len(tasks) > 1 and not nested:
            pool = stack.enter_context(ThreadPoolExecutor(THREADS, _POOL))
            results = stack.enter_context(closing(ahead(function, tasks, pool, 2 * THREADS)))
        else:
            results = (function(task) for task in tasks)
        yield from progress(results, len(tasks), what) if what else results


@cache
def _helper(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, _POOL)  # by process, since a fork copies no threads


def in_halves(function: Callable[[slice], object], count: int) -> None:
    """Call a function on each half of a range at once, for work too short to start a pool for."""
    other = _helper(os.getpid()).submit(function, slice(count // 2, None))
    function(slice(count // 2))
    other.result()
