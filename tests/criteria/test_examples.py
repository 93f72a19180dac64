import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spore

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*arguments, folder):
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True)


def test_the_numpy_criteria_find_the_features_that_matter(tmp_path):
    assert re.findall(r"feature (\d)", run(EXAMPLES / "numpy_criterion.py", folder=tmp_path)) == ["0", "3"]


def test_the_numba_criterion_learns(tmp_path):
    assert float(run(EXAMPLES / "numba_criterion.py", folder=tmp_path).split()[-1]) > 0.95


def test_the_cython_criterion_builds_against_the_installed_package_and_finds_a_rare_class(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "cython_criterion" / "hellinger.pyx", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(spore.__file__).parents[1]))  # Cython cannot see an editable install
    run("-m", "Cython.Build.Cythonize", "-i", "hellinger.pyx", folder=tmp_path)
    program = """
import numpy as np, spore
from hellinger import Hellinger
spore.criteria.check_criterion(Hellinger())
X = np.random.default_rng(0).normal(size=(4000, 3))
forest = spore.ForestClassifier(10, criterion=Hellinger(), random_state=0).fit(X, X[:, 1] > 2)
print(forest.predict([[0, 1.8, 0], [0, 2.3, 0]]).tolist())
"""
    assert run("-c", program, folder=tmp_path).strip() == "[False, True]"


def test_modes_solve_the_two_valued_inverse_where_the_mean_fails(tmp_path):
    printed = run(EXAMPLES / "two_valued_inverse.py", folder=tmp_path)
    mean, forests, neighbours = map(float, re.findall(r"([\d.]+) degrees", printed))
    assert mean > 40 and forests < 8 and neighbours < 8


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("causal", [(0, 0.16), (0.88, 0.99)]),  # the effects' own spread is 0.58
        ("survival", [(0, 0.03)]),  # one curve for all rows is off by 0.13
        ("quantile", [(0, 0.2)]),  # one quantile by 0.64
        ("distributional", [(0, 0.12)]),  # one correlation by 0.48
    ],
)
def test_a_new_kind_of_forest_finds_the_truth(name, limits, capsys):
    runpy.run_path(EXAMPLES / f"{name}_forest.py", run_name="__main__")
    figures = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert all(low < figure < high for figure, (low, high) in zip(figures, limits, strict=True))
