"""Work on several threads: many items at once, or one stage ahead of or behind the caller."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from typing import TypeVar

from wavelane.diagnostics import WavelaneError

Item = TypeVar("Item")
Result = TypeVar("Result")
_AHEAD = 2
_MOST_BEHIND = 32
"""Calls are counted too, since a small view can keep a large buffer from being used again."""
_thread = threading.local()


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default the cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise WavelaneError("--jobs takes at least 1.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return jobs or cores or 1


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    """As `map`, on `jobs` threads. When the caller stops, calls end at their next `checkpoint`."""
    if jobs == 1:
        yield from map(function, items)
        return
    stopped = threading.Event()
    with ThreadPoolExecutor(jobs, initializer=setattr, initargs=(_thread, "stop", stopped)) as pool:
        try:
            yield from pool.map(function, items)
        finally:
            stopped.set()


def as_finished(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[tuple[int, Result | BaseException], None, None]:
    """The number of each item, and what the function returned or raised, as they finish."""
    pool = ThreadPoolExecutor(jobs)
    try:
        numbers = {pool.submit(function, item): number for number, item in enumerate(items)}
        for future in as_completed(numbers):
            yield numbers[future], future.exception() or future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """End a call of `in_order` whose result is no longer wanted, as after Ctrl-C."""
    if hasattr(_thread, "stop") and _thread.stop.is_set():
        raise CancelledError


def ahead(items: Iterable[Item], threaded: bool) -> Iterator[Item]:
    """The same items. If `threaded`, they are made while the caller works on the ones before."""
    if not threaded:
        yield from items
        return
    boxed = ([item] for item in items)
    pool = ThreadPoolExecutor(1)
    try:
        queue = deque(pool.submit(next, boxed, None) for _ in range(_AHEAD))
        while box := queue.popleft().result():
            queue.append(pool.submit(next, boxed, None))
            yield box.pop()
    finally:
        pool.shutdown(cancel_futures=True)


class Behind:
    """Makes calls in order: on a thread of its own if `threaded`, and else at once.

    The caller waits while unfinished calls hold more than `most_bytes`, and gets their errors.
    If none is waiting, one with less than `least_bytes` is not worth waking the thread for.
    """

    def __init__(self, threaded: bool, most_bytes: int, least_bytes: int = 0) -> None:
        self._pool = ThreadPoolExecutor(1) if threaded else None
        self._most_bytes, self._least_bytes = most_bytes, least_bytes
        self._queue: deque[tuple[Future[None], int]] = deque()

    def call(self, work: Callable[[], None], held_bytes: int) -> None:
        if self._pool is None or (held_bytes < self._least_bytes and not self._queue):
            work()
            return
        self._queue.append((self._pool.submit(work), held_bytes))
        while self._queue and (self._is_full() or self._queue[0][0].done()):
            self._settle_first()

    def wait(self) -> None:
        while self._queue:
            self._settle_first()

    def stop(self) -> None:
        """Drop the calls that have not begun."""
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def _is_full(self) -> bool:
        held_bytes = sum(size for _, size in self._queue)
        return held_bytes > self._most_bytes or len(self._queue) > _MOST_BEHIND

    def _settle_first(self) -> None:
        call, _ = self._queue.popleft()
        call.result()
