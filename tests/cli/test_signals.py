"""A long job ends quietly, and takes its workers and its unfinished files with it."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from spore.hand.video import write_video

PROGRAM = """
from spore.cli import main
from spore.parallel import streams

streams._count_workers = lambda *_: 2
raise SystemExit(main())
"""


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        (lambda process: os.killpg(process.pid, signal.SIGINT), 130),
        (lambda process: process.stdout.close(), 141),
        (lambda process: process.terminate(), -signal.SIGTERM),
    ],
    ids=["Ctrl-C", "head", "kill"],
)
def test_a_stopped_job_leaves_no_worker_and_no_traceback(train_csv, stop, code):
    command = [sys.executable, "-P", "-c", PROGRAM, "estimate", "--jobs", "2", *[train_csv.parent] * 50]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        for _ in range(100):  # well past the rows that come before the workers'
            assert process.stdout.readline()
        stop(process)
        _, messages = process.communicate(timeout=30)  # which waits for every process that holds stderr
    assert process.returncode == code
    assert b"Traceback" not in messages


@pytest.mark.parametrize(
    ("arguments", "number", "code"),
    [
        ("render -o out -n 5000 --jobs 2", signal.SIGINT, 130),
        ("render -o out -n 5000 --jobs 2", signal.SIGTERM, -signal.SIGTERM),
        ("estimate long.avi --overlay out/drawn.avi", signal.SIGTERM, -signal.SIGTERM),
    ],
)
def test_a_stopped_job_leaves_no_file(arguments, number, code, tmp_path):
    with write_video(tmp_path / "long.avi") as write:
        for _ in range(2000):
            write(np.zeros((16, 16, 3), np.uint8))
    with subprocess.Popen(
        [sys.executable, "-P", "-c", PROGRAM, *arguments.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(
            tmp_path.glob("out/**/*" + (".avi" if "overlay" in arguments else "0.png"))
        ):
            time.sleep(0.01)
        process.send_signal(number)
        _, messages = process.communicate(timeout=30)
    assert (process.returncode, messages, list((tmp_path / "out").iterdir())) == (code, b"", [])
