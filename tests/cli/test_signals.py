"""A long job ends quietly, and takes its workers with it."""

import os
import signal
import subprocess
import sys

import pytest

PROGRAM = """
from spore.cli import main
from spore.hand import batches

batches._count_workers = lambda *_: 2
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
