# Threads that share calls too short for Python's pool. They never take the GIL, and after a job they spin, waiting for
# the next one briefly, since waking a thread takes longer than such a call.

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock, PyThread_start_new_thread,
    PyThread_type_lock,
)
from cpython.time cimport perf_counter_ns

import os

cdef enum:
    MAX_WORKERS = 63
    SPIN_TIME = 100_000  # nanoseconds

ctypedef void (*PartFunction)(void *job, int part, int n_parts) noexcept nogil


cdef struct Worker:
    PyThread_type_lock wake_up
    int is_asleep


cdef struct ThreadPool:
    PartFunction function
    void *job
    int n_parts, n_unclaimed, n_unfinished
    PyThread_type_lock finished  # released by whoever ends the last part
    # Only a thread with the GIL changes these:
    bint is_busy
    int n_workers
    int64_t last_call


cdef ThreadPool pool
cdef Worker workers[MAX_WORKERS]


cdef bint work_on_part() noexcept nogil:
    """Returns whether one was left."""
    cdef int part = fetch_and_add(&pool.n_unclaimed, -1) - 1 if read_shared(&pool.n_unclaimed) > 0 else -1
    if part >= 0:
        pool.function(pool.job, part, pool.n_parts)
        if fetch_and_add(&pool.n_unfinished, -1) == 1:
            PyThread_release_lock(pool.finished)
    return part >= 0


cdef void serve(void *state) noexcept nogil:
    cdef Worker *worker = <Worker *>state
    cdef int64_t end
    while True:
        end = perf_counter_ns() + SPIN_TIME
        while perf_counter_ns() < end:
            if work_on_part():
                end = perf_counter_ns() + SPIN_TIME
            relax()
        exchange(&worker.is_asleep, True)
        PyThread_acquire_lock(worker.wake_up, WAIT_LOCK)


cdef PyThread_type_lock held_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError()
    PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


cdef int run_in_parts(PartFunction function, void *job, int n_parts, bint is_long) except -1:
    """Run a job in up to `n_parts`, without the GIL. A short one is shared only if it closely follows another."""
    n_parts = min(n_parts, MAX_WORKERS + 1)
    if n_parts < 2 or pool.is_busy or not (is_long or perf_counter_ns() - pool.last_call < SPIN_TIME):
        with nogil:
            function(job, 0, 1)
    else:
        reserve_workers(n_parts - 1)
        with nogil:
            share(function, job, n_parts)
        pool.is_busy = False
    if n_parts > 1:
        pool.last_call = perf_counter_ns()
    return 0


cdef int reserve_workers(int n_workers) except -1:
    """If the system refuses a thread, the others do its parts."""
    if pool.finished == NULL:
        pool.finished = held_lock()
    while pool.n_workers < n_workers:
        workers[pool.n_workers] = Worker(held_lock(), False)
        PyThread_start_new_thread(serve, &workers[pool.n_workers])
        pool.n_workers += 1
    pool.is_busy = True
    return 0


cdef void share(PartFunction function, void *job, int n_parts) noexcept nogil:
    cdef int i
    pool.function, pool.job, pool.n_parts, pool.n_unfinished = function, job, n_parts, n_parts
    exchange(&pool.n_unclaimed, n_parts)
    for i in range(n_parts - 1):
        if exchange(&workers[i].is_asleep, False):
            PyThread_release_lock(workers[i].wake_up)
    while work_on_part():
        pass
    cdef int64_t end = perf_counter_ns() + SPIN_TIME
    while read_shared(&pool.n_unfinished) and perf_counter_ns() < end:
        relax()
    PyThread_acquire_lock(pool.finished, WAIT_LOCK)


def _forget_pool():
    """A forked child has none of its parent's threads."""
    memset(&pool, 0, sizeof(ThreadPool))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)
