"""Measuring how fast a model predicts on this machine."""

from __future__ import annotations

import copy
import functools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spore.columns import Table
from spore.estimator import fitted_parts
from spore.forests.base import Forest
from spore.forests.regressor import ForestRegressor
from spore.parallel import count_threads
from spore.trees.binning import SCORE_UNIT
from spore.trees.structure import Trees

_MAX_VALUES = 20_000_000  # in one timed batch


@dataclass(frozen=True)
class Timing:
    """The median time of one call of `predict`."""

    rows: int
    threads: int
    seconds: float
    kernel: str


def example_forest() -> ForestRegressor:
    """100 trees of depth 10 on 32 features, for a user who has no model yet."""
    X = np.random.default_rng(0).normal(size=(20_000, 32)).astype(np.float32)
    forest = ForestRegressor(max_depth=10, min_samples_leaf=5, max_features=10, random_state=0)
    return forest.fit(X, np.sin(X[:, :16]).sum(1))


def typical_rows(trees: Trees, n_rows: int) -> np.ndarray:
    """Rows that spread over the leaves as data would, drawn from around each feature's thresholds."""
    rng, n_features = np.random.default_rng(0), len(trees.offsets)
    if trees.oblique is not None:
        spread = SCORE_UNIT / np.where(trees.oblique.scales > 0, trees.oblique.scales, np.inf)
        X = rng.normal(trees.oblique.centres, spread, (n_rows, n_features))
    else:
        usable = np.abs(trees.threshold) < 1e38
        features = trees.feature[usable]
        counts = np.bincount(features, minlength=n_features)
        thresholds = np.append(trees.threshold[usable][np.argsort(features)], 0)
        picks = np.cumsum(counts) - counts + rng.random((2, n_rows, n_features), np.float32) * counts
        near, other = thresholds[np.minimum(picks.astype(np.int32), len(thresholds) - 1)]
        X = near + 0.3 * (near - other)
    return X / trees.factors + trees.offsets if trees.is_shifted else X.astype(np.float32)


def median_seconds(function: Callable[[], object], budget: float = 0.2) -> float:
    """The median time of a call, after one to warm up."""
    function()
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_prediction(model: Any) -> Iterator[Timing]:
    """Time `predict` on one row and on batches, on one thread and then on all."""
    inner = [part for _, part in fitted_parts(model) if hasattr(part, "n_features_in_") and hasattr(part, "predict")]
    walked = next((part for part in inner if isinstance(part, Forest)), None)
    if walked is None:
        raise ValueError(f"a {type(model).__name__} holds no forest to time")
    trees = walked.trees_
    forest = copy.copy(next(forest for forest in inner if forest.n_features_in_ == len(trees.offsets)))
    X = typical_rows(trees, min(20_000, 1 + _MAX_VALUES // len(trees.offsets)))
    for n_rows, n_threads in dict.fromkeys([(1, 1), (16, 1), (256, 1), (len(X), 1), (len(X), count_threads(-1))]):
        forest.n_jobs = n_threads
        seconds = median_seconds(
            functools.partial(
                forest.predict, X[:n_rows] if trees.columns.is_time is None else Table(X[:n_rows], trees.columns)
            )
        )
        yield Timing(len(X[:n_rows]), n_threads, seconds, walked.model_.predictor.describe_kernel(n_rows))
