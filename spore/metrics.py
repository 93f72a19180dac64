"""Measures of error for angles and classes, and a paired test of the difference between two methods.

`truth` and `prediction` are (n,) or (n, d) arrays of the same shape, in the same units.

Examples
--------
>>> truth, prediction = [[20, 0], [-30, 10]], [[22, 4], [30, -10]]
>>> mae(truth, prediction).tolist(), cmae(truth, prediction)
([31.0, 12.0], 21.5)
>>> mirror_flips(truth, prediction)
0.5
"""

import numpy as np
from numpy.typing import ArrayLike


def absolute_errors(truth: ArrayLike, prediction: ArrayLike) -> np.ndarray:
    """Return the absolute error of each row and target, (n, d)."""
    truth, prediction = _tables(truth, prediction)
    return np.abs(prediction - truth)


def mae(truth: ArrayLike, prediction: ArrayLike) -> np.ndarray:
    """Return each target's mean absolute error, (d,)."""
    return absolute_errors(truth, prediction).mean(0)


def cmae(truth: ArrayLike, prediction: ArrayLike) -> float:
    """Return the combined mean absolute error: the mean of the targets' mean absolute errors."""
    return float(mae(truth, prediction).mean())


def constant_guess(truth: ArrayLike) -> np.ndarray:
    """Return the best constant guess, each target's median, in the shape of `truth`."""
    return np.broadcast_to(np.median(np.asarray(truth, float), axis=0), np.shape(truth))


def constant_cmae(truth: ArrayLike) -> float:
    """Return the CMAE of the best constant guess. A method that has learned anything beats it."""
    return cmae(truth, constant_guess(truth))


def constant_accuracy(truth: ArrayLike) -> float:
    """Return the accuracy of always guessing the commonest class."""
    counts = np.unique(np.asarray(truth), return_counts=True)[1]
    return float(counts.max() / counts.sum())


def share_under(truth: ArrayLike, prediction: ArrayLike, error: ArrayLike) -> np.ndarray:
    """Return the share of rows whose mean absolute error over the targets is at most `error`, in `error`'s shape."""
    errors = np.sort(absolute_errors(truth, prediction).mean(1))
    return np.searchsorted(errors, np.asarray(error, float), side="right") / len(errors)


def mirror_flips(truth: ArrayLike, prediction: ArrayLike, min_angle: float = 10.0) -> float:
    """Return the share of rows that are predicted at about minus their true angles.

    Such a prediction is nearer to minus the truth than to zero. Rows within `min_angle` of zero never count as
    flipped, since they and their mirror images are nearly the same.
    """
    truth, prediction = _tables(truth, prediction)
    mirrored = np.linalg.norm(prediction + truth, axis=1) < np.linalg.norm(prediction, axis=1)
    return float(np.mean(mirrored & (np.linalg.norm(truth, axis=1) > min_angle)))


def confusion_matrix(truth: ArrayLike, prediction: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, (k,), and counts, (k, k), with a row a true class and a column a predicted one."""
    truth, prediction = np.asarray(truth), np.asarray(prediction)
    if truth.ndim != 1 or truth.shape != prediction.shape:
        raise ValueError(f"truth and prediction must both have shape (n,), not {truth.shape} and {prediction.shape}")
    classes, codes = np.unique(np.concatenate([truth, prediction]), return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (codes[: len(truth)], codes[len(truth) :]), 1)
    return classes, counts


def paired_t_test(errors: ArrayLike, other_errors: ArrayLike) -> np.ndarray:
    """Return two-sided p-values, (d,), for the hypothesis that two methods' errors on the same rows have one mean.

    The errors are (n,) or (n, d). Rows should be independent: average those of one person or one clip first.
    A single row gives NaN.
    """
    from scipy.special import betainc  # slow to import, and the hand modules load this one

    differences = np.subtract(*_tables(errors, other_errors))
    if len(differences) < 2:
        return np.full(differences.shape[1], np.nan)
    freedom = len(differences) - 1
    # With v degrees of freedom, p is the incomplete beta function at v / (v + t^2), which is this ratio.
    ratios = [column.var() / np.mean(column**2) if column.any() else 1.0 for column in differences.T]
    return betainc(freedom / 2, 0.5, ratios)


def _tables(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.asarray(first, float), np.asarray(second, float)
    if first.shape != second.shape or first.ndim not in (1, 2) or first.size == 0:
        raise ValueError(f"the arrays must have one shape, (n,) or (n, d), not {first.shape} and {second.shape}")
    if np.isnan(first).any() or np.isnan(second).any():
        raise ValueError("some values are NaN: drop those rows, or count them as zeros with numpy.nan_to_num")
    return first.reshape(len(first), -1), second.reshape(len(second), -1)
