"""Work in parallel: short calls on a pool of threads, which costs far less than joblib, and long ones through joblib.

`streams` maps a function over many files or frames, with `processes` where the command line allows them.
Kernels release the GIL. There is no OpenMP, which hangs after `fork`.
"""

from __future__ import annotations

import functools
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import numpy as np

from spore.stored import require

SMALL_WORK = 100_000  # in rows times trees: less than this is done sooner than a thread wakes
_BLOCK_BYTES = 16 << 20


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(256, thread_name_prefix="spore")  # starts a thread only when none is idle


@functools.cache
def _count_cores() -> int:
    """Those that this process may use, which its affinity or a container's quota may limit."""
    import joblib

    return joblib.cpu_count()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_count_cores.cache_clear)


def count_threads(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 is one for each core, -2 all but one."""
    require(n_jobs is None or (isinstance(n_jobs, int | np.integer) and n_jobs), f"n_jobs cannot be {n_jobs!r}")
    if n_jobs is None or n_jobs > 0:
        return n_jobs or 1
    return max(1, _count_cores() + 1 + n_jobs)


def run_each(function: Callable[[Any], object], tasks: Sequence[Any], n_threads: int) -> None:
    """Call `function` on every task. The calling thread works too.

    An exception, or Ctrl-C, is raised once the other threads have finished the tasks that they had begun.
    """
    waiting = iter(tasks)

    def work() -> None:
        try:
            for task in waiting:
                function(task)
        finally:
            deque(waiting, 0)  # drop the tasks that are left

    helpers = []
    try:
        with suppress(RuntimeError):  # the pool closes when the main thread returns, and then this thread works alone
            for _ in range(min(n_threads, len(tasks)) - 1):
                helpers.append(_pool().submit(work))
        work()
    finally:
        deque(waiting, 0)
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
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


def count_workers(n_jobs: int | None) -> int:
    """Of the joblib backend that is in use."""
    from joblib import effective_n_jobs

    return effective_n_jobs(n_jobs)


def on_workers(
    function: Callable[..., Any], tasks: Sequence[Any], shared: tuple[Any, ...], n_jobs: int | None
) -> Generator[Any]:
    """Yield `function(task, *shared)` for each task in turn, from threads, or from the user's joblib backend.

    A task is run again if a cluster loses its worker. Only an array that is itself one of `shared` reaches a Dask
    worker just once.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    if not getattr(backend, "supports_sharedmem", False) and count_workers(n_jobs) > 1:
        _check_portable([part for part in shared if not isinstance(part, np.ndarray)])
    return_as = "generator" if backend.supports_return_generator else "list"
    n_done = 0
    for attempts_left in (2, 1, 0):
        try:
            calls = [delayed(function)(task, *shared) for task in tasks[n_done:]]
            for result in Parallel(n_jobs, prefer="threads", return_as=return_as)(calls):
                n_done += 1
                yield result
            return
        except _lost_worker_errors():
            if not attempts_left:
                raise


def _check_portable(arguments: list[Any]) -> None:
    """Dask waits for ever on a task that it cannot send."""
    from joblib import wrap_non_picklable_objects

    try:
        pickle.dumps(wrap_non_picklable_objects(arguments, keep_wrapper=False))
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise ValueError(f"this work cannot be sent to other processes, so use joblib's threads: {error}") from error


def _lost_worker_errors() -> tuple[type[BaseException], ...]:
    """How Dask reports a worker that died with the only copy of the data."""
    distributed = sys.modules.get("distributed")
    return () if distributed is None else (CancelledError, distributed.KilledWorker)
