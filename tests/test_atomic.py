"""Files appear whole or not at all, and a stopped program leaves nothing behind."""

import signal
import subprocess
import sys

import pytest

from spore.atomic import adding, replacing

NAMES = ["labels.csv", "images/1.png", "images/2.png"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def fill(draft, names, text):
    for name in names:
        (draft / name).write_text(text)


@pytest.mark.parametrize("winners", [NAMES, NAMES[-1:]], ids=len)
def test_of_two_writers_into_one_folder_the_later_is_refused_whole(winners, tmp_path):
    with pytest.raises(FileExistsError, match="already exists"), adding(tmp_path, NAMES) as slow:
        fill(slow, NAMES, "slow")
        with adding(tmp_path, winners) as quick:
            fill(quick, winners, "quick")
    assert contents(tmp_path) == dict.fromkeys(winners, "quick")


def test_an_interrupted_set_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), adding(tmp_path, NAMES) as draft:
        fill(draft, NAMES[1:], "half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_program_killed_in_a_save_dies_of_it_and_leaves_the_old_file(number, tmp_path):
    program = f"""
import signal, sys, threading
from spore.atomic import replacing
signal.signal({number}, signal.SIG_DFL)

def save_slowly():
    with replacing(sys.argv[1] + "2") as temporary:
        temporary.write_text("new")
        begun.set()
        threading.Event().wait(30)

begun = threading.Event()
threading.Thread(target=save_slowly, daemon=True).start()
begun.wait()
with replacing(sys.argv[1]) as temporary:
    temporary.write_text("new")
    signal.raise_signal({number})
"""
    (tmp_path / "model").write_text("old")
    assert subprocess.run([sys.executable, "-P", "-c", program, tmp_path / "model"]).returncode == -number
    assert contents(tmp_path) == {"model": "old"}


def test_a_programs_own_handler_is_left_alone(tmp_path):
    received = []
    before = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        with replacing(tmp_path / "model") as temporary:
            signal.raise_signal(signal.SIGTERM)
            temporary.write_text("new")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (received, contents(tmp_path)) == ([signal.SIGTERM], {"model": "new"})
