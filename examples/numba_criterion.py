"""A split criterion compiled by numba: the fall in variance, at close to the built-in one's speed."""

from typing import Any

import numba
import numpy as np

import spore
from spore.criteria import NUMBA_SIGNATURE, Criterion, check_criterion


@numba.cfunc(NUMBA_SIGNATURE, error_model="numpy")  # without checks for division by zero, the loop is vectorized
def variance_gain(count: int, n_statistics: int, stride: int, left: Any, right: Any, gains: Any, ok: Any) -> None:
    for i in range(count):
        left_weight, right_weight = left[i], right[i]
        difference = left[stride + i] * right_weight - right[stride + i] * left_weight
        gains[i] = difference**2 / (left_weight * right_weight * (left_weight + right_weight) ** 2)
    ok[0] = 1


class NumbaVariance(Criterion):
    native_gain = variance_gain


if __name__ == "__main__":
    X = np.random.default_rng(0).normal(size=(5000, 5))
    y = np.sin(X[:, 0]) + X[:, 1]
    check_criterion(NumbaVariance())
    forest = spore.ForestRegressor(20, criterion=NumbaVariance(), random_state=0).fit(X[:4000], y[:4000])
    print(f"R squared: {forest.score(X[4000:], y[4000:]):.2f}")
