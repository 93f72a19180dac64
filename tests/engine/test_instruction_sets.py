import os
import subprocess
import sys
from pathlib import Path

from spore import _forest


def run(level, *arguments):
    environment = os.environ | {"SPORE_SIMD": level}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def test_every_instruction_set_walks_like_python_and_gives_the_same_bits():
    digests = set()
    for level in _forest.SIMD_LEVELS:
        result = run(level, Path(__file__).with_name("walks.py"))
        assert result.returncode == 0, result.stderr
        used, digest = result.stdout.split()
        assert used == level
        digests.add(digest)
    assert len(digests) == 1


def test_an_unknown_instruction_set_is_refused_by_name():
    assert "SPORE_SIMD is 'sse9'" in run("sse9", "-c", "from spore import ForestRegressor").stderr
