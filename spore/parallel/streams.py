"""Work through a stream of items on all cores, in order, holding only a few at a time."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from operator import length_hint
from typing import Any, TypeVar

from spore.parallel import count_threads, run_each

T = TypeVar("T")

_BATCH = 8  # items for each thread
_TRIALS = 3  # batches; the first also pays for loading the models
_START_SECONDS = 0.6  # that a worker process takes to import spore
_TASK_SECONDS = 0.05  # of work in one message to it

_may_spawn = ContextVar("may_spawn", default=False)


@contextmanager
def processes_allowed() -> Iterator[None]:
    """Let long jobs use worker processes. Only the command line does: a library must not spawn its user's program."""
    token = _may_spawn.set(True)
    try:
        yield
    finally:
        _may_spawn.reset(token)


def map_in_order(function: Callable[[Any], T], items: Iterable[Any], n_jobs: int | None) -> Iterator[T]:
    """Yield `function(item)` for each item in turn. An item's error is raised after the results before it."""

    def attempt(item: Any) -> tuple[Any, Exception | None]:
        try:
            return function(item), None
        except Exception as error:
            return None, error

    n_cores = count_threads(n_jobs)
    for result, error in map(attempt, items) if n_cores == 1 else _fastest_way(attempt, items, n_cores):
        if error is not None:
            raise error
        yield result


def _fastest_way(function: Callable[[Any], T], items: Iterable[Any], n_cores: int) -> Iterator[T]:
    """Threads speed up large images, but on small ones they only fight over the GIL, so the first batches try both.

    Processes pay only for a long job, and are considered only for a list of items, which must be cheap to send.
    """
    waiting, n_threads, n_batches = iter(items), n_cores, 0
    pace = {n_cores: math.inf, 1: math.inf}  # the fewest seconds that an item took, by the number of threads
    while batch := list(islice(waiting, _BATCH * n_threads)):
        start = time.perf_counter()
        results = _on_threads(function, batch, n_threads)
        pace[n_threads] = min(pace[n_threads], (time.perf_counter() - start) / len(batch))
        yield from results
        n_batches += 1
        n_threads = (n_cores, 1)[n_batches % 2] if n_batches < _TRIALS else min(pace, key=pace.__getitem__)
        if n_batches == _TRIALS and isinstance(items, list) and _may_spawn.get():
            alone, as_now = pace[1] * length_hint(waiting), pace[n_threads] * length_hint(waiting)
            if n_workers := _count_workers(n_cores, alone, as_now):
                from spore.parallel.processes import on_processes  # most jobs never need multiprocessing

                yield from on_processes(function, _batched(waiting, math.ceil(_TASK_SECONDS / pace[1])), n_workers)


def _count_workers(n_cores: int, alone: float, as_now: float) -> int:
    """The processes worth starting, for work that would take so many seconds on one thread, and as it now runs."""
    n_workers = min(n_cores, int(alone / _START_SECONDS))
    return n_workers if n_workers > 1 and _START_SECONDS + alone / n_workers < as_now else 0


def _batched(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(items, size)), [])


def _on_threads(function: Callable[[Any], T], items: list[Any], n_threads: int) -> list[T]:
    results = list(items)

    def work(place: int) -> None:
        results[place] = function(items[place])

    run_each(work, range(len(items)), n_threads)
    return results
