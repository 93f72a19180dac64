"""The engine's own threads, which share short calls."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spore


@pytest.fixture(scope="module")
def fitted():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    forest = spore.ForestRegressor(max_depth=8, random_state=0, n_jobs=1).fit(X, X[:, 0] * X[:, 1])
    expected = forest.predict(X)
    return forest.set_params(n_jobs=4), X, expected


def test_callers_on_several_threads_each_get_their_own_answers(fitted):
    forest, X, expected = fitted

    def predict_often(seed):
        spans = np.sort(np.random.default_rng(seed).integers(len(X), size=(100, 2)))
        return all(np.array_equal(forest.predict(X[start:end]), expected[start:end]) for start, end in spans)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(predict_often, range(3)))


@pytest.mark.parametrize("row", [0, 999])
def test_any_part_may_meet_nan_or_infinity(fitted, row):
    forest, X, _ = fitted
    X = X.copy()
    X[row, 0] = np.nan
    assert forest.predict(X)[row] == forest.predict(X[[row]])[0]
    X[row, 0] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        forest.predict(X)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_starts_its_own_threads():
    program = """
import os, numpy as np, spore
X = np.random.default_rng(0).normal(size=(1000, 3))
forest = spore.ForestRegressor(max_depth=4, n_jobs=3).fit(X, X[:, 0])
expected = forest.predict(X)
if os.fork() == 0:
    os._exit(not all(np.array_equal(forest.predict(X), expected) for _ in range(20)))
raise SystemExit(os.wait()[1])
"""
    subprocess.run([sys.executable, "-P", "-W", "ignore", "-c", program], check=True, timeout=60)
