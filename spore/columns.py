"""A model's input: a user's table as numbers, and what a model remembers of its columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spore import frames
from spore.checks import as_numbers, column_names, is_array
from spore.sparse import SparseRows
from spore.stored import Stored, require

MAX_FEATURES = 2**22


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
        The labels of a column of text or categories. Each is read as its place in the list, and any other as missing.
    is_ordered : (count,) bool, or None if none is
        Which have categories in a declared order, such as small, medium and large.
    """

    count: int
    names: np.ndarray | None = None
    is_time: np.ndarray | None = None
    categories: list[list[str] | None] | None = None
    is_ordered: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(self.count > 0, "X has no features")
        require(self.count <= MAX_FEATURES, f"X has {self.count:,} features, over the limit of {MAX_FEATURES:,}")
        require(self.names is None or is_array(self.names, object, self.count), "bad feature names")
        for kinds in (self.is_time, self.is_ordered):
            require(kinds is None or is_array(kinds, bool, self.count), "bad kinds of columns")
        require(self.categories is None or len(self.categories) == self.count, "bad categories")

    def _check_loaded(self) -> None:
        require(isinstance(self.count, int) and isinstance(self.categories, list | None), "bad columns")
        require(self.names is None or set(map(type, self.names)) == {str}, "bad feature names")
        for column, labels in enumerate(self.categories or ()):
            if labels is not None:
                require(isinstance(labels, list) and set(map(type, labels)) <= {str}, "bad categories")
                require(self.is_time is None or not self.is_time[column], "a column holds both times and text")

    @cached_property
    def given_names(self) -> np.ndarray | None:
        """The names, unless they are only the numbers that pandas gives to a frame without any."""
        return None if self.names is None or frames.are_numbered(self.names.tolist()) else self.names

    @cached_property
    def _codes(self) -> list[dict[Any, int] | None]:
        return [None if each is None else frames.index_labels(each) for each in self.categories or [None] * self.count]

    @cached_property
    def _holds_numbers(self) -> np.ndarray:
        is_unlabelled = np.array([codes is None for codes in self._codes])
        return is_unlabelled if self.is_time is None else is_unlabelled & ~self.is_time

    @cached_property
    def n_unordered(self) -> np.ndarray:
        """(count,) int32: each column's number of categories, if their order means nothing, and else 0."""
        if self.categories is None:
            return np.zeros(self.count, np.int32)
        counts = np.array([len(labels or ()) for labels in self.categories], np.int32)
        return counts if self.is_ordered is None else counts * ~self.is_ordered

    @cached_property
    def is_plain(self) -> bool:
        """Whether all are numbers, so that an array can stand for the table."""
        return self.is_time is None and self.categories is None

    def describe(self, column: int) -> str:
        """A column in a message."""
        return str(column) if self.given_names is None else repr(self.given_names[column])

    def encode(self, X: Any, model: Any) -> Any:
        """New rows as (rows, count) numbers: an array, or `SparseRows`. Errors are in the name of `model`."""
        if type(X) is np.ndarray and X.shape[1:] == (self.count,) and X.dtype.kind == "f" and self.is_plain:
            return X
        if isinstance(X, Table):
            return X.values
        if (names := column_names(X)) is not None and self.names is not None:
            X = frames.match_columns(X, names, self.names.tolist())
        frame = frames.open_frame(X) if names else None
        if frame is not None:
            self._check_count(frame.shape[1], model)
            values, is_time = self._read_frame(frame)
        elif self.categories is not None:
            values, is_time = self._read_labelled_rows(X, model)
        else:
            values, holds_times = _read_array(X)
            self._check_count(values.shape[1], model)
            is_time = dict.fromkeys(range(1 if self.is_time is None else self.count), holds_times)
        for column, found in is_time.items():
            if found is not None and found != (self.is_time is not None and self.is_time[column]):
                now, then = ("dates or durations", "numbers") if found else ("numbers", "dates or durations")
                raise ValueError(f"X has {now} in column {self.describe(column)}, where fit was given {then}")
        return values

    def with_labels_of(self, X: Any) -> Columns:
        """These columns, with the frame X's new labels after the old ones, whose codes thus stay as they are."""
        if self.categories is None or self.names is None or (names := column_names(X)) is None:
            return self
        frame, categories = frames.open_frame(frames.match_columns(X, names, self.names.tolist())), [*self.categories]
        for place, (column, labels) in enumerate(zip(frame.iter_columns(), self.categories, strict=False)):
            if labels is not None and not (self.is_ordered is not None and self.is_ordered[place]):
                categories[place] = list(dict.fromkeys(labels + (frames.find_categories(column)[0] or [])))
        return replace(self, categories=categories)

    def _check_count(self, count: int, model: Any) -> None:
        require(
            count == self.count,
            f"X has {count} features, but {type(model).__name__} is expecting {self.count} features as input",
        )

    def _read_frame(self, frame: Any) -> tuple[np.ndarray, dict[int, bool | None]]:
        """A frame's values, and for the columns that are not plain numbers, whether they hold times."""
        is_plain = frames.find_numeric(frame) & self._holds_numbers
        if is_plain.all():
            return frames.read_numeric(frame), {}
        values, is_time = np.empty(frame.shape), {}
        if is_plain.any():
            values[:, is_plain] = frames.read_numeric(frame[:, np.flatnonzero(is_plain).tolist()])
        for place in np.flatnonzero(~is_plain).tolist():
            if (codes := self._codes[place]) is None:
                values[:, place], is_time[place] = frames.read_column(frame[:, place])
            else:
                values[:, place] = frames.read_codes(frame[:, place].to_list(), codes, repr(frame.columns[place]))
        return values, is_time

    def _read_labelled_rows(self, X: Any, model: Any) -> tuple[np.ndarray, dict[int, bool | None]]:
        """As `_read_frame`, for an array or a list of rows that has the labels themselves."""
        cells = np.array(X, object)
        require(
            cells.ndim == 2,
            "fit was given columns of text, so X must be a data frame, or a list of rows. For one row of a pandas "
            "frame, take frame.iloc[[row]]",
        )
        self._check_count(cells.shape[1], model)
        values, is_time = np.empty(cells.shape), {}
        for place, (column, codes) in enumerate(zip(cells.T.tolist(), self._codes, strict=True)):
            if codes is None:
                values[:, place], is_time[place] = frames.read_values(column, self.describe(place))
            else:
                values[:, place] = frames.read_codes(column, codes, self.describe(place))
        return values, is_time


class Table(NamedTuple):
    """Rows that are encoded already. Estimators take it as X, which is how they pass rows to their parts."""

    values: Any  # (rows, features): an array, or `SparseRows`
    columns: Columns


def read_table(X: Any) -> Table:
    """Training rows as numbers, with their columns. The values are checked as the engine reads them."""
    if isinstance(X, Table):
        return X
    names = column_names(X)
    kept_names = None if names is None else np.array(names, object)
    frame = frames.open_frame(X) if names else None
    if frame is None or frames.find_numeric(frame).all():
        values, holds_times = _read_array(X)
        columns = Columns(values.shape[1], kept_names, np.ones(values.shape[1], bool) if holds_times else None)
    else:
        labels, is_ordered = zip(*map(frames.find_categories, frame.iter_columns()), strict=True)
        categories = list(labels) if any(each is not None for each in labels) else None
        values, is_time = Columns(len(labels), categories=categories)._read_frame(frame)
        columns = Columns(
            len(labels),
            kept_names,
            _if_any([is_time.get(place) for place in range(len(labels))]),
            categories,
            _if_any(is_ordered),
        )
    require(len(values), f"X has 0 sample(s) (shape={values.shape}) while a minimum of 1 is required.")
    require(len(values) < 2**31, "X has more rows than the limit of 2**31 - 1")
    return Table(values, columns)


def _read_array(X: Any) -> tuple[Any, bool]:
    """Numbers of (rows, features), and whether they were times."""
    holds_times = isinstance(X, np.ndarray) and X.dtype.kind in "mM"
    values: Any = X
    if hasattr(X, "tocsr"):
        values = SparseRows.of(X)
    elif not isinstance(X, SparseRows):
        values = frames.seconds(X) if holds_times else as_numbers(X, "X")
    require(
        len(values.shape) == 2,
        f"X must be 2D, (rows, features), but its shape is {values.shape}. Reshape your data: "
        "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one feature",
    )
    require(values.shape[1], f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required.")
    return values, holds_times


def _if_any(flags: Any) -> np.ndarray | None:
    return np.array(flags, bool) if any(flags) else None
