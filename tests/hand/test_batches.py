"""Work on many items gives the same results, in order, on one thread, on several and on processes."""

import os
import warnings
from itertools import count, islice
from pathlib import Path

import pytest

from spore.hand.batches import map_in_order


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_endless_stream_is_read_only_a_little_ahead(n_jobs):
    source = count()
    assert list(islice(map_in_order(lambda item: -item, source, n_jobs), 200)) == list(range(0, -200, -1))
    assert next(source) < 300


def test_a_short_job_stays_in_this_process():
    assert set(map_in_order(lambda _: os.getpid(), list(range(300)), 2)) == {os.getpid()}


def test_a_long_job_moves_to_processes_and_keeps_its_order(eager_processes):
    items, pids = zip(*map_in_order(lambda item: (item, os.getpid()), list(range(101)), 2), strict=True)
    assert items == tuple(range(101))
    assert pids[0] == os.getpid() != pids[-1]


def test_workers_follow_a_change_of_folder(eager_processes, tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("file").write_text(name)
        assert set(map_in_order(Path.read_text, [Path("file")] * 20, 2)) == {name}


def test_a_workers_warning_and_error_reach_the_caller(eager_processes):
    with pytest.warns(UserWarning, match="late"):
        list(map_in_order(lambda text: text and warnings.warn(text, stacklevel=1), [""] * 20 + ["late"], 2))
    with pytest.raises(FileNotFoundError, match="absent"):
        list(map_in_order(os.stat, ["."] * 20 + ["absent"], 2))
