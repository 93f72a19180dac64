"""Worker processes that last for one job, and end with the program that started them."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

_function: Callable[[Any], Any]  # in a worker: its job, which is sent only once because it holds a model


def on_processes(function: Callable[[Any], Any], batches: Iterable[list[Any]], n_workers: int) -> Iterator[Any]:
    """Yield `function(item)` for each item of each batch in turn. Workers stay only a few batches ahead."""
    from joblib import wrap_non_picklable_objects

    job = pickle.dumps(wrap_non_picklable_objects(function, keep_wrapper=False))
    lifeline, our_end = multiprocessing.Pipe(duplex=False)  # workers end when it closes, as when this process is killed
    pool = ProcessPoolExecutor(n_workers, multiprocessing.get_context("spawn"), _begin, (job, lifeline))
    pending: deque[Future[Any]] = deque()
    try:
        for batch in batches:
            pending.append(_submit(pool, batch))
            if len(pending) > 3 * n_workers:
                yield from _collect(pending.popleft())
        while pending:
            yield from _collect(pending.popleft())
    except BrokenExecutor:
        raise ChildProcessError("a worker process was killed; if memory ran out, try fewer --jobs") from None
    finally:
        with lifeline, our_end:  # also if a second Ctrl-C cuts the wait short
            pool.shutdown(cancel_futures=True)


def _submit(pool: ProcessPoolExecutor, batch: list[Any]) -> Future[Any]:
    """This may start a worker, which inherits the blocked signal. So Ctrl-C stays this process's business."""
    if sys.platform == "win32":  # which has no masks; there a worker ignores it once it has begun
        return pool.submit(_work, batch)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return pool.submit(_work, batch)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _collect(future: Future[Any]) -> list[Any]:
    results, raised = future.result()
    for warning in raised:
        warnings.warn(warning, stacklevel=1)
    return results


def _begin(job: bytes, lifeline: Connection) -> None:
    global _function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"  # the workers fill the cores already
    _function = pickle.loads(job)


def _end_with(lifeline: Connection) -> None:
    lifeline.poll(None)
    os._exit(1)


def _work(batch: list[Any]) -> tuple[list[Any], list[Warning | str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return list(map(_function, batch)), [warning.message for warning in caught]
