"""Reading the columns of a pandas, polars or Arrow table, through narwhals: numbers, times and categories."""

from __future__ import annotations

import datetime
import numbers
import re
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from spore.checks import as_numbers, is_missing
from spore.stored import require

MAX_LABELS = 65_000  # in a column, so that a code fits a bin of 16 bits
_FEW_SINGLE_LABELS = 16  # a column may have this many that stand in only one row. With more, they are like ids.

Time = datetime.date | datetime.time | datetime.timedelta
Number = numbers.Number | np.bool_


def open_frame(X: Any) -> Any:
    """X as a narwhals frame, or None if it is of no library that narwhals knows."""
    import narwhals.stable.v1 as narwhals

    is_batch = isinstance(X, getattr(sys.modules.get("pyarrow"), "RecordBatch", ()))
    frame = narwhals.from_native(sys.modules["pyarrow"].table(X) if is_batch else X, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame) else None


def find_numeric(frame: Any) -> np.ndarray:
    """(columns,) bool: those whose type is one of numbers or booleans."""
    import narwhals.stable.v1 as narwhals

    return np.array([dtype.is_numeric() or dtype == narwhals.Boolean for dtype in frame.schema.values()])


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
    """A column's labels, or None if it holds numbers or times; and whether it declares their order."""
    import narwhals.stable.v1 as narwhals

    if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == narwhals.Boolean:
        return None, False
    with suppress(AttributeError):  # narwhals cannot ask this of Arrow's dictionaries within pandas
        if narwhals.is_ordered_categorical(column):
            return list(map(_label, column.cat.get_categories().to_list())), True
    values = _count_values(column.to_list(), repr(column.name))
    if column.dtype not in (narwhals.Categorical, narwhals.Enum) and _are_quantities(values):
        return None, False
    counts: Counter[str] = Counter()
    for value, count in values.items():
        counts[_label(value)] += count
    # Where many labels stand only once, new rows will bring new ones, which count as missing. If these do too, the
    # trees learn what to do with such rows, and out-of-bag rows fare as new ones will.
    least = 2 if list(counts.values()).count(1) > _FEW_SINGLE_LABELS else 1
    labels = sorted(label for label, count in counts.most_common(MAX_LABELS) if count >= least)
    with suppress(ValueError):
        labels = sorted(labels, key=float)
    return labels, False


def index_labels(labels: list[str]) -> dict[Any, int]:
    """Each label's code. A number finds the label that spells it, as 2134 does "02134", and 1 does "True"."""
    codes: dict[Any, int] = {label: code for code, label in enumerate(labels)}
    for code, label in enumerate(labels):
        with suppress(ValueError):
            codes.setdefault(float({"False": "0", "True": "1"}.get(label, label)), code)
    return codes


def read_codes(values: list[Any], codes: dict[Any, int], name: str) -> np.ndarray:
    """Each value's code among those of `index_labels`, or NaN if it is missing or unknown."""
    distinct = _count_values(values, name)
    require(
        not any(isinstance(value, Number) for value in distinct)
        or not codes
        or any(isinstance(key, float) for key in codes),
        f"column {name} of X must hold the labels that fit was given, and not their codes",
    )
    found = {value: codes.get(_label(value), codes.get(value, np.nan)) for value in distinct}
    return np.array(list(map(found.get, values)), np.float64)


def read_column(column: Any) -> tuple[np.ndarray, bool | None]:
    """A narwhals series of numbers or times, as `read_values` gives it."""
    if column.dtype.is_temporal() and (values := column.to_numpy()).dtype.kind in "mM":
        return seconds(values), True
    return read_values(column.to_list(), repr(column.name))


def read_values(values: list[Any], name: str) -> tuple[np.ndarray, bool | None]:
    """Numbers, and whether the values were times. That is None if all are missing."""
    is_present = np.array([not is_missing(value) for value in values], bool)
    present = [value for value, is_there in zip(values, is_present, strict=True) if is_there]
    result, are_times = np.full(len(values), np.nan), all(isinstance(value, Time) for value in present)
    try:
        result[is_present] = list(map(_count_seconds if are_times else float, present))
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name} of X must hold numbers, or dates as it did in fit: {error}") from None
    return result, are_times if present else None


def read_numeric(frame: Any) -> np.ndarray:
    """A frame whose columns are all numeric, in one step."""
    return as_numbers(frame.to_native(), "X")


def seconds(times: np.ndarray) -> np.ndarray:
    """Whole seconds and their fractions apart, so that an instant gives the same bits in any unit. NaT gives NaN."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def _count_seconds(time: Any) -> float:
    """Of a duration; since 1970 in UTC; or for a time of day, since midnight."""
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    if isinstance(time, datetime.time):
        time = datetime.datetime.combine(datetime.date(1970, 1, 1), time)
    if not isinstance(time, datetime.datetime):
        time = datetime.datetime.combine(time, datetime.time())
    return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()


def _count_values(values: list[Any], name: str) -> dict[Any, int]:
    """How often each value stands there, without the missing ones."""
    try:
        return {value: count for value, count in Counter(values).items() if not is_missing(value)}
    except TypeError as error:
        raise ValueError(f"column {name} of X must hold numbers, text, dates or durations: {error}") from None


def _are_quantities(counts: dict[Any, int]) -> bool:
    """Whether Python objects, which stand so often each, are all numbers or times.

    Text that spells numbers is too, if it has fractions or seldom repeats. Otherwise it is taken for codes.
    """
    if all(isinstance(value, Number | Time) for value in counts):
        return bool(counts)
    if not all(re.fullmatch(r"\s*[-+]?\d*\.?\d+(e[-+]\d+)?\s*", str(value)) for value in counts):
        return False
    n_single = list(counts.values()).count(1)
    return n_single > max(_FEW_SINGLE_LABELS, sum(counts.values()) / 2) or any("." in str(value) for value in counts)


def _label(value: Any) -> str:
    """7.0 is 7, since one missing value turns a column of whole numbers into floats."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)
