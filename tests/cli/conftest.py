"""Run the command in this process, on a small rendered data set."""

from collections import namedtuple

import pytest

from spore.cli import main
from spore.hand.datasets import paper_four_poses, write_dataset

Result = namedtuple("Result", "code out err")


@pytest.fixture
def spore(capsys, tmp_path, monkeypatch):
    """Run `spore` with these arguments in an empty folder, and return its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def refusal(spore):
    """Run `spore`, check that it ends as a user's mistake should, and return its one line."""

    def run(*arguments):
        code, out, err = spore(*arguments)
        assert (code, out, len(err.splitlines())) == (2, "", 1), err
        return err

    return run


@pytest.fixture(scope="session")
def train_csv(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("train"), paper_four_poses()[::21])


@pytest.fixture(scope="session")
def test_csv(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("test"), paper_four_poses()[1::210])


@pytest.fixture(scope="session")
def paper_model(train_csv):
    path = train_csv.with_name("paper.spore")
    assert main(["train", str(train_csv), "-o", str(path), "--recipe", "paper", "--jobs", "1"]) == 0
    return path
