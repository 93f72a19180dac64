"""Reading the columns of a pandas, polars or Arrow table, through narwhals: numbers, times and categories."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from typing import Any

import numpy as np

from spore.checks import as_numbers
from spore.stored import require


def open_frame(X: Any) -> Any:
    """X as a narwhals frame, or None if it is of no library that narwhals knows."""
    import narwhals.stable.v1 as narwhals

    frame = narwhals.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame) else None


def holds_only_numbers(frame: Any) -> bool:
    import narwhals.stable.v1 as narwhals

    return all(dtype.is_numeric() or dtype == narwhals.Boolean for dtype in frame.schema.values())


def are_numbered(names: list[str]) -> bool:
    """Whether the names are only the numbers that pandas gives to a frame without any."""
    return all(name == str(number) for number, name in enumerate(names))


def match_columns(X: Any, names: list[str], known: list[str]) -> Any:
    """The frame X, whose columns have these `names`, with just the `known` ones and in their order."""
    if names == known:
        return X
    places = {name: place for place, name in enumerate(names)}
    missing = [name for name in known if name not in places]
    if missing and (are_numbered(names) or are_numbered(known)):
        return X  # such a frame is as good as an array
    mismatch = "The feature names should match those that were passed during fit. "
    require(not missing, mismatch + f"These are missing: {missing}")
    repeated = [name for name, count in (Counter(names) | Counter(known)).items() if count > 1]
    require(not repeated, mismatch + f"These stand more than once: {repeated}")
    frame = open_frame(X)
    require(frame is not None, mismatch + f"A {type(X).__name__} must have them in the same order")
    return frame[:, [places[name] for name in known]].to_native()


def find_categories(column: Any) -> tuple[list[str] | None, bool]:
    """A column's labels, or None if it holds numbers or times; and whether it declares their order.

    Otherwise they are sorted, as numbers if they all are. Text that only spells numbers is read as those numbers,
    unless that would lose something, such as a postcode's leading zero.
    """
    import narwhals.stable.v1 as narwhals

    is_declared = column.dtype in (narwhals.Categorical, narwhals.Enum)
    if not is_declared and column.dtype not in (narwhals.String, narwhals.Object):
        return None, False
    values = column.drop_nulls().to_list()
    if not is_declared and not any(isinstance(value, str) for value in values):
        return None, False
    labels = set(map(_label, _distinct(values)))
    if is_declared and narwhals.is_ordered_categorical(column):
        return [label for label in map(_label, column.cat.get_categories().to_list()) if label in labels], True
    try:
        numbers = {float(label): label for label in labels}
    except ValueError:
        return sorted(labels), False
    if is_declared or len(numbers) < len(labels) or any(re.match(r"0\d", label) for label in labels):
        return sorted(sorted(labels), key=float), False
    return None, False


def read_codes(column: Any, codes: dict[str, int]) -> np.ndarray:
    """Each value's code, or NaN if it is missing or unknown. The column is a narwhals series, or a list."""
    values = column if isinstance(column, list) else column.to_list()
    found = {value: np.nan if _is_missing(value) else codes.get(_label(value), np.nan) for value in _distinct(values)}
    return np.fromiter(map(found.__getitem__, values), np.float64, len(values))


def read_numbers(column: Any) -> tuple[np.ndarray, bool | None]:
    """A column as numbers, and whether it holds times. That is None if it has no values to tell by."""
    import narwhals.stable.v1 as narwhals

    name = f"column {column.name!r} of X"
    if column.dtype.is_numeric() and (values := column.to_numpy()).dtype.kind in "iuf":
        return values, None if np.isnan(values).all() else False
    if column.null_count() == len(column):
        return np.full(len(column), np.nan), column.dtype.is_temporal() or None
    if column.dtype.is_temporal() and (values := column.to_numpy()).dtype.kind in "mM":
        return seconds(values), True
    if column.dtype.is_temporal() or column.dtype == narwhals.Object:
        times = column.drop_nulls().to_list()
        if all(isinstance(time, datetime.date | datetime.time | datetime.timedelta) for time in times):
            values = np.full(len(column), np.nan)
            values[~column.is_null().to_numpy()] = list(map(_object_seconds, times))
            return values, True
    try:
        return as_numbers(column.to_native(), name).astype(np.float64), False
    except TypeError as error:
        raise ValueError(f"{name} must hold numbers, text, dates or durations: {error}") from None


def seconds(times: np.ndarray) -> np.ndarray:
    """Whole seconds and their fractions apart, so that an instant gives the same bits in any unit. NaT gives NaN."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def _object_seconds(time: datetime.date | datetime.time | datetime.timedelta) -> float:
    """A time of day counts from midnight."""
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    if isinstance(time, datetime.time):
        time = datetime.datetime.combine(datetime.date(1970, 1, 1), time)
    if not isinstance(time, datetime.datetime):
        time = datetime.datetime.combine(time, datetime.time())
    return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()


def _distinct(values: list[Any]) -> set[Any]:
    try:
        return set(values)
    except TypeError as error:
        raise ValueError(f"a column of categories must hold text or numbers: {error}") from None


def _label(value: Any) -> str:
    """7.0 is 7, since one missing value turns a column of whole numbers into floats."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas's NA is neither equal nor unequal
        return True
