import _thread
import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spore


@pytest.mark.parametrize("kind", [spore.ForestRegressor, spore.DensityForest])
@pytest.mark.parametrize("split", ["axis", "oblique"])
def test_the_number_of_threads_changes_no_bit(table, kind, split):
    X, y, _ = table
    many = np.tile(X, (10, 1))
    results = [kind(20, split=split, n_jobs=n_jobs, random_state=3).fit(X, y).predict(many) for n_jobs in (1, 2, 16)]
    assert results[0].tobytes() == results[1].tobytes() == results[2].tobytes()


def test_many_threads_can_predict_at_once_from_the_first_call(table):
    X, y, _ = table
    expected = spore.ForestRegressor(random_state=0).fit(X, y).predict(X)
    forest = spore.ForestRegressor(random_state=0).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(forest.predict, [X] * 24):
            np.testing.assert_array_equal(result, expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_predict_after_its_parent(table):
    X, y, _ = table
    forest = spore.ForestRegressor(n_jobs=2).fit(X, y)
    expected = forest.predict(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(forest.predict, [X]).get(60), expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_ends_a_fit_and_keeps_the_last_one(table, n_jobs):
    X, y, _ = table
    calls = []

    class Interrupting(spore.criteria.Criterion):
        def impurity(self, mean):
            calls.append(len(mean))
            if len(calls) == 5:
                _thread.interrupt_main()
            return -(mean**2).sum(1)

    forest = spore.ForestRegressor(3, n_jobs=n_jobs).fit(X, y)
    before = forest.predict(X)
    with pytest.raises(KeyboardInterrupt):
        forest.set_params(n_estimators=100_000, criterion=Interrupting()).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), before)


def test_prediction_takes_little_memory_beyond_its_result(table):
    forest = spore.DensityForest(10, point="mode", n_jobs=1).fit(*table[:2])
    many = np.zeros((200_000, 5), np.int8)
    tracemalloc.start()
    forest.predict(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # all densities at once would take 600 MB


def test_the_other_threads_give_up_their_trees_when_one_fails():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 20)), rng.normal(size=(20_000, 20))
    both_grow, failed, calls = threading.Barrier(2), threading.Event(), {}

    class FailingOnce(spore.criteria.Criterion):
        def gain(self, left, right):
            thread = threading.current_thread()
            calls[thread] = calls.get(thread, 0) + 1
            if calls[thread] == 1 and both_grow.wait(60):
                raise KeyError("mine")
            failed.wait(60)
            return 1 / left.weight  # peels off a few rows a node

    with pytest.raises(KeyError):
        spore.ForestRegressor(2, criterion=FailingOnce(), n_jobs=2).fit(X, y)
    failed.set()
    for thread in calls:
        thread.join(60)
    assert sum(calls.values()) < 400  # the whole tree has thousands of nodes


def test_a_wide_table_takes_no_memory_for_each_feature_of_each_tree():
    X = np.random.default_rng(0).normal(size=(10, 4000))
    tracemalloc.start()
    forest = spore.ForestRegressor(1000, max_features=2, n_jobs=1).fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 1000 and forest.feature_importances_.sum() == pytest.approx(1)
