"""Time and peak memory at a usual size and at ten times that. Each job runs in a process of its own, on all cores."""

import itertools
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from interfaces import booster, documents, frame, table

import spore
from spore.hand.datasets import training_scenes, turning_clip
from spore.hand.rendering import iterate_masks
from spore.methods.comparison import markdown_table


def rows(count: int) -> Callable[[], np.ndarray]:
    X = np.random.default_rng(0).standard_normal((count, 32), np.float32)
    y = np.sin(X[:, :16]).sum(1)
    return lambda: spore.ForestRegressor(max_depth=10, min_samples_leaf=5, max_features=10).fit(X, y).predict(X)


def intervals(count: int) -> Callable[[], np.ndarray]:
    X, y, _ = table(count)
    return lambda: spore.DensityForest().fit(X, y[:, 0]).predict_interval(X)


def text(count: int) -> Callable[[], np.ndarray]:
    X, y = frame(count), table(count)[1][:, 0]
    return lambda: spore.ForestRegressor().fit(X, y).predict(X)


def words(count: int) -> Callable[[], np.ndarray]:
    X, y = documents(count)
    return lambda: spore.ForestClassifier().fit(X, y).predict(X)


def explanations(count: int) -> Callable[[], np.ndarray]:
    X, model = table(count)[0], booster(100)
    return lambda: spore.convert(model).shap_values(X)


def masks(count: int) -> Callable[[], spore.HandEstimator]:
    scenes = training_scenes(count)
    return lambda: spore.HandEstimator().fit(iterate_masks(scenes), scenes.angles, scenes.poses)


def frames(count: int) -> Callable[[], int]:
    clip = [frame for frame, _ in turning_clip(30)]
    source = itertools.islice(itertools.cycle(clip + clip[::-1]), count)
    return lambda: sum(len(frame.hands) for frame in spore.track(source, order="bgr"))


JOBS = [
    ("fit and predict 100 trees on rows of 32 features", rows, 100_000),
    ("fit a default density forest on rows of 45, and predict intervals", intervals, 20_000),
    ("fit and predict a default forest on a frame with text", text, 20_000),
    ("the same on sparse documents of 100,000 columns", words, 5000),
    ("convert a booster, and explain rows", explanations, 50_000),
    ("render masks and train the default recipe on them", masks, 10_000),
    ("track frames of 640 x 480", frames, 1000),
]


def measure(prepare: Callable[[int], Callable[[], object]], count: int) -> tuple[str, str]:
    job = prepare(count)
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,}"


if __name__ == "__main__":
    lines = [["job", "size", "seconds", "peak MB"]]
    for name, prepare, usual in JOBS:
        for count in (usual, 10 * usual):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                lines.append([name, f"{count:,}", *pool.submit(measure, prepare, count).result()])
            print(*lines[-1], file=sys.stderr)
    print(markdown_table(lines))
