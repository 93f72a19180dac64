"""Checking users' arrays and parameters, once, where they enter."""

from __future__ import annotations

import numbers
import warnings
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.forest.estimator import sklearn_exception
from spore.stored import require

MAX_FEATURES = 2**22
_LEAST_WEIGHT = 1e-70  # a gain takes weights to the fourth power, which must not underflow


def column_names(X: Any) -> np.ndarray | None:
    """A data frame's column names, if they are all text."""
    names = list(getattr(X, "columns", [None]))
    return np.array(names, object) if all(isinstance(name, str) for name in names) else None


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
        raise ValueError(f"{name} must hold numbers: {error}") from None


def check_features(X: ArrayLike) -> np.ndarray:
    """A numeric (n, features) array. Its values are checked as the engine reads them."""
    array = as_numbers(X, "X")
    require(
        array.ndim == 2,
        f"X must be 2D, (rows, features), but its shape is {array.shape}. Reshape your data: "
        "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one feature",
    )
    require(array.shape[1], f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def check_training_features(X: ArrayLike) -> tuple[np.ndarray, dict[str, Any]]:
    """The features, and the fitted attributes that describe them."""
    array, names = check_features(X), column_names(X)
    require(len(array), f"X has 0 sample(s) (shape={array.shape}) while a minimum of 1 is required.")
    require(len(array) < 2**31, "X has more rows than the limit of 2**31 - 1")
    require(array.shape[1] <= MAX_FEATURES, f"X has more features than the limit of {MAX_FEATURES:,}")
    return array, {"n_features_in_": array.shape[1]} | ({} if names is None else {"feature_names_in_": names})


def check_new_features(estimator: Any, X: ArrayLike) -> np.ndarray:
    """Features that are like those that `estimator` was fitted on."""
    n_features = getattr(estimator, "n_features_in_", None) or estimator._refuse_unfitted()
    if type(X) is np.ndarray and X.ndim == 2 and X.shape[1] == n_features and X.dtype.kind == "f":
        return X
    names, known = column_names(X), getattr(estimator, "feature_names_in_", None)
    if names is not None and known is not None and list(names) != list(known):
        changed = sorted(set(names) ^ set(known))
        moved = [name for name, expected in zip(names, known, strict=False) if name != expected]
        raise ValueError(
            "The feature names should match those that were passed during fit. "
            + (f"These are new or missing: {changed}" if changed else f"These are out of order: {moved}")
        )
    array = check_features(X)
    require(
        array.shape[1] == n_features,
        f"X has {array.shape[1]} features, but {type(estimator).__name__} is expecting {n_features} features as input",
    )
    return array


def refuse_infinite(X: np.ndarray, offsets: np.ndarray, names: Any) -> NoReturn:
    """Name the first column of X that the engine cannot represent."""
    column = next(j for j in range(X.shape[1]) if np.isinf(_forest.encode_columns(X[:, [j]], offsets[[j]])).any())
    name = column if names is None else repr(names[column])
    raise ValueError(f"X has infinity, or a value too large for float32, in column {name}. Use NaN for a missing value")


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


def check_labels(labels: ArrayLike | None, n_rows: int, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them."""
    require(labels is not None, "This estimator requires y to be passed, but the target y is None")
    array = check_length(np.asarray(labels), n_rows, name)
    if array.dtype.kind == "U" and isinstance(labels, list):  # where NumPy has spelled NaN out
        require(all(label == label for label in labels), f"{name} has missing values")
    if array.shape[1:] == (1,):
        message = f"A column-vector {name} was passed when a 1d array was expected"
        warnings.warn(message, sklearn_exception("DataConversionWarning", UserWarning), stacklevel=3)
        array = array[:, 0]
    require(array.dtype.kind != "c", f"Complex data not supported in {name}")
    if array.dtype.kind == "f":
        check_targets(array, n_rows, name)
        require((array == np.round(array)).all(), f"Unknown label type: {name} is continuous. Use a regressor")
    return number_values(array, n_rows, name)


def number_values(values: ArrayLike, n_rows: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values, and each row's index among them."""
    array = check_length(np.asarray(values), n_rows, name)
    require(array.ndim == 1, f"{name} must have one value a row, but its shape is {array.shape}")
    try:
        distinct, codes = np.unique(array, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} has missing values, or mixes text with numbers") from None
    return distinct, codes.astype(np.int32)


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
