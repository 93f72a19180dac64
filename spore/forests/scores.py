"""The scores that scikit-learn's tools expect of `score`."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_length, check_targets, check_weights
from spore.stored import require
from spore.trees.circles import wrap


def r_squared(y: ArrayLike, predicted: np.ndarray, sample_weight: ArrayLike | None, periods: ArrayLike = 0) -> float:
    """The share of the variance that is explained, averaged over the targets. Circular errors go the short way."""
    if sample_weight is not None and not np.any(sample_weight):
        return np.nan
    n_rows = len(predicted)
    weights = check_weights(sample_weight, n_rows)
    targets, predicted = check_targets(y, n_rows).reshape(n_rows, -1), predicted.reshape(n_rows, -1)
    require(targets.shape == predicted.shape, f"y has {targets.shape[1]} targets, but the model {predicted.shape[1]}")
    targets, predicted = targets[weights > 0], predicted[weights > 0]
    weights, periods = weights[weights > 0], np.asarray(periods, float)
    turn = np.where(periods, periods, 1) / (2 * np.pi)
    direction = np.angle(weights @ np.exp(1j * targets / turn)) * turn if periods.any() else 0
    centre = np.where(periods, direction, np.average(targets, 0, weights))
    residual, total = (weights @ wrap(targets - guess, -periods / 2, periods) ** 2 for guess in (predicted, centre))
    return float(np.mean(np.where(total > 0, 1 - residual / np.where(total > 0, total, 1), residual == 0)))


def accuracy(y: ArrayLike, predicted: np.ndarray, sample_weight: ArrayLike | None) -> float:
    """The share of rows whose labels are all right."""
    if sample_weight is not None and not np.any(sample_weight):
        return np.nan
    labels = check_length(np.ravel(y) if predicted.ndim == 1 else np.asarray(y), len(predicted), "y")
    require(labels.shape == predicted.shape, f"y has the shape {labels.shape}, where it must be {predicted.shape}")
    is_right = (labels == predicted).reshape(len(labels), -1).all(1)
    return float(np.average(is_right, weights=check_weights(sample_weight, len(predicted))))
