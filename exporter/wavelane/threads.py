"""Run work beside the caller, in an order that does not depend on the number of threads."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from wavelane.diagnostics import WavelaneError

Item = TypeVar("Item")
_AHEAD = 2


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default the cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise WavelaneError("--jobs takes at least 1.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return jobs or cores or 1


def ahead(items: Iterable[Item], jobs: int) -> Iterator[Item]:
    """The same items, made on another thread while the caller works on the ones before."""
    if jobs < 2:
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
