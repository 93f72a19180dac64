"""The bootstrap of little bags: Athey, Tibshirani and Wager, "Generalized Random Forests", 2019, section 4."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

BAG_SIZE = 4  # trees that draw from the same half of the rows
_STEP = 1 / 16


def estimate_with_variance(
    estimate: Callable[[np.ndarray], np.ndarray], statistics: np.ndarray, bag_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """A forest's estimates, (rows,) or (rows, d), and their variances, from its trees' `statistics`, (rows, trees, k).

    The means of little bags differ as forests on different samples would, and also by the luck of their few trees,
    which the spread within a bag shows.
    """
    mean = statistics.mean(1, keepdims=True)
    middle = estimate(mean[:, 0].copy())
    # A tree's influence is found by a small step towards it. That needs no derivative, and stays among possible means.
    n_rows, n_bags = len(statistics), statistics.shape[1] // bag_size
    steps = _STEP * statistics[:, : n_bags * bag_size] + (1 - _STEP) * mean
    influence = estimate(steps.reshape(-1, mean.shape[2])).reshape(n_rows, n_bags, bag_size, *middle.shape[1:]) / _STEP
    between, within = influence.mean(2).var(1, ddof=1), influence.var(2, ddof=1).mean(1) / bag_size
    error = np.maximum(between, within) * math.sqrt(2 / n_bags)
    return middle, _mean_above_zero(between - within, error) + between / n_bags


def _mean_above_zero(value: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The expected variance, given a measure of it that may be negative: the mean of a Gaussian cut off at 0."""
    score = np.maximum(value / np.maximum(error, 1e-300), -30)
    mass = np.frompyfunc(math.erfc, 1, 1)(-score / math.sqrt(2)).astype(float) / 2
    return error * (score + np.exp(-(score**2) / 2) / math.sqrt(2 * math.pi) / mass)
