"""Checking users' arrays and parameters, once, where they enter."""

from __future__ import annotations

import numbers
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore.stored import require

_LEAST_WEIGHT = 1e-70  # a gain takes weights to the fourth power, which must not underflow


def sklearn_exception(name: str, otherwise: type) -> Any:
    """scikit-learn's class of that name where a program has loaded it, so that its `except` clauses match."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def column_names(X: Any) -> list[str] | None:
    """A data frame's column names, as text."""
    require(not hasattr(type(X), "collect"), "X is a lazy frame: collect it first")
    names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", None)  # Arrow's, or others'
    return None if names is None else list(map(str, names))


def as_numbers(values: Any, name: str) -> np.ndarray:
    """An array of bools, integers or floats, with no copy if it is one already."""
    if hasattr(values, "toarray"):
        raise TypeError(f"Sparse data is not supported: pass {name}.toarray()")
    array = np.asarray(values)
    if isinstance(values, np.ma.MaskedArray):
        array = np.ma.filled(values.astype(np.float64), np.nan)
    require(array.dtype.kind != "c", f"Complex data not supported in {name}")
    require(array.dtype.kind not in "mM", f"{name} holds dates or durations: convert them to numbers, such as seconds")
    if array.dtype.kind in "biuf":
        return array
    try:
        if hasattr(values, "notna"):  # pandas's own missing value is no float
            array = np.where(values.notna(), array.astype(object), np.nan)
        return array.astype(np.float64)
    except ValueError as error:
        advice = ". Columns of text must come in a data frame" if name == "X" else ""
        raise ValueError(f"{name} must hold numbers: {error}{advice}") from None


def check_length(values: np.ndarray, n_rows: int, name: str) -> np.ndarray:
    require(values.ndim and len(values) == n_rows, f"{name} has the shape {values.shape}, but X has {n_rows} rows")
    return values


def check_targets(y: ArrayLike | None, n_rows: int, name: str = "y") -> np.ndarray:
    """Finite float64 targets, (n,) or (n, d) as given."""
    require(y is not None, "This estimator requires y to be passed, but the target y is None")
    targets = check_length(as_numbers(y, name), n_rows, name).astype(np.float64, order="C", copy=False)
    require(targets.ndim <= 2 and targets.size, f"{name} must be (rows,) or (rows, targets), not {targets.shape}")
    finite = np.isfinite(targets).reshape(n_rows, -1)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        names = column_names(y)
        raise ValueError(
            f"{name} has NaN or infinity in column {column if names is None else names[column]}, row {row}"
        )
    return targets


def check_forest_targets(y: ArrayLike | None, n_rows: int) -> np.ndarray:
    """As `check_targets`, but a single column is (n,), as in scikit-learn.

    Else `prediction - y` would broadcast unseen.
    """
    targets = check_targets(y, n_rows)
    return targets[:, 0] if targets.shape[1:] == (1,) else targets


def check_labels(labels: ArrayLike | None, n_rows: int, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them."""
    require(labels is not None, "This estimator requires y to be passed, but the target y is None")
    array = check_length(np.asarray(labels), n_rows, name)
    require(not _has_missing(labels, array), f"{name} has missing values")
    if array.shape[1:] == (1,):
        message = f"A column-vector {name} was passed when a 1d array was expected"
        warnings.warn(message, sklearn_exception("DataConversionWarning", UserWarning), stacklevel=3)
        array = array[:, 0]
    require(array.dtype.kind != "c", f"Complex data not supported in {name}")
    if array.dtype.kind == "f":
        check_targets(array, n_rows, name)
        require((array == np.round(array)).all(), f"Unknown label type: {name} is continuous. Use a regressor")
    return number_values(array, n_rows, name)


def check_outputs(y: Any, n_rows: int) -> tuple[list[np.ndarray], np.ndarray]:
    """For one column of labels or several: each one's classes, and the indices as (outputs, rows)."""
    require(not hasattr(y, "toarray"), "y cannot be sparse: pass y.toarray()")
    array = np.asanyarray(y)
    if array.ndim != 2 or array.shape[1] < 2:
        classes, codes = check_labels(y, n_rows)
        return [classes], codes[None]
    require(not _has_missing(y, array), "y has missing values")
    found = [check_labels(column, n_rows) for column in array.T]
    return [classes for classes, _ in found], np.array([codes for _, codes in found])


def number_values(values: ArrayLike, n_rows: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values, and each row's index among them."""
    array = check_length(np.asarray(values), n_rows, name)
    require(array.ndim == 1, f"{name} must have one value a row, but its shape is {array.shape}")
    require(not _has_missing(values, array), f"{name} has missing values")
    try:
        distinct, codes = np.unique(array, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes values that cannot be sorted, such as text and numbers") from None
    return distinct, codes.astype(np.int32)


def _has_missing(values: Any, array: np.ndarray) -> bool:
    """Whether any of `values`, which `array` was made from, is masked, None, NaT, NA, or a NaN among other objects."""
    if np.ma.is_masked(values):
        return True
    if array.dtype.kind in "mM":
        return bool(np.isnat(array).any())
    if array.dtype.kind in "OT" or (array.dtype.kind in "US" and not isinstance(values, np.ndarray)):
        return any(map(is_missing, np.array(values, object).flat))  # among text, NumPy has spelled NaN out
    return False


def is_missing(value: Any) -> bool:
    """Whether one object is None, NaN, NaT or pandas's NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA is neither equal nor unequal
        return True


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Weights scaled so that the largest is 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_length(as_numbers(sample_weight, "sample_weight"), n_rows, "sample_weight").astype(np.float64)
    require(weights.ndim == 1, f"sample_weight must have one value a row, but its shape is {weights.shape}")
    require(np.isfinite(weights).all() and weights.min() >= 0, "sample_weight must be finite and not negative")
    require(weights.any(), "sample_weight must have at least one non-zero weight")
    return np.maximum(weights / weights.max(), _LEAST_WEIGHT * (weights > 0))


def check_count(value: Any, name: str, least: int, most: int = 2**31 - 1, *, share_of: int | None = None) -> int:
    """A whole number in a range. With `share_of`, a float up to 1 means that share of it, rounded up."""
    if share_of is not None and isinstance(value, float | np.floating) and 0 < value <= 1:
        return max(least, int(np.ceil(value * share_of - 1e-9)))
    alternative = "" if share_of is None else ", or a share up to 1.0"
    require(
        isinstance(value, numbers.Integral) and least <= int(value) <= most,
        f"{name} must be a whole number from {least} to {most:,}{alternative}, not {value!r}",
    )
    return int(value)


def check_level(level: Any) -> float:
    """The probability that an interval is to hold."""
    require(
        isinstance(level, numbers.Real) and 0 < float(level) < 1, f"level must be above 0 and below 1, not {level!r}"
    )
    return float(level)


def check_choice(value: Any, name: str, choices: Any) -> None:
    require(value in tuple(choices), f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def is_array(value: Any, dtype: type, *shape: int | None) -> bool:
    """Whether `value` is a C-ordered array of this type and shape, where None stands for any length."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype == dtype
        and value.flags.c_contiguous
        and value.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=True))
    )


def all_within(values: np.ndarray, low: float, high: float) -> bool:
    """Whether low <= values < high throughout."""
    return bool(values.size == 0 or (low <= values.min() and values.max() < high))
