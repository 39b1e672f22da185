"""Works on several photos at once, in threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 4  # Each may hold a photo at its full size.
_AHEAD = 2  # Items in hand for each worker, so that a slow one leaves no core idle.
_is_beside_others = ContextVar("is_beside_others", default=False)


def usable_cores() -> int:
    """It heeds TensorFlow's own setting."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("TF_NUM_INTRAOP_THREADS", "")
    return (asked.isdecimal() and int(asked)) or usable or 1


def is_beside_others() -> bool:
    """Whether this is some of the work of `in_order`, which should leave cores to the rest."""
    return _is_beside_others.get()


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[Callable[[], R]]:
    """For each item, a function that returns what `work` did, or raises what it raised.

    A few items are begun before their turn. `items` is advanced in the caller's thread.
    """

    def run(item: T) -> R:
        context = copy_context()
        context.run(_is_beside_others.set, True)
        return context.run(work, item)

    # Until one succeeds they go alone, in this thread: Ctrl-C must stop a download, and loading
    # mutes standard error.
    for item in (left := iter(items)):
        outcome: Future[R] = Future()
        try:
            outcome.set_result(run(item))
        except Exception as error:
            outcome.set_exception(error)
        yield outcome.result
        if not outcome.exception():
            break
    # One more than the cores, since one is often waiting its turn in Python.
    workers = min(usable_cores() + 1, _MOST_WORKERS)
    begun: deque[Callable[[], R]] = deque()
    pool = ThreadPoolExecutor(workers, "stylecap")
    try:
        for item in left:
            begun.append(pool.submit(run, item).result)
            if len(begun) > _AHEAD * workers:
                yield begun.popleft()
        yield from begun
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
