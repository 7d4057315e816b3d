"""A large pass over the rows, shared among the cores.

The parts depend on the size alone, and come back in order, so no digit depends on the machine.
NumPy's `@` keeps Python's lock if its result is small, so the work must use `np.dot` for sums.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, pairwise
from typing import TypeVar

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_CELLS_IN_PART, _MOST_PARTS = 2**20, 4
_is_one_of_many = ContextVar("is_one_of_many", default=False)


def count_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_one_core(work: Callable[[_Job], _Result], job: _Job) -> _Result:
    """For a job beside which others keep the cores busy already."""
    context = copy_context()
    context.run(_is_one_of_many.set, True)
    return context.run(work, job)


def in_parts(work: Callable[[slice], _Result], n_rows: int, n_columns: int) -> list[_Result]:
    count = min(n_rows * n_columns // _CELLS_IN_PART // 2 * 2, _MOST_PARTS, n_rows)
    if count < 2:
        return [work(slice(0, n_rows))]
    parts = [slice(*ends) for ends in pairwise(n_rows * at // count for at in range(count + 1))]
    n_helpers = 0 if _is_one_of_many.get() else min(count_cores(), count) - 1
    waiting = deque(enumerate(parts))
    results: dict[int, _Result] = {}

    def take_turns() -> None:
        while True:
            try:
                at, part = waiting.popleft()
            except IndexError:
                return
            results[at] = on_one_core(work, part)

    helpers = []
    with suppress(RuntimeError):  # there are none to be had once the main thread has ended
        for _ in range(n_helpers):
            helpers.append(_helpers().submit(copy_context().run, take_turns))
    try:
        take_turns()
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():  # as one is that still queues behind another caller's
                helper.result()
    return [results[at] for at in range(count)]


def map_shared(
    work: Callable[[_Job], _Result], jobs: Sequence[_Job], cells_each: int
) -> list[_Result]:
    """`cells_each` says what a job costs: as much as a pass over so many values."""
    if len(jobs) < 2:
        return list(map(work, jobs))
    parts = in_parts(lambda some: list(map(work, jobs[some])), len(jobs), cells_each)
    return list(chain.from_iterable(parts))


@cache
def _helpers() -> ThreadPoolExecutor:
    """They are kept, since to start one takes as long as many a part."""
    return ThreadPoolExecutor(count_cores(), "fitline")


if hasattr(os, "register_at_fork"):  # a child has none of their threads
    os.register_at_fork(after_in_child=_helpers.cache_clear)
