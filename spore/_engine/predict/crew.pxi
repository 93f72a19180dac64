# Threads that share calls too short for Python's pool. They never take the GIL, and after a job they keep watch for
# the next one briefly, since waking a thread takes longer than such a call.

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock, PyThread_start_new_thread,
    PyThread_type_lock,
)
from cpython.time cimport perf_counter_ns

import os

cdef enum:
    MAX_HELPERS = 63
    WATCH = 100_000  # nanoseconds

ctypedef void (*PartFunction)(void *job, int part, int n_parts) noexcept nogil


cdef struct Helper:
    PyThread_type_lock alarm
    int is_asleep


cdef struct Crew:
    PartFunction function
    void *job
    int n_parts, n_unclaimed, n_unfinished
    PyThread_type_lock finished  # released by whoever ends the last part
    # Only a thread with the GIL changes these:
    bint is_hired
    int n_helpers
    int64_t last_call


cdef Crew crew
cdef Helper helpers[MAX_HELPERS]


cdef bint work_on_part() noexcept nogil:
    """Returns whether one was left."""
    cdef int part = fetch_and_add(&crew.n_unclaimed, -1) - 1 if read_shared(&crew.n_unclaimed) > 0 else -1
    if part >= 0:
        crew.function(crew.job, part, crew.n_parts)
        if fetch_and_add(&crew.n_unfinished, -1) == 1:
            PyThread_release_lock(crew.finished)
    return part >= 0


cdef void serve(void *state) noexcept nogil:
    cdef Helper *helper = <Helper *>state
    cdef int64_t end
    while True:
        end = perf_counter_ns() + WATCH
        while perf_counter_ns() < end:
            if work_on_part():
                end = perf_counter_ns() + WATCH
            relax()
        exchange(&helper.is_asleep, True)
        PyThread_acquire_lock(helper.alarm, WAIT_LOCK)


cdef PyThread_type_lock held_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError()
    PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


cdef int run_in_parts(PartFunction function, void *job, int n_parts, bint is_long) except -1:
    """Run a job in up to `n_parts`, without the GIL. A short one is shared only if it closely follows another."""
    n_parts = min(n_parts, MAX_HELPERS + 1)
    if n_parts < 2 or crew.is_hired or not (is_long or perf_counter_ns() - crew.last_call < WATCH):
        with nogil:
            function(job, 0, 1)
    else:
        hire(n_parts - 1)
        with nogil:
            share(function, job, n_parts)
        crew.is_hired = False
    if n_parts > 1:
        crew.last_call = perf_counter_ns()
    return 0


cdef int hire(int n_helpers) except -1:
    """If the system refuses a thread, the others do its parts."""
    if crew.finished == NULL:
        crew.finished = held_lock()
    while crew.n_helpers < n_helpers:
        helpers[crew.n_helpers] = Helper(held_lock(), False)
        PyThread_start_new_thread(serve, &helpers[crew.n_helpers])
        crew.n_helpers += 1
    crew.is_hired = True
    return 0


cdef void share(PartFunction function, void *job, int n_parts) noexcept nogil:
    cdef int i
    crew.function, crew.job, crew.n_parts, crew.n_unfinished = function, job, n_parts, n_parts
    exchange(&crew.n_unclaimed, n_parts)
    for i in range(n_parts - 1):
        if exchange(&helpers[i].is_asleep, False):
            PyThread_release_lock(helpers[i].alarm)
    while work_on_part():
        pass
    cdef int64_t end = perf_counter_ns() + WATCH
    while read_shared(&crew.n_unfinished) and perf_counter_ns() < end:
        relax()
    PyThread_acquire_lock(crew.finished, WAIT_LOCK)


def _forget_crew():
    """A forked child has none of its parent's threads."""
    memset(&crew, 0, sizeof(Crew))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_crew)
