import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from spore import _forest

# What `python tests/engine/walks.py` prints on x86-64, so that a processor with one instruction set has something to
# match. A change that is meant to grow other trees from the same seeds must renew it.
FORESTS = "caaace378de7c1dc"


def run(level, *arguments):
    environment = os.environ | {"SPORE_SIMD": level}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


@functools.cache
def digests(level):
    """Hashes of what some forests predict, from a run that also checks every kernel against a plain walk."""
    result = run(level, Path(__file__).with_name("walks.py"))
    assert result.returncode == 0, result.stderr
    used, found = result.stdout.split()
    assert used == level
    return dict(part.split(":") for part in found.split(","))


@pytest.mark.parametrize("level", _forest.SIMD_LEVELS)
def test_every_instruction_set_grows_the_forests_that_all_other_platforms_grow(level):
    assert digests(level)["forests"] == FORESTS


@pytest.mark.parametrize("level", _forest.SIMD_LEVELS[1:])
def test_densities_and_shap_values_have_the_same_bits_on_each_instruction_set(level):
    assert digests(level) == digests(_forest.SIMD_LEVELS[0])


def test_an_unknown_instruction_set_is_refused_by_name():
    assert "SPORE_SIMD is 'sse9'" in run("sse9", "-c", "from spore import ForestRegressor").stderr
