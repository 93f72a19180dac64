"""Work on many items gives the same results, in order, on one thread, on several and on processes."""

import os
import warnings
from itertools import count, islice

import pytest

from spore.parallel.streams import map_in_order, processes_allowed


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_endless_stream_is_read_only_a_little_ahead(n_jobs):
    source = count()
    assert list(islice(map_in_order(lambda item: -item, source, n_jobs), 200)) == list(range(0, -200, -1))
    assert next(source) < 300


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_results_before_an_error_are_kept(n_jobs):
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(map_in_order(lambda item: 1 / (item - 20), range(40), n_jobs))
    assert len(results) == 20


def test_a_short_job_stays_in_this_process():
    with processes_allowed():
        assert set(map_in_order(lambda _: os.getpid(), list(range(300)), 2)) == {os.getpid()}


def test_a_library_call_never_starts_a_process(eager_processes):
    assert set(map_in_order(lambda _: os.getpid(), list(range(300)), 2)) == {os.getpid()}


def test_workers_keep_the_order_and_pass_on_warnings_and_errors(eager_processes):
    def work(item):
        if item == 50:
            warnings.warn("late", stacklevel=1)
        return item, os.getpid(), 1 / (item - 90)

    results = []
    with processes_allowed(), pytest.warns(UserWarning, match="late"), pytest.raises(ZeroDivisionError):
        results.extend(map_in_order(work, list(range(100)), 2))
    assert [item for item, _, _ in results] == list(range(90))
    assert results[0][1] == os.getpid() != results[-1][1]


def test_a_killed_worker_is_a_plain_error(eager_processes):
    with processes_allowed(), pytest.raises(ChildProcessError, match="--jobs"):
        list(map_in_order(lambda item: item == 50 and os._exit(1), list(range(100)), 2))
