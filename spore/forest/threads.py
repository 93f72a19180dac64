"""Running blocks of work on threads, with far less overhead a call than joblib has."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from spore.stored import require

SMALL_WORK = 100_000  # in rows times trees: less than this is done sooner than a thread wakes
_BLOCK_BYTES = 16 << 20


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(256, thread_name_prefix="spore")  # starts a thread only when none is idle


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def count_threads(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 is one for each core, -2 all but one."""
    require(n_jobs is None or (isinstance(n_jobs, int | np.integer) and n_jobs), f"n_jobs cannot be {n_jobs!r}")
    if n_jobs is None or n_jobs > 0:
        return n_jobs or 1
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, n_cores + 1 + n_jobs)


def run_each(function: Callable[[Any], object], tasks: Sequence[Any], n_threads: int) -> None:
    """Call `function` on every task. The calling thread works too, and an exception stops all threads."""
    waiting = iter(tasks)

    def work() -> None:
        try:
            for task in waiting:
                function(task)
        finally:
            for _ in waiting:
                pass

    helpers = [_pool().submit(work) for _ in range(min(n_threads, len(tasks)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def in_blocks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, size: int) -> np.ndarray:
    """`function(X)`, `size` rows at a time and in order, on this thread."""
    return np.concatenate([function(X[start : start + size]) for start in range(0, max(len(X), 1), size)])


def map_rows(
    function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, n_jobs: int | None, row_work: int, row_bytes: int = 0
) -> np.ndarray:
    """`function(X)`, computed in blocks of rows so that working memory does not grow with X.

    Parameters
    ----------
    row_work : int
        A row's cost, in trees walked.
    row_bytes : int
        The working memory that `function` takes for a row.
    """
    n_rows = len(X)
    if n_rows * row_work <= SMALL_WORK and n_rows * row_bytes <= _BLOCK_BYTES:
        return function(X)
    n_threads = count_threads(n_jobs)
    converted = 0 if X.dtype in (np.float32, np.float64) else 8 * X.shape[1]
    longest = max(1, min(_BLOCK_BYTES // (row_bytes + converted + 64), 64 * SMALL_WORK // row_work + 4096))
    n_blocks = -(-n_rows // (longest * n_threads)) * n_threads
    if n_blocks == 1:
        return function(X)
    size = -(-n_rows // n_blocks)
    example = function(X[:0])
    out = np.empty((n_rows, *example.shape[1:]), example.dtype)

    def fill(start: int) -> None:
        out[start : start + size] = function(X[start : start + size])

    run_each(fill, range(0, n_rows, size), n_threads)
    return out
