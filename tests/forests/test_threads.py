import _thread
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import spore
from spore.parallel import run_each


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
def test_an_interrupt_ends_a_fit_and_keeps_the_last_one(table, n_jobs, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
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


@pytest.mark.parametrize(
    "model", [spore.ForestClassifier(4), spore.DensityForest(4), spore.StagedForest(spore.DensityForest(4), 1)]
)
def test_a_fit_in_the_middle_of_a_prediction_does_not_show_in_it(model, table):
    X = table[0]
    expected = model.set_params(random_state=0).fit(X, np.round(9 * X[:, 0])).predict(X)

    class Refitting:
        def __array__(self, dtype=None, copy=None):
            model.fit(X[:20], np.arange(20) % 2 + 50)
            return X

    np.testing.assert_array_equal(model.predict(Refitting()), expected)
    assert model.predict(X).min() >= 50


def test_a_thread_can_fit_and_predict_after_the_main_one_has_returned():
    program = """if True:
        import threading, numpy as np, spore
        X = np.random.default_rng(0).normal(size=(20_000, 8))
        forest = spore.ForestRegressor(8, max_depth=3, n_jobs=2, random_state=0).fit(X, X[:, 0])
        expected = forest.predict(X)
        def late():
            threading.main_thread().join()
            print((forest.fit(X, X[:, 0]).predict(X) == expected).all())
        threading.Thread(target=late).start()
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).strip() == "True"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_multiprocessing_backend_grows_the_same_forest(table):
    X, y, _ = table
    forest = spore.ForestRegressor(4, n_jobs=2, random_state=0)
    expected = forest.fit(X, y).predict(X)
    with joblib.parallel_config("multiprocessing"):
        np.testing.assert_array_equal(forest.fit(X, y).predict(X), expected)


def test_a_criterion_that_cannot_be_sent_to_a_cluster_is_refused(table):
    from distributed import Client

    class Locked(spore.criteria.Criterion):
        lock = threading.Lock()

    with (
        Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None),
        joblib.parallel_config("dask"),
        pytest.raises(ValueError, match="cannot be sent"),
    ):
        spore.ForestRegressor(4, criterion=Locked()).fit(*table[:2])


def test_all_cores_are_those_that_joblib_allows():
    program = "import spore.parallel; print(spore.parallel.count_threads(-1))"
    limited = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}  # which joblib weighs together with a container's quota
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=limited).strip() == "1"


@pytest.mark.parametrize("error", [KeyboardInterrupt, KeyError])
def test_no_thread_still_works_when_an_interrupt_reaches_the_caller(error):
    both_work, done = threading.Barrier(2), []

    def task(number):
        both_work.wait(60)
        if threading.current_thread() is threading.main_thread():
            raise error
        time.sleep(0.05)
        done.append(number)

    with pytest.raises(error):
        run_each(task, range(100), 2)
    assert len(done) == 1
