"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the repository does not hold."""
    if "SPORE_DATA" not in os.environ:
        pytest.skip("SPORE_DATA does not name a folder of real data")
    return Path(os.environ["SPORE_DATA"])


@pytest.fixture
def eager_processes(monkeypatch):
    """Any list of more than five images then goes to worker processes where they are allowed."""
    monkeypatch.setattr("spore.parallel.streams._BATCH", 1)
    monkeypatch.setattr("spore.parallel.streams._count_workers", lambda n_cores, *_: n_cores)
