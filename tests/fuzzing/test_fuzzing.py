"""A short run of the fuzzer. `.ci/sanitize` makes a longer one, under the sanitizers."""

import importlib
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import spore
from spore.stored import Stored


def run(program, *arguments):
    return subprocess.check_output([sys.executable, Path(__file__).with_name(program), *arguments], text=True)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    for library in ("xgboost", "lightgbm", "catboost"):
        pytest.importorskip(library)
    run("originals.py", folder := tmp_path_factory.mktemp("originals"))
    return folder


def test_the_originals_hold_every_stored_kind(originals):
    for module in spore._HOMES:
        importlib.import_module(module)
    text = "".join(zipfile.Path(path, "model.json").read_text() for path in (originals / "format-2").iterdir())
    kinds = {name for name, kind in Stored.kinds.items() if kind.__module__.startswith("spore.")}
    assert set(re.findall(r'"kind": "(\w+)", "state"', text)) == kinds


def test_each_parser_refuses_some_damaged_files_and_the_rest_work(originals):
    counts = re.findall(r"(\d+) refused, (\d+) loaded, 0 failed", run("fuzz.py", originals, "150"))
    assert len(counts) == 6 and all(int(count) >= 8 for pair in counts for count in pair)
