"""A model's input: a user's table as numbers, and what a model remembers of its columns."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spore.checks import as_numbers, column_names, is_array
from spore.stored import Stored, require

MAX_FEATURES = 2**22
MAX_SPARSE_CELLS = 2**29


@dataclass(frozen=True, eq=False)
class Columns(Stored, kind="columns"):
    """The columns that a model was fitted on, and how each becomes a number.

    Attributes
    ----------
    count : int
    names : (count,) str objects, or None if the table had none
    is_time : (count,) bool, or None if none is
        Which hold dates or durations. Those count in seconds, and dates from the start of 1970 in UTC.
    categories : for each column a list of str or None; or None if no column has any
        The values of a column of text. Each is read as its place in the list, and any other as missing.
    """

    count: int
    names: np.ndarray | None = None
    is_time: np.ndarray | None = None
    categories: list[list[str] | None] | None = None

    def __post_init__(self) -> None:
        require(
            0 < self.count <= MAX_FEATURES, f"X has no features, or more features than the limit of {MAX_FEATURES:,}"
        )
        require(self.names is None or is_array(self.names, object, self.count), "bad feature names")
        require(self.is_time is None or is_array(self.is_time, bool, self.count), "bad kinds of columns")
        require(self.categories is None or len(self.categories) == self.count, "bad categories")

    @cached_property
    def given_names(self) -> np.ndarray | None:
        """The names, unless they are only the numbers that pandas gives to a frame without any."""
        return None if self.names is None or _are_numbered(self.names.tolist()) else self.names

    @cached_property
    def _codes(self) -> list[dict[str, int] | None]:
        return [_number(each) for each in self.categories or [None] * self.count]

    @cached_property
    def is_plain(self) -> bool:
        """Whether all are numbers, so that an array can stand for the table."""
        return self.is_time is None and self.categories is None

    def describe(self, column: int) -> str:
        """A column in a message."""
        return str(column) if self.given_names is None else repr(self.given_names[column])

    def encode(self, X: Any, model: Any) -> np.ndarray:
        """New rows as (rows, count) numbers. They are refused, in the name of `model`, if their columns differ."""
        if type(X) is np.ndarray and X.shape[1:] == (self.count,) and X.dtype.kind == "f" and self.is_plain:
            return X
        if isinstance(X, Table):
            return X.values
        names = column_names(X)
        if names is not None and self.names is not None:
            check_names(names, self.names.tolist())
        if self.categories is not None:
            require(
                names is not None and len(names) == self.count,
                f"fit was given columns of text, so X must be a data frame of the same {self.count} columns",
            )
        values, is_time, _ = _read(X, self)
        require(
            values.shape[1] == self.count,
            f"X has {values.shape[1]} features, but {type(model).__name__} is expecting {self.count} features as input",
        )
        changed = is_time != (False if self.is_time is None else self.is_time)
        if changed.any():
            now, then = ("dates or durations", "numbers")[:: 1 if is_time[changed.argmax()] else -1]
            raise ValueError(f"X has {now} in column {self.describe(changed.argmax())}, where fit was given {then}")
        return values


class Table(NamedTuple):
    """Rows that are encoded already. Estimators take it as X, which is how they pass rows to their parts."""

    values: np.ndarray
    columns: Columns


def read_table(X: Any) -> Table:
    """Training rows as numbers, with their columns. The values are checked as the engine reads them."""
    if isinstance(X, Table):
        return X
    (values, is_time, categories), names = _read(X), column_names(X)
    require(len(values), f"X has 0 sample(s) (shape={values.shape}) while a minimum of 1 is required.")
    require(len(values) < 2**31, "X has more rows than the limit of 2**31 - 1")
    kept_names = None if names is None else np.array(names, object)
    return Table(values, Columns(values.shape[1], kept_names, is_time if is_time.any() else None, categories))


def _read(X: Any, known: Columns | None = None) -> tuple[np.ndarray, np.ndarray, Any]:
    """A numeric (rows, features) array, which of its columns were times, and the categories if none are `known`."""
    if hasattr(X, "toarray"):
        require(
            math.prod(X.shape) <= MAX_SPARSE_CELLS,
            f"a sparse X is written out in full, and its shape {X.shape} is over the limit of {MAX_SPARSE_CELLS:,} "
            "cells: keep fewer columns, or predict fewer rows at a time",
        )
        X = X.toarray()
    if column_names(X):
        import narwhals.stable.v1 as narwhals

        frame = narwhals.from_native(X, eager_only=True, pass_through=True)
        texts = narwhals.Object, narwhals.String, narwhals.Categorical, narwhals.Enum
        has_text = known is not None and known.categories is not None
        if frame is not X and (has_text or any(each.is_temporal() or each in texts for each in frame.schema.values())):
            columns = list(frame.iter_columns())
            found = [_find_categories(each) if known is None and each.dtype in texts[1:] else None for each in columns]
            codes = known._codes if known is not None and has_text else map(_number, found)
            numbers, is_time = zip(*map(_read_column, columns, codes), strict=True)
            return np.column_stack(numbers), np.array(is_time), found if any(found) else None
    holds_times = isinstance(X, np.ndarray) and X.dtype.kind in "mM"
    values = _seconds(X) if holds_times else as_numbers(X, "X")
    require(
        values.ndim == 2,
        f"X must be 2D, (rows, features), but its shape is {values.shape}. Reshape your data: "
        "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one feature",
    )
    require(values.shape[1], f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required.")
    return values, np.full(values.shape[1], holds_times), None


def _find_categories(column: Any) -> list[str] | None:
    """A column's values in their declared order, or else sorted; None if they are all numbers."""
    import narwhals.stable.v1 as narwhals

    values = set(column.drop_nulls().unique().to_list())
    with suppress(ValueError, TypeError):
        list(map(float, values))
        return None
    if narwhals.is_ordered_categorical(column):
        return [str(value) for value in column.cat.get_categories().to_list() if value in values]
    return sorted(map(str, values))


def _number(categories: list[str] | None) -> dict[str, int] | None:
    return None if categories is None else {category: code for code, category in enumerate(categories)}


def _read_column(column: Any, codes: dict[str, int] | None) -> tuple[np.ndarray, bool]:
    if codes is not None:
        found = [codes.get(str(value), np.nan) for value in column.to_list()]
        return np.where(column.is_null().to_numpy(), np.nan, found), False
    name = f"column {column.name!r} of X"
    try:
        if column.dtype.is_temporal():
            values = column.to_numpy()
            return _seconds(values if values.dtype.kind in "mM" else values.astype("datetime64")), True
        return as_numbers(column.to_native(), name).astype(np.float64), False
    except TypeError as error:
        raise ValueError(f"{name} must hold numbers, or have a type of dates or durations: {error}") from None


def _seconds(times: np.ndarray) -> np.ndarray:
    """Whole seconds and their fractions apart, so that an instant gives the same bits in any unit. NaT gives NaN."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def _are_numbered(names: list[str]) -> bool:
    return all(name == str(number) for number, name in enumerate(names))


def check_names(names: list[str], known: list[str]) -> None:
    if names == known:
        return
    changed = sorted(set(names) ^ set(known))
    moved = [name for name, expected in zip(names, known, strict=False) if name != expected]
    require(
        changed and (_are_numbered(names) or _are_numbered(known)),  # such a frame is as good as an array
        "The feature names should match those that were passed during fit. "
        + (f"These are new or missing: {changed}" if changed else f"These are out of order: {moved}"),
    )
